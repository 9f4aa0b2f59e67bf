"""Every index put on its axis, once the ranges are known, and a meaning for what is read beyond an axis."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from derive.calculus.tidy import trim
from derive.core.affine import Affine, ends_of, placed
from derive.core.brackets import Facts, by_place, extended, extreme, follows, guarded, within, without_needless
from derive.core.errors import DeriveError
from derive.core.loops import Loop
from derive.core.tree import (
    BINDERS,
    ONE,
    ZERO,
    Node,
    as_entry,
    indices_of,
    mul,
    name_of,
    size_of,
    tensor_of,
    with_indices,
)
from derive.tensor.ranges import kernel_of
from derive.write.plain import Speller


def initial_entry(element: Node, axis: int, place: Affine) -> Node:
    """h_{t,i} at t = 0, as the entry i of a tensor called h_0."""
    indices = list(indices_of(element))
    indices[axis] = place.node()
    return as_entry(name_of(with_indices(element, indices)))


@dataclass
class Placer:
    """`constants` are the initial values that are numbers. One that is not given at all is added to `shapes`."""

    shapes: dict[Node, tuple[Node, ...]]
    loops: Mapping[Node, Loop]
    constants: Mapping[Node, Node] = field(default_factory=dict)

    def __call__(self, body: Node) -> Node:
        changes: dict[Node, Node] = {}
        for element, facts in guarded(body):
            changes.setdefault(element, self._on_axes(element))
            if (meaning := self._meaning(self._on_axes(element), facts, body)) != self._on_axes(element):
                changes[element] = meaning
        for pair in body.find("delta"):
            changes[pair] = pair.with_args([placed(k, size_of(pair.args[1])) for k in pair.args])
        changed = self._with_ends(body.replace(changes))
        return changed if changed == body else trim(without_needless(changed))

    def _on_axes(self, element: Node) -> Node:
        return with_indices(element, map(placed, indices_of(element), self.shapes[tensor_of(element)]))

    def _meaning(self, element: Node, facts: Facts, body: Node) -> Node:
        """A kernel reads 0 beyond the ends, and a recurrence reads its initial value."""
        loop, brackets, value = self.loops.get(tensor_of(element)), [], element
        for axis, k in enumerate(indices_of(element)):
            inside = within(Affine.of(k), size_of(k), facts)
            if inside == ONE or (inside != ZERO and not Affine.of(k).indices):
                continue
            if loop and loop.axes[tensor_of(element)] == axis:
                value = self._extended(element, axis, loop, facts)
            elif kernel_of(k, body) and not any(
                part.has(tensor_of(element)) for part in body.find("greatest", "least")
            ):
                brackets.append(inside)
            else:
                raise _beyond(element, k)
        return mul(value, *brackets)

    def _extended(self, element: Node, axis: int, loop: Loop, facts: Facts) -> Node:
        time, side = indices_of(element)[axis], 1 if loop.is_backward else -1
        far, near = ends_of(size_of(time))[::side]
        furthest = extreme(Affine.of(time), side)
        count = furthest and ((furthest - near) * side).constant
        if not count or (Affine.of(time).indices and not follows((Affine.of(time) - far) * side, facts)):
            raise _beyond(element, time)
        places = [near + side * steps for steps in range(1, count + 1)]
        found = extended(element, axis, ((place, self._initial(element, axis, place)) for place in places))
        return found if Affine.of(time).indices else by_place(found)

    def _initial(self, element: Node, axis: int, place: Affine) -> Node:
        """One number may stand for all its entries."""
        value = initial_entry(element, axis, place)
        if constant := self.constants.get(tensor_of(value)):
            return constant
        shape = self.shapes.setdefault(tensor_of(value), tuple(map(size_of, indices_of(value))))
        return value if shape else tensor_of(value)

    def _with_ends(self, node: Node) -> Node:
        """A sum that runs along no whole axis shows its bounds."""
        node = node.map(self._with_ends)
        if node.op not in BINDERS or node.args[2:] or any(size_of(node.args[1]) in own for own in self.shapes.values()):
            return node
        return Node(node.op, (*node.args, *(end.node() for end in ends_of(size_of(node.args[1])))))


def _beyond(element: Node, k: Node) -> DeriveError:
    first, last = (Speller()(end.node()) for end in ends_of(size_of(k)))
    return DeriveError(
        f"{Speller()(element)} is read beyond the ends of {tensor_of(element).value}, {first} and {last}; "
        "narrow the sum, or multiply by a bracket that leaves those terms out"
    )
