"""Recurrences: tensors that are defined in terms of one another, a step earlier or later along one axis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from derive.core.affine import Affine
from derive.core.entries import indices_of, is_symbol, tensor_of
from derive.core.errors import DeriveError
from derive.core.nodes import Node

Definitions = Mapping[Node, tuple[Node, Node]]  # tensor: one of its entries, and the body of that


@dataclass(frozen=True, eq=False)
class Loop:
    """`axes` has each tensor's axis of time, in the order in which one step works them out."""

    axes: Mapping[Node, int]
    is_backward: bool

    def time(self, element: Node) -> Node:
        return indices_of(element)[self.axes[tensor_of(element)]]

    def is_step(self, later: Node, earlier: Node) -> bool:
        """Whether these are entries of one tensor a few steps apart, so that ∂c_{t+1}/∂c_t looks into c_{t+1}."""
        if tensor_of(later) != tensor_of(earlier):
            return False
        lag = (Affine.of(self.time(later)) - self.time(earlier)).constant or 0
        return lag < 0 if self.is_backward else lag > 0

    def lagged(self, name: Node, body: Node) -> list[Node]:
        """The entries in a definition that belong to another step."""
        own = (used for used in body.find("entry") if tensor_of(used) in self.axes)
        return [used for used in own if Affine.of(self.time(used)) != Affine.of(self.time(name))]


def loops(definitions: Definitions) -> dict[Node, Loop]:
    """The loop of each tensor that is in one."""
    if not any(body.find("computed") for _, body in definitions.values()):
        return {}
    reaches = {tensor: _reached(tensor, definitions) for tensor in definitions}
    found: dict[Node, Loop] = {}
    for tensor in definitions:
        if tensor in reaches[tensor] and tensor not in found:
            members = {other: definitions[other] for other in definitions if tensor in reaches[other]}
            members = {other: pair for other, pair in members.items() if other in reaches[tensor]}
            found |= dict.fromkeys(members, _loop(tensor, members))
    return found


def in_order(bodies: Mapping[Node, Node]) -> dict[Node, Node]:
    """Each definition after those that it uses. Those of a loop stand together, after all that any of them uses."""
    definitions = {tensor_of(name): (name, body) for name, body in bodies.items()}
    return dict(definitions[tensor] for tensor in _tensors_in_order(definitions))


def _tensors_in_order(definitions: Definitions) -> Iterator[Node]:
    cycles, waiting = loops(definitions), dict.fromkeys(definitions)
    while waiting:
        for tensor in waiting:
            group = cycles[tensor].axes if tensor in cycles else [tensor]
            used = {name for member in group for name in definitions[member][1].find("name") if name in waiting}
            if used <= set(group if tensor in cycles else ()):
                break
        else:
            raise DeriveError(f"{next(iter(waiting)).value} is defined in terms of itself")
        for member in group:
            del waiting[member]
            yield member


def _reached(tensor: Node, definitions: Definitions) -> set[Node]:
    found, pending = set[Node](), [tensor]
    while pending:
        new = {used for used in definitions[pending.pop()][1].find("name") if used in definitions} - found
        found |= new
        pending += new
    return found


def _loop(first: Node, members: Definitions) -> Loop:
    for axis in range(len(indices_of(members[first][0]))):
        if loop := _along(first, axis, members):
            return loop
    raise DeriveError(
        f"{first.value} is defined in terms of itself; a recurrence goes one way along one index, "
        "as in h_t = f(h_{t-1})"
    )


def _along(first: Node, axis: int, members: Definitions) -> Loop | None:
    """The loop whose time is this axis of the `first` tensor, if there is one."""
    axes, pending, lags = {first: axis}, [first], set[bool]()
    needs: dict[Node, set[Node]] = {tensor: set() for tensor in members}  # within one step
    while pending:
        name, body = members[tensor := pending.pop()]
        time = indices_of(name)[axes[tensor]]
        for used in (used for used in body.walk(closed=["entry"]) if tensor_of(used) in members):
            shifts = {
                place: (Affine.of(k) - time).constant for place, k in enumerate(indices_of(used)) if not is_symbol(k)
            }
            place, lag = next((pair for pair in shifts.items() if pair[1] is not None), (0, None))
            if tensor_of(used) not in axes:
                pending.append(tensor_of(used))
            if lag is None or axes.setdefault(tensor_of(used), place) != place:
                return None
            if lag:
                lags.add(lag > 0)
            else:
                needs[tensor].add(tensor_of(used))
    ordered: dict[Node, int] = {}
    while ready := next((t for t in members if t not in ordered and needs[t] <= set(ordered)), None):
        ordered[ready] = axes[ready]
    return Loop(ordered, lags.pop()) if len(ordered) == len(members) and len(lags) == 1 else None
