"""Documents as the data that page/render.js draws. Words and LaTeX are kept apart, so that words stay text."""

from collections.abc import Sequence
from typing import Any

from derive.core.tree import Node
from derive.records import Derivation
from derive.tasks.solving.solution import Solution
from derive.web.question import Question
from derive.write import latex
from derive.write.blocks import PLAIN, Block, Chain, Heading, Line, Notation, Phrase, Prose, Table
from derive.write.tex import RELATIONS, Typesetter
from derive.write.wording import translated

Data = dict[str, Any]
WIDEST, WIDEST_LEFT = 300, 75  # points; wider fractions and brackets are set so that a line can break in them


def runs(phrase: Phrase, notation: Notation = PLAIN) -> list[str | Data]:
    pieces = filter(None, phrase.pieces())
    return [{"tex": latex.inline(piece, notation)} if isinstance(piece, Node) else piece for piece in pieces]


def drawn(blocks: Sequence[Block]) -> list[Data]:
    return list(map(_block, blocks))


def _block(block: Block) -> Data:
    match block:
        case Chain():
            return _chain(block)
        case Prose(phrase, notation):
            return {"kind": "prose", "runs": runs(phrase, notation)}
        case Heading(title):
            return {"kind": "heading", "runs": [translated(title)]}
        case Table(rows):
            return {"kind": "table", "rows": [list(map(runs, row)) for row in rows]}
    raise TypeError(f"the page cannot draw a {type(block).__name__}")


def _chain(chain: Chain) -> Data:
    typeset = Typesetter(chain.notation, WIDEST)
    lines = [
        {"sign": RELATIONS.get(line.relation, ""), "tex": typeset(line.node).tex}
        | ({"why": runs(line.reason, chain.notation), "verdict": line.verdict} if line.reason else {})
        for line in (chain.relations() if chain.is_linked else chain.lines)
    ]
    if chain.is_linked:
        return {"kind": "chain", "left": "", "wide": False, "lines": lines}
    left = typeset(chain.left)
    return {"kind": "chain", "left": left.tex, "wide": left.width > WIDEST_LEFT, "lines": lines}


def result(question: Question) -> list[Block]:
    """The answer without its working, and with all that qualifies it. A page of the catalog has none."""
    answer = question.answer
    if not isinstance(answer, Derivation):
        return []
    shown, notation = answer.matrix or answer, answer.formula.notation
    last = shown.steps[-1].node
    if isinstance(answer, Solution):
        is_whole = len(answer.answers) == 1 or (answer.answers and last.op == "or")
        sentences: list[Block] = [Prose(sentence, notation) for sentence in answer.conclusion]
        return [Chain(last, (), notation), *sentences] if is_whole else sentences
    notes = [Prose(note, notation) if isinstance(note, Phrase) else note for note in answer.notes]
    if question.verb == "prove":
        return [question.claim(), *notes]
    relation = next((step.relation for step in answer.steps if step.relation != "=="), "==")
    return [Chain(shown.left, (Line(last, relation),), notation), *notes]
