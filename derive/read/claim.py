"""A claim: sides with =, an inequality or ⪰ between them, after any definitions and before any conditions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from derive.core.errors import DeriveError
from derive.core.kinds import FUNCTION
from derive.core.tree import Name, Node, apply, is_letter, scripts
from derive.read import conventions
from derive.read.source import read
from derive.read.tokens import CLOSERS, OPENERS, Token, tokenize
from derive.read.vocabulary import BUILT_IN, KEYWORDS, Word
from derive.records import Formula

_RELATIONS = {"=": "=="} | {sign: sign for sign in "== < <= > >= succ succeq prec preceq".split()}
_SENTENCE_ENDS = (";", "\n", "\\\\")
_IN_A_BOUND = (*_RELATIONS, "number", "word", "name", "accent", "_", "{", "}", "-")


@dataclass(frozen=True)
class Claim:
    """`formula` has the definitions and the assumptions. Each of the `relations` stands between two of the `sides`."""

    formula: Formula
    sides: tuple[Node, ...]
    relations: tuple[str, ...]

    def links(self) -> Iterator[tuple[Node, str, Node]]:
        return zip(self.sides, self.relations, self.sides[1:])


def read_claim(source: str, assume: str | None = None, functions: Mapping[str, Word] = BUILT_IN) -> Claim:
    """The sides are read as the terms of one formula, so that a name means the same in all of them."""
    if not isinstance(source, str):
        raise DeriveError(
            f"a claim is text or LaTeX, such as 'tanh(x) = 2 sigmoid(2x) - 1', not {type(source).__name__}"
        )
    tokens = tokenize(source)
    start, signs, end = _claim_in(source, tokens)
    cuts = [(start, start, "("), *((*_span(source, sign), ")-(") for sign in signs), (end, end, ")")]
    text, origins = _edited(source, cuts)
    for (_, first, _), (last, _, _) in pairwise(cuts):
        if not source[first:last].strip(" &$\n"):
            raise DeriveError("a side of this claim is missing", source, first)
    try:
        formula = _without_lost_functions(_with_deltas(_with_entropies(_with_laws(read(text, assume, (), functions)))))
    except DeriveError as error:
        if error.source != text:
            raise
        raise DeriveError(error.message, source, origins[min(error.position, len(text))]) from None
    if formula.subject.op != "add" or len(formula.subject.args) != len(signs) + 1:
        raise DeriveError("the claim must come last, after any definitions, as in y = x^2; y >= 0", source, start)
    first_side, *others = formula.subject.args
    sides = (first_side, *(side.args[0] for side in others))
    return Claim(formula, sides, tuple(_RELATIONS[sign.kind] for sign in signs))


def _claim_in(source: str, tokens: list[Token]) -> tuple[int, list[Token], int]:
    """Its start, its signs and its end. A bound after a comma, as in `..., x > 0`, is a condition."""
    statements = [(start, part, end) for start, part, end in _statements(tokens) if _signs(part)]
    if not statements:
        raise DeriveError("a claim needs =, an inequality or ⪰ between two sides", source, 0)
    while len(statements) > 1 and _is_condition(statements[-1][1], statements[-2][1]):
        statements.pop()
    start, part, end = statements[-1]
    return start, _signs(part), len(re.sub(r"(\\text\w*\{\s*)?$", "", source[:end]))


def _statements(tokens: list[Token]) -> Iterator[tuple[int, list[Token], int]]:
    """Up to "where" or "for". Each has its own break as its last token, and of a bracket only the opener."""
    part: list[Token] = []
    depth, start = 0, 0
    for token, after in pairwise([*tokens, tokens[-1]]):
        is_last = token.kind == "end" or KEYWORDS.get(token.text, token.kind) in ("where", "if")
        goes_on = token.kind in ("\n", "\\\\") and after.kind in ("&", *_RELATIONS)
        if depth <= 0 and (is_last or token.kind in (*_SENTENCE_ENDS, ",", ".")) and not goes_on:
            yield start, [*part, token], token.position
            part, start = [], token.position + len(token.text)
            if is_last:
                return
        elif depth <= 0:
            part.append(token)
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
    yield start, [*part, tokens[-1]], tokens[-1].position  # a bracket was left open, as the parser will say


def _signs(statement: list[Token]) -> list[Token]:
    return [token for token in statement if token.kind in _RELATIONS]


def _is_condition(statement: list[Token], before: list[Token]) -> bool:
    is_bound = all(token.kind in _IN_A_BOUND for token in statement[:-1]) and _signs(statement)[0].kind != "="
    is_defined = before[0].text == statement[0].text and before[1].kind == "="
    return is_bound and before[-1].kind == "," and not is_defined


def _span(source: str, sign: Token) -> tuple[int, int]:
    """With the line break and the & of an aligned chain."""
    start = len(re.sub(r"(\\\\|[\s&])*$", "", source[: sign.position]))
    found = re.compile(r"(\\[a-zA-Z]+|[<>=:]=|.)\s*&?").match(source, sign.position)
    assert found
    return start, found.end()


def _edited(source: str, cuts: list[tuple[int, int, str]]) -> tuple[str, list[int]]:
    """The text with each span replaced, and for each of its characters the place that it came from."""
    text, origins, done = "", list[int](), 0
    for start, end, new in [*cuts, (len(source), len(source), "")]:
        text += source[done:start] + new
        origins += [*range(done, start), *[start] * len(new)]
        done = end
    return text, [*origins, len(source)]


def _with_laws(formula: Formula) -> Formula:
    """The p of Σ_x p(x) is a distribution, though nothing else in the claim may speak of chance."""
    parts = [part for node in (formula.subject, *formula.scope.definitions.values()) for part in node.walk()]
    summed = {part.args[1] for part in parts if part.op == "sum"}
    calls = [part for part in parts if part.op == "call" and part.value[0].stem in conventions.PROBABILITIES]
    laws = {call.value[0] for call in calls if call.args[0] in summed}
    changes = {
        call: Node("probability", (apply("tuple", *call.args), Node("tuple")), call.value[0])
        for call in calls
        if call.value[0] in laws and not call.value[1]
    }
    return formula.substituted(changes)


def _with_entropies(formula: Formula) -> Formula:
    """Likewise the H of H(X) is the entropy."""
    calls = [call for call in formula.subject.find("call") if call.value == (Name("H"), 0)]
    of_capitals = [call for call in calls if all(conventions.is_capital(arg) for arg in call.args)]
    return formula.substituted(
        {call: apply("entropy", apply("tuple", *call.args), Node("tuple")) for call in of_capitals}
    )


def _with_deltas(formula: Formula) -> Formula:
    """δ_ij is Kronecker's, unless the claim defines it."""
    names = [name for node in (formula.subject, *formula.scope.definitions.values()) for name in node.find("name")]
    deltas = [
        name for name in names if name.value.stem == "delta" and list(map(is_letter, scripts(name))) == [True] * 2
    ]
    if any(name.value.stem == "delta" for name in formula.scope.definitions):
        return formula
    return formula.substituted({name: Node("delta", tuple(sorted(scripts(name), key=repr))) for name in deltas})


def _without_lost_functions(formula: Formula) -> Formula:
    """A p or an H that is no longer called is not said to be a function."""
    scope = formula.scope
    called = {call.value[0] for node in (formula.subject, *scope.definitions.values()) for call in node.find("call")}
    kinds = {name: kind for name, kind in scope.kinds.items() if kind != FUNCTION or name.value in called}
    return replace(formula, scope=replace(scope, kinds=kinds))
