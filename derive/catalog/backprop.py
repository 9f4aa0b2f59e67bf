"""Backpropagation through an MLP: the output layer, then any layer, and then these rules at each layer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from derive.api import guarded, parse
from derive.catalog.functions import SOFTMAX_LOSS, catalog_name
from derive.catalog.network import SIZES, applied, checked_sizes, network, shapes
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import Node, apply, number, reindex, symbol
from derive.read.vocabulary import Word
from derive.records import Derivation, Formula, Page, Parts
from derive.write.blocks import Chain, Line, Notation, Phrase

SIGMOID_LOSS = "sigmoid_cross_entropy"
MOST_LISTED = 6  # layers whose equations are written out
NOTATION = Notation("ln", partial=True)
LAYER, x, t, L = map(symbol, "lxtL")


def _of(stem: str, layer: Node | int) -> Node:
    return symbol(stem, above=layer)


def _entrywise(function: Any, *vectors: Node) -> Node:
    return Word(partial(applied, function)).entrywise("function", *vectors)


def _weighted(layer: Node) -> Node:
    return _of("W", layer) * _of("a", layer - 1) + _of("b", layer)


def _formula(definitions: dict[Node, Node], shapes: dict[Node, str], conditions: tuple[Node, ...] = ()) -> Formula:
    """Its subject is the last of `definitions`. Each shape has a letter for each axis."""
    scope = Scope(definitions, conditions).with_shapes({name: (*map(symbol, axes),) for name, axes in shapes.items()})
    return parse(Formula(list(definitions)[-1], scope, "ln"))


def _gradient(formula: Formula, wrt: Node, upstream: Node | None = None) -> Derivation:
    """Without its formula, which the page has stated."""
    from derive.vector.question import differentiate_arrays  # it loads NumPy

    found = differentiate_arrays(formula, [wrt.value], upstream.value if upstream else None)
    first, *others = [*found.lemmas, found]
    *lemmas, last = (replace(first, lead_in=None) if upstream else first), *others
    return replace(last, lemmas=tuple(lemmas), formula=Formula(L, log="ln", nabla=True))


def _loss(loss: Any, depth: int) -> Formula:
    z, guess = _of("z", depth), symbol("y", accent="hat")
    if catalog_name(loss) != SOFTMAX_LOSS:
        return _formula({L: apply("total", _entrywise(loss, z, t))}, {z: "n", t: "n"})
    definitions = {guess: apply("softmax", z), L: -(t.T * apply("log", guess))}
    return _formula(definitions, {z: "n", t: "n"}, parse("0", r"\sum_j t_j = 1").scope.conditions)


def _any_layer(activation: Any) -> list[Derivation]:
    """The gradients by the weights, the biases and the weighted sums of the layer before."""
    z, a, W, b = _of("z", LAYER - 1), _of("a", LAYER - 1), _of("W", LAYER), _of("b", LAYER)
    definitions = {z: symbol("W") * x, a: _entrywise(activation, z), _of("z", LAYER): _weighted(LAYER)}
    layer = _formula(definitions, {symbol("W"): "nk", x: "k", W: "mn", b: "m"})
    return [_gradient(layer, wrt, _of("delta", LAYER)) for wrt in (W, b, z)]


def _at(layer: int, node: Node) -> Node:
    return reindex(node, {LAYER: number(layer)}).replace({_of("a", 0): x})


def _equation(left: Node, right: Node) -> Chain:
    return Chain(left, (Line(right),), NOTATION)


def _summary(output: Derivation, general: list[Derivation], depth: int) -> Iterator[Phrase | Chain]:
    weights, biases, before = ((found.matrix or found).steps[-1].node for found in general)
    lefts = [(found.matrix or found).left for found in general]
    step = [(lefts[0], weights), (lefts[1], biases), (_of("delta", LAYER - 1), before)]
    first = _equation(_of("delta", depth), (output.matrix or output).steps[-1].node)
    if depth > MOST_LISTED:
        words = "In summary, start from the last layer, and repeat for {} from {} down to 1:"
        yield Phrase(words, LAYER, depth)
        yield from (first, *(_equation(*sides) for sides in step))
        return
    yield Phrase("In summary, from the last layer to the first:")
    yield first
    for layer in range(depth, 0, -1):
        yield from (_equation(_at(layer, left), _at(layer, right)) for left, right in step[: 3 if layer > 1 else 2])


@guarded
def backprop(
    sizes: Sequence[int] = SIZES, activation: Any = "relu", loss: Any = None, *, example: bool | str = False
) -> Page:
    """The forward and backward pass of an MLP, for one sample.

    `activation` is a catalog name or a formula in one variable. `loss` is a catalog name, or a formula in the
    output x and the target z that is summed over the outputs. By default it is the softmax cross entropy, or for
    one output the sigmoid cross entropy.

    `example` adds a step of training in numbers. As text it gives some of them: "x = (1, 2), W_1 = [[1, 0], [0, 1]]".
    """
    from derive.catalog.example import worked_example

    depth = len(sizes := checked_sizes(sizes)) - 1
    if loss is None:
        loss = SOFTMAX_LOSS if sizes[-1] > 1 else SIGMOID_LOSS
    if sizes[-1] == 1 and catalog_name(loss) == SOFTMAX_LOSS:
        raise DeriveError(f"the softmax of one output is always 1; use the loss {SIGMOID_LOSS}")
    total, general = _loss(loss, depth), _any_layer(activation)
    output, delta = _gradient(total, _of("z", depth)), _of("delta", LAYER)
    hidden = [_equation(_of("a", LAYER), _entrywise(activation, _of("z", LAYER)))] if depth > 1 else []
    parts: Parts = (
        *shapes(sizes),
        Phrase("The forward pass, from the input {}. The last layer has no activation.", apply("==", _of("a", 0), x)),
        _equation(_of("z", LAYER), _weighted(LAYER)),
        *hidden,
        Phrase("The loss, against the target {}. Logarithms give nats.", t),
        replace(total, scope=replace(total.scope, kinds={}), components=None, restatement=()),
        Phrase("Write {}. At the last layer:", apply("==", delta, Node("nabla", (L, _of("z", LAYER)), 1))),
        output,
        Phrase("At any layer, {} gives the gradients by its parameters:", delta),
        *general[:2],
        *((Phrase("It also gives {}:", _of("delta", LAYER - 1)), general[2]) if depth > 1 else ()),
        *_summary(output, general, depth),
    )
    page = Page("Backpropagation", parts)
    if not example:
        return page
    formula = network([f"n_{{{layer}}}" for layer in range(len(sizes))], activation, loss)
    return worked_example(page, sizes, formula, example if isinstance(example, str) else "")
