"""Pictures, as matplotlib figures with no background, so that they suit a light page or a dark one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise, product
from typing import Any

import numpy as np

from derive.api import diff, parse
from derive.catalog.distribution import distribution, visible
from derive.catalog.functions import FUNCTIONS, catalog_name
from derive.catalog.huffman import huffman
from derive.core.curves import curve
from derive.core.errors import DeriveError
from derive.core.tree import Node
from derive.read.variables import variable_name
from derive.records import Formula

try:
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("pictures need matplotlib: pip install 'derive-nn[plot]'") from error

INK, BLUE, ORANGE = "#808590", "#3b82f6", "#ea7317"
MOST_NODES = 12  # drawn in one layer
_STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "none"),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"], False),
}


@contextmanager
def _drawing(height: float = 2.6, panels: int = 1) -> Iterator[tuple[Figure, list[Axes]]]:
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, height), layout="constrained")
        yield figure, list(figure.subplots(1, panels, squeeze=False)[0])


def _curve(formula: Formula, x: str, places: Any, others: Mapping[str, float]) -> np.ndarray:
    along, *names = (Node("name", value=variable_name(name)) for name in (x, *others))
    if missing := [str(name.value) for name in formula.scope.inputs(formula.subject) if name not in (along, *names)]:
        raise DeriveError(f"a picture needs a value for {', '.join(missing)}, as in {missing[0]}=1")
    return np.array(curve(formula.subject, formula.scope, along, places, dict(zip(names, others.values()))))


def function(source: Any, wrt: str | None = None, span: tuple[float, float] = (-5, 5), **values: float) -> Figure:
    """A formula or a catalog name, beside its derivative. `values` are those of the other variables."""
    title = "function"
    if entry := FUNCTIONS.get(catalog_name(source) or ""):
        values = {**dict.fromkeys(entry.arguments[1:], 1.0), **entry.defaults, **values}
        source, wrt, title = entry.formula(), entry.arguments[0], source
    formula = parse(source, variables=(*filter(None, [wrt]), *values))
    free = [name for name in formula.scope.inputs(formula.subject) if str(name.value) not in values]
    derivation = diff(formula, wrt or (free[0] if len(free) == 1 else None))
    name, x = str(derivation.left.args[1].value), np.linspace(*span, 401)
    given = "".join(f", {key} = {value:g}" for key, value in values.items())
    curves = (formula, BLUE, title + given), (derivation.answer, ORANGE, "derivative")
    with _drawing(panels=2) as (figure, panels):
        for axes, (shown, color, label) in zip(panels, curves):
            axes.axhline(0, color=INK, linewidth=0.5)
            axes.plot(x, _curve(shown, name, x, values), color=color, linewidth=2)
            axes.set(title=label, xlabel=name)
    return figure


def cross_entropy(p: float = 0.7) -> Figure:
    """The cross entropy of (p, 1 - p) against each prediction q, above the entropy that it touches at q = p."""
    formula, q = parse(r"-p \log_2 q - (1 - p) \log_2(1 - q)"), np.linspace(0.02, 0.98, 301)
    (entropy,), cross = _curve(formula, "q", [p], {"p": p}), _curve(formula, "q", q, {"p": p})
    with _drawing(3) as (figure, (axes,)):
        axes.plot(q, cross, color=BLUE, linewidth=2, label="cross entropy H(p, q)")
        axes.axhline(entropy, color=ORANGE, linewidth=2, label="entropy H(p)")
        axes.fill_between(q, entropy, cross, color=BLUE, alpha=0.15, linewidth=0, label="KL divergence")
        axes.plot(p, entropy, "o", color=ORANGE)
        axes.set(xlabel=f"predicted probability q, where p = {p:g}", ylabel="bits", xlim=(0, 1), ylim=(0, 3))
        axes.legend(loc="upper center")
    return figure


def huffman_tree(probabilities: Any) -> Figure:
    given = distribution(probabilities)
    chances = dict(zip(given.labels, given.values))
    leaves = sorted((word, label) for label, word in huffman(chances).codes.items())
    prefixes = {word[:length] for word, _ in leaves for length in range(len(word) + 1)}
    below = {prefix: [k for k, (word, _) in enumerate(leaves) if word.startswith(prefix)] for prefix in prefixes}
    places = {prefix: np.array([np.mean(found), -len(prefix)]) for prefix, found in below.items()}
    with _drawing(1.4 + 0.7 * max(map(len, prefixes))) as (figure, (axes,)):
        for prefix in sorted(prefixes):
            weight = sum(chances[leaves[k][1]] for k in below[prefix])
            box = {"boxstyle": "round,pad=0.4", "facecolor": BLUE if len(below[prefix]) > 1 else ORANGE, "linewidth": 0}
            axes.annotate(str(weight), tuple(places[prefix]), color="white", ha="center", va="center", bbox=box)
            if prefix:
                ends = np.array([places[prefix[:-1]], places[prefix]])
                axes.plot(*ends.T, color=INK)
                axes.annotate(prefix[-1], ends.mean(0), (14 * int(prefix[-1]) - 10, 5), textcoords="offset points")
        for word, label in leaves:
            caption = f"{visible(label)} → {word}"
            axes.annotate(caption, tuple(places[word]), (0, -24), textcoords="offset points", ha="center")
        axes.set(xlim=(-0.6, len(leaves) - 0.4), ylim=(-max(map(len, prefixes)) - 0.6, 0.3))
        axes.set_axis_off()
    return figure


def network(sizes: Sequence[int] = (4, 4, 3, 3)) -> Figure:
    """Each layer's nodes, and above all but the last, the bias node that always sends 1."""
    counts = [min(size, MOST_NODES) for size in sizes]
    heights = [np.arange(count) - (count - 1) / 2 for count in counts]
    top = max(counts) / 2 + 0.7
    with _drawing(1.4 + 0.45 * max(counts)) as (figure, (axes,)):
        for layer, (before, after) in enumerate(pairwise(heights)):
            for start, end in product([*before, top], after):
                axes.plot([layer, layer + 1], [start, end], "--" if start == top else "-", color=INK, linewidth=0.6)
            axes.scatter(layer, top, 300, INK, zorder=3)
            axes.text(layer, top, "1", color="white", ha="center", va="center")
        for layer, (size, nodes) in enumerate(zip(sizes, heights)):
            axes.scatter([layer] * len(nodes), nodes, 300, ORANGE if layer == len(sizes) - 1 else BLUE, zorder=3)
            name = f"layer {layer}" if layer else "input"
            axes.text(layer, -top, f"{name}\n{size} nodes", ha="center", va="center")
        axes.set(xlim=(-0.5, len(sizes) - 0.5), ylim=(-top - 0.5, top + 0.5))
        axes.set_axis_off()
    return figure


def training(loss: Sequence[float], validation: Sequence[float] | None = None) -> Figure:
    """The loss after each epoch, as a fitted network or estimator records it."""
    with _drawing(3) as (figure, (axes,)):
        for losses, color, label in (loss, BLUE, "training"), (validation, ORANGE, "validation"):
            if losses is not None and len(losses):
                axes.plot(np.arange(1, len(losses) + 1), losses, color=color, linewidth=2, label=label)
        axes.set(xlabel="epoch", ylabel="loss")
        axes.legend()
    return figure
