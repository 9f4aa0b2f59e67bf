"""One sentence for the ranges that computed indices leave unsaid."""

from derive.core.affine import Affine, ends_of
from derive.core.brackets import between
from derive.core.scope import Scope
from derive.core.tree import BINDERS, Node, scripts, tensor_of
from derive.write.blocks import Phrase, listed


def ranges(scope: Scope, components: Scope | None) -> Phrase | None:
    """Here 0 ≤ i < I and x: I + K − 1."""
    bodies = list(components.definitions.values()) if components else []
    read = [element for body in bodies for element in body.find("entry") if element.find("computed")]
    if not (components and read):
        return None
    bounded = {part.args[1] for body in bodies for part in body.find(*BINDERS) if part.args[2:]}
    places = (place for element in read for place in element.find("computed"))
    indices = [k for place in places for k in place.find("index") if k not in bounded]
    facts = [between(Affine.of(k), *ends_of(k.value.size)) for k in indices]
    told = {*scope.shapes, *map(tensor_of, components.definitions)}
    sliding = (tensor_of(element) for element in read if any(place.find("index") for place in element.find("computed")))
    counts = {tensor_of(element): len(element.args) - 1 for element in read}
    typed = {(name.value.stem, len(scripts(name))) for body in scope.definitions.values() for name in body.find("name")}
    for name in (name for name in sliding if name not in told):
        if (name.value.stem, counts[name] - 1) not in typed:  # the length of a vector z_t has no name
            facts.append(Node("in", (name, Node("shape", components.shapes[name]))))
    return Phrase("Here {}.", listed(list(dict.fromkeys(facts)))) if facts else None
