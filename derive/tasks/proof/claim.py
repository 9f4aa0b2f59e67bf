"""From a claim to its proof, or to the reason that there is none."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from derive.calculus.slips import MAX_NAMES, Change, Mend, cross_terms, gentle_changes, other_changes
from derive.calculus.tidy import negated, trim
from derive.calculus.work import Work
from derive.core.chance import ABSTRACT, abstract_parts
from derive.core.effort import allowance, spend
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.tree import ZERO, Node, add, apply, free_indices, scripts
from derive.read.claim import Claim
from derive.records import Derivation
from derive.tasks.proof.bridge import tidied
from derive.tasks.proof.keys import spelling
from derive.tasks.proof.scalars import ScalarTheory
from derive.tasks.proof.search import TURNED, ProofSearch, Theory
from derive.tasks.proof.worked import needs_working_out, worked_sides
from derive.tensor.indexing import has_matrices
from derive.verify.joint import is_lettered
from derive.verify.matrices import ORDERS
from derive.write import terminal
from derive.write.blocks import Phrase
from derive.write.plain import RELATIONS

SEARCH_EFFORT, MEND_EFFORT = 140_000, 60_000
LONGEST_MENDED = 80
_LIKELIEST = {
    change: k for k, change in enumerate([Change.SIGN, Change.NUMBER, Change.EXTRA, Change.POWER, Change.FACTOR])
}


def proof_of(claim: Claim) -> Derivation:
    if any(map(needs_working_out, claim.sides)) and len(claim.sides) == 2 and (worked := worked_sides(claim)):
        theory = theory_of(worked.claim)
        theory.may_turn, theory.originals = False, worked.originals()
        return worked.joined(_chain(theory))
    return _chain(theory_of(claim))


def _chain(theory: Theory) -> Derivation:
    links = list(zip(theory.sides, theory.relations, theory.sides[1:]))
    theory.may_turn &= len(links) == 1
    for link in links:
        _refute(theory, *link)
    first, *others = (_proof(theory, *link, is_alone=len(links) == 1) for link in links)
    first.steps += [step for work in others for step in work.steps]
    proof, (left, relation, right) = theory.presented(first), links[0]
    if first.left in (left, right) or relation in ORDERS:  # ⪰ says no more than that the difference is semidefinite
        return proof
    conclusion = Phrase("So {}.", apply(relation, *(_as_typed(theory, side) for side in (left, right))))
    return replace(proof, notes=(conclusion, *proof.notes))


def _as_typed(theory: Theory, side: Node) -> Node:
    return theory.originals.get(side) or theory.shown(side)


def theory_of(claim: Claim) -> Theory:
    if _is_of_arrays(claim):
        from derive.tasks.proof.arrays import ArrayTheory  # it loads NumPy
        from derive.vector.push import NoRule

        if parts := abstract_parts(claim.formula.subject, claim.formula.scope):
            raise DeriveError(
                f"could not prove the claim: among matrices, no rule is known for {ABSTRACT[parts[0].op]}"
            )
        if claim.formula.subject.find("delta") and free_indices(claim.formula.subject):
            raise DeriveError("could not prove the claim: it has matrices and a Kronecker delta; use indices alone")
        try:
            return ArrayTheory(claim)
        except NoRule:
            raise DeriveError("could not prove the claim in vectors and matrices; try it for one entry") from None
    return ScalarTheory(replace(claim, relations=tuple(ORDERS.get(sign, sign) for sign in claim.relations)))


def _is_of_arrays(claim: Claim) -> bool:
    """A bold outcome of a distribution, or a bold parameter, is a name like any other."""
    formula = claim.formula
    whole = formula.scope.inline(formula.subject)
    variables = [slope.args[1] for slope in whole.find("diff")]
    entries = [name for name in whole.find("name") if is_lettered(name)]
    if any(
        x.op == "name" and not scripts(x) and x.value.stem == name.value.stem for x in variables for name in entries
    ):
        raise DeriveError("a derivative is by a vector whose entries are written out; take it by one entry, as in w_j")
    return (has_matrices(formula) and not whole.find(*ABSTRACT)) or bool(whole.find(*MATRIX_OPS))


def _searched(theory: Theory, left: Node, relation: str, right: Node, effort: float) -> ProofSearch:
    search = ProofSearch(theory, left, relation, right)
    with allowance(effort):
        search.run()
    return search


def _proof(theory: Theory, left: Node, relation: str, right: Node, is_alone: bool) -> Work:
    """An inequality that leads nowhere as it stands may do so with all its terms on one side."""
    may_subtract = is_alone and relation != "==" and ZERO not in (left, right)
    search = _searched(theory, left, relation, right, SEARCH_EFFORT)
    if not search.best and may_subtract and not search.citation:
        is_falling = ORDERS.get(relation, relation)[0] == ">"
        larger, sign, smaller = (left, relation, right) if is_falling else (right, TURNED[relation], left)
        search = _searched(theory, add(larger, negated(smaller)), sign, ZERO, SEARCH_EFFORT * 2 / 3)
    if search.best:
        return search.best
    work = theory.work(left)
    if work.attempt(theory.by_convexity(left, relation, right)):
        return work
    work = theory.work(search.sides[0].root)
    if work.attempt(search.citation):
        return work
    is_borne_out = theory.may_hold(left, relation, right)
    evidence = "though it held at every point that was tried" if is_borne_out else "nor could it be tested"
    raise DeriveError(f"could not prove the claim: no chain of known steps joins its sides, {evidence}")


def _refute(theory: Theory, left: Node, relation: str, right: Node) -> None:
    if any(kind.is_whole for kind in theory.formula.scope.kinds.values()):
        return
    if found := theory.counterexample(left, relation, right):
        said = terminal.text(found, theory.formula.notation)
        mend = _mend(theory, left, relation, right)
        raise DeriveError(f"the claim is false: {said}" + (f". It may be meant as {mend}" if mend else ""))


def _mend(theory: Theory, left: Node, relation: str, right: Node) -> str | None:
    """The smallest change after which no counterexample is found. A side that was worked out stays as it is."""
    with allowance(MEND_EFFORT):
        for before, sign, after in _variants(left, relation, right):
            pairs = (left, before), (right, after)
            is_allowed = all(new is old or old not in theory.originals for old, new in pairs)
            if is_allowed and theory.may_hold(before, sign, after):
                sides = [_as_typed(theory, old) if new is old else theory.shown(tidied(new)) for old, new in pairs]
                if spelling(sides[0]) != spelling(sides[1]):
                    return f" {RELATIONS[sign]} ".join(theory.formula.text_of(side) for side in sides)
    return None


def _variants(left: Node, relation: str, right: Node) -> Iterator[tuple[Node, str, Node]]:
    """A bound can always be made true by slackening it, so only its direction is changed."""
    if relation != "==":
        yield left, TURNED[relation], right
        return
    names = (left + right).find("name")[:MAX_NAMES]
    found = [(mend.change, left, mend.node) for mend in (*_slips(right, names), *cross_terms(right, left))]
    found += [(mend.change, mend.node, right) for mend in _slips(left, names)]
    for _, before, after in sorted(found, key=lambda each: _LIKELIEST.get(each[0], len(_LIKELIEST))):
        yield before, relation, after


def _slips(side: Node, names: list[Node]) -> Iterator[Mend]:
    for mend in chain(gentle_changes(side, 1), other_changes(side, names, [])) if side.size <= LONGEST_MENDED else ():
        spend(side.size / 4)
        yield replace(mend, node=trim(mend.node))
