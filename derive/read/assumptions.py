"""What is assumed of a formula's names: conditions such as `0 < p < 1`, and kinds such as `S: n x n symmetric`."""

import re
from contextlib import suppress
from dataclasses import replace

from derive.core.alphabet import BARS, SIGNS
from derive.core.errors import DeriveError
from derive.core.kinds import FUNCTION, Kind, Structure
from derive.core.tree import Node, apply, free_names, is_letter, symbol
from derive.read.context import Context, check_size
from derive.read.names import read_name, read_whole_name
from derive.read.parser import Parser
from derive.read.randomness import SAYS_RANDOM, take_random, with_random_words, with_sims
from derive.read.text import at_end, end_statement, parser_for
from derive.read.tokens import Token, tokenize
from derive.read.vocabulary import as_condition

_WORDS = {
    Structure.SYMMETRIC: "symmetric",
    Structure.SEMIDEFINITE: r"positive[ -]semi[ -]?definite|PSD",
    Structure.DEFINITE: r"positive[ -]definite|SPD",
    Structure.DIAGONAL: "diagonal",
    Structure.ORTHOGONAL: "orthogonal",
    Structure.INVERTIBLE: "invertible|non-?singular",
}
_WORD = rf"\b(?:{'|'.join(_WORDS.values())})\b"
_ADJECTIVES = re.compile(rf"(\\text\w*\{{\s*)?(\b(is|are)\s+)?{_WORD}((,?\s+(and\s+)?){_WORD})*")
_UNUSED = re.compile(r"\b(not|negative|skew|anti|block|triangular)\b")
_CONES = {"": Structure.SYMMETRIC, "+": Structure.SEMIDEFINITE, "++": Structure.DEFINITE}  # by the subscript of 𝕊
_ORDERS = {"succ": Structure.DEFINITE, "succeq": Structure.SEMIDEFINITE}
_ENTRYWISE = replace(FUNCTION, is_entrywise=True)
_PREDICATES = {
    "entrywise": re.compile(r"\b(is\s+|are\s+|acts\s+)?(applied\s+)?(element|entry|component|point)-?wise\b"),
    "scalar": re.compile(r"\b(is\s+|are\s+)?(a\s+)?(real\s+)?(scalar|number)s?\b(?![\s-]*(valued|function))"),
    "any_function": re.compile(
        r"(?<=[^:\s])\s+(is\s+|are\s+)?(an?\s+)?((smooth|differentiable|scalar|any)\s+)*functions?\b"
    ),
    "one_hot": re.compile(r"\b(is\s+|are\s+)?(a\s+)?(one-?hot(\s+vectors?)?|probability\s+vectors?)\b"),
}
# These say what is taken for granted anyway: an inverse that is written exists, and only the variable varies.
_AS_READ = re.compile(
    r"(\\sigma|σ|sigma)\s+(is\s+)?(the\s+)?(logistic\s+)?(sigmoid|logistic)(\s+function)?\b"
    r"|[^\s,;]+\s+((has|is|of)\s+)?(full[ -]((column|row)[ -])?rank|known|fixed|(a\s+)?constant)\s*(?=$|[,;])"
)
_GIVES_KINDS = re.compile(
    rf":|(wise|scalars?|numbers?|functions?)\b|R\b|{_WORD}|\\succ|\\mathbb|[≻⪰≽ᵀ⊤]|\\top|[.^{{]T\b"
)


def gives_kinds(source: str) -> bool:
    """Whether these assumptions may change how the formula is read."""
    return bool(_GIVES_KINDS.search(source) or SAYS_RANDOM.search(source))


def read_assumptions(source: str, context: Context) -> None:
    """They go into `context`. `a, b > 0` and `A, B symmetric` are said of both."""
    source = re.sub(r"(: *\w+?)x(\w+)\b", r"\1×\2", source)  # W: mxn
    source = _AS_READ.sub(lambda found: " " * len(found[0]), with_sims(source))
    parser = parser_for(source, with_random_words(source, _with_adjectives(source)), context, SIGNS)
    parser.equals_compares = True
    waiting: list[Node] = []
    while not at_end(parser):
        start = parser.peek()
        if take_random(parser, waiting):
            waiting = []
            continue
        if declaration := _declaration(parser):
            for name in (*waiting, declaration[0]):
                _declare(parser, name, declaration[1], start)
            waiting = []
            continue
        if vector := _one_hot(parser):
            context.conditions += map(_sums_to_one, (*waiting, vector))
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


def _with_adjectives(source: str) -> list[Token]:
    """The tokens, with one for each phrase such as "is symmetric and positive definite"."""
    tokens = tokenize(source)
    patterns = {"adjectives": _ADJECTIVES, **_PREDICATES}
    for kind, phrase in ((kind, phrase) for kind, pattern in patterns.items() for phrase in pattern.finditer(source)):
        if unused := _UNUSED.search(source):
            known = ", ".join(Structure)
            raise DeriveError(f'no use is made of "{unused[0]}"; a matrix may be {known}', source, unused.start())
        before = [token for token in tokens if token.position < phrase.start()]
        after = [token for token in tokens if token.position >= phrase.end()]
        tokens = [*before, Token(kind, phrase[0], phrase.start(), spaced=True), *after]
    return tokens


def _one_hot(parser: Parser) -> Node | None:
    """Take `y one-hot`, or nothing."""
    start = parser.index
    with suppress(DeriveError):
        name = read_whole_name(parser)
        if not name.below and parser.take("one_hot"):
            return parser.context.node(name)
    parser.index = start
    return None


def _sums_to_one(vector: Node) -> Node:
    k = symbol("k")
    return apply("==", apply("sum", Node("name", value=replace(vector.value.light(), below=(k,), spelling="")), k), 1)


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


def _declare(parser: Parser, name: Node, kind: Kind, start: Token) -> None:
    known = parser.context.declare(name, kind)
    if known.structure and known.shape is not None and (len(known.shape) < 2 or known.shape[-1] != known.shape[-2]):
        raise parser.error(f"only a square matrix is {known.structure[0]}, and {name.value} has another shape", start)


def _declaration(parser: Parser) -> tuple[Node, Kind] | None:
    """Take a name and its kind, or nothing."""
    start = parser.index
    with suppress(DeriveError):
        name = read_whole_name(parser)
        if kind := _kind(parser):
            return parser.context.node(name), kind
    parser.index = start
    return None


def _kind(parser: Parser) -> Kind | None:
    if parser.at(":") and parser.peek(1).text == "function":
        parser.index += 2
        return FUNCTION
    if parser.at(":") and _is_reals(parser.peek(1)) and parser.peek(2).kind in ("^", "to", "-"):
        return _signature(parser)
    if predicate := parser.take("entrywise", "scalar", "any_function"):
        return {"entrywise": _ENTRYWISE, "scalar": Kind(), "any_function": FUNCTION}[predicate.kind]
    if order := parser.take(*_ORDERS):
        is_zero = parser.next().text == "0"
        return Kind(None, (_ORDERS[order.kind],)) if is_zero else None
    if parser.take_all("in", "symmetrics"):
        return _cone(parser)
    shape = None
    if parser.at("in") and _is_reals(parser.peek(1)):
        parser.index += 2
        shape = _sizes(parser) if parser.take("^") else ()
    elif parser.take(":") and not parser.at("adjectives"):
        shape = _sizes(parser)
    if parser.at(",", "adjectives"):
        parser.next()
    phrase = parser.take("adjectives")
    structure = tuple(meaning for meaning, words in _WORDS.items() if phrase and re.search(words, phrase.text))
    return Kind(shape, structure) if structure or shape is not None else None


def _is_reals(token: Token) -> bool:
    return token.kind == "reals" or token.text == "R"


def _signature(parser: Parser) -> Kind | None:
    """The rest of f: ℝⁿ → ℝ, or of f: ℝ → ℝ."""
    parser.index += 2
    sizes = _sizes(parser) if parser.take("^") else ()
    has_arrow = parser.take("to") or parser.take_all("-", ">")
    if not (has_arrow and _is_reals(parser.next())) or parser.at("^") or sizes[1:]:
        return None
    return replace(FUNCTION, takes=sizes[0]) if sizes else _ENTRYWISE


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
