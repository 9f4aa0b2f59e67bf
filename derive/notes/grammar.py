"""The grammar of formulas as notes have them: functions left open, loose sums, and reaches that are in doubt."""

import re
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache

from derive.core.alphabet import SET
from derive.core.errors import DeriveError
from derive.core.functions import exp
from derive.core.tree import ONE, TRUE, ZERO, Binder, Name, Node, cases, factors, free_indices, mul, negation, symbol
from derive.read.constructs import Limits
from derive.read.context import Context, check_size
from derive.read.conventions import LIKELY_FUNCTIONS, is_capital
from derive.read.habits import with_bold_letters, with_changes
from derive.read.leibniz import MARKERS, PARTIAL, applied, quotient
from derive.read.names import read_name
from derive.read.parser import Parser
from derive.read.roles import Role, guess
from derive.read.tokens import OPENERS, Token, tokenize
from derive.read.usage import Bracket, Usage
from derive.read.vocabulary import BUILT_IN, as_value
from derive.read.words import split_words

SOLE_INPUT = symbol("•")  # what y' is a derivative by
ANY_BASE = "any base"  # the value of a log node that was not written ln
_CALLED_WORD = re.compile(r"\b(?![a-z]{0,2}(?:log|ln|exp|sin|cos|tan|sigma))([A-Za-z]{3,}|[A-Z]{2})\s*\(")
_ORDERS = ("O", "o", "Theta", "Omega")
_INDICES = tuple(map(symbol, "ijk"))

Arguments = tuple[str, tuple[Node, ...]]  # the p and the z of p_i(z)
Vocabulary = tuple[Collection[Name], Collection[Name]]  # the names that a note has defined, and its functions


class Parse(StrEnum):
    USUAL = ""
    INDEXED_SUM = "a sum reaches as far as its index"
    WIDE_SUM = "a sum reaches over the terms after it"
    TIGHT_SUM = "a sum takes one factor"
    OTHER_INDEX = "a sum over i ≠ j runs over its second letter"
    WIDE_DERIVATIVE = "d/dx reaches over the terms after it"
    TIGHT_DERIVATIVE = "d/dx takes one factor"
    WIDE_DIVISION = "a slash divides by all that touches it"
    WIDE_ARGUMENT = "a function without brackets takes the whole product"
    TIGHT_ARGUMENT = "a function without brackets takes one factor"
    LONG_ARGUMENT = "cos(m − n)θ is the cosine of a product"
    SPREAD = "σ is a number, not a function"
    THOUSANDS = "a comma marks thousands"
    DECIMAL_COMMA = "a comma is a decimal point"
    INNER_POWER = "log(x)² is the log of a square"


# 0,1 and 1,2 are more often lists.
_COMMAS = {
    Parse.THOUSANDS: (r"(?<=\d)(?<!\b0),(?=\d{3}\b)", ""),
    Parse.DECIMAL_COMMA: (r"(?<![\d,.])(?!^[01],[012]$|1,1$)(\d+),(\d+)(?![,\d])", r"\1.\2"),
}


def entry(vector: Node, *indices: Node) -> Node:
    """Of a vector that may be bold or have an arrow, which its entries do not."""
    name = vector.value
    accent = "" if name.accent == "vec" else name.accent
    return Node("name", value=replace(name, accent=accent, below=(*name.below, *indices), spelling="", font=""))


def softmax(vector: Node, index: Node) -> Node:
    whole, k = Node("name", value=replace(vector.value, below=())), symbol("k")
    return exp(entry(whole, index)) / Node("sum", (exp(entry(whole, k)), k))


@lru_cache(maxsize=256)  # a side is read in several styles
def _tokenized(text: str, defined: frozenset[str]) -> tuple[list[Token], Usage]:
    words = {*defined, *_CALLED_WORD.findall(text), *re.findall(r"^[A-Z]{3,}$", text)}  # such as RSS
    tokens = split_words(text, tokenize(text), BUILT_IN, {word for word in words if word.lower() not in BUILT_IN})
    tokens = with_changes(with_bold_letters(text, tokens))
    return tokens, Usage(text, tokens, Context())


class NoteParser(Parser):
    """Reads in one `style`, and adds to `styles` each that would make a difference to this text."""

    def __init__(self, text: str, known: Vocabulary, style: Parse, styles: list[Parse], matrices: bool = False) -> None:
        (self.defined, self.functions), self.style, self.styles = known, style, styles
        for comma, (pattern, meaning) in _COMMAS.items():
            if re.search(pattern, text) and not re.search(r"[a-zA-Z]\(|[_^]\{[^}]*,", text) and self._reads(comma):
                text = re.sub(pattern, meaning, text)
        defined = (word for word in re.findall(r"[A-Za-z]{2,}", text) if Name(word) in self.defined)
        tokens, self.usage = _tokenized(text, frozenset(defined))
        super().__init__(text, list(tokens), Context(matrices=matrices))
        self.implied: set[Arguments] = set()  # that the tree leaves out
        self.fonts: set[tuple[Name, str]] = set()  # in which each name is written, which the tree does not tell apart
        self.operands: list[tuple[Node, int]] = []  # each with its position

    def whole(self, condition: bool) -> Node:
        with self.inside(self.peek()):
            node = check_size(self.condition(self.expression) if condition else self.expression())
        if not self.at("end"):
            raise self.unexpected("an operator")
        if node.find("operator") or node.has(PARTIAL) or any(map(_is_differential, node.find("div"))):
            raise self.error("this derivative is incomplete")
        return node

    def _reads(self, style: Parse) -> bool:
        if style not in self.styles:
            self.styles.append(style)
        return self.style is style

    def number(self) -> Node:
        """0.50 keeps its digits, which say how it was rounded."""
        text, node = self.peek().text, super().number()
        return node if text.isdigit() else Node("number", value=Decimal(text))

    def _plain_operand(self, token: Token) -> Node:
        """A derivative may be by a formula, as in ∂L/∂σ(z), or by the variance σ²."""
        if not self.take("frac"):
            return super()._plain_operand(token)
        top, bottom = self._argument(), self._argument()
        (_, *body), (_, *below) = factors(top), factors(bottom)
        if not _is_differential(top / bottom) or len(below) != 1 or below[0].op == "name":
            return quotient(top, bottom)
        if below[0].op == "pow" and str(below[0].args[0]).partition("_")[0] != "sigma":
            return quotient(top, bottom)  # the 2 may be an order or a layer
        operator = Node("operator", (below[0],))
        return applied(operator, mul(*body)) if body else operator

    def operand(self) -> Node:
        position, node = self.peek().position, super().operand()
        subject = next((part for part in node.walk() if part.op != "diff"), node)
        if node.op == "diff" and subject.op == "name" and self.at("(") and self.peek(-1).kind == "}":
            if self.at("(", "name", ")") and symbol(self.peek(1).text) == node.args[1]:
                self.index += 3
            elif self.peek(2).kind == ")" or (subject.value in self.functions and not self.at("(", "number", "-")):
                raise self.error("this bracket may be a factor, or the point at which the derivative is taken")
        self.operands.append((node := Node(node.op, node.args, node.value), position))
        return node

    def _named(self, token: Token) -> Node:
        if token.text == PARTIAL.value.stem:
            self.next()
            return Node("operator", (self._argument(),)) if self.take("_") else PARTIAL
        if token.kind == "name" and token.text.lower() in BUILT_IN and Name(token.text) not in self.defined:
            return self._function(self.next()._replace(text=token.text.lower()))
        name = read_name(self)
        font = "sans" if self.source.startswith(r"\mathsf", token.position) else name.font
        self.fonts.add((replace(name, stem="phi"), "var") if name.stem == "varphi" else (name, font))
        if self._is_call(name, token):
            return self._call(name)
        if self.at("'") and not name.accent and name not in self.defined and self.next():
            name = replace(name, accent="prime", spelling="")
        exponential = name == Name("e") and self.at("^") and self.peek(1).text != "2"
        return Node("name", value=name) if name in self.defined and not exponential else self._variable(name)

    def _is_call(self, name: Name, token: Token) -> bool:
        """Tells f(x) from the product y(1 - y): by the note's definitions, and then as the reader would guess."""
        if name == Name("e") or Node("name", value=name) in MARKERS:
            return False
        if self.at("[") or self.at("{", "("):
            return name in self.functions or name.stem in ("E", "P") or name.stem.lower() in ("var", "cov")
        use = self.usage.uses.get(token.position)
        if not (use and use.is_called and use.bracket) or (use.exponent and name not in self.functions):
            return False
        if name == Name("sigma") and name.stem in self.variables and self._reads(Parse.SPREAD):
            return False
        # A bracket with no sign in it is seldom a factor.
        signs = {Bracket.SUM: ("+", "-", "*", "frac"), Bracket.TERM: ("*",)}.get(use.bracket, ())
        is_sum = any(part.kind in signs for part in use.inside[1:])
        has_itself = not name.below and any(part.text == name.stem for part in use.inside)
        if use.primed or (name in self.functions and not (has_itself and self.usage.is_value(name))):
            return True
        if is_sum and name in self.defined:
            return False
        role = guess(use, self.usage)
        if role is Role.UNCLEAR and is_sum:
            return name.stem in LIKELY_FUNCTIONS or (is_capital(name) and not (name.below or name.above))
        return role is not Role.FACTOR or not (is_sum or has_itself or use.inside[0].kind == "function")

    def _call(self, name: Name) -> Node:
        if name.stem in _ORDERS and name not in self.functions:
            raise self.error(f"{name}(…) may be an order of growth, which is no value")
        primes = self.primes()
        power = self._argument() if self.take("^") else None
        if self.peek().kind not in OPENERS or (power and power.op != "number"):
            raise self.unexpected("the argument of a function")
        start, inside = self.index, self.bracketed()
        for k, token in enumerate(inside, start + 1):
            self.tokens[k] = token._replace(kind=",") if token.kind == ";" else token
        try:
            args = tuple(map(as_value, self.items(self.next())))
        except DeriveError:
            if primes or power or not any(token.kind in ("|", "=") for token in inside):
                raise
            self.index = start + len(inside) + 2
            return _opaque(name, inside)
        if not (primes or name.below) and self.take("_"):
            name = replace(name, below=(self._argument(),), spelling="")
        # σ(z)_i and p_i(z) are entries of a vector, not functions of their own.
        is_entry = bool(set(name.below[:1]) & set(_INDICES)) and name not in self.functions and not primes
        if is_entry and all(arg.op == "name" and not arg.value.below for arg in args):
            node = Node("name", value=name)
            self.implied.add((name.stem, args))
        else:
            node = Node("call", args, (name, primes))
        return node**power if power else node

    def _bars(self, token: Token) -> Node:
        node = super()._bars(token)
        if node.op != "abs" or not (token.is_double_bar or node.args[0].op == "abs"):
            return node
        return self._norm(node.args[0] if token.is_double_bar else node.args[0].args[0])

    def _only_variable(self, node: Node, token: Token) -> Node:
        return SOLE_INPUT

    def _is_transpose(self, multiplies: bool) -> bool:
        decays = self.peek(-1).kind == "number" or self.peek(-1).text in ("beta", "gamma")
        return not decays or (multiplies and self.peek(4 if self.at("^", "{") else 2).kind != "function")

    def _function(self, token: Token, name: Name | None = None) -> Node:
        if token.text == "softmax":
            return self._softmax(token)
        if self.at("'") and token.text in BUILT_IN:
            primes = self.primes()
            return Node("call", tuple(map(as_value, self._arguments(token))), (Name(token.text), primes))
        node = super()._function(token, name)
        if token.text == "log":
            inner = node.args[0] if node.op == "pow" else node
            node = node.replace({inner: Node("log", inner.args, ANY_BASE)}) if inner.op == "log" else node
        if self.at("^") and node.op in ("log", "exp") and self._reads(Parse.INNER_POWER) and self.next():
            return node.with_args([node.args[0] ** self._argument()])
        return node

    def _softmax(self, token: Token) -> Node:
        index = self._argument() if self.take("_") else None
        vector, *others = self.items(self.expect("("))
        index = self._argument() if not index and self.take("_") else index
        if others or vector.op != "name" or len(vector.value.below) + bool(index) > 1:
            return Node("softmax", (vector, *others))
        entry = index or next(iter(vector.value.below), None)
        return softmax(vector, entry) if entry else Node("softmax", (vector,))

    def _arguments(self, function: Token) -> list[Node]:
        if self.peek().kind in OPENERS:
            args = super()._arguments(function)
            is_angle = function.text in ("sin", "cos", "tan") and len(args) == 1 and args[0].op == "add"
            goes_on = is_angle and self.at("name") and not self._is_called(self.index + 1)
            return [as_value(args[0]) * self.power()] if goes_on and self._reads(Parse.LONG_ARGUMENT) else args
        if self._reads(Parse.WIDE_ARGUMENT):
            return [as_value(self.term())]
        return [as_value(self.power())] if self._reads(Parse.TIGHT_ARGUMENT) else super()._arguments(function)

    def _operated(self, node: Node) -> Node:
        if node.op == "operator":
            for style, body in (Parse.WIDE_DERIVATIVE, self.sum), (Parse.TIGHT_DERIVATIVE, self._factor):
                if self._reads(style):
                    with self.inside(self.peek()):
                        return applied(node, as_value(body()))
        return super()._operated(node)

    def _division(self, top: Node) -> Node:
        if not self._reads(Parse.WIDE_DIVISION) or factors(top)[0] in MARKERS:
            return super()._division(top)
        if self.at("number", "+") and self.peek().text == "1":
            return top / self.sum()
        parts = [self._signed(self._factor)]
        while self.peek().kind in ("name", "accent", "(", "root"):
            parts.append(self._factor())
        return top / mul(*map(as_value, parts))

    def _series(self, token: Token) -> Node:
        """In a note a sum may leave out its index."""
        indices, first, last, test = self._limits(token) if self.at("_") or self.at("^") else Limits([])
        is_over_a_set = last and last.op == "name" and last.value.brackets == SET
        if is_over_a_set or (test and (test.op != "!=" or token.kind == "function")):
            raise self.error("a sum over a set is not checked", token)
        if first and not last and first != ONE:
            raise self.error("this sum has no upper bound", token)
        if test and not first and test.args[1].op == "name" and self._reads(Parse.OTHER_INDEX):
            indices = [test.args[1]]
        body = as_value(self._summand())
        if not (indices := indices or free_indices(body)[:1]):
            raise self.error("this sum has no index", token)
        if test:
            body = cases((ONE if token.kind == "prod" else ZERO, negation(test)), (body, TRUE))
        for index in reversed(indices):
            binder = Binder.of(self._over(token, body, index, []))  # with bounds, it might be written out
            body = binder._replace(domain=(first or ONE, last) if last else ()).node()
        return body

    def _summand(self) -> Node:
        if self._reads(Parse.TIGHT_SUM):
            return self._signed(self._factor)
        return self.sum() if self._reads(Parse.WIDE_SUM) else self.term()


def _opaque(name: Name, inside: list[Token]) -> Node:
    """P(y = 1 | x) is one quantity, known by its spelling."""
    grouped = any(token.kind in ("frac", "root") for token in inside)
    marks = {"|": "|"} if grouped else {"|": "|", "{": "", "}": ""}
    spelled = "".join(
        marks.get(token.kind, token.text) for token in inside if token.text not in ("mathbf", "boldsymbol")
    )
    return symbol(f"{name}({spelled})", *(index for index in _INDICES if any(str(index) == t.text for t in inside)))


def _is_differential(node: Node) -> bool:
    """A fraction such as ∂L/∂σ(z), which the plain grammar takes for a division."""
    return node.op == "div" and factors(node.args[0])[0] == factors(node.args[1])[0] in MARKERS[:2]
