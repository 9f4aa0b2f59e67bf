"""What the notation of unspecified distributions means.

One letter, such as p, is one joint distribution, and p(x), p(x, z) and p(z | x) are its marginals and conditionals.
Every probability is positive. An outcome is told by its name, so p(x) and p(z) are of different variables.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from derive.core.alphabet import unused_stem
from derive.core.functions import log
from derive.core.tree import Binder, Name, Node, apply, is_letter, symbol
from derive.verify.ratio import Undecided

MEASURES = ("entropy", "cross_entropy", "kl", "information")


def probability(name: Name, outcomes: Iterable[Node], givens: Iterable[Node] = ()) -> Node:
    return Node("probability", (Node("tuple", tuple(outcomes)), Node("tuple", tuple(givens))), name)


def outcomes_of(law: Node) -> tuple[Node, ...]:
    return law.args[0].args


def givens_of(law: Node) -> tuple[Node, ...]:
    return law.args[1].args


def slot(outcome: Node) -> tuple[Node, Node]:
    """The variable and its value. C_k is the k-th value of C, whereas x_i is a variable of its own."""
    match outcome:
        case Node("==", (Node("name") as variable, Node("name") as value)):
            return variable, value
        case Node("name") if outcome.value.stem.isupper() and list(map(is_letter, outcome.value.below)) == [True]:
            return symbol(outcome.value.stem), outcome.value.below[0]
        case Node("name"):
            return outcome, outcome
    raise Undecided


def _value_of(variable: Node) -> Node:
    """x, for the random variable X"""
    if variable.op != "name":
        raise Undecided
    return Node("name", value=replace(variable.value, stem=variable.value.stem.lower(), spelling=""))


class Laws:
    """The conventions of one claim, of which `whole` has every part."""

    def __init__(self, whole: Node) -> None:
        self._uses = [law for law in whole.find("probability") if outcomes_of(law)]
        self._spare = symbol(unused_stem({name.value.stem for name in whole.find("name")}, *"xzyu"))
        self.is_discrete = not whole.find("integral") and not self._has_densities(whole)

    @staticmethod
    def _has_densities(whole: Node) -> bool:
        """Papers that write 𝔼 under q(z), and no sum over z, mean an integral."""
        summed = {total.args[1] for total in whole.find("sum")}
        return any(mean.args[1] not in summed for mean in whole.find("expectation"))

    def total(self, body: Node, variables: Iterable[Node]) -> Node:
        """Over all the values of the variables."""
        op = "sum" if self.is_discrete else "integral"
        return reduce(lambda inner, x: apply(op, inner, x), reversed(list(variables)), body)

    def definition(self, node: Node) -> Node:
        """An expectation, an entropy or a divergence in simpler terms. It is `Undecided` for a named distribution."""
        if any(arg.op == "distribution" for part in (node, *node.args) for arg in part.args):
            raise Undecided
        match node.op, node.args:
            case "expectation", (body, x, law):
                return self.total(law * body, [x])
            case "kl", laws:
                p, q = self._spelled(*laws)
                return self._mean(log(p / q), p)
            case "cross_entropy", laws:
                p, q = self._spelled(*laws)
                return -self._mean(log(q), p)
            case "entropy", (Node("tuple", (Node("probability") as law,)), _):
                (p,) = self._spelled(law)
                return -self._mean(log(p), p)
            case "entropy", groups:
                own, given = (tuple(map(_value_of, group.args)) for group in groups)
                every = self._every(*given, *own)
                return -self._summed(log(probability(Name("p"), own, given)), every)
            case "information", groups:
                these, those, rest = (tuple(map(_value_of, group.args)) for group in groups)
                joint, first, second = (probability(Name("p"), part, rest) for part in ((*these, *those), these, those))
                return self._summed(log(joint / (first * second)), self._every(*these, *those, *rest))
        raise Undecided

    @staticmethod
    def _every(*values: Node) -> tuple[Node, ...]:
        return tuple(sorted(set(values), key=repr))

    def _summed(self, body: Node, values: tuple[Node, ...]) -> Node:
        return self.total(probability(Name("p"), values) * body, values)

    def _mean(self, body: Node, law: Node) -> Node:
        """As an expectation, where the claim has no sums."""
        variables = outcomes_of(law)
        if any(variable.op != "name" for variable in variables):
            raise Undecided
        if self.is_discrete or variables[1:]:
            return self.total(law * body, variables)
        return Binder("expectation", body, variables[0], (law,)).node()

    def _spelled(self, *laws: Node) -> list[Node]:
        """All with the same outcomes. A bare p has those that it has elsewhere in the claim."""
        uses = [[law] if outcomes_of(law) else [use for use in self._uses if use.value == law.value] for law in laws]
        stated = [outcomes_of(law) for law in laws if outcomes_of(law)]
        found = stated or [outcomes_of(use) for own in uses for use in own] or [(self._spare,)]
        if len(set(map(frozenset, found))) > 1 or any(len(own) > 1 for own in uses):
            raise Undecided
        givens = (givens_of(law) or (givens_of(own[0]) if own else ()) for law, own in zip(laws, uses))
        return [probability(law.value, found[0], given) for law, given in zip(laws, givens)]
