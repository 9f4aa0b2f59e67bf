"""Values of a function that Arb does not have, from its class in SymPy. That is mpmath's work, as a rule."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import sympy as sp
from flint import arb, ctx
from mpmath import mp
from mpmath.libmp import NoConvergence, from_man_exp, prec_to_dps

from derive.core.effort import allowance, metered, spend
from derive.core.functions import Op
from derive.core.symbolic import sympy_class

LARGEST = 2**16  # beyond it, mpmath's series can run for minutes
MAX_BITS = 640
EFFORT, ROUGH_EFFORT = 20_000, 5_000  # of one value
GUARD_BITS = 20
ROUGH_BITS, ROUGH_ARGUMENT_BITS = 24, 112
_NO_VALUE = ArithmeticError, NoConvergence, RecursionError, TypeError, ValueError


def estimate(op: Op, args: Sequence[arb]) -> arb:
    """A ball about the value. Its radius is an estimate: twice what the value moves by across the arguments' balls."""
    bits = min(ctx.prec, MAX_BITS)
    if not all(abs(arg) < LARGEST and arg.rad() < 2.0**-GUARD_BITS for arg in args):
        return arb("nan")
    middles = [arg.mid() for arg in args]
    if not _has_value(op, middles) or not (value := _evalf(op, middles, bits)).is_finite():
        return arb("nan")
    error = abs(value) * arb(2) ** -bits
    for k, arg in enumerate(args):
        if not arg.is_exact():
            error += 2 * abs(_evalf(op, [*middles[:k], arg.upper(), *middles[k + 1 :]], bits) - value)
    return value + arb(0, error.upper()) if error.is_finite() else arb("nan")


def _has_value(op: Op, args: list[arb]) -> bool:
    """Callers ask again with more bits where they get no value. This answer is the same each time, and is kept."""
    with ctx.workprec(ROUGH_ARGUMENT_BITS):
        rounded = [(+arg).mid() for arg in args]
    return _evalf(op, rounded, ROUGH_BITS).is_finite()


def _evalf(op: Op, args: list[arb], bits: int) -> arb:
    spend(bits / 32)
    return _of_exact(op, tuple((int(mantissa), int(power)) for mantissa, power in map(arb.man_exp, args)), bits)


@lru_cache(maxsize=4096)  # each line of a derivation is sampled at the same points
def _of_exact(op: Op, args: tuple[tuple[int, int], ...], bits: int) -> arb:
    """Each argument is a mantissa and a power of two."""
    numbers = [_number(*arg, bits + GUARD_BITS) for arg in args]
    digits = prec_to_dps(bits + GUARD_BITS)
    # An exit in the middle of mpmath's work could leave its global precision changed.
    with mp.workprec(mp.prec), suppress(*_NO_VALUE), allowance(EFFORT if bits > ROUGH_BITS else ROUGH_EFFORT):
        with metered(0.1):
            value = sympy_class(op)(*numbers, evaluate=False).evalf(digits)
            if value.has(sp.Function):
                value = sp.expand_func(value.doit()).evalf(digits)
        if value.is_zero:
            return arb(0)
        if value.is_Float or value.is_Rational:
            negative, mantissa, power, _ = sp.Float(value, precision=bits + GUARD_BITS)._mpf_
            return arb((int(-mantissa if negative else mantissa), int(power)))
    return arb("nan")


def _number(mantissa: int, power: int, bits: int) -> sp.Expr:
    """An order or a degree must reach SymPy as an integer."""
    if power >= 0:
        return sp.Integer(mantissa << power)
    return sp.Float(from_man_exp(mantissa, power), precision=max(bits, mantissa.bit_length()))
