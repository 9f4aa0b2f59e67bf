"""A definition in the words that PyTorch and JAX have for arrays. Each is `kept`, and takes a vector `over` an index.

softmax, log_softmax    (vector, index)    the entry at that index
logsumexp, mean, norm   (vector,)
root                    (u,)               √u, with the slope 0 where u is 0, as a norm has
"""

from fractions import Fraction

from derive.calculus.product import Product
from derive.calculus.tidy import tidy
from derive.codegen.tensors.peaks import LOWEST, Shift, is_unweighted
from derive.codegen.tensors.prepare import Preparer, is_indicator, is_switch
from derive.codegen.tensors.terms import axes_of, is_one_hot, is_wide
from derive.core.affine import length
from derive.core.functions import exp, log, softplus
from derive.core.tree import (
    BINDERS,
    INFINITY,
    ONE,
    SYMBOLS,
    TRUE,
    Node,
    add,
    apply,
    both,
    cases,
    is_index,
    is_symbol,
    mul,
    number,
    rational,
    reindex,
    size_of,
    tensor_of,
    terms,
    unsigned,
)

_LEAST = Fraction(1, 10**30)  # of a probability's complement, under a power whose slope at 0 may be infinite


def word(name: str, *args: Node) -> Node:
    return apply("kept", Node("word", args, name))


def word_of(node: Node) -> str | None:
    return node.args[0].value if node.op == "kept" and node.args[0].op == "word" else None


class Phraser:
    """`logarithms` has the name of the tensor that each `log_softmax` is the logarithm of."""

    def __init__(self, preparer: Preparer) -> None:
        self.preparer, self.system = preparer, preparer.system
        self.logarithms: dict[Node, Node] = {}

    def __call__(self, body: Node) -> Node:
        if body.find("computed", "extended"):
            return body
        return self._phrased(self.preparer.written_out(self.preparer.with_growths(body), is_indicator))

    def _phrased(self, node: Node, divides: bool = False) -> Node:
        match node.op, node.args:
            case op, _ if op in (*SYMBOLS, "inverse", "determinant", "kept"):
                return node
            case "log", (argument,) if found := self._logarithm(argument):
                return found
            case "sum", (body, k, *_):
                return self._sum(body, k)
            case "sqrt", (radicand,) if self._is_total(radicand) and (found := self._root(radicand, divides)):
                return found
            case "div", (top, bottom):
                return self._product(node) or self._phrased(top, divides) / self._phrased(bottom, divides=True)
            case "mul", _ if found := self._product(node):
                return found
        return node.map(lambda arg: self._phrased(arg, divides and node.op in ("mul", "pow")))

    def _product(self, node: Node) -> Node | None:
        term = Product.of(node)
        if found := self._take_softmax(term) or self._take_mean(term):
            return self._phrased(term.node()) * found if term != Product() else found
        return None

    # Exponentials

    def _vector(self, total: Node) -> Node | None:
        """The exponents of Σ e^u. One that a mask leaves out is -∞."""
        if total.op != "sum" or total.args[0].op == "sum" or not is_unweighted(total):
            return None
        (growth,) = (base for base in Product.of(total.args[0]).powers if base.op == "exp")
        exponent, tests = self._phrased(growth.args[0]), [mask.args[1] for mask in _masks(total)]
        if total.args[1] not in axes_of(exponent):
            return None
        return apply("over", cases((exponent, both(*tests)), (-INFINITY, TRUE)) if tests else exponent, total.args[1])

    def _take_softmax(self, term: Product) -> Node | None:
        """Moves e^u/Σ e^u out of `term`, with the masks that it shares with the sum."""
        for total in term.divisors():
            for growth in [base for base, power in term.powers.items() if base.op == "exp" and power > 0]:
                if (vector := self._vector(total)) and (moves := Shift(total).place(growth.args[0])):
                    masks = [reindex(mask, moves) for mask in _masks(total)]
                    if is_index(k := moves[total.args[1]]) and all(term.powers.get(mask) == 1 for mask in masks):
                        term.times(total).times(mul(growth, *masks), Fraction(-1))
                        return word("softmax", vector, k)
        return None

    def _log_softmax(self, base: Node) -> Node | None:
        """Of a tensor that is defined as a softmax."""
        if not is_symbol(base) or tensor_of(base) not in self.preparer.bodies:
            return None
        if not self.system.body(base).find("div") or word_of(own := self(self.system.body(base))) != "softmax":
            return None
        self.logarithms[found := word("log_softmax", *own.args[0].args)] = tensor_of(base)
        return found

    def _take_share(self, term: Product) -> Node | None:
        """Moves (e^a + Σ e^u)/e^a out of `term`, and gives its logarithm. The e^a may be 1."""
        for total in (base for base in term.powers if base.op == "add" and len(base.args) == 2):
            for own, others in total.args, total.args[::-1]:
                power = term.powers[total]
                is_beside = own == ONE or (own.op == "exp" and term.powers.get(own) == -power)
                if is_beside and (vector := self._vector(others)):
                    term.times(total, -power).times(own, power)
                    gap = add(word("logsumexp", vector), *(-self._phrased(a) for a in own.args))
                    return number(power) * apply("kept", softplus(apply("kept", gap)))
        return None

    def _logarithm(self, argument: Node) -> Node | None:
        term, parts = Product.of(argument), []
        while softmax := self._take_softmax(term):
            parts.append(word("log_softmax", *softmax.args[0].args))
        while share := self._take_share(term):
            parts.append(share)
        for base in list(term.powers):
            if found := self._log_softmax(base) or ((vector := self._vector(base)) and word("logsumexp", vector)):
                parts.append(number(term.powers.pop(base)) * found)
        if not parts or any(base.op in ("add", "sum") and base.find("exp") for base in term.powers):
            return None
        parts += [
            number(term.powers.pop(base)) * self._phrased(base.args[0])
            for base in list(term.powers)
            if base.op == "exp"
        ]
        return tidy(add(*parts, *([] if term == Product() else [log(self._phrased(term.node()))])))

    # Sums

    def _sum(self, body: Node, k: Node) -> Node:
        factors = Product.of(body := self._phrased(body)).powers
        if any(is_one_hot(base, k) for base in factors):
            return apply("sum", self._from_logarithms(body), k)
        # A weight of 0 on the logarithm of a probability of 0, whose logit is -∞, adds nothing.
        if sum(k in axes_of(base) for base in factors) > 1:
            logs = [
                part
                for base in factors
                for part in terms(base)
                for part in part.walk(["word"])
                if word_of(part) == "log_softmax"
            ]
            body = body.replace({part: apply("kept", apply("max", part, LOWEST)) for part in logs})
        return apply("sum", body, k)

    def _from_logarithms(self, node: Node) -> Node:
        """A probability that a label picks comes from its logarithm, which a loss needs anyway."""
        if found := self._log_softmax(node):
            return apply("kept", exp(found))
        match node:
            case Node("add", (one, Node("neg", (p,)))) if one == ONE and (found := self._log_softmax(p)):
                return apply("kept", -apply("expm1", found))
            case Node("pow", (base, power)) if (rational(power) or 0) < 1 and (
                own := self._from_logarithms(base)
            ) != base:
                return apply("kept", apply("max", own, _LEAST)) ** power
        return node if node.op in (*SYMBOLS, *BINDERS, "kept") else node.map(self._from_logarithms)

    def _take_mean(self, term: Product) -> Node | None:
        """Moves (1/n) Σ out of `term`, unless the sum is better worked as a matrix product."""
        for total in [base for base, power in term.powers.items() if base.op == "sum" and power == 1]:
            count = length(size_of(total.args[1]))
            if term.powers.get(count, 0) <= -1 and is_plain(total) and not is_unweighted(total):
                term.times(count).times(total, Fraction(-1))
                body, k = self._phrased(total).args
                term.coefficient *= -1 if body.op == "neg" else 1
                return word("mean", apply("over", unsigned(body), k))
        return None

    def _is_total(self, node: Node) -> bool:
        """Whether `node` is made of sums alone, as a norm's square is. With an ε it is never 0."""
        if is_symbol(node):
            return tensor_of(node) in self.preparer.bodies and self._is_total(self.system.body(node))
        if node.op == "add":
            return all(map(self._is_total, node.args))
        return node.op == "sum" or any(self._is_total(base) for base in Product.of(node).powers if base != node)

    def _root(self, radicand: Node, divides: bool) -> Node | None:
        match radicand:
            case Node("sum", (Node("pow", (u, power)), k, *_)) if rational(power) == 2 and not is_wide(radicand):
                return word("norm", apply("over", self._phrased(u), k))
        return None if divides else word("root", self._phrased(radicand))


def is_plain(total: Node) -> bool:
    """Whether the factors of its term are scalars or all have the same axes, so that it is no matrix product."""
    axes = {frozenset(axes_of(base)) for base in Product.of(total.args[0]).powers} - {frozenset()}
    return len(axes) == 1 and total.args[1] in axes.pop() and not is_wide(total)


def _masks(total: Node) -> list[Node]:
    return list(filter(is_switch, Product.of(total.args[0]).powers))
