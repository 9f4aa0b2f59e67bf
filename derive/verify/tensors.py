"""The normal form of a line in index notation: entries, inverses, determinants and their derivatives.

The derivative of the subject is the total one. Any other is direct: the other tensors are held still.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations

from derive.core.effort import spend
from derive.core.kinds import Structure
from derive.core.scope import Scope
from derive.core.tree import (
    Binder,
    Node,
    apply,
    derivative,
    entries,
    indices_of,
    is_index,
    is_symbol,
    size_of,
    tensor_of,
    with_indices,
    with_last,
)
from derive.verify.contraction import SumForm, fresh, indices_in, moved
from derive.verify.field import Layout, Restart
from derive.verify.ratio import Ratio, Undecided, Undefined, variables_of
from derive.verify.region import Split

Definitions = Mapping[Node, tuple[Node, Node]]  # tensor: one of its entries, and the body of that


def body_of(element: Node, definitions: Definitions) -> Node:
    name, body = definitions[tensor_of(element)]
    return moved(body, dict(zip(indices_of(name), indices_of(element))))


@dataclass(frozen=True)
class Premises:
    """What a proof may assume. An entry of one of the `abbreviations` is always taken for its body."""

    scope: Scope
    subject: Node
    abbreviations: Definitions = field(default_factory=dict)

    @cached_property
    def definitions(self) -> Definitions:
        return {tensor_of(name): (name, body) for name, body in self.scope.definitions.items()}

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        found: dict[Node, list[Node]] = {}
        for tensor, (_, body) in self.definitions.items():
            for used in dict.fromkeys(map(tensor_of, entries(body))):
                found.setdefault(used, []).append(tensor)
        return found

    @cached_property
    def sizes(self) -> set[Node]:
        return {size for shape in self.scope.shapes.values() for size in shape}

    @cached_property
    def totals(self) -> dict[tuple[Node, int], Node]:
        """For Σ_j t_j = 1: the tensor and the axis, with the value."""
        found = {}
        for condition in self.scope.conditions:
            match condition:
                case Node("==", (Node("sum", (name, k, *_)), total)) if is_symbol(name) and not indices_in(total):
                    if len(set(own := indices_of(name))) == len(own) and k in own and all(map(is_index, own)):
                        found[tensor_of(name), own.index(k)] = total
        return found

    def has(self, name: Node, structure: Structure) -> bool:
        return len(indices_of(name)) > 1 and self.scope.kind(tensor_of(name)).has(structure)

    def gradients(self, line: Node) -> set[Node]:
        """The tensors by which `line` cites a derivative of the subject."""
        return {tensor_of(part.args[1]) for part in line.find("diff") if self.is_subject(part.args[0])}

    def is_subject(self, node: Node) -> bool:
        return is_symbol(node) and tensor_of(node) == tensor_of(self.subject)


def _table(body: Node, row: Node, column: Node) -> Node:
    """The matrix with this entry."""
    return apply("over", apply("over", body, column), row)


def _at(table: Node, row: Node, column: Node) -> Node:
    inner = Binder.of(table.args[0])
    return moved(inner.body, {table.args[1]: row, inner.variable: column})


class TensorForm(SumForm):
    """The gradients by the tensors in `cited` are atoms. The others come from the chain rule."""

    def __init__(self, layout: Layout, premises: Premises, cited: Collection[Node]) -> None:
        super().__init__(layout, Scope({}, premises.scope.conditions), frozenset(), {})
        self.premises, self.cited = premises, cited

    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "name" | "entry", _:
                return self._entry(node)
            case "diff", (body, variable):
                return self._derivative(body, variable)
            case "gradient", _:
                return self.atom("gradient", node)
            case "inverse", (name,):
                return self._inverse(self._table_of(name), *indices_of(name)[-2:])
            case "inverse", (table, i, j):
                return self._inverse(table, i, j)
            case "determinant", (name, _):
                return self(apply("det", self._table_of(name)))
            case "partial", (vector, *by):
                (k,) = fresh([size_of(vector.args[1])], indices_in(node))
                vector = apply("over", self.node(self(Binder.of(vector).renamed(k).body)), k)
                return self.atom("operator", node.with_args([vector, *sorted(by, key=repr)]))
            case "det", (table,):
                return self.atom("operator", apply("det", self._upright(table)[0]))
            case "prod" | "greatest" | "least", (_, old, *_):
                (k,) = fresh([size_of(old)], indices_in(node))
                term = self(moved(node.args[0], {old: k}))
                return self._product(term, k) if node.op == "prod" else self._bound(node.op, term, k)
        return super()._compute(node)

    def _entry(self, name: Node) -> Ratio:
        premises, own = self.premises, indices_of(name)
        if not all(is_index(k) or is_symbol(k) for k in own):
            raise Undecided
        if tensor_of(name) in premises.abbreviations:
            return self(body_of(name, premises.abbreviations))
        if premises.has(name, Structure.DIAGONAL) and own[-2] != own[-1]:
            first = min(own[-2:], key=repr)
            return self.delta(*own[-2:]) * self(with_last(name, first, first))
        if premises.has(name, Structure.SYMMETRIC):
            name = with_last(name, *sorted(own[-2:], key=repr))
        value, allowed = self.atom("symbol", name), self.scope.range(name)
        if name in premises.sizes:
            self.intervals[value.variables()[0]] = 0, allowed.high
        elif self._is_inside(name):
            self.intervals[value.variables()[0]] = allowed.low, allowed.high
        return value

    def _is_inside(self, name: Node) -> bool:
        """Whether no assumption lets this entry be at an end of its range, as x ≥ 0 does."""
        about = (c for c in self.scope.conditions if tensor_of(name) in map(tensor_of, entries(c)))
        return not any(condition.find("<=", ">=") for condition in about)

    def known_sum(self, factors: list[Node], k: Node) -> Ratio | None:
        if len(factors) == 1 and is_symbol(name := factors[0]) and indices_of(name).count(k) == 1:
            total = self.premises.totals.get((tensor_of(name), indices_of(name).index(k)))
            return self(total) if total else None
        for first, second in permutations(factors) if len(factors) == 2 else ():
            for table, i, j in self._as_inverse(first):
                for other in indices_in(second):
                    if other == k or size_of(other) != size_of(k) or i == j or k in indices_in(table):
                        continue
                    if j == k and self(_at(table, k, other)) == self(second):
                        return self.delta(i, other)
                    if i == k and self(_at(table, other, k)) == self(second):
                        return self.delta(other, j)
        return super().known_sum(factors, k)

    # Matrices

    def _table_of(self, name: Node) -> Node:
        row, column = fresh([size_of(indices_of(name)[-1])] * 2, indices_in(name))
        return _table(with_last(name, row, column), row, column)

    def _upright(self, table: Node) -> tuple[Node, int]:
        """One fixed spelling for a matrix and its transpose. With it, 1 if it is the first, -1 if not, 0 if both."""
        row, column = fresh([size_of(table.args[1])] * 2, indices_in(table))
        own, transposed = self(_at(table, row, column)), self(_at(table, column, row))
        side = 0 if self.vanishes(own - transposed) else 1 if str(own) < str(transposed) else -1
        return _table(self.node(min(own, transposed, key=str)), row, column), side

    def _inverse(self, table: Node, i: Node, j: Node) -> Ratio:
        turned = _at(table, j, i)
        if is_symbol(turned) and self.premises.has(turned, Structure.ORTHOGONAL):
            return self(turned)
        table, side = self._upright(table)
        at = (i, j)[::side] if side else sorted((i, j), key=repr)
        return self.atom("operator", apply("inverse", table, *at))

    def _as_inverse(self, factor: Node) -> Iterator[tuple[Node, ...]]:
        """The matrix of whose inverse `factor` is an entry, with the row and the column."""
        if factor.op == "inverse":
            yield factor.args
        elif is_symbol(factor) and self.premises.has(factor, Structure.ORTHOGONAL):
            yield self._table_of(factor), *indices_of(factor)[-2:][::-1]

    # Products and extremes

    def _bound(self, op: str, body: Ratio, k: Node) -> Ratio:
        binder = Binder(op, self.node(body), k)
        if (own := fresh([size_of(k)], indices_in(binder.node()))[0]) != k:
            return self(binder.renamed(own).node())
        return self.atom("operator", binder.node())

    def _product(self, body: Ratio, k: Node) -> Ratio:
        """A factor that a delta singles out stands apart, and positive factors are the exponential of a sum."""
        for place in variables_of(body.top):
            if (delta := self.atoms[place].node).op == "delta" and k in delta.args:
                usual = Ratio.of(body.top % self.ring.gen(place), body.bottom % self.ring.gen(place))
                there = {k: delta.args[delta.args[0] == k]}
                return self._product(usual, k) * self(moved(self.node(body) / self.node(usual), there))
        content, parts = body.factors()
        result = self.one
        for part, power in [(self.one * content, 1), *((Ratio.of(part), power) for part, power in parts)]:
            if self.evident_sign(part) == 1:
                result *= self.exp(self.total(self.log(part), (k,))) ** power
            else:
                result *= self._bound("prod", part, k) ** power
        return result

    # Derivatives

    def _derivative(self, body: Node, variable: Node) -> Ratio:
        premises = self.premises
        if not is_symbol(body) or tensor_of(body) == tensor_of(variable) or tensor_of(body) in premises.abbreviations:
            return self.slope(self(body), variable)
        if premises.is_subject(body):
            return self._gradient(body, variable)
        return self._direct(body, variable) if tensor_of(body) in premises.definitions else self.zero

    def _direct(self, element: Node, variable: Node) -> Ratio:
        return self.slope(self(body_of(element, self.premises.definitions)), variable)

    def _gradient(self, subject: Node, variable: Node) -> Ratio:
        if tensor_of(variable) in self.cited:
            return self(apply("gradient", subject, variable))
        return self.chain_rule(subject, variable)

    def chain_rule(self, subject: Node, variable: Node) -> Ratio:
        total = self.zero
        for user in self.premises.users.get(tensor_of(variable), ()):
            if user == tensor_of(subject):
                total += self._direct(subject, variable)
                continue
            name = self.premises.definitions[user][0]
            through = fresh(map(size_of, indices_of(name)), indices_in(subject, variable))
            element = with_indices(name, through) if through else name
            link = self(derivative(subject, element)) * self._direct(element, variable)
            total += self.total(self.reduced(link), through)
        return total

    def depends(self, node: Node, variable: Node) -> bool:
        return node.has(tensor_of(variable))

    def _atom_slope(self, index: int, variable: Node) -> Ratio:
        atom, own = self.atoms[index], self.product([index])
        node, around = atom.node, indices_in(atom.node, variable)
        if node.find("gradient"):
            raise Undecided
        if not self.depends(node, variable):
            return self.zero
        match node.op, node.args:
            case "name" | "entry", _:
                return self._entry_slope(node, variable)
            case "sum", _:
                body, bound = self.opened_sum(node, around)
                return self.total(self.slope(body, variable), bound)
            case "partial", (vector, *by):
                (k,) = fresh([size_of(vector.args[1])], around)
                change = self.slope(self(Binder.of(vector).renamed(k).body), variable)
                return self.total(self(Node("partial", (vector, *by, k), node.value)) * change, (k,))
            case "det", (table,):
                row, column = bound = fresh([size_of(table.args[1])] * 2, around)
                change = self.slope(self(_at(table, row, column)), variable)
                return own * self.total(self._inverse(table, column, row) * change, bound)
            case "inverse", (table, i, j):
                row, column = bound = fresh([size_of(table.args[1])] * 2, around)
                change = self.slope(self(_at(table, row, column)), variable)
                return -self.total(self._inverse(table, i, row) * change * self._inverse(table, column, j), bound)
            case "prod" | "greatest" | "least", (_, old):
                bound = fresh([size_of(old)], around)
                term = moved(node.args[0], {old: bound[0]})
                change = self.slope(self(term), variable)
                if node.op == "prod":
                    return own * self.total(change / self(term), bound)
                wins = self(apply("==", term, node))  # entries that tie share the slope
                return self.total(self.reduced(wins * change), bound) / self.total(wins, bound)
        return super()._atom_slope(index, variable)

    def _entry_slope(self, name: Node, variable: Node) -> Ratio:
        """A symmetric matrix stays so: its entries ij and ji move together, each by half."""
        if tensor_of(name) != tensor_of(variable):
            return self.zero
        ways = [variable]
        if self.premises.has(variable, Structure.SYMMETRIC):
            ways.append(with_last(variable, *indices_of(variable)[-2:][::-1]))
        total = self.zero
        for way in ways:
            term = self.one
            for i, j in zip(indices_of(name), indices_of(way)):
                term *= self.delta(i, j)
            total += term
        return total / (self.one * len(ways))

    # Proofs

    def agree(self, before: Node, after: Node) -> bool:
        """Definitions are opened from the last backward, until the difference is 0 or has none left."""
        gap = self.reduced(self(before) - self(after))
        while not self.vanishes(gap):
            line = self.node(Ratio.of(gap.top))
            spend(line.size / 4)
            named = [name for name in outside_gradients(line) if tensor_of(name) in self.premises.definitions]
            if not named:
                return False
            last = max(map(tensor_of, named), key=list(self.premises.definitions).index)
            gap = self(opened(line, {name for name in named if tensor_of(name) == last}, self.premises.definitions))
        return True


def proves(before: Node, after: Node, premises: Premises, form: type[TensorForm] = TensorForm) -> bool:
    pairs = dict.fromkeys([_where_they_differ(before, after), (before, after)])
    return before == after or any(_proves(*pair, premises, form) for pair in pairs)


def _where_they_differ(before: Node, after: Node) -> tuple[Node, Node]:
    is_alike = before.op == after.op and len(before.args) == len(after.args)
    if is_alike and before.op in ("add", "mul", "div", "neg", "sum"):
        differing = [(a, b) for a, b in zip(before.args, after.args) if a != b]
        if len(differing) == 1 and (before.op != "sum" or before.args[1:] == after.args[1:]):
            return _where_they_differ(*differing[0])
    return before, after


def _proves(before: Node, after: Node, premises: Premises, form: type[TensorForm]) -> bool:
    """The gradients that the lines cite are first left closed, then those of `after` alone, and then none."""
    cited = premises.gradients(after)
    for closed in dict.fromkeys(map(frozenset, (cited | premises.gradients(before), cited, ()))):
        layout = Layout()
        while True:
            try:
                if form(layout, premises, closed).agree(before, after):
                    return True
            except Restart:
                continue
            except (Split, Undecided, Undefined, RecursionError):
                pass
            break
    return False


def outside_gradients(node: Node) -> Iterator[Node]:
    if is_symbol(node):
        yield node
    elif node.op != "gradient":
        for arg in node.args:
            yield from outside_gradients(arg)


def opened(node: Node, names: Container[Node], definitions: Definitions) -> Node:
    """With the body of each of `names` in its place, outside gradients."""
    if is_symbol(node):
        return body_of(node, definitions) if node in names else node
    return node if node.op == "gradient" else node.map(lambda arg: opened(arg, names, definitions))
