"""SymPy's printers for NumPy, JAX and PyTorch, extended where they would change a rounding or lack a function.

A SymPy class of our own needs no change here if it has the methods `_numpycode`, `_jaxcode` and `_torchcode`.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn

import sympy as sp
from sympy.codegen import cfunctions, numpy_nodes
from sympy.printing.codeprinter import CodePrinter
from sympy.printing.numpy import JaxPrinter, SciPyPrinter
from sympy.printing.precedence import PRECEDENCE

from derive.codegen.expressions import bitwise_and, erfcx, full_like
from derive.codegen.gammas import betaln
from derive.codegen.words import WORDS, helper_of
from derive.core.errors import DeriveError

# SymPy's module imports PyTorch only to note its version, which would cost every user of ours seconds.
_import_module, sp.external.import_module = sp.external.import_module, lambda name: None
try:
    from sympy.printing.pytorch import TorchPrinter
finally:
    sp.external.import_module = _import_module

_MODULES = {  # what generated code calls each, and how it gets it
    "numpy": ("np", "import numpy as np"),
    "scipy.special": ("special", "from scipy import special"),
    "jax.numpy": ("jnp", "import jax.numpy as jnp"),
    "jax.scipy.special": ("special", "from jax.scipy import special"),
    "torch": ("torch", "import torch"),
}

_REAL = """\
def _real(z):
    return np.where(z.imag == 0, z.real, np.nan)"""

_WITH_CUT = '''\
def _with_cut(value, degree, x):
    """A polynomial that is continued to a fractional degree is complex below -1, where SciPy gives infinity."""
    return np.where(np.isinf(value) & (degree % 1 != 0) & (x < -1), np.nan, value)'''

_CBRT = """\
def _cbrt(x):
    r = torch.sign(x) * torch.abs(x) ** (1 / 3)
    return torch.where(torch.isfinite(r) & (r != 0), r + (x / (r * r) - r) / 3, r)  # one Newton step"""

_GAMMA = """\
def _gamma(x):
    size = torch.exp(torch.lgamma(x))
    return torch.where((x < 0) & (torch.floor(x) % 2 == 1), -size, size)"""

_ERFCX = '''\
def _erfcx(x):
    """JAX's own is 0 where erfc(x) is subnormal. Laplace's continued fraction takes over well before."""
    fraction = large = jnp.where(x > 8, x, 8)
    for k in range(14, 0, -1):
        fraction = large + k / 2 / fraction
    return jnp.where(x > 8, 0.5641895835477563 / fraction, special.erfcx(x))'''


class Printer(CodePrinter):
    """What the targets share. `imports` and `helpers` collect the source that the printed code needs."""

    library: str
    functions: ClassVar[dict[str, str]] = {}  # by the name of the SymPy class

    def __init__(self, constants: Mapping[float, tuple[str, int]] = {}) -> None:
        super().__init__({"order": "none", "strict": True, "user_functions": self.functions})
        self.constants = constants
        self.imports: set[str] = set()
        self.helpers: set[str] = set()

    def call(self, function: str, *args: Any, **options: Any) -> str:
        """`function` has its module's full name before it, or is a helper."""
        listed = [*map(self._print, args), *(f"{key}={self._print(value)}" for key, value in options.items())]
        return f"{self._module_format(function)}({', '.join(listed)})"

    def as_arrays(self, args: tuple[sp.Expr, ...]) -> list[sp.Expr]:
        """For a function that takes no plain number."""
        like = next((arg for arg in args if not arg.is_number), None)
        return [full_like(like, arg, evaluate=False) if like is not None and arg.is_number else arg for arg in args]

    def _module_format(self, name: str, register: bool = True) -> str:
        for module, (alias, statement) in _MODULES.items():
            if f"{name}.".startswith(f"{module}."):
                self.imports.add(statement)
                return alias + name.removeprefix(module)
        if "." in name:  # SymPy falls back on `math`, which takes no arrays
            self._refuse(name.rpartition(".")[2])
        return name

    def _refuse(self, function: str) -> NoReturn:
        raise DeriveError(f"{function} has no code in {self.library}; write the formula in terms of other functions")

    def _print(self, expr: Any, **options: Any) -> str:
        # SymPy goes by the name of a class, and would take a user's own `gamma` for its own.
        is_users = isinstance(expr, sp.Function) and not str(type(expr).__module__).startswith(("sympy.", "derive."))
        if is_users and not hasattr(expr, self.printmethod):
            self._refuse(type(expr).__name__)
        try:
            return super()._print(expr, **options)
        except NotImplementedError:
            self._refuse(type(expr).__name__)

    def _print_Function(self, expr: sp.Basic) -> str:
        known = self.functions.get(type(expr).__name__)
        return self.call(known, *expr.args) if known else super()._print_Function(expr)

    def _print_Float(self, number: sp.Float) -> str:
        return self.constants.get(float(number), [repr(float(number))])[0]

    def parenthesize(self, item: sp.Basic, level: int, strict: bool = False) -> str:
        if not (isinstance(item, sp.Float) and float(item) in self.constants):
            return super().parenthesize(item, level, strict)
        source, own = self.constants[float(item)]
        return f"({source})" if own < level + (not strict) else source

    def _print_constant(self, constant: sp.Expr) -> str:
        name = {sp.nan: "nan", sp.oo: "inf", sp.pi: "pi"}[constant]
        return self._module_format(f"{self._module}.{name}")

    def _print_Mul(self, product: sp.Mul) -> str:
        """From left to right. SymPy would gather the divisors."""
        negative = product.args[0] is sp.S.NegativeOne
        first, *others = product.args[1:] if negative else product.args
        code = self.parenthesize(first, PRECEDENCE["Mul"], strict=True)
        for factor in others:
            sign, operand = ("/", factor.base) if factor.is_Pow and factor.exp is sp.S.NegativeOne else ("*", factor)
            code += f" {sign} {self.parenthesize(operand, PRECEDENCE['Mul'])}"
        return f"-{code}" if negative else code  # (-a)·b rounds as -(a·b) does

    def _print_Pow(self, power: sp.Pow) -> str:
        """Never `**`, which takes short cuts of its own and makes complex numbers of Python's floats."""
        if power.exp is sp.S.Half:
            return self.call(f"{self._module}.sqrt", power.base)
        return self.call(f"{self._module}.pow", *power.args)

    def _print_power(self, power: sp.Expr) -> str:
        base, exponent = (self.parenthesize(arg, PRECEDENCE["Pow"]) for arg in power.args)
        return f"{base}**{exponent}" if all(arg.is_Atom for arg in power.args) else f"{base} ** {exponent}"

    def _print_word(self, word: sp.Expr) -> str:
        args, name, library = word.args[:-1], word.args[-1].name, self._module.partition(".")[0]
        spelling = WORDS[name].spellings[library]
        if spelling.startswith("special."):
            self.imports.add(_MODULES["jax.scipy.special"][1])
        if WORDS[name].helper:
            self.helpers.add(helper_of(name, library, self._module_format(self._module)))
        return spelling.format(*map(self._print, self.as_arrays(args) if name == "logaddexp" else args))

    def _print_positive(self, copy: sp.Expr) -> str:
        return "+" + self.parenthesize(copy.args[0], PRECEDENCE["Mul"])

    def _print_Relational(self, test: sp.Rel) -> str:
        return f"{self._print(test.lhs)} {test.rel_op} {self._print(test.rhs)}"

    def _print_bitwise(self, test: sp.Basic) -> str:
        sign, bare = " & " if isinstance(test, bitwise_and) else " | ", (sp.Symbol, type(test))
        return sign.join(self._print(arg) if isinstance(arg, bare) else f"({self._print(arg)})" for arg in test.args)

    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        """`where` is several times as fast as `select`, and keeps the precision of its arguments."""
        otherwise = sp.nan
        for value, test in reversed(cases.args):
            otherwise = value if test is sp.true else self.call(f"{self._module}.where", test, value, otherwise)
        return self._print(otherwise)

    _print_bitwise_and = _print_bitwise_or = _print_bitwise
    _print_NaN = _print_Infinity = _print_Pi = _print_constant
    _print_maximum = _print_minimum = _print_Abs = _print_Function


def _common(module: str, special: str) -> dict[str, str]:
    return {
        **{name: f"{module}.{name}" for name in ("maximum", "minimum", "full_like")},
        **{name: f"{special}.{name}" for name in ("erf", "erfc", "erfcx")},
        "Abs": f"{module}.abs",
        "Cbrt": f"{module}.cbrt",
    }


class NumPy(Printer, SciPyPrinter):
    library = "NumPy or SciPy"
    functions: ClassVar = {**_common("numpy", "scipy.special"), "erfinv": "scipy.special.erfinv"}

    def _print_LambertW(self, expr: sp.Expr) -> str:
        """SciPy's is complex."""
        self.helpers.add(_REAL)
        return self.call("_real", super()._print_LambertW(expr))

    def _print_jacobi(self, expr: sp.Expr) -> str:
        self.helpers.add(_WITH_CUT)
        value = self.call(self.known_functions[type(expr).__name__], *expr.args)
        return self.call("_with_cut", value, expr.args[0], expr.args[-1])

    _print_legendre = _print_gegenbauer = _print_chebyshevt = _print_chebyshevu = _print_jacobi


class Jax(Printer, JaxPrinter):
    library = "JAX"
    functions: ClassVar = {
        **_common("jax.numpy", "jax.scipy.special"),
        **{name: f"jax.scipy.special.{name}" for name in ("gamma", "digamma", "polygamma", "beta", "factorial")},
        "erfinv": "jax.scipy.special.erfinv",
        "loggamma": "jax.scipy.special.gammaln",
    }

    def _print_erfcx(self, expr: sp.Expr) -> str:
        self.helpers.add(_ERFCX)
        self.imports.add(_MODULES["jax.scipy.special"][1])
        return self.call("_erfcx", *expr.args)


class Torch(Printer, TorchPrinter):
    library = "PyTorch"
    mapping: ClassVar = {
        **TorchPrinter.mapping,
        **{kind: f"torch.{kind.__name__}" for kind in (cfunctions.log1p, cfunctions.expm1)},
        **{kind: f"torch.{kind.__name__}" for kind in (sp.erfc, sp.erfinv, sp.digamma)},
        erfcx: "torch.special.erfcx",
        full_like: "torch.full_like",
    }

    def _print_Cbrt(self, expr: sp.Expr) -> str:
        self.helpers.add(_CBRT)
        return self.call("_cbrt", *expr.args)

    def _print_maximum(self, expr: sp.Expr) -> str:
        u, v = expr.args
        if v.is_number:
            bounds = {"min" if isinstance(expr, numpy_nodes.maximum) else "max": v}
            if "max" in bounds and isinstance(u, numpy_nodes.maximum) and u.args[1].is_number:
                u, bounds = u.args[0], {"min": u.args[1], **bounds}
            return self.call("torch.clamp", u, **bounds)
        return self._of_tensors(expr)

    def _of_tensors(self, expr: sp.Expr) -> str:
        return self.call(f"torch.{type(expr).__name__}", *self.as_arrays(expr.args))

    def _print_gamma(self, expr: sp.Expr) -> str:
        self.helpers.add(_GAMMA)
        return self.call("_gamma", *expr.args) if expr.free_symbols else self._print(expr.evalf(17))

    def _by_gamma(self, expr: sp.Expr) -> str:
        return f"({self._print(expr.rewrite(sp.gamma))})"

    def _print_beta(self, expr: sp.Expr) -> str:
        a, b = self.as_arrays(expr.args)
        signs = (self.call("torch.sign", sp.gamma(u, evaluate=False)) for u in (a, b, a + b))
        return f"({' * '.join(signs)} * {self.call('torch.exp', betaln(a, b, evaluate=False))})"

    def _print_polygamma(self, expr: sp.Expr) -> str:
        """SymPy has only the order 0."""
        if not expr.args[0].is_Integer:
            self._refuse("polygamma of a varying order")
        return self.call("torch.special.polygamma", *expr.args)

    _print_factorial = _print_binomial = _by_gamma
    _print_minimum = _print_maximum
    _print_hypot = _print_atan2 = _of_tensors
    _print_Heaviside = Printer._print_not_supported  # SymPy's code for it does not run
