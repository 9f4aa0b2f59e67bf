"""The value of a line in index notation, for all values of its indices at once.

A derivative is a complex step, Im f(x + ih)/h, which owes nothing to the rules of calculus and has no
rounding error of its own. So the arithmetic here is complex, and every switch looks at the real part.
"""

from __future__ import annotations

import cmath
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np
from flint import arb

from derive.core.affine import Affine, ends_of
from derive.core.brackets import by_place
from derive.core.calls import stand_in
from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.functions import Op, as_cases, is_mask, op_of
from derive.core.kinds import Structure
from derive.core.loops import Loop
from derive.core.tree import (
    COMPARISONS,
    PI,
    Binder,
    Name,
    Node,
    add,
    apply,
    branches,
    index,
    indices_of,
    is_index,
    is_symbol,
    mul,
    number,
    rational,
    size_of,
    tensor_of,
    with_indices,
    with_last,
)
from derive.core.values import precision, true_value
from derive.tensor.lengths import Lengths
from derive.tensor.system import System

STEP, JITTER = 1e-120, 1e-14
ILL_CONDITIONED = 1e6  # such a matrix has no inverse worth comparing
MAX_ENTRIES = 2**21  # of one array


class IndexedArray(NamedTuple):
    array: np.ndarray
    axes: tuple[Node, ...]

    def along(self, axes: Sequence[Node]) -> np.ndarray:
        """The array with these axes, of length 1 where it has none."""
        if self.axes == axes:
            return self.array
        ordered = np.transpose(self.array, sorted(range(len(self.axes)), key=lambda k: axes.index(self.axes[k])))
        return ordered[tuple(slice(None) if axis in self.axes else None for axis in axes)]


def labelled(array: np.ndarray, axes: Sequence[Node]) -> IndexedArray:
    """A repeated index takes the diagonal."""
    distinct = tuple(dict.fromkeys(axes))
    return IndexedArray(
        array
        if len(distinct) == len(axes)
        else np.einsum(array, list(map(distinct.index, axes)), range(len(distinct))),
        distinct,
    )


def combined(operation: Callable[..., np.ndarray], *values: IndexedArray) -> IndexedArray:
    axes = tuple(dict.fromkeys(axis for value in values for axis in value.axes))
    arrays = [value.along(axes) for value in values]
    if math.prod(map(max, zip(*(array.shape for array in arrays)))) > MAX_ENTRIES:
        raise DeriveError("a term has too many indices at once to be checked; name its parts, or lower the order")
    return IndexedArray(np.asarray(operation(*arrays)), axes)


def _where_positive(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda u, *more: np.where(u.real > 0, function(u + 0j, *more), np.nan)


def _first_order(
    function: Callable[[float], float], slope: Callable[[np.ndarray], np.ndarray]
) -> Callable[..., np.ndarray]:
    return lambda u: np.vectorize(function, otypes=[float])(u.real) + 1j * u.imag * slope(u.real)


_OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    **{name: getattr(np, name) for name in ("exp", "sin", "cos", "tanh", "atan")},
    "add": lambda *args: reduce(np.add, args),
    "mul": lambda *args: reduce(np.multiply, args),
    "and": lambda *args: reduce(np.logical_and, args),
    "or": lambda *args: reduce(np.logical_or, args),
    "neg": np.negative,
    "div": np.divide,
    "sg": np.real,
    "log": _where_positive(np.log),
    # The root of 0, as on the diagonal of distances, is taken just above 0, where 0/√0 is the least slope.
    "pow": lambda u, v: _where_positive(np.power)(np.where(u.real == 0, u + 1e-60, u), v),
    "asin": lambda u: np.asin(u.real) + 1j * u.imag / np.sqrt(1 - u.real**2),
    "erf": _first_order(math.erf, lambda u: 2 / math.sqrt(math.pi) * np.exp(-u * u)),
}


@lru_cache(maxsize=4096)
def _stepped_value(function: Op, *args: complex) -> complex:
    """For a function that is known by its true values alone. The slope is a central difference of those."""
    if not all(map(cmath.isfinite, args)):
        return math.nan
    with precision(192):
        centre, step = [arb(u.real) for u in args], arb(2) ** -48
        if not (exact := true_value(function, *centre)).is_finite():
            return math.nan
        value = complex(float(exact))
        for k, u in enumerate(args):
            if u.imag:
                above, below = (
                    true_value(function, *centre[:k], centre[k] + h, *centre[k + 1 :]) for h in (step, -step)
                )
                value += 1j * u.imag * float((above - below) / (2 * step))
    return value


def _extreme(pick: Callable[..., np.ndarray], values: np.ndarray, axis: int) -> np.ndarray:
    """Entries that tie share the slope, which is the imaginary part."""
    best = pick(values.real, axis)
    wins = values.real == np.expand_dims(best, axis)
    return best + 1j * np.where(wins, values.imag, 0).sum(axis) / wins.sum(axis)


_REDUCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "sum": np.sum,
    "prod": np.prod,
    "greatest": partial(_extreme, np.max),
    "least": partial(_extreme, np.min),
}


class Evaluation:
    """Numbers for the sizes and inputs of a system. Call it on a line for its `IndexedArray`.

    The derivative of the subject is the total one. Any other is direct: the other tensors are held still.
    """

    def __init__(
        self,
        system: System,
        sizes: Mapping[Node, int],
        inputs: Mapping[Node, np.ndarray],
        seed: int | None = None,
        origin: Evaluation | None = None,
    ) -> None:
        self.system, self.sizes, self.tensors = system, Lengths(sizes), dict(inputs)
        self.origin = origin
        self.jitter = None if seed is None else np.random.default_rng(seed)
        self.known: dict[Node, IndexedArray] = {}
        self.gradients: dict[Node, IndexedArray] = {}
        self.stepped: tuple[Node, tuple[Node, ...]] | None = None
        self._slopes: dict[tuple[Node, Node], IndexedArray] = {}
        for tensor in system.definitions:
            if tensor not in system.loops:
                self._define(tensor)
            elif tensor == next(iter(system.loops[tensor].axes)):
                self._recur(system.loops[tensor])

    def _define(self, tensor: Node) -> None:
        name, body = self.system.definitions[tensor]
        self.tensors[tensor] = self.whole(self(body), indices_of(name)).real

    def _recur(self, loop: Loop) -> None:
        """Each round works out every step from the round before, so it gets one more of them right."""
        for tensor in loop.axes:
            self.tensors[tensor] = self._start(tensor)
        for _ in range(self._steps(loop)):
            for tensor in loop.axes:
                self._define(tensor)
                self.known = {}

    def _start(self, tensor: Node) -> np.ndarray:
        return np.zeros([self.sizes[size] for size in self.system.shapes[tensor]])

    def _steps(self, loop: Loop) -> int:
        return max(self.sizes[self.system.shapes[tensor][axis]] for tensor, axis in loop.axes.items())

    def __call__(self, node: Node) -> IndexedArray:
        if (value := self.known.get(node)) is None:
            with np.errstate(all="ignore"):
                value = self._compute(node)
                if self.jitter and value.array.dtype != bool:
                    value = IndexedArray(
                        value.array * (1 + JITTER * self.jitter.normal(size=value.array.shape)), value.axes
                    )
            spend(3 + value.array.size / 100)
            self.known[node] = value
        return value

    @cached_property
    def twins(self) -> list[Evaluation]:
        """The same with every operation slightly off. Their values show how far rounding can move a line."""
        return [Evaluation(self.system, self.sizes, self.tensors, seed, self) for seed in (1, 2)]

    def whole(self, value: IndexedArray, axes: Sequence[Node]) -> np.ndarray:
        return np.broadcast_to(value.along(tuple(axes)), [self.sizes[size_of(axis)] for axis in axes])

    def _compute(self, node: Node) -> IndexedArray:
        match node.op, node.args:
            case "number" | "pi" | "true", _:
                return IndexedArray(
                    np.asarray(math.pi if node.op == "pi" else node.op == "true" or float(node.value)), ()
                )
            case "name" | "entry" | "index", _:
                return self._entry(node)
            case "computed" | "quotient", _:
                return self._whole_number(Affine.of(node))
            case "extended", _:
                return self(by_place(node))
            case "delta", (i, j):
                return combined(lambda gap: 1.0 * (gap == 0), self._whole_number(Affine.of(i) - j))
            case op, (body, k, *_) if op in _REDUCTIONS:
                value = self(body)
                others = tuple(axis for axis in value.axes if axis != k)
                return IndexedArray(np.asarray(_REDUCTIONS[op](self.whole(value, (k, *others)), axis=0)), others)
            case "inverse" | "determinant", (name, *_):
                return self._of_matrix(node.op, name)
            case "mul", args if masks := list(filter(is_mask, args)):  # a term that is left out may have no value
                product = combined(_OPERATIONS["mul"], *map(self, args))
                return combined(lambda u, *kept: np.where(math.prod(kept) == 0, 0, u), product, *map(self, masks))
            case "pow", (u, v) if (power := rational(v)) is not None and power.denominator == 1:
                return combined(lambda base: base**power.numerator, self(u))
            case "diff", (body, variable):
                return self._derivative(body, variable)
            case "call", (_, _, *_):
                return self(stand_in(node))
            case "call", (u,):
                name, primes = node.value
                rate = 1 + zlib.crc32(str(name).encode()) % 64 / 64  # any smooth function will do
                return combined(
                    lambda x: np.sin(rate * x + primes * math.pi / 2) * rate**primes + 2 * (not primes), self(u)
                )
            case "partial", (vector, *by):
                return self._partial(node.value, Binder.of(vector), by)
            case "cases", _:
                result = IndexedArray(np.asarray(np.nan), ())
                for chosen, condition in reversed(branches(node)):
                    result = combined(np.where, self(condition), self(chosen), result)
                return result
            case "abs" | "sign" | "relu" | "max" | "min", _:
                return self(as_cases(node))
            case op, _ if op in COMPARISONS and self.origin:  # rounding must not break a tie
                return self.origin(node)
            case op, _ if op in COMPARISONS:
                u, v = self.system.compared(node)
                return combined(lambda a, b: np.isin(np.sign(a.real - b.real), COMPARISONS[op]), self(u), self(v))
            case op, args if op in _OPERATIONS:
                return combined(_OPERATIONS[op], *map(self, args))
        function = op_of(node)
        assert function, node
        if function.definition:
            return self(function.definition(*node.args))
        return combined(np.vectorize(partial(_stepped_value, function), otypes=[complex]), *map(self, node.args))

    def _partial(self, name: Name, vector: Binder, by: list[Node]) -> IndexedArray:
        """Any smooth function of a vector will do, if its gradient does not keep one direction."""
        waves = []
        for wave in range(2):
            shift = number(zlib.crc32(f"{name} {wave}".encode()) % 64)
            rates = [apply("cos", k * (wave + 1) + shift) for k in (vector.variable, *by)]
            angle = apply("sum", rates[0] * vector.body, vector.variable) + len(by) * PI / 2
            waves.append(mul(*rates[1:], apply("sin", angle)))
        return self(add(*waves) if by else add(*waves, number(3)))

    def _of_matrix(self, op: str, name: Node) -> IndexedArray:
        own = indices_of(name)[-2:]
        square = tuple(index(role, size_of(own[0])) for role in ("row", "column"))
        value = self(with_last(name, *square))
        others = tuple(axis for axis in value.axes if axis not in square)
        stack = value.along((*others, *square))
        sound = (np.linalg.cond(np.nan_to_num(stack.real)) < ILL_CONDITIONED)[..., None, None]
        stack = np.where(sound, stack, np.eye(stack.shape[-1]))
        if op == "determinant":
            return IndexedArray(np.where(sound[..., 0, 0], np.linalg.det(stack), np.nan), others)
        return labelled(np.where(sound, np.linalg.inv(stack), np.nan), (*others, *own))

    def _entry(self, name: Node) -> IndexedArray:
        if is_index(name):
            return self._whole_number(Affine.of(name))
        if name in self.sizes:
            return IndexedArray(np.asarray(float(self.sizes[name])), ())
        if tensor_of(name) in self.system.abbreviations:
            return self(self.system.body(name))
        array, axes = self.tensors[tensor_of(name)], indices_of(name)
        if self.stepped and self.stepped[0] == tensor_of(name):
            array = np.where((array != 0) & (abs(array) < STEP * 1e20), np.nan, array)  # the step is not small there
            nudge: np.ndarray = 1j * STEP * np.eye(array.size).reshape(array.shape * 2)
            if (kind := self.system.formula.scope.kind(tensor_of(name))).has(Structure.DIAGONAL):
                nudge = nudge * np.eye(array.shape[-1])
            elif kind.has(Structure.SYMMETRIC):
                nudge = (nudge + nudge.mT) / 2
            return self._at(array.reshape(array.shape + (1,) * array.ndim) + nudge, (*axes, *self.stepped[1]))
        return self._at(array, axes)

    def _whole_number(self, value: Affine) -> IndexedArray:
        def values(k: Node) -> IndexedArray:
            first, last = (end.value(self.sizes) for end in ends_of(size_of(k)))
            return IndexedArray(np.arange(first, last + 1.0), (k,))

        indices = value.indices
        return combined(
            lambda *own: value.value({**self.sizes, **dict(zip(indices, own))}) + 0.0, *map(values, indices)
        )

    def _at(self, array: np.ndarray, indices: Sequence[Node]) -> IndexedArray:
        """An entry beyond the ends has no value, so a line that lacks a bracket fails."""
        if all(map(is_index, indices)):
            return labelled(array, indices)

        def gather(*places: np.ndarray) -> np.ndarray:
            inside = [np.clip(place, 0, count - 1).astype(int) for place, count in zip(places, array.shape)]
            return np.where(reduce(np.logical_and, map(np.equal, inside, places)), array[tuple(inside)], np.nan)

        return combined(gather, *(self._whole_number(Affine.of(k) - ends_of(size_of(k))[0]) for k in indices))

    def _derivative(self, body: Node, variable: Node) -> IndexedArray:
        tensor = tensor_of(variable)
        if is_symbol(body) and tensor_of(body) == tensor_of(self.system.subject):
            own = (*self._axes(tensor_of(body), "subject"), *self._axes(tensor, "by"))
            return self._at(self.whole(self._gradient(tensor), own), (*indices_of(body), *indices_of(variable)))
        if self.system.looks_into(body, variable):
            body = self.system.body(body)
        slope = self._direct(body, tensor)
        names = dict(zip(self._axes(tensor, "by"), indices_of(variable)))
        return self._at(slope.array, [names.get(axis, axis) for axis in slope.axes])

    def _axes(self, tensor: Node, role: str) -> tuple[Node, ...]:
        """Indices that no line can use."""
        return tuple(index(f"{role} {k}", size) for k, size in enumerate(self.system.shapes.get(tensor, ())))

    def _direct(self, body: Node, tensor: Node) -> IndexedArray:
        outer = self.known, self.stepped
        self.known, self.stepped = {}, (tensor, self._axes(tensor, "by"))
        try:
            value = self(body)
        finally:
            self.known, self.stepped = outer
        return IndexedArray(np.where(np.isfinite(value.array), value.array.imag / STEP, np.nan), value.axes)

    def _gradient(self, tensor: Node) -> IndexedArray:
        """Of the subject, accumulated in numbers from each direct use of `tensor`. A loop takes many rounds."""
        if tensor not in self.gradients and (loop := self.system.loops.get(tensor)):
            self.gradients |= dict.fromkeys(loop.axes, IndexedArray(np.zeros(()), ()))
            for _ in range(self._steps(loop)):
                for member in reversed(list(loop.axes)):
                    self.gradients[member] = self._accumulated(member)
        elif tensor not in self.gradients:
            self.gradients[tensor] = self._accumulated(tensor)
        return self.gradients[tensor]

    def _accumulated(self, tensor: Node) -> IndexedArray:
        system, subject = self.system, tensor_of(self.system.subject)
        outputs = self._axes(subject, "subject")
        axes, total = (*outputs, *self._axes(tensor, "by")), np.zeros(())
        for user in system.users.get(tensor, ()):
            through = self._axes(user, "subject" if user == subject else "through")
            if (user, tensor) not in self._slopes:
                self._slopes[user, tensor] = self._direct(
                    system.body(with_indices(system.written[user], through)), tensor
                )
            slope = self._slopes[user, tensor]
            if user != subject:
                above = self.whole(self._gradient(user), (*outputs, *self._axes(user, "by")))
                slope = combined(np.multiply, IndexedArray(above, (*outputs, *through)), slope)
                slope = IndexedArray(self.whole(slope, (*through, *axes)).sum(axis=tuple(range(len(through)))), axes)
            total = total + self.whole(slope, axes)
        return IndexedArray(np.broadcast_to(total, [self.sizes[size_of(axis)] for axis in axes]), axes)
