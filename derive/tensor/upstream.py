"""The backward pass of a layer: its gradients, given the one that arrives at its output.

Any loss whose gradient by the output y is g has the same gradients by the layer's inputs as Σ g y has.
"""

from dataclasses import replace

from derive.core.alphabet import unused_stem
from derive.core.errors import DeriveError
from derive.core.tree import (
    Name,
    Node,
    apply,
    derivative,
    entries,
    entry,
    indices_of,
    size_of,
    summed,
    symbol,
    tensor_of,
)
from derive.read.conventions import is_bold
from derive.records import Derivation, Formula
from derive.tensor.indexing import indexed
from derive.write.blocks import Phrase


def with_upstream(formula: Formula, upstream: Name) -> Formula:
    """The same as it is printed. Its components end in Σ g y."""
    if formula.subject not in formula.scope.definitions:
        raise DeriveError("a backward pass needs a name for the layer's output, as in y = W x + b")
    layer = indexed(formula)
    output, stems = tensor_of(layer.subject), {name.value.stem for name in (*layer.scope.kinds, *layer.scope.shapes)}
    weight = Node("name", value=replace(upstream, font=output.value.font) if is_bold(output) else upstream)
    if weight in layer.scope.kinds:
        raise DeriveError(f"the formula has a {upstream} already; give the upstream gradient another name")
    loss = symbol(unused_stem({*stems, upstream.stem}, *"LJE"))
    axes = indices_of(layer.subject)
    definitions = {**layer.scope.definitions, loss: summed(entry(weight, axes) * layer.subject, axes)}
    shapes = {weight: tuple(map(size_of, axes)), loss: ()}
    wholes = dict(layer.wholes)
    for whole in (name for name in layer.wholes if tensor_of(name) == output):
        pair = entry(weight, indices_of(whole)), whole
        wholes[loss] = summed(apply("mul" if whole == layer.subject else "inner", *pair), indices_of(whole))
    scope = replace(layer.scope, definitions=definitions).with_shapes(shapes)
    components = replace(layer, subject=loss, scope=scope, wholes=wholes)
    return replace(formula, components=components, restatement=(), upstream=weight)


def output_of(formula: Formula) -> Node:
    """The entry of the layer's output that its upstream gradient is paired with."""
    assert formula.components
    return entries(formula.components.body)[1]


def as_backward_pass(found: Derivation, formula: Formula) -> Derivation:
    """With a sentence that gives the upstream gradient, in the place of a lemma that finds it."""
    assert formula.components and formula.upstream
    loss, output = formula.components.subject, output_of(formula)
    if tensor_of(output) in formula.components.scope.loops:  # more reaches a step through the later ones
        words = "Here {} is any loss, and {} is the gradient that arrives from it."
        return found.opened_by(Phrase(words, loss, formula.upstream))
    lemmas = tuple(lemma for lemma in found.lemmas if tensor_of(output) not in map(tensor_of, lemma.left.args[-1:]))
    equation = apply("==", entry(formula.upstream, indices_of(output)), derivative(loss, output))
    if found.left.op == "nabla" and indices_of(output):
        equation = apply("==", formula.upstream, Node("nabla", (loss, tensor_of(output)), 1))
    given = Phrase("Here {} is any loss, and {} is the gradient that arrives from it.", loss, equation)
    return replace(found, lemmas=lemmas).opened_by(given)
