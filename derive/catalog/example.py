"""One step of training in numbers, worked with the derived equations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from derive.calculus.tidy import tidy
from derive.core.errors import DeriveError
from derive.core.tree import ZERO, Node, derivative, indices_of, number, symbol, tensor_of
from derive.read.cursor import literal
from derive.records import Derivation, Formula, Page, Parts
from derive.tensor.arrays import Evaluation
from derive.tensor.system import System
from derive.write.blocks import Chain, Line, Notation, Phrase

RATE, WIDEST, DRAWS = 0.1, 8, 20


@dataclass(frozen=True, repr=False, eq=False)
class WorkedPage(Page):
    """`numbers` holds the example unrounded: x, t, L, W__1, its gradient dW__1, the updated new_W__1, and so on."""

    numbers: Mapping[str, np.ndarray] = field(default_factory=dict)


def worked_example(page: Page, sizes: tuple[int, ...], network: Formula, gradients: list[Derivation]) -> WorkedPage:
    """With the first numbers that teach something: one ReLU that is off can make a small network's gradients 0."""
    if max(sizes) > WIDEST:
        raise DeriveError(f"a worked example fits a page only with layers of up to {WIDEST} nodes")
    if any(body.find("call") for body in network.scope.definitions.values()):
        raise DeriveError("a worked example needs an activation that is specified")
    target, first = _target(network, sizes[-1]), gradients[-1].answer
    draws = [_draw(sizes, target, seed) for seed in range(1, DRAWS + 1)]
    widths = {symbol("n", layer): size for layer, size in enumerate(sizes)}
    slopes = (Evaluation(System(first), widths, given).tensors[tensor_of(first.subject)] for given in draws)
    good = (given for given, slope in zip(draws, slopes) if np.isfinite(slope).all() and slope.any())
    return _worked(page, widths, next(good, draws[0]), gradients)


def _target(network: Formula, outputs: int) -> np.ndarray:
    """The first class. The others are −1 where a target of 0 would teach nothing, as under the hinge."""
    term = network.body.args[0]
    at_zero = tidy(term.replace({name: ZERO for name in term.find("name") if name.value.stem == "t"}))
    is_margin = network.body.op == "sum" and not at_zero.find("name")
    return np.where(np.arange(outputs) == 0, 1.0, -1.0 if is_margin else 0.0)


def _draw(sizes: tuple[int, ...], target: np.ndarray, seed: int) -> dict[Node, np.ndarray]:
    rng = np.random.default_rng(seed)
    given = {symbol("x"): rng.integers(1, 10, sizes[0]) / 10, symbol("t"): target}
    for layer in range(1, len(sizes)):
        given[symbol("W", above=layer)] = rng.integers(-6, 10, (sizes[layer], sizes[layer - 1])) / 10
        given[symbol("b", above=layer)] = np.full(sizes[layer], 0.1)
    return given


def _worked(
    page: Page, widths: dict[Node, int], given: dict[Node, np.ndarray], gradients: list[Derivation]
) -> WorkedPage:
    rate = symbol("eta")
    backward: dict[Node, np.ndarray] = {}
    updates: dict[Node, np.ndarray] = {}
    numbers: dict[str, np.ndarray] = {}
    for gradient in gradients:
        answer, parameter = gradient.answer, tensor_of(gradient.left.args[1])
        values = Evaluation(System(answer), widths, given).tensors
        slope = values[tensor_of(answer.subject)]
        backward |= {name: value for name, value in values.items() if name.value.stem == "delta"}
        backward[derivative(symbol("L"), parameter)] = slope
        updates[parameter - rate * derivative(symbol("L"), parameter)] = updated = values[parameter] - RATE * slope
        numbers |= {f"d{parameter.value}": slope, f"new_{parameter.value}": updated}
    forward = {
        name: value for name, value in values.items() if name not in (*given, *backward, tensor_of(answer.subject))
    }
    parts: Parts = (
        Phrase("An example, with these numbers:"),
        *_shown(given, "=="),
        Phrase("Forward, to three decimals:"),
        *_shown(forward),
        Phrase("Backward:"),
        *_shown(backward),
        Phrase(
            "After one step of gradient descent with {}, the parameters are:",
            Node("==", (rate, literal(Decimal(str(RATE))))),
        ),
        *_shown(updates),
    )
    numbers |= {str(name.value): value for name, value in values.items() if not indices_of(name)}
    return WorkedPage(page.title, (*page.parts, *parts), numbers)


def _shown(values: Mapping[Node, np.ndarray], relation: str = "~") -> list[Chain]:
    def written(array: np.ndarray) -> Node:
        if not array.ndim:
            return literal(Decimal(f"{array:.3f}")) if np.isfinite(array) else number(0) / 0
        return Node("tuple" if array.ndim == 1 else "matrix", tuple(written(np.asarray(part)) for part in array))

    return [
        Chain(name, (Line(written(np.asarray(value)), relation),), Notation(partial=True))
        for name, value in values.items()
    ]
