"""The grammar of formulas as notes have them: functions left open, loose sums, and reaches that are in doubt."""

import re
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum

from derive.core.alphabet import SET
from derive.core.functions import exp
from derive.core.tree import ONE, TRUE, ZERO, Name, Node, add, cases, factors, free_indices, mul, negation, symbol
from derive.notes.calls import CallParser, entry
from derive.read.constructs import Limits
from derive.read.context import Context, check_size
from derive.read.habits import with_bold_letters, with_changes
from derive.read.leibniz import MARKERS, PARTIAL, applied, quotient
from derive.read.tokens import OPENERS, Token, tokenize
from derive.read.vocabulary import BUILT_IN, as_value
from derive.read.words import split_words

SOLE_INPUT = symbol("•")  # what y' is a derivative by
ANY_BASE = "any base"  # the value of a log node that was not written ln
_CALLED_WORD = re.compile(r"\b(?![a-z]{0,2}(?:log|ln|exp|sin|cos|tan|sigma))([A-Za-z]{3,}|[A-Z]{2})\s*\(")


class Parse(StrEnum):
    USUAL = ""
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


def softmax(vector: Node, index: Node) -> Node:
    whole, k = Node("name", value=replace(vector.value, below=())), symbol("k")
    return exp(entry(whole, index)) / Node("sum", (exp(entry(whole, k)), k))


class NoteParser(CallParser):
    """Reads in one `style`, and adds to `styles` each that would make a difference to this text."""

    def __init__(
        self, text: str, variables: Collection[Name], functions: Collection[Name], style: Parse, styles: list[Parse]
    ) -> None:
        self.defined, self.functions, self.style, self.styles = variables, functions, style, styles
        for comma, (pattern, meaning) in _COMMAS.items():
            if re.search(pattern, text) and not re.search(r"[a-zA-Z]\(|[_^]\{[^}]*,", text) and self._reads(comma):
                text = re.sub(pattern, meaning, text)
        called = _CALLED_WORD.findall(text) + re.findall(r"^[A-Z]{3,}$", text)  # such as RSS
        words = {word for word in re.findall(r"[A-Za-z]{2,}", text) if word in called or Name(word) in variables}
        tokens = split_words(text, tokenize(text), BUILT_IN, {word for word in words if word.lower() not in BUILT_IN})
        super().__init__(text, with_changes(with_bold_letters(text, tokens)), Context())
        self.implied, self.fonts = set(), set()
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

    def _is_call(self, name: Name) -> bool:
        doubtful = name == Name("sigma") and name.stem in self.variables
        return super()._is_call(name) and not (doubtful and self._reads(Parse.SPREAD))

    def _bars(self, token: Token) -> Node:
        node = super()._bars(token)
        if re.search(r"\\\||Vert|[‖∥]", token.text):
            return self._norm(node.args[0])
        return self._norm(node.args[0].args[0]) if node.args[0].op == "abs" else node

    def _only_variable(self, node: Node, token: Token) -> Node:
        return SOLE_INPUT

    def _takes_transpose(self) -> bool:
        braced = self.at("^", "{") and self.peek(3).kind == "}"
        found = self.at("^") and (self.peek(1 + braced).text == "T" or self.peek(1 + braced).kind == "transpose")
        decays = self.peek(-1).kind == "number" or self.peek(-1).text in ("beta", "gamma")
        found &= not decays or self.peek(2 + 2 * braced).kind in ("name", "accent", "(")
        self.index += (2 + 2 * braced) * found
        return found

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
        """A product or an extreme is a sum node whose value is "prod", "max" or "min". None is written out here."""
        indices, first, last, test = self._limits(token) if self.at("_") or self.at("^") else Limits([])
        if (test and test.op != "!=") or (last and last.op == "name" and last.value.brackets == SET):
            raise self.error("a sum over a set is not checked", token)
        if test and not first and test.args[1].op == "name" and self._reads(Parse.OTHER_INDEX):
            indices = [test.args[1]]
        body = as_value(self._summand(indices))
        if not (indices := indices or free_indices(body)[:1]):
            raise self.error("this sum has no index", token)
        if token.kind == "function" and (test or not set(indices) <= set(free_indices(body))):
            raise self.error(f"this {token.text} is not over all values of an index", token)
        if test:
            body = cases((ONE if token.kind == "prod" else ZERO, negation(test)), (body, TRUE))
        if first and not last and first != ONE:
            raise self.error("this sum has no upper bound", token)
        bounds = (first or ONE, last) if last else ()
        for index in reversed(indices):
            body = Node("sum", (body, index, *bounds), {"prod": "prod", "function": token.text}.get(token.kind))
        return body

    def _summand(self, indices: list[Node]) -> Node:
        if self._reads(Parse.TIGHT_SUM):
            return self._signed(self._factor)
        parts = [(self.term(), self.index)]
        while self.peek().kind in ("+", "-") and self._reads(Parse.WIDE_SUM):
            parts.append((self.term(), self.index))
        # As far as the last term that has the index, if any later one has it.
        running = set(indices or free_indices(parts[0][0]))
        inside = [k for k, (part, _) in enumerate(parts) if k and running & set(free_indices(part))]
        parts = parts[: inside[-1] + 1] if inside else parts
        self.index = parts[-1][1]
        return add(*(as_value(part) for part, _ in parts))


def _is_differential(node: Node) -> bool:
    """A fraction such as ∂L/∂σ(z), which the plain grammar takes for a division."""
    return node.op == "div" and factors(node.args[0])[0] == factors(node.args[1])[0] in MARKERS[:2]
