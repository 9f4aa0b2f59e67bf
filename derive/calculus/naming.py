"""Seeing a named function, or one of the user's own names, in an expression."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from derive.calculus.cost import cost, ink
from derive.calculus.polynomial import Polynomials, arithmetic, factored, multiple
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy
from derive.calculus.work import Move, Route, substituted
from derive.core.functions import exp, sigmoid, tanh
from derive.core.tree import ONE, Node, apply, mul
from derive.verify.ratio import Ratio, Undecided, Undefined
from derive.write.blocks import Phrase

LONGEST_ELIMINATED = 150  # a line is multiplied out to put a name in


def in_terms_of(node: Node, name: Node, body: Node) -> Node | None:
    """`node` with one function in it eliminated by name = body, if that brings no new pole."""
    with suppress(Undecided, Undefined):
        ring = Polynomials(node, body, 1 - name)
        own, meaning, named = ring.ratio(node), ring.ratio(body), ring.atom(name)
        found = []
        for atom, variable in list(ring.atoms.items()):
            (index,) = variable.variables()
            degree = max(meaning.top.degrees()[index], meaning.bottom.degrees()[index])
            if atom.size == 1 or atom.op == "sqrt" or degree not in (1, 2) or index not in own.variables():
                continue
            # body = (a t + b) / (c t + d), where t is the atom or its square
            power = variable.top**degree
            (a, b), (c, d) = (map(Ratio.of, divmod(side, power)) for side in (meaning.top, meaning.bottom))
            if index in (*b.variables(), *d.variables()):
                continue
            solution = (b - d * named) / (c * named - a)
            top = ring.with_power(own.top, index, degree, solution)
            value = top / ring.with_power(own.bottom, index, degree, solution)
            if index not in value.variables() and (own.bottom % value.bottom).is_zero():
                found += [ring.factored(value), ring.expanded(value)]
        return min(found, key=cost, default=None)
    return None


def recognised(line: Node) -> Iterator[Route]:
    """Routes that write fractions of exponentials with σ or tanh, one function at a time."""
    for name, body in _candidates(line):
        changes: dict[Node, Node] = {}
        for part in sorted(line.find("div", "mul", "pow"), key=lambda part: -part.size):
            divides = any(
                power < 0 and _shares_exponential(base, body) for base, power in Product.of(part).powers.items()
            )
            if (
                divides
                and not any(part in arithmetic(outer) for outer in changes)
                and (named := _named(part, name, body))
            ):
                changes[part] = named
        if changes:
            after = substituted(line, changes)
            reason = Phrase("definition of tanh" if name.op == "tanh" else "definition of the sigmoid")
            yield [*_pattern_shown(line, changes, name, body), Move(after, reason)]


def with_names(body: Node) -> Node:
    """`body` with every σ and tanh in it recognised."""
    while routes := list(recognised(body)):
        body = min((route[-1].node for route in routes), key=cost)
    return body


def _named(part: Node, name: Node, body: Node) -> Node | None:
    """The factors that hold no exponential stay as they are written."""
    inside, outside = Product.of(part), Product.of(part)
    inside.coefficient = Fraction(1)
    for base in list(inside.powers):
        del (outside if _shares_exponential(base, body) else inside).powers[base]
    named = in_terms_of(inside.node(), name, body)
    return named and tidy(outside.times(named).node())


def _pattern_shown(line: Node, changes: dict[Node, Node], name: Node, body: Node) -> Route:
    """The line before the name is put in, arranged so that the reader can see it coming."""
    spelled = {name: body}
    if name.op == "sigmoid":
        u = name.args[0]
        if exp(u) in line.walk():
            spelled = {name: exp(u) / (1 + exp(u)), 1 - name: 1 / (1 + exp(u))}
        else:
            spelled[1 - name] = exp(negated(u)) / (1 + exp(negated(u)))
    shorter = {part: factored(part) for part in changes if name.op == "sigmoid"}
    shorter = {part: node for part, node in shorter.items() if ink(node) < ink(part)}
    apart = {
        part: named.replace(spelled)
        for part, named in changes.items()
        if _occurrences(named, name) > 1 or named.find("pow")
    }
    moves = [(shorter, "simplify the numerator"), ({**shorter, **apart}, "split the fraction")]
    return [Move(substituted(line, found), Phrase(words), minor=True) for found, words in moves if found]


def _occurrences(node: Node, part: Node) -> int:
    return 1 if node == part else sum(_occurrences(arg, part) for arg in node.args)


def _shares_exponential(node: Node, body: Node) -> bool:
    rest = multiple(body.find("exp")[0].args[0])[1]
    return any(part.op == "exp" and multiple(part.args[0])[1] == rest for part in arithmetic(node))


def _candidates(line: Node) -> Iterator[tuple[Node, Node]]:
    """(σ(u), its definition) for each sum 1 + e^(±u), and the like for tanh and e^u + e^(-u)."""
    found: dict[Node, Node] = {}
    for total in line.find("add"):
        match sorted(total.args, key=lambda term: term.op == "exp"):
            case [Node("exp", (a,)), Node("exp", (b,))] if negated(a) == b or tidy(a + b).value == 0:
                u = min(a, b, key=cost)
                found[tanh(u)] = _tanh_in_exponentials(u)
            case [one, Node("exp", (a,))] if one == ONE:
                factor, rest = multiple(a)
                u = a
                if factor <= 0:
                    u = negated(a) if a.op == "neg" else tidy(mul(-ONE, a))
                u = negated(u) if line.has(sigmoid(negated(u))) else u
                found[sigmoid(u)] = 1 / (1 + exp(negated(u)))
                if factor.numerator % 2 == 0 and any(line.has(form) for form in (exp(a) - 1, 1 - exp(a))):
                    half = Product(abs(factor) / 2).times(rest).node()
                    found[tanh(half)] = (exp(u) - 1) / (exp(u) + 1)
    return iter(found.items())


def _tanh_in_exponentials(u: Node) -> Node:
    return (exp(u) - exp(negated(u))) / (exp(u) + exp(negated(u)))


def folded(line: Node, name: Node, body: Node) -> Move | None:
    """`line` with the user's `name` in it, if that is shorter."""
    own = Product.of(body)

    def fold(node: Node) -> Node:
        if node == body:
            return name
        if node.op in ("mul", "div") and len(own.powers) > 1:
            term = Product.of(node)
            if all(term.powers.get(base, 0) / power >= 1 for base, power in own.powers.items()):
                rest = term.times(body, Fraction(-1)).node()
                return tidy(mul(name, fold(rest)))
        return node if node.op == "diff" else node.map(fold)

    options = [fold(line)]
    if (
        line.size <= LONGEST_ELIMINATED
        and not line.find("diff", "cases")
        and (eliminated := in_terms_of(line, name, body))
        and cost(eliminated) < 0.8 * cost(options[0])
    ):
        options.append(eliminated)
    best = min(options, key=cost)
    reason = Phrase("since {}", apply("==", name, body)) if body.size < 10 else Phrase("definition of {}", name)
    return Move(best, reason) if cost(best) < cost(line) else None
