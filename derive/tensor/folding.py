"""Seeing the user's own names in a line: e^(z_j) / Σ e^(z_k) is y_j."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from derive.calculus.cost import cost
from derive.calculus.naming import with_names
from derive.calculus.polynomial import arithmetic, factored
from derive.calculus.product import Product, divisors
from derive.calculus.sums import each_sum, without_constants
from derive.calculus.tidy import negated, product, tidy
from derive.calculus.work import Move, Route
from derive.core.effort import spend
from derive.core.tree import (
    BINDERS,
    LEAVES,
    ONE,
    Node,
    add,
    entries,
    free_indices,
    index,
    indices_of,
    is_index,
    reindex,
    size_of,
    tensor_of,
)
from derive.tensor.system import System
from derive.write.blocks import Phrase


def canonical(node: Node, moves: Mapping[Node, Node] = {}, depth: int = 0) -> Node:
    """The same for lines that differ only in the letters of their sums and the order of their factors.

    `moves` gives new values to free indices.
    """
    spend(1)
    if node.op in LEAVES:
        return reindex(node, moves) if moves else node
    if node.op in BINDERS:
        k = index(f"#{depth}", size_of(node.args[1]))
        return Node(node.op, (canonical(node.args[0], {**moves, node.args[1]: k}, depth + 1), k))
    node = node.map(lambda arg: canonical(arg, moves, depth))
    return node.with_args(sorted(node.args, key=hash)) if node.op in ("mul", "add", "delta") else node


def pattern(node: Node) -> Node:
    """The same for lines that differ only in their letters, free or bound."""
    free = filter(is_index, free_indices(node))
    return canonical(node, {k: index(f"${place}", size_of(k)) for place, k in enumerate(free)})


def with_equal_sums(line: Node, earlier: Node = ONE) -> Node:
    """Σ_k a_k and Σ_i a_i get one letter, so that they can meet."""
    first = {canonical(part): part for part in arithmetic(earlier) if part.op == "sum"}
    outermost = [part for part in arithmetic(line) if part.op == "sum"]
    return line.replace({total: first.setdefault(canonical(total), total) for total in outermost})


def instance(pattern: Node, node: Node) -> dict[Node, Node] | None:
    """The indices that turn `pattern` into `node`."""
    if pattern.op != node.op or (pattern.size != node.size and pattern.op != "sum"):
        return None
    mine, theirs = ([k for k in free_indices(side) if is_index(k)] for side in (pattern, node))
    if list(map(size_of, mine)) != list(map(size_of, theirs)):
        return None
    moves = dict(zip(mine, theirs))
    return moves if canonical(pattern, moves) == canonical(node) else None


def constants_out(line: Node, earlier: Node = ONE) -> Node:
    """Tidy, with nothing left inside a sum that could stand in front of it."""
    return tidy(with_equal_sums(each_sum(tidy(line), without_constants), earlier))


def foldings(line: Node, system: System, unnamed: Collection[Node] = ()) -> Iterator[Route]:
    """For each definition name = factor × rest, the line with that factor put as name / rest."""
    for tensor in system.near(line):
        name, body = system.definitions[tensor]
        # A loss such as Σ g y stands for any loss, so its value means nothing.
        is_any_loss = name == system.subject and not indices_of(name) and not body.find("log", "sqrt")
        if not is_any_loss and tensor not in unnamed:
            yield from folded(line, system, name, body)
            for later in system.other_steps(name):
                yield from folded(line, system, later, system.body(later))


def folded(line: Node, system: System, name: Node, body: Node) -> Iterator[Route]:
    form = product(each_sum(with_names(body), without_constants))
    for base in (base for base in form.powers if not is_index(base)):
        if not (base.size > 1 or len(form.powers) > 1) or (raw := _Folder(system, name, form, base).fold(line)) == line:
            continue
        best = constants_out(raw, line)
        best = min(best, factored(best), key=cost) if len(form.powers) > 1 else best
        new_poles = {*map(canonical, divisors(best))} - {*map(canonical, divisors(line))}
        if not new_poles or len(form.powers) == 1:
            apart = _split(line, best, system, tensor_of(name)) if body.op == "div" else []
            yield [*apart, Move(best, Phrase("definition of {}", tensor_of(name)))]


def _split(line: Node, short: Node, system: System, tensor: Node) -> Route:
    """Where a fraction is split to show the name, the line that does so."""
    names = [name for name in entries(short) if tensor_of(name) == tensor]
    if len(names) < 2 or line.op != "div":
        return []
    around = tuple(free_indices(short))
    apart = short.replace({name: system.body(name, around) for name in names})
    return [Move(apart, Phrase("split the fraction"), minor=True)]


@dataclass(frozen=True)
class _Folder:
    """Puts name / rest for `base`, where `form` is base × rest and defines `name`."""

    system: System
    name: Node
    form: Product
    base: Node

    def fold(self, node: Node) -> Node:
        rest = (other for other in self.form.powers if other != self.base and other.size > 1)
        if node.op == "diff" or any(instance(other, node) is not None for other in rest):
            return node
        term = Product.of(node)
        if node in term.powers and not self._exchanged(node, Fraction(1)):
            return node.map(self.fold)
        done = Product(term.coefficient, {}, term.decimal)
        for base, power in term.powers.items():
            if exchanged := self._exchanged(base, power):
                done.times(exchanged)
            else:
                done.times(self.fold(base) if base != node else base, power)
        return node if done == term else done.node()

    def _exchanged(self, found: Node, power: Fraction) -> Node | None:
        """found^power in terms of the name, if it is a whole power of `base` as that stands in the definition."""
        times = power / self.form.powers[self.base]
        options = [(1, found)]
        if found.op == "add" and power.denominator == 1:
            options.append((-1 if power % 2 else 1, add(*map(negated, reversed(found.args)))))
        for sign, option in options if times.denominator == 1 else ():
            moves = instance(self.base, option)
            if moves is not None and set(self.name.find("index")) <= set(moves):
                term = Product(sign / self.form.coefficient**times.numerator).times(reindex(self.name, moves), times)
                for other, own in self.form.powers.items():
                    if other != self.base:
                        term.times(self.system.moved(other, moves, tuple(moves.values())), -own * times)
                return term.node()
        return None
