"""Times generated functions beside `sympy.lambdify`, SciPy and PyTorch, and prints the tables of docs/code.md.

    python tests/benchmarks/functions.py [-v] [--numpy]

-v gives a line for each function, and --numpy hides llvmlite, as on a platform that has no wheel of it.

The contenders take turns, and each figure is the least of several runs. A ratio is the peer's time over ours.
"""

import statistics
import sys
import time
from functools import partial
from itertools import product

import numpy as np
import sympy as sp
import torch
from scipy import special
from torch.nn import functional

import derive
import numeric

FORMULAS = [
    "x/(1 + exp(-1.702*x))",
    "x*tanh(exp(x))",
    "x*log(1 + 1/(1 + exp(-x)))",
    "(sqrt(x^2 + 1) - 1)/2 + x",
    "log(1 + x^2/2)",
    "1 - exp(-x^2/2)",
    "2*x^2/(x^2 + 4)",
    "log(exp(x) + exp(z))",
    "(1/(1 + exp(-x)) - z)^2",
    "x - x*z + log(1 + exp(-x))",
    "(exp(x) - 1)/x",
    "x if x > 0 else x/sqrt(1 + x^2)",
]
aten = torch.ops.aten


def plain(function, **options):
    return partial(function, reduction="none", **options)


# The fastest single call that each peer has. A backward kernel is given its upstream gradient, g.
PEERS = {
    "sigmoid": [special.expit, torch.sigmoid],
    "tanh": [torch.tanh],
    "relu": [torch.relu],
    "leaky_relu": [functional.leaky_relu],
    "elu": [functional.elu],
    "selu": [functional.selu],
    "softplus": [special.softplus, functional.softplus],
    "softsign": [functional.softsign],
    "silu": [functional.silu],
    "gelu": [functional.gelu],
    "gelu_tanh": [partial(functional.gelu, approximate="tanh")],
    "mish": [functional.mish],
    "log_sigmoid": [special.log_expit, functional.logsigmoid],
    "logit": [special.logit, torch.logit],
    "sigmoid_cross_entropy": [plain(functional.binary_cross_entropy_with_logits)],
    "squared_error": [plain(functional.mse_loss)],
    "absolute_error": [plain(functional.l1_loss)],
    "huber": [plain(functional.huber_loss)],
    "poisson": [plain(functional.poisson_nll_loss)],
    "sigmoid_grad": [lambda x: aten.sigmoid_backward(x, torch.sigmoid(x))],
    "tanh_grad": [lambda x: aten.tanh_backward(x, torch.tanh(x))],
    "relu_grad": [lambda x: aten.threshold_backward(x, x, 0)],
    "softplus_grad": [lambda x: aten.softplus_backward(x, x, 1, 20)],
    "silu_grad": [lambda x: aten.silu_backward(x, x)],
    "gelu_grad": [lambda x: aten.gelu_backward(x, x)],
    "mish_grad": [lambda x: aten.mish_backward(x, x)],
    "sigmoid_cross_entropy_grad": [lambda x, z: torch.sigmoid(x) - z],
}


def least(calls, repeats):
    """Seconds for each call. The pause lets one library's idle threads stop spinning before the next one starts."""
    best = [np.inf] * len(calls)
    for _ in range(3):
        for k, call in enumerate(calls):
            time.sleep(0.02)
            end = time.perf_counter() + 0.02  # long enough for the system to give each thread a core
            while time.perf_counter() < end:
                start = time.perf_counter()
                for _ in range(repeats):
                    call()
                best[k] = min(best[k], (time.perf_counter() - start) / repeats)
    return best


def data(size, dtype):
    rng = np.random.default_rng(0)
    return (3 * rng.standard_normal(size)).astype(dtype), rng.uniform(0.01, 0.99, size).astype(dtype)


def formula_races(size, dtype):
    for text in FORMULAS:
        formula = derive.parse(text)
        symbols = sorted(formula.expr.free_symbols, key=str)
        ours = numeric.lambdify(symbols, [formula, derive.diff(formula, "x")])
        naive = sp.lambdify(symbols, [formula.expr, formula.expr.diff(symbols[0])], cse=True)
        inputs = data(size, dtype)[: len(symbols)]
        yield text, [partial(ours, *inputs), partial(naive, *inputs)]


def catalog_races(size, dtype):
    for name, peers in PEERS.items():
        ours, (x, z) = getattr(numeric, name), data(size, dtype)
        parameters = ours.__signature__.parameters
        inputs = [z] if "p" in parameters else [x, z] if "z" in parameters else [x]
        tensors = [torch.from_numpy(array) for array in inputs]
        theirs = [partial(peer, *(inputs if peer in vars(special).values() else tensors)) for peer in peers]
        yield name, [partial(ours, *inputs), *theirs]


def row_races(size, dtype):
    for name, width in product(("softmax", "log_softmax", "logsumexp"), (10, 100, 1000)):
        z = data(size, dtype)[0].reshape(-1, width)
        peers = partial(getattr(special, name), z, axis=-1), partial(getattr(torch, name), torch.from_numpy(z), -1)
        yield f"{name}, rows of {width}", [partial(getattr(numeric, name), z), *peers]


def report(title, races, size, dtype):
    ratios = {}
    for name, calls in races(size, dtype):
        ours, *peers = least(calls, 1 if size > 1000 else 200)
        ratios[name] = min(peers) / ours
        if "-v" in sys.argv:
            print(f"    {name:36} {ours * 1e6:9.1f} µs {min(peers) * 1e6:9.1f} µs {ratios[name]:6.2f}")
    worst = min(ratios, key=ratios.get)
    mean = statistics.geometric_mean(ratios.values())
    print(f"| {title} | {size:,} | {dtype} | {mean:.2f} | {ratios[worst]:.2f} ({worst}) |", flush=True)


def main():
    if "--numpy" in sys.argv:
        sys.modules["llvmlite"] = None
    print("| Job and peer | Elements | Precision | Geometric mean | Worst |\n|---|---|---|---|---|")
    with np.errstate(all="ignore"):
        for dtype in "float64", "float32":
            report("Value and derivative; `sympy.lambdify(cse=True)`", formula_races, 10**6, dtype)
            report("Value and derivative; `sympy.lambdify(cse=True)`", formula_races, 100, dtype)
            report("Catalog; the faster of SciPy and PyTorch", catalog_races, 10**6, dtype)
            report("Along rows; the faster of SciPy and PyTorch", row_races, 10**6, dtype)


if __name__ == "__main__":
    main()
