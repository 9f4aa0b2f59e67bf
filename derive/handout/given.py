"""Definitions and assumptions that are stated once, and hold until their section ends.

They are carried as the author's own text, and put before each later question that uses their names.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from derive.catalog.functions import VOCABULARY
from derive.core.errors import DeriveError
from derive.core.tree import Name, Node, free_names, is_letter
from derive.read.assumptions import read_assumptions
from derive.read.context import Context
from derive.read.text import parser_for
from derive.read.tokens import CLOSERS, OPENERS, tokenize
from derive.read.variables import variable_name
from derive.write.blocks import Block, Insert, Phrase, Prose

Section = tuple[Hashable, ...]  # with those that hold it, from the outermost
_GOAL = re.compile(r"\\(?:arg|underset|forall)|\\(?:min|max)(?![a-zA-Z])")  # only the solver's reader knows these


class Statement(NamedTuple):
    text: str
    names: tuple[Name, ...]  # the one that it defines, or those of which it assumes something
    section: Section = ()


@dataclass
class Givens:
    definitions: list[Statement] = field(default_factory=list)
    assumptions: list[Statement] = field(default_factory=list)
    shown: list[tuple[Block, Section]] = field(default_factory=list)

    def enter(self, section: Section) -> None:
        """Forget what was given in sections that have ended."""
        held = {section[:depth] for depth in range(len(section) + 1)}
        self.definitions = [given for given in self.definitions if given.section in held]
        self.assumptions = [given for given in self.assumptions if given.section in held]
        self.shown = [(block, place) for block, place in self.shown if place in held]

    def add(self, source: str, assume: str, defined: Iterable[Node], blocks: list[Block], section: Section) -> None:
        """`defined` has the names that the reader found defined, none of which may be lost."""
        self.definitions += [found._replace(section=section) for found in definitions_in(source)]
        for name in defined:
            if not any(_meet([name.value], given.names) for given in self.definitions):
                raise DeriveError(
                    f"{name.value} cannot be carried on; define it on a line of its own, as name = formula"
                )
        self.assumptions += [found._replace(section=section) for found in _assumptions(assume)]
        self.shown += [(block, section) for block in blocks]

    def defines(self, text: str) -> bool:
        return any(str(given.names[0]) == text for given in self.definitions)

    def needed(self, source: str, is_equation: bool = False) -> tuple[str, list[str]]:
        """The text to go before `source`, and the assumptions. A name's latest definition is the one that counts."""
        if not self.definitions and not self.assumptions:
            return "", []
        own = definitions_in(source)[: -1 if is_equation else None]
        latest = {_key(found.names[0]): found for found in [*self.definitions, *own]}
        unused = [found for found in latest.values() if found not in own]
        declared = [name for given in (*self.definitions, *self.assumptions) for name in given.names]
        names = _names(source, declared) or declared
        waiting = [*unused, *self.assumptions]
        while used := [given for given in waiting if _meet(given.names, names)]:
            waiting = [given for given in waiting if given not in used]
            names = [*names, *(name for given in used for name in _names(given.text, declared))]
        before = "".join(f"{given.text};\n" for given in unused if given not in waiting)
        return before, [given.text for given in self.assumptions if given not in waiting]

    def news(self, blocks: list[Block]) -> list[Block]:
        """Those that say something that was not given."""
        said = {fact for block, _ in self.shown for fact in _facts(block)}
        return [block for block in blocks if not _facts(block) <= said]


def _facts(block: Block) -> set[object]:
    """A sentence such as "Assuming a, b and c." is three."""

    def items(term: Insert) -> Iterator[Insert]:
        if isinstance(term, Phrase) and re.fullmatch(r"(\{\}|, | and )+", term.words):
            yield from (item for own in term.terms for item in items(own))
        else:
            yield term

    if isinstance(block, Prose) and len(block.phrase.terms) == 1:
        return {(block.phrase.words, item) for item in items(block.phrase.terms[0])}
    return {block}


def _key(name: Name) -> tuple[str, str, tuple[object, ...]]:
    """What y_i and y_k share, and y_1 and y_2 do not."""
    return name.stem, name.accent, tuple(None if is_letter(script) else script for script in name.below + name.above)


def _meet(these: Collection[Name], those: Collection[Name]) -> bool:
    """Whether a name of one may be a name of the other, an entry of it, or its derivative."""
    return any(
        (stem, accent.replace("prime", "")) == (other_stem, other_accent.replace("prime", ""))
        and all(a == b or None in (a, b) for a, b in zip(scripts, others))
        for stem, accent, scripts in map(_key, these)
        for other_stem, other_accent, others in map(_key, those)
    )


def _names(source: str, declared: Collection[Name]) -> list[Name]:
    """No names where it cannot be read, which is for the task to report."""
    text, context = _GOAL.sub(" ", source), Context(VOCABULARY, set(declared), strict=False)
    try:
        return [use.name for use in parser_for(text, tokenize(text), context).usage.uses.values()]
    except DeriveError:
        return []


def _pieces(source: str) -> Iterator[tuple[int, int | None]]:
    """Where each stretch between the breaks outside all brackets starts, and where its first = is."""
    depth, start, equals = 0, 0, None
    for token in tokenize(source):
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
        if depth == 0 and token.kind == "=" and equals is None:
            equals = token.position
        if token.kind == "end" or (depth == 0 and (token.kind in (";", ",", "\n", "\\\\") or token.text == "where")):
            yield start, equals
            start, equals = token.position + len(token.text), None


def definitions_in(source: str) -> list[Statement]:
    """Each runs to the start of the next, and so has any condition that follows it."""
    try:
        heads = [(start, _head(source[start:equals])) for start, equals in _pieces(source) if equals is not None]
    except DeriveError:
        return []
    found = [(start, name) for start, name in heads if name]
    ends = [*(start for start, _ in found[1:]), len(source)]
    texts = (re.sub(r"(?:[\s;,.]|\\\\|where)+$", "", source[start:end]) for (start, _), end in zip(found, ends))
    return [Statement(text.strip(), (name,)) for text, (_, name) in zip(texts, found)]


def _head(left: str) -> Name | None:
    """The f of f(x), and nothing for a side of an equation."""
    text = re.sub(r"(?<![{^])\([^()]*\)[\s&]*$", "", left).strip(" &\n")
    try:
        return variable_name(text)
    except DeriveError:
        return None


def _assumptions(source: str) -> Iterator[Statement]:
    """A comma ends one if both sides of it can be read, as they cannot in `a, b > 0`."""
    done = 0
    for start, _ in list(_pieces(source))[1:]:
        if (names := _assumed(text := source[done:start].strip(" ,;\n"))) and _assumed(source[start:]):
            yield Statement(text, names)
            done = start
    if text := source[done:].strip(" ,;\n"):
        yield Statement(text, _assumed(text) or tuple(_names(text, ())))


def _assumed(text: str) -> tuple[Name, ...]:
    context = Context(VOCABULARY, matrices=True)
    try:
        read_assumptions(text, context)
    except DeriveError:
        return ()
    return tuple(name.value for node in (*context.kinds, *context.conditions) for name in free_names(node))
