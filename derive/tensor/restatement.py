"""What a reader is told of a formula in components: only what its author did not write."""

from derive.core.tree import family, tensor_of
from derive.records import Formula
from derive.tensor.indexing import has_matrices
from derive.tensor.labels import Labels
from derive.tensor.system import System
from derive.write.blocks import Chain, Line
from derive.write.terminal import document


def restatement(source: Formula, components: Formula) -> tuple[Chain, ...]:
    """A formula in indices has one only if a part of it needed a name. A subject without a name is given none."""
    definitions, subject = Labels(System(components)).formula.scope.definitions, components.subject
    own = {family(name) for name in source.scope.definitions}
    has_brackets = any(body.find("computed") and body.find("cases") for body in definitions.values())  # of padding
    if not (has_matrices(source) or has_brackets) and all(
        family(name) in own or name == subject for name in definitions
    ):
        return ()
    is_named = source.subject in source.scope.definitions
    chains = (
        Chain(name, (Line(body),), components.notation)
        if is_named or tensor_of(name) != tensor_of(subject)
        else Chain(source.subject, (Line(body),), components.notation)
        for name, body in definitions.items()
    )
    written = {document([block]) for block in source.definitions()}
    return tuple(chain for chain in chains if document([chain]) not in written)
