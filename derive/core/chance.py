"""What a scope says of its random variables, and which nodes stand for more than algebra."""

from derive.core.errors import DeriveError
from derive.core.kinds import Kind, Sort
from derive.core.scope import Scope
from derive.core.tree import Node, family, is_letter, is_symbol, reindex, scripts

# What each is called in a message
ABSTRACT = {
    "integral": "an integral",
    "limit": "a limit",
    "infinity": "an infinite sum",
    **dict.fromkeys(["expectation", "expected"], "an expectation"),
    "variance": "a variance",
    "covariance": "a covariance",
    "kl": "a divergence",
    **dict.fromkeys(["entropy", "cross_entropy"], "an entropy"),
    "information": "a mutual information",
    "probability": "an unspecified probability",
    "density": "a named density",
    "distribution": "a distribution",
}
_ADVICE = {
    "probability": "define it, or name its distribution",
    "distribution": r"give it an outcome, as in \mathcal{N}(x \mid 0, 1); the beta function is B(a, b)",
}


def abstract_parts(subject: Node, scope: Scope) -> list[Node]:
    """The integrals, expectations and the like in a formula, which have no value until they are worked out."""
    return [part for body in (subject, *scope.definitions.values()) for part in body.find(*ABSTRACT)]


def check_concrete(subject: Node, scope: Scope, purpose: str) -> None:
    for part in abstract_parts(subject, scope):
        advice = _ADVICE.get(part.op, "work it out first, with evaluate")
        raise DeriveError(f"{ABSTRACT[part.op]} cannot {purpose} as it stands; {advice}")


def _declared(name: Node, scope: Scope) -> tuple[Node, Kind] | None:
    """The random variable that `name` is, or is an entry of: what is assumed of w_j holds of w_k and w_2."""
    if scope.kind(name).sort is Sort.RANDOM:
        return name, scope.kind(name)
    for general, kind in scope.kinds.items():
        if kind.sort is not Sort.RANDOM or not is_symbol(name) or family(general) != family(name):
            continue
        if all(is_letter(own) or own == other for own, other in zip(scripts(general), scripts(name))):
            return general, kind
    return None


def random_names(node: Node, scope: Scope) -> list[Node]:
    """The random variables that `node` depends on, directly or through definitions."""
    return [name for name in scope.inputs(node) if _declared(name, scope)]


def kind_of(name: Node, scope: Scope) -> Kind:
    return (_declared(name, scope) or (name, Kind()))[1]


def distribution_of(name: Node, scope: Scope) -> Node | None:
    """A "distribution" or a "probability", at the indices of `name`."""
    general, kind = _declared(name, scope) or (name, Kind())
    return kind.distribution and reindex(kind.distribution, dict(zip(scripts(general), scripts(name))))


def are_independent(names: list[Node], scope: Scope) -> bool:
    """Whether they were assumed mutually independent. The caller sees to it that w_i and w_j are different entries."""
    found = [_declared(name, scope) for name in names]
    declared = [pair for pair in found if pair]
    if len(declared) < len(found) or len(set(names)) < len(names):
        return False
    return len(names) < 2 or any(all(name in group for name, _ in declared) for group in declared[0][1].independent)
