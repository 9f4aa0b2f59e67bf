"""Sums, integrals and expectations are linear."""

from collections.abc import Iterator
from functools import partial

from derive.calculus.product import Product
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Move, Route
from derive.core.alphabet import unused_stem
from derive.core.effort import spend
from derive.core.functions import exp, log
from derive.core.scope import Scope
from derive.core.tree import ONE, Binder, Node, add, free_indices, is_index, parameters_of, symbol
from derive.tasks.parts import constant_and_rest, linear, scaled
from derive.tasks.proof.bridge import JOINED, LINEARITY, SPLIT, distributed
from derive.tasks.proof.keys import spelling
from derive.tasks.proof.rewriting import changed, each_and_all, parts_of
from derive.write.blocks import Phrase

TOTALS = ("sum", "integral", "expectation")
ALL_EQUAL = Phrase("the terms are all equal")
CONSTANT_OUT, SWAP = Phrase("take out what is constant"), Phrase("swap the order")


def varies(node: Node, x: Node, scope: Scope) -> bool:
    whole = scope.inline(node)
    spend(2 + whole.size)
    scripts = (k for law in whole.find("probability") for k in parameters_of(law))
    return x in free_indices(whole) or scope.depends(whole, x) or any(x in free_indices(k) for k in scripts)


def over(total: Node, body: Node) -> Node:
    """The same sum or the like, of another body."""
    if body == ONE and total.op == "expectation":
        return ONE
    if body == ONE and total.op == "sum" and total.args[2:]:
        return tidy(total.args[3] - total.args[2] + 1)
    return total.with_args([body, *total.args[1:]])


def openings(line: Node, scope: Scope) -> Iterator[Route]:
    """Each term gets sums of its own, in a fixed order, with all that depends on any of their variables inside."""
    bound = [total.args[1] for total in parts_of(line, *TOTALS)]

    def split(total: Node) -> Node:
        inside = bound if total.find("probability") else [total.args[1]]
        return linear(total.args[0], lambda part: any(varies(part, x, scope) for x in inside), partial(over, total))

    def nested(total: Node) -> Node | None:
        turned = _swapped(total) if total.find("probability") else None
        return turned and min(turned, _swapped(turned) or turned, key=lambda own: repr(own.args[1]))

    for op in dict.fromkeys(part.op for part in parts_of(line, *TOTALS)):
        opened = changed(line, lambda total: total.with_args([distributed(total.args[0]), *total.args[1:]]), op)
        apart = changed(opened, split, op)
        if spelling(opened) != spelling(line):
            yield [Move(apart, Phrase("multiply out, and {}", SPLIT[op]))]
        is_split = any(total.args[0].op == "add" for total in parts_of(line, op)) or op == "expectation"
        apart = changed(line, split, op)
        yield [Move(apart, SPLIT[op] if is_split else CONSTANT_OUT if apart.find(op) else ALL_EQUAL)]
    yield [Move(changed(line, nested, "sum", "integral"), SWAP)]


def routes(line: Node, scope: Scope) -> Iterator[Route]:
    def without_constants(total: Node) -> Node:
        constant, rest = constant_and_rest(total.args[0], partial(varies, x=total.args[1], scope=scope))
        return scaled(constant, over(total, rest))

    for op in dict.fromkeys(part.op for part in parts_of(line, *TOTALS)):
        plain = changed(line, without_constants, op)
        yield [Move(plain, LINEARITY if op == "expectation" else CONSTANT_OUT if plain.find(op) else ALL_EQUAL)]
        yield [Move(changed(line, partial(_joined, op=op, scope=scope), "add"), JOINED[op])]
    swaps = {total: [turned] for total in parts_of(line, "sum", "integral") if (turned := _swapped(total))}
    yield from ([move] for move in each_and_all(line, swaps, SWAP))
    yield [Move(changed(line, _as_double_sum, "mul", "pow"), Phrase("product of sums"))]


def with_products(line: Node, scope: Scope) -> Iterator[Route]:
    if line.find("prod"):
        yield [Move(changed(line, _log_of_product, "log"), Phrase("log of a product"))]
        yield [Move(changed(line, _product_of_exponentials, "prod"), Phrase("exponential of a sum"))]
        yield [Move(changed(line, partial(_split_product, scope=scope), "prod"), Phrase("split the product"))]


def _joined(whole: Node, op: str, scope: Scope) -> Node | None:
    """a Σ u + b Σ v as Σ (a u + b v). A constant goes under an expectation too."""
    found = {term: constant_and_rest(term, lambda base: base.op == op) for term in whole.args}
    first = next((rest for _, rest in found.values() if rest.op == op), None)
    if first is None:
        return None
    x, bodies = first.args[1], {}
    for term, (constant, rest) in found.items():
        if varies(term, x, scope):
            continue
        if rest.op == op and (own := _in_letter(rest, x)).args[1:] == first.args[1:]:
            bodies[term] = trim(constant * own.args[0])
        elif op == "expectation" and not term.find(op):
            bodies[term] = term
    if len(bodies) < 2:
        return None
    joined = over(first, add(*bodies.values()))
    return add(*(joined if term == next(iter(bodies)) else term for term in whole.args if term not in list(bodies)[1:]))


def _in_letter(total: Node, x: Node) -> Node:
    is_outcome = any(law.has(total.args[1]) for law in total.find("probability"))
    return total if is_outcome or is_index(x) else Binder.of(total).renamed(x).node()


def _swapped(total: Node) -> Node | None:
    """With the second sum outermost. A factor between the two goes inside."""
    constant, inner = constant_and_rest(total.args[0], lambda base: base.op in ("sum", "integral"))
    if inner.op not in ("sum", "integral") or any(end.has(total.args[1]) for end in inner.args[1:]):
        return None
    return over(inner, over(total, trim(constant * inner.args[0])))


def _log_of_product(logarithm: Node) -> Node | None:
    (whole,) = logarithm.args
    return Node("sum", (log(whole.args[0]), *whole.args[1:])) if whole.op == "prod" else None


def _product_of_exponentials(whole: Node) -> Node | None:
    body, *binding = whole.args
    return exp(trim(Node("sum", (body.args[0], *binding)))) if body.op == "exp" else None


def _split_product(whole: Node, scope: Scope) -> Node | None:
    body, k, *ends = whole.args
    constant, rest = constant_and_rest(body, partial(varies, x=k, scope=scope))
    if constant == ONE or not ends:
        return None
    return trim(constant ** tidy(ends[1] - ends[0] + 1) * (over(whole, rest) if rest != ONE else ONE))


def _as_double_sum(node: Node) -> Node | None:
    """(Σ u)(Σ v) as Σ Σ u v"""
    term = Product.of(node)
    sums = [
        base for base, power in term.powers.items() if base.op == "sum" and power in (1, 2) for _ in range(int(power))
    ]
    if len(sums) != 2 or node.find("probability") or is_index(sums[0].args[1]):
        return None
    first, second = map(Binder.of, sums)
    inner = (
        second.renamed(spare_index(node))
        if first.body.has(second.variable) or first.variable == second.variable
        else second
    )
    double = first._replace(body=inner._replace(body=first.body * inner.body).node()).node()
    return trim(Product.of(node / (sums[0] * sums[1])).node() * double)


def spare_index(node: Node) -> Node:
    taken = {str(k) for name in node.find("name") for k in (name, *name.value.below, *name.value.above)}
    return symbol(unused_stem(taken, *"jklm"))
