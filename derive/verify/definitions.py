"""What a variance, an entropy, a divergence and an expectation are, in simpler terms."""

from derive.core.alphabet import unused_stem
from derive.core.chance import are_independent, distribution_of, random_names
from derive.core.distributions import record_of
from derive.core.functions import log
from derive.core.scope import Scope
from derive.core.tree import COMPARISONS, ONE, TRUE, ZERO, Node, apply, both, cases, free_names, number, symbol

_EVENTS = (*COMPARISONS, "and", "or")


def expected(body: Node) -> Node:
    return apply("expected", body)


def is_named(law: Node | None) -> bool:
    return law is not None and law.op == "distribution"


def outcome_for(node: Node, scope: Scope) -> Node:
    """A letter that is not in use."""
    stems = {name.value.stem for name in (*node.find("name"), *scope.definitions)}
    return symbol(unused_stem(stems, *"xzyu"))


def random_in(node: Node, scope: Scope) -> list[Node]:
    """The random variables whose values `node` depends on. An expectation depends on none."""
    closed = node.replace({part: symbol("#") for part in node.find("expected", "variance", "covariance", "entropy")})
    return random_names(closed, scope)


def parents_of(name: Node, scope: Scope) -> list[Node]:
    """The random variables among the parameters of its distribution."""
    law = distribution_of(name, scope)
    return [other for other in random_in(law, scope) if other != name] if law else []


def inside_support(x: Node, law: Node | None) -> list[Node]:
    """What is almost surely true of `x`, if it has a named density."""
    if law is None or not is_named(law) or record_of(law).is_discrete or record_of(law).is_vector:
        return []
    ends = zip("><", record_of(law).support(*law.args))
    return [apply(sign, x, end) for sign, end in ends if not end.find("infinity")]


def in_expectations(node: Node, scope: Scope) -> Node | None:
    """A variance, a covariance, an entropy, a divergence or the probability of an event, by its definition."""
    x = outcome_for(node, scope)

    def log_density(law: Node) -> Node:
        return log(Node("density", (law, x)))

    match node.op, node.args:
        case "variance", (u,):
            return expected(u**2) - expected(u) ** 2
        case "covariance", (u, v):
            return expected(u * v) - expected(u) * expected(v)
        case "kl", (p, q) if is_named(p) and is_named(q):
            return Node("expectation", (log_density(p) - log_density(q), x, p))
        case "cross_entropy", (p, q) if is_named(p) and is_named(q):
            return -Node("expectation", (log_density(q), x, p))
        case "probability", (Node("tuple", events), Node("tuple", ())) if all(e.op in _EVENTS for e in events):
            names = random_in(both(*events), scope)
            if names and all(is_named(distribution_of(name, scope)) for name in names):
                return expected(cases((ONE, both(*events)), (ZERO, TRUE)))
        case "entropy", (Node("tuple", (only,)), Node("tuple", ())):
            law = only if is_named(only) else distribution_of(only, scope)
            if law and is_named(law) and not random_in(law, scope):
                return -Node("expectation", (log_density(law), x, law))
    return None


def with_its_law(mean: Node, scope: Scope) -> Node | None:
    """E[g(X, Y)] as E[E_{x ∼ p}[g(x, Y)]], for an X whose distribution is known given the others."""
    body = scope.inline(mean.args[0])
    names = random_in(body, scope)
    counters = {total.args[1] for total in body.find("sum")}
    if body.find("expected", "variance", "covariance") or any(counters & set(name.value.below) for name in names):
        return None
    for name in names:
        law, others = distribution_of(name, scope), [other for other in names if other != name]
        parents = parents_of(name, scope)
        is_separate = set(others) <= set(parents) or (are_separate([name], others, scope) and not parents)
        if law and is_named(law) and is_separate:
            inner = Node("expectation", (body, name, law))
            return expected(inner) if others or parents else inner
    return None


def are_separate(these: list[Node], those: list[Node], scope: Scope) -> bool:
    """Whether the two sets are independent. w_i may be w_j, and a child depends on its parents whatever is assumed."""
    names = list(dict.fromkeys((*these, *those)))
    if any(_may_coincide(a, b) for a in these for b in those) or any(parents_of(name, scope) for name in names):
        return False
    return are_independent(names, scope)


def _may_coincide(a: Node, b: Node) -> bool:
    first, second = a.value, b.value
    if (first.stem, first.accent, len(first.below)) != (second.stem, second.accent, len(second.below)):
        return False
    pairs = zip((*first.below, *first.above), (*second.below, *second.above))
    return all(i == j or free_names(i + j) for i, j in pairs)


def by_definition(node: Node, scope: Scope) -> Node | None:
    """One step nearer to an integral or a sum."""
    if node.op == "expected":
        return with_its_law(node, scope)
    if node.op != "expectation":
        return in_expectations(node, scope)
    body, x, law = node.args
    if not is_named(law) or (record := record_of(law)).is_vector:
        return None
    weighted = body * Node("density", (law, x))
    ends = (ONE, number(len(law.args[0].args))) if law.args[0].op == "tuple" else record.support(*law.args)
    return Node("sum" if record.is_discrete else "integral", (weighted, x, *ends))
