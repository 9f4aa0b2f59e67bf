"""Steps that work out a derivative, in a line that may have distributions and expectations."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from derive.calculus.prepare import work_out
from derive.calculus.product import Product
from derive.calculus.push import Pusher
from derive.calculus.textbook import polish
from derive.calculus.tidy import trim
from derive.calculus.work import Move, Route, Work, move_by, substituted
from derive.core.effort import spend
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import Binder, Node, derivative, family, mul, reindex, scripts
from derive.records import Formula
from derive.rules.rule import Rule, u
from derive.rules.tensors import SIFTING
from derive.tasks.proof.bridge import tidied
from derive.tasks.proof.rewriting import by_rules, changed, parts_of
from derive.tasks.proof.totals import TOTALS, spare_index
from derive.verify.joint import delta, is_lettered
from derive.verify.laws import outcomes_of
from derive.write.blocks import Phrase

UNDER_INTEGRAL = Phrase("differentiate under the integral")
UNDER_EXPECTATION = Phrase("differentiate under the expectation")
_UNDER = {"sum": Phrase("differentiate term by term"), "integral": UNDER_INTEGRAL, "expectation": UNDER_EXPECTATION}
_KEPT = (*TOTALS, "probability", "expected", "variance", "covariance", "kl", "entropy", "cross_entropy", "prod")


THEOREMS = (Phrase("derivative of the sigmoid"), *(Phrase("derivative of {}", name) for name in ("tanh", "softplus")))


@dataclass(frozen=True)
class _Entries(Scope):
    """z_k may be z_j."""

    def depends(self, node: Node, variable: Node) -> bool:
        if not is_lettered(variable):
            return super().depends(node, variable)
        return family(variable) in map(family, self.inline(node).find("name"))


@dataclass(frozen=True)
class _Pusher(Pusher):
    """The derivatives of a probability, of its logarithm and of a sum are left for steps of their own."""

    def _is_quoted(self, body: Node, x: Node) -> bool:
        inner = _under_slopes(body)
        inner = inner.args[0] if inner.op == "log" and inner.args[0].op == "probability" else inner
        return (inner.op in _KEPT and self.scope.depends(inner, x)) or super()._is_quoted(body, x)

    def _pending(self, node: Node) -> Iterator[Node]:
        """A derivative that is left as it is holds up none around it."""
        waiting = [part for part in node.find("diff") if not self._is_quoted(*part.args)]
        return (part for part in waiting if not any(part.args[0].has(other) for other in waiting))

    def _spread(self, body: Node, x: Node) -> Node:
        if body.op == "name" and is_lettered(x) and family(body) == family(x):
            return mul(*(delta(i, j) for i, j in zip(scripts(body), scripts(x)) if i != j))
        return super()._spread(body, x)


def worked_out(line: Node, formula: Formula) -> Iterator[Route]:
    if not (slopes := parts_of(line, "diff")):
        return
    scope = _Entries(formula.scope.definitions, formula.scope.conditions)
    innermost = next(part for part in slopes if not part.args[0].find("diff"))
    if len(slopes) > 1 and not innermost.find(*_KEPT) and not is_lettered(innermost.args[1]) and line.op == "diff":
        yield _polished(line, innermost, formula)
    if route := _pushed(line, _Pusher(scope)):
        yield route
    for op in dict.fromkeys(part.args[0].op for part in slopes if part.args[0].op in TOTALS):
        yield [Move(changed(line, partial(_under, op=op, scope=scope), "diff"), _UNDER[op])]
    for name, x in (part.args for part in slopes):
        if name.op == "name" and (body := scope.body(name)):  # its definition is put in here alone
            opened = substituted(line, {derivative(name, x): derivative(body, x)})
            yield [Move(opened, Phrase("definition of {}", name))]


def _polished(line: Node, slope: Node, formula: Formula) -> Route:
    """A first derivative is put in its neatest form before the second is taken."""
    work = Work(formula, slope)
    with suppress(DeriveError):
        work_out(work)
        polish(work)
    moves = [Move(line.replace({slope: step.node}), step.reason, step.minor, rules=step.rules) for step in work.steps]
    return moves or [Move(line, Phrase("as given"))]


def _pushed(line: Node, pusher: Pusher) -> list[Move]:
    route: list[Move] = []
    with suppress(DeriveError):
        while move := pusher.next(route[-1].node if route else line):
            spend(20 + 3 * move.node.size)
            route.append(move._replace(node=trim(move.node)))
        return route
    return []


def _under(slope: Node, op: str, scope: Scope) -> Node | None:
    """Where neither the bounds nor the law move."""
    total, x = slope.args
    if total.op != op or total.args[1] == x or any(scope.depends(part, x) for part in total.args[2:]):
        return None
    if total.args[1] in scripts(x):
        total = Binder.of(total).renamed(spare_index(slope)).node()
    return total.with_args([derivative(total.args[0], x), *total.args[1:]])


def outward(line: Node) -> Iterator[Route]:
    """∫ ∇p(x) dx as ∇ ∫ p(x) dx, where the probability can then be summed out."""

    def turned(total: Node) -> Node | None:
        slope, law = total.args[0], _under_slopes(total.args[0])
        if slope.op != "diff" or law.op != "probability" or total.args[1] not in outcomes_of(law):
            return None
        return slope.replace({law: total.with_args([law, *total.args[1:]])})

    for op in ("integral", "sum") if line.find("diff") else ():
        yield [Move(changed(line, turned, op), _UNDER[op])]


def _under_slopes(node: Node) -> Node:
    return _under_slopes(node.args[0]) if node.op == "diff" else node


def of_probabilities(line: Node, rule: Rule) -> Iterator[Route]:
    for move in by_rules(line, [rule], lambda _, bindings: bindings[u].op == "probability"):
        yield [move._replace(node=tidied(move.node))]


def with_deltas(line: Node) -> Iterator[Route]:
    if line.find("delta"):
        yield [move_by(SIFTING, changed(line, _sifted, "sum"))]
        yield [
            Move(
                changed(line, _in_first_letter, "mul", "div"),
                Phrase("the Kronecker delta is 0 unless its indices agree"),
            )
        ]


def _sifted(total: Node) -> Node | None:
    term, k = Product.of(total.args[0]), total.args[1]
    for base in (base for base, power in term.powers.items() if base.op == "delta" and k in base.args and power > 0):
        del term.powers[base]
        return reindex(term.node(), {k: base.args[base.args[0] == k]})
    return None


def _in_first_letter(product: Node) -> Node | None:
    """δ_ij f(j) as δ_ij f(i)"""
    for base in (base for base in Product.of(product).powers if base.op == "delta"):
        first, second = base.args
        return reindex(product, {second: first}).replace({Node("delta", (first, first)): base})
    return None
