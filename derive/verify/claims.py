"""The checker for the lines of a proof in scalars. It takes no samples: a line is proved, or it is refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from derive.core.chance import ABSTRACT
from derive.core.effort import allowance
from derive.core.functions import exp, log, op_of
from derive.core.scope import INDEX_LETTERS, Scope
from derive.core.tree import (
    BINDERS,
    ONE,
    ZERO,
    Node,
    add,
    apply,
    factors,
    family,
    free_indices,
    free_names,
    mul,
    rational,
    reindex,
    scripts,
    symbol,
    terms,
)
from derive.verify import joint
from derive.verify.laws import Laws
from derive.verify.prover import PROOF_EFFORT, Prover, Verdict

MEANS = ("sum", "integral", "expectation", "expected")  # linear, and they keep a sign
CLOSED = (*ABSTRACT, *BINDERS, "diff", "delta")
_CONVEX, _CONCAVE = ("exp", "abs", "softplus", "cosh"), ("log", "sqrt")
_CHANGES_ALONE = ("add", "mul", "div", "neg", "pow", "exp", "log")
_T = symbol("#t")


def curvature(call: Node) -> tuple[int, bool] | None:
    """1 if it is convex in its first argument and -1 if concave, and whether that needs the argument positive."""
    power = rational(call.args[1]) if call.op == "pow" else None
    if power is not None and power not in (0, 1):
        return -1 if 0 < power < 1 else 1, power < 0 or power % 2 != 0
    if call.op in (*_CONVEX, *_CONCAVE):
        return (1, False) if call.op in _CONVEX else (-1, True)
    return None


def keeps_sign(mean: Node) -> bool:
    """An integral with bounds may run backward."""
    return mean.op in MEANS and not (mean.op == "integral" and mean.args[2:])


class ClaimChecker(Prover):
    """`whole` has every side of the claim."""

    def __init__(self, scope: Scope, whole: Node) -> None:
        whole = scope.inline(whole)
        self._summed = {total.args[1] for total in whole.find("sum", "prod")}
        self._counts = {end for total in whole.find("sum", "prod") for end in total.args[3:] if total.args[2] == ONE}
        super().__init__(replace(scope, conditions=tuple(self._for_all(scope.inline(c)) for c in scope.conditions)))
        self.laws = Laws(whole)
        self._equal: dict[tuple[Node, Node], bool] = {}
        self._signs: dict[tuple[Node, str], bool] = {}

    def _for_all(self, condition: Node) -> Node:
        """x_n > 0 holds for every index, if n is summed over."""
        letters = [k for k in free_indices(condition) if k in self._summed]
        spare = (k for k in map(symbol, INDEX_LETTERS) if k not in free_indices(condition))
        return reindex(condition, dict(zip([k for k in letters if str(k) not in INDEX_LETTERS], spare)))

    def check(self, before: Node, after: Node, relation: str = "==") -> Verdict | None:
        larger, smaller = map(self.scope.inline, (after, before) if relation[0] == "<" else (before, after))
        if relation == "==":
            is_proved = self.equal(before, after)
        elif relation in ("<", ">"):
            is_proved = self._exceeds(larger, smaller)
        else:
            is_proved = self.bounds(larger, smaller)
        return Verdict.PROVED if is_proved else None

    def equal(self, before: Node, after: Node) -> bool:
        if (before, after) not in self._equal:
            self._equal[before, after] = self._is_equal(self.scope.inline(before), self.scope.inline(after))
        return self._equal[before, after]

    def _is_equal(self, before: Node, after: Node) -> bool:
        if before == after:
            return True
        has_entries = any(joint.is_lettered(slope.args[1]) for slope in (before - after).find("diff"))
        if has_entries or (before - after).find(*ABSTRACT, *BINDERS, "delta"):
            with allowance(PROOF_EFFORT):
                if joint.proves(before, after, self.laws, self.scope):
                    return True
        # The plain prover can use no assumption that it cannot decide.
        usable = tuple(c for c in self.scope.conditions if not c.find("probability", "integral"))
        if not has_entries and Prover(replace(self.scope, conditions=usable)).equal(before, after):
            return True
        is_alike = (before.op, before.value, len(before.args)) == (after.op, after.value, len(after.args))
        if is_alike and before.op in MEANS and before.args[1:] == after.args[1:]:
            return self._within(before).equal(before.args[0], after.args[0])
        is_pointwise = is_alike and before.op in _CHANGES_ALONE and bool((before - after).find(*MEANS))
        return is_pointwise and all(map(self.equal, before.args, after.args))

    def _within(self, mean: Node) -> ClaimChecker:
        """An equation about a variable says nothing of the other values that a binder gives it."""
        if not any(c.op == "==" and set(mean.args[1:2]) & set(free_names(c)) for c in self.scope.conditions):
            return self
        return ClaimChecker(replace(self.scope, conditions=()), mean)

    # Signs

    def positive(self, node: Node) -> bool:
        return self.has_sign(node, ">")

    def has_sign(self, node: Node, relation: str = ">=") -> bool:
        """Whether `node` > 0, or ≥ 0, follows from the signs of its sums and entries, each taken as a plain symbol."""
        if (node, relation) not in self._signs:
            self._signs[node, relation] = self._has_sign(self.scope.inline(node), relation)
        return self._signs[node, relation]

    def _has_sign(self, node: Node, relation: str) -> bool:
        if node.op in ("add", "mul") and all(self.has_sign(arg, relation) for arg in node.args):
            return True
        if node.op == "pow" and relation == ">=" and (rational(node.args[1]) or 1) % 2 == 0:
            return True
        prover, plain = self._abstracted(node)
        return prover.holds(apply(relation, plain, 0))

    def _abstracted(self, node: Node) -> tuple[Prover, Node]:
        """`node` with a symbol for each sum and the like, and a prover that knows the signs of those."""
        parts = [part for part in node.walk(closed=CLOSED) if part.op in (*CLOSED, "name")]
        facts = [fact for part in parts for fact in self._facts(part)]
        closed = dict.fromkeys(part for line in (node, *facts) for part in line.walk(CLOSED) if part.op in CLOSED)
        symbols = {part: symbol(f"#{k}") for k, part in enumerate(closed)}
        conditions = tuple(dict.fromkeys(fact.replace(symbols) for fact in facts))
        return Prover(Scope({}, conditions)), node.replace(symbols)

    def _facts(self, part: Node) -> Iterator[Node]:
        for condition in self.scope.conditions:
            if part in condition.walk(closed=CLOSED):
                yield condition
            for name in condition.walk(closed=CLOSED) if part.op == "name" else ():
                if name.op == "name" and name != part and family(name) == family(part):
                    moves = {k: own for k, own in zip(scripts(name), scripts(part)) if str(k) in INDEX_LETTERS}
                    if reindex(name, moves) == part:
                        yield reindex(condition, moves)
        is_discrete = part.op == "entropy" and self.laws.is_discrete and not part.find("distribution")
        if part.op == "probability":
            yield apply(">", part, 0)
        elif part in self._counts:
            yield apply(">=", part, 1)
        elif part.op in ("variance", "kl", "information") or is_discrete:
            yield apply(">=", part, 0)
        elif keeps_sign(part) or part.op == "prod":
            signs = (">", ">=") if part.op == "expectation" or part.args[2:3] in ((), (ONE,)) else (">=",)
            inner = self._within(part)
            yield from islice((apply(sign, part, 0) for sign in signs if inner.has_sign(part.args[0], sign)), 1)

    # Inequalities

    def _exceeds(self, larger: Node, smaller: Node) -> bool:
        if larger.op == smaller.op == "log" and self.positive(smaller.args[0]):
            return self._exceeds(larger.args[0], smaller.args[0])
        return self.positive(larger - smaller)

    def bounds(self, larger: Node, smaller: Node) -> bool:
        """Whether it is proved that larger ≥ smaller."""
        return (
            larger == smaller
            or any(checker.bounds(a, b) for checker, a, b in self._inner_pairs(larger, smaller))
            or self._by_tangent(larger - smaller)
            or self._by_jensen(larger, smaller, 1)
            or self._by_jensen(smaller, larger, -1)
            or self.has_sign(larger if smaller == ZERO else larger - smaller)
            or self.tight_at(larger, smaller) is not None
        )

    def tight_at(self, larger: Node, smaller: Node) -> Node | None:
        """The condition for equality, where the difference is convex in one variable and its least value is 0."""
        if (larger - smaller).find(*CLOSED):
            return None
        prover, _ = self._abstracted(self.scope.inline(larger - smaller))
        return prover.at_least(self.scope.inline(larger), self.scope.inline(smaller))

    def _inner_pairs(self, larger: Node, smaller: Node) -> Iterator[tuple[ClaimChecker, Node, Node]]:
        """Parts whose order gives that of the wholes."""
        for parts, join in (terms, add), (factors, mul):
            mine, theirs = Counter(parts(larger)), Counter(parts(smaller))
            if mine & theirs and (join is add or self.has_sign(mul(*(mine & theirs).elements()))):
                yield self, join(*(mine - theirs).elements()), join(*(theirs - mine).elements())
                return
        if larger.op != smaller.op or not larger.args or larger.args[1:] != smaller.args[1:]:
            return
        a, b, op = larger.args[0], smaller.args[0], op_of(larger)
        if larger.op == "neg":
            yield self, b, a
        elif keeps_sign(larger):
            yield self._within(larger), a, b
        elif (larger.op == "div" and self.positive(larger.args[1])) or (
            op and op.rising and len(larger.args) == 1 and (op.name == "exp" or self.positive(b))
        ):
            yield self, a, b

    def _by_tangent(self, gap: Node) -> bool:
        """log u ≤ u - 1, and eᵘ ≥ 1 + u"""
        for call in (part for part in gap.walk(closed=CLOSED) if part.op in ("log", "exp")):
            (u,) = call.args
            if call.op == "exp" and self.equal(gap, exp(u) - 1 - u):
                return True
            if call.op == "log" and self.positive(u) and self.equal(gap, u - 1 - log(u)):
                return True
        return False

    def _by_jensen(self, mean: Node, outer: Node, side: int) -> bool:
        """The mean of a convex function is at least the function of the mean. With `side` -1, it is concave."""
        shape = curvature(outer)
        if not shape or shape[0] != side:
            return False
        for call in mean.find(outer.op):
            u, weighted = call.args[0], mean.replace({call: _T})
            if call.args[1:] != outer.args[1:] or not self._is_average(weighted) or (shape[1] and not self.positive(u)):
                continue
            if self.equal(weighted.replace({_T: ONE}), ONE) and self.equal(weighted.replace({_T: u}), outer.args[0]):
                return True
        return False

    def _is_average(self, node: Node) -> bool:
        """Whether it is linear in t, with weights that are not negative."""
        inner = [arg for arg in node.args if arg.has(_T)]
        if node == _T or len(inner) != 1:
            return node == _T
        if node.op == "mul":
            return self.has_sign(mul(*(arg for arg in node.args if arg not in inner))) and self._is_average(inner[0])
        is_linear = keeps_sign(node) or (node.op == "div" and self.positive(node.args[1]))
        return is_linear and inner[0] == node.args[0] and self._is_average(inner[0])
