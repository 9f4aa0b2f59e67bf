"""The normal form of sums, integrals and expectations under unspecified distributions.

Each probability is a quotient of marginals of one joint distribution, and each of those is a positive atom. So the
product rule and Bayes' theorem are algebra. A sum over a variable that only one marginal has leaves the marginal of the
rest. An integral over all values is treated as a sum, and a derivative passes under either.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import reduce

from derive.core.chance import are_independent, kind_of
from derive.core.scope import Scope
from derive.core.tree import (
    ONE,
    Binder,
    Node,
    add,
    apply,
    family,
    index,
    is_index,
    is_letter,
    mul,
    parameters_of,
    reindex,
    scripts,
    size_of,
    symbol,
)
from derive.verify.contraction import indices_in, moved
from derive.verify.field import Layout, Restart
from derive.verify.laws import MEASURES, Laws, givens_of, outcomes_of, slot
from derive.verify.ratio import Ratio, Undecided, Undefined
from derive.verify.region import Split
from derive.verify.tensors import Premises, TensorForm

ANY = symbol("i")  # in a script, it stands for every index
_TOTALS = ("sum", "prod", "integral")

Bound = Mapping[Node, Node]  # each variable, with its index


def is_lettered(name: Node) -> bool:
    """Whether it is an entry such as z_j, which may be the same as z_k."""
    return name.op == "name" and any(map(is_letter, scripts(name)))


def delta(i: Node, j: Node) -> Node:
    return Node("delta", tuple(sorted((i, j), key=repr)))


class _Indexer:
    """Lines with an index for each bound variable. `whole` has all the lines that are to be compared."""

    def __init__(self, laws: Laws, scope: Scope, whole: Node) -> None:
        self.laws, self.scope = laws, scope
        whole = self._defined(whole)
        self.values = {slot(x)[1] for law in whole.find("probability") for x in (*outcomes_of(law), *givens_of(law))}
        self.letters = {script for name in whole.find("name") for script in scripts(name)}
        self.moving = {family(part.args[1]) for part in whole.find("diff") if is_lettered(part.args[1])}
        self.stems = {part.args[1].value.stem for part in whole.find("diff") if part.args[1].op == "name"}
        self.ranges: dict[Node, tuple[Node, ...]] = {}
        self.free = self._free(whole)

    def _free(self, whole: Node) -> Bound:
        """An index for each letter that may have to meet another in a Kronecker delta. It is as long as its axis."""
        names = whole.find("name")
        letters = [k for name in names if family(name) in self.moving for k in scripts(name) if k.op == "name"]
        letters += [k for pair in whole.find("delta") for k in pair.args]
        lengths: dict[Hashable, Node] = {}
        for total in map(Binder.of, whole.find("sum", "prod")) if letters else ():
            for name in total.body.find("name"):
                axes = [(family(name), place) for place, k in enumerate(scripts(name)) if k == total.variable]
                lengths |= dict.fromkeys(axes, self._size(total, {}))
        sizes = {
            k: lengths[family(name), place]
            for name in names
            for place, k in enumerate(scripts(name))
            if (family(name), place) in lengths
        }
        return {k: index(str(k), sizes.get(k, symbol("#"))) for k in letters}

    def _defined(self, node: Node) -> Node:
        if node.op in MEASURES or (node.op == "expectation" and node.args[2].op == "probability"):
            return self._defined(self.laws.definition(node))
        return node.map(self._defined)

    def __call__(self, line: Node) -> Node:
        return self._indexed(self._defined(line), self.free)

    def _indexed(self, node: Node, bound: Bound) -> Node:
        if node.op == "name":
            return self._name(node, bound)
        if node.op == "probability":
            return self._probability(node, bound)
        if node.op in _TOTALS:
            total = Binder.of(node)
            k = index(f"{total.variable}.{len(node.find(*_TOTALS))}", self._size(total, bound))
            return apply(
                "prod" if node.op == "prod" else "sum", self._indexed(total.body, {**bound, total.variable: k}), k
            )
        if node.op == "diff" and self._indexed(node.args[1], bound).op not in ("name", "element"):
            raise Undecided
        if node.op in ("expectation", "expected", "variance", "covariance", "limit", "greatest", "least"):
            raise Undecided
        return node.map(lambda arg: self._indexed(arg, bound))

    def _size(self, total: Binder, bound: Bound) -> Node:
        """All sums over the entries of a list are as long as one another, unless they have bounds."""
        x, ends = total.variable, total.domain
        is_counted = len(ends) == 2 and ends[0] == ONE and ends[1].op == "name" and ends[1] not in bound
        if (ends and (total.op == "integral" or not is_counted)) or any(k in bound for k in scripts(x)):
            raise Undecided
        if x in self.values and self.ranges.setdefault(x, ends) != ends:
            raise Undecided
        if ends:
            return ends[1]
        return symbol("#" if x in self.letters and x not in self.values else f"#{x}")

    def _name(self, name: Node, bound: Bound) -> Node:
        if name in bound:
            return bound[name]
        letters = [k for script in scripts(name) for k in script.find("name") if k in bound]
        if family(name) in self.moving:
            is_plain = all(script in bound for script in scripts(name))
        else:  # neither x_{i+1}, nor an entry of a variable that is differentiated by
            is_plain = not letters or not (
                any(script.args for script in scripts(name)) or name.value.stem in self.stems
            )
        if not is_plain:
            raise Undecided
        if not letters:
            return name
        places = tuple(script in bound for script in scripts(name))
        return Node("element", tuple(bound[k] for k in letters), (reindex(name, dict.fromkeys(letters, ANY)), places))

    def _probability(self, law: Node, bound: Bound) -> Node:
        if not outcomes_of(law):
            raise Undecided
        return self._joint(law, (*outcomes_of(law), *givens_of(law)), bound) / self._joint(law, givens_of(law), bound)

    def _joint(self, law: Node, outcomes: tuple[Node, ...], bound: Bound) -> Node:
        slots = sorted(set(map(slot, outcomes)), key=repr)
        variables = tuple(variable for variable, _ in slots)
        if len(set(variables)) < len(variables):
            raise Undecided
        if len(variables) > 1 and are_independent([_random(x, self.scope) for x in variables], self.scope):
            return mul(*(self._joint(law, (x,), bound) for x in dict.fromkeys(outcomes)))
        values = apply("tuple", *(self._name(value, bound) for _, value in slots))
        parameters = apply("tuple", *(self._name(theta, bound) for theta in parameters_of(law)))
        return Node("joint", (values, parameters, Node("tuple")), (law.value, variables))


def _random(value: Node, scope: Scope) -> Node:
    """What is assumed of X is assumed of the variable whose value is x."""
    return next((name for name in scope.kinds if str(name).lower() == str(value)), value)


def is_independent(value: Node, scope: Scope) -> bool:
    """Whether it was assumed independent of anything."""
    return bool(kind_of(_random(value, scope), scope).independent)


class JointForm(TensorForm):
    """A "joint" has its values, the parameters of its law, and the variables by which it is differentiated."""

    def __init__(self, layout: Layout, scope: Scope, totals: list[Node]) -> None:
        super().__init__(layout, Premises(Scope({}, scope.conditions), symbol("#")), ())
        self.totals = totals

    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "joint", (values, _, by):
                if not values.args:
                    return self.zero if by.args else self.one
                value = self.atom("symbol", node)
                if not by.args:
                    self.intervals[value.variables()[0]] = 0, math.inf
                return value
            case "element", _:
                value, general = self.atom("symbol", node), self(node.value[0]).variables()[0]
                if general in self.intervals:
                    self.intervals[value.variables()[0]] = self.intervals[general]
                return value
        return super()._compute(node)

    def known_sum(self, factors: list[Node], k: Node) -> Ratio | None:
        if len(factors) == 1 and factors[0].op == "joint":
            (values, *others), (name, variables) = factors[0].args, factors[0].value
            kept = [(x, value) for x, value in zip(variables, values.args) if value != k]
            rest = Node(
                "joint", (apply("tuple", *(value for _, value in kept)), *others), (name, tuple(x for x, _ in kept))
            )
            if len(kept) == len(variables) - 1 and k not in indices_in(rest):
                return self(rest)
        for total, value in (condition.args for condition in self.totals):
            body, own = total.args
            if is_index(own) and size_of(own) == size_of(k) and self(moved(body, {own: k})) == self(mul(*factors)):
                return self(value)
        return super().known_sum(factors, k)

    def _product(self, body: Ratio, k: Node) -> Ratio:
        is_positive = self.evident_sign(body) == 1
        return self.exp(self.total(self.log(body), (k,))) if is_positive else super()._product(body, k)

    def depends(self, node: Node, variable: Node) -> bool:
        if variable.op != "element":
            return super().depends(node, variable)
        return any(part.value == variable.value for part in node.find("element"))

    def _atom_slope(self, index: int, variable: Node) -> Ratio:
        node = self.atoms[index].node
        if node.op == "element":
            deltas = (self.delta(i, j) for i, j in zip(node.args, variable.args))
            return reduce(Ratio.__mul__, deltas, self.one) if self.depends(node, variable) else self.zero
        if node.op == "joint" and variable.op == "element" and self.depends(node, variable):
            raise Undecided
        if node.op != "joint" or not self.depends(node, variable):
            return super()._atom_slope(index, variable)
        values, parameters, by = node.args
        return self(node.with_args([values, parameters, apply("tuple", *sorted((*by.args, variable), key=repr))]))


def proves(before: Node, after: Node, laws: Laws, scope: Scope) -> bool:
    """The lines have no defined names."""
    layout = Layout()
    with suppress(Split, Undecided, Undefined, RecursionError):
        stated = [c for c in scope.conditions if c.op == "==" and c.args[0].op == "sum" and not c.args[1].find("sum")]
        indexed = _Indexer(laws, scope, add(before, after, *stated))
        totals, gap = list(map(indexed, stated)), indexed(before) - indexed(after)
        while True:
            with suppress(Restart):
                form = JointForm(layout, scope, totals)
                return form.vanishes(form(gap))
    return False
