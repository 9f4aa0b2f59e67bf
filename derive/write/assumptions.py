"""One sentence for what the author assumed, and one for what the reader inferred."""

from collections.abc import Iterator

from derive.core.alphabet import word_for
from derive.core.densities import as_density
from derive.core.distributions import record_of
from derive.core.functions import op_of
from derive.core.kinds import Sort
from derive.core.scope import Scope
from derive.core.tree import BINDERS, ONE, Node, entry_named, family, rational, symbol
from derive.write.blocks import Phrase, listed
from derive.write.shapes import deviation

FUNCTION = -1  # in the place of a number of axes


def assumed(scope: Scope, has_shapes: bool) -> Phrase | None:
    """Assuming X: m × n, S is symmetric and λ > 0."""
    facts: list[Node | Phrase] = []
    for name, kind in scope.kinds.items():
        if kind.shape and has_shapes:
            facts.append(Node("in", (name, Node("shape", kind.shape))))
        if kind.takes:
            facts.append(Phrase("{} maps vectors to numbers", name))
        if kind.structure:
            facts.append(Phrase("{} is {}", name, listed([Phrase(structure) for structure in kind.structure])))
    facts += _random(scope)
    facts += scope.conditions
    return Phrase("Assuming {}.", listed(facts)) if facts else None


def _random(scope: Scope) -> Iterator[Node | Phrase]:
    groups: dict[tuple[Node, ...], bool] = {}
    for name, kind in scope.kinds.items():
        groups |= dict.fromkeys(kind.independent, kind.is_identical)
        if kind.distribution:
            yield Node("drawn", (name, kind.distribution))
        elif kind.sort is Sort.RANDOM and not kind.independent:
            yield Phrase("{} is random", name)
    for group, is_identical in groups.items():
        yield Phrase(
            "{} are independent and identically distributed" if is_identical else "{} are independent", listed(group)
        )


def inferred(subject: Node, scope: Scope, components: Scope | None) -> Phrase | None:
    """Taking X as a matrix, w and y as vectors, λ as a scalar and f as a function."""
    groups = {FUNCTION: [name for name, kind in scope.kinds.items() if kind.sort is Sort.FUNCTION and not kind.takes]}
    ranks = dict(_ranks(subject, scope, components)) if components else {}
    if any(ranks.values()) or any(kind.is_array for kind in scope.kinds.values()):
        for name, rank in ranks.items():
            groups.setdefault(rank, []).append(name)
    clauses = [_clause(groups[rank], rank) for rank in sorted(groups, reverse=True) if groups[rank]]
    clauses += dict.fromkeys(_conventions(subject, scope))
    return Phrase("Taking {}.", listed(clauses)) if clauses else None


def _conventions(subject: Node, scope: Scope) -> Iterator[Phrase]:
    """How a letter such as Φ was read, and the parameters of a distribution on which books differ."""
    stated = (kind.distribution for kind in scope.kinds.values() if kind.distribution)
    for part in (part for body in (*scope.definitions.values(), subject, *stated) for part in body.walk()):
        law = density.args[0] if (density := as_density(part)) else part
        if (op := op_of(part)) and op.meaning:
            yield Phrase("{} as {}", symbol(word_for(op.written)), Phrase(op.meaning))
        elif law.op == "distribution" and record_of(law).is_disputed and not _shows_its_variance(law):
            yield Phrase("{} to have {}", law, Phrase(record_of(law).roles, *law.args))


def _shows_its_variance(law: Node) -> bool:
    """N(μ, σ²) and N(0, 1) are the same in every book."""
    spread = law.args[-1]
    is_square = spread.op == "pow" and rational(spread.args[1]) == 2
    return law.value == "normal" and (is_square or spread == ONE or bool(deviation(spread)))


def _ranks(subject: Node, scope: Scope, components: Scope) -> Iterator[tuple[Node, int]]:
    """Each input of which nothing was assumed, with its number of axes as it is written: 1 for a row x_n."""
    bodies = (body for name, body in scope.definitions.items() if name == subject or not name.value.parameters)
    parts = [part for body in (*bodies, subject) for part in body.walk()]
    shapes, defined = components.shapes, set(map(family, scope.definitions))
    counters = {part.args[1] for part in parts if part.op in BINDERS}
    counters |= {name for shape in shapes.values() for size in shape for name in size.find("name")}
    told = {entry[0] for name in scope.kinds if (entry := entry_named(name.value, shapes))}
    seen = set()
    for name in (part for part in parts if part.op == "name" and part not in counters):
        if not (entry := entry_named(name.value, shapes)):
            continue
        tensor, letters = entry
        is_defined = name in scope.definitions or (letters and {family(name), family(tensor)} & defined)
        if not is_defined and tensor not in told and (tensor, len(letters)) not in seen:
            seen.add((tensor, len(letters)))
            yield name, len(shapes[tensor]) - len(letters)


def _clause(names: list[Node], rank: int) -> Phrase:
    if rank == FUNCTION:
        words = "{} as functions" if names[1:] else "{} as a function"
    elif rank == 0:
        words = "{} as scalars" if names[1:] else "{} as a scalar"
    elif rank == 1:
        words = "{} as vectors" if names[1:] else "{} as a vector"
    else:
        words = "{} as matrices" if names[1:] else "{} as a matrix"
    return Phrase(words, listed(names))
