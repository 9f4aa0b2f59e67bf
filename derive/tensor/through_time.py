"""What the chain rule needs to go backward through a recurrence: the steps that an entry reaches, and names for δ."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from derive.calculus.tidy import trim
from derive.core.affine import Affine, as_affine, ends_of, placed
from derive.core.alphabet import unused_stem
from derive.core.brackets import extreme, is_bracket, within
from derive.core.tree import BINDERS, Name, Node, apply, indices_of, mul, size_of, tensor_of
from derive.read.conventions import is_bold
from derive.records import Derivation
from derive.tensor.system import System
from derive.write.blocks import Phrase, listed

Chain = TypeVar("Chain", bound=Derivation)
Places = dict[int, Node]  # for some axes of a tensor, an index


def reached_steps(system: System, user: Node, variable: Node) -> list[Places]:
    """Where `user` takes in the entry `variable`, along each axis on which all its uses are a fixed number of steps.

    h_t goes into z_{t+1}, if z_t has h_{t-1}.
    """
    name, body = system.definitions[user]
    uses = [indices_of(used) for used in body.find("entry") if tensor_of(used) == tensor_of(variable)]
    bound = {part.args[1] for part in body.find(*BINDERS)}
    found: list[Places] = [{} for _ in uses]
    for own, column in zip(indices_of(variable), zip(*uses)) if user != tensor_of(system.subject) else ():
        values = [as_affine(place) for place in column]
        for axis, k in enumerate(indices_of(name)):
            lags = [value and (value - k).constant for value in values]
            if any(place.op == "computed" for place in column) and None not in lags and k not in bound:
                for places, lag in zip(found, lags):
                    places[axis] = placed(Affine.of(own) - (lag or 0), size_of(k))
    return list({tuple(places.items()): places for places in found}.values()) or [{}]


def brackets_for(places: Places) -> Node:
    """There is no step after the last."""
    return trim(mul(*(within(Affine.of(k), size_of(k)) for k in places.values())))


def delta_names(system: System) -> dict[Node, Name]:
    """The gradient that a step hands back is δ. If there are several, each has its tensor's letter: δ^(c)."""
    steps = [(loop, *system.definitions[tensor]) for tensor, loop in system.loops.items()]
    handed = [tensor_of(name) for loop, name, body in steps if loop.lagged(name, body)]
    taken = {tensor.value.stem for tensor in system.written}
    stem = unused_stem(taken, "delta", "Delta", "lambda", "xi")
    if len(handed) == 1:
        return {handed[0]: Name(stem, font=_font(handed[0]))}
    return {tensor: Name(stem, above=(tensor,), font=_font(tensor)) for tensor in handed}


def _font(tensor: Node) -> str:
    return "boldsymbol" if is_bold(tensor.value) else ""


def with_boundaries(found: Chain, system: System, deltas: Collection[Node]) -> Chain:
    """A book writes δ_{t+1} with no bracket, and says that δ_{T+1} is 0."""
    if not system.loops:
        return found
    ends: dict[Node, None] = {}

    def unbracketed(node: Node) -> Node:
        node = node.map(unbracketed)
        for factor in node.args if node.op == "mul" else ():
            rest = mul(*(other for other in node.args if other != factor))
            if is_bracket(factor) and (vanishing := _vanishing(rest, factor, deltas)):
                ends.update(dict.fromkeys(end for part in vanishing for end in _beyond(part)))
                return rest
        return node

    steps = tuple(replace(step, node=unbracketed(step.node)) for step in found.steps)
    notes = [Phrase("Here {}.", listed([apply("==", end, 0) for end in ends]))] if ends else []
    return replace(found, steps=steps, notes=(*found.notes, *notes))


def _vanishing(node: Node, bracket: Node, deltas: Collection[Node]) -> list[Node]:
    """The gradients that make `node` 0 wherever `bracket` is."""
    if node.op == "entry":
        shifted = dict(enumerate(k for k in indices_of(node) if k.op == "computed"))
        return [node] if tensor_of(node) in deltas and brackets_for(shifted) == bracket and _beyond(node) else []
    parts = [_vanishing(arg, bracket, deltas) for arg in node.args]
    if node.op in ("sum", "neg", "div", "transpose"):
        return parts[0]
    is_whole = node.op in ("mul", "matmul") or (node.op == "add" and all(parts))
    return [part for own in parts for part in own] if is_whole else []


def _beyond(element: Node) -> list[Node]:
    """δ_{T+1}, of δ_{t+1}. There are none unless it goes a few steps beyond an end."""
    found = []
    for k in (k for k in indices_of(element) if k.op == "computed"):
        for side, end in zip((-1, 1), ends_of(size_of(k))):
            furthest = extreme(Affine.of(k), side)
            if not furthest or (count := ((furthest - end) * side).constant) is None:
                return []
            found += [element.replace({k: placed(end + side * (steps + 1), size_of(k))}) for steps in range(count)]
    return found
