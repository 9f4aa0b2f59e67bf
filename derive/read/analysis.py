"""The grammar of integrals and limits."""

from derive.core.tree import INFINITY, ONE, Node, free_names, symbol
from derive.read.constructs import ConstructParser
from derive.read.names import read_name
from derive.read.tokens import Token
from derive.read.vocabulary import as_value

_SIDES = {r"\downarrow": "+", r"\searrow": "+", "↓": "+", r"\uparrow": "-", r"\nearrow": "-", "↑": "-"}


class AnalysisParser(ConstructParser):
    def _integral(self, sign: Token) -> Node:
        """Its differential closes it, or comes first as in ∫ dx f(x)."""
        ends: dict[str, Node] = {}
        if self.take_all("_", "reals") or self.take_all("_", "{", "reals", "}"):
            ends = {"_": -INFINITY, "^": INFINITY}
        while mark := self.take("_", "^"):
            ends[mark.kind] = self.bound()
        if is_early := self.take("differential"):
            variable = self._bound_variable()
            body = as_value(self.term()) if self.operand_follows() else ONE
        else:
            outer, self.in_bars = self.in_bars, False
            body, self.in_bars = as_value(self.sum()), outer
            if not self.take("differential"):
                raise self.error(r"integrals end in their variable, as in \int f(x)\,dx", sign)
            variable = self._bound_variable()
        if self.at("^") or (self.at("name") and self.peek().text == "d") or (body.has(symbol("d")) and is_early):
            raise self.error("it is unclear which d closes this integral; put the integrand in brackets", sign)
        if ends == {"_": variable}:  # ∫_x
            ends = {}
        if len(ends) == 1:
            raise self.error("give both bounds of this integral, or none for all of the variable's values", sign)
        return Node("integral", (body, variable, *(ends[mark] for mark in "_^" if ends)))

    def _bound_variable(self) -> Node:
        return self.context.node(read_name(self))

    def _limit(self, sign: Token) -> Node:
        if not self.take("_") or not (opener := self.take("{", "(")):
            raise self.error(r"a limit needs its variable, as in \lim_{x \to 0}", sign)
        variable = self._bound_variable()
        arrow = self.expect("to")
        point = self.unbounded() or as_value(self.sum())
        side = mark.text if (mark := self.take("side")) else _SIDES.get(arrow.text, "")
        self.expect("}" if opener.kind == "{" else ")", opener)
        return Node("limit", (self._as_far_as(variable), variable, point), side)

    def _as_far_as(self, variable: Node) -> Node:
        """A term, and those after it up to the last that has `variable`, since nothing else could bind that."""
        parts, count, end = [as_value(self.term())], 1, self.index
        while self.peek().kind in ("+", "-"):
            parts.append(as_value(self.term()))
            if variable in free_names(parts[-1]):
                count, end = len(parts), self.index
        self.index = end
        return Node("add", tuple(parts[:count])) if count > 1 else parts[0]
