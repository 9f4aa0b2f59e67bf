"""Steps that are inequalities: a term with a sign, a tangent, and Jensen's. The checker tells which way each goes."""

from collections.abc import Iterable, Iterator

from derive.calculus.polynomial import expanded, factored
from derive.calculus.product import Product
from derive.calculus.tidy import tidy, trim, unsigned
from derive.calculus.work import Move, Route, substituted
from derive.core.functions import sqrt
from derive.core.tree import ZERO, Node, add, apply, factors, rational, terms
from derive.rules.identities import TANGENTS, stated
from derive.rules.rule import u
from derive.tasks.parts import coefficients
from derive.tasks.proof.rewriting import changed, parts_of
from derive.tasks.proof.totals import over
from derive.verify.claims import MEANS, ClaimChecker, curvature
from derive.write.blocks import Phrase, listed

SQUARE, JENSEN = Phrase("a square is not negative"), Phrase("Jensen's inequality")
SIGNS = {
    "kl": Phrase("a KL divergence is not negative"),
    "information": Phrase("mutual information is not negative"),
    "entropy": Phrase("a discrete entropy is not negative"),
    "variance": Phrase("a variance is not negative"),
}
THEOREMS = (*SIGNS.values(), *(Phrase("since {}", stated(rule)) for rule in TANGENTS))
LONGEST_FACT = 8


def bounding_moves(line: Node, checker: ClaimChecker) -> Iterator[Move]:
    yield from _without_terms(line, checker)
    for total in (part.args[0] for part in parts_of(line, "log") if part.args[0].op == "add"):
        for move in _without_terms(total, checker):
            if move.node != ZERO:
                yield move._replace(node=line.replace({total: move.node}))
    for rule in TANGENTS:
        for part in parts_of(line, rule.left.op):
            tangent = rule.result({u: part.args[0]})
            yield Move(substituted(line, {part: tangent}), Phrase("since {}", stated(rule)), rules=(rule,))
    for mean in parts_of(line, *MEANS):
        yield from _by_jensen(line, mean)


def _without_terms(line: Node, checker: ClaimChecker) -> Iterator[Move]:
    signed = {term: why for term in terms(line) if (why := _why_signed(unsigned(term), checker)) is not None}
    groups = [[term for term in signed if (term.op == "neg") == side] for side in (False, True)]
    for dropped in dict.fromkeys([*map(tuple, filter(None, groups)), *((term,) for term in signed)]):
        plain = apply(">", unsigned(dropped[0]), 0) if dropped[0].size <= 3 else Phrase("each factor is positive")
        reason = because([why for term in dropped for why in signed[term]] or [plain])
        yield Move(add(*(term for term in terms(line) if term not in dropped)), reason)


def because(reasons: Iterable[Phrase | Node]) -> Phrase:
    """Of words and of facts."""
    reasons = list(dict.fromkeys(reasons))
    facts = [fact for fact in reasons if isinstance(fact, Node)]
    words = [why for why in reasons if isinstance(why, Phrase)]
    return listed([Phrase("since {}", listed(facts)), *words] if facts else words)


def _why_signed(term: Node, checker: ClaimChecker) -> list[Phrase | Node] | None:
    """Why it is not negative, if a reader sees that at once. A plainly positive factor needs no word."""
    product, reasons = Product.of(term), list[Phrase | Node]()
    for base, power in product.powers.items():
        inner = [
            _why_signed(part, checker) for part in terms(base.args[0] if base.op in MEANS else base) if part != base
        ]
        if base.op in SIGNS:
            reasons.append(SIGNS[base.op])
        elif power % 2 == 0 and not checker.positive(base):
            reasons.append(SQUARE)
        elif inner and None not in inner:
            reasons += [why for own in inner for why in own or ()]
        elif checker.positive(base) and base.size <= LONGEST_FACT:
            reasons += [apply(">", base, 0)] if base.op == "add" else []
        elif base.size <= LONGEST_FACT and checker.has_sign(base) and not checker.equal(base, ZERO):
            reasons.append(apply(">=", base, 0))
        elif base.op not in ("exp", "sigmoid", "softplus", "probability"):
            return None
    return reasons if product.coefficient > 0 else None


def _by_jensen(line: Node, mean: Node) -> Iterator[Move]:
    """The mean of f(u), where its weights may stand partly outside it, becomes f of the mean of u."""
    body = mean.args[0]
    while body.op in MEANS:
        body = body.args[0]
    outer = [part for part in parts_of(line, "mul", "div") if mean in part.args]
    for call in (part for part in body.walk(closed=MEANS) if curvature(part)):
        for whole in mean, *outer:
            inner = trim(whole.replace({call: call.args[0]}))
            yield Move(substituted(line, {whole: call.with_args([inner, *call.args[1:]])}), JENSEN)


def preparations(line: Node, checker: ClaimChecker) -> Iterator[Route]:
    """Equalities that only an inequality has a use for."""
    yield [Move(changed(line, _flipped, *MEANS), Phrase("log of a reciprocal"))]
    for entropy in parts_of(line, "entropy"):
        (first, *others), given = entropy.args[0].args, entropy.args[1].args
        if others:
            parts = _entropy([first], given) + _entropy(others, [first, *given])
            yield [Move(substituted(line, {entropy: parts}), Phrase("chain rule for entropy"))]
        for x in given:
            rest = [other for other in given if other != x]
            shared = apply("information", entropy.args[0], apply("tuple", x), apply("tuple", *rest))
            parts = _entropy([first, *others], rest) - shared
            yield [Move(substituted(line, {entropy: parts}), Phrase("mutual information is a fall in entropy"))]
    if line.op == "add" and not line.find("probability", "diff", *SIGNS):
        yield [Move(factored(line), Phrase("factor"))]
        if squares := _squares(line, checker):
            yield [Move(squares, Phrase("complete the square"))]


def _entropy(own: Iterable[Node], given: Iterable[Node]) -> Node:
    return apply("entropy", apply("tuple", *own), apply("tuple", *given))


def _flipped(mean: Node) -> Node | None:
    """Σ p log u as -Σ p log(1/u)"""
    body = mean.args[0]
    logs = [base for base, power in Product.of(body).powers.items() if base.op in ("log", "logb") and power == 1]
    if len(logs) != 1:
        return -over(mean, body.args[0]) if body.op == "neg" else None
    argument, *base = logs[0].args
    return -over(mean, body.replace({logs[0]: logs[0].with_args([tidy(1 / argument), *base])}))


def _squares(line: Node, checker: ClaimChecker) -> Node | None:
    """A quadratic as a sum of squares, one variable after another. One under a root is that root squared."""
    radicals = [
        root for root in line.find("sqrt") if all(x.op == "name" and checker.has_sign(x) for x in factors(root.args[0]))
    ]
    squares = {x: x**2 for root in radicals for x in factors(root.args[0])}
    polynomial, parts = expanded(line.replace({**squares, **{root: root.args[0] for root in radicals}})), []
    for x in polynomial.find("name"):
        match coefficients(polynomial, x):
            case [constant, slope, bend] if slope != ZERO and rational(bend):
                parts.append(trim(bend * tidy(x + expanded(slope / (2 * bend))) ** 2))
                polynomial = factored(expanded(constant - slope**2 / (4 * bend)))
    return trim(add(*parts, polynomial)).replace({x: sqrt(x) for x in squares}) if parts else None
