"""The normal form of one entry of a tensor.

The terms of a sum need not lie in one region, so nothing is split by its sign here. What depends on a sign is an atom.
"""

from __future__ import annotations

from fractions import Fraction

from derive.core.functions import Op, as_cases, cos, log, op_of, sin
from derive.core.tree import COMPARISONS, Node, branches
from derive.verify.normal import NormalForm
from derive.verify.ratio import Ratio, Undecided, Undefined


class EntrywiseForm(NormalForm):
    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "log", (u,):
                return self.log(self(u))
            case "abs", (u,):
                return self(u) * self._side(self(u))
            case "sign", (u,):
                return self._side(self(u))
            case "cases", _:
                return self._cases(node)
            case "true", _:
                return self.one
            case "and" | "or" as op, (first, *others):
                a, b = self(first), self(Node(op, tuple(others)) if others[1:] else others[0])
                return a * b if op == "and" else a + b - a * b
            case op, (left, right) if op in COMPARISONS:
                return self.truth(op, left, right)
            case _ if (function := op_of(node)) and function.cases:
                return self(as_cases(node))
        return super()._compute(node)

    def _function(self, op: Op, node: Node) -> Ratio:
        return super()._function(op, node) if op.definition else self._by_record(op, node)

    # Switches

    def truth(self, comparison: str, left: Node, right: Node) -> Ratio:
        """1 where the comparison holds, and 0 elsewhere."""
        shares = self._shares(self(left) - self(right))
        return sum((shares[side] for side in COMPARISONS[comparison]), self.zero)

    def _side(self, value: Ratio) -> Ratio:
        shares = self._shares(value)
        return shares[1] - shares[-1]

    def _shares(self, gap: Ratio) -> dict[int, Ratio]:
        """For each sign, what is 1 where `gap` has it."""
        if (known := self.evident_sign(gap)) is not None:
            return {side: self.one if side == known else self.zero for side in (-1, 0, 1)}
        lead = gap.top.leading_coefficient()
        monic = self.node(Ratio(gap.top / lead, gap.bottom))
        above, tie = (self.indicator(Node(op, (monic, self.node(self.zero)))) for op in (">", "=="))
        side = 1 if lead > 0 else -1
        return {side: above, 0: tie, -side: self.one - above - tie}

    def indicator(self, node: Node) -> Ratio:
        """An atom that is 0 or 1."""
        value = self.atom("indicator", node)
        self.relations[value.variables()[0]] = value.top**2 - value.top
        return value

    def _cases(self, node: Node) -> Ratio:
        total, undecided = self.zero, self.one
        for value, condition in branches(node):
            if chosen := self.reduced(undecided * self(condition)):
                total, undecided = total + chosen * self(value), undecided - chosen
        if self.reduced(undecided):
            raise Undecided  # it has no value where no case holds
        return total

    # Logarithms and powers

    def log(self, argument: Ratio) -> Ratio:
        """Only factors whose signs are evident come apart, as log ab may have a value where log a has none."""
        if not argument:
            raise Undefined
        unsure = [(Ratio.of(part), power) for part, power in argument.factors()[1]]
        unsure = [(part, power) for part, power in unsure if self.evident_sign(part) is None]
        rest = self.one
        for part, power in unsure:
            rest *= part**power
        side = self.sign(sure := argument / rest)
        squares = [(part, power) for part, power in unsure if self.is_nonnegative(part)]
        if squares and len(unsure) > 1:
            part, power = squares[0]
            return self._whole_log(part) * power + self.log(argument / part**power)
        match unsure:
            case []:
                if side < 0:
                    raise Undefined
                return super().log(sure)
            case [(part, power)] if power % 2:
                return super().log(sure) + self._whole_log(part * side) * power
        return super().log(sure) + self._whole_log(rest * side)

    def is_nonnegative(self, value: Ratio) -> bool:
        return False

    def _whole_log(self, argument: Ratio) -> Ratio:
        atom = self.atom_of(argument.top) if argument.bottom.is_one() else None
        if atom and atom.kind == "root":
            return self.log(atom.argument) * Fraction(1, atom.degree)
        return self.atom("log", log(self.node(argument)), argument)

    def _raise(self, base: Ratio, power: Ratio) -> Ratio:
        if (constant := power.constant()) is not None and constant.denominator == 1:
            return base**constant.numerator
        return self.exp(power * self.log(base))

    # The circle

    def circle(self, angle: Ratio) -> tuple[Ratio, Ratio]:
        """Each is an atom. A tangent of half the angle would be halved again whenever its index changed."""
        if not angle:
            return self.one, self.zero
        side = 1 if angle.top.leading_coefficient() > 0 else -1
        angle *= side
        sine = self.atom("sin", sin(self.node(angle)), angle)
        cosine = self.atom("cos", cos(self.node(angle)), angle)
        self.relations[cosine.variables()[0]] = cosine.top**2 + sine.top**2 - 1
        return cosine, sine * side

    def _atom_slope(self, index: int, variable: Node) -> Ratio:
        atom = self.atoms[index]
        if atom.kind == "indicator":  # it is constant on each side of a breakpoint
            return self.zero
        if atom.kind in ("sin", "cos"):
            cosine, sine = self.circle(atom.argument)
            return self.slope(atom.argument, variable) * (cosine if atom.kind == "sin" else -sine)
        return super()._atom_slope(index, variable)
