"""The normal form that the prover uses. To algebra and expectations it adds limits, and values such as Γ(1/2)."""

from fractions import Fraction

from derive.core.functions import Op, sqrt
from derive.core.tree import ONE, PI, Node
from derive.verify import series
from derive.verify.expectation import ExpectationForm
from derive.verify.ratio import Ratio

SIDES = {"+": (1,), "-": (-1,)}
LARGEST = 64  # argument at which Γ is worked out
_ANGLES = {("atan", Fraction(1)): 4, ("asin", Fraction(1)): 2, ("asin", Fraction(1, 2)): 6}  # π over these


class Analysis(ExpectationForm):
    def _compute(self, node: Node) -> Ratio:
        match node.op, node.args:
            case "limit", (body, x, point):
                return series.limit(self, body, x, point, SIDES.get(node.value, (1, -1)))
        return super()._compute(node)

    def _by_record(self, op: Op, node: Node) -> Ratio:
        value = self(node.args[-1]).constant()
        if value and (op.name, abs(value)) in _ANGLES:
            return self(PI) * Fraction(1 if value > 0 else -1, _ANGLES[op.name, abs(value)])
        if value and op.name in ("gamma", "digamma") and 1 < value <= LARGEST:
            before = self(op(value - 1))
            return before * (value - 1) if op.name == "gamma" else before + self.one * (1 / (value - 1))
        if op.name == "gamma" and value in (1, Fraction(1, 2)):
            return self(ONE if value == 1 else sqrt(PI))
        return super()._by_record(op, node)
