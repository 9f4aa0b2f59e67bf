"""How a function is written in LaTeX. SymPy prints it with a slot for each argument, which the typesetter fills."""

import re
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.printing.latex import LatexPrinter

from derive.core.alphabet import word_for
from derive.core.functions import Op
from derive.core.symbolic import sympy_class

SLOT = re.compile(r"#(\d+)#")
_CALL = re.compile(r"(?P<head>.+?)\{?\\left\((?P<slots>(?:#\d+#|[, ])+)\\right\)\}?")


@dataclass(frozen=True)
class Template:
    """`head`, and then the `bracketed` arguments. A notation such as n! or ⌊x⌋ is all head."""

    head: str
    bracketed: tuple[int, ...] = ()


class _Slot(sp.Symbol):
    def _latex(self, printer: LatexPrinter) -> str:
        return f"#{self.name}#"


class _TemplatePrinter(LatexPrinter):
    """Adds the usual notation where SymPy would spell out a name."""

    def call(self, head: str, *args: sp.Basic) -> str:
        return rf"{head}\left({', '.join(map(self._print, args))}\right)"

    def _print_loggamma(self, call: sp.Expr) -> str:
        return self.call(r"\ln\Gamma" if self._settings["ln_notation"] else r"\log\Gamma", *call.args)

    def _print_beta(self, call: sp.Expr) -> str:
        return self.call(r"\mathrm{B}", *call.args)

    def _print_digamma(self, call: sp.Expr) -> str:
        return self.call(r"\psi", *call.args)

    def _print_polygamma(self, call: sp.Expr) -> str:
        return self.call(rf"\psi^{{({self._print(call.args[0])})}}", call.args[1])

    def _print_atan2(self, call: sp.Expr) -> str:
        return self.call(r"\operatorname{atan2}", *call.args)

    def _hprint_Function(self, name: str) -> str:
        """A class may have any name, and it must stay text."""
        if re.fullmatch("[a-zA-Z][a-zA-Z0-9]*", name):
            return super()._hprint_Function(name)
        return r"\operatorname{" + re.sub("[^a-zA-Z0-9]", r"\\_", name) + "}"


@lru_cache(maxsize=1024)
def template(op: Op, count: int, ln: bool = False) -> Template:
    """For `count` arguments."""
    slots = [_Slot(str(k)) for k in range(count)]
    printer = _TemplatePrinter({"inv_trig_style": "full", "ln_notation": ln})
    if op.name == "logb":  # SymPy has no logarithm to a base but as a quotient
        tex = printer.call(r"\log_{#1#}", slots[0])
    elif op.sympy:
        tex = printer.doprint(sympy_class(op)(*slots, evaluate=False))
    else:
        tex = printer.doprint(sp.Function(word_for(op.written or op.name))(*slots))
    if (found := _CALL.fullmatch(tex)) and found["head"].count("{") == found["head"].count("}"):
        return Template(found["head"], tuple(map(int, SLOT.findall(found["slots"]))))
    return Template(tex)
