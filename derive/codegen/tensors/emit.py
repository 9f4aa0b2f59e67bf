"""A formula in index notation as whole-array operations: matrix products, `einsum`, and stable element-wise code."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from derive.calculus.product import Product
from derive.calculus.sums import without_constants
from derive.codegen.expressions import positive
from derive.codegen.program import Builder
from derive.codegen.targets import NUMPY, TORCH, Target, identifiers
from derive.codegen.tensors import operations, terms, windows
from derive.codegen.tensors.elementwise import applied
from derive.codegen.tensors.graph import (
    Argument,
    Array,
    Axes,
    along,
    call,
    contracted,
    is_window,
    operation,
    owner,
    reduced,
    with_subscripts,
)
from derive.codegen.tensors.lengths import LengthCode
from derive.codegen.tensors.loops import Scan
from derive.codegen.tensors.prepare import WHOLE, Preparer, switched
from derive.codegen.tensors.shifting import unshifted
from derive.codegen.tensors.terms import axes_of
from derive.core.affine import Affine, ends_of, length
from derive.core.brackets import bracket
from derive.core.errors import DeriveError
from derive.core.functions import is_mask
from derive.core.tree import (
    COMPARISONS,
    ONE,
    TRUE,
    Node,
    branches,
    cases,
    entries,
    indices_of,
    is_index,
    is_symbol,
    mul,
    size_of,
    symbol,
    tensor_of,
)
from derive.tensor.folding import pattern
from derive.tensor.system import System

_REDUCTIONS = {"peak": "max", "greatest": "max", "least": "min", "prod": "prod"}
_X, _Y = symbol("x"), symbol("y")


class Subroutine(NamedTuple):
    """One that the graph calls: the term of a sum, or with a `scan` one step of a recurrence."""

    results: tuple[Node, ...]
    arguments: tuple[str, ...]
    names: tuple[tuple[Node, str], ...] = ()
    scan: Scan | None = None

    @property
    def taken(self) -> list[str]:
        return [*self.arguments, *(name for _, name in self.names)]


class Emitter:
    """With `batched`, every array may have leading axes that the formula does not mention.

    If it `gathers`, a label picks its entry by indexing, and the caller or the library must refuse one out of range.
    The graph may call `functions` of its own, whose names begin with `prefix`.
    """

    def __init__(
        self,
        system: System,
        arguments: Sequence[Node],
        subjects: Sequence[Node],
        target: Target,
        batched: bool,
        prefix: str,
        gathers: bool = False,
    ) -> None:
        self.gathers = gathers
        self.system, self.arguments, self.target, self.batched = system, list(arguments), target, batched
        tensors = list(dict.fromkeys([*arguments, *system.definitions, *system.sizes]))
        self.identifiers = dict(zip(tensors, identifiers(tensors)))
        self.tensors = {tensor: Node("input", value=self.identifiers[tensor]) for tensor in arguments}
        self.length = LengthCode(system.shapes, self.tensors)
        floats = [tensor for tensor in arguments if tensor not in system.labels]
        self.like = self.tensors[next(filter(system.shapes.get, floats), (floats or arguments)[0])]
        self.names: dict[Node, str] = {}  # of the code for each defined tensor
        self.large: set[Node] = set()  # the code for each matrix
        self.functions: dict[Subroutine, str] = {}
        self._subjects, self._prefix = list(map(tensor_of, subjects)), prefix
        # A step of a recurrence uses the values that were stored, as backpropagation does.
        self._preparer = Preparer(system, [*arguments, *system.loops])
        self._prepared: Callable[[Node], Node] = cache(self._preparer)
        self._known: dict[Node, tuple[Node, tuple[int, ...]]] = {}
        self._returned: set[Node] = set()

    def result(self, name: Node, by: Node | None = None) -> Node:
        """A new array for a tensor, which may be the gradient `by` an argument."""
        for tensor in self.system.needed(tensor_of(name), beyond=self.arguments)[:-1]:
            if tensor not in self.system.loops:
                self._tensor(tensor)
        axes, is_given = indices_of(name), tensor_of(name) in (*self.arguments, *self.system.loops)
        body = name if is_given else self._ready(self.system.body(name))
        if by and (factors := terms.of_outer_product(body, axes)):
            return call("_outer", self.tensors[by], *with_subscripts([*map(self.value, factors)], axes, self.batched))
        code = self._whole(body, axes)
        if owner(code).op == "input" or owner(code) in self._returned or is_window(code):
            return operation(positive, code)
        self._returned.add(owner(code))
        return code

    def _ready(self, body: Node) -> Node:
        return self._prepared(body)

    def _reduced(self, method: str, array: Array, k: Node) -> Array:
        return reduced(method, array, k)

    def _whole(self, body: Node, axes: Axes) -> Node:
        value = self.value(body, axes)
        code = along(value, axes, self.batched)
        if len(value.axes) == len(axes):
            return code
        zeros = self._new("zeros", tuple(self.length(size_of(axis)) for axis in axes))
        return applied(_X + _Y, {_X: code, _Y: zeros})

    def _tensor(self, tensor: Node) -> Node:
        if tensor in self.tensors:
            return self.tensors[tensor]
        if tensor in self.system.definitions:
            name, body = self.system.definitions[tensor]
            self._keep(tensor, self._whole(self._ready(body), indices_of(name)))
        elif tensor in self.system.sizes:
            self._keep(tensor, self._new("full", (), self.length(tensor)))
        else:
            given = ", ".join(str(argument.value) for argument in self.arguments)
            raise DeriveError(f"the formula uses {tensor.value}, which the arguments ({given}) do not include")
        return self.tensors[tensor]

    def _keep(self, tensor: Node, code: Node) -> None:
        self.tensors[tensor] = code
        self.names.setdefault(code, self.identifiers[tensor])
        if len(self.system.shapes.get(tensor, ())) > 1:
            self.large.add(code)

    def _new(self, function: str, *args: Argument) -> Node:
        return operation(operations.new, self.like, function, *args)

    def _function(self, function: Subroutine) -> Node:
        return Node("input", value=self.functions.setdefault(function, f"{self._prefix}{len(self.functions)}"))

    def value(self, node: Node, wanted: Axes = ()) -> Array:
        """Work that differs only in its letters is done once. `wanted` is the order of axes that suits the caller."""
        if is_index(node):
            first, last = (self.length.whole(end) for end in (ends_of(size_of(node))[0], ends_of(size_of(node))[1] + 1))
            return Array(operation(operations.astype, self._new("arange", first, last), self.like), (node,))
        if tensor_of(node) in self.system.labels:
            code, axes = self._as_given(node)
            return Array(operation(operations.astype, code, self.like), axes)  # integers would spread their type
        if is_symbol(node):
            return self._as_given(node)
        own = axes_of(node)
        if (key := pattern(node)) not in self._known:
            stored = max(map(indices_of, entries(node)), key=len, default=())  # as the largest tensor lies in memory
            array = self._compute(node, tuple(dict.fromkeys(k for k in (*wanted, *stored, *own) if k in own)))
            if len(array.axes) > 1:
                self.large.add(array.code)
            self._known[key] = array.code, tuple(map(own.index, array.axes))
        code, places = self._known[key]
        return Array(code, tuple(own[place] for place in places))

    def _as_given(self, node: Node) -> Array:
        """Labels stay integers, and so do indices, which count from 0 here."""
        if is_index(node):
            return Array(self._new("arange", self.length(size_of(node))), (node,))
        if is_symbol(node):
            return self._diagonal(windows.windows(self._tensor(tensor_of(node)), indices_of(node), self.length))
        return self.value(node)

    def _diagonal(self, array: Array) -> Array:
        """A repeated index takes the diagonal."""
        distinct = tuple(dict.fromkeys(array.axes))
        if self.gathers and distinct and array.axes == (*distinct, distinct[-1]):
            return Array(call("diagonal", array.code, 0, -2, -1), distinct)
        return array if distinct == array.axes else contracted([array], distinct, self.batched)

    def _compute(self, node: Node, axes: Axes) -> Array:
        match node.op, node.args:
            case "kept", (inner,):
                return self.value(inner, axes)
            case "quotient", _:
                return Array(self._new("full", (), self.length.whole(Affine.of(node))), ())
            case "delta", pair if node.find("computed"):
                return self.value(bracket(Node("==", tuple(Affine.of(k).node() for k in pair))), axes)
            case "delta", (i, _):
                return self._diagonal(Array(self._new("eye", self.length(size_of(i))), node.args))
            case "prod", (Node("cases", (u, Node("!=", pair), one, _)), k, *_) if (
                one == ONE and k in pair and is_index(j := pair[pair[0] == k]) and set(pair) & {*axes_of(u)} == {k}
            ):
                rest = (factors := self.value(u)).without(k)
                return Array(call("_others", along(factors, (*rest, k), self.batched)), (*rest, j))
            case op, (body, k, *_) if op in _REDUCTIONS:
                if k not in (values := self.value(body)).axes:
                    return self.value(body ** length(size_of(k)) if op == "prod" else body, axes)
                code, rest = self._reduced(_REDUCTIONS[op], values, k)
                # A peak is finite, so that a row of -inf or inf has a defined shift.
                return Array(call("nan_to_num", code) if op == "peak" else code, rest)
            case "pick", (vector, label):
                return self._pick(vector, label, axes)
            case "typical", (Node("sum", (body, k)),):
                return Array(call("_typical", along(self.value(body), (*axes, k), self.batched)), axes)
            case "inverse" | "adjugate" | "determinant", (name, *_):
                if name.find("computed"):
                    raise DeriveError("an inverse or a determinant at a computed index has no code; give it a name")
                return self._of_matrix(node.op, name)
            case "log", (Node("abs", (Node("determinant", (name, _)),)),):
                return self._of_matrix("log", name)
            case "sign", (Node("determinant", (name, _)),):
                return self._of_matrix("sign", name)
            case "sum", _:
                return self._sum(node, axes)
        return Array(applied(*self._elementwise(node, axes)), axes) if node.find(*WHOLE) else self._number(node)

    def _of_matrix(self, op: str, name: Node) -> Array:
        matrix, axes = self._tensor(tensor_of(name)), indices_of(name)
        if op == "determinant":
            code, axes = call("linalg.det", matrix), axes[:-2]
        elif op in ("sign", "log"):
            code, axes = operation(operations.item, call("linalg.slogdet", matrix), int(op == "log")), axes[:-2]
        elif op == "inverse":
            code = call("_strict_inverse" if tensor_of(name) in self._preparer.strict else "_inverse", matrix)
        else:
            code = call("_adjugate", matrix)
        return self._diagonal(Array(code, axes))

    def _number(self, node: Node) -> Array:
        code = Builder().lower(node)
        value = -code.args[0].value if code.op == "neg" else code.value
        return Array(self._new("full", (), value), ())

    def _elementwise(self, node: Node, axes: Axes) -> tuple[Node, dict[Node, Node]]:
        """`node` in names of its own, and the code for each."""
        leaves: dict[Node, Node] = {}
        growths = unshifted(node)  # they may overflow where `node` does not, so the stabiliser must see them

        def leaf(part: Node, array: Array) -> Node:
            is_plain = not axes_of(part) and all(tensor_of(name) in self.system.sizes for name in entries(part))
            return leaves.setdefault(along(array, axes, self.batched and not is_plain), symbol("x", len(leaves)))

        def abstract(part: Node, is_root: bool = False, is_inner: bool = False) -> Node:
            """A part with fewer axes is worked out before it is broadcast. An inner one is in a log or a fraction."""
            if part.op in COMPARISONS and part.args != (sides := self.system.compared(part)):
                return part.with_args(map(abstract, sides))
            smaller = len(axes_of(part)) < len(axes) and part.op not in (*COMPARISONS, "and", "or", "neg")
            is_early = smaller and entries(part) and growths.isdisjoint(part.walk())
            is_apart = not is_root and (is_mask(part) or is_early)
            if part.op in WHOLE or is_apart:
                return leaf(part, self.value(part, axes))
            if part.op in ("mul", "div"):
                groups = self._factors(part, is_inner)
                if len(groups) > 1:
                    return mul(*(abstract(group, is_inner=is_inner) for group in groups))
            return part.map(lambda arg: abstract(arg, is_inner=is_inner or part.op in ("log", "logb", "div")))

        if is_mask(node := self._switched(node)):
            (chosen, test), *rows = branches(node)
            other = rows[0][0] if rows[0][1] == TRUE else cases(*rows)
            is_bare = self._compares_places(test)
            test = test.map(lambda side: leaf(side, self._as_given(side))) if is_bare else abstract(test)
            if axes_of(other) or entries(other):
                other = leaf(other, self.value(other, axes))
            if axes_of(chosen) or entries(chosen) or not other.find("name"):  # two bare numbers have no precision
                chosen = leaf(chosen, self.value(chosen, axes))
            plain = cases((chosen, test), (other, TRUE))
        else:
            plain = abstract(node, is_root=True)
        return plain, {name: code for code, name in leaves.items()}

    def _factors(self, node: Node, is_inner: bool) -> list[Node]:
        return terms.by_axes(Product.of(node)) if is_inner else terms.apart(node)

    def _switched(self, node: Node) -> Node:
        return switched(node)

    def _compares_places(self, test: Node) -> bool:
        """Whether it is of two indices or labels along one axis."""
        sizes = {size_of(side) if is_index(side) else self.system.labels.get(tensor_of(side)) for side in test.args}
        return len(sizes) == 1 and None not in sizes

    def _one_hot(self, total: Node) -> Node | None:
        """The factor [y = k] of a sum over k, if the label y is to pick its term."""
        masks = (base for base in Product.of(total.args[0]).powers if terms.is_one_hot(base, total.args[1]))
        labelled = (mask for mask in masks if tensor_of(mask.args[1].args[0]) in self.system.labels)
        return next(labelled, None) if self.gathers and not total.find("computed") else None

    def _pick(self, vector: Node, label: Node, axes: Axes) -> Array:
        """`gather` would need a table that all labels share, such as an embedding's, to be repeated for each."""
        (body, k), labels = vector.args, self._as_given(label)
        array = self.value(body, (*axes, k))
        function = "_pick" if {*array.without(k)} == {*labels.axes} or self.target is not TORCH else "_look_up"
        return Array(call(function, along(array, (*axes, k), self.batched), along(labels, axes, self.batched)), axes)

    def _weighted(self, sides: Sequence[Array], axes: Axes) -> Array:
        return Array(call("_weighted", *with_subscripts(sides, axes, self.batched)), axes)

    def _sum(self, total: Node, axes: Axes) -> Array:
        if (simpler := without_constants(total)).op != "sum":
            return self.value(simpler, axes)
        if mask := self._one_hot(total):
            return self.value(terms.picked(total, mask), axes)
        if not terms.is_wide(total):
            if sides := terms.weights_and_logarithm(total):
                return self._weighted([*map(self.value, sides)], axes)
            return contracted([self.value(group) for group in terms.operands(total)], axes, self.batched)
        # The terms are never all held at once.
        plain, inputs = self._elementwise(total.args[0], (*axes, total.args[1]))
        own = {leaf: f"x{place}" for place, leaf in enumerate(inputs)}
        term = applied(plain, {leaf: Node("input", value=name) for leaf, name in own.items()})
        direct = self._function(Subroutine((term,), (*own.values(),))), *inputs.values()
        if self.target is NUMPY and (forms := terms.multiplied_out(total)):
            quick, *sizes = (along(self.value(form, axes), axes, self.batched) for form in forms)
            return Array(call("_resummed", quick, tuple(sizes), *direct), axes)
        return Array(call("_sum_in_blocks", *direct), axes)
