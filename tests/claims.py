"""True claims, slips in them, and a judge that shares nothing with the prover but the reader.

The judge works in floats, with a full table for each joint distribution and central differences for derivatives.
"""

import itertools
import math
import re
import zlib
from contextlib import suppress
from functools import reduce
from unittest.mock import patch

import numpy as np

import derive
from derive.core.kinds import Sort
from derive.core.tree import Binder, Node, number, symbol
from derive.read.claim import read_claim
from derive.tasks.proof import claim as proof

SIZE, STEP = 3, 1e-3
SIMPLEX = r"p_i > 0, q_i > 0, \sum_{i=1}^n p_i = 1, \sum_{i=1}^n q_i = 1"
_PLAIN = r"""
\sigma(-a) = 1 - \sigma(a)
\log\frac{1-\sigma(x)}{\sigma(x)} = -x
\sigma(x) = \frac{1}{2} + \frac{1}{2}\tanh\frac{x}{2}
-y\log\sigma(a) - (1-y)\log\sigma(-a) = \log(1+e^{a}) - ya
\log(1+e^x) - \log(1+e^{-x}) = x
\frac{d}{dx}\sigma(x) = \sigma(x)(1 - \sigma(x))
(a+b)^2 - (a-b)^2 = 4ab
\cosh^2 x - \sinh^2 x = 1
a^2 + b^2 \geq 2ab
\frac{a+b}{2} \geq \sqrt{ab}, a > 0, b > 0
\ln x \leq x - 1
x + \frac{1}{x} \geq 2, x > 0
\frac{d^2}{dx^2}\log(1+e^x) \geq 0
\log \sum_i e^{x_i} = m + \log \sum_i e^{x_i - m}
m = \frac{1}{N}\sum_{n=1}^N x_n; \sum_{n=1}^N (x_n - m)^2 = \sum_{n=1}^N x_n^2 - Nm^2
\ln \prod_{n=1}^N a^{x_n}(1-a)^{1-x_n} = \sum_{n=1}^N (x_n \ln a + (1-x_n)\ln(1-a))
\frac{1}{n}\sum_{i=1}^n \log x_i \leq \log\left(\frac{1}{n}\sum_{i=1}^n x_i\right)
s_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; \frac{\partial s_i}{\partial z_j} = s_i(\delta_{ij} - s_j)
\frac{\partial}{\partial z_j}\log\sum_k e^{z_k} = \frac{e^{z_j}}{\sum_k e^{z_k}}
p(y|x) = \frac{p(x|y)p(y)}{p(x)}
p(x) = \int p(x|z)p(z)dz
p(x,y|z) = p(x|y,z)p(y|z)
I(X;Y) = H(X) - H(X|Y)
I(X;Y) = H(X) + H(Y) - H(X,Y)
H(X|Y) \leq H(X)
\log(1+e^x) > x
\frac{e^a}{e^a+e^b} = \sigma(a-b)
\mathbf{A}^T\mathbf{A} + 2\mathbf{I} \succ 0
I(X;Y) \geq 0
D_{KL}(p\|q) \geq 0
H(p,q) = H(p) + D_{KL}(p\|q)
\mathbb{E}_{x\sim p_\theta}[\nabla_\theta \log p_\theta(x)] = 0
\nabla_\theta \sum_x p_\theta(x)(f(x) - b) = \sum_x p_\theta(x)(f(x) - b)\nabla_\theta\log p_\theta(x)
\mathbb{E}_{x \sim p}[f(x)] = \mathbb{E}_{x \sim q}\left[\frac{p(x)}{q(x)}f(x)\right]
\mathbb{E}_{q(z|x)}\left[\log\frac{p(x,z)}{q(z|x)}\right] = \mathbb{E}_{q(z|x)}[\log p(x|z)] - D_{KL}(q(z|x)\|p(z))
\log p(x) \geq \mathbb{E}_{q(z|x)}[\log p(x,z) - \log q(z|x)]
\mathrm{Var}[X] = \mathbb{E}[X^2] - \mathbb{E}[X]^2
\mathrm{Var}[aX+b] = a^2\mathrm{Var}[X]
\mathrm{Cov}[X,Y] = \mathbb{E}[XY] - \mathbb{E}[X]\mathbb{E}[Y]
\mathbb{E}[(X - c)^2] \geq \mathrm{Var}[X]
\mathbb{E}[\log X] \leq \log \mathbb{E}[X]
(\mathbf{A}\mathbf{B})^T = \mathbf{B}^T\mathbf{A}^T
(\mathbf{A}\mathbf{B})^{-1} = \mathbf{B}^{-1}\mathbf{A}^{-1}
\mathrm{tr}(\mathbf{A}\mathbf{B}\mathbf{C}) = \mathrm{tr}(\mathbf{C}\mathbf{A}\mathbf{B})
\det(\mathbf{A}\mathbf{B}^{-1}) = \frac{\det(\mathbf{A})}{\det(\mathbf{B})}
\|\mathbf{a} - \mathbf{b}\|^2 = \|\mathbf{a}\|^2 - 2\mathbf{a}^T\mathbf{b} + \|\mathbf{b}\|^2
\mathbf{x}^T\mathbf{A}\mathbf{x} = \mathrm{tr}(\mathbf{A}\mathbf{x}\mathbf{x}^T)
(\mathbf{I} + \mathbf{A}\mathbf{B})^{-1}\mathbf{A} = \mathbf{A}(\mathbf{I} + \mathbf{B}\mathbf{A})^{-1}
\mathbf{A}^T\mathbf{A} + \mathbf{x}\mathbf{x}^T \succeq 0
\nabla_{\mathbf{x}} \mathbf{x}^T\mathbf{A}\mathbf{x} = (\mathbf{A} + \mathbf{A}^T)\mathbf{x}
\nabla^2_{\mathbf{w}} (\|\mathbf{X}\mathbf{w}-\mathbf{y}\|^2 + 2\|\mathbf{w}\|^2) \succeq 0
"""
CLAIMS = [(claim, None) for claim in _PLAIN.strip().splitlines()] + [
    (r"\sum_{i=1}^n p_i \log\frac{p_i}{q_i} \geq 0", SIMPLEX),
    (r"-\sum_{i=1}^n p_i \log p_i \leq \log n", SIMPLEX),
    (r"\mathrm{Var}[X-Y] = \mathrm{Var}[X] + \mathrm{Var}[Y]", "X, Y independent"),
]

_SLIPS = [
    *[
        (r"\+", "-"),
        ("-", "+"),
        ("-", ""),
        ("1", "2"),
        ("2", "3"),
        ("2", "1"),
        (r"\^2", ""),
        (r"\^T", ""),
        (r"\^\{-1\}", ""),
    ],
    *[(r"\\(log|ln)", ""), (r"\\geq", r"\leq"), (r"\\leq", r"\geq"), (r"\\succeq", r"\preceq"), (r"\\[lg]eq", "=")],
    *[
        (" = ", r" \geq "),
        (" = ", " < "),
        (r"\\geq", ">"),
        (r"(?<=[=q] )", "2"),
        (r"(?<=[=q] )", "-"),
        (r"(?<=[=q] )", "1 + "),
    ],
    *[(r"(?<=\w)\|(?=\w)", ","), (r"(?<=\w),(?=\w)", "|"), (r"\\sigma", r"\tanh"), (r"(?<=[)\]])", "^2")],
    *[
        (rf"(?<![a-zA-Z\\]){a}(?![a-zA-Z])", b)
        for pair in "xy xz pq ab XY AB ij jk".split()
        for a, b in (pair, pair[::-1])
    ],
]


def slipped(claim, rng):
    """With one slip, or sometimes two. It may still be true."""
    for _ in range(rng.choice([1, 1, 2])):
        found, new = rng.choice([(found, new) for old, new in _SLIPS for found in re.finditer(old, claim)])
        claim = claim[: found.start()] + new + claim[found.end() :]
    return claim


def outcome(text, assume, is_blind=False):
    """What `prove` says of it, and whether the judge agrees. If `is_blind`, it looks for no counterexample."""
    try:
        claim = read_claim(text, assume)
        with (
            patch.object(proof, "_mend", lambda *_: None),
            patch.object(proof, "_refute", (lambda *_: None) if is_blind else proof._refute),
        ):
            scope = derive.prove(text, assume=assume).formula.scope
    except derive.DeriveError as error:
        if not error.message.startswith("the claim is false"):
            return "not proved" if error.message.startswith("could not prove") else "refused"
        scope = proof.theory_of(claim).formula.scope
        return {False: "false", True: "false, but the judge found no fault", None: "false, unjudged"}[
            judged(claim, scope, 150)
        ]
    return {True: "proved", False: "WRONGLY PROVED", None: "proved, unjudged"}[judged(claim, scope)]


def passes_the_checker_wrongly(text, assume):
    """Whether the checker takes a false claim for one good step, with no search and no counterexample before it."""
    try:
        setting = proof.theory_of(claim := read_claim(text, assume))
    except derive.DeriveError:
        return False
    (left, right), (relation,) = setting.sides[:2], setting.relations[:1]
    return bool(setting.checker.check(left, right, relation)) and judged(claim, setting.formula.scope) is False


def judged(claim, scope, trials=40):
    """Whether it held at every point that met the conditions of `scope`. None if there was no such point."""
    verdicts = []
    for seed in range(trials):
        model = Model(claim, scope, seed)
        with np.errstate(all="ignore"), suppress(ValueError, TypeError):  # a slip may leave shapes that do not fit
            if model.is_allowed():
                verdicts += [
                    _holds(model(a), sign, model(b))
                    for a, sign, b in zip(claim.sides, claim.relations, claim.sides[1:])
                ]
        if False in verdicts or verdicts.count(True) == trials // 3:
            break
    return all(found) if (found := [verdict for verdict in verdicts if verdict is not None]) else None


def _holds(left, relation, right):
    if np.ndim(left) and np.ndim(right) and np.shape(left) != np.shape(right):
        return False
    gap = np.asarray(left - right) * (-1 if relation in ("<", "<=", "prec", "preceq") else 1)
    if not np.isfinite(gap).all():
        return None
    margin = 1e-4 * (1e-2 + np.abs(left).max() + np.abs(right).max())
    if relation.startswith(("succ", "prec")) and gap.ndim:
        gap = np.linalg.eigvalsh(gap + gap.T)
    if relation in ("<", ">", "succ", "prec"):
        return bool((gap > 0).all())
    return bool((abs(gap) <= margin).all() if relation == "==" else (gap >= -margin).all())


_FUNCTIONS = {name: getattr(np, name) for name in "exp log tanh sinh cosh sqrt trace transpose".split()}
_FUNCTIONS |= {
    "det": np.linalg.det,
    "norm": np.linalg.norm,
    "neg": np.negative,
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
}
_FUNCTIONS["softmax"] = lambda u: np.exp(u) / np.exp(u).sum()
_VARIABLES = "xyz"


def _times(a, b):
    product = a @ b if np.ndim(a) and np.ndim(b) else a * b
    return product.item() if np.size(product) == 1 and np.ndim(product) else product


class Model:
    """Call it on a node. Vectors are columns, every list has SIZE entries, and x, y and z have as many outcomes."""

    def __init__(self, claim, scope, seed):
        self.scope, self.seed = scope, seed
        self.has_laws = bool(scope.inline(claim.formula.subject).find("probability", "entropy", "information"))

    def rng(self, *key):
        return np.random.default_rng([self.seed, zlib.crc32(repr(key).encode())])

    def is_allowed(self):
        tests = [part for c in self.scope.conditions for part in c.find("<", ">", "<=", ">=")]
        places = itertools.product(range(1, SIZE + 1), repeat=2)
        everywhere = [dict.fromkeys("ijkxyz" if self.has_laws else "ijk", k) | {"omega": (k, m)} for k, m in places]
        everywhere += [{"n": k} for k in range(1, SIZE + 1)] if any("_n" in repr(test) for test in tests) else []
        return all(_holds(self(t.args[0], at), t.op, self(t.args[1], at)) for t in tests for at in everywhere)

    def __call__(self, node, at=None):
        at = at or {}
        value = lambda part, **more: self(part, at | more)  # noqa: E731
        match node.op, node.args:
            case "number", _:
                return np.float64(node.value)
            case "name", _:
                return self.name(node, at)
            case "identity", _:
                return np.eye(SIZE)
            case "add", args:
                return sum(map(value, args))
            case "mul", args:
                return reduce(_times, map(value, args))
            case "div", (a, b):
                return value(a) / value(b)
            case "pow", (a, b):
                base = value(a)
                return (
                    np.linalg.matrix_power(base, int(value(b))) if np.shape(base) == (SIZE, SIZE) else base ** value(b)
                )
            case "call", (u,):
                return np.cos(value(u) + self.rng(str(node.value[0])).normal() + node.value[1] * math.pi / 2)
            case "delta", (i, j):
                return float(value(i) == value(j))
            case "sum" | "integral" | "prod", (body, k, *ends):
                first, last = map(int, map(value, ends)) if ends else (1, SIZE)
                parts = [value(body, **{str(k): place}) for place in range(first, last + 1)]
                return math.prod(parts) if node.op == "prod" else sum(parts)
            case "expectation", (body, x, law):
                return value(Binder("sum", law * body, x).node())
            case "expected", (body,):
                return np.mean([value(body, omega=pair) for pair in itertools.product(range(1, SIZE + 1), repeat=2)])
            case "variance" | "covariance", args:
                first, last = (u - Node("expected", (u,)) for u in (args[0], args[-1]))
                return value(Node("expected", (first * last,)))
            case "diff", (body, x):
                return self.slope(body, x, at)
            case "probability", (outcomes, givens):
                return self.chance(node, (*outcomes.args, *givens.args), at) / self.chance(node, givens.args, at)
            case "kl" | "cross_entropy" | "entropy" | "information", _:
                return self.measure(node, at)
        return _FUNCTIONS[node.op](value(node.args[0]))

    def key(self, name, at):
        return "_".join([name.value.stem, *(str(int(self(k, at))) for k in name.value.below)])

    def name(self, name, at):
        if body := self.scope.body(name):
            return self(body, at)
        stem, key = name.value.stem, self.key(name, at)
        rng, kind = self.rng(key), self.scope.kind(name)
        if key in at:
            return at[key]
        if stem in "nN":
            return SIZE
        if stem in "ijk" or (self.has_laws and stem in _VARIABLES):
            return int(rng.integers(1, SIZE + 1))
        if name.value.font == "mathbf":
            return rng.normal(size=(SIZE, SIZE if stem.isupper() else 1))
        if stem in "pq" and any(c.op == "==" for c in self.scope.conditions):
            return self.rng(stem).dirichlet([1] * SIZE)[int(key[-1]) - 1]
        if kind.sort is Sort.RANDOM and "omega" in at:
            rng = self.rng(key, at["omega"][stem == "Y"] if kind.independent else at["omega"])
        return np.float64(rng.uniform(*[(0, 1), (-3, 3), (0, 5)][self.seed % 3]))

    def slope(self, body, x, at):
        key, centre = self.key(x, at), self(x, at)
        moves = [STEP * unit[:, None] for unit in np.eye(SIZE)] if np.ndim(centre) else [STEP]
        parts = [(self(body, at | {key: centre + h}) - self(body, at | {key: centre - h})) / (2 * STEP) for h in moves]
        return parts[0] if not np.ndim(centre) else np.hstack(parts) if np.ndim(parts[0]) else np.array(parts)[:, None]

    def table(self, name, at):
        rng = self.rng(str(name))
        tilt = self(symbol("theta"), at) if name.below else 0
        weights = np.exp(rng.normal(size=[SIZE] * 3) + tilt * rng.normal(size=[SIZE] * 3))
        return weights / weights.sum()

    def chance(self, law, outcomes, at):
        stems = {_VARIABLES.index(x.value.stem): int(self(x, at)) - 1 for x in outcomes}
        return self.table(law.value, at)[tuple(stems.get(axis, slice(None)) for axis in range(3))].sum()

    def measure(self, node, at):
        def entropy(*groups):
            kept = {_VARIABLES.index(x.value.stem.lower()) for group in groups for x in group.args}
            chances = self.table(symbol("p").value, at).sum(tuple({0, 1, 2} - kept))
            return -(chances * np.log(chances)).sum()

        if node.op == "information":
            x, y, z = node.args
            return entropy(x, z) + entropy(y, z) - entropy(x, y, z) - entropy(z)
        laws = node.find("probability")
        if not laws:
            return entropy(*node.args) - entropy(node.args[1])
        outcomes = next((law.args[0].args for law in laws if law.args[0].args), (symbol("x"),))
        p, q = (law.with_args([Node("tuple", outcomes), law.args[1]]) for law in (laws[0], laws[-1]))
        total = p * Node("log", ((p if node.op == "kl" else number(1)) / q,))
        for x in outcomes:
            total = Binder("sum", total, x).node()
        return self(total, at)
