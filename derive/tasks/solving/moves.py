"""What every strategy for one equation shares: its work, and the side conditions that it has taken on."""

from collections.abc import Sequence

from derive.calculus.cost import cost, ink
from derive.calculus.polynomial import factored
from derive.calculus.relations import on_both_sides
from derive.calculus.sums import separated
from derive.calculus.tidy import negated, trim
from derive.calculus.work import Work
from derive.core.functions import sqrt
from derive.core.tree import ONE, ZERO, Node, add, apply, factors, mul, terms
from derive.rules.equations import REARRANGE
from derive.rules.rule import Rule
from derive.tasks.solving.linear import Terms
from derive.tasks.solving.signs import Signs
from derive.write.blocks import Phrase


class NoSolution(Exception):
    """The equation in it is never true."""


def equation(left: Node, right: Node) -> Node:
    return apply("==", left, right)


def either(options: Sequence[Node]) -> Node:
    return Node("or", tuple(options)) if len(options) > 1 else options[0]


class Equation:
    """One equation on its way to `x`. `provisos` are the conditions that were assumed on the way."""

    def __init__(self, work: Work, x: Node, signs: Signs) -> None:
        self.work, self.x, self.signs, self.space = work, x, signs.assuming(()), signs.space
        self.terms = Terms(self.space, (x,))
        self.is_moving = self.terms.is_moving
        self.provisos: list[Node] = []

    @property
    def line(self) -> Node:
        return self.work.line

    def take(
        self,
        rule: Rule,
        result: Node,
        operand: Node = ONE,
        *,
        needs: Sequence[Node] = (),
        known: Sequence[Node] = (),
        reason: Phrase | None = None,
    ) -> bool:
        """The reason states what the move `needs` and is not proved. What is `known` goes without saying."""
        assumed = tuple(condition for condition in needs if not self.signs.holds(condition))
        if shape := next((own for side in result.args if (own := self.space.shape(side)).rank), None):
            result = result.map(lambda side: self.space.algebra.shaped(side, shape))
        move = on_both_sides(rule, result, operand, assumed, reason)
        if not self.work.attempt([move._replace(given=tuple(dict.fromkeys((*needs, *known))))]):
            return False
        self.provisos += assumed
        self.signs.known += [*assumed, *known]
        return True

    def rewrite(self, result: Node, reason: Phrase) -> bool:
        return self.take(REARRANGE, result, reason=reason)

    def neat(self, node: Node) -> Node:
        """A value in its shortest form."""
        space, tidied = self.space, self.space.tidy(node)
        tidied = space.tidy(tidied.replace({sqrt(ZERO): ZERO})) if tidied.has(sqrt(ZERO)) else tidied
        scale, array = space.algebra.split(tidied)
        if array != ONE:
            return space.algebra(self.neat(scale) * array) if scale.find("add") else tidied
        forms = [tidied, factored(tidied)]
        if sums := [total for total in tidied.find("sum") if total.args[0].op == "add"]:  # n + Σ(k - 1) is Σk
            forms.append(factored(space.tidy(tidied.replace({total: separated(total) for total in sums}))))
        best = _with_fewer_minus_signs(min(forms, key=lambda form: (ink(form), cost(form))))
        match factors(best):
            case Node("div", (top, bottom)), *sums if sums and bottom.find("sum"):  # one sum over another
                return trim(mul(top, *sums)) / bottom
        return best


def _with_fewer_minus_signs(value: Node) -> Node:
    """(1 - a)/(2 - a - b) is (a - 1)/(a + b - 2), and (-a - b)/c is -(a + b)/c."""

    def turned(total: Node) -> Node:
        return add(*sorted(map(negated, terms(total)), key=lambda term: term.op == "neg"))

    def count(node: Node) -> int:
        return sum(term.op == "neg" for part in node.args for term in terms(part))

    if value.op != "div" or value.args[0].op != "add":
        return value
    if value.args[1].op == "add" and count(both := value.map(turned)) < count(value):
        return both
    is_negative = all(term.op == "neg" for term in value.args[0].args)
    return -(turned(value.args[0]) / value.args[1]) if is_negative else value
