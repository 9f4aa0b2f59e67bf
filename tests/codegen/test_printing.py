"""What SymPy prints of a program does the program's own operations, in its order."""

import functools
import operator
import random
import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import special

from derive import DeriveError
from derive.codegen.expressions import routine
from derive.codegen.program import UNARY, Program, in_order
from derive.codegen.targets import JAX, NUMPY, TORCH
from derive.core.symbolic import op_for
from derive.core.tree import Node, symbol

X, Y = INPUTS = symbol("x"), symbol("y")
OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
MACHINE = {
    **{op: getattr(special if op.startswith("erf") else np, op) for op in UNARY},
    **{op: getattr(operator, name) for op, name in COMPARISONS.items()},
    **OPERATORS,
    **{"neg": operator.neg, "copy": operator.pos, "and": operator.and_, "or": operator.or_},
    **{"max": np.maximum, "min": np.minimum, "pow": np.power, "hypot": np.hypot, "where": np.where},
}


def const(value):
    return Node("neg", (const(-value),)) if value < 0 else Node("const", value=float(value))


def interpret(program, *inputs):
    values = dict(zip(program.inputs, inputs))
    for node in in_order(program.outputs, values.copy()):
        values[node] = node.value if node.op == "const" else MACHINE[node.op](*(values[arg] for arg in node.args))
    return [values[node] for node in program.outputs]


def random_program(seed):
    """With none of the tidying that a Builder does, and mostly arithmetic, which is what SymPy would reorder."""
    rng, made = random.Random(seed), [X, Y]

    def operand():
        return rng.choice(made[-4:] if rng.random() < 0.6 else made)

    def operand_or_number():
        return const(rng.choice([0, 1, -1, 0.5, -0.1, 3, 1e-30, np.inf])) if rng.random() < 0.3 else operand()

    def test(depth=2):
        if depth and rng.random() < 0.4:
            return Node(rng.choice(["and", "or"]), (test(depth - 1), test(depth - 1)))
        return Node(rng.choice([*COMPARISONS]), (operand(), operand_or_number()))

    for _ in range(14):
        op = rng.choice([*OPERATORS] * 8 + ["neg", "where"] * 4 + ["max", "min", "pow", "hypot", "copy", "call"] * 2)
        if op in ("neg", "copy", "call"):
            made.append(Node(rng.choice([*UNARY]) if op == "call" else op, (operand(),)))
        else:
            args = rng.sample([operand(), operand_or_number()], 2)
            made.append(Node(op, (test(), *args) if op == "where" else tuple(args)))
    return Program(INPUTS, (made[-1], made[-3], made[-6]))


def loaded(program, target=NUMPY):
    exec("\n".join([*target.preamble(program), target.function(program, "f")]), names := {})
    return names["f"]


def points(dtype):
    values = [*np.random.default_rng(0).normal(size=12) * 3, 0.0, -0.0, 1, -1, 1e-20, 1e30, np.inf, -np.inf, np.nan]
    return [grid.ravel() for grid in np.meshgrid(*[np.array(values, dtype)] * 2)]


def bits(values):
    return np.where(np.isnan(values), np.nan, values).tobytes()


@np.errstate(all="ignore")
def test_every_bit_is_as_the_program_has_it():
    for seed in range(250):
        function = loaded(program := random_program(seed))
        for inputs in points(np.float64), points(np.float32):
            assert [*map(bits, function(*inputs))] == [*map(bits, interpret(program, *inputs))], seed


@pytest.fixture(params=["numpy", "torch", "jax"])
def run(request):
    def values(node, *inputs):
        target = {"numpy": NUMPY, "torch": TORCH, "jax": JAX}[request.param]
        function, library = loaded(Program(INPUTS, (node,)), target), pytest.importorskip(request.param)
        if target is JAX:
            with library.enable_x64():
                return np.asarray(function(*map(library.numpy.asarray, inputs)))
        return np.asarray(function(*map(library.asarray, inputs)))

    return values


@np.errstate(all="ignore")
def test_each_target_has_every_operation(run):
    x, y = np.array([-0.75, 0.25, 1.5]), np.array([2.0, 0.25, -3.0])
    test = Node("or", (Node("and", (Node("<", (X, Y)), Node("!=", (X, const(0))))), Node(">=", (X, const(1)))))
    nodes = [Node(op, (X,)) for op in UNARY] + [Node("where", (test, const(1), const(np.inf)))]
    nodes += [Node(op, (X, v)) for op in [*OPERATORS, "max", "min", "pow", "hypot"] for v in (Y, const(-2))]
    for node in nodes:
        np.testing.assert_allclose(run(node, x, y), *interpret(Program(INPUTS, (node,)), x, y), rtol=1e-14)


def test_erfcx_is_right_where_erfc_underflows(run):
    x = np.array([0, 7.9, 8.1, 9.3, 26.6, 1e200, np.inf])
    np.testing.assert_allclose(run(Node("erfcx", (X,)), x, x), special.erfcx(x), rtol=1e-14)


@pytest.mark.parametrize(
    ("node", "true"),
    [
        (Node("loggamma", (X,)), mpmath.loggamma),
        (Node("digamma", (X,)), mpmath.digamma),
        (Node("erfinv", (Node("mul", (X, const(0.125))),)), lambda x: mpmath.erfinv(x / 8)),
        (Node("polygamma", (const(2), X)), functools.partial(mpmath.psi, 2)),
        (Node("atan2", (const(2), X)), functools.partial(mpmath.atan2, 2)),
    ],
)
def test_a_function_that_only_sympy_knows(run, node, true):
    x = np.array([0.3, 1.5, 7.5])
    np.testing.assert_allclose(run(node, x, x), [float(true(value)) for value in x], rtol=1e-12)


@pytest.mark.parametrize(
    ("node", "true"),
    [
        (Node("besseli", (const(1), X)), functools.partial(mpmath.besseli, 1)),
        (Node("lambertw", (X,)), mpmath.lambertw),
        (op_for(sp.LambertW, 2)(X, const(-1)), lambda x: mpmath.lambertw(x, -1)),
        (
            Node("div", (X, op_for(sp.uppergamma, 2)(const(2), Node("abs", (X,))))),
            lambda x: x / mpmath.gammainc(2, abs(x)),
        ),
    ],
)
def test_a_function_that_only_scipy_has(node, true):
    x, program = np.array([-2.0, -0.2, 0.3, 7.5]), Program(INPUTS, (node,))
    expected = [float(value.real) if value.imag == 0 else np.nan for value in map(true, x)]
    np.testing.assert_allclose(loaded(program)(x, x), expected, rtol=1e-12)
    for target, library in (TORCH, "PyTorch"), (JAX, "JAX"):
        with pytest.raises(DeriveError, match=f"has no code in {library}"):
            target.function(program, "f")


class gamma(sp.Function):
    """A user's own, under a name that SymPy's printers know."""


@pytest.mark.parametrize("kind", [gamma, sp.Shi])
def test_a_function_with_no_code_is_refused(kind):
    program = Program(INPUTS, (op_for(kind, 1)(X),))
    with pytest.raises(DeriveError, match=f"{kind.__name__} has no code in NumPy"):
        NUMPY.function(program, "f")


def test_sympy_can_work_with_what_lambdify_is_given():
    term = Node("exp", (Node("neg", (X,)),))
    body = routine(Program(INPUTS, (Node("div", (term, Node("add", (term, Y)))),)), ["x", "y"])
    x, y = body.arguments
    assert sp.simplify(body.results[0].subs(body.assignments) - 1 / (1 + y * sp.exp(x))) == 0


def test_printing_for_a_library_does_not_load_it():
    code = "import sys, derive.codegen.targets; sys.exit(bool({'torch', 'jax', 'scipy'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
