"""What a note has said so far: its definitions, the values that it gave, and its conditions."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from derive.core.functions import sigmoid
from derive.core.tree import BINDERS, Name, Node, add, family, negation, number, scripts, symbol
from derive.notes import cues
from derive.notes.chains import Side
from derive.notes.declarations import Declaration
from derive.notes.grammar import entry, softmax
from derive.notes.spans import Span
from derive.notes.terms import Term, read_term
from derive.read.conventions import is_bold
from derive.write.plain import Speller

# These bound the work on one link, so that a note takes time in proportion to its length.
MAX_DEFINITIONS = 48  # that one link may rest on
MAX_RELATIVES = 12  # of x_1, x_2, ..., the latest that a sum can draw on
MAX_CONDITIONS = 24  # and as many facts
SIGMA, IDENTITY = symbol("sigma"), symbol("I")
_UNSPECIFIED = "…"  # the text of a formula that the note does not give
ANY_INDEX = symbol("k'")  # no note can spell it

spell = Speller()
CONSTANTS = {"e": symbol("e"), r"\pi": symbol("pi"), "π": symbol("pi")}  # as names, which a note may make them

Head = tuple[Node, tuple[Node, ...]]  # a name and its parameters


@dataclass(eq=False)
class Definition:
    """One that `is_value`, such as z = 0, may be a passing condition, so links are tried with it and without."""

    name: Node
    body: Term
    span: Span | None  # None for σ, which needs no definition
    parameters: tuple[Node, ...] = ()
    is_value: bool = False
    doubt: str = ""
    rival: Definition | None = None  # an earlier one that may still be meant
    section: int = -1  # the last in which it was seen to be in force
    confirmed: bool = False
    is_conclusion: bool = False

    @property
    def line(self) -> int:
        return self.body.side.line

    @property
    def place(self) -> tuple[int, int]:
        """Its order in the note, which may be in several files."""
        return self.span.number if self.span else -1, self.line

    @property
    def text(self) -> str:
        return f"{spell(self.name)} = {spell(self.body.node)}"

    @property
    def subjects(self) -> set[Hashable]:
        return {family(self.name)}

    @property
    def is_partial(self) -> bool:
        """Whether it is known to be less than the whole truth."""
        return self.doubt not in ("", self.body.side.doubt)

    def confirm(self, span: Span) -> None:
        """A link that holds by it shows that it is still meant."""
        self.confirmed, self.section = True, span.section


@dataclass(frozen=True)
class Condition:
    node: Node
    text: str
    span: Span
    is_conclusion: bool = False

    @property
    def subject(self) -> Hashable:
        """A later condition on the same subject replaces it, as x < 0 does x > 0."""
        return frozenset(names_in(self.node)), bool(self.node.find(*BINDERS))

    @property
    def subjects(self) -> set[Hashable]:
        return set(map(family, names_in(self.node)))

    def negated(self) -> Condition:
        opposite = negation(self.node)
        return Condition(opposite, spell(opposite), self.span)


Given = Definition | Condition


def names_in(node: Node) -> list[Node]:
    """Those of functions too."""
    return [part if part.op == "name" else Node("name", value=part.value[0]) for part in node.find("name", "call")]


def is_delta(node: Node) -> bool:
    return node.op == "delta" or (node.op == "name" and family(node) == ("delta", "", 2, 0))


def _function_of(label: str, *parts: Node) -> Node:
    """An unspecified one. What holds for it holds whatever the note meant."""
    inner = [Node("call", (part,), (Name(f"{label}, part {k + 2},"), 0)) for k, part in enumerate(parts[1:])]
    return Node("call", (add(*parts[:1], *inner),), (Name(label), 0))


def head_of(node: Node) -> Head | None:
    """What `y` or `f(x, z)` would define."""
    if node.op == "name":
        return node, ()
    plain = len({arg for arg in node.args if arg.op == "name"}) == len(node.args)
    return (Node("name", value=node.value[0]), node.args) if node.op == "call" and plain and not node.value[1] else None


@dataclass
class Environment:
    text: str  # of the whole note
    is_sigmoid: bool = True  # whether σ is, where no formula defines it
    other_meanings: dict[str, str] = field(default_factory=dict)  # notation that this section redefines, and why
    kinds: dict[Hashable, Declaration] = field(default_factory=dict)  # by family and boldness
    lengths: dict[Hashable, Node] = field(default_factory=dict)  # of each declared axis, as (family, place)
    arbitrary: dict[int, set[Node]] = field(default_factory=dict)  # by sentence, the names of its “for all”
    families: dict[Hashable, dict[tuple[Node, int, bool], Definition]] = field(default_factory=dict)
    variables: set[Name] = field(default_factory=set)
    functions: set[Name] = field(default_factory=lambda: {SIGMA.value})
    in_use: set[Hashable] = field(default_factory=set)  # the families of the names in definitions
    unread: set[Hashable] = field(default_factory=set)  # the families of names whose formulas could not be read
    remarked: dict[Hashable, int] = field(default_factory=dict)  # the last sentence with words on such a name
    last_used: dict[Hashable, Span] = field(default_factory=dict)  # of each family of names
    last_value: int = -1  # the sentence in which a value was last given
    conditions: deque[Condition] = field(default_factory=lambda: deque(maxlen=MAX_CONDITIONS))
    facts: dict[Node, Term] = field(default_factory=dict)  # what was said of ∂L/∂y where it could not be checked
    counters: set[Node] = field(default_factory=lambda: {*map(symbol, "ijk"), ANY_INDEX})

    def __post_init__(self) -> None:
        self.sigmoid = Definition(SIGMA, Term.of(sigmoid(symbol("#"))), None, (symbol("#"),))
        self.speaks_of = cache(lambda cue: bool(cue.search(self.text)))

    def read(self, side: Side, condition: bool = False) -> Term:
        term = read_term(side, (self.variables, self.functions), condition)
        self.counters.update(total.args[1] for node in term.nodes.values() for total in node.find(*BINDERS))
        return term

    def declare(self, declaration: Declaration) -> None:
        if not (name := CONSTANTS.get(declaration.name) or self._name(declaration.name)):
            return
        span = declaration.span
        match declaration.kind:
            case "arbitrary":
                self.arbitrary.setdefault(span.sentence, set()).add(name)
            case "remark":
                self.remarked[family(name)] = span.sentence
            case "described":
                self._describe(name, declaration.words, span)
            case "new":
                if any(known.span and known.span.sentence < span.sentence for known in self.about(name)):
                    self.revise(name, span)
            case "dependent":
                variables = list(filter(None, map(self._name, declaration.axes)))
                if variables and not self.formula_for((name, ())):
                    self.depend(name, variables, span)
            case _:
                self._declare_kind(name, declaration)

    def _describe(self, name: Node, words: str, span: Span) -> None:
        """A letter has its customary meaning unless words give it another."""
        if name == SIGMA:
            if cues.NOT_SIGMOID.search(words) or cues.SIGMOID.search(words):
                self.is_sigmoid = not cues.NOT_SIGMOID.search(words)
            elif cues.ACTIVATION.search(words) or not self.speaks_of(cues.SIGMOID):
                self.is_sigmoid = False
        elif not cues.CUSTOMARY.search(words):
            if name in CONSTANTS.values():
                self.variables.add(name.value)
            elif is_delta(name) and not self.formula_for((name, ())):
                self.depend(name, [symbol("δ′", *name.value.below)], span)

    def depend(self, name: Node, parts: list[Node], span: Span, parameters: tuple[Node, ...] = ()) -> None:
        """All that is known of `name` is that it is some function of `parts`."""
        line = span.lines[0]
        body = Term.of(_function_of(f"that gives {name.value} on line {line}", *parts), Side(_UNSPECIFIED, line))
        self.define(Definition(name, body, span, parameters, section=span.section))

    def revise(self, name: Node, span: Span, *inputs: Node) -> None:
        """The name gets a meaning that cannot be read. It may depend on `inputs`, and on all that the old one did."""
        old = next((known for known in self.about(name) if known.name == name and not known.is_value), None)
        self.forget(name)
        self.is_sigmoid &= name != SIGMA
        if old:
            parts = old.body.node.find("name") if old.body.side.text == _UNSPECIFIED else [old.body.node]
            self.depend(name, list(dict.fromkeys([*parts, *inputs]))[:MAX_RELATIVES], span, old.parameters)

    def _declare_kind(self, name: Node, declaration: Declaration) -> None:
        old = self.kinds.get(key := (family(name), is_bold(name.value)))
        if not (old and old.kind == declaration.kind and old.axes and not declaration.axes):
            self.kinds[key] = declaration
        entries = family(entry(name, *[ANY_INDEX] * len(declaration.axes)))
        for place, axis in enumerate(declaration.axes, len(name.value.below)):
            if (length := self._length(axis)) and (length.op == "name" or not scripts(name)):  # b_1, b_2 are one family
                self.lengths[entries, place] = length

    def declaration(self, name: Node) -> Declaration | None:
        """A plain x is seldom the bold vector x, but a plain A may well be the bold matrix."""
        own, other = (self.kinds.get((family(name), bold)) for bold in (is_bold(name.value), not is_bold(name.value)))
        return own or (other if other and other.kind == "matrix" and other.axes else None)

    def shape(self, name: Node) -> tuple[Node, ...] | None:
        """Its declared lengths, if all are known."""
        said = self.declaration(name)
        lengths = [self._length(axis) for axis in said.axes if axis != "1"] if said else []
        return tuple(filter(None, lengths)) if all(lengths) else None

    def _length(self, axis: str) -> Node | None:
        return number(int(axis)) if axis.isdecimal() and len(axis) < 10 else self._name(axis)

    def _name(self, text: str) -> Node | None:
        term = self.read(Side(text))
        return term.node if term.nodes and term.node.op == "name" else None

    def define(self, definition: Definition) -> None:
        name = definition.name
        if not (name.value.below or definition.parameters) and (entries := _entries(definition.body.node)):
            self.forget(name)
            self.families.pop(family(entry(name, number(1))), None)
            for index, part in entries.items():
                self.define(replace(definition, name=entry(name, index), body=Term.of(part, definition.body.side)))
            return
        members = self.families.setdefault(family(name), {})
        key = name, len(definition.parameters), definition.is_value
        for old in key, (name, 0, True):
            members.pop(old, None)
        members[key] = definition
        self.last_value = definition.span.sentence if definition.is_value and definition.span else self.last_value
        self.variables.add(name.value)
        self.in_use.update(map(family, names_in(definition.body.node)))
        if definition.parameters:
            self.functions.add(name.value)
        elif not definition.is_value and name != SIGMA:
            self.functions.discard(name.value)
        if not definition.is_value:
            self.facts = {subject: fact for subject, fact in self.facts.items() if name not in names_in(subject)}

    def forget(self, name: Node, only_value: bool = False) -> None:
        members = self.families.get(family(name), {})
        for key in [(name, 0, True)] if only_value else [key for key in members if key[0] == name]:
            members.pop(key, None)

    def suppose(self, condition: Condition) -> None:
        """It replaces any other on its subject, unless “or” or “and” joins the two."""
        span, last = condition.span, self.conditions[-1] if self.conditions else None
        if last and last.subject == condition.subject and last.span.number == span.number - 1:
            for word, cue in ("or", cues.OR), ("and", cues.AND):
                if cue.fullmatch(span.before) and "==" not in (last.node.op, condition.node.op):
                    condition = Condition(
                        Node(word, (last.node, condition.node)), f"{last.text} {word} {condition.text}", span
                    )
        kept = [old for old in self.conditions if old.subject != condition.subject]
        self.conditions = deque([*kept, condition], MAX_CONDITIONS)

    def note(self, subject: Node, value: Term) -> None:
        self.facts = dict([*self.facts.items(), (subject, value)][-MAX_CONDITIONS:])

    def about(self, name: Node) -> Iterator[Definition]:
        """The definitions that may bear on `name`, the latest first."""
        members = self.families.get(family(name), {})
        yield from islice(reversed(members.values()), MAX_RELATIVES)
        yield from (members[key] for key in ((name, 0, False), (name, 0, True)) if key in members)

    def formula_for(self, head: Head) -> Definition | None:
        name, parameters = head
        for definition in self.about(name):
            fits = not parameters or len(definition.parameters) in (0, len(parameters))
            if fits and not definition.is_value and self._covers(definition.name, name):
                return definition
        return None

    def mentions(self, node: Node, name: Node) -> bool:
        return any(self._covers(other, name) or self._covers(name, other) for other in names_in(node))

    def _covers(self, general: Node, name: Node) -> bool:
        pairs = zip(scripts(general), scripts(name))
        return family(general) == family(name) and all(mine == other or mine in self.counters for mine, other in pairs)

    def behind(self, nodes: Iterable[Node], extra: Iterable[Definition] = ()) -> list[Definition]:
        """The definitions that `nodes` may rest on, in the order of the note, and then those of `extra`."""
        pending, extra = deque(nodes), list(extra)
        found: dict[Definition, None] = {}
        while pending and len(found) < MAX_DEFINITIONS:
            names = names_in(node := pending.popleft())
            for name in names + [entry(name, symbol("i")) for name in names if node.find("transpose")]:
                for definition in (*self.about(name), *(d for d in extra if family(d.name) == family(name))):
                    if definition not in found:
                        found[definition] = None
                        pending.append(definition.body.node)
        ordered = sorted(found, key=lambda definition: (definition in extra, definition.place))
        return [self.sigmoid, *ordered] if self.is_sigmoid else ordered


def _entries(vector: Node) -> dict[Node, Node]:
    match vector:
        case Node("tuple", parts):
            return {number(k): part for k, part in enumerate(parts, 1)}
        case Node("softmax", (Node("name") as logits,)):
            return {symbol("i"): softmax(logits, symbol("i"))}
    return {}
