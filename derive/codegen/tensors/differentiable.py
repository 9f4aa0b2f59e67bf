"""Array code that autograd may go through. No shift is differentiated, and no term that is left out is singular."""

from functools import cached_property

from derive.calculus.product import Product
from derive.calculus.sums import without_constants
from derive.codegen.tensors import operations, terms
from derive.codegen.tensors.elementwise import applied
from derive.codegen.tensors.emit import Emitter
from derive.codegen.tensors.graph import Array, Axes, along, call, operation
from derive.codegen.tensors.prepare import switched
from derive.codegen.tensors.sequences import SequenceEmitter
from derive.codegen.tensors.terms import axes_of
from derive.codegen.tensors.words import Phraser, is_plain
from derive.codegen.words import in_python
from derive.core.functions import is_mask
from derive.core.stopped import STOP
from derive.core.tree import (
    BINDERS,
    INFINITY,
    ONE,
    SYMBOLS,
    TRUE,
    Node,
    apply,
    both,
    cases,
    entries,
    mul,
    rational,
    symbol,
)

_ARITHMETIC = ("add", "mul", "div", "neg", "name", "number")
_SINGULAR = ("log", "logb", "log1p", "sqrt", "pow", "exp")  # in their first argument
_X = symbol("x")


class DifferentiableEmitter(Emitter):
    @cached_property
    def _phraser(self) -> Phraser:
        return Phraser(self._preparer)

    @cached_property
    def _numbers(self) -> dict[Node, Node]:
        """For each array that is made of sizes alone, the same as one of Python's numbers."""
        return {}

    def _ready(self, body: Node) -> Node:
        body = self._phraser(body)
        if any(map(is_mask, body.find("cases"))):  # so that the mask can reach what is singular
            body = self._preparer.written_out(body, lambda own: bool(own.find("div", "log")) and not own.find("exp"))
        return super()._ready(body)

    def value(self, node: Node, wanted: Axes = ()) -> Array:
        array, names = super().value(node, wanted), entries(node)
        if tensor := self._phraser.logarithms.get(node):
            self.names.setdefault(array.code, f"log_{self.identifiers[tensor]}")
        if (
            names
            and self._is_number(node)
            and (text := in_python(node, {name: f"{{{k}}}" for k, name in enumerate(names)}))
        ):
            self._numbers[array.code] = operation(operations.formatted, *map(self.length, names), text)
        return array

    def _is_number(self, node: Node) -> bool:
        return not axes_of(node) and all(
            name in self.system.sizes and name not in self.arguments for name in entries(node)
        )

    def _elementwise(self, node: Node, axes: Axes) -> tuple[Node, dict[Node, Node]]:
        match node:
            case Node("mul", (Node("div", (one, divisor)), *others)) if one == ONE:
                node = mul(*others) / divisor
        plain, inputs = super()._elementwise(node, axes)
        if all(part.op in _ARITHMETIC for part in plain.walk()) and not self._numbers.keys() >= {*inputs.values()}:
            inputs = {name: self._numbers.get(code, code) for name, code in inputs.items()}
        return plain, inputs

    def _factors(self, node: Node, is_inner: bool) -> list[Node]:
        """A quotient stays one, unless it is by the root of some data, for which there is `rsqrt`."""
        groups = super()._factors(node, is_inner)
        first = Product.of(groups[0]).powers
        has_root = any(power.denominator > 1 and not self._is_number(base) for base, power in first.items())
        is_quotient = any(power < 0 for power in first.values()) and not node.find("exp")
        return [node] if is_quotient and not (has_root and axes_of(node)) else groups

    def _switched(self, node: Node) -> Node:
        if is_mask(node := switched(node, by_weight=_idle)) and node.args[0].args:
            return node.with_args([_tamed(node.args[0], node.args[1]), *node.args[1:]])
        return node

    def _compute(self, node: Node, axes: Axes) -> Array:
        if node.op == "peak":
            code, rest = super()._compute(node, axes)
            return Array(applied(apply(STOP, _X), {_X: code}), rest)
        if node.op != "word":
            return super()._compute(node, axes)
        # What is inside a word was kept from the preparer until now.
        if node.value == "root":
            return Array(call("_root", along(self.value(self._prepared(node.args[0]), axes), axes, self.batched)), axes)
        (body, k), place = node.args[0].args, node.args[1:]
        array = self.value(body if body.op == "cases" and not body.find("exp") else self._prepared(body))
        code = operation(operations.along_axis, array.code, array.place(k), node.value)
        if node.value == "norm" and self.target.name == "jax":  # its own has the gradient NaN at 0
            code = call("_root", operation(operations.reduce, applied(_X**2, {_X: array.code}), array.place(k), "sum"))
        if not place:
            return Array(code, array.without(k))
        return self._diagonal(Array(code, tuple(place[0] if axis == k else axis for axis in array.axes)))

    def _sum(self, total: Node, axes: Axes) -> Array:
        """`einsum` is kept for matrix products."""
        if terms.weights_and_logarithm(total) and not self._one_hot(total):
            logs = {part: _with_pole(part) for part in total.args[0].find("log")}
            sides = [self.value(side.replace(logs)) for side in terms.weights_and_logarithm(total) or ()]
            return self._weighted(sides, axes)
        if without_constants(total).op == "sum" and is_plain(total) and not self._one_hot(total):
            return self._reduced("sum", self.value(total.args[0], (*axes, total.args[1])), total.args[1])
        return super()._sum(total, axes)


class DifferentiableSequenceEmitter(DifferentiableEmitter, SequenceEmitter):
    pass


def _idle(term: Node, weights: Node) -> Node:
    """A weight of 0 makes its term 0: a factor in a logarithm that is 0 there too becomes 1."""

    def guarded(base: Node) -> Node:
        idle = both(*dict.fromkeys(apply("==", zero, 0) for zero in (weights, base)))
        return apply("kept", cases((ONE, idle), (base, TRUE))) if axes_of(base) else base

    logs = [part for part in term.walk(closed=("kept", *BINDERS)) if part.op in ("log", "logb")]
    plain = [part for part in logs if not part.find("exp", "sigmoid", "softplus")]
    inner = {
        part: part.args[0].replace({base: guarded(base) for base in Product.of(part.args[0]).powers}) for part in plain
    }
    return term.replace({part: part.with_args([argument, *part.args[1:]]) for part, argument in inner.items()})


def _with_pole(logarithm: Node) -> Node:
    """The same, with the slope 0 where it is -∞."""
    u, is_zero = logarithm.args[0], apply("==", logarithm.args[0], 0)
    finite = apply("kept", logarithm.with_args([apply("kept", cases((ONE, is_zero), (u, TRUE)))]))
    return apply("kept", cases((-INFINITY, is_zero), (finite, TRUE)))


def _tamed(node: Node, test: Node) -> Node:
    """Where `test` fails, each function that could be infinite gets 1, since autograd multiplies its slope by 0."""

    def held(u: Node) -> Node:
        is_held = u.op == "kept" and is_mask(u.args[0])
        return apply("kept", cases((u, test), (ONE, TRUE))) if {*axes_of(test)} <= {*axes_of(u)} and not is_held else u

    if node.op in (*SYMBOLS, *BINDERS, "word", "cases", "inverse"):
        return node
    if node.op == "div":
        return _tamed(node.args[0], test) / held(node.args[1])
    if node.op in _SINGULAR and not (node.op == "pow" and rational(node.args[1]) in range(1, 100)):
        return node.with_args([held(node.args[0]), *node.args[1:]])
    return node.map(lambda arg: _tamed(arg, test))
