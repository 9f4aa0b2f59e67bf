"""The form in which a book would leave a value."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from derive.calculus.algebra import joined_logarithms
from derive.calculus.cost import cost, ink
from derive.calculus.polynomial import expanded, factored
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy, trim
from derive.calculus.work import Move, Work
from derive.core.functions import FUNCTIONS, gamma, log
from derive.core.tree import ONE, ZERO, Node, add, apply, mul, number, rational, symbol, terms
from derive.rules.integrals import REFLECTION
from derive.rules.rule import u
from derive.tasks.parts import multiplied_out
from derive.tasks.search import Search
from derive.verify.certificates import is_infinite
from derive.verify.prover import Verdict
from derive.write.blocks import Phrase

MOST_STEPS = 4  # of the recurrence of Γ
_RECURRENCE = Phrase("{}", apply("==", gamma(symbol("x") + 1), symbol("x") * gamma(symbol("x"))))


def finish(work: Work, search: Search) -> None:
    """In one more line, or in none if the last is only rearranged."""
    if is_infinite(work.line):
        return
    for change, reason in (_reflected, REFLECTION.phrase), (_lowered, _RECURRENCE):
        if (changed := change(work.line)) != work.line:
            shorter = _shortest(changed, search)
            if _length(shorter) < _length(_shortest(work.line, search)):
                work.attempt([Move(shorter, reason)])
    form = _shortest(work.line, search)
    is_rearranged = work.steps and ink(form) >= ink(work.line)
    if _length(form) <= _length(work.line) and work.attempt([Move(form, Phrase("simplify"))]) and is_rearranged:
        *work.steps, last, step = work.steps
        verdict = step.verdict if last.verdict is Verdict.PROVED else last.verdict
        work.steps.append(replace(last, node=form, verdict=verdict))


def _shortest(line: Node, search: Search) -> Node:
    line = line.replace({total: _with_shortest_terms(total, search) for total in line.find("sum")})
    forms = (_in_order(_without_minus(search.simplified(form))) for form in _forms(search.simplified(line), search))
    # Where the line has 1 - p, it is not to become p - 1.
    turned = {add(*map(negated, reversed(part.args))) for part in line.find("add") if part.args[0] == ONE}
    return min(forms, key=lambda form: _length(form) + 3 * sum(map(form.has, turned)))


def _with_shortest_terms(total: Node, search: Search) -> Node:
    term = Product.of(_shortest(total.args[0], search))
    coefficient, term.coefficient = term.coefficient, Fraction(1)
    return Product(coefficient).times(total.with_args([term.node(), *total.args[1:]])).node()


def _length(node: Node) -> int:
    """A fraction takes room, and so does a minus sign before a bracket. (a + b - c)/2 is neater than its length."""
    fractions = sum(term.op == "div" or bool(term.args and term.args[0].op == "div") for term in terms(node))
    plain = cost(node) + ink(node) + fractions + (node.op == "neg" and node.args[0].op == "add")
    match list(Product.of(node).powers.items()):
        case [(Node("add") as bracket, 1)] if node.op == "mul" and not bracket.find("div", "mul"):
            return plain - 2
    return plain


def _forms(line: Node, search: Search) -> Iterator[Node]:
    """Of equally short ones, the first is kept."""
    yield factored(line)
    by_term = tidy(add(*(min(term, factored(term), key=_length) for term in terms(line))))
    by_function = multiplied_out(line, lambda part: part.op in FUNCTIONS and part.op != "sqrt")
    for form in line, by_term, by_function, expanded(line):
        yield from (form, with_common_factor(form))
        for joined in _with_one_logarithm(form, search):
            yield from (joined, with_common_factor(joined))
    yield from map(_inner_logarithms_joined, (line, by_function))


def _reflected(line: Node) -> Node:
    """With 1 - Φ(-u) for each Φ(u), and φ(-u) for each φ(u)."""
    if not line.find("normcdf"):
        return line
    turned = {call: REFLECTION.result({u: tidy(-call.args[0])}) for call in line.find("normcdf")}
    bells = (call for call in line.find("normpdf") if line.has(apply("normcdf", *call.args)))
    return line.replace(turned | {call: call.map(lambda arg: tidy(-arg)) for call in bells})


def _lowered(line: Node) -> Node:
    """Where the arguments of several Γ differ by whole numbers, all are brought to the least."""
    changes = {}
    for call in line.find("gamma"):
        gaps = (rational(tidy(call.args[0] - other.args[0])) for other in line.find("gamma"))
        if steps := max(int(gap) for gap in gaps if gap is not None and gap in range(MOST_STEPS + 1)):
            start = next(other for other in line.find("gamma") if rational(tidy(call.args[0] - other.args[0])) == steps)
            changes[call] = mul(*(tidy(start.args[0] + k) for k in range(steps)), start)
    return line.replace(changes)


def _without_minus(line: Node) -> Node:
    """-λ/(t - λ) as λ/(λ - t), and -(a + b) as -a - b"""
    if line.op == "neg" and line.args[0].op == "add":
        return add(*map(negated, line.args[0].args))
    term = Product.of(line)
    for base, power in term.powers.items():
        if term.coefficient < 0 and power == -1 and len(terms(base)) == 2 and base.args[1].op == "neg":
            return tidy(-line.replace({base: add(*map(negated, reversed(base.args)))}))
    return line


def _in_order(line: Node) -> Node:
    """A sum of several terms opens with one that is added, and a number that is taken away comes last."""
    line = line.replace({call: call.map(_number_last) for call in line.find("gamma")})
    if len(terms(line)) < 3:
        return line
    return add(*sorted(line.args, key=lambda term: (term.op == "neg", term.op == "neg" and not term.find("name"))))


def _number_last(node: Node) -> Node:
    ordered = sorted(terms(node), key=lambda term: rational(term) is not None)
    return node if ordered[0].op == "neg" else add(*ordered)


def _inner_logarithms_joined(node: Node) -> Node:
    node = node.map(_inner_logarithms_joined) if node.op in ("add", "mul", "neg") else node
    return joined_logarithms(node) if node.op == "add" and not node.find("gamma") else node


def _with_one_logarithm(line: Node, search: Search) -> Iterator[Node]:
    """The logarithms that have numbers for coefficients are joined, and what cancels among them is gone."""
    whole, others = Product(), []
    for term in terms(line):
        part = Product.of(term)
        match list(part.powers.items()):
            case [(Node("log", (inner,)), 1)] if (2 * part.coefficient).denominator == 1 and not inner.find("gamma"):
                whole.times(inner, 2 * part.coefficient)
            case _:
                others.append(term)
    if len(others) + 2 > len(terms(line)):
        return
    is_inverted = whole.coefficient.numerator == 1 and all(power < 0 for power in whole.powers.values())
    square = search.simplified(1 / whole.node() if is_inverted else whole.node())
    for scale, argument in (ONE / 2, square), (ONE, _root(square, search)):
        term = ZERO if argument == ONE else trim(scale * log(argument))
        yield tidy(add(*others, -term) if is_inverted else add(term, *others))


def _root(square: Node, search: Search) -> Node:
    whole = Product.of(square)
    if not all(power % 2 == 0 and search.holds(">", base) for base, power in whole.powers.items()):
        return square ** (ONE / 2)
    root = Product(powers={base: power / 2 for base, power in whole.powers.items()})
    return search.simplified(root.times(number(whole.coefficient), Fraction(1, 2)).node())


def with_common_factor(line: Node) -> Node:
    """a/2 + b/2 as (a + b)/2, with the terms that are added first."""
    sizes = {abs(Product.of(term).coefficient) for term in terms(line)}
    if line.op != "add" or (common := min(sizes)) in (0, 1) or any(size % common for size in sizes):
        return line
    inner = sorted((tidy(term / common) for term in line.args), key=lambda term: term.op == "neg")
    return Product(common).times(add(*inner)).node()
