"""Meanings that owe nothing to the engine: SymPy's own parser, mpmath, and a real TeX."""

import random
import shutil
import subprocess

import mpmath as mp
import pytest
import sympy as sp

import derive

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
_NAMED = {"sigmoid": derive.sigmoid, "softplus": derive.softplus}


def expression(text):
    """A test's own formula, in SymPy's syntax, over real symbols."""
    expr = sp.sympify(text, locals={**_NAMED, **{name: sp.Symbol(name) for name in ("beta", "gamma", "N", "S", "Q")}})
    return expr.xreplace({symbol: sp.Symbol(symbol.name, real=True) for symbol in expr.free_symbols})


def agree(got, want):
    """Whether two SymPy expressions are equal at sample points where `want` is real."""
    got, want = sp.sympify(got).doit(), sp.sympify(want).doit()
    rng, compared = random.Random(0), 0
    symbols = sorted(got.free_symbols | want.free_symbols, key=str)
    for low, high in [(0.05, 0.95), (-3, 3)] * 3:
        point = {s: sp.Float(rng.uniform(*(0.05, 0.95) if s.name in "pq" else (low, high)), 40) for s in symbols}
        a, b = (complex(side.xreplace(point).evalf(30)) for side in (got, want))
        if not b.imag:
            compared += 1
            if abs(a - b) > 1e-12 * (1 + abs(b)):
                return False
    return compared > 0


_UNARY = {
    "exp(-({})^2)": lambda u: mp.exp(-(u**2)),
    "sigmoid({})": lambda u: 1 / (1 + mp.exp(-u)),
    "1/(1 + exp({}))": lambda u: 1 / (1 + mp.exp(u)),
    "softplus({})": lambda u: mp.log(1 + mp.exp(u)),
    "log(1 + ({})^2)": lambda u: mp.log(1 + u**2),
    "sqrt(2 + ({})^2)": lambda u: mp.sqrt(2 + u**2),
    "({})^3": lambda u: u**3,
    "-({})": lambda u: -u,
    "relu({})": lambda u: max(u, 0),
    "abs({})": abs,
    "tanh({})": mp.tanh,
    "erf({})": mp.erf,
    "sin({})": mp.sin,
    "atan({})": mp.atan,
}
_BINARY = {
    "({}) + ({})": lambda u, v: u + v,
    "({}) - ({})": lambda u, v: u - v,
    "({})*({})": lambda u, v: u * v,
    "({})/(1 + ({})^2)": lambda u, v: u / (1 + v**2),
    "max({}, {})": max,
    "(({}) if x > 0.5 else ({}))": None,
}
_LEAVES = {"x": lambda x, a: x, "2*x": lambda x, a: 2 * x, "a*x + 1": lambda x, a: a * x + 1, "x/3": lambda x, a: x / 3}
_LEAVES |= {"a": lambda x, a: a, "0.25": lambda x, a: mp.mpf(1) / 4}


def random_formula(rng, depth=3):
    """Text in x and a, and the same function for mpmath."""
    if not depth:
        return rng.choice(list(_LEAVES.items()))
    first, f = random_formula(rng, depth - 1)
    if rng.random() < 0.55:
        pattern, outer = rng.choice(list(_UNARY.items()))
        return pattern.format(first), lambda x, a: outer(f(x, a))
    (second, g), (pattern, join) = random_formula(rng, rng.randrange(depth)), rng.choice(list(_BINARY.items()))
    return pattern.format(first, second), lambda x, a: join(f(x, a), g(x, a)) if join else (f if x > 0.5 else g)(x, a)


def typeset(body, folder, options=""):
    """Compile `body` in an article, and give TeX's complaints."""
    page = rf"\documentclass[{options}]{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}"
    page += f"\n{body}\n" + r"\end{document}"
    (folder / "page.tex").write_text(page, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "page.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, errors="replace").stdout
    return [line for line in log.splitlines() if line.startswith(("!", "Overfull"))]
