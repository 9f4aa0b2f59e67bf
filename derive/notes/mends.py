"""Small changes that would make a link true. To find one is strong evidence that the link was meant as an identity."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain

from derive.calculus.slips import MAX_NAMES, Change, Mend, cross_terms, gentle_changes, other_changes
from derive.core.tree import Node, add, rational
from derive.core.values import precision
from derive.notes.reading import Undecidable
from derive.notes.trial import Trial, is_borne_out
from derive.verify.sampling import PRECISIONS, at

MAX_SIDE = 150  # nodes of a side in which a mend is sought


ANY = frozenset(Change)
# These keep every name, so they fit even if the note means more by a name than it has said.
GENTLE = frozenset([Change.SIGN, Change.NUMBER, Change.FACTOR])


def find_mend(failed: Trial, later: bool, gentle: bool = False) -> Mend | None:
    """A mend of the later side, or of the earlier one. Each is first tried at the counterexample alone."""
    reading, scratch = failed.reading, failed.grounding
    side, target = (reading.right, failed.left) if later else (reading.left, failed.right)
    if side.size > MAX_SIDE or failed.miss is None:
        return None
    bodies = [definition.body.node for definition in failed.used if not definition.parameters]
    names = [name for name in add(reading.right, reading.left, *bodies).find("name") if name not in reading.indices]
    known, guesses = dict(scratch.known), dict(scratch.guesses)
    with precision(PRECISIONS[0]):
        point = at(failed.miss, failed.scope)
        # A size would pass for a factor.
        ratio = 1 if scratch.sized else float(point(target) / point(scratch(side)))
        candidates = [gentle_changes(side, ratio)]
        if not (gentle or reading.words):
            candidates.append(other_changes(side, names[:MAX_NAMES], [index for index, _ in scratch.places]))
            candidates.append(cross_terms(side, reading.left if later else reading.right))
        for mend in chain(*candidates):
            if reading.words and mend.change not in GENTLE:
                continue  # such a reading is a guess already
            scratch.known = dict(known) if len(scratch.known) > len(known) + 1_000 else scratch.known
            with suppress(Undecidable):
                fits = failed.is_close(point(target), point(scratch(mend.node)))
                scratch.guesses = dict(guesses)
                mended = replace(reading, right=mend.node) if later else replace(reading, left=mend.node)
                if fits and is_borne_out(mended):
                    return mend
    return None


def shape(node: Node) -> tuple[Fraction, Hashable]:
    """A coefficient and the rest, alike for formulas that differ only in order or in where their signs stand."""
    if (value := rational(node)) is not None:
        return value, None
    parts = [shape(arg) for arg in node.args]
    match node.op, parts:
        case "neg", [(scale, rest)]:
            return -scale, rest
        case "div", [(scale, rest), (below, None)] if below:
            return scale / below, rest
        case "pow", [base, (1, None)]:
            return base
        case "mul", _:
            rests = sorted((rest for _, rest in parts if rest), key=repr)
            return Fraction(math.prod(scale for scale, _ in parts)), rests[0] if len(rests) == 1 else ("mul", *rests)
        case "add", _:
            kept = sorted((part for part in parts if part[0]), key=repr)
            return kept[0] if len(kept) == 1 else (Fraction(1), ("add", *kept))
    return Fraction(1), (node.op, str(node.value) if node.op != "log" else "", *parts)
