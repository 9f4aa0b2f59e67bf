"""Values of a function that Arb does not have, from its class in SymPy. That is mpmath's work, as a rule."""

from collections.abc import Sequence

import sympy as sp
from flint import arb, ctx
from mpmath.libmp import NoConvergence, from_man_exp, prec_to_dps

from derive.core.effort import spend
from derive.core.functions import Op
from derive.core.symbolic import sympy_class

LARGEST = 2**16  # beyond it, mpmath's series can run for minutes
MAX_BITS = 1024
GUARD_BITS = 20


def estimate(op: Op, args: Sequence[arb]) -> arb:
    """A ball about the value. Its radius is an estimate: twice what the value moves by across the arguments' balls."""
    bits = min(ctx.prec, MAX_BITS)
    if not all(abs(arg) < LARGEST and arg.rad() < 2.0**-GUARD_BITS for arg in args):
        return arb("nan")
    middles = [arg.mid() for arg in args]
    value = _evalf(op, middles, bits)
    error = abs(value) * arb(2) ** -bits
    for k, arg in enumerate(args):
        if not arg.is_exact():
            error += 2 * abs(_evalf(op, [*middles[:k], arg.upper(), *middles[k + 1 :]], bits) - value)
    return value + arb(0, error.upper()) if error.is_finite() else arb("nan")


def _evalf(op: Op, args: list[arb], bits: int) -> arb:
    spend(bits / 4)
    numbers = [_number(arg, bits + GUARD_BITS) for arg in args]
    try:
        value = sympy_class(op)(*numbers, evaluate=False).evalf(prec_to_dps(bits + GUARD_BITS))
    except (ArithmeticError, NoConvergence, TypeError, ValueError):  # a pole, or an argument that it does not take
        return arb("nan")
    if value.is_Rational:
        return arb(value.p) / value.q
    if not value.is_Float:
        return arb("nan")
    negative, mantissa, exponent, _ = value._mpf_
    return arb((int(-mantissa if negative else mantissa), int(exponent)))


def _number(exact: arb, bits: int) -> sp.Expr:
    """An order or a degree must reach SymPy as an integer."""
    if exact.is_integer():
        return sp.Integer(int(exact.unique_fmpz()))
    return sp.Float(from_man_exp(*map(int, exact.man_exp())), precision=max(bits, exact.bits()))
