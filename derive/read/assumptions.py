"""What is assumed of a formula's names: conditions such as `0 < p < 1`, and kinds such as `S: n x n symmetric`."""

import re
from contextlib import suppress
from dataclasses import replace

from derive.core.alphabet import BARS, SIGNS
from derive.core.errors import DeriveError
from derive.core.kinds import FUNCTION, Kind, Structure
from derive.core.tree import Node, free_names, is_letter, symbol
from derive.read.context import Context, check_size
from derive.read.names import read_name, read_whole_name
from derive.read.parser import Parser
from derive.read.predicates import ENTRYWISE, WORD, said_of, with_predicates
from derive.read.randomness import SAYS_RANDOM, take_random, with_random_words, with_sims
from derive.read.text import at_end, end_statement, parser_for
from derive.read.tokens import Token
from derive.read.vocabulary import as_condition

_CONES = {"": Structure.SYMMETRIC, "+": Structure.SEMIDEFINITE, "++": Structure.DEFINITE}  # by the subscript of 𝕊
_ORDERS = {"succ": Structure.DEFINITE, "succeq": Structure.SEMIDEFINITE}
_GIVES_KINDS = re.compile(rf":|R\b|{WORD}|\\succ|\\mathb[bf]|[≻⪰≽ᵀ⊤]|\\top|[.^{{]T\b")


def gives_kinds(source: str) -> bool:
    """Whether these assumptions may change how the formula is read."""
    return bool(_GIVES_KINDS.search(source) or SAYS_RANDOM.search(source))


def read_assumptions(source: str, context: Context) -> None:
    """They go into `context`. `a, b > 0` and `A, B symmetric` are said of both."""
    source = re.sub(r"(: *\w+?)x(\w+)\b", r"\1×\2", source)  # W: mxn
    source = re.sub(r"(\\in\s*)\\mathbf(?=\s*\{?[RS]\b)", r"\1\\mathbb", source)  # as Boyd writes ℝ and 𝕊
    source = with_sims(source)
    parser = parser_for(source, with_random_words(source, with_predicates(source)), context, SIGNS)
    parser.equals_compares = True
    waiting: list[Node] = []
    while not at_end(parser):
        start = parser.peek()
        if take_random(parser, waiting):
            waiting = []
            continue
        if declaration := _declaration(parser):
            last, kind, phrase = declaration
            for name in (*waiting, last):
                with parser.inside(start):
                    for fact in (*filter(None, [kind]), *said_of(name, phrase)):
                        _declare(parser, name, fact, start)
            waiting = []
            continue
        node = parser.expression()
        if node.op == "name" and parser.peek().kind in (",", "and"):
            waiting.append(node)
            continue
        if matrix := _own_transpose(node) or _own_mirror(node):
            _declare(parser, matrix, Kind(None, (Structure.SYMMETRIC,)), start)
            continue
        with parser.inside(start):
            others = [node.replace({first: name}) for first in free_names(node)[:1] for name in waiting]
            context.conditions += [check_size(as_condition(condition)) for condition in (*others, node)]
        waiting = []
        end_statement(parser)
    if waiting:
        raise parser.unexpected("a condition such as x > 0")


def _own_transpose(condition: Node) -> Node | None:
    """The A of A = Aᵀ."""
    if condition.op == "==":
        name, other = sorted(condition.args, key=lambda side: side.size)
        if name.op == "name" and other == Node("transpose", (name,)):
            return name
    return None


def _own_mirror(condition: Node) -> Node | None:
    """The w of w_ij = w_ji."""
    if condition.op == "==" and all(side.op == "name" for side in condition.args):
        left, right = (side.value for side in condition.args)
        is_pair = len(set(left.below)) == len(left.below) == 2 and all(map(is_letter, left.below))
        if is_pair and replace(left, below=left.below[::-1]) == right:
            return Node("name", value=replace(left, below=(), spelling=""))
    return None


def _declare(parser: Parser, name: Node, fact: Kind | Node, start: Token) -> None:
    if isinstance(fact, Node):
        parser.context.conditions.append(fact)
        return
    known = parser.context.declare(name, fact)
    if known.structure and known.shape is not None and (len(known.shape) < 2 or known.shape[-1] != known.shape[-2]):
        raise parser.error(f"only a square matrix is {known.structure[0]}, and {name.value} has another shape", start)


def _declaration(parser: Parser) -> tuple[Node, Kind | None, str] | None:
    """Take a name, its kind and what is said of it in words, or nothing."""
    start = parser.index
    with suppress(DeriveError):
        name = read_whole_name(parser)
        is_bare = parser.at("predicate") or parser.at(":", "predicate")
        kind = None if is_bare else _kind(parser)
        if parser.at(",", "predicate") or parser.at(":", "predicate"):
            parser.next()
        phrase = parser.take("predicate")
        if kind or (is_bare and phrase):
            return parser.context.node(name), kind, phrase.text if phrase else ""
    parser.index = start
    return None


def _kind(parser: Parser) -> Kind | None:
    if parser.at(":") and _is_reals(parser.peek(1)) and parser.peek(2).kind in ("^", "to", "-"):
        return _signature(parser)
    if order := parser.take(*_ORDERS):
        is_zero = parser.next().text == "0"
        return Kind(None, (_ORDERS[order.kind],)) if is_zero else None
    if parser.take_all("in", "symmetrics"):
        return _cone(parser)
    if parser.at("in") and _is_reals(parser.peek(1)):
        parser.index += 2
        return Kind(_sizes(parser) if parser.take("^") else ())
    return Kind(_sizes(parser)) if parser.take(":") else None


def _is_reals(token: Token) -> bool:
    return token.kind == "reals" or token.text == "R"


def _signature(parser: Parser) -> Kind | None:
    """The rest of f: ℝⁿ → ℝ, or of f: ℝ → ℝ."""
    parser.index += 2
    sizes = _sizes(parser) if parser.take("^") else ()
    has_arrow = parser.take("to") or parser.take_all("-", ">")
    if not (has_arrow and _is_reals(parser.next())) or parser.at("^") or sizes[1:]:
        return None
    return replace(FUNCTION, takes=sizes[0]) if sizes else ENTRYWISE


def _sizes(parser: Parser) -> tuple[Node, ...]:
    r"""m x n, or {m \times n}"""
    opener = parser.take("{", "(")
    joints = ("*", ",") if opener else ("*",)
    sizes: list[Node] = []
    while not sizes or parser.take(*joints) or (parser.peek().text == "x" and parser.next()):
        sizes.append(_size(parser))
    if opener:
        parser.expect("}" if opener.kind == "{" else ")")
    return tuple(sizes)


def _size(parser: Parser) -> Node:
    """3, n or |V|"""
    if parser.at("number"):
        return parser.number()
    if not parser.take("|", "|("):
        return Node("name", value=read_name(parser))
    name = read_name(parser)
    parser.expect("|)" if parser.at("|)") else "|")
    return Node("name", value=replace(name, brackets=BARS))


def _cone(parser: Parser) -> Kind | None:
    """The scripts of 𝕊ⁿ₊₊, in either order."""
    size, signs = None, ""
    while script := parser.take("^", "_"):
        opener = parser.take("{")
        if script.kind == "^":
            size = parser.number() if parser.at("number") else symbol(parser.expect("name").text)
        while script.kind == "_" and parser.take("+"):
            signs += "+"
        if opener:
            parser.expect("}")
    return Kind((size, size) if size else None, (_CONES[signs],)) if signs in _CONES else None
