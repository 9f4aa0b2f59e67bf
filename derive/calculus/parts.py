"""A part that repeats, such as a softmax or a residual, gets a name, which is explained once with "where".

Only the way that a line is written changes, so it needs no new check. No factor is moved, so the lines may be in
scalars, in indices or in matrices.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import TypeVar

from derive.calculus.cost import ink
from derive.core.alphabet import unused_stem
from derive.core.densities import as_density
from derive.core.functions import FUNCTIONS
from derive.core.tree import (
    BINDERS,
    LEAVES,
    Moves,
    Node,
    entry,
    factors,
    free_indices,
    index,
    indices_of,
    is_index,
    name_of,
    reindex,
    scripts,
    size_of,
    symbol,
    tensor_of,
)
from derive.records import Derivation, Step
from derive.write.blocks import Chain, Line, Phrase

MOST_NAMES, MAX_SEARCHED = 3, 4000  # the second is the size of all lines
SHORTEST = 5  # of a part that gets a name
SAVING = 27  # that a name must make, unless a result has its part twice
_NAMEABLE = ("add", "sum", "prod", "div", "softmax", "norm", *FUNCTIONS)
_CLOSED = ("diff", "held", *LEAVES)  # what is being differentiated stays in sight

Whole = TypeVar("Whole", bound=Derivation)
Style = Callable[[Node, Node], Node]  # from a plain name and its part, the name as it is shown: in bold, say


@dataclass(frozen=True)
class Part:
    name: Node
    body: Node


def with_parts_named(derivation: Derivation, style: Style = lambda name, body: name) -> Derivation:
    """Each step keeps its meaning. A name is explained after the first chain that has it."""
    for _ in range(MOST_NAMES):
        chains = list(_chains(derivation))
        lines = [line for chain in chains for line in (chain.left, *(step.node for step in chain.steps))]
        summed = {total.args[1] for line in lines for total in line.find(*BINDERS)}
        if sum(line.size for line in lines) > MAX_SEARCHED or not (body := _most_repeated(chains, summed)):
            break
        if own := _own_name(derivation, body, summed):
            derivation = _rewritten(derivation, partial(_shortened, name=own, form=_form(body, summed), summed=summed))
            continue
        name = symbol(unused_stem(_stems(derivation, lines), *letters_for(body)))
        part = Part(_at(style(name, body), _letters(body, summed)), body)
        short = partial(_shortened, name=style(name, body), form=_form(body, summed), summed=summed)
        derivation = explained(_rewritten(derivation, short), part)
    return derivation


def _own_name(derivation: Derivation, part: Node, summed: set[Node]) -> Node | None:
    """The tensor that the author defined as this part."""
    definitions, form = derivation.steps[-1].formula.scope.definitions, _form(part, summed)
    alike = (name for name, body in definitions.items() if _form(body, summed) == form)
    return next((tensor_of(k) for k in alike if list(indices_of(k)) == _letters(definitions[k], summed)), None)


def explained(derivation: Whole, part: Part) -> Whole:
    """With "where name = body" after the first chain that has the name."""

    def has_name(chain: Derivation) -> bool:
        names = (name for step in chain.steps for name in step.node.find("name"))
        return any(name.value.stem == name_of(part.name).stem for name in names)

    for place, lemma in enumerate(derivation.lemmas):
        if any(map(has_name, _chains(lemma))):
            before, after = derivation.lemmas[:place], derivation.lemmas[place + 1 :]
            return replace(derivation, lemmas=(*before, explained(lemma, part), *after))
    if not has_name(derivation):
        return derivation
    definition = Chain(part.name, (Line(part.body),), derivation.formula.notation)
    others = derivation.notes[1:] if derivation.notes[:1] == (where := Phrase("where"),) else derivation.notes
    return replace(derivation, notes=(where, definition, *others))


def letters_for(body: Node) -> tuple[str, ...]:
    """The letters that books give to a part of this kind, best first."""
    match body:
        case Node("softmax" | "sigmoid") | Node("div", (Node("exp"), Node("sum" | "add"))):
            return "p", "q", "s"
        case Node("div", (_, Node("sum"))):
            return "gamma", "r", "q"
        case Node("sqrt" | "norm"):
            return "r", "s", "rho"
        case Node("sum" | "add") if body.find("sum") and any(map(_has_exponential, body.find("sum"))):
            return "Z", "S", "D"
        case Node("sum"):
            return "S", "T", "U"
        case Node("add", (_, Node("neg"))):
            return "r", "u", "v"
    return "u", "v", "s"


def _has_exponential(total: Node) -> bool:
    return any(factor.op == "exp" for factor in factors(total.args[0]))


def _chains(derivation: Derivation) -> Iterator[Derivation]:
    for lemma in derivation.lemmas:
        yield from _chains(lemma)
    yield derivation


def _stems(derivation: Derivation, lines: Sequence[Node]) -> set[str]:
    """Every letter that is in use."""
    formula = derivation.formula
    stated = (formula.subject, *formula.scope.definitions, *formula.scope.definitions.values())
    leaves = [leaf for line in (*lines, *stated, *formula.scope.conditions) for leaf in line.find(*LEAVES)]
    leaves += [part for leaf in leaves for script in scripts(leaf) for part in script.find(*LEAVES)]
    called = {call.value[0].stem for line in lines for call in line.find("call")}
    notes = (note for chain in _chains(derivation) for note in chain.notes if isinstance(note, Chain))
    return called | {name_of(leaf).stem for leaf in (*leaves, *(note.left for note in notes)) if leaf.op in LEAVES}


def _most_repeated(chains: Sequence[Derivation], summed: set[Node]) -> Node | None:
    """The part whose name would save most ink."""
    bodies: dict[Node, Node] = {}
    overall: Counter[Node] = Counter()
    worthwhile: set[Node] = set()
    for chain in chains:
        for step in chain.steps:
            found = [(_form(part, summed), part) for part in _parts(step.node) if part != step.node]
            counts = Counter(form for form, _ in found)
            overall += counts
            bodies = dict(reversed(found)) | bodies
            if step is chain.steps[-1]:
                worthwhile |= {form for form, count in counts.items() if count > 1}
    worthwhile |= {form for form, count in overall.items() if (count - 1) * _length(bodies[form]) >= SAVING}
    savings = {body: (overall[form] - 1) * (_length(body) - 1) for form, body in bodies.items() if form in worthwhile}
    return max(savings, key=savings.__getitem__, default=None)


def _length(node: Node) -> int:
    """A sum takes as much room without its bounds as with them."""
    return ink(node) + sum(1 - sum(map(ink, total.args[2:])) for total in node.find(*BINDERS))


def _parts(node: Node) -> Iterator[Node]:
    """Each as often as it occurs."""
    if node.op not in _CLOSED and _length(node) >= SHORTEST and not as_density(node):  # it has a name
        if node.op in _NAMEABLE and node.find("name") and not node.find("diff", "delta", "iverson"):
            yield node
        for arg in node.args:
            yield from _parts(arg)


def _letters(part: Node, summed: set[Node]) -> list[Node]:
    """The indices that a name for `part` needs."""
    return [k for k in free_indices(part) if is_index(k) or k in summed]


def _form(part: Node, summed: set[Node]) -> Node:
    """The same for parts that differ only in the letters of their indices."""

    def numbered(k: Node, earlier: Moves) -> Node:
        stem = max((other.value.stem for other in earlier.values()), key=len, default="") + "#"
        return index(stem, size_of(k)) if is_index(k) else symbol(stem)

    moves: dict[Node, Node] = {}
    for k in _letters(part, summed):
        moves[k] = numbered(k, moves)
    return _masks_first(reindex(part, moves, numbered))


def _masks_first(node: Node) -> Node:
    node = node.map(_masks_first)
    return node.with_args(sorted(node.args, key=lambda arg: arg.op != "cases")) if node.op == "mul" else node


def _at(name: Node, letters: Sequence[Node]) -> Node:
    if all(map(is_index, letters)):
        return entry(name, letters)
    return Node("name", value=replace(name.value, below=tuple(letters)))


def _shortened(node: Node, name: Node, form: Node, summed: set[Node]) -> Node:
    if node.op in _CLOSED or node.size < form.size:
        return node
    if node.op == form.op and node.size == form.size and _form(node, summed) == form:
        return _at(name, _letters(node, summed))
    return node.map(lambda arg: _shortened(arg, name, form, summed))


def _rewritten(derivation: Derivation, short: Callable[[Node], Node]) -> Derivation:
    def shown(step: Step) -> Step:
        return replace(step, node=short(step.node), meaning=step.meaning or step.node, reason=step.reason.map(short))

    lemmas = tuple(_rewritten(lemma, short) for lemma in derivation.lemmas)
    steps = [next(alike) for _, alike in groupby(map(shown, derivation.steps), lambda step: step.node)]
    return replace(derivation, steps=tuple(steps), lemmas=lemmas)
