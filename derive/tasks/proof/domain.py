"""What a claim takes for granted in order to have a value. It joins the assumptions, so the output states it."""

from dataclasses import replace

from derive.core.chance import random_names
from derive.core.errors import DeriveError
from derive.core.kinds import RANDOM
from derive.core.scope import Scope
from derive.core.tree import Node, add, apply, free_names
from derive.tasks.conditions import solved
from derive.verify.claims import CLOSED, ClaimChecker


def with_domain(scope: Scope, whole: Node) -> Scope:
    """What stands under a logarithm is positive, and what stands under a root is not negative."""
    whole = scope.inline(whole)
    scope = _with_random(scope, whole)
    for call in sorted(whole.find("log", "logb", "sqrt"), key=lambda call: call.args[0].size):
        need, sign = call.args[0], ">=" if call.op == "sqrt" else ">"
        while need.op in ("sum", "prod", "expected") and need.args[0].op == "name":
            need = need.args[0]
        if not ClaimChecker(scope, whole).has_sign(need, sign):
            is_plain = len(free_names(need)) == 1 and not need.find(*CLOSED)
            scope = scope.assuming(solved(need, sign) if is_plain and need.op != "log" else apply(sign, need, 0))
    return scope


def _with_random(scope: Scope, whole: Node) -> Scope:
    """Where nothing is said to be random, the capitals under 𝔼 are, or else the one name there."""
    means = add(*whole.find("expected", "variance", "covariance"))
    if not (names := free_names(means)) or random_names(means, scope):
        return scope
    bodies = [free_names(arg) for mean in whole.find("expected", "variance", "covariance") for arg in mean.args]
    counts = {end for total in whole.find("sum") for end in total.args[2:]}
    random = [name for name in names if name.value.stem.isupper() and name not in counts]
    if not random and any(len(own) > 1 for own in bodies) and not all([name] in bodies for name in names):
        raise DeriveError("say which names are random, with an assumption such as 'x random'")
    return replace(scope, kinds={**scope.kinds, **dict.fromkeys(random or names, RANDOM)})
