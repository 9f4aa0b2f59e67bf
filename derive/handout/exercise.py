"""A derivation as an exercise: its question alone, its answer alone, or with gaps to fill."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from derive.core.errors import DeriveError, did_you_mean
from derive.core.tree import IMPLIED, IMPLIES, Node, apply, free_names, is_symbol, name_of
from derive.read.claim import Claim
from derive.read.equations import MAXIMUM, Question
from derive.records import Derivation, Formula
from derive.tasks.solving.solution import Solution
from derive.write.blocks import Block, Chain, Line, Phrase, Prose, at_sign, listed

HIDDEN = ("answers", "steps", "lines", "reasons")
_UNKNOWN = Node("unknown")  # a question mark
_LINE, _REASON, _SIDE = (Node("blank", value=length) for length in (7, 5, 3))  # rules to write on, in units of 2 em
_STRONGEST = ("~", "<", ">", "succ", "prec", "<=", ">=", "succeq", "preceq", IMPLIES, IMPLIED)


def hidden(words: str | Iterable[str]) -> frozenset[str]:
    """What is to be hidden, from such as "steps, reasons" or "none"."""
    found = frozenset((words if isinstance(words, str) else " ".join(words)).lower().replace(",", " ").split())
    for word in sorted(found - {*HIDDEN, "none"}):
        raise DeriveError(f"what can be hidden is {', '.join(HIDDEN)} or none, not {word}{did_you_mean(word, HIDDEN)}")
    return found - {"none"}


# Each question is stated from what the author wrote, since the names that a derivation brings in give its method away.


def asking_for(derivation: Derivation) -> list[Block]:
    """dy/dx = ?"""
    formula = derivation.formula

    def as_asked(left: Node) -> Node:
        if left.op in ("diff", "nabla"):
            return Node(left.op, (as_asked(left.args[0]), *left.args[1:]), left.value)
        return formula.subject if _stems([left]) & _brought_in(derivation) and not is_symbol(left) else left

    sign = "~" if any(step.relation == "~" for step in derivation.steps) else "=="
    return _stated(formula, [Chain(as_asked(derivation.left), (Line(_UNKNOWN, sign),), formula.notation)])


def _brought_in(derivation: Derivation) -> set[str]:
    """The letters that get a meaning on the way, as in "where p = σ(z)"."""
    lefts = []
    for block in derivation.chains():
        if isinstance(block, Chain):
            lefts.append(block.left)
        else:
            lefts += [node.args[0] for node in _nodes(block) if node.op == "=="]
    return {name_of(left).stem for left in lefts if is_symbol(left)} - _stems(_parts(derivation.formula))


def asking_to_prove(claim: Claim) -> list[Block]:
    chain = _chain(claim.formula, claim.sides[0], *zip(claim.relations, claim.sides[1:]))
    return _stated(claim.formula, [Prose(Phrase("Prove that")), chain])


def asking_to_solve(question: Question) -> list[Block]:
    formula, notation = question.formula, question.formula.notation
    written = {name.value: name for part in _parts(formula) for name in part.find("name")}
    unknowns = [written.get(name, Node("name", value=name)) for name in question.unknowns]
    equations = [_chain(formula, own.args[0], ("==", own.args[1])) for own in question.equations]
    task = Phrase("Maximise" if question.sense == MAXIMUM else "Minimise" if question.sense else "Solve")
    objective, shown = question.objective, list[Block]()
    if objective and is_symbol(objective):
        task = Phrase("{} {}", task, objective)
    elif objective:
        shown.append(_chain(formula, objective))
    if unknowns:
        task = Phrase("{} over {}" if objective else "{} for {}", task, listed(unknowns))
    if objective and equations:
        shown.append(Prose(Phrase("subject to")))
    words = "{}" if shown and isinstance(shown[0], Prose) else "{}:" if shown or equations else "{}."
    return _stated(formula, [Prose(Phrase(words, task), notation), *shown, *equations])


def _parts(formula: Formula) -> tuple[Node, ...]:
    return formula.subject, *formula.scope.definitions.values()


def _stated(formula: Formula, question: list[Block]) -> list[Block]:
    return [*replace(formula, restatement=()).definitions(), *question, *formula.assumptions()]


def _chain(formula: Formula, left: Node, *lines: tuple[str, Node]) -> Chain:
    """With ∇ where the author wrote it."""

    def written(node: Node) -> Node:
        if (node := node.map(written)).op != "diff" or not formula.nabla:
            return node
        is_twice = node.args[0].op == "nabla" and node.args[0].args[1] == node.args[1]
        return Node("nabla", node.args[0].args, 2) if is_twice else Node("nabla", node.args, 1)

    return Chain(written(left), tuple(Line(written(node), sign) for sign, node in lines), formula.notation)


def answered(question: list[Block], derivation: Derivation) -> list[Block]:
    """`question` with its answer, and no working. One in names of the derivation's own needs its lemmas too."""
    last, named = derivation.steps[-1].node, [note for note in derivation.notes if isinstance(note, Chain)]
    known = _stems(node for block in (*question, *named) for node in _nodes(block))
    unknown = (_brought_in(derivation) | _stems(derivation.formula.scope.definitions)) - known
    if _stems([last]) & unknown:
        return without_steps(derivation.blocks())
    alone = replace(derivation, lemmas=(), lead_in=None)
    if isinstance(alone, Solution):
        alone = replace(alone, checks=(), conclusion=(), notes=(*alone.notes, *alone.conclusion))
    chain, *notes = without_steps(alone.chains())
    assert isinstance(chain, Chain)
    notes = [block for block in notes if not isinstance(block, Prose) or not _stems(_nodes(block)) & unknown]
    if isinstance(alone, Solution):
        is_partial = len(alone.answers) > 1 and last.op != "or"  # then the conclusion lists them all
        answer: list[Block] = [] if is_partial else [Prose(Phrase("The answer is")), _relation(last, chain)]
        return [*question, *answer, *notes]
    place = next(k for k, block in enumerate(question) if _UNKNOWN in _nodes(block))
    return [*question[:place], replace(chain, left=next(_nodes(question[place]))), *notes, *question[place + 1 :]]


def _relation(node: Node, chain: Chain) -> Chain:
    left, sign, right = at_sign(node)
    return Chain(left, (Line(right, sign, verdict=chain.lines[-1].verdict),), chain.notation)


def _nodes(block: Block) -> Iterator[Node]:
    if isinstance(block, Chain):
        yield from (block.left, *(line.node for line in block.lines))
    elif isinstance(block, Prose):
        yield from (piece for piece in block.phrase.pieces() if isinstance(piece, Node))


def _stems(nodes: Iterable[Node]) -> set[str]:
    return {name_of(name).stem for node in nodes for name in free_names(node) if name.op != "index"}


def without_steps(blocks: Iterable[Block]) -> list[Block]:
    """Each derivation as its first side and its last."""

    def direct(chain: Chain) -> Chain:
        relations, last = {line.relation for line in chain.lines}, chain.lines[-1]
        relation = next((sign for sign in _STRONGEST if sign in relations), last.relation)
        verdict = "sampled" if any(line.verdict == "sampled" for line in chain.lines) else last.verdict
        return replace(chain, lines=(Line(last.node, relation, verdict=verdict),))

    return [direct(block) if _is_worked(block) else block for block in blocks]  # type: ignore[arg-type]


def _is_worked(block: Block) -> bool:
    return isinstance(block, Chain) and any(line.reason for line in block.lines)


def with_gaps(blocks: Iterable[Block], hide: Collection[str]) -> list[Block]:
    """A blank for each reason, or for each line between a derivation's first side and its last."""

    def gapped(chain: Chain) -> Chain:
        lines = list(chain.lines)
        for k, line in enumerate(lines):
            if "reasons" in hide and line.reason:
                lines[k] = line = replace(line, reason=Phrase("{}", _REASON))
            if "lines" in hide and k < len(lines) - 1 and line.node != chain.left:
                lines[k] = replace(line, node=apply(at_sign(line.node)[1], _SIDE, _SIDE) if chain.is_linked else _LINE)
        return replace(chain, lines=tuple(lines))

    return [gapped(block) if _is_worked(block) else block for block in blocks]  # type: ignore[arg-type]
