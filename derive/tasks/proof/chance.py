"""Steps by the rules of probability, for distributions that are not specified."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from derive.calculus.cost import ink
from derive.calculus.product import Product
from derive.calculus.work import Move, Route, move_by, substituted
from derive.core.tree import ONE, Node, mul
from derive.rules.probability import BAYES, CONDITIONAL, MARGINAL, NORMALISATION, PRODUCT
from derive.rules.rule import Rule
from derive.tasks.proof.bridge import tidied
from derive.tasks.proof.keys import spelling
from derive.tasks.proof.rewriting import changed, each_and_all, parts_of
from derive.tasks.proof.totals import over, varies
from derive.verify.claims import ClaimChecker
from derive.verify.joint import is_independent
from derive.verify.laws import givens_of, outcomes_of, probability, slot
from derive.verify.ratio import Undecided
from derive.write.blocks import Phrase, listed

MOST_VARIABLES = 4  # of one probability that is taken apart
_DEFINITIONS = {
    "entropy": Phrase("definition of the entropy"),
    "cross_entropy": Phrase("definition of the cross entropy"),
    "kl": Phrase("definition of the KL divergence"),
    "information": Phrase("definition of the mutual information"),
}


class LawSteps:
    """`whole` has every side of the claim. A probability is taken apart only into ones that the claim speaks of."""

    def __init__(self, checker: ClaimChecker, whole: Node) -> None:
        self.checker, self.scope = checker, checker.scope
        spelled = changed(whole, self._defined, *_DEFINITIONS)
        self.known = {spelling(law) for law in spelled.find("probability")}

    def _defined(self, part: Node) -> Node | None:
        with suppress(Undecided):
            return self.checker.laws.definition(part)
        return None

    def definitions(self, line: Node) -> Iterator[Route]:
        if ops := list(dict.fromkeys(part.op for part in parts_of(line, *_DEFINITIONS) if self._defined(part))):
            reason = Phrase("by definition") if ops[1:] else _DEFINITIONS[ops[0]]
            yield [Move(changed(line, self._defined, *_DEFINITIONS), reason)]

    def openings(self, line: Node) -> Iterator[Route]:
        """Down to sums of joint probabilities."""
        apart = {law: [new] for law in _values(line) if (new := _independent(law, self.checker))}
        yield from ([move] for move in islice(_in_values(line, apart, Phrase("independence")), 1))
        joint = {
            law: [CONDITIONAL.result(found) for found in islice(CONDITIONAL.matches(law), 1)] for law in _values(line)
        }
        yield from ([_cancelled(move)] for move in islice(_in_values(line, joint, CONDITIONAL), 1))
        yield [Move(changed(line, self._defined, "expectation"), Phrase("definition of the expectation"))]

    def routes(self, line: Node) -> Iterator[Route]:
        for rule in CONDITIONAL, PRODUCT, BAYES:
            yield from ([_cancelled(move)] for move in _in_values(line, self._options(line, rule), rule))
        for logarithm in parts_of(line, "log"):  # the p(x, y) that weighs it stays whole
            for move in _in_values(logarithm, self._options(logarithm, PRODUCT), PRODUCT):
                yield [move._replace(node=substituted(line, {logarithm: tidied(move.node)}))]

    def _options(self, line: Node, rule: Rule) -> dict[Node, list[Node]]:
        def is_known(result: Node) -> bool:
            strange = [law for law in result.find("probability") if spelling(law) not in self.known]
            return len(strange) <= (rule is CONDITIONAL)

        laws = [law for law in _values(line) if len(outcomes_of(law) + givens_of(law)) <= MOST_VARIABLES]
        return {law: list(filter(is_known, map(rule.result, rule.matches(law)))) for law in laws}

    def summed_out(self, line: Node) -> Iterator[Route]:
        """Σ_x p(x, y) f(y) is p(y) f(y), wherever the sum over x stands among the sums."""
        used: dict[Node, bool] = {}  # for each variable, whether no other was left

        def summed(total: Node) -> Node | None:
            body, x = total.args[:2]
            if body.op in ("sum", "integral"):
                inner = summed(over(total, body.args[0]))
                return inner and over(body, inner)
            if ink(Product.of(body).node()) < ink(body):  # what cancels does so in a line of its own
                return None
            match [pair for pair in Product.of(body).powers.items() if varies(pair[0], x, self.scope)]:
                case [(Node("probability") as law, 1)] if rest := _marginal(law, x):
                    used[x] = rest == ONE
                    return Product.of(Product.of(body).node().replace({law: rest})).node()
            return None

        shorter = changed(line, summed, "sum", "integral") if self.known else line
        if used:
            reason = Phrase("marginalise over {}", listed(sorted(used, key=repr)))
            yield [move_by(NORMALISATION, shorter) if all(used.values()) else Move(shorter, reason, rules=(MARGINAL,))]


def _marginal(law: Node, x: Node) -> Node | None:
    with suppress(Undecided):
        kept = [outcome for outcome in outcomes_of(law) if slot(outcome)[1] != x]
        if len(kept) == len(outcomes_of(law)) - 1 and not law.args[1].has(x):
            return probability(law.value, kept, givens_of(law)) if kept else ONE
    return None


def _masked(line: Node) -> Node:
    """The law under an 𝔼, or in a divergence, is no value. It is put out of sight."""
    if line.op in _DEFINITIONS:
        return Node("masked", value=line)
    if line.op == "expectation":
        return line.with_args([_masked(line.args[0]), line.args[1], Node("masked", value=line.args[2])])
    return line.map(_masked)


def _values(line: Node) -> list[Node]:
    return _masked(line).find("probability") if line.find("probability") else []


def _in_values(line: Node, options: dict[Node, list[Node]], reason: Rule | Phrase) -> Iterator[Move]:
    for move in each_and_all(_masked(line), options, reason) if options else ():
        yield move._replace(node=move.node.replace({mask: mask.value for mask in move.node.find("masked")}))


def _cancelled(move: Move) -> Move:
    """p(x | z) p(z) is p(x, z) in one step."""
    shorter = tidied(move.node)
    return (
        move_by(PRODUCT, shorter) if shorter != move.node and CONDITIONAL in move.rules else move._replace(node=shorter)
    )


def _independent(law: Node, checker: ClaimChecker) -> Node | None:
    with suppress(Undecided):
        if all(is_independent(slot(x)[0], checker.scope) for x in (*outcomes_of(law), *givens_of(law))):
            apart = mul(*(probability(law.value, [x]) for x in outcomes_of(law)))
            return apart if apart != law and checker.equal(law, apart) else None
    return None
