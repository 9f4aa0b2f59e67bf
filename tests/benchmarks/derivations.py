"""Times derivations, start-up and gradient code beside their peers, and prints the tables of docs/benchmarks.md."""

import statistics
import subprocess
import sys
import time
import timeit
import tracemalloc
from functools import partial

import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache

import derive
import numeric

FORMULAS = [
    *("1/(1+exp(-x))", "x - x*z + log(1+exp(-x))", "x*tanh(log(1+exp(x)))", "x*(1+erf(x/sqrt(2)))/2"),
    *("x*atan(exp(x))", "log(1+x**2/a)", "x**3/(1+x**2)", "exp(-a*x)*sin(x)", "sqrt(x**2+a)-x", "x**2*log(x)"),
    *("(1/(1+exp(-a*x))-z)**2", "tanh(x)/x", "log(exp(x)+exp(2*x)+1)", "x/(1+exp(-x))**2", "Max(0,x)**3", "x**4-3*x"),
]


def least(action, repeat=5):
    return min(timeit.repeat(action, number=1, repeat=repeat))


def table(header, rows):
    for row in header, ["---"] * len(header), *rows:
        print(f"| {' | '.join(row)} |")
    print()


def derivations():
    x = sp.Symbol("x", real=True)
    times = []
    for text in FORMULAS:
        expr = sp.sympify(text, {name: sp.Symbol(name, real=True) for name in "xaz"})
        peer = least(lambda expr=expr: (clear_cache(), sp.latex(sp.simplify(sp.diff(expr, x)))))
        times.append((least(lambda text=text: derive.diff(text, "x").latex()), peer))
    return compared(f"Steps, proofs and LaTeX, on {len(FORMULAS)} formulas", times, "`latex(simplify(diff(f)))`")


def questions():
    """Each with the same question to SymPy, which gives the answer alone."""
    x, t, k = sp.symbols("x t k", real=True)
    a, b, n = sp.symbols("a b n", positive=True)
    pairs = [
        (r"\int_0^\infty x e^{-a x} dx", lambda: sp.integrate(x * sp.exp(-a * x), (x, 0, sp.oo))),
        (
            r"\int_{-\infty}^\infty x^2 e^{-a x^2} dx",
            lambda: sp.integrate(x**2 * sp.exp(-a * x**2), (x, -sp.oo, sp.oo)),
        ),
        (r"\int x \log x dx", lambda: sp.integrate(x * sp.log(x), x)),
        (r"\int_0^1 x^a (1 - x)^b dx", lambda: sp.integrate(x**a * (1 - x) ** b, (x, 0, 1))),
        (r"\sum_{k=1}^n k^2", lambda: sp.summation(k**2, (k, 1, n))),
        (
            r"\sum_{k=0}^\infty k a^k e^{-a}/k!",
            lambda: sp.summation(k * a**k * sp.exp(-a) / sp.factorial(k), (k, 0, sp.oo)),
        ),
        (r"\lim_{t \to 0} (a^t - 1)/t", lambda: sp.limit((a**t - 1) / t, t, 0)),
        (r"\lim_{t \to \infty} (1 + a/t)^t", lambda: sp.limit((1 + a / t) ** t, t, sp.oo)),
        (r"\arg\max_x a \log x + b \log(1 - x)", lambda: sp.solve(sp.diff(a * sp.log(x) + b * sp.log(1 - x), x), x)[0]),
        (r"\arg\min_x a e^{-x} + b e^x", lambda: sp.solve(sp.diff(a * sp.exp(-x) + b * sp.exp(x), x), x)[0]),
        (r"\tanh(x) = 2/(1 + e^{-2x}) - 1", lambda: (sp.tanh(x) - 2 / (1 + sp.exp(-2 * x)) + 1).rewrite(sp.exp)),
        (r"\log(1 + e^x) - \log(1 + e^{-x}) = x", lambda: sp.log(1 + sp.exp(x)) - sp.log(1 + sp.exp(-x)) - x),
    ]
    times = [
        (
            least(lambda text=text: (clear_cache(), derive.ask(text, assume="a, b > 0").latex())),
            least(lambda answer=answer: (clear_cache(), sp.latex(sp.simplify(answer())))),
        )
        for text, answer in pairs
    ]
    return compared(
        f"The same, on {len(pairs)} integrals, sums, limits, optima and claims", times, "`simplify` of its answer"
    )


def compared(job, times, rival):
    ours, peer = (statistics.geometric_mean(column) for column in zip(*times))
    worst = min(theirs / mine for mine, theirs in times)
    return [job, f"{ours * 1e3:.1f} ms", f"{peer * 1e3:.0f} ms, {rival}", f"{peer / ours:.1f}× (least {worst:.1f}×)"]


def start_up():
    def process(*words):
        return least(partial(subprocess.run, [sys.executable, *words], capture_output=True, check=True), 9)

    jobs = [
        ("`derive diff` on the sigmoid", ("-m", "derive", "diff", "y = 1/(1+e^-x)"), "sympy"),
        ("`derive --help`", ("-m", "derive", "--help"), "numpy"),
        ("`import numeric`", ("-c", "import numeric"), "numpy"),
    ]
    for job, words, module in jobs:
        ours, peer = process(*words), process("-c", f"import {module}")
        yield [job, f"{ours * 1e3:.0f} ms", f"{peer * 1e3:.0f} ms, `import {module}`", f"{peer / ours:.2f}×"]


def softmax(z):
    e = np.exp(z - z.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def dense(W, X, T):
    Y = np.tanh(X @ W.T)
    return (2 * (Y - T) * (1 - Y * Y)).T @ X


def batch_norm(X, G):
    centred = X - X.mean(0)
    scale = 1 / np.sqrt((centred * centred).mean(0) + 0.01)
    normal = centred * scale
    return scale * (G - G.mean(0) - normal * (G * normal).mean(0))


def attention(Q, K, V, G):
    P = softmax(Q @ K.T / np.sqrt(Q.shape[1]))
    dP = G @ V.T
    return (P * (dP - (dP * P).sum(-1, keepdims=True))) @ K / np.sqrt(Q.shape[1])


# name: (definitions, the shape of each argument, the gradient by the first as a person would write it)
GRADIENTS = {
    "Dense layer": (
        r"Z_{s,j} = \sum_i W_{j,i} X_{s,i}; Y_{s,j} = \tanh Z_{s,j}; L = \sum_s \sum_j (Y_{s,j} - T_{s,j})^2",
        {"W": (1000, 1500), "X": (2000, 1500), "T": (2000, 1000)},
        dense,
    ),
    "Softmax cross entropy": (
        r"Y_{s,i} = e^{Z_{s,i}} / \sum_k e^{Z_{s,k}}; L = -\sum_s \sum_i T_{s,i} \log Y_{s,i}",
        {"Z": (2000, 1500), "T": (2000, 1500)},
        lambda Z, T: softmax(Z) * T.sum(-1, keepdims=True) - T,
    ),
    "Logistic regression": (
        r"u_s = \sum_i X_{s,i} w_i; L = \sum_s (u_s - u_s t_s + \log(1 + e^{-u_s}))",
        {"w": (2000,), "X": (4000, 2000), "t": (4000,)},
        lambda w, X, t: X.T @ (1 / (1 + np.exp(-(X @ w))) - t),
    ),
    "BatchNorm": (
        r"""\mu_j = \frac1m \sum_{s=1}^m X_{s,j}; v_j = \frac1m \sum_s (X_{s,j} - \mu_j)^2
        Y_{s,j} = (X_{s,j} - \mu_j)/\sqrt{v_j + 0.01}; L = \sum_s \sum_j G_{s,j} Y_{s,j}""",
        {"X": (2000, 1500), "G": (2000, 1500)},
        batch_norm,
    ),
    "Attention": (
        r"O = softmax(Q K^T/\sqrt{d}) V; L = tr(G^T O)",
        {"Q": (2000, 64), "K": (2000, 64), "V": (2000, 64), "G": (2000, 64)},
        attention,
    ),
}


def peak(action):
    tracemalloc.start()
    action()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


def gradients():
    rng = np.random.default_rng(0)
    for name, (source, shapes, by_hand) in GRADIENTS.items():
        assume = "Q: m x d, K: n x d, V: n x p, G: m x p" if "Q" in shapes else None
        began = time.perf_counter()
        found = derive.diff(source, next(iter(shapes)), assume=assume)
        derived = time.perf_counter() - began
        arrays = [rng.normal(size=shape) / 10 for shape in shapes.values()]
        ours, theirs = partial(numeric.lambdify(list(shapes), found), *arrays), partial(by_hand, *arrays)
        np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
        times, peaks = (
            [measure(action) for action in (ours, theirs)]
            for measure in (lambda a: least(a, 9) * 1e3, lambda a: peak(a) / 1e6)
        )
        yield [name, f"{derived * 1e3:.0f} ms", *(f"{a:.3g} against {b:.3g}" for a, b in (times, peaks))]


def growth():
    def chain(count):
        return derive.diff("; ".join(f"h_{k + 1} = h_{k} sigmoid(h_{k})" for k in range(count)), "h_0")

    jobs = [
        ("`backprop`, layers", 5, lambda count: derive.backprop([4] * (count + 1))),
        ("A chain of definitions", 5, chain),
        ("Terms of a sum", 20, lambda count: derive.diff(rf"\sum_{{i=1}}^{{{count}}} \log(1 + e^{{-w x_i}})", "w")),
        ("`entropy`, outcomes", 20, lambda count: derive.entropy([f"{2 * k + 1}/{count**2}" for k in range(count)])),
    ]
    for job, count, make in jobs:
        cells = []
        for size in count, 10 * count:
            action = partial(lambda make, size: make(size).latex(), make, size)
            cells.append(f"{size}: {least(action, 2):.2f} s, {peak(action) / 1e6:.1f} MB, {len(action()):,} characters")
        yield [job, *cells]


if __name__ == "__main__":
    table(["Job", "derive", "Peer", "Speed-up"], [derivations(), questions(), *start_up()])
    table(["Gradient", "Derived and checked in", "ms, against hand-written", "MB, against hand-written"], gradients())
    table(["What grows", "Usual", "Ten times that"], growth())
