"""How often `numeric.compare` passes good code, and finds a planted bug with its kind and cause.

    python tests/benchmarks/compare.py

Each row is a formula, a good function, and bugs with the kind and a word of the cause that they should get.
"""

import math
import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from scipy import special

import numeric

stop = jax.lax.stop_gradient


class LogCosh(torch.autograd.Function):
    @staticmethod
    def forward(context, x, slope):
        context.slope = slope(x)
        return torch.logaddexp(x, -x) - math.log(2)

    @staticmethod
    def backward(context, upstream):
        return upstream * context.slope, None


def cross(s, y):
    return F.cross_entropy(s, y, reduction="none")


# fmt: off
ROWS = [
    ("torch", r"-\log\sigma(\beta a - \beta b - \gamma)", None,
     lambda a, b, beta, gamma: F.softplus(gamma - beta * (a - b)),
     (lambda a, b, beta, gamma: F.softplus(-gamma - beta * (a - b)), "value: sign"),
     (lambda a, b, beta, gamma: F.softplus(beta - gamma * (a - b)), "value: swapped"),
     (lambda a, b, beta, gamma: torch.log1p(torch.exp(gamma - beta * (a - b))), "accuracy: ")),
    ("torch", "log(cosh(x))", None,
     lambda x: LogCosh.apply(x, torch.tanh),
     (lambda x: LogCosh.apply(x, lambda u: 2 * u.tanh()), "gradient: 2 times"),
     (lambda x: LogCosh.apply(x, lambda u: -u.tanh()), "gradient: sign"),
     (lambda x: LogCosh.apply(x, lambda u: u.sinh() / u.cosh()), "accuracy: gradient")),
    ("torch", r"-\frac{1}{N}\sum_i w_i \log\frac{e^{s_{i,y_i}}}{\sum_j e^{s_{i,j}}}", None,
     lambda s, y, w: (w * cross(s, y)).mean(),
     (lambda s, y, w: (w * cross(s, y)).sum(), "value: sum for a mean"),
     (lambda s, y, w: (w[:, None] * cross(s, y)).mean(), "value: broadcasting"),
     (lambda s, y, w: (w.detach() * cross(s, y)).mean(), "gradient: no gradient reaches w")),
    ("torch", r"u_{i,j} = x_{i,j} / \sqrt{\sum_k x_{i,k}^2 + 10^{-6}}", None,
     lambda x: x * (x.square().sum(1, keepdim=True) + 1e-6).rsqrt(),
     (lambda x: x * (x.square().sum(0, keepdim=True) + 1e-6).rsqrt(), "value: axis"),
     (lambda x: x * (x.square().sum(1) + 1e-6).rsqrt(), "value: keepdim"),
     (lambda x: x / (x.norm(dim=1, keepdim=True) + 1e-6), "value: misplaced epsilon"),
     (lambda x: x * (x.square().mean(1, keepdim=True) + 1e-6).rsqrt(), "value: mean for a sum")),
    ("torch", r"S_{h,i,j} = \sum_k Q_{h,i,k} K_{h,j,k}; P_{h,i,j} = e^{S_{h,i,j}} / \sum_l e^{S_{h,i,l}}", None,
     lambda Q, K: (Q @ K.mT).softmax(-1),
     (lambda Q, K: (Q @ K.mT).softmax(1), "value: axis")),
    ("torch", r"\frac12 \sum_j (\mu_j^2 + \sigma_j^2 - 1 - \log\sigma_j^2)", None,
     lambda mu, sigma: (mu**2 + sigma**2 - 1).sum() / 2 - sigma.log().sum(),
     (lambda mu, sigma: (mu**2 + sigma**2 - 1 - sigma.log()).sum() / 2, "value: missing"),
     (lambda mu, sigma: (mu**2 + sigma**2 - 1 - 2 * sigma.log()).sum(), "value: factor"),
     (lambda mu, sigma: (mu**2 + sigma**2 - 2 * sigma.log()).sum() / 2, "value: missing")),
    ("torch", r"-(y \log\sigma(x) + w (1 - y) \log(1 - \sigma(x)))", "y in {0, 1}, w > 0",
     lambda x, y, w: y * F.softplus(-x) + w * (1 - y) * F.softplus(x),
     (lambda x, y, w: -y * x.sigmoid().log() - w * (1 - y) * (1 - x.sigmoid()).log(), "accuracy: "),
     (lambda x, y, w: y * F.softplus(-x.sigmoid()) + w * (1 - y) * F.softplus(x.sigmoid()), "value: sigmoid(x)")),
    ("jax", r"(q - r - \gamma \operatorname{sg}(v))^2 / 2", None,
     lambda q, r, v, gamma: (q - r - gamma * stop(v)) ** 2 / 2,
     (lambda q, r, v, gamma: (q - r - gamma * v) ** 2 / 2, "gradient: detach is missing"),
     (lambda q, r, v, gamma: (q - r + gamma * stop(v)) ** 2 / 2, "value: sign")),
    ("jax", r"\delta^2 (\sqrt{1 + (x/\delta)^2} - 1)", None,
     lambda x, delta=1.0: delta * x * x / (jnp.hypot(x, delta) + delta),
     (lambda x, delta=1.0: delta * (jnp.hypot(x / delta, 1) - 1), "value: missing")),
    ("jax", r"x \tanh(\log(1 + e^x))", None,
     jax.nn.mish,
     (lambda x: x * jnp.tanh(jnp.log1p(jnp.exp(x))), "accuracy: gradient"),
     (lambda x: x * stop(jnp.tanh(jax.nn.softplus(x))), "gradient: no gradient flows")),
    ("numpy", r"m = \frac1n\sum_i x_i; s = \sqrt{\frac{1}{n-1}\sum_i (x_i - m)^2}", None,
     lambda x: x.std(ddof=1),
     (lambda x: x.std(), "value: n − 1"),
     (lambda x: x.var(ddof=1), "value: missing"),
     (lambda x: np.sqrt((x @ x - x.sum() ** 2 / len(x)) / (len(x) - 1)), "accuracy: ")),
    ("numpy", r"\log(e^a - e^b)", "a > b",
     lambda a, b: a + np.log(-np.expm1(b - a)),
     (lambda a, b: np.log(np.exp(a) - np.exp(b)), "accuracy: "),
     (lambda a, b: np.logaddexp(a, b), "value: sign")),
    ("numpy", r"-\sum_i p_i \log q_i", r"\sum_i p_i = 1, \sum_i q_i = 1",
     lambda p, q: -special.xlogy(p, q).sum(),
     (lambda p, q: -special.xlogy(q, p).sum(), "value: swapped"),
     (lambda p, q: -special.xlogy(p, q).mean(), "value: mean for a sum"),
     (lambda p, q: -p @ np.log(q), "accuracy: NaN")),
    ("numpy", r"(\mu - f) \Phi((\mu - f)/\sigma)", None,
     lambda mu, f, sigma: (mu - f) * special.ndtr((mu - f) / sigma),
     (lambda mu, f, sigma: (mu - f) * (1 + special.erf((mu - f) / sigma)) / 2, "value: factor"),
     (lambda mu, f, sigma: (mu - f) * special.ndtr(mu - f / sigma), "value: bracket")),
    ("numpy", r"\|y - X w\|^2 + \lambda \|w\|_1", None,
     lambda X, w, y, lam: ((y - X @ w) ** 2).sum() + lam * abs(w).sum(),
     (lambda X, w, y, lam: ((y - X @ w) ** 2).sum() + lam * w.sum(), "value: missing"),
     (lambda X, w, y, lam: ((y - X @ w) ** 2).mean() + lam * abs(w).sum(), "value: mean for a sum")),
]
# fmt: on

if __name__ == "__main__":
    passed, kinds, causes, times = [], [], [], {}
    for library, formula, assume, good, *bugs in ROWS:
        for function, wanted in [(good, None), *bugs]:
            start = time.process_time()
            faults = numeric.compare(function, formula, library=library, assume=assume)
            times.setdefault(library, []).append(time.process_time() - start)
            if wanted:
                kind, word = wanted.split(": ")
                kinds.append({fault.kind for fault in faults} == {kind})
                causes.append(kinds[-1] and word in faults[0].cause)
            else:
                passed.append(not faults)
            if not (causes if wanted else passed)[-1]:
                print(f"{formula}\n  wanted {wanted}, and got {faults!r}")
    print(f"Good functions with no fault: {sum(passed)} of {len(passed)}")
    print(f"Bugs with the right kind: {sum(kinds)} of {len(kinds)}; and the right cause: {sum(causes)}")
    for library, spent in times.items():
        print(f"{library}: {statistics.median(spent):.1f} s at the median, {max(spent):.1f} s at most")
