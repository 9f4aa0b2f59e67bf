"""A definition rewritten so that floating point can follow it. Beside those of `peaks`, it may then hold:

adjugate    (A_ij,)    that entry of det(A) A⁻¹
typical     (Σ u,)     one of the terms of the sum, from among the middle ones
"""

from collections.abc import Callable, Collection
from fractions import Fraction
from itertools import permutations

from derive.calculus.polynomial import expanded
from derive.calculus.product import Product, divisors
from derive.calculus.sums import each_sum, separated
from derive.calculus.tidy import tidy
from derive.codegen.tensors.logarithms import LONG, has_long_factor, has_long_root, in_logarithms
from derive.codegen.tensors.shifting import shifted
from derive.core.functions import FUNCTIONS, SWITCHES, exp, is_mask, log
from derive.core.tree import (
    BINDERS,
    LEAVES,
    ONE,
    SYMBOLS,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    branches,
    cases,
    entries,
    free_indices,
    index,
    indices_of,
    is_symbol,
    negation,
    rational,
    size_of,
    tensor_of,
    with_indices,
    with_last,
)
from derive.tensor.folding import constants_out, pattern
from derive.tensor.system import System

# What element-wise code takes as given
WHOLE = (*LEAVES, "delta", "inverse", "adjugate", "typical", "kept", "quotient", "extended", *BINDERS)
DELICATE = tuple(FUNCTIONS - {*SWITCHES, "sqrt"})
LONGEST = 200  # nodes of a definition that is written out


class Preparer:
    """The tensors that are `given` are not looked into."""

    def __init__(self, system: System, given: Collection[Node]) -> None:
        self.system = system
        self.bodies = {tensor: body for tensor, (_, body) in system.definitions.items() if tensor not in given}
        self.growths: dict[Node, Fraction] = {}
        self.twins: dict[Node, Node] = {}  # a tensor that is defined as an earlier one is: an entry of that one
        self.strict: set[Node] = set()  # the matrices whose inverse stands for a minor, which has a value without it
        first: dict[Node, Node] = {}
        for tensor, body in self.bodies.items():
            self.growths[tensor], name = self._growth(body), system.written[tensor]
            if (twin := first.setdefault(pattern(apply("tuple", *indices_of(name), self._merged(body))), name)) != name:
                self.twins[tensor] = twin

    def __call__(self, body: Node) -> Node:
        if body.find("log", "logb", "pow", "sqrt"):
            body = self.written_out(body, has_long_factor)
        if body.find("inverse") and not any(map(has_long_root, body.find("pow", "sqrt"))):
            whole = self.written_out(body, lambda own: bool(own.find("determinant")))
            if not (regular := _with_adjugates(whole)):
                self.strict |= _in_minors(whole)
            body = regular or body
        body = self.written_out(body, lambda own: any(map(self._is_mixture, divisors(own))))
        if any(map(self._is_mixture, (*divisors(body), *(part.args[0] for part in body.find("log", "logb"))))):
            body = expanded(constants_out(self.written_out(body, _is_softmax)))
        body = self._opened(_cancelled(body))
        body = _complements(self._merged(self.written_out(self.with_growths(body), is_indicator)))
        body = in_logarithms(_in_base_e(body))
        return shifted(tidy(body)) if body.find("exp", "log", "add") else body

    def with_growths(self, body: Node) -> Node:
        """With the tensors that are made of exponentials written out, where their overflow could cancel."""
        growths = {self.growths.get(tensor_of(name), 0) for name in entries(body)}
        if any(growths) and (body.find("div", "log", "logb") or min(growths) < 0):
            return self.written_out(self._unguarded(body), lambda own: bool(self._growth(own)))
        return body

    def _is_mixture(self, node: Node) -> bool:
        """Whether `node` is Σ t p for a softmax p. All the p that count may have underflowed."""
        factors = Product.of(node.args[0]).powers if node.op == "sum" else ()
        return any(_is_softmax(self.bodies.get(tensor_of(base), base)) for base in factors if is_symbol(base))

    def _merged(self, node: Node) -> Node:
        """With one name for equal tensors, so that the exponents above and below a bar can be seen to be the same."""
        repeats = (name for name in entries(node) if tensor_of(name) in self.twins)
        return node.replace({name: with_indices(self.twins[tensor_of(name)], indices_of(name)) for name in repeats})

    def _growth(self, node: Node) -> Fraction:
        """How many exponentials `node` is a product of. Z = Σ e^z can overflow where e^z / Z cannot."""
        if node.op in ("exp", *SYMBOLS):
            return Fraction(1) if node.op == "exp" else self.growths.get(tensor_of(node), Fraction(0))
        if node.op in ("add", "sum"):
            growths = {*map(self._growth, node.args if node.op == "add" else node.args[:1])}
            return growths.pop() if len(growths) == 1 else Fraction(0)
        powers = Product.of(node).powers
        return sum((self._growth(base) * power for base, power in powers.items() if base != node), Fraction(0))

    def _unguarded(self, node: Node) -> Node:
        """w/Z needs no case for w = 0 where Z is of exponentials, and the case would hide Z from its numerators."""
        match node := node.map(self._unguarded):
            case Node("cases", (zero, Node("==", (weight, other)), term, Node("true"))) if zero == other == ZERO:
                if Product.of(term).powers.get(weight, 0) > 0 and self._growth(term) < 0:
                    return term
        return node

    def written_out(self, node: Node, wanted: Callable[[Node], bool], around: tuple[Node, ...] = ()) -> Node:
        """`node` with the definitions that are `wanted` in place of their names, while it stays short."""
        if tensor_of(node) in self.bodies and wanted(self.bodies[tensor_of(node)]):
            whole = self.written_out(self.system.body(node, around), wanted, around)
            return whole if whole.size <= LONGEST else node
        if node.op in (*SYMBOLS, "inverse", "determinant", "extended"):
            return node
        around = (*around, node.args[1]) if node.op in BINDERS else around
        return node.map(lambda arg: self.written_out(arg, wanted, around))

    def _opened(self, node: Node, delicate: bool = False) -> Node:
        """log y and 1 - y lose digits that y's own definition still has, so there it is written out."""
        if is_symbol(node):
            own = self.bodies.get(tensor_of(node), node)
            grows = own.find("exp") or any(self.growths.get(tensor_of(name)) for name in entries(own))
            rounded = own.op in (*DELICATE, "prod") or (own.op == "div" and grows)
            return self.system.body(node) if delicate and rounded else node
        shifts = node.op == "add" and any(not term.find(*LEAVES, "delta") for term in node.args)
        inside = node.op in ("log", "logb") or shifts or (delicate and node.op in ("neg", "pow", "div", "mul", "prod"))
        return node.map(lambda arg: self._opened(arg, inside))


def _is_softmax(body: Node) -> bool:
    return body.op == "div" and body.args[0].op == "exp" and body.args[1].op == "sum"


def is_indicator(node: Node) -> bool:
    """Whether `node` is a mask of ones and zeros, as a one-hot tensor is."""
    return is_switch(node) and node.args[0] == ONE


def _cancelled(node: Node) -> Node:
    """p (a + b/p) as p a + b, since p may have underflowed to 0."""
    if node.op in (*SYMBOLS, "kept"):
        return node
    term = Product.of(node := node.map(_cancelled))
    for factor, total in permutations([base for base, power in term.powers.items() if power == 1], 2):
        if total.op in ("add", "cases") and (inside := _times(total, factor)):
            return _cancelled(term.times(factor * total, Fraction(-1)).times(inside).node())
    return node


def _times(node: Node, factor: Node) -> Node | None:
    """The product, if `factor` cancels a divisor somewhere in it."""
    if node.op == "add":
        parts = [_times(term, factor) for term in node.args]
        return add(*(part or factor * term for part, term in zip(parts, node.args))) if any(parts) else None
    if node.op == "cases":
        parts = [_times(value, factor) for value in node.args[::2]]
        rows = ((part or tidy(factor * value), test) for part, (value, test) in zip(parts, branches(node)))
        return cases(*rows) if any(parts) else None
    term = Product.of(node)
    if term.powers.get(factor, 0) < 0:
        return term.times(factor).node()
    for base, power in term.powers.items():
        if power == 1 and base.op in ("add", "cases") and (inside := _times(base, factor)):
            return term.times(base, Fraction(-1)).times(inside).node()
    return None


def _in_base_e(line: Node) -> Node:
    """Powers of a number in a sum that is divided by, or whose logarithm is taken, as exponentials to be shifted."""
    sums = [total for part in line.find("div", "log", "logb") for total in part.args[part.op == "div"].find("sum")]
    bases = {part.args[0] for total in sums for part in total.find("pow") if (rational(part.args[0]) or 0) > 0}
    line = line.replace({u: exp(u.args[1] * log(u.args[0])) for u in line.find("pow") if u.args[0] in bases})
    return line.replace({u: log(u.args[0]) / log(u.args[1]) for u in line.find("logb") if u.find("exp", *LONG)})


def _complements(node: Node) -> Node:
    """1 - [y = k] is the mask [y ≠ k]."""
    match node := node.map(_complements):
        case Node("add", (one, Node("neg", (mask,)))) if one == ONE and is_indicator(mask):
            return cases((ONE, negation(mask.args[1])), (ZERO, TRUE))
    return node


def _with_adjugates(line: Node) -> Node | None:
    """det(A) A⁻¹ as the adjugate, which a singular matrix has too. None unless the determinants cancel every pole."""

    def determinant(name: Node) -> Node:
        k = index("#", size_of(indices_of(name)[-1]))
        return apply("determinant", with_last(name, k, k), k)

    line = line.replace({part: determinant(part.args[0]) for part in line.find("determinant")})
    inverses = [part for part in line.find("inverse") if line.has(determinant(part.args[0]))]
    if not inverses:
        return None
    line = line.replace({part: apply("adjugate", *part.args) / determinant(*part.args) for part in inverses})
    forms = constants_out(line), constants_out(expanded(each_sum(constants_out(line), separated)))
    return next((form for form in forms if all(base.op != "determinant" for base in divisors(form))), None)


def _in_minors(line: Node) -> set[Node]:
    """The matrices A of each det(A) A⁻¹ A⁻¹."""
    found = set()
    for part in line.find("mul", "div"):
        above = (base for base, power in Product.of(part).powers.items() if power > 0)
        determinants = {tensor_of(base.args[0]) for base in above if base.op == "determinant"}
        found |= determinants & {tensor_of(inverse.args[0]) for inverse in part.find("inverse")}
    return found


def _left_out(term: Node, weights: Node) -> Node:
    return cases((ZERO, apply("==", weights, 0)), (term, TRUE))


def switched(node: Node, is_root: bool = True, by_weight: Callable[[Node, Node], Node] = _left_out) -> Node:
    """A weight of 0 makes its term 0, even where the logarithm that it multiplies is infinite. So does a mask."""
    if node.op in WHOLE or is_mask(node):
        return node
    term = Product.of(node)
    masks = [(base, power) for base, power in term.powers.items() if is_switch(base) and power > 0]
    if masks and len(term.powers) > 1:
        mask, power = masks[0]
        kept = term.times(mask, -power).times(mask.args[0], power)
        return cases((kept.node(), mask.args[1]), (ZERO, TRUE))
    if node in term.powers:
        return node.map(lambda arg: switched(arg, False, by_weight))
    inner = node.replace({base: switched(base, False, by_weight) for base in term.powers})
    # A logarithm of exponentials is finite unless a logit is -inf, which only a whole term is guarded against.
    weights = weights_of(term, any_logarithm=is_root)
    return by_weight(inner, weights) if weights else inner


def is_switch(node: Node) -> bool:
    """Whether `node` is a mask that leaves terms out."""
    return is_mask(node) and node.args[2:] == (ZERO, TRUE)


def weights_of(term: Product, any_logarithm: bool = False) -> Node | None:
    """The product of the tensors that multiply a logarithm, if `term` has one that can be infinite."""
    above = [base for base, power in term.powers.items() if power > 0]
    logs = [log for base in above for log in base.find("log", "logb", "log1p")]
    weights = [base for base in above if free_indices(base) and not base.find(*DELICATE, "log1p", "kept", "cases")]
    if weights and any(any_logarithm or not log.find("exp", "sigmoid", "softplus") for log in logs):
        return Product(powers=dict.fromkeys(weights, Fraction(1))).node()
    return None
