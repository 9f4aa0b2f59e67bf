"""Measures training and prediction beside scikit-learn, PyTorch and JAX, and prints the tables of docs/mlp.md.

    python tests/benchmarks/training.py [SIZES/BATCH ...]      # such as 32-64-64-5/48, for other shapes

Every contender runs the same whole fit with Adam: new weights, then shuffled epochs. They take turns, and each
figure is the least of several runs after a warm-up.
"""

import os

for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # let OpenBLAS see the real processor
    os.environ.pop(name, None)

# ruff: noqa: E402
import subprocess
import sys
import time
import tracemalloc
import warnings
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import jax
import jax.numpy as jnp
import numpy as np
import torch
from sklearn import datasets, neural_network
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import numeric

ROUNDS = 7


@dataclass(frozen=True)
class Job:
    sizes: tuple[int, ...]
    batch: int
    activation: str = "relu"
    dtype: str = "float32"

    def __str__(self):
        unusual = [word for word in (self.activation, self.dtype) if word not in ("relu", "float32")]
        return ", ".join(["-".join(map(str, self.sizes)), str(self.batch), *unusual])

    @property
    def rows(self):
        return self.batch * min(256, max(8, 8192 // self.batch))

    @property
    def epochs(self):
        products = self.rows * sum(a * b for a, b in pairwise(self.sizes))
        return int(np.clip(1.6e10 // products, 6, 12))

    def data(self):
        """Labels that can be learned, with noise so that the gradients never vanish."""
        random = np.random.default_rng(0)
        x = random.standard_normal((self.rows, self.sizes[0])).astype(self.dtype)
        scores = x @ random.standard_normal((self.sizes[0], self.sizes[-1])) / self.sizes[0] ** 0.5
        return x, (scores + random.standard_normal(scores.shape)).argmax(1)


JOBS = [
    Job((6, 5, 4, 3), 16),
    Job((48, 96, 48, 7), 48),
    Job((600, 200, 100, 12), 100),
    Job((900, 800, 800, 20), 400),
    Job((64, 128, 64, 10), 64),
    Job((64, 128, 64, 10), 64, activation="mish"),
    Job((64, 128, 64, 10), 64, dtype="float64"),
]


def estimator(module, job, x, y, **options):
    model = module.MLPClassifier(
        job.sizes[1:-1], job.activation, batch_size=job.batch, max_iter=job.epochs, learning_rate_init=0.001,
        n_iter_no_change=job.epochs, random_state=0, verbose=False, **options,
    )  # fmt: skip
    return partial(model.fit, x, y)


def pytorch(job, x, y):
    x, y, activation = torch.from_numpy(x), torch.from_numpy(y), {"relu": torch.nn.ReLU, "mish": torch.nn.Mish}

    def fit():
        pairs = [(torch.nn.Linear(a, b, dtype=x.dtype), activation[job.activation]()) for a, b in pairwise(job.sizes)]
        network = torch.nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])
        optimizer = torch.optim.Adam(network.parameters(), fused=True)
        for _ in range(job.epochs):
            for rows in torch.randperm(len(x)).split(job.batch):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
                optimizer.step()

    return fit


def jax_scan(job, x, y):
    def loss(layers, a, labels):
        for weights, biases in layers[:-1]:
            a = getattr(jax.nn, job.activation)(a @ weights + biases)
        logs = jax.nn.log_softmax(a @ layers[-1][0] + layers[-1][1])
        return -(logs * jax.nn.one_hot(labels, job.sizes[-1], dtype=a.dtype)).sum(1).mean()

    @partial(jax.jit, donate_argnums=0)
    def epoch(state, x, y, batches):
        def step(state, rows):
            layers, m, v, t = state
            value, gradient = jax.value_and_grad(loss)(layers, x[rows], y[rows])
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, gradient)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, gradient)
            rate = 0.001 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, m, v)
            return (layers, m, v, t + 1), value

        return jax.lax.scan(step, state, batches)

    def fit():
        random = np.random.default_rng(0)
        layers = [(random.uniform(-1, 1, (a, b)) * (6 / (a + b)) ** 0.5, np.zeros(b)) for a, b in pairwise(job.sizes)]
        with jax.enable_x64(job.dtype == "float64"):
            moments = [jax.tree.map(np.zeros_like, layers) for _ in "mv"]
            state = jax.tree.map(lambda array: jnp.array(array, job.dtype), (layers, *moments, 1.0))
            data = jnp.asarray(x), jnp.asarray(y)
            for _ in range(job.epochs):
                state, _ = epoch(state, *data, random.permutation(len(x)).reshape(-1, job.batch))
            jax.block_until_ready(state)

    return fit


def least_times(contenders, rounds=ROUNDS):
    least = dict.fromkeys(contenders, np.inf)
    for _ in range(1 + rounds):  # the first is the warm-up
        for name, run in contenders.items():
            time.sleep(0.15)  # the last contender's threads spin for a while
            start = time.perf_counter()
            run()
            least[name] = min(least[name], time.perf_counter() - start)
    return least


def figure(value):
    return "–" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def training(jobs):
    names = "derive", "derive on NumPy", "scikit-learn", "PyTorch", "JAX"
    header("µs a step: network, batch", *names, "JAX ÷ derive")
    for job in jobs:
        data = job.data()
        fits = (
            estimator(numeric, job, *data),
            estimator(numeric, job, *data, backend="numpy"),
            estimator(neural_network, job, *data) if job.activation == "relu" else None,
            pytorch(job, *data),
            jax_scan(job, *data),
        )
        least = least_times({name: fit for name, fit in zip(names, fits) if fit})
        steps = job.epochs * job.rows // job.batch
        times = [least[name] * 1e6 / steps if name in least else None for name in names]
        row(job, *map(figure, [*times, least["JAX"] / least["derive"]]))


FIRST_FIT = """
import time, warnings, sklearn.datasets
warnings.simplefilter("ignore")
x, y = sklearn.datasets.load_iris(return_X_y=True)
start = time.perf_counter()
from {} import MLPClassifier
MLPClassifier(random_state=0, {}).fit(x, y)
print(time.perf_counter() - start)
"""


def first_fit(module, options=""):
    command = [sys.executable, "-c", FIRST_FIT.format(module.__name__, options)]
    return figure(min(float(subprocess.check_output(command)) for _ in range(ROUNDS)) * 1e3)


def peak_bytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def prediction(job):
    x, y = job.data()
    million, modules = np.resize(x, (10**6, x.shape[1])), (numeric, neural_network)
    predicts = [estimator(module, job, x, y)().predict for module in modules]
    one = least_times({k: lambda f=f: [f(x[:1]) for _ in range(1000)] for k, f in enumerate(predicts)})
    many = least_times({k: partial(f, million) for k, f in enumerate(predicts)}, rounds=2)
    header("", "derive", "scikit-learn")
    row("`predict` on one row, µs", *(figure(seconds * 1e3) for seconds in one.values()))
    row("`predict` on a million rows, ms", *(figure(seconds * 1e3) for seconds in many.values()))
    row("Its peak memory, with the result, MB", *(figure(peak_bytes(partial(f, million)) / 1e6) for f in predicts))
    row("Import and first fit on Iris in a new process, ms", *map(first_fit, modules))
    row('The same with `backend="compiled"`, ms', first_fit(numeric, "backend='compiled'"), figure(None))


def mean_score(kind, name, scaled, early_stopping):
    data, found = getattr(datasets, f"load_{name}")(return_X_y=True), []
    for seed in range(5):
        x, x_test, y, y_test = train_test_split(*data, random_state=seed)
        model = make_pipeline(*[StandardScaler()] * scaled, kind(early_stopping=early_stopping, random_state=seed))
        found.append(model.fit(x, y).score(x_test, y_test))
    return f"{np.mean(found):.3f}".replace("-", "−")


def scores():
    header("Held-out score", "derive", "scikit-learn", "derive, early stopping", "scikit-learn, early stopping")
    for name, scaled in product(("iris", "wine", "breast_cancer", "digits", "diabetes"), (False, True)):
        kind = "MLPRegressor" if name == "diabetes" else "MLPClassifier"
        runs = product((False, True), (numeric, neural_network))
        with threadpool_limits(1):
            cells = [mean_score(getattr(module, kind), name, scaled, early) for early, module in runs]
        row(name.replace("_", " ") + ", standardised" * scaled, *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    asked = [shape.split("/") for shape in sys.argv[1:]]
    training([Job(tuple(map(int, sizes.split("-"))), int(batch)) for sizes, batch in asked] or JOBS)
    if not asked:
        prediction(JOBS[4])
        scores()
