"""Whether a link is asserted, and in one meaning. If it is not, no counterexample makes it a slip."""

import re
from collections.abc import Iterator

from derive.core.functions import SWITCHES
from derive.core.tree import ZERO, Node, rational, symbol
from derive.notes import cues
from derive.notes.grammar.applied import ORDERS
from derive.notes.grammar.binders import OPTIMA
from derive.notes.link import ChainLink
from derive.notes.spans import NEARBY
from derive.notes.terms import SERIES
from derive.notes.trial import Trial

_SHAPE = re.compile(r"(?>(?:\\left)?[\[(]\s*[^\[\]()+]+\\times[^\[\]()+]+[\])]|\\times|\\cdot|\s)+")
_COMPOSITION = re.compile(r"\\circ[^()]*\)'*\s*(?:\\left)?\(")


def not_asserted(link: ChainLink) -> Iterator[str]:
    span = link.span
    yield cues.quoted(cues.HEDGING, span.context)
    yield cues.quoted(cues.NEXT_IS_WRONG, span.before[-NEARBY:]) or cues.quoted(cues.THAT_IS_WRONG, span.after[:NEARBY])
    if cues.QUOTING.search(span.lead[-NEARBY:]) or span.after.lstrip().startswith(("?", "？")):
        yield "it may be a quotation or a question"
    if link.right.node.find("name"):
        yield cues.quoted(cues.LOOSELY, span.context)
    if link.is_inequality:
        yield "an inequality may rest on something said in words"


def other_meanings(link: ChainLink, failed: list[Trial]) -> Iterator[str]:
    """That it may have, and that no reading has tried."""
    reading = failed[0].reading
    yield link.left.side.doubt or link.right.side.doubt or cues.quoted(cues.SCALE, link.right.side.sequel)
    yield link.in_two_fonts(failed[0].used)
    yield from (reason for notation, reason in link.env.other_meanings.items() if re.search(notation, link.text))
    if _SHAPE.fullmatch(link.left.side.text):
        yield "it may be about shapes"
    if _COMPOSITION.search(link.text):
        yield "∘ may compose functions"
    if link.right.node.op == "name" and rational(link.left.node) is not None:
        yield "it may give the name a value"
    if link.left.node.op == "pow" and link.right.node.op == "matrix" and link.right.node.find("over", "dots"):
        yield "it may name a list"
    if all(node.op == "probability" for node in link.nodes):
        yield "it may be about notation"
    if link.left.node.op in SWITCHES and link.left.node.args == (ZERO,):
        yield "it may be a convention"
    if (columns := link.find("matrix")) and all(map(_may_be_binomial, columns)):
        yield "a column of two may be a binomial coefficient"
    called = {call.value[0] for call in link.find("call")}
    if not link.find("diff") and (both := called & {name.value for name in link.find("name")}):
        yield f"{min(map(str, both))} may be a function or a factor"
    d, parts = symbol("d"), [part for node in link.nodes for part in node.walk()]
    if (
        link.find("mul")
        and d in parts
        and all(part.op == "mul" and part.args[-1] != d for part in parts if d in part.args)
    ):
        yield "d may mark a differential"
    if any(call.value[0].stem.partition(" ")[0] in OPTIMA for call in link.find("call")):
        yield "different objectives may have one optimum"
    if any(call.value[0].stem in ORDERS for call in link.find("call")):
        yield "an order of growth is no value"
    if any(definition.span for trial in failed for definition in trial.used):
        yield cues.quoted(cues.VARYING, link.span.nearby)
    free, bound = set(reading.free(*link.nodes)), {total.args[1] for total in link.find(*SERIES)}
    if free and link.env.speaks_of(cues.EINSTEIN):
        yield "a repeated index may imply a sum"
    for condition in filter(link.is_near, link.env.conditions):
        if (about := set(condition.node.find("name"))) <= bound | free and about - free:
            yield f"{condition.text} is said of the index of a sum"
    # As |x| = x does, unless it spells out its cases, or fails throughout the range that is stated for it.
    in_range = (t for t in failed if any(c.node.op != "==" and link.is_near(c, 1) for c in t.reading.conditions))
    somewhere = any(trial.agreed and not trial.zeros for trial in failed) and all(trial.agreed for trial in in_range)
    if somewhere and not link.right.node.find(*SWITCHES):
        yield "it holds on a part of the domain"


def _may_be_binomial(matrix: Node) -> bool:
    stems = {name.value.stem for name in matrix.find("name")}
    return [len(row.args) for row in matrix.args] == [1, 1] and bool(stems) and stems <= set("ijkdmnrN")
