"""The multi-layer perceptron: its forward pass, and the equations that `numeric.MLP` runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from derive.api import parse
from derive.calculus import sums
from derive.calculus.naming import with_names
from derive.calculus.tidy import tidy
from derive.calculus.work import Work
from derive.catalog.custom import read_function
from derive.catalog.functions import ACTIVATIONS, LOSSES, SOFTMAX_LOSS, catalog_name
from derive.catalog.layers import by_each
from derive.core.errors import DeriveError
from derive.core.functions import FUNCTIONS
from derive.core.scope import Scope
from derive.core.tree import Node, apply, name_of, number, symbol
from derive.read.source import read
from derive.records import Derivation, Formula, Parts
from derive.write.blocks import Phrase, Table

SIZES = (4, 4, 3, 3)
MAX_LAYERS, WRITTEN_OUT = 100, 6
j = symbol("j")


def dense_layer() -> dict[str, Derivation]:
    """A layer on a batch of rows: Z = A Wᵀ + b, and the gradients by W, b and A, given G = ∂L/∂Z.

    "Z" is one step in matrix form. Each of the others has its matrix form in `.matrix`.
    """
    from derive.tensor.notation import in_matrix_form  # it loads NumPy

    formula = parse(r"Y_{s,j} = \sum_i A_{s,i} W_{j,i} + b_j; L = \sum_s \sum_j G_{s,j} Y_{s,j}")
    return {"Z": in_matrix_form(formula)[0], **dict(zip("WbA", by_each(formula, list("WbA"), in_matrices=True)))}


def softmax_loss() -> Derivation:
    """∂L/∂Z for a batch of logits Z, their softmax Y, and targets T whose rows sum to 1. `.formula` has Y and L."""
    source = r"Y_{s,i} = \frac{e^{Z_{s,i}}}{\sum_k e^{Z_{s,k}}}; L = -\sum_s \sum_i T_{s,i} \ln Y_{s,i}"
    found = by_each(parse(source, r"\sum_i T_{s,i} = 1"), ["Z"])[0]
    last = found.steps[-1]  # it gets plain names, as `.formula` has
    names = {element: Node("name", value=name_of(element)) for element in last.node.find("entry")}
    return replace(found, steps=(*found.steps[:-1], replace(last, node=last.node.replace(names))))


def checked_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    if not 2 <= len(sizes) <= MAX_LAYERS + 1 or not all(hasattr(size, "__index__") and size > 0 for size in sizes):
        raise DeriveError(
            f"a network needs from 2 to {MAX_LAYERS + 1} sizes, each a whole number above 0, such as 4 4 3 3"
        )
    return tuple(map(int, sizes))


def applied(given: Any, *arguments: Node) -> Node:
    """An activation at one argument, or a loss at the output and the target: a catalog name or a formula."""
    name, is_loss = catalog_name(given), len(arguments) > 1
    if name in (catalog := LOSSES if is_loss else ACTIVATIONS):
        return apply(name, *arguments) if name in FUNCTIONS else with_names(catalog[name].apply(*arguments))
    formula, parameters = read_function(name or given, ("x", "z") if is_loss else ())
    return with_names(formula.scope.inline(formula.subject)).replace(dict(zip(parameters, arguments)))


def network(sizes: Sequence[int | str], activation: Any, loss: Any) -> Formula:
    """Layer l has the weights W^(l) and the biases b^(l)."""
    depth, definitions = len(sizes) - 1, {}
    for layer, size in enumerate(sizes[:-1], 1):
        before = "x_i" if layer == 1 else f"a^{{({layer - 1})}}_i"
        weighted = rf"\sum_{{i=1}}^{{{size}}} W^{{({layer})}}_{{j,i}} {before} + b^{{({layer})}}_j"
        definitions[z := symbol("z", j, above=layer)] = parse(weighted).subject
        if layer < depth:
            definitions[symbol("a", j, above=layer)] = applied(activation, z)
    last, conditions = parse(str(sizes[-1])).subject, ()
    if catalog_name(loss) == SOFTMAX_LOSS:
        softmax = rf"\frac{{e^{{z^{{({depth})}}_j}}}}{{\sum_{{k=1}}^{{{sizes[-1]}}} e^{{z^{{({depth})}}_k}}}}"
        definitions[symbol("y", j, accent="hat")] = parse(softmax).subject
        total = -apply("sum", parse(r"t_j \ln \hat{y}_j").subject, j, 1, last)
        conditions = parse("0", r"\sum_j t_j = 1").scope.conditions  # type: ignore[assignment]
    else:
        total = apply("sum", applied(loss, z, symbol("t", j)), j, 1, last)
    return Formula(symbol("L"), Scope({**definitions, symbol("L"): total}, conditions), "ln")


def shapes(sizes: tuple[int, ...]) -> Parts:
    header = tuple(map(Phrase, ("layer", "weights", "biases", "parameters")))
    rows = [
        (
            Phrase("{}", layer),
            Phrase("{}", Node("in", (symbol("W", above=layer), apply("shape", after, before)))),
            Phrase("{}", Node("in", (symbol("b", above=layer), apply("shape", after)))),
            Phrase("{}", after * (before + 1)),
        )
        for layer, (before, after) in enumerate(pairwise(sizes), 1)
    ]
    count, total = symbol("N"), parse(rf"\sum_{{l=1}}^{{{len(sizes) - 1}}} n_l (n_{{l-1}} + 1)").subject
    widths = {symbol("n", layer): number(size) for layer, size in enumerate(sizes)}
    work = Work(Formula(count, Scope({**widths, count: total})), count)
    work.then(total, Phrase("a weight for each input, and a bias"))
    work.then(work.scope.inline(total), Phrase("put in the sizes"))
    work.then(tidy(work.line), Phrase("add up"))
    words = (
        "Layers are counted by their weights, so the sizes {} make {}. The input is layer 0, and layer {} has {} nodes."
    )
    layers = Phrase("{} layers" if len(sizes) > 2 else "{} layer", len(sizes) - 1)
    opening = Phrase(words, "-".join(map(str, sizes)), layers, symbol("l"), symbol("n", symbol("l")))
    return opening, Table((header, *rows)), replace(work.finish(), formula=Formula(count))


def _one_node(inputs: int) -> Parts:
    from derive.tensor.notation import in_matrix_form

    formula = parse(rf"z^{{(1)}}_1 = \sum_{{i=1}}^{{{min(inputs, 999)}}} w^{{(1)}}_{{1,i}} x_i + b^{{(1)}}_1")
    work = Work(formula, formula.subject)
    work.then(formula.body, Phrase("by definition"))
    if inputs <= WRITTEN_OUT:
        work.then(tidy(Scope().inline(formula.body)), Phrase("write out the sum"))
    (dot,) = in_matrix_form(formula)
    steps = (*work.steps, replace(dot.steps[0], reason=Phrase("a dot product")))
    return Phrase("One node takes the dot product of its weights with the inputs, and adds its bias:"), replace(
        work.finish(), steps=steps
    )


def _composition(depth: int) -> Parts:
    names = [symbol("x"), *(symbol("a", above=layer) for layer in range(1, depth)), symbol("y", accent="hat")]
    calls = {
        name: Node("call", (before,), (symbol("f", layer).value, 0))
        for layer, (before, name) in enumerate(pairwise(names), 1)
    }
    work = Work(Formula(names[-1], Scope(calls)), names[-1])
    for layer in range(depth, max(depth - WRITTEN_OUT, 0), -1):
        work.then(work.line.replace({names[layer]: calls[names[layer]]}), Phrase("layer {}", layer))
    opening = Phrase(
        "Call the whole of layer {} the function {}. The network is their composition:",
        symbol("l"),
        symbol("f", symbol("l")),
    )
    return opening, replace(work.finish(), formula=Formula(names[-1]))


def _softmax_total() -> Parts:
    formula = parse(r"\hat{y}_j = \frac{e^{z_j}}{\sum_{k=1}^{n} e^{z_k}}; \sum_{j=1}^{n} \hat{y}_j")
    work = Work(formula, formula.subject)
    work.then(work.line.replace(formula.scope.definitions), Phrase("definition of softmax"))
    work.then(sums.without_constants(work.line), Phrase("the denominator is common"))
    work.then(tidy(sums.with_one_index(work.line)), Phrase("the two sums are the same"))
    words = "Softmax acts on the whole output layer, not on one node, and so the outputs sum to 1:"
    return Phrase(words), replace(work.finish(), formula=Formula(formula.subject))


def _notation(outputs: int) -> Table:
    meanings = {
        "x": "the input vector",
        "W^{(l)}": "the weights of a layer, a row for each of its nodes",
        "b^{(l)}": "its biases",
        "z^{(l)}": "its weighted sums",
        "a^{(l)}": "its activations",
        "relu(z)": "keeps what is positive, and makes the rest 0",
        "softmax(z)" if outputs > 1 else "sigmoid(z)": "turns the last weighted sums into probabilities",
        r"\hat{y}": "the predicted probability of each class",
    }
    rows = ((Phrase("{}", read(source).subject), Phrase(words)) for source, words in meanings.items())
    return Table(((Phrase("symbol"), Phrase("meaning")), *rows))


def forward_pass(sizes: Sequence[int] = SIZES) -> Parts:
    from derive.tensor.notation import in_matrix_form

    sizes = checked_sizes(sizes)
    general = parse(r"a^{(l)}_j = f(\sum_{i=1}^{n_{l-1}} W^{(l)}_{j,i} a^{(l-1)}_i + b^{(l)}_j)")
    whole = network(sizes, "relu", SOFTMAX_LOSS).scope.definitions
    layers = {name: body for name, body in whole.items() if name != symbol("L")}
    if sizes[-1] > 1:
        opening, total = Phrase("The hidden layers use ReLU, and the last uses softmax:"), _softmax_total()
    else:  # the softmax of one output is always 1
        opening, total = Phrase("The hidden layers use ReLU, and the one output uses the sigmoid:"), ()
        layers[symbol("y", j, accent="hat")] = apply("sigmoid", symbol("z", j, above=len(sizes) - 1))
    return (
        *shapes(sizes),
        *_one_node(sizes[0]),
        Phrase("Every node of every layer does the same, and then applies the activation {}:", symbol("f")),
        general,
        *in_matrix_form(general),
        opening,
        Formula(list(layers)[-1], Scope(layers)),
        *total,
        *_composition(len(sizes) - 1),
        _notation(sizes[-1]),
    )
