"""Code for the sizes in a formula, from the shapes of its arguments."""

from collections.abc import Iterator, Mapping

import sympy as sp

from derive.codegen.tensors import operations
from derive.codegen.tensors.graph import call, operation
from derive.core.affine import Affine, length
from derive.core.errors import DeriveError
from derive.core.tree import Node, symbol
from derive.tensor.axes import spelled

Whole = Node | int


class LengthCode:
    """`inputs` has the code for each argument."""

    def __init__(self, shapes: Mapping[Node, tuple[Node, ...]], inputs: Mapping[Node, Node]) -> None:
        self.inputs = dict(inputs)
        self.axes = [
            (tensor, Affine.of(length(size)), operation(operations.length, code, place - len(shapes[tensor])))
            for tensor, code in inputs.items()
            for place, size in enumerate(shapes.get(tensor, ()))
        ]
        self.known: dict[Node, Whole] = {}
        self.used: set[Node] = set()  # the axes that a size was worked out from
        for _, count, code in self.axes:
            if count.node().op == "name":
                self.known.setdefault(count.node(), code)
        for tensor, code in inputs.items():
            if not shapes.get(tensor) and tensor not in self.known:
                self.known[tensor] = call("_whole", code, str(tensor.value))
        while self._solve():
            pass

    def __call__(self, size: Node) -> Whole:
        count = Affine.of(length(size))
        alike = (code for _, own, code in self.axes if own == count and own.constant is None)
        return next(alike, None) or self.whole(count)

    def whole(self, value: Affine) -> Whole:
        """A number that is made of sizes."""
        if unknown := self._unknown(value):
            raise DeriveError(
                f"no argument has an axis of size {unknown[0].value}, so that size is unknown; "
                f"give it a value, as in {unknown[0].value} = 2"
            )
        return value.constant if value.constant is not None else self._code(value.node())

    def checks(self) -> Iterator[Node]:
        """Of each axis whose length follows from the others. Axes of one size are compared by the caller."""
        for tensor, count, code in self.axes:
            if count.node().op not in ("name", "number") and code not in self.used and not self._unknown(count):
                yield call("_require", code, self.whole(count), str(tensor.value), spelled(count.node()))

    def _unknown(self, value: Affine) -> list[Node]:
        return [name for name in value.node().find("name") if name not in self.known and not name.value.stem.isdigit()]

    def _solve(self) -> bool:
        """Find one more size, as I follows from K and I + K - 1."""
        for _, count, code in self.axes:
            if len(unknown := self._unknown(count)) == 1:
                slope, rest = count.coefficient(unknown[0]), count.at(unknown[0], 0)
                if not (self._unknown(slope) or self._unknown(rest)):
                    self.known[_LENGTH] = code
                    found = self.whole(Affine.of(_LENGTH) - rest)
                    if slope.constant == 1:
                        self.used.add(code)
                    else:
                        found = operation(operations.floor_divide, found, self.whole(slope))
                    self.known[unknown[0]] = found
                    return True
        return False

    def _code(self, node: Node) -> Whole:
        if node.op in ("number", "name"):
            return self.known[node] if node in self.known else int(str(node.value))
        parts = list(map(self._code, node.args))
        if node.op == "neg":
            return -parts[0] if isinstance(parts[0], int) else operation(sp.Mul, -1, parts[0])
        return operation({"add": sp.Add, "mul": sp.Mul, "quotient": operations.floor_divide}[node.op], *parts)


_LENGTH = symbol("#")
