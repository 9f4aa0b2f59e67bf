"""One sum of exponentials, shifted by its largest exponent so that nothing overflows.

With m = max u, each e^u is e^(u - m) e^m, and the factors e^m cancel in exact algebra. The nodes made here:

    peak    (u, index)    m, the largest u along the index
    kept    (node,)       computed once, and not looked into
"""

from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product

from derive.calculus.product import Product
from derive.calculus.sums import with_body
from derive.calculus.tidy import tidy, trim
from derive.core.affine import as_affine, placed
from derive.core.functions import exp, is_mask, log
from derive.core.tree import (
    LEAVES,
    ONE,
    TRUE,
    ZERO,
    Node,
    apply,
    both,
    cases,
    free_indices,
    indices_of,
    is_index,
    number,
    reindex,
    size_of,
    tensor_of,
)
from derive.tensor.folding import canonical

LOWEST = number(-(10**38))  # stands for a term that a mask leaves out; float32 holds it


def growths_of(total: Node) -> dict[Node, Fraction]:
    """The exponentials that vary from term to term."""
    term, indices = nest(total)
    powers = Product.of(term).powers.items()
    return {base: power for base, power in powers if base.op == "exp" and indices[-1] in free_indices(base)}


def nest(total: Node) -> tuple[Node, list[Node]]:
    """The term of Σ_i Σ_j ..., and its indices."""
    if total.op != "sum":
        return total, []
    term, inner = nest(total.args[0])
    return term, [total.args[1], *inner]


def exponential_of(total: Node) -> Node | None:
    """The e^u of Σ w e^u."""
    growths = growths_of(total) if total.op == "sum" else {}
    return next(iter(growths)) if list(growths.values()) == [1] else None


def is_unweighted(total: Node) -> bool:
    """Whether each term is an exponential, or is left out."""
    term = Product.of(nest(total)[0])
    kept = [base for base in term.powers if not (is_mask(base) and base.args[::2] == (ONE, ZERO))]
    return term.coefficient == 1 and [base.op for base in kept] == ["exp"]


def exponential_sums(line: Node, divides: bool = False) -> list[Node]:
    """Those that are not shifted yet. One with weights counts only where it divides, as in a mixture."""
    if line.op in ("kept", "peak"):
        return []
    term = nest(line)[0]
    counts = bool(exponential_of(line)) and (divides or is_unweighted(line))
    below = line.args[1:] if line.op == "div" else line.args if divides and line.op in ("mul", "pow") else ()
    parts = [term] if counts else line.args
    inner = {canonical(total): total for part in parts for total in exponential_sums(part, part in below)}
    return [*inner.values(), line] if counts else list(inner.values())


def _is_data(node: Node) -> bool:
    """Whether `node` is a weight as it is given, such as w or 1 - w."""
    return all(part.op in (*LEAVES, "number", "add", "neg") for part in node.walk())


class Shift:
    def __init__(self, total: Node) -> None:
        self.total, (term, self.indices) = total, nest(total)
        growth = exponential_of(total) or term
        self.exponent, self.weight = growth.args[0], Product.of(term / growth).node()
        above = [base for base, power in Product.of(self.weight).powers.items() if power > 0]
        # A term with a weight of 0 may have any exponent, so it must not set the peak.
        self.switches = [base for base in above if _is_data(base) and {*free_indices(base)} & {*self.indices}]
        tests = [*(base.args[1] for base in above if is_mask(base)), *(apply("!=", w, 0) for w in self.switches)]
        counted = cases((self.exponent, both(*tests)), (LOWEST, TRUE)) if tests else self.exponent
        self.peak = self._over("peak", counted)
        self.scale = apply("kept", exp(self.peak))

    def _over(self, op: str, body: Node) -> Node:
        return reduce(lambda inner, index: Node(op, (inner, index)), reversed(self.indices), body)

    def place(self, node: Node) -> dict[Node, Node] | None:
        """The indices at which the exponent is `node`, if there are any."""
        free = list(filter(is_index, free_indices(node)))
        options = (
            [k for k in free if size_of(k) == size_of(index)] + self._within(node, index) for index in self.indices
        )
        places, wanted = (dict(zip(self.indices, chosen)) for chosen in product(*options)), canonical(tidy(node))
        return next((moves for moves in places if canonical(tidy(reindex(self.exponent, moves))) == wanted), None)

    def _within(self, node: Node, k: Node) -> list[Node]:
        """The values of `k` at which a window of the exponent, x_{i+k}, is at an entry of `node`."""
        pairs = product(self.exponent.find("entry"), node.find("entry"))
        places = (pair for a, b in pairs if tensor_of(a) == tensor_of(b) for pair in zip(indices_of(a), indices_of(b)))
        gaps = (as_affine(mine - theirs) for mine, theirs in places if mine.op == "computed")
        return [placed(value, size_of(k)) for gap in gaps if gap and (value := gap.solved(k))]

    def gap(self, node: Node) -> Node | None:
        """u - m, if `node` is the exponent u at some index."""
        return None if self.place(node) is None else apply("kept", Node("add", (node, -self.peak)))

    def power(self, gap: Node, weights: Sequence[Node] = ()) -> Node:
        """e^(u - m). Where one of the `weights` that multiply it is 0, it could overflow."""
        tests = [apply("!=", weight, 0) for weight in weights]
        return apply("kept", exp(apply("kept", cases((gap, both(*tests)), (LOWEST, TRUE))) if tests else gap))

    @property
    def own_gap(self) -> Node:
        return apply("kept", Node("add", (self.exponent, -self.peak)))

    @property
    def rest(self) -> Node:
        return apply("kept", self._over("sum", trim(self.weight * self.power(self.own_gap, self.switches))))

    @property
    def log_of_rest(self) -> Node:
        """log Σ e^(u - m). Its largest terms are exactly 1, and are counted apart so that the small ones survive."""
        if self.weight != ONE:
            return apply("kept", log(self.rest))
        largest = apply("kept", cases((ONE, apply("==", self.own_gap, 0)), (ZERO, TRUE)))
        small, count = (self._over("sum", body) for body in (self.power(self.own_gap) - largest, largest))
        return apply("kept", apply("log1p", Node("add", (small, apply("kept", count - 1)))))

    def drawn_in(self, node: Node) -> Node:
        """e^u Σ_i f_i as Σ_i e^u f_i, where a mask makes the peak depend on i."""
        if node.op in ("kept", "peak"):
            return node
        term = Product.of(node := node.map(self.drawn_in))
        factors = [base for base, power in term.powers.items() if power == 1]
        for growth, total in product(factors, repeat=2):
            varies = total.op == "sum" and total.args[1] in set(free_indices(self.peak)) - set(free_indices(growth))
            if varies and growth.op == "exp" and self.gap(growth.args[0]):
                del term.powers[growth], term.powers[total]
                return term.times(with_body(total, growth * total.args[0])).node()
        return node

    def put_in(self, node: Node) -> Node:
        return self._swapped(node, self.rest * self.scale, self.scale)

    def as_one(self, node: Node) -> Node:
        whole = exp(apply("kept", self.peak + self.log_of_rest))
        return self._swapped(node, whole, whole / self.rest)

    def _swapped(self, node: Node, total: Node, scale: Node, beside: Collection[Node] = ()) -> Node:
        """`node` is multiplied by the factors `beside` it."""
        if node.op == "sum" and canonical(node) == canonical(self.total):
            return total
        if node.op == "exp" and (gap := self.gap(node.args[0])):
            weights = (reindex(weight, self.place(node.args[0]) or {}) for weight in self.switches)
            return self.power(gap, [weight for weight in weights if weight in beside]) * scale
        others = set(map(canonical, exponential_sums(node)))  # a term with a softmax of its own awaits that shift
        if node.op in ("kept", "peak") or (node.op == "div" and others and canonical(self.total) not in others):
            return node
        above = [base for base, power in Product.of(node).powers.items() if power > 0]
        beside = [*beside, *above] if node.op in ("mul", "div", "neg", "sum") else []
        below = node.args[1:] if node.op == "div" else ()
        return node.map(lambda arg: self._swapped(arg, total, scale, () if arg in below else beside))
