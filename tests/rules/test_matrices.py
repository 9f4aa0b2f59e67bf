"""Each rule of matrix calculus is verified in indices: by a proof, and by complex steps."""

import pytest

import derive
from derive.core.tree import Node, symbol
from derive.rules import matrices
from derive.rules.rule import Rule
from derive.tensor.indexing import indexed
from derive.vector.problem import ArrayChecker, Problem

TABLES = {name: rules for name, rules in vars(matrices).items() if name in ("GRADIENTS", "JACOBIANS", "DIFFERENTIALS")}
RULES = [(name, rule) for name, rules in TABLES.items() for rule in rules]
RULES += [("DIFFERENTIALS", rule) for rule in (*matrices.KRONECKER, matrices.INVERSE_OF_PRODUCT)]
SHAPES = "a, x, y: n, A, B, C, S: n x n, S symmetric, t in R"


def sides(table, rule):
    """A checker, and both sides with something that varies for each letter."""
    by = "t" if table == "DIFFERENTIALS" else "x"
    vector = "x + t y" if by == "t" else "x"
    source = rf"""u = \exp(A ({vector})); v = \sigma(B ({vector})); U = C + t A; V = B + t C; X = A + t B
    L = a^T S u + v^T U V X y"""
    problem = Problem(indexed(derive.parse(source, SHAPES)))
    n = problem.tensors[symbol("a")][0]
    values = {
        symbol("x"): symbol(by),
        matrices.ones: Node("ones", value=n),
        matrices.identity: Node("identity", value=n),
    }
    left, right = rule.left.replace(values), rule.right.replace(values)
    if any(size.op == "paired" for size in problem.shape(left).sizes):  # only a scalar may hold a ⊗
        left, right = (Node("total", (side * side,)) for side in (left, right))
    return ArrayChecker(problem), left, right


@pytest.mark.parametrize(("table", "rule"), RULES, ids=[f"{name} {rule.left}" for name, rule in RULES])
def test_a_rule_holds_in_indices(table, rule):
    if rule.left.find("vec") and rule.left.has(matrices.u):
        rule = Rule(
            rule.name, *(side.replace({matrices.u: matrices.vec(matrices.U)}) for side in (rule.left, rule.right))
        )
    checker, left, right = sides(table, rule)
    assert checker.check(left, right) == "proved"
    assert checker.checker._sampled(*checker._pair(left, right), "==")
    assert checker.check(left, 2 * right) is None
