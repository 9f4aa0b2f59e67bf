"""A line with each of its sums of exponentials shifted, in an order in which the shifts cancel."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import permutations

from derive.calculus.cost import cost
from derive.calculus.polynomial import expanded, factored
from derive.calculus.product import Product
from derive.calculus.sums import each_sum, with_body
from derive.calculus.tidy import tidy, trim
from derive.codegen.tensors.peaks import Shift, exponential_of, exponential_sums, growths_of, is_unweighted, nest
from derive.core.functions import FUNCTIONS, exp, log, sigmoid, softplus
from derive.core.tree import COMPARISONS, Node, add, apply, free_indices, number, reindex, terms, unsigned
from derive.tensor.folding import constants_out, pattern


def shifted(line: Node) -> Node:
    line = _insides_first(line)
    line = _with_one_exponent(constants_out(line) if any(total.find("exp") for total in _sums(line)) else line)
    while inner := next(_inner_sums(line), None):
        line = _with_one_exponent(constants_out(_as_exponential(line, inner)))
    line = _with_sigmoids(_shifted_logs(line))
    whole = _with_shifts(line, must_cancel=True)
    if not exponential_sums(whole):
        return whole
    # Over a common denominator, sums with different peaks cannot each cancel their own.
    apart = [_with_shifts(tidy(term), must_cancel=True) for term in terms(expanded(line))]
    if not any(map(exponential_sums, apart)):
        return add(*apart)
    line = _joined(_shares_drawn_in(_with_shifts(whole, must_cancel=False)))
    # The stabiliser does best with e^a + e^l where a is a plain input.
    exponents = (growth.args[0] for growth in unshifted(line))
    return line.replace({a: apply("kept", a) for a in exponents if a.op != "kept" and a.find(*FUNCTIONS)})


def unshifted(line: Node) -> set[Node]:
    """The exponentials of each e^a + w e^l that `shifted` has left to element-wise code."""
    found: set[Node] = set()
    for total in line.find("add"):
        growths = [base for term in total.args for base in Product.of(term).powers if base.op == "exp"]
        if any(growth.args[0].op == "kept" for growth in growths):
            found.update(growths)
    return found


def _with_shifts(line: Node, must_cancel: bool) -> Node:
    for total in sorted(exponential_sums(line), key=lambda total: -len(free_indices(total))):  # inner ones first
        moved = _with_shift(line, total, must_cancel)
        if set(free_indices(moved)) <= set(free_indices(line)):  # or else a peak has left the sum that it belongs in
            line = moved
    return line


def _with_shift(line: Node, total: Node, must_cancel: bool) -> Node:
    pieces = Shift(total)
    moved = constants_out(pieces.put_in(pieces.drawn_in(line)))
    moved = min(moved, factored(moved), key=lambda form: (form.has(pieces.scale), cost(form)))
    if moved.has(pieces.scale):  # it may still cancel within each term of a sum
        within = constants_out(each_sum(moved, lambda inner: with_body(inner, factored(inner.args[0]))))
        moved = moved if within.has(pieces.scale) else within
    if not moved.has(pieces.scale):
        return moved
    if must_cancel:
        return line
    if is_unweighted(total):
        # In e^a + Σ e^u the shift does not cancel. As e^a + e^l, with l = log Σ e^u, it is element-wise work.
        moved = constants_out(pieces.as_one(pieces.drawn_in(line)))
    return min(moved, factored(moved), key=cost)


def _shares_drawn_in(node: Node) -> Node:
    """e^l Σ w/(e^a + e^l) as Σ w e^l/(e^a + e^l), whose fraction is at most 1."""
    if node.op in ("kept", "peak"):
        return node
    term = Product.of(node := node.map(_shares_drawn_in))
    for growth, total in permutations(term.powers, 2):
        if total.op == "sum" and term.powers[total] == 1 and growth in unshifted(total):
            inner = Product.of(total.args[0]).times(growth, term.powers.pop(growth))
            share = inner.take(lambda base: base.find("exp"))
            body = inner.times(apply("kept", share.node())).node()
            return term.times(total, Fraction(-1)).times(with_body(total, body)).node()
    return node


def _joined(node: Node) -> Node:
    """e^u e^l as e^(u + l), where l is the logarithm of a sum. Either alone may overflow."""
    if node.op in ("kept", "peak"):
        return node
    term = Product.of(node)
    growths = [base for base in term.powers if base.op == "exp"]
    if len(growths) < 2 or not any(base.args[0].op == "kept" for base in growths):
        return node.map(_joined)
    exponent = tidy(add(*(number(term.powers.pop(base)) * base.args[0] for base in growths)))
    return trim(_joined(term.node()) * exp(apply("kept", exponent)), deep=False)


def _insides_first(node: Node) -> Node:
    """Nothing cancels across an exponential, a test or a maximum, so what is inside one is shifted by itself."""
    if node.op not in ("exp", "prod", "greatest", "least", *COMPARISONS):
        return node.map(_insides_first)
    if node.op == "prod" and node.args[0].op == "cases":  # it leaves a factor out
        return node.with_args([node.args[0].map(_by_itself), *node.args[1:]])
    return node.map(_by_itself)


def _by_itself(node: Node) -> Node:
    return apply("kept", shifted(tidy(node))) if exponential_sums(node) else node


def _sums(node: Node) -> Iterator[Node]:
    """Those that are not shifted yet, innermost first."""
    for arg in node.args if node.op not in ("kept", "peak") else ():
        yield from _sums(arg)
    if node.op == "sum":
        yield node


def _divisors_and_logs(line: Node) -> Iterator[Node]:
    """The sums whose overflow would be undone."""
    for part in line.find("div", "log"):
        powers = Product.of(part.args[-1]).powers
        yield from (base for base in powers if base.op == "sum" and base in set(_sums(line)))


def _inner_sums(line: Node) -> Iterator[Node]:
    """In log Σ_i w_i Σ_j e^u, the inner sum. As e^l, with l its logarithm, it joins the exponent of the outer one."""
    for total in _divisors_and_logs(line):
        powers = Product.of(nest(total)[0]).powers
        inner = [base for base, power in powers.items() if base.op == "sum" and nest(base)[0].op == "exp"]
        yield from (base for base in inner if powers[base] > 0)


def _as_exponential(node: Node, total: Node) -> Node:
    """`node` with e^l for this sum, and a multiple of e^l for its term, at whichever indices they stand."""
    term, indices = nest(total)
    if node.op in ("sum", "exp") and pattern(node) in (pattern(total), pattern(term)):
        moves = {k: own for k, own in zip(free_indices(term), free_indices(node)) if k not in indices}
        return Shift(node if node.op == "sum" else reindex(total, moves)).as_one(node)
    return node if node.op in ("kept", "peak") else node.map(lambda arg: _as_exponential(arg, total))


def _with_one_exponent(line: Node) -> Node:
    """Where a sum's term is e^u e^v, that product is e^(u + v) throughout the line."""
    for total in list(_divisors_and_logs(line)):
        if (growths := growths_of(total)) and list(growths.values()) != [1]:
            line = _merged(line, growths)
    return line


def _merged(node: Node, growths: dict[Node, Fraction]) -> Node:
    def exponent(bases: Sequence[Node]) -> Node:
        return tidy(add(*(number(power) * base.args[0] for base, power in zip(bases, growths.values()))))

    if node.op in ("kept", "peak"):
        return node
    term, wanted = Product.of(node), pattern(exponent(list(growths)))
    for bases in permutations([base for base in term.powers if base.op == "exp"], len(growths)):
        if pattern(exponent(bases)) == wanted and all(term.powers[b] / p >= 1 for b, p in zip(bases, growths.values())):
            for base, power in zip(bases, growths.values()):
                term.times(base, -power)
            rest = _merged(term.node(), growths)
            return Product.of(rest * exp(apply("kept", exponent(bases)))).node()
    return node.map(lambda arg: _merged(arg, growths))


def _with_sigmoids(line: Node) -> Node:
    """e^a / (e^a + e^b) is σ(a - b). Where a and b have different indices, the parts would be computed apart."""
    for pair in line.find("add"):
        if [term.op for term in pair.args] == ["exp", "exp"] and len({*map(tuple, map(free_indices, pair.args))}) == 2:
            u, v = (term.args[0] for term in pair.args)
            line = line.replace({log(pair): u + softplus(v - u)})
            for a, b in pair.args, pair.args[::-1]:
                moved = constants_out(line.replace({pair: a / sigmoid(a.args[0] - b.args[0])}))
                line = min(line, moved, key=cost)
    return line


def _shifted_logs(node: Node) -> Node:
    """log(e^u / Σ e^u) is (u - m) - log Σ e^(u - m), which is finite where the quotient underflows."""
    rest = Product.of(node.args[0]) if node.op == "log" else Product()
    if bases := [base for base in rest.powers if base.op == "exp" or exponential_of(base)]:
        parts = [number(rest.powers.pop(base)) * _log_of(base) for base in bases]
        others = [] if rest == Product(Fraction(1)) else [log(rest.node().map(_shifted_logs))]
        return _without_peaks(tidy(add(*parts, *others)))
    node = node.map(_shifted_logs)
    return _without_peaks(tidy(node)) if node.op == "add" and node.find("peak") else node


def _log_of(base: Node) -> Node:
    return base.args[0] if base.op == "exp" else (pieces := Shift(base)).peak + pieces.log_of_rest


def _sum_of(peak: Node) -> Node:
    """The Σ e^u whose largest exponent this is."""
    return apply("sum", _sum_of(peak.args[0]), peak.args[1]) if peak.op == "peak" else exp(peak)


def _without_peaks(node: Node) -> Node:
    """In a sum of terms, u and -m meet before anything is added to either."""
    for peak in node.find("peak") if node.op == "add" else ():
        pieces = Shift(_sum_of(peak))
        for term in node.args:
            size = unsigned(term)
            if (gap := pieces.gap(size)) and (peak if term.op == "neg" else -peak) in node.args:
                return tidy(add(*(other if other != term else term.replace({size: gap + peak}) for other in node.args)))
    return node
