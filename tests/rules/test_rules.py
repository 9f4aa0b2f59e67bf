"""Every rule in the tables is held against SymPy, which has its own calculus."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import mpmath
import numpy as np
import pytest
import sympy as sp
from claims import Model

import derive
from derive.calculus import push
from derive.core.functions import FOREIGN
from derive.core.symbolic import to_sympy
from derive.core.tree import ONE, ZERO, Name, Node, add, apply, mul, number, symbol
from derive.read.claim import read_claim
from derive.rules import algebra, calculus, identities, integrals, linear_algebra, probability, sums, tensors
from derive.rules.rule import Rule, c, u, v, x


def rules_of(module):
    values = [value if isinstance(value, tuple) else (value,) for value in vars(module).values()]
    rules = dict.fromkeys(rule for group in values for rule in group if isinstance(rule, Rule))
    return [rule for rule in rules if not rule.left.find(FOREIGN)]  # densities are tested on their own domains


MATRIX = [["1 + x", "x^2"], ["sin(x)", "3 - x"]]
VECTOR = ["1 + x^2", "e^x"]
WHOLES = {"sum": add, "prod": mul, "greatest": partial(apply, "max"), "least": partial(apply, "min")}


def without_indices(node, at):
    """Each index runs over 0 and 1, and the free ones have the values `at`."""
    (a, b), (c, d) = matrix = [[derive.parse(text).subject for text in row] for row in MATRIX]
    match node.op, node.args:
        case "name", _ if node.value.below:
            i, *j = (at[k] for k in node.value.below)
            return matrix[i][j[0]] if j else derive.parse(VECTOR[i]).subject
        case "determinant", _:
            return a * d - b * c
        case "inverse", (entry,):
            i, j = (at[k] for k in entry.value.below)
            return [[d, -b], [-c, a]][i][j] / (a * d - b * c)
        case "delta", (i, j):
            return ONE if at[i] == at[j] else ZERO
        case op, (body, k) if op in WHOLES:
            return WHOLES[op](*(without_indices(body, {**at, k: value}) for value in (0, 1)))
    return number(at[node]) if node in at else node.map(lambda arg: without_indices(arg, at))


def holds(rule):
    results = []
    for inner, j in ("x^2/3 + 1/5", 0), ("x^2 + 6/5", 1):  # one for the functions of (0, 1), and one for those beyond
        parts = {u: inner, v: "1/2 + e^(x/2)", c: "5/2", algebra.b: "3"}
        gap = without_indices(rule.right - rule.left, {tensors.i: 0, tensors.j: j})
        gap = gap.replace({name: derive.parse(text).subject for name, text in parts.items()})
        value = complex(to_sympy(gap).doit().subs(sp.Symbol("x", real=True), sp.Rational(2, 3)).evalf(30))
        results.append(
            abs(value) < 1e-20 if rule.relation == "==" else value.real * (1 if rule.relation == "<=" else -1) >= 0
        )
    return all(results)


@pytest.mark.parametrize(
    "rule",
    rules_of(calculus) + rules_of(algebra) + rules_of(tensors) + rules_of(identities),
    ids=lambda rule: rule.name,
)
def test_a_rule_holds_and_would_not_with_a_slip(rule):
    assert holds(rule)
    assert not holds(replace(rule, right=rule.right + (7 if rule.relation == ">=" else -7)))


def in_numbers(side):
    """By mpmath. An indefinite integral and its antiderivative are taken between two points."""
    x, values = sp.Symbol("x", real=True), {"a": 1.5, "b": 1.25, "c": 2.5, "r": 0.4, "n": 5, "u": 0.3}
    expr = to_sympy(side.replace({symbol(name): number(Fraction(str(value))) for name, value in values.items()}))
    if isinstance(expr, sp.Integral | sp.Sum):
        k, *ends = expr.limits[0]
        body = sp.lambdify(k, expr.function.doit(), "mpmath")
        ends = [mpmath.mpf(float(end)) for end in ends]
        return mpmath.quad(body, ends) if isinstance(expr, sp.Integral) else mpmath.nsum(body, ends)
    return float((expr.subs(x, 0.7) - expr.subs(x, 0.2) if expr.has(x) else expr).doit())


@pytest.mark.parametrize("rule", rules_of(integrals) + rules_of(sums), ids=lambda rule: rule.name)
def test_an_integral_or_a_sum_of_the_tables_holds(rule):
    left = rule.left
    if left.op == "integral" and not left.args[2:]:
        left = apply("integral", *left.args, Fraction(1, 5), Fraction(7, 10))
    assert in_numbers(left) == pytest.approx(in_numbers(rule.right), rel=1e-8)


def test_a_wrong_rule_in_the_table_gives_no_derivation(monkeypatch):
    planted = [
        replace(rule, right=-rule.right) if rule.name == "quotient rule" else rule for rule in calculus.DERIVATIVES
    ]
    monkeypatch.setattr(push, "DERIVATIVES", planted)
    with pytest.raises(derive.DeriveError, match=r"quotient rule.*could not be verified"):
        derive.diff("x/(1 + x^2)")


# The rules of probability and of linear algebra are held against tables and matrices of numbers.
CLAIM = read_claim(r"p_\theta(x, y | z) = 1")
MODEL = Model(CLAIM, CLAIM.formula.scope, 0)
VARIABLES = dict(zip((probability.X, probability.Y, probability.Z), map(symbol, "xyz")))


def in_matrices(node):
    if node == linear_algebra.s:
        return node
    if node.op == "name":
        return Node("name", value=Name(node.value.stem, font="mathbf"))
    args = list(map(in_matrices, node.args))
    return mul(*args) if node.op == "matmul" else args[0] ** -1 if node.op == "inv" else node.with_args(args)


def agree(left, right):
    return np.allclose(MODEL(left), MODEL(right), rtol=1e-4)


@pytest.mark.parametrize("rule", rules_of(linear_algebra), ids=lambda rule: rule.name)
def test_a_rule_of_matrices_holds_and_would_not_with_a_slip(rule):
    left, right = in_matrices(rule.left), in_matrices(rule.right)
    assert agree(left, right)
    assert not agree(left, 2 * right)


@pytest.mark.parametrize("rule", rules_of(probability), ids=lambda rule: rule.name)
def test_a_rule_of_probability_holds_and_would_not_with_a_slip(rule):
    parts = {**VARIABLES, u: CLAIM.sides[0], x: symbol("theta")}
    left, right = rule.left.replace(parts), rule.right.replace(parts)
    assert agree(left, right)
    assert not agree(left, 2 * right)


@pytest.mark.parametrize(
    "rule", [probability.CONDITIONAL, probability.PRODUCT, probability.BAYES], ids=lambda rule: rule.name
)
def test_each_way_to_share_out_the_variables_holds(rule):
    laws = [read_claim(f"{law} = p(x | y)").sides[0] for law in ("p(x, y, z)", "p(x, y | z)", "p(x | y, z)")]
    pairs = [(law, rule.result(bindings)) for law in laws for bindings in rule.matches(law)]
    assert len(pairs) >= 4
    assert all(agree(*pair) for pair in pairs)
