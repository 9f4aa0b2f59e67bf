"""Steps by the rules of probability, for distributions that are not specified."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from derive.calculus.cost import ink
from derive.calculus.product import Product
from derive.calculus.tidy import trim, unsigned
from derive.calculus.work import Move, Route, move_by, substituted
from derive.core.tree import ONE, Node, add, factors, mul
from derive.rules.probability import BAYES, CONDITIONAL, MARGINAL, NORMALISATION, PRODUCT
from derive.rules.rule import Rule
from derive.tasks.proof import logarithms
from derive.tasks.proof.bridge import JOINED, tidied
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
        laws = spelled.find("probability")
        self.known = set(map(spelling, laws))
        self.forms = Counter(law.value for law in laws if outcomes_of(law))  # of each distribution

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
        yield from self._as_joints(line)
        yield [Move(changed(line, self._defined, "expectation"), Phrase("definition of the expectation"))]

    def _as_joints(self, line: Node) -> Iterator[Route]:
        related = [law for law in _values(line) if self.forms[law.value] > 1]
        joint = {law: list(map(CONDITIONAL.result, islice(CONDITIONAL.matches(law), 1))) for law in related}
        yield from ([_cancelled(move)] for move in islice(_in_values(line, joint, CONDITIONAL), 1))

    def routes(self, line: Node) -> Iterator[Route]:
        for rule in CONDITIONAL, PRODUCT, BAYES:
            yield from ([_cancelled(move)] for move in _in_values(line, self._options(line, rule), rule))
        for route in map(logarithms.then_joined, _under_one_law(line)):
            yield route
            yield from ([*route, *more] for more in self._as_joints(route[-1].node))
        for logarithm in parts_of(line, "log"):  # the p(x, y) that weighs it stays whole
            for move in _in_values(logarithm, self._options(logarithm, PRODUCT), PRODUCT):
                yield [move._replace(node=substituted(line, {logarithm: tidied(move.node)}))]

    def _options(self, line: Node, rule: Rule) -> dict[Node, list[Node]]:
        def is_known(result: Node) -> bool:
            strange = [law for law in result.find("probability") if spelling(law) not in self.known]
            return len(strange) <= (rule is CONDITIONAL)

        laws = [law for law in _values(line) if len(outcomes_of(law) + givens_of(law)) <= MOST_VARIABLES]
        laws = [law for law in laws if self.forms[law.value] > 1]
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


def _under_one_law(line: Node) -> Iterator[Route]:
    """Σ p(x) f + Σ Σ p(x, y) g as Σ Σ p(x, y)(f + g)"""
    if line.op != "add" or None in (found := [_as_mean(term) for term in line.args]):
        return
    means = list(filter(None, found))
    widest, law, _ = max(means, key=lambda mean: len(outcomes_of(mean[1])))
    fewer = [own for _, own, _ in means if own != law]
    if not fewer or not all(own.value == law.value and {*outcomes_of(own)} <= {*outcomes_of(law)} for own in fewer):
        return

    def mean_of(body: Node) -> Node:
        return trim(widest.replace({_innermost(widest): law * body}))

    added = [x for x in outcomes_of(law) if any(x not in outcomes_of(own) for own in fewer)]
    lifted = Move(add(*(mean_of(body) for *_, body in means)), Phrase("marginalise over {}", listed(added)))
    yield [lifted, Move(mean_of(add(*(body for *_, body in means))), JOINED[widest.op])]


def _innermost(total: Node) -> Node:
    return _innermost(total.args[0]) if total.op in ("sum", "integral") else total


def _as_mean(term: Node) -> tuple[Node, Node, Node] | None:
    """Of ± Σ p f, where the sums are over the outcomes of p: those sums, p, and ±f."""
    total = unsigned(term)
    law, *others = factors(_innermost(total))
    variables = {part.args[1] for part in total.find("sum", "integral")}
    if law.op != "probability" or givens_of(law) or not variables or variables != {*outcomes_of(law)}:
        return None
    return total, law, -mul(*others) if term.op == "neg" else mul(*others)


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
