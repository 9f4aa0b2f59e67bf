"""Array code as a graph of `Node`s. Equal nodes are worked out once, and those that no result needs never are.

op             args        value
input                      the name of an argument, or of a function
literal                    a number, an axis or subscripts, as SymPy
operation      any         a class of `operations`, or SymPy's `Tuple`
elementwise    its inputs  a formula in x_0, x_1, ...
"""

from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

import sympy as sp
from sympy.core.symbol import Str

from derive.codegen.tensors import operations
from derive.core.tree import Node

Axes = tuple[Node, ...]
Argument = Node | float | str | tuple["Argument", ...]

_VIEWS = (operations.transpose, operations.moveaxis, operations.expand_dims, operations.take, operations.windows)


class Array(NamedTuple):
    code: Node
    axes: Axes

    def place(self, axis: Node) -> int:
        """Counted from the end."""
        return self.axes.index(axis) - len(self.axes)

    def without(self, axis: Node) -> Axes:
        return tuple(other for other in self.axes if other != axis)


def operation(kind: type, *args: Argument) -> Node:
    return Node("operation", tuple(map(_as_node, args)), kind)


def call(name: str, *args: Argument) -> Node:
    return operation(operations.call, *args, name)


def _as_node(argument: Argument) -> Node:
    if isinstance(argument, Node):
        return argument
    if isinstance(argument, tuple):
        return operation(sp.Tuple, *argument)
    return Node("literal", value=Str(argument) if isinstance(argument, str) else sp.Number(argument))


def owner(code: Node) -> Node:
    """The array whose memory `code` shares."""
    is_view = code.value in _VIEWS or (code.value is operations.einsum and len(code.args) == 2)
    return owner(code.args[0]) if is_view else code


def is_window(code: Node) -> bool:
    """Whether entries of `code` may share their memory with one another."""
    return code.value is operations.windows or (code.value in _VIEWS and is_window(code.args[0]))


def reduced(method: str, array: Array, axis: Node) -> Array:
    return Array(operation(operations.reduce, array.code, array.place(axis), method), array.without(axis))


def along(array: Array, axes: Axes, batched: bool) -> Node:
    """`array` with its axes in this order, ready to broadcast. If `batched`, it may have more axes before them."""
    order, code = tuple(axis for axis in axes if axis in array.axes), array.code
    if order != array.axes and len(order) == 2:
        code = operation(operations.transpose, code)
    elif order != array.axes:
        code = operation(operations.moveaxis, code, tuple(map(array.place, order)), tuple(range(-len(order), 0)))
    slots = [int(axis in order) for axis in axes]
    if not batched:
        slots = slots[slots.index(1) :] if order else []
    return code if all(slots) else operation(operations.expand_dims, code, *slots)


def contracted(operands: Sequence[Array], axes: Axes, batched: bool) -> Array:
    """The product of `operands`, summed over each axis that is not among `axes`."""
    every = dict.fromkeys(axis for part in operands for axis in part.axes)
    summed = [axis for axis in every if axis not in axes]
    if len(operands) == len(summed) == 1:
        return reduced("sum", operands[0], summed[0])
    if (
        (not batched or all(len(part.axes) == 2 for part in operands))
        and (len(operands), len(summed)) == (2, 1)
        and all(summed[0] in part.axes and len(part.axes) <= 2 for part in operands)
        and len(axes) == sum(len(part.axes) - 1 for part in operands)
    ):
        left, right = sorted(operands, key=lambda part: not axes or axes[0] not in part.axes)
        sides = (
            along(left, (*left.without(*summed), *summed), False),
            along(right, (*summed, *right.without(*summed)), False),
        )
        return Array(operation(operations.matmul, *sides), axes)
    return Array(operation(operations.einsum, *with_subscripts(operands, axes, batched)), axes)


def with_subscripts(operands: Sequence[Array], axes: Axes, batched: bool) -> list[Argument]:
    """The code of each, and then the subscripts for `einsum`."""
    letters = dict(zip(dict.fromkeys(axis for part in operands for axis in part.axes), ascii_letters[8:]))
    *inputs, output = (
        ("..." if batched else "") + "".join(letters[axis] for axis in own)
        for own in (*(part.axes for part in operands), axes)
    )
    return [*(part.code for part in operands), f"{','.join(inputs)}->{output}"]
