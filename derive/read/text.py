"""A source in text or LaTeX: its definitions, its conditions and its subject."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import replace

from derive.core.alphabet import root_of
from derive.core.errors import DeriveError
from derive.core.tree import Name, Node, free_names, scripts
from derive.read.context import Context, check_size
from derive.read.conventions import LIKELIHOODS, is_bold
from derive.read.doubts import check_scalars, check_spelling
from derive.read.habits import with_bold_letters, with_changes, with_indices, with_layers
from derive.read.labels import with_late_primes, with_set_sizes, with_sign_labels, with_word_labels
from derive.read.layout import with_breaks, without_braces, without_layout, without_numbers
from derive.read.leibniz import PARTIAL
from derive.read.names import read_whole_name
from derive.read.parser import Parser
from derive.read.primes import with_transposes
from derive.read.signs import with_signs
from derive.read.tokens import CLOSERS, OPENERS, Token, tokenize
from derive.read.vocabulary import CONDITIONS, as_value
from derive.read.words import split_words

Head = tuple[Name, tuple[Name, ...]]  # what is defined, and its parameters

_LEFT_SIDE = "the left of = must be a name, as in y = ... or f(x) = ...; give the last side alone"
_LISTS = ("matrix", "probability", "distribution", "density", "entropy", "information")  # they may hold tuples
_BREAKS = (";", "\n", "\\\\", ",", "where", "if", "and", ".")


def read_text(source: str, context: Context) -> Node:
    """The subject of `source`. Its definitions and conditions go into `context`."""
    parser = parser_for(source, tokenize(source), context)
    context.declared.update(parser.usage.variables())
    statements = _Statements(parser)
    if context.strict:
        statements.check_left_sides()
        context.met_matrices |= any(is_bold(use.name) for use in parser.usage.uses.values())
        context.met_matrices |= any(token.kind == "hadamard" for token in parser.tokens)
        check_spelling(parser.usage)
    subject: Node | None = None
    settled, loose = False, None
    while not at_end(parser):
        settled |= subject is not None and parser.peek(-1).kind == "where"
        start = parser.peek()
        head, node, parser.index = statements.at(parser.index)
        if node.op in CONDITIONS:
            context.conditions.append(node)
        elif not settled:
            if context.strict and subject and head and (node in context.called or _reaches(subject, node, context)):
                continue  # in L = y^2, y = 2x, the subject is L
            if loose:
                raise parser.error("this formula has no name, and another follows it; write name = formula", loose)
            subject = node
            if context.strict and not head and node.op == "number" and context.definitions:
                raise parser.error("this number stands apart from the formula before it; leave it out", start)
            loose = None if head else start
    statements.check_derivatives()
    if subject is None:
        raise DeriveError("there is no formula here" + (", only a condition" if context.conditions else ""), source)
    if context.strict and not context.matrices and not context.met_matrices:
        check_scalars(parser.usage)
    return subject


class _Statements:
    """Reads each statement once, and out of turn where a function is used before it is defined."""

    def __init__(self, parser: Parser) -> None:
        self.parser, heads = parser, dict(_heads(parser))
        self.starts = {name: index for index, (name, _) in reversed(heads.items())}
        self.functions = {name for name, parameters in heads.values() if parameters}
        self.done: dict[int, tuple[Head | None, Node, int]] = {}
        self.begun: set[int] = set()
        parser.context.declared.update(name for head, parameters in heads.values() for name in parameters or [head])
        parser.usage.declared.update(name.stem for name in parser.context.declared)
        parser.defines = self.defines

    def check_left_sides(self) -> None:
        """An equation is the first thing to speak of, whatever else is wrong with its left side."""
        parser, depth, is_free = copy(self.parser), 0, True
        while not parser.at("end"):
            if depth == 0 and is_free and _head(parser):
                continue
            token = parser.next()
            if depth == 0 and token.kind == "=":
                raise parser.error(_LEFT_SIDE, token)
            if token.kind == "if":  # a condition may be an equation
                return
            depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
            is_free = token.kind in _BREAKS

    def check_derivatives(self) -> None:
        """dy/dx would be 0 for want of a definition of y."""
        scope = self.parser.context.scope()
        for index, (head, node, _) in self.done.items():
            for body, variable in (part.args for part in (scope.definitions[node] if head else node).find("diff")):
                if body.op == "name" and not any(_overlaps(name, variable) for name in scope.names(body)):
                    message = f"{body.value} is not defined in terms of {variable.value}"
                    raise self.parser.error(message, self.parser.tokens[index])

    def at(self, index: int) -> tuple[Head | None, Node, int]:
        """The statement at this token, and where it ends."""
        if index not in self.begun:
            self.begun.add(index)
            reader = copy(self.parser)
            reader.index, reader.in_bars, reader.equals_compares = index, False, False
            start, head = reader.peek(), _head(reader)
            self.done[index] = head, _statement(reader, start, head), reader.index
        return self.done[index]

    def defines(self, name: Name) -> bool:
        """Whether the source defines this function. If so, it and all that it uses are then in the context."""
        if name not in self.functions:
            return False
        waiting, seen = [name], {name}
        while waiting:
            index = self.starts[used := waiting.pop()]
            if index in self.begun and index not in self.done:
                raise self.parser.error(f"{used} is defined in terms of itself", self.parser.tokens[index])
            body = self.parser.context.definitions[self.at(index)[1]]
            waiting += (new := {node.value for node in free_names(body)} & self.starts.keys() - seen)
            seen |= new
        return True


def parser_for(source: str, tokens: list[Token], context: Context, labels: Collection[str] = ()) -> Parser:
    """A parser at the start of `tokens`, once each habit of writing is in the form that the grammar knows.

    `labels` are scripts that belong to their names for certain.
    """
    names = (*context.declared, *context.names)
    known, has_labels = {name.stem for name in names}, context.strict or bool(labels)
    labels = {*labels, *(str(script) for name in names for script in (*name.below, *name.above))}
    tokens = without_layout(without_braces(source, tokens))
    if context.strict:
        tokens = without_numbers(source, tokens)
    if has_labels:
        tokens = with_signs(source, tokens, known, context.functions)
        tokens = with_word_labels(source, tokens, labels)
    tokens = with_changes(with_layers(split_words(source, tokens, context.functions, known, context.strict)))
    if context.strict:
        tokens = with_bold_letters(source, with_indices(source, with_breaks(source, tokens), known))
    if has_labels:
        tokens = with_set_sizes(source, with_late_primes(source, tokens))
        tokens = with_sign_labels(source, tokens, labels, {name.stem for name in names if not name.below})
    parser = Parser(source, tokens, context)
    if context.strict and (transposed := with_transposes(parser.usage)):
        return Parser(source, transposed, context)
    return parser


def at_end(parser: Parser) -> bool:
    while parser.take(*_BREAKS):
        pass
    return parser.at("end")


def end_statement(parser: Parser) -> None:
    token = parser.peek()
    if token.kind in CLOSERS:
        raise parser.error(f"this {token.text} closes nothing")
    if token.kind == "=":
        raise parser.error(_LEFT_SIDE)
    if token.kind == "." and parser.peek(1).kind not in ("end", "\n", "\\\\"):
        raise parser.error("unexpected character '.'")
    if token.kind not in (*_BREAKS, "end"):
        raise parser.unexpected("an operator")


def _head(parser: Parser) -> Head | None:
    """Take `y =` or `f(x, z) =`, or nothing."""
    start = parser.index
    try:
        logarithm = parser.next().text if _at_log_likelihood(parser) else ""
        name = Name(parser.next().text) if parser.peek().kind in ("function", "law") else read_whole_name(parser)
        parameters: list[Name] = []
        separators = ""
        if name.accent != "prime" and not root_of(name) and parser.take("("):  # f'(x) = ... defines no f'
            parameters.append(read_whole_name(parser))
            while separator := parser.take(",", ";", "|"):
                separators += separator.kind
                parameters.append(read_whole_name(parser))
            parser.expect(")")
        parser.expect("=")
        if logarithm and any(token.kind in (";", "\n", "=") for token in _outside_brackets(parser)):
            raise parser.error(_LEFT_SIDE)  # a later log p(x) would not be known for this one
        return replace(name, logarithm=logarithm, separators=separators), tuple(parameters)
    except DeriveError:
        parser.index = start
        return None


def _at_log_likelihood(parser: Parser) -> bool:
    """In the last statement of a formula to differentiate, log p(x) = ... names it."""
    is_logarithm = parser.at("function") and parser.peek().text in ("log", "ln")
    return is_logarithm and parser.context.is_differentiated and parser.peek(1).text in LIKELIHOODS


def _outside_brackets(parser: Parser) -> Iterator[Token]:
    """Of the tokens that are left."""
    depth = 0
    for token in parser.tokens[parser.index : -2]:
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
        if not depth:
            yield token


def _heads(parser: Parser) -> Iterator[tuple[int, Head]]:
    """What the source defines, and at which token."""
    for k, token in enumerate(parser.tokens):
        if k == 0 or (parser.tokens[k - 1].kind in _BREAKS and token.kind != "end"):
            parser.index = k
            if head := _head(parser):
                yield k, head
    parser.index = 0


def _statement(parser: Parser, start: Token, head: Head | None) -> Node:
    others = list(iter(lambda: _head(parser), None)) if head else []  # y = f(x) = ..., or h_0 = c_0 = 0
    node = check_size(parser.expression())
    end_statement(parser)
    if node.op == "tuple" or any(a.op == "tuple" for part in node.walk() if part.op not in _LISTS for a in part.args):
        raise parser.error("expected one value, not a list", start)
    if node.find("operator") or node.has(PARTIAL):
        raise parser.error("this derivative is incomplete", start)
    if not head:
        return node
    for other, parameters in others:
        is_used = sum(use.name == other for use in parser.usage.uses.values()) > 1
        if parser.context.strict and other != head[0] and not parameters and (is_used or not node.find("name")):
            _define(parser, start, (other, ()), node)
    return _define(parser, start, head, node)


def _define(parser: Parser, start: Token, head: Head, node: Node) -> Node:
    context, (name, parameters) = parser.context, head
    if context.names.get(name) in context.definitions:
        raise parser.error(f"{name} is defined twice", start)
    with parser.inside(start):
        defined = context.define(name, as_value(node), tuple(map(context.node, parameters)))
    if _reaches(node, defined, context):
        raise parser.error(f"{name} is defined in terms of itself", start)
    return defined


def _overlaps(name: Node, other: Node) -> bool:
    """Whether they are one name, or may be entries of one tensor, as w_ji, w_kl and w are."""
    has_letters = any(script.op == "name" for script in (*scripts(name), *scripts(other)))
    return name == other or (has_letters and name.value.stem == other.value.stem)


def _reaches(node: Node, name: Node, context: Context) -> bool:
    seen, pending = set(), free_names(node)
    while pending:
        if (used := pending.pop()) == name:
            return True
        if used not in seen and used in context.definitions:
            seen.add(used)
            pending += free_names(context.definitions[used])
    return False
