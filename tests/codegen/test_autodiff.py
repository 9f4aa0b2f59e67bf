"""Our model of each library's differentiation must lose digits, and give NaN, just where the library does."""

import numpy as np
import pytest

from derive.codegen.autodiff import gradient
from derive.codegen.floats import Floats
from derive.codegen.program import Program
from derive.codegen.targets import TARGETS
from derive.codegen.words import WordBuilder
from derive.core.tree import apply, symbol

x, y = symbol("x"), symbol("y")
UNARY = """relu exp expm1 log log1p sqrt rsqrt sigmoid silu softplus logsigmoid elu tanh steady_tanh steady_expm1 abs
sin cos tan sinh cosh asin acos atan asinh acosh atanh erf erfc loggamma"""
BINARY = "mul div pow max min hypot atan2 logaddexp xlogy xlog1py"
VALUES = [-50, -2.5, -0.5, 0, 0.25, 3, 50]


@pytest.mark.parametrize("target", ["torch", "jax"])
def test_each_rule_is_the_librarys(target):
    library, builder = pytest.importorskip(target), WordBuilder(target)
    table = np.array(np.meshgrid(VALUES, VALUES), np.float32).reshape(2, -1)
    forms = [*(apply(op, x) for op in UNARY.split()), *(apply(op, x, y) for op in BINARY.split()), apply("min", x, 3)]
    for form in forms:
        program, names = Program((x, y), (code := builder.lower(form),)), {}
        exec("\n".join([*TARGETS[target].preamble(program), TARGETS[target].function(program, "f")]), names)
        if target == "torch":
            found = library.func.vmap(library.func.grad(names["f"], (0, 1)))(*map(library.tensor, table))
        else:
            found = library.jit(library.vmap(library.grad(names["f"], (0, 1))))(*table)
        with np.errstate(all="ignore"):
            floats = Floats([x, y], table, np.float32)
            counted = np.isfinite(floats(builder.modelled(code))) & (table.any(axis=0) | (form.op != "atan2"))
            for name, theirs in zip((x, y), map(np.asarray, found)):
                if slope := gradient(code, name, builder):
                    ours = floats(builder.modelled(slope))
                    np.testing.assert_allclose(ours[counted], theirs[counted], 2e-4, 1e-30, err_msg=f"{form} by {name}")
                else:
                    assert (target, form.op) == ("jax", "hypot")
