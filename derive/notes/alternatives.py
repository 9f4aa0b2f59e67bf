"""Readings that the note does not spell out, but that its author may have had in mind."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations, product

from derive.core.tree import (
    BINDERS,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    both,
    cases,
    family,
    negation,
    number,
    scripts,
    symbol,
)
from derive.notes import cues
from derive.notes.environment import ANY_INDEX, IDENTITY, Condition, Definition, names_in, spell
from derive.notes.grammar import ANY_BASE, Parse
from derive.notes.link import MAX_ALONE, ChainLink, labels
from derive.notes.reading import Reading
from derive.notes.terms import Term, escaped_indices
from derive.notes.trial import Trial

MAX_SIZE = 8  # of a sum without bounds
COUNTS = tuple(map(symbol, "nNmM"))  # the usual names for the number of terms in a sum
WEIGHTS = (*"pqtyPQ", "pi", "alpha")  # the usual names for numbers that sum to 1
# Where these are not the likeliest reading, they would approve common slips.
_STRAINED = {Parse.TIGHT_ARGUMENT, Parse.INNER_POWER, Parse.TIGHT_SUM, Parse.WIDE_SUM}


def alternatives(link: ChainLink, reading: Reading) -> Iterator[tuple[Reading, bool]]:
    """Each with whether it is so customary that a slip may be sought under it."""
    for generate in _styles, _bases, _sizes, _means, _labels, _totals, _customs, _others, _facts, _slopes:
        yield from ((other, generate in (_bases, _means, _totals, _facts)) for other in generate(link, reading))


def index_cases(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    """Conditions on indices that the prose may give in words, such as “off the diagonal”."""
    said = list(filter(reading.is_on_indices, link.env.conditions))
    pairs = list(combinations(reading.free(*link.nodes), 2))
    words = link.span.context
    is_apart, is_together = cues.APART.search(words), cues.TOGETHER.search(words)
    for_all = any(set(pair) <= link.arbitrary for pair in pairs)
    if not pairs or link.has_cases or any(map(link.is_near, said)) or (for_all and not (is_apart or is_together)):
        return
    # i = j hides every swap of the two, so it needs a reason: a Jacobian, or an earlier mention.
    jacobians = [part for part in link.left.node.find("diff") if len(reading.free(part.args[1])) == 1]
    diagonals = [*(set(reading.free(part)) for part in jacobians), *(set(given.node.find("name")) for given in said)]
    entries = [set(scripts(name)) for name in link.right.node.find("name")]
    diagonals = [pair for pair in diagonals if not any(pair <= indices for indices in entries)]
    apart = [apply("!=", *pair) for pair in pairs]
    together = [apply("==", *pair) for pair in pairs if set(pair) in diagonals]
    others = reading.without(*filter(reading.is_on_indices, reading.conditions))
    only_apart = is_apart and not is_together
    only_together = is_together and not (is_apart or cues.FOR_ALL.search(words))
    for test in dict.fromkeys([*apart, *together, both(*apart)]):
        case = _assuming(link, others, test)
        is_said = only_together if test.op == "==" else only_apart
        yield case if is_said else case.varied(spell(test), tentative=True)


def vanished(link: ChainLink, trial: Trial) -> list[Node]:
    """The names that the left side rests on and the right side does not, where words could have taken them out."""
    reading, grounding = trial.reading, trial.grounding
    before, after = (set(grounding.so_far.names(side)) for side in (trial.left, trial.right))
    kinds = set(map(grounding.families.get, before)) - set(map(grounding.families.get, after))
    entries = {name.value.stem for name in before - after}
    gone = [name for name in dict.fromkeys(reading.names) if family(name) in kinds or spell(name) in entries]
    return [name for name in gone if link.may_describe(name) and not (name in COUNTS and reading.right.find(*BINDERS))]


def special_cases(link: ChainLink, trial: Trial) -> Iterator[Reading]:
    """The trial's reading, with numbers for one or two of the names that have vanished."""
    reading, gone = trial.reading, vanished(link, trial)
    for name, value in product(gone[:MAX_ALONE], dict.fromkeys([ZERO, ONE, *reading.right.find("number")[:2]])):
        yield _supposing(link, reading, {name: value})
    for names, values in product(combinations(gone[:4], 2), product((ZERO, ONE), repeat=2)):
        yield _supposing(link, reading, dict(zip(names, values)))
    for name, index, value in product(gone[:MAX_ALONE], reading.free(*link.nodes), (ONE, ZERO)):
        if len(name.value.below) == len(reading.free(name)) == 1:  # a target that sums to 1
            any_entry, own = (symbol(name.value.stem, k, accent=name.value.accent) for k in (ANY_INDEX, index))
            shares = cases(
                (value, apply("==", ANY_INDEX, index)), ((1 - value) / (Node("sum", (ONE, index)) - 1), TRUE)
            )
            yield _supposing(link, reading, {any_entry: shares}).varied(f"{spell(own)} = {spell(value)}")


def _supposing(link: ChainLink, reading: Reading, values: dict[Node, Node], tentative: bool = True) -> Reading:
    span = link.span
    given = (Definition(name, Term.of(body), span, is_value=not body.args) for name, body in values.items())
    words = " and ".join(f"{spell(name)} = {spell(value)}" for name, value in values.items())
    return reading.given(*given).varied(words, tentative)


def _assuming(link: ChainLink, reading: Reading, *nodes: Node) -> Reading:
    added = (Condition(node, spell(node), link.span) for node in nodes)
    return replace(reading, conditions=(*reading.conditions, *added))


def _styles(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    for (first, left), (second, right) in product(link.left.nodes.items(), link.right.nodes.items()):
        if (left, right) != link.nodes and not (first is Parse.TIGHT_DERIVATIVE and _opens_with_one_slope(link)):
            words = " and ".join(filter(None, dict.fromkeys([first, second])))
            escapes = escaped_indices(left + right) > escaped_indices(add(*link.nodes))
            changed = {style for style, new, old in zip((first, second), (left, right), link.nodes) if new != old}
            yield reading.varied(words, escapes or bool(changed & _STRAINED), left=left, right=right)
    for style in dict.fromkeys(style for d in reading.definitions for style in list(d.body.nodes)[1:]):
        yield (styled := reading.varied(style, style in _STRAINED, style=style))
        yield replace(styled, left=link.left.styled(style), right=link.right.styled(style))


def _opens_with_one_slope(link: ChainLink) -> bool:
    """Nobody opens a chain with d/dx x eˣ to mean (d/dx x) eˣ. That reading would approve a forgotten product rule."""
    node, side = link.left.node, link.left.side
    plain = node.op == "diff" and not node.args[0].find("diff") and not re.search(r"\\cdot|\\times|[*·×]", side.text)
    return plain and side is link.chain.sides[0] and not link.chain.resumed


def _bases(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    if any(log.value == ANY_BASE for log in reading.find("log")):
        for base in (base for base in (None, 2, 10) if base != reading.base):
            yield reading.varied(f"log is to base {base or 'e'}", bool(link.log_base), base=base)


def _sizes(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    before, after = (set(reading.free(node)) for node in link.nodes)
    bound = {total.args[1] for total in link.right.node.find(*BINDERS)}
    if after - before or before & bound:  # a sum sign was dropped, or kept for too long
        yield reading.varied("an index has one value", tentative=True, size=1, same_range=True)
    if len({total.args[2:] for total in reading.sums}) > 1 or len(set(reading.lengths.values())) > 1:
        written = {total.args[2:] for total in reading.sums if total.args[2:]}
        in_part = any(first != ZERO and (first != ONE or last.args) for first, last in written)
        differ = in_part or len(written) > 1 or len(set(reading.lengths.values())) > 1
        yield reading.varied("all sums have one range", differ, same_range=True)
    figures = [script for name in reading.names for script in name.value.below]
    figures += [end for total in reading.sums for end in total.args[3:]]
    sizes = {int(figure.value) for figure in figures if figure.op == "number" and 1 < figure.value <= MAX_SIZE}
    named = {*reading.lengths.values(), *reading.counts}
    for size in sorted(sizes, reverse=True) if reading.find(*BINDERS, "transpose") else ():
        denied = bool(named) and (number(size) not in named or any(length.op == "name" for length in named))
        yield reading.varied(f"a sum has {size} terms", denied, size=size)
    if reading.sums and not named:
        yield reading.varied("a sum has 3 terms", tentative=True, size=3)


def _labels(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    """A label is a sign, or it is 0 or 1, and “for a positive example” says which."""
    for name in dict.fromkeys(name for name in reading.names if name.value.stem == "y" and not reading.meaning(name)):
        signs = Node("or", (apply("==", name, -1), apply("==", name, 1)))
        yield _assuming(link, reading, signs).varied(f"{spell(name)} is ±1", tentative=True)
    for label in labels(reading):
        if label not in link.arbitrary and link.right.node.has(label):
            yield _assuming(link, reading, Node("or", (apply("==", label, 0), apply("==", label, 1))))


def _customs(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    """Values that go without saying: I among numbers, the q of p + q = 1, and a label that has left the formula."""
    values = [(IDENTITY, ONE)] if IDENTITY in reading.names and not reading.meaning(IDENTITY) else []
    chances = [name for name in dict.fromkeys(reading.names) if name.value.stem in ("p", "q")]
    if len(chances) == 2 and not reading.free(*chances):
        values += [(name, 1 - other) for other, name in permutations(chances)]
    gone = (label for label in labels(reading) if label not in link.arbitrary and not link.right.node.has(label))
    values += product(gone, (ZERO, ONE))
    targets = [name for name in link.left.node.find("name") if name.value.stem in tuple("ytYT") and name.value.below]
    if targets and (end := link.env.read(link.chain.sides[-1])).nodes and reading.free(end.node):  # the true class
        values += [(y, ONE) for y in targets if not (reading.meaning(y) or link.env.mentions(end.node, y))]
    for name, value in values:
        if not any(link.is_near(known) for known in link.env.about(name) if known.name == name):
            yield _supposing(link, reading, {name: value})


def _means(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    """x̄ is the mean of the x_i, and n is their number."""
    count, undefined = Node("sum", (ONE, ANY_INDEX)), [name for name in reading.names if not reading.meaning(name)]
    counts = set(undefined) & set(COUNTS)  # of two, either may be a slip for the other
    unbounded = any(not total.args[2:] for total in reading.sums)
    values = dict.fromkeys(counts, count) if unbounded and len(counts) == 1 else {}
    named = {*(length for length in reading.lengths.values() if length.op == "name"), *reading.counts}
    for name in undefined:
        sample = symbol(name.value.stem, ANY_INDEX)
        if name == symbol(name.value.stem, accent="bar") and family(sample) in map(family, reading.names):
            values[name] = Node("sum", (sample, ANY_INDEX)) / count
    if values:
        words = (f"{spell(name)} {'counts the terms' if name in counts else 'is a mean'}" for name in values)
        yield _supposing(link, reading, values, tentative=bool(named and counts - named)).varied(" and ".join(words))


def _totals(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    summed = {
        family(name): Node("sum", (name, total.args[1]))
        for total in reading.sums
        for name in total.find("name")
        if name.value.below[-1:] == total.args[1:2] and not reading.meaning(name)
    }
    totals = [apply("==", total, 1) for total in summed.values()]
    denied = cues.UNNORMALISED.search(link.span.nearby)
    for chosen in [*zip(totals[:MAX_ALONE]), totals] if len(totals) == 2 else zip(totals[:MAX_ALONE]):
        customary = not denied and all(total.args[0].args[0].value.stem in WEIGHTS for total in chosen)
        yield _assuming(link, reading, *chosen).varied("weights sum to 1", tentative=not customary)


def _slopes(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    if reading.left.op == "call" and reading.left.value[1] == 1 and reading.left.args[0] in map(symbol, "yao"):
        given, output = reading.left.args[0], Node("call", reading.left.args, (reading.left.value[0], 0))
        words = f"{spell(given)} is the function's output on the right"  # as in code for a backward pass
        yield reading.varied(words, tentative=True, right=reading.right.replace({given: output}))
    if len(link.find("diff")) > 1:
        yield reading.varied("each factor of the chain rule holds the other names fixed", direct=True)
    if link.find("diff"):
        yield reading.varied("names that are not defined are independent", independent=True)


def _others(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    """Something that the note has said may not apply here."""
    subjects = {family(name) for part in link.find("diff") for name in names_in(part.args[0])[:1]}
    inner = [d for d in reading.definitions if not (d.is_value or d.parameters or family(d.name) in subjects)]
    for held in dict.fromkeys([*zip(inner[-MAX_ALONE:]), tuple(inner)]) if subjects and inner else ():
        is_total = not re.search(r"\\partial|∂", link.text)
        yield reading.without(*held).varied(f"{', '.join(spell(d.name) for d in held)} held fixed", is_total)
    plain = {factor for product in link.find("mul") for factor in product.args}
    for known in reading.definitions:
        if known.parameters and known.name in plain:  # a function's letter, used as a factor
            yield reading.without(known).varied(f"{spell(known.name)} is a new name", tentative=True)
        if rival := known.rival:
            words = f"{spell(rival.name)} is as on line {rival.line}"
            yield reading.reaching(link.env, [rival.body.node]).given(rival).varied(words, tentative=True)
    # After “if x > 0” and its formula, words alone may turn to the opposite case.
    otherwise = link.is_otherwise or cues.OTHERWISE.search(link.span.after[:16])
    for condition in reading.conditions[-MAX_ALONE:]:
        if not condition.node.find(*BINDERS) and (otherwise or link.span.number > condition.span.number + 1):
            opposite = reading.without(condition).varied(f"{condition.text} no longer applies", tentative=True)
            yield _assuming(link, opposite, negation(condition.node))


def _facts(link: ChainLink, reading: Reading) -> Iterator[Reading]:
    """What was said of a derivative, though it could not be checked."""
    known = link.env.facts
    facts = {part: known[part] for part in link.find("diff", "call") if part in known}
    for chosen in filter(None, [facts, {part: fact for part, fact in facts.items() if part != link.left.node}]):
        lines = ", ".join(str(fact.side.line) for fact in chosen.values())
        reaching = reading.reaching(link.env, (fact.node for fact in chosen.values()))
        yield reaching.varied(f"line {lines} is right", facts=chosen)
