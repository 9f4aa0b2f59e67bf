"""Each generated function against its defining formula in mpmath, and against PyTorch's own."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from codegen.true_values import Reference, draw
from numpy.testing import assert_allclose

import numeric
from derive.catalog.functions import FUNCTIONS
from derive.codegen import catalog

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

KINDS = {"p": "unit", "alpha": "positive", "delta": "positive", "gamma": "unit"}
SAME_NAME = ("sigmoid", "tanh", "relu", "leaky_relu", "elu", "selu", "softplus", "softsign", "silu", "gelu", "mish")
TARGETS = {"sigmoid_cross_entropy": ("label", "unit"), "focal": ("label", "unit"), "hinge": ("sign",)}


def test_generated_file_is_fresh():
    committed = Path(numeric.generated.__file__).read_text(encoding="utf-8")
    assert committed == catalog.source(), "run: python -m derive.codegen.catalog > numeric/generated.py"


def test_import_is_light():
    code = (
        "import sys, numeric; numeric.mish([0.0, 900]); sys.exit(bool({'sympy', 'scipy', 'derive'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_within_the_bound(name):
    entry = FUNCTIONS[name]
    symbols, formula = sp.symbols(entry.arguments, real=True), entry.formula().expr.doit()
    for target in TARGETS.get(name, ["real"]):
        kinds = [{**KINDS, "z": target}.get(argument, "real") for argument in entry.arguments]
        labels = ["z"] if target in ("label", "sign") else []
        for suffix, expression in ("", formula), ("_grad", formula.diff(symbols[0])):
            for dtype in np.float64, np.float32:
                true = Reference(symbols, expression, draw(kinds, 16, dtype), labels)
                got = getattr(numeric, name + suffix)(*true.inputs)
                assert got.dtype == dtype and true.excess(got).max() <= 1
                assert true.excess_in_large_arrays(getattr(numeric, name + suffix)).max() <= 1


@pytest.mark.parametrize(
    ("name", "theirs", "options"),
    [
        *[(name, name, {}) for name in SAME_NAME],
        ("gelu_tanh", "gelu", {"approximate": "tanh"}),
        ("log_sigmoid", "logsigmoid", {}),
        ("sigmoid_cross_entropy", "binary_cross_entropy_with_logits", {"reduction": "none"}),
        ("squared_error", "mse_loss", {"reduction": "none"}),
        ("absolute_error", "l1_loss", {"reduction": "none"}),
        ("huber", "huber_loss", {"reduction": "none"}),
        ("poisson", "poisson_nll_loss", {"reduction": "none"}),
    ],
)
def test_means_what_pytorch_means(name, theirs, options):
    torch = pytest.importorskip("torch")
    inputs = [np.linspace(-3, 3, 12), np.linspace(1, 0, 12)][: 1 + ("reduction" in options)]
    x, *others = map(torch.tensor, inputs)
    value = getattr(torch.nn.functional, theirs)(x.requires_grad_(), *others, **options)
    value.sum().backward()
    assert_allclose(getattr(numeric, name)(*inputs), value.detach().numpy(), rtol=1e-12)
    assert_allclose(getattr(numeric, f"{name}_grad")(*inputs), x.grad.numpy(), rtol=1e-12)


def test_cross_entropy_at_the_ends():
    x, z, tail = [-np.inf, -800, -40, 40, np.inf], [0, 1, 0, 1, 1], 4.248354255291589e-18
    assert_allclose(numeric.sigmoid_cross_entropy(x, z), [0, 800, tail, tail, 0], rtol=1e-15)
    assert_allclose(numeric.sigmoid_cross_entropy_grad(x, z), [0, -1, tail, -tail, 0], rtol=1e-15)


def test_the_hinge_has_no_value_for_a_target_that_is_no_sign():
    assert_allclose(numeric.hinge(0.5, [-1, 0, 0.5, 1]), [1.5, np.nan, np.nan, 0.5])
    assert_allclose(numeric.hinge_grad(0.5, [-1, 0, 0.5, 1]), [1, np.nan, np.nan, -1])


def test_parameters_have_defaults():
    assert_allclose([numeric.leaky_relu(-1), numeric.leaky_relu(-1, alpha=0.2)], [-0.01, -0.2])
    assert numeric.relu_grad(0) == 0 and numeric.leaky_relu_grad(0) == 0.01
