"""One step of training in numbers, worked with the derived equations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal

import numpy as np

from derive.calculus.tidy import tidy
from derive.catalog.layers import by_each
from derive.core.errors import DeriveError
from derive.core.progress import progress
from derive.core.tree import ZERO, Node, indices_of, symbol, tensor_of
from derive.read.cursor import literal
from derive.records import Derivation, Formula, Page, Parts
from derive.tensor.arrays import Evaluation
from derive.tensor.system import System
from derive.tensor.worked import arrays_in, chains, with_axes
from derive.write.blocks import Chain, Notation, Phrase

RATE, WIDEST, DRAWS = 0.1, 8, 20


@dataclass(frozen=True, repr=False, eq=False)
class WorkedPage(Page):
    """`numbers` holds the example unrounded: x, t, L, W__1, its gradient dW__1, the updated new_W__1, and so on."""

    numbers: Mapping[str, np.ndarray] = field(default_factory=dict)


def worked_example(page: Page, sizes: tuple[int, ...], network: Formula, values: str) -> WorkedPage:
    """What `values` leaves out gets the first numbers that teach something: a ReLU that is off makes gradients 0."""
    if max(sizes) > WIDEST:
        raise DeriveError(f"a worked example fits a page only with layers of up to {WIDEST} nodes")
    if any(body.find("call") for body in network.scope.definitions.values()):
        raise DeriveError("a worked example needs an activation that is specified")
    parameters = [f"{stem}^{{({layer})}}" for layer in range(len(sizes) - 1, 0, -1) for stem in "Wb"]
    gradients = by_each(network, progress(parameters, "gradients"))
    target, first = _target(network, sizes[-1]), gradients[-1].answer
    own = _own(values, _draw(sizes, target, 0))
    draws = [_draw(sizes, target, seed) | own for seed in range(1, DRAWS + 1)]
    if network.scope.conditions and not np.isclose(draws[0][symbol("t")].sum(), 1):
        raise DeriveError("the entries of the target t must add up to 1")
    widths = {symbol("n", layer): size for layer, size in enumerate(sizes)}
    slopes = (Evaluation(System(first), widths, given).tensors[tensor_of(first.subject)] for given in draws)
    good = (given for given, slope in zip(draws, slopes) if np.isfinite(slope).all() and slope.any())
    return _worked(page, widths, next(good, draws[0]), gradients)


def _own(values: str, drawn: dict[Node, np.ndarray]) -> dict[Node, np.ndarray]:
    """The user's numbers. W_1 and W^{(1)} are both the weights of the first layer."""
    found = {}
    for name, array in arrays_in(values).items():
        tensor = Node("name", value=replace(name, below=(), above=name.above or name.below, spelling="", font=""))
        if tensor not in drawn:
            raise DeriveError(f"the network has no {name}; its numbers are x, t, W_1, b_1, W_2 and so on")
        found[tensor] = np.atleast_2d(array) if drawn[tensor].ndim == 2 else with_axes(name, array, 1)
        if found[tensor].shape != drawn[tensor].shape:
            shapes = (" × ".join(map(str, each.shape)) for each in (drawn[tensor], found[tensor]))
            raise DeriveError("{} must have the shape {}, not {}".format(name, *shapes))
    return found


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
        backward[nabla := Node("nabla", (symbol("L"), parameter), 1)] = slope
        updates[parameter - rate * nabla] = updated = values[parameter] - RATE * slope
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
    return chains(values, relation, Notation(partial=True), ".3f" if relation == "~" else "g")
