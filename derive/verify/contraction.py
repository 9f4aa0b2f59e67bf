"""The normal form of sums over indices, for all sizes at once.

A sum is linear, so it comes apart into sums of monomials. In each, a Kronecker delta picks one term, and the sums
inside are pulled outward. What is left is a tensor network. Each connected part of that is an atom, whose bound indices
are named by their places in it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from itertools import chain, count, groupby, islice, permutations, product

from derive.core.affine import length, placed, unwrapped
from derive.core.effort import spend
from derive.core.tree import BINDERS, Node, index, is_index, is_symbol, mul, reindex, size_of, summed
from derive.verify.entrywise import EntrywiseForm
from derive.verify.ratio import Poly, Ratio, Undecided, irreducibles, monomials, variables_of

MOST_ORDERS = 24  # of the bound indices of one network that are tried; fewer may miss a proof, and never make one

Indices = tuple[Node, ...]


def indices_in(*nodes: Node) -> list[Node]:
    return [k for node in nodes for k in _free(node)]


@lru_cache(maxsize=4096)
def _free(node: Node) -> Indices:
    if is_index(node):
        return (node,)
    bound = node.args[1:2] if node.op in BINDERS else ()
    return tuple(dict.fromkeys(k for arg in node.args for k in _free(arg) if k not in bound))


def moved(node: Node, moves: Mapping[Node, Node]) -> Node:
    """`reindex`, where atoms may hold one another many times over."""
    spend(node.size / 6)
    return reindex(node, moves)


def fresh(sizes: Iterable[Node], avoid: Iterable[Node]) -> Indices:
    """An index for each size, in letters that no formula can spell."""
    taken = {k.value.stem for k in avoid}
    letters = (letter for letter in map("#{}".format, count()) if letter not in taken)
    return tuple(index(letter, size) for size, letter in zip(sizes, letters))


class SumForm(EntrywiseForm):
    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "sum", (body, k, *_) if _names_places(body, k):
                places = (placed(place + 1, size_of(k)) for place in range(int(size_of(k).value)))
                return sum((self(unwrapped(moved(body, {k: place}))) for place in places), self.zero)
            case "sum", (_, k, *_) if is_index(k):
                return self.total(*self.opened_sum(node))
            case "delta", (i, j):
                return self.delta(i, j)
            case "index", _:
                return self.atom("symbol", node)
        return super()._compute(node)

    def truth(self, comparison: str, left: Node, right: Node) -> Ratio:
        if comparison in ("==", "!=") and is_index(left) and is_index(right):
            return self.delta(left, right) if comparison == "==" else self.one - self.delta(left, right)
        return super().truth(comparison, left, right)

    def delta(self, i: Node, j: Node) -> Ratio:
        if i == j:
            return self.one
        if not all(is_index(k) or is_symbol(k) for k in (i, j)):
            raise Undecided
        if is_index(i) and is_index(j) and size_of(i) != size_of(j):
            raise Undecided
        return self.indicator(Node("delta", tuple(sorted((i, j), key=repr))))

    def opened_sum(self, total: Node, avoid: Iterable[Node] = ()) -> tuple[Ratio, Indices]:
        """The body of sums inside one another, and its indices, which are new."""
        body, old = total, list[Node]()
        while body.op == "sum" and is_index(body.args[1]) and body.args[1] not in old:
            body, old = body.args[0], [*old, body.args[1]]
        bound = fresh(map(size_of, old), [*indices_in(total), *avoid])
        return self(moved(body, dict(zip(old, bound)))), bound

    def is_nonnegative(self, value: Ratio) -> bool:
        """Whether it is a sum of squares."""
        if not (atom := self.atom_of(value.top)) or atom.kind != "sum":
            return False
        content, parts = self.opened_sum(atom.node)[0].factors()
        return content > 0 and all(power % 2 == 0 for _, power in parts)

    def indices(self, poly: Poly) -> set[Node]:
        return {k for place in variables_of(poly) for k in indices_in(self.atoms[place].node)}

    def total(self, body: Ratio, bound: Indices) -> Ratio:
        """The sum of `body` over these indices."""
        if not body or not bound:
            return body
        below = [(part, power) for part, power in irreducibles(body.bottom)[1] if self.indices(part) & set(bound)]
        divisor = reduce(Ratio.__mul__, (Ratio.of(part**power) for part, power in below), self.one)
        body *= divisor
        moving = [place for place in variables_of(body.top) if self.indices(self.ring.gen(place)) & set(bound)]
        coefficients: dict[tuple[int, ...], Poly] = {}
        for coefficient, monomial in monomials(body.top):
            spend(1 + self.ring.nvars() / 20)
            degrees = monomial.degrees()
            places = tuple(place for place in moving for _ in range(degrees[place]))
            outside = (Ratio.of(monomial) / self.product(places) * coefficient).top
            coefficients[places] = coefficients.get(places, 0) + outside
        result = self.zero
        for places, coefficient in coefficients.items():
            result += Ratio.of(coefficient) * self._contracted(self.product(places) / divisor, bound)
        return self.reduced(result / Ratio.of(body.bottom))

    def product(self, places: Iterable[int]) -> Ratio:
        return reduce(Ratio.__mul__, (Ratio.of(self.ring.gen(place)) for place in places), self.one)

    def _contracted(self, term: Ratio, bound: Indices) -> Ratio:
        """The sum of a monomial over a denominator, where each factor has a bound index."""
        for place in variables_of(term.top):
            atom, rest = self.atoms[place], term / self.product([place])
            if atom.node.op == "delta" and (picked := _picked(atom.node, bound)):
                others = tuple(k for k in bound if k not in picked)
                return self.total(self(moved(self.node(rest), picked)), others)
        for place in variables_of(term.top):
            if (atom := self.atoms[place]).kind == "sum":
                inner, more = self.opened_sum(atom.node, [*bound, *self.indices(term.top), *self.indices(term.bottom)])
                return self.total(self.reduced(term / self.product([place]) * inner), (*bound, *more))
        for k in bound:
            if k not in self.indices(term.bottom):
                holders = self._holders(term.top, k)
                if (value := self.known_sum([self.atoms[place].node for place in holders], k)) is not None:
                    rest = self.reduced(term / self.product(holders) * value)
                    return self.total(rest, tuple(other for other in bound if other != k))
        return self._networks(term, bound)

    def _holders(self, monomial: Poly, k: Node) -> list[int]:
        """The factors that have this index, each as often as its power says."""
        places = (place for place in variables_of(monomial) if k in self.indices(self.ring.gen(place)))
        return [place for place in places for _ in range(monomial.degrees()[place])]

    def known_sum(self, factors: list[Node], k: Node) -> Ratio | None:
        """The sum over `k` of the product of `factors`, where it has a simpler form."""
        return None if factors else self(length(size_of(k)))

    def _networks(self, term: Ratio, bound: Indices) -> Ratio:
        """Factors that share no bound index are summed apart."""
        content, parts = term.factors()
        networks: list[tuple[set[Node], Ratio]] = []
        for part, power in parts:
            own, value = self.indices(part) & set(bound), Ratio.of(part) ** power
            for other in [other for other in networks if other[0] & own]:
                networks.remove(other)
                own, value = own | other[0], value * other[1]
            networks.append((own, value))
        atoms = (self._network(value, [k for k in bound if k in own]) for own, value in networks)
        return reduce(Ratio.__mul__, atoms, self.one * content)

    def _network(self, term: Ratio, bound: list[Node]) -> Ratio:
        body = self.node(term)
        free = [k for k in indices_in(body) if k not in bound]
        spellings = []
        for order in islice(self._orders(term, bound), MOST_ORDERS):
            named = fresh(map(size_of, order), free)
            spellings.append((self(moved(body, dict(zip(order, named)))), named))
        value, named = min(spellings, key=lambda spelling: str(spelling[0]))
        if len(value.top) > 1:  # an atom was spelled anew, as [a > b] may be by 1 - [b > a]
            return self.total(value, named) if value != term else self.atom("sum", summed(body, named))
        scale = Ratio.of(self.ring.constant(value.top.leading_coefficient()))
        atom = self.atom("sum", summed(self.node(value / scale), named))
        if self.evident_sign(value / scale) == 1:
            self.intervals[atom.variables()[0]] = 0, float("inf")
        return atom * scale

    def _orders(self, term: Ratio, bound: list[Node]) -> Iterator[Indices]:
        """The indices by their sizes and by the factors that they stand in. Those that tie come in each order."""
        if len(bound) == 1:
            yield tuple(bound)
            return
        factors = [self.atoms[place].node for place in term.variables()]
        colours = {k: repr(size_of(k)) for k in bound}
        for _ in range(2):
            colours = {k: colours[k] + _surroundings(k, factors, colours) for k in bound}
        ties = [list(group) for _, group in groupby(sorted(bound, key=colours.__getitem__), colours.__getitem__)]
        for order in product(*(islice(permutations(tie), MOST_ORDERS) for tie in ties)):
            yield tuple(chain(*order))

    # Whether a form is 0

    def vanishes(self, value: Ratio, depth: int = 2) -> bool:
        """Forms can differ by δ_ij f(i) against δ_ij f(j), and by partial fractions under a sum."""
        if not value:
            return True
        top = Ratio.of(value.top)
        atoms = [self.atoms[place] for place in top.variables()]
        if deltas := [atom.node for atom in atoms if atom.node.op == "delta" and any(map(is_index, atom.node.args))]:
            return self._vanishes_either_way(top, deltas[0], depth)
        sums = (atom.node for atom in atoms if atom.kind == "sum")
        sizes = dict.fromkeys(size_of(k) for total in sums for k in self._dividing(total))
        return depth > 0 and any(self.vanishes(self._one_term(top, size), depth - 1) for size in sizes)

    def _vanishes_either_way(self, value: Ratio, delta: Node, depth: int) -> bool:
        """value = a + δ b is 0 if a is 0, and a + b is where the indices meet."""
        i, j = sorted(delta.args, key=lambda k: not is_index(k))
        apart = Ratio.of(value.top % self(delta).top)
        return self.vanishes(apart, depth) and self.vanishes(self(moved(self.node(value), {i: j})), depth)

    def _dividing(self, total: Node) -> list[Node]:
        """The indices of a sum that stand in its denominator."""
        body, bound = self.opened_sum(total)
        return [k for k in bound if k in self.indices(body.bottom)]

    def _one_term(self, value: Ratio, size: Node) -> Ratio:
        """An expression in one more index, whose mean over that index is `value`."""
        taken = self.indices(value.top)
        (term,) = fresh([size], taken)
        result = self.zero
        for coefficient, monomial in value.summands():
            options: dict[bool, list[Ratio]] = {True: [], False: []}
            for place in (place for place in monomial.variables() if self.atoms[place].kind == "sum"):
                body, bound = self.opened_sum(self.atoms[place].node, [*taken, term])
                for k in (k for k in bound if size_of(k) == size):
                    inner = summed(moved(self.node(body), {k: term}), [other for other in bound if other != k])
                    option = monomial / self.product([place]) * self(mul(length(size), inner))
                    options[k in self.indices(body.bottom)].append(option)
            chosen = options[True] or options[False] or [monomial]
            result += reduce(Ratio.__add__, chosen) * (coefficient / len(chosen))
        return self.reduced(result)


def _names_places(body: Node, k: Node) -> bool:
    """Whether `body` tells each value of the index apart, as the entries of an explicit matrix do."""
    tests = (test.args for test in body.find("=="))
    return is_index(k) and size_of(k).op == "number" and any(a == k and b.op == "number" for a, b in tests)


def _picked(delta: Node, bound: Indices) -> dict[Node, Node] | None:
    """The bound index that `delta` fixes, with its value."""
    for k, other in delta.args, delta.args[::-1]:
        if k in bound and k not in indices_in(other):
            return {k: other}
    return None


def _surroundings(k: Node, factors: list[Node], colours: dict[Node, str]) -> str:
    """The tensors that have this index, with the colours of their other indices."""
    found = []
    for factor in factors:
        spend(factor.size / 10)
        if k in (own := indices_in(factor)):
            names = sorted(str(name.value) for name in factor.find("name"))
            found.append((factor.op, names, sorted(colours.get(other, repr(other)) for other in own if other != k)))
    return str(sorted(found))
