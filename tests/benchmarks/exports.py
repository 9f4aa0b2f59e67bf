"""Exports: their speed in PyTorch beside the formula as a person would type it, and their length.

python tests/benchmarks/exports.py [speed] [compiled] [memory] [length]
"""

import ast
import statistics
import sys
import time
from functools import cache

import torch
import torch.nn.functional as F
from torch.profiler import ProfilerActivity, profile

import derive
from derive.codegen.modules import module

ROOT2, SOFTMAX = 2**0.5, r"p_k = e^{z_k}/\sum_j e^{z_j}; "
CROSS_ENTROPY = r"L = -\frac1N \sum_i \log \frac{e^{s_{i,y_i}}}{\sum_j e^{s_{i,j}}}"


def focal(x, z, gamma):
    p = torch.sigmoid(x)
    return -z * (1 - p) ** gamma * torch.log(p) - (1 - z) * p**gamma * torch.log(1 - p)


def student(x, mu, sigma, nu):
    nu = torch.tensor(nu)
    constant = torch.lgamma(nu / 2) - torch.lgamma((nu + 1) / 2) + torch.log(nu * torch.pi) / 2
    return constant + torch.log(sigma) + (nu + 1) / 2 * torch.log(1 + (x - mu) ** 2 / (nu * sigma**2))


def layer_norm(x, gamma, beta, epsilon):
    m = x.mean(-1, keepdim=True)
    return gamma * (x - m) / torch.sqrt(((x - m) ** 2).mean(-1, keepdim=True) + epsilon) + beta


def smoothed(z, y, epsilon):
    logs = F.log_softmax(z, -1)
    return -(1 - epsilon) * logs.gather(-1, y[:, None])[:, 0] - epsilon * logs.mean(-1)


# The formula; the same as typed; and its arguments: real, positive, 0 or 1, a row, class labels, or a number
# fmt: off
TYPED = {
    "DPO": (r"-\log\sigma(\beta(a - b))", lambda a, b, beta: -F.logsigmoid(beta * (a - b)), ["real", "real", 0.1]),
    "sigmoid": ("1/(1 + e^-x)", lambda x: 1 / (1 + torch.exp(-x)), ["real"]),
    "tanh": ("tanh(x)", torch.tanh, ["real"]),
    "softplus": ("log(1 + e^x)", lambda x: torch.log(1 + torch.exp(x)), ["real"]),
    "SiLU": (r"x \sigma(x)", lambda x: x * torch.sigmoid(x), ["real"]),
    "Mish": ("x tanh(softplus(x))", lambda x: x * torch.tanh(F.softplus(x)), ["real"]),
    "GELU": ("x (1 + erf(x/sqrt(2)))/2", lambda x: x * (1 + torch.erf(x / ROOT2)) / 2, ["real"]),
    "snake": ("x + sin(a x)^2/a", lambda x, a: x + torch.sin(a * x) ** 2 / a, ["real", 0.7]),
    "binary cross entropy": (
        "x - x z + log(1 + e^-x)", lambda x, z: x - x * z + torch.log(1 + torch.exp(-x)), ["real", "binary"]),
    "focal": (r"p = \sigma(x); L = -z (1-p)^\gamma \log p - (1-z) p^\gamma \log(1-p)", focal, ["real", "binary", 2.0]),
    "Huber": (
        r"d^2/2 if |d| <= \delta else \delta(|d| - \delta/2)",
        lambda d, delta: torch.where(d.abs() <= delta, d**2 / 2, delta * (d.abs() - delta / 2)), ["real", 1.0]),
    "log cosh": ("log(cosh(x))", lambda x: torch.log(torch.cosh(x)), ["real"]),
    "Tweedie": (
        r"-y \mu^{1-p}/(1-p) + \mu^{2-p}/(2-p)",
        lambda mu, y, p: -y * mu ** (1 - p) / (1 - p) + mu ** (2 - p) / (2 - p), ["positive", "binary", 1.5]),
    "Student's t": (
        r"\log\Gamma(\nu/2) - \log\Gamma((\nu+1)/2) + \log(\nu\pi)/2 + \log\sigma"
        r" + \frac{\nu+1}{2}\log(1 + \frac{(x-\mu)^2}{\nu\sigma^2})", student, ["real", "real", "positive", 4.0]),
    "KL of Gaussians": (
        r"\log\frac{\sigma_2}{\sigma_1} + \frac{\sigma_1^2 + (\mu_1-\mu_2)^2}{2\sigma_2^2} - \frac12",
        lambda m, s, n, t: torch.log(t / s) + (s**2 + (m - n) ** 2) / (2 * t**2) - 0.5, ["real", "positive"] * 2),
    "exprel, derived": ("(e^x - 1)/x", lambda x: (torch.exp(x) - 1) / x, ["real"]),
    "RMSNorm": (
        r"y_i = g_i x_i/\sqrt{\frac1n \sum_{j=1}^n x_j^2 + \epsilon}",
        lambda x, g, epsilon: g * x / torch.sqrt((x**2).mean(-1, keepdim=True) + epsilon), ["real", "row", 1e-6]),
    "LayerNorm": (
        r"m = \frac1n\sum_{i=1}^n x_i; v = \frac1n\sum_{i=1}^n (x_i-m)^2;"
        r" y_i = \gamma_i (x_i-m)/\sqrt{v+\epsilon} + \beta_i", layer_norm, ["real", "row", "row", 1e-5]),
    "attention": (
        r"O = softmax(Q K^T/\sqrt{d}) V",
        lambda Q, K, V, d: F.softmax(Q @ K.mT / d**0.5, -1) @ V, ["real"] * 3 + [1e3]),
    "InfoNCE": (
        r"s_{i,j} = \sum_k q_{i,k} z_{j,k}/\tau; L = -\frac1N\sum_i \log\frac{e^{s_{i,i}}}{\sum_j e^{s_{i,j}}}",
        lambda q, z, tau: F.cross_entropy(q @ z.T / tau, torch.arange(len(q))), ["real", "real", 100.0]),
    "label smoothing": (
        SOFTMAX + r"L = -(1-\epsilon)\log p_y - \frac{\epsilon}{K}\sum_{k=1}^K \log p_k", smoothed,
        ["real", "labels", 0.1]),
    "F.cross_entropy": (CROSS_ENTROPY, F.cross_entropy, ["real", "labels"]),
}

# The problems in chapter 3 of Hamming's "Numerical Methods for Scientists and Engineers", as Herbie has them
HAMMING = """sqrt(x+1) - sqrt(x); sin(x+h) - sin(x); (1 - cos(x))/sin(x); atan(N+1) - atan(N); 1/sqrt(x) - 1/sqrt(x+1);
1/(x+1) - 1/x; tan(x+h) - tan(x); 1/(x+1) - 2/x + 1/(x-1); (x+1)^(1/3) - x^(1/3); cos(x+h) - cos(x); log(N+1) - log(N);
e^x - 2 + e^-x; (1 - cos(x))/x^2; (x+1)^(1/n) - x^(1/n); (-b + sqrt(b^2 - 4a c))/(2a); (-b - sqrt(b^2 - 4a c))/(2a);
(-b + sqrt(b^2 - a c))/a; (-b - sqrt(b^2 - a c))/a; e^x - 1; e^x/(e^x - 1); (e^x - 1)/x;
(N+1) log(N+1) - N log(N) - 1; 1/x - 1/tan(x); log(1-x)/log(1+x); (x - sin(x))/(x - tan(x)); log((1-x)/(1+x));
sqrt((e^(2x) - 1)/(e^x - 1)); e^(a x) - 1"""
# fmt: on
SHAPE = 512, 1024


@cache
def exported(text, target="torch"):
    """The source, and the time that it took."""
    start = time.process_time()
    return module(derive.parse(text), target), time.process_time() - start


def functions(source):
    return [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]


def loaded(text):
    exec(source := exported(text)[0], names := {})
    return names[functions(source)[0].name]


def drawn(kind):
    makers = {
        "real": lambda: torch.randn(SHAPE).requires_grad_(),
        "positive": lambda: (torch.rand(SHAPE) + 0.5).requires_grad_(),
        "row": lambda: torch.randn(SHAPE[1]).requires_grad_(),
        "binary": lambda: torch.randint(2, SHAPE).float(),
        "labels": lambda: torch.randint(SHAPE[1], SHAPE[:1]),
    }
    return makers[kind]() if kind in makers else kind


def step(function, inputs):
    """A forward and a backward pass."""
    upstream = torch.ones_like(function(*inputs))
    wanted = [x for x in inputs if torch.is_tensor(x) and x.requires_grad]
    return lambda: torch.autograd.grad(function(*inputs), wanted, upstream)


def least_times(*steps, rounds=15):
    times = [[] for _ in steps]
    for _ in range(rounds):
        for own, run in zip(times, steps):
            start = time.perf_counter()
            run()
            own.append(time.perf_counter() - start)
    return map(min, times)


def speed(prepared=lambda function: function):
    print("| Formula | Lines | Export, s | Both passes, ms | Over the formula as typed |\n|---|---|---|---|---|")
    ratios = []
    for name, (text, typed, kinds) in TYPED.items():
        inputs, (source, seconds) = list(map(drawn, kinds)), exported(text)
        torch.testing.assert_close(loaded(text)(*inputs), typed(*inputs), rtol=0.05, atol=0.05)
        ours, theirs = least_times(*(step(prepared(function), inputs) for function in (loaded(text), typed)))
        ratios.append(ours / theirs)
        print(
            f"| {name} | {len(source.splitlines())} | {seconds:.1f} | {ours * 1e3:.2f} | {ratios[-1]:.2f} |", flush=True
        )
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.2f}, median {statistics.median(ratios):.2f}\n")


def compiled():
    def prepared(function):
        return torch.compile(function, fullgraph=True, dynamic=False)

    speed(prepared)


def peak(run):
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        run()
    events = sorted(trace.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    changes = torch.tensor([event.nbytes() for event in events if event.name() == "[memory]"])
    return int(changes.cumsum(0).max())


def memory():
    inputs = [drawn("real"), drawn("labels")]
    ours, theirs = (peak(step(function, inputs)) for function in (loaded(CROSS_ENTROPY), F.cross_entropy))
    print(f"peak memory of a cross entropy: {ours / 1e6:.1f} MB, {ours / theirs:.2f} times F.cross_entropy's\n")


def operations(source):
    """Operators, comparisons and calls in the code for the value. Conversions and constants do not count."""
    defined = {node.name: node for node in functions(source)}

    def count(node):
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func).rpartition(".")[2]):
            if name in ("_floats", "full_like", "to", "astype", "detach"):
                return count(node.func) if name in ("to", "astype") else 0
            inner = sum(map(count, [*node.args, node.func]))
            return inner + (sum(map(count, defined[name].body)) if name in defined else varies(node))
        is_operation = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare) and varies(node)
        return is_operation + sum(map(count, ast.iter_child_nodes(node)))

    def varies(node):
        return any(isinstance(part, ast.Name) and part.id not in ("math", "np", "torch") for part in ast.walk(node))

    return sum(map(count, functions(source)[0].body))


def length():
    groups = {
        "Hamming": [text.strip() for text in HAMMING.split(";")],
        "ML": [text for text, _, _ in TYPED.values() if "sum" not in text and "softmax" not in text],
    }
    print("| Formulas | Target | Median operations | Median seconds | Most seconds |\n|---|---|---|---|---|")
    for target in "torch", "numpy":
        for group, texts in {**groups, "both": groups["Hamming"] + groups["ML"]}.items():
            counts, times = zip(*(measured(text, target) for text in texts))
            cells = statistics.median(counts), f"{statistics.median(times):.1f}", f"{max(times):.1f}"
            print(f"| {len(texts)}, {group} | {target} | {' | '.join(map(str, cells))} |", flush=True)


def measured(text, target):
    """A formula that is refused counts as endless."""
    try:
        source, seconds = exported(text, target)
    except derive.DeriveError:
        return float("inf"), 0
    return operations(source), seconds


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for part in sys.argv[1:] or ["speed", "compiled", "memory", "length"]:
        {"speed": speed, "compiled": compiled, "memory": memory, "length": length}[part]()
