"""Every rule with indices is held against complex steps, which know no calculus."""

from dataclasses import replace

import pytest

import derive
from derive.core.tree import derivative, indices_of
from derive.rules import tensors
from derive.tensor.axes import index, size_of, with_indices
from derive.tensor.checker import Checker
from derive.tensor.indexing import indexed
from derive.tensor.operators import rewritten
from derive.tensor.system import System

EXAMPLE = r"M = B B^T + c I; M^{-1} \det M + I (\prod_k (1 + c^2 w_k^2) + \max_k w_k + \min_k w_k)"


def holds(rule):
    system = System(indexed(derive.parse(EXAMPLE, "B: n x n, c in R")))
    op = rule.left.args[0].op
    operator = next(part for _, body in system.definitions.values() for part in body.find(op))
    entry = operator.args[0].find("name")[-1]
    variable = with_indices(entry, (index(letter, size_of(k)) for letter, k in zip("yz", indices_of(entry))))
    left = derivative(operator, variable) if rule.left.op == "diff" else rule.left.with_args([operator])
    return Checker(system).agree(left, rewritten(rule, left, system.letters))


@pytest.mark.parametrize(
    "rule", [tensors.LOG_OF_PRODUCT, tensors.LOGARITHMIC, *tensors.DERIVATIVES], ids=lambda rule: rule.name
)
def test_a_rule_holds_and_would_not_with_a_slip(rule):
    assert holds(rule)
    assert not holds(replace(rule, right=-rule.right))
