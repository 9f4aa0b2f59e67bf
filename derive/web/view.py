"""Documents as the data that page/render.js draws. Words and LaTeX are kept apart, so that words stay text."""

from collections.abc import Iterator, Sequence
from typing import Any

from derive.core.tree import Node, is_symbol
from derive.records import Derivation
from derive.tasks.solving.solution import Solution
from derive.web.question import Question
from derive.write import latex
from derive.write.blocks import PLAIN, Block, Chain, Heading, Line, Notation, Phrase, Prose, Table
from derive.write.boxes import Box, row, rows
from derive.write.tex import RELATIONS, Typesetter
from derive.write.wording import translated

Data = dict[str, Any]
_SO = "So {}."
WIDTHS, WIDEST_LEFT = {"desk": 330, "phone": 195}, 75  # points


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
        case Table(cells):
            return {"kind": "table", "rows": [list(map(runs, across)) for across in cells]}
    raise TypeError(f"the page cannot draw a {type(block).__name__}")


def _chain(chain: Chain) -> Data:
    """One with no reasons is a statement, which runs on."""
    if not any(line.reason for line in chain.lines):
        return {"kind": "formula", "formula": _display(chain.left, chain.lines, chain.notation)}
    lines = [
        {"sign": RELATIONS.get(line.relation, ""), "formula": _display(line.node, (), chain.notation)}
        | ({"why": runs(line.reason, chain.notation), "verdict": line.verdict} if line.reason else {})
        for line in (chain.relations() if chain.is_linked else chain.lines)
    ]
    if chain.is_linked:
        return {"kind": "chain", "lines": lines}
    is_wide = Typesetter(chain.notation)(chain.left).width > WIDEST_LEFT
    return {"kind": "chain", "left": _display(chain.left, (), chain.notation), "isWide": is_wide, "lines": lines}


def _display(left: Node, lines: Sequence[Line], notation: Notation) -> Data:
    """LaTeX in rows, for each width of screen."""

    def broken(limit: float) -> list[str]:
        typeset = Typesetter(notation, limit)
        rest = (row(Box(f" {RELATIONS[line.relation]} ", 14), typeset(line.node), lead="{}") for line in lines)
        return [box.tex for box in rows(row(typeset(left), *rest), limit)]

    return {screen: broken(limit) for screen, limit in WIDTHS.items()}


def result(question: Question) -> list[Block]:
    """The answer without its working, and with all that qualifies it. A page of the catalog has none."""
    answer = question.answer
    if not isinstance(answer, Derivation):
        return []
    shown, notation = answer.matrix or answer, answer.formula.notation
    last = shown.steps[-1].node
    notes = [Prose(note, notation) if isinstance(note, Phrase) else note for note in answer.notes]
    if isinstance(answer, Solution):
        values = roots(answer)
        is_listed = len({value.args[0] for value in values}) == len(values)  # one value for each unknown
        has_summary = any(sentence.words == _SO for sentence in answer.conclusion)
        lines = values if values and is_listed else [] if has_summary else [last]
        said = [sentence for sentence in answer.conclusion if sentence.words != _SO or not lines]
        paragraph = [Prose(Phrase(" ".join(["{}"] * len(said)), *said), notation)] if said else []
        return [*(Chain(line, (), notation) for line in lines), *notes, *paragraph]
    if question.verb == "prove":
        return [question.claim(), *notes]
    relation = next((step.relation for step in answer.steps if step.relation != "=="), "==")
    tables = [part for part in answer.opening if isinstance(part, Table) and question.verb == "huffman"]
    given = answer.formula.scope.names(answer.formula.subject)
    named = (Chain(name, (Line(body),), notation) for name, body in stated(answer) if name not in given)
    needed = [chain for chain in named if last.has(chain.left) and chain not in notes]
    where: list[Block] = [Prose(Phrase("where")), *needed] if needed else []
    return [*tables, Chain(shown.left, (Line(last, relation),), notation), *where, *notes]


def stated(answer: Derivation) -> Iterator[tuple[Node, Node]]:
    """Each equation with a name on its left that is stated, and not derived: "Write z = Wx + b"."""
    blocks = answer.blocks()
    pieces = (piece for block in blocks if isinstance(block, Prose) for piece in block.phrase.pieces())
    equations = [piece.args for piece in pieces if isinstance(piece, Node) and piece.op == "=="]
    for chain in blocks:
        if isinstance(chain, Chain) and [line.reason for line in chain.lines] == [None]:
            equations.append((chain.left, chain.lines[0].node))
    return ((left, right) for left, right in equations if is_symbol(left) and right.op != "tuple")


def roots(solution: Solution) -> list[Node]:
    """An equation for each value, as it is shown: in the sentence that sums up, or else in the last line."""
    summary = [sentence for sentence in solution.conclusion if sentence.words == _SO]
    said = [piece for sentence in summary for piece in sentence.pieces() if isinstance(piece, Node)]
    lines = said or [(solution.matrix or solution).steps[-1].node]
    parts = (part for line in lines for part in (line.args if line.op in ("or", "and") else [line]))
    return list(parts) if solution.answers else []
