"""A long derivation has a sentence before each of its parts, and ends in a summary of its results."""

from dataclasses import replace

from derive.core.tree import Node, is_symbol
from derive.records import Derivation
from derive.write.blocks import Chain, Line, Phrase

LONG = 13  # lines


def outlined(derivation: Derivation) -> Derivation:
    """A part is a derivative of the same function as the whole, with the lemmas just before it."""
    chains = [*derivation.lemmas, derivation]
    ends = [place for place, chain in enumerate(chains) if _is_result(chain, derivation)]
    if len(ends) < 2 or sum(len(chain.steps) for chain in chains) < LONG or any(chain.lemmas for chain in chains[:-1]):
        return derivation
    summary = [_result(chains[end]) for end in ends]
    for start, end in zip([0, *(end + 1 for end in ends)], ends):
        words = "First the derivative by {}:" if not start else "Next, that by {}:"
        words = "Finally, that by {}:" if end == ends[-1] else words
        chains[start] = replace(chains[start], lead_in=Phrase(words, _derivative(chains[end]).args[1]))
    *lemmas, last = chains
    notes = (*last.notes, Phrase("In summary:"), *summary) if len(ends) > 2 else last.notes
    return replace(last, lemmas=tuple(lemmas), notes=notes)


def _derivative(chain: Derivation) -> Node:
    """The left side, or what that is a name for."""
    return chain.steps[0].node if is_symbol(chain.left) else chain.left


def _is_result(chain: Derivation, whole: Derivation) -> bool:
    own = _derivative(chain)
    return own.op == "diff" and own.args[0] == _derivative(whole).args[0]


def _result(chain: Derivation) -> Chain:
    return Chain(chain.left, (Line(chain.steps[-1].node),), chain.formula.notation)
