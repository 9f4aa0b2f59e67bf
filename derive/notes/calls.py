"""Names and calls in a note. A call is left open, since what its function means depends on the place in the note."""

from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate, pairwise

from derive.core.errors import DeriveError
from derive.core.tree import Name, Node, symbol
from derive.read.cursor import Cursor
from derive.read.leibniz import MARKERS, PARTIAL
from derive.read.names import read_name
from derive.read.parser import Parser
from derive.read.tokens import CLOSERS, OPENERS, Token
from derive.read.vocabulary import BUILT_IN, as_value

_FUNCTION_LETTERS = ("f", "g", "h", "sigma", "phi", "psi")
_ORDERS = ("O", "o", "Theta", "Omega")
_INDICES = tuple(map(symbol, "ijk"))

Arguments = tuple[str, tuple[Node, ...]]  # the p and the z of p_i(z)


def entry(vector: Node, *indices: Node) -> Node:
    """Of a vector that may be bold or have an arrow, which its entries do not."""
    name = vector.value
    accent = "" if name.accent == "vec" else name.accent
    return Node("name", value=replace(name, accent=accent, below=(*name.below, *indices), spelling="", font=""))


class CallParser(Parser):
    defined: Collection[Name]  # the names that the note has given a meaning
    functions: Collection[Name]  # those of them that have parameters
    implied: set[Arguments]  # that the tree leaves out
    fonts: set[tuple[Name, str]]  # in which each name is written, which the tree does not tell apart

    def _named(self, token: Token) -> Node:
        if token.text == PARTIAL.value.stem:
            self.next()
            return Node("operator", (self._argument(),)) if self.take("_") else PARTIAL
        if token.kind == "name" and token.text.lower() in BUILT_IN and Name(token.text) not in self.defined:
            return self._function(self.next()._replace(text=token.text.lower()))
        name = read_name(self)
        font = "sans" if self.source.startswith(r"\mathsf", token.position) else name.font
        self.fonts.add((replace(name, stem="phi"), "var") if name.stem == "varphi" else (name, font))
        if self._is_call(name):
            return self._call(name)
        if self.at("'") and not name.accent and name not in self.defined and self.next():
            name = replace(name, accent="prime", spelling="")
        exponential = name == Name("e") and self.at("^") and self.peek(1).text != "2"
        return Node("name", value=name) if name in self.defined and not exponential else self._variable(name)

    def _is_call(self, name: Name) -> bool:
        """Tells f(x) and J(θ; x) from the product y(1 - y)."""
        if name == Name("e") or Node("name", value=name) in MARKERS:
            return False
        if self.at("[") or self.at("{", "("):
            return name in self.functions or name.stem in ("E", "P") or name.stem.lower() in ("var", "cov")
        powered = self.at("^", "number", "(") or self.at("^", "{", "number", "}", "(") or self.at("^", "{", "-")
        primed = self.at("^", "'") or self.at("^", "{", "'")
        raised = self.at("^") and not primed and not (powered and name in self.functions)
        if raised or not self._is_called(self.index):
            return False
        start = next(k for k in range(self.index, len(self.tokens)) if self.tokens[k].kind == "(")
        inside = Cursor(self.source, self.tokens[start:]).bracketed()
        depths = accumulate((token.kind in OPENERS) - (token.kind in CLOSERS) for token in inside)
        if any(token.kind in (",", ";", "=") and not depth for token, depth in zip(inside, depths)):
            return True
        itself = (a.text == name.stem and b.kind not in ("(", "_") for a, b in pairwise([*inside, self.tokens[-1]]))
        if not name.below and any(itself):
            return False
        lone = not any(token.kind in ("+", "-", "*", "frac", "function") for token in inside[1:])
        if lone or name in self.functions or primed or self.at("'"):
            return True
        capital = name.stem[0].isupper() and not (name.below or name.above)
        return name not in self.defined and (capital or name.stem in _FUNCTION_LETTERS)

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


def _opaque(name: Name, inside: list[Token]) -> Node:
    """P(y = 1 | x) is one quantity, known by its spelling."""
    grouped = any(token.kind in ("frac", "root") for token in inside)
    marks = {"|": "|"} if grouped else {"|": "|", "{": "", "}": ""}
    spelled = "".join(
        marks.get(token.kind, token.text) for token in inside if token.text not in ("mathbf", "boldsymbol")
    )
    return symbol(f"{name}({spelled})", *(index for index in _INDICES if any(str(index) == t.text for t in inside)))
