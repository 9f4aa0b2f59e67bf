"""The shortest list of (condition, form) that is accurate at every point. Sets of points are the bits of integers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache

from derive.codegen.forms import Form
from derive.core.effort import spend
from derive.core.functions import absolute
from derive.core.tree import ONE, TRUE, ZERO, Node, apply, number, unsigned

MAX_REGIMES, BEAM, FINALISTS, CHOICES = 7, 3, 18, 3
CHEAP = 30  # code that costs less is not worth a longer search
_HALF, _SIZES, _LARGE = ONE / 2, (number(4), number(30)), number(Decimal("1e4"))

Regime = tuple[Node, Form]  # the first one whose condition holds decides


def conditions(part: Node) -> Iterator[Node]:
    """Places at which another form might take over from one with this part, the plainest first."""
    u = unsigned(part if part.op in ("name", "add") or not part.args else part.args[0])
    if part.op == "add" and u.size < 8:
        yield from (apply(op, u, 0) for op in (">", "<", "=="))
    elif part.op in ("name", "exp", "expm1", "erf", "erfc", "erfcx", "atan"):
        yield from (apply(op, u, 0) for op in (">", "<", "<=", ">=", "=="))
        for size in (ONE, _HALF, *_SIZES, _LARGE) if part.op == "name" else (ONE, *_SIZES):
            yield from (apply(op, side, size) for op in "<>" for side in (absolute(u), u))
            yield from (apply(op, u, -size) for op in "<>")
    elif part.op in ("log", "log1p"):
        u, one = part.args[0], int(part.op == "log")
        yield from (apply(op, u, one + step) for op in "<>" for step in (Fraction(-1, 2), 1))
        yield apply("<", absolute(u - one if one else u), _HALF)


@dataclass(frozen=True)
class _Plan:
    rows: tuple[tuple[Node, Sequence[Form]], ...]  # each test, with the forms that would do where it holds
    left: int
    price: float  # a first guess


def infer_regimes(
    failures: Mapping[Form, int],
    tests: Callable[[], Mapping[Node, int]],
    points: int,
    cost: Callable[[tuple[Regime, ...]], float],
) -> tuple[tuple[Regime, ...], int]:
    """(the regimes, the points at which they fail), by beam search. `failures` lists the cheapest forms first."""
    serving: dict[Node, list[tuple[Form, int]]] = {}
    for form, bad in failures.items():
        serving.setdefault(form.needs, []).append((form, bad))
    identities = serving[TRUE]
    alone = cache(lambda node: cost(((TRUE, Form(node, "")),)))

    @cache
    def missed(left: int) -> int:
        return min([(bad & left).bit_count() for _, bad in identities])

    def longer(before: _Plan) -> Iterator[_Plan]:
        spend(len(tests()) * (0.05 + len(identities) / 200))
        seen = {0, before.left}
        for test, inside in tests().items():
            taken, own = inside & before.left, serving.get(test, [])
            if taken not in seen or (taken and own):
                seen.add(taken)
                if able := [form for form, bad in own + identities if not bad & taken][:CHOICES]:
                    # The two sides of a sign tend to share their work.
                    price = alone(able[0].node) * (0.5 if ZERO in test.args else 1) + alone(test)
                    yield _Plan((*before.rows, (test, able)), before.left & ~taken, before.price + price)

    def last(plan: _Plan) -> list[Form]:
        return [form for form, bad in identities if (bad & plan.left).bit_count() == missed(plan.left)][:CHOICES]

    def first(plan: _Plan) -> tuple[Regime, ...]:
        return (*((test, forms[0]) for test, forms in plan.rows), (TRUE, last(plan)[0]))

    def cheapest(plan: _Plan) -> tuple[Regime, ...]:
        best = first(plan)
        for k, (test, forms) in enumerate([*plan.rows, (TRUE, last(plan))]):
            best = min(((*best[:k], (test, form), *best[k + 1 :]) for form in forms), key=cost)
        return best

    def rank(plan: _Plan) -> tuple[int, float]:
        return missed(plan.left), plan.price + (0 if missed(plan.left) else alone(last(plan)[0].node))

    best = beam = [_Plan((), points, 0)]
    for depth in range(1, MAX_REGIMES):
        # One regime more than is needed can be cheaper, if they are simpler.
        is_one_more = depth == len(best[0].rows) + 1 and depth <= 3
        if not missed(best[0].left) and (not is_one_more or cost(first(best[0])) < CHEAP):
            break
        found = sorted((after for before in beam for after in longer(before)), key=rank)
        if complete := [plan for plan in found[: FINALISTS // min(depth, 3)] if not missed(plan.left)]:
            best = [plan for plan in best if not missed(plan.left)] + complete
        elif found and missed(found[0].left) < missed(best[0].left):
            best = found[:1]
        elif depth > len(best[0].rows) + 2:
            break
        unfinished = list({plan.left: plan for plan in reversed(found) if missed(plan.left)}.values())
        orders = rank, lambda plan: plan.left.bit_count(), lambda plan: plan.price
        beam = [plan for order in orders for plan in sorted(unfinished, key=order)[:BEAM]]
    if missed(best[0].left):
        return first(best[0]), failures[last(best[0])[0]] & best[0].left
    return min(map(cheapest, best), key=cost), 0
