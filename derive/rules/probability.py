"""The rules of probability for a distribution that is not specified.

X and Y stand for any lists of variables, and Z for a list that may be empty. p is any one distribution.
"""

from collections.abc import Iterator
from itertools import combinations

from derive.core.functions import log
from derive.core.tree import Name, Node, apply, symbol
from derive.rules.rule import Bindings, D, Rule, u
from derive.verify.laws import givens_of, outcomes_of, probability

X, Y, Z, LAW = map(symbol, "XYZp")


def p(*outcomes: Node, given: tuple[Node, ...] = ()) -> Node:
    return probability(Name("p"), outcomes, (*given, Z))


class LawRule(Rule):
    """Its left side is one probability."""

    def matches(self, node: Node, *_: object, **__: object) -> Iterator[Bindings]:
        if node.op != "probability":
            return
        for outcomes in _shares(outcomes_of(self.left), outcomes_of(node)):
            for givens in _shares(givens_of(self.left), givens_of(node)):
                yield {**outcomes, **givens, LAW: node}

    def result(self, bindings: Bindings) -> Node:
        def filled(law: Node) -> Node:
            groups = ([x for letter in group.args for x in bindings[letter].args] for group in law.args)
            return probability(bindings[LAW].value, *groups)

        return self.right.replace({law: filled(law) for law in self.right.find("probability")})


def _shares(letters: tuple[Node, ...], variables: tuple[Node, ...]) -> Iterator[Bindings]:
    """The ways to share out the variables among one letter or two."""
    first, last = letters[0], letters[-1]
    if first == last:
        yield from [{first: Node("tuple", variables)}] if variables or first == Z else []
        return
    for count in range(len(variables) - (last != Z), 0, -1):
        for chosen in combinations(variables, count):
            yield {first: Node("tuple", chosen), last: Node("tuple", tuple(x for x in variables if x not in chosen))}


CONDITIONAL = LawRule("definition of conditional probability", p(X, given=(Y,)), p(X, Y) / p(Y))
PRODUCT = LawRule("product rule of probability", p(X, Y), p(X) * p(Y, given=(X,)))
BAYES = LawRule("Bayes' theorem", p(X, given=(Y,)), p(Y, given=(X,)) * p(X) / p(Y))

MARGINAL = Rule("marginalise", apply("sum", p(X, Y), X), p(Y))
NORMALISATION = Rule("probabilities sum to 1", apply("sum", p(X), X), Node("number", value=1))

LOG_DERIVATIVE = Rule("the log-derivative trick", D(u), u * D(log(u)), positive=(u,))
DERIVATIVE_OF_LOG = Rule("derivative of {}", D(log(u)), D(u) / u, terms=("log",))
