"""Working out the derivatives in a line, one rule at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from derive.calculus.product import Product
from derive.calculus.switches import resolved
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Move, move_by, substituted
from derive.core.brackets import by_place, without_needless
from derive.core.calls import slope_of
from derive.core.errors import DeriveError
from derive.core.functions import as_cases, op_of
from derive.core.scope import Scope
from derive.core.tree import (
    ONE,
    ZERO,
    Node,
    add,
    branches,
    cases,
    derivative,
    indices_of,
    is_index,
    is_symbol,
    mul,
    written_out,
)
from derive.rules.calculus import CHAIN_RULE, CHANGE_OF_BASE, CONSTANT_FACTORS, DERIVATIVES, SUM_RULE
from derive.rules.rule import Rule, u
from derive.write.blocks import Phrase, listed

LONGEST_INNER = 14  # a longer inner function is not repeated in the reason


class Pushed(NamedTuple):
    """One use of a rule. A chain rule has `inner` functions."""

    rule: Rule | Phrase
    result: Node
    inner: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Pusher:
    """The derivative of a defined name is left as it is, for a lemma to supply."""

    scope: Scope

    def next(self, line: Node) -> Move | None:
        """One rule, used wherever it is the next to apply."""
        pending = list(self._pending(line))
        if not pending:
            return None
        spread = {part: self._spread(*part.args) for part in pending}
        # Sums and constant factors get a line of their own, except where they wrap a single inner derivative.
        left = {part: list(self._pending(node)) for part, node in spread.items()}
        if wide := {p: node for p, node in spread.items() if node != p and (len(left[p]) != 1 or p == line)}:
            return move_by(self._linearity(wide), substituted(line, wide), minor=True)
        moves = {part: self._rule(*left[part][0].args) for part in pending}
        rule = moves[pending[0]].rule
        alike = {part: move for part, move in moves.items() if _words(move.rule) == _words(rule)}
        changes = {part: substituted(spread[part], {left[part][0]: move.result}) for part, move in alike.items()}
        inners = list(dict.fromkeys(inner for move in alike.values() for inner in move.inner))
        return with_inners(move_by(rule, substituted(line, changes), minor=True), inners)

    def _linearity(self, spread: dict[Node, Node]) -> Rule | Phrase:
        if set(spread.values()) == {ZERO}:
            return Phrase("derivative of a constant")
        if not any(node.find("diff") for node in spread.values()):
            return Phrase("derivative of a linear function")
        return SUM_RULE if any(self._is_sum(*part.args) for part in spread) else CONSTANT_FACTORS[0]

    def _pending(self, node: Node) -> Iterator[Node]:
        """Innermost first: a derivative of a derivative waits for it."""
        for part in node.find("diff"):
            body, x = part.args
            if not self._is_quoted(body, x) and not body.find("diff"):
                yield part

    def _is_sum(self, body: Node, x: Node) -> bool:
        moving = [(base.op, power) for base, power in Product.of(body).powers.items() if self.scope.depends(base, x)]
        return moving in ([("add", 1)], [("sum", 1)])

    def _is_quoted(self, body: Node, x: Node) -> bool:
        return is_symbol(body) and body != x and self.scope.body(body) is not None and self.scope.depends(body, x)

    def _spread(self, body: Node, x: Node) -> Node:
        """The derivative taken through sums and constant factors, down to parts that need a rule."""
        varies = partial(self.scope.depends, variable=x)
        if body == x or not varies(body):
            return ONE if body == x else ZERO
        if is_symbol(body) and indices_of(x):
            pairs = (pair for pair in zip(indices_of(body), indices_of(x)) if pair[0] != pair[1])
            return trim(mul(*(without_needless(Node("delta", pair)) for pair in pairs)), deep=False)
        if body.op == "extended":
            return self._spread(body.args[0] if varies(body.args[0]) else by_place(body), x)
        if body.op == "sum" and is_index(body.args[1]):
            return body.with_args([self._spread(body.args[0], x), *body.args[1:]])
        if body.op == "add":
            return trim(add(*(self._spread(term, x) for term in body.args)), deep=False)
        for rule in CONSTANT_FACTORS:
            for bindings in rule.matches(derivative(body, x), varies):
                inner = self._spread(bindings[u], x)
                spread = trim(rule.result(bindings).replace({derivative(bindings[u], x): inner}))
                return spread if inner.find("diff") else tidy(spread)
        return derivative(body, x)

    def _rule(self, body: Node, x: Node) -> Pushed:
        """With the derivatives that need no further rule worked out."""
        rule, result, inners = self._raw(body, x)
        easy = {part: self._spread(*part.args) for part in result.find("diff")}
        easy = {part: node for part, node in easy.items() if not list(self._pending(node))}
        return Pushed(rule, trim(result.replace(easy)), tuple(inner for inner in inners if inner != x))

    def _off_points(self, condition: Node, x: Node) -> bool | None:
        return condition.op == "!=" if condition.op in ("==", "!=") and self.scope.depends(condition, x) else None

    def _raw(self, body: Node, x: Node) -> Pushed:
        match body.op:
            case "cases" | "max" | "min":
                # A case that holds at one point says nothing of the slope there; the study of kinks fills it in.
                plain = resolved(body, partial(self._off_points, x=x)) if body.op == "cases" else as_cases(body)
                if plain.op != "cases":
                    return Pushed(Phrase("away from isolated points"), derivative(plain, x))
                rule = Phrase("differentiate each case") if body.op == "cases" else Phrase("derivative of {}", body.op)
                return Pushed(rule, cases(*((derivative(value, x), condition) for value, condition in branches(plain))))
            case "call":
                moving = {k: arg for k, arg in enumerate(body.args) if self.scope.depends(arg, x)}
                slope = add(*(slope_of(body, k) * derivative(arg, x) for k, arg in moving.items()))
                reason = CHAIN_RULE if set(moving.values()) != {x} else Phrase("derivative of a function")
                return Pushed(reason, slope, tuple(moving.values()))
            case "sum" if expanded := written_out(body):
                return Pushed(Phrase("write out the sum"), derivative(expanded, x))
        varies = partial(self.scope.depends, variable=x)
        for known in _rules(body, varies):
            for bindings in known.matches(derivative(body, x), varies):
                return Pushed(known, known.result(bindings), tuple(bindings[slot] for slot in known.inner))
        raise DeriveError("a sum needs numbers for its bounds to be differentiated, as in \\sum_{i=1}^{3}")


def _rules(body: Node, varies: Callable[[Node], bool]) -> Iterator[Rule]:
    yield from DERIVATIVES
    if body.op == "logb" and varies(body.args[1]):
        yield CHANGE_OF_BASE
    elif op_of(body):
        from derive.rules.functions import chain_rule  # SymPy is slow to import

        yield chain_rule(body, varies)


def _words(reason: Rule | Phrase) -> Phrase:
    """The rules for I₀ and I₁ are two, but they share a name, and so a line."""
    return reason.phrase if isinstance(reason, Rule) else reason


def with_inners(move: Move, inners: list[Node], is_listed: bool = True) -> Move:
    """`move` citing the chain rule too, and the inner functions if they are few and short."""
    if not inners:
        return move
    if CHAIN_RULE not in move.rules:
        move = move._replace(reason=Phrase("{} and chain rule", move.reason), rules=(*move.rules, CHAIN_RULE))
    is_long = len(inners) > 2 or sum(inner.size for inner in inners) > LONGEST_INNER
    if is_long or not is_listed or any(inner.find("cases") for inner in inners):
        return move
    words = "{}, inner function {}" if len(inners) == 1 else "{}, inner functions {}"
    return move._replace(reason=Phrase(words, move.reason, listed(inners)))
