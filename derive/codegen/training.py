"""Writes the MLP's kernels. Run `python -m derive.codegen.training > numeric/mlp/generated.py` after any change.

The layer and the softmax loss come from the catalog's derivations, so the network runs the maths that the docs show.
"""

import sys
from dataclasses import replace

import sympy as sp

from derive.calculus.work import Work
from derive.catalog.functions import Entry
from derive.catalog.network import dense_layer, softmax_loss
from derive.catalog.optimizers import ADAM_RATE, UPDATES
from derive.codegen.build import arguments_of, describe
from derive.codegen.expressions import Routine
from derive.codegen.printers import NumPy
from derive.codegen.program import Builder, Program
from derive.codegen.targets import NUMPY
from derive.core.scope import Scope
from derive.core.tree import Node, apply, symbol
from derive.records import Derivation, Formula
from derive.rules.algebra import LOGARITHMS

_HEADER = '''\
"""The MLP's kernels. Do not edit: `python -m derive.codegen.training > numeric/mlp/generated.py` writes this."""

# mypy: ignore-errors
# fmt: off
import numpy as np

from numeric.mlp.rows import column_sums, product'''

_BY_COLUMNS = "W"  # so the MLP keeps it and its gradient: BLAS is quickest with its right operand in rows


class _InPlace(NumPy):
    """Prints a matrix expression as calls that leave its value in `out`. SymPy's code would allocate each result."""

    def _print_Transpose(self, transpose: sp.Transpose) -> str:
        return f"{self._print(transpose.arg)}.T"

    def _print_MatAdd(self, total: sp.MatAdd) -> str:
        match total.args:
            case sp.MatMul(args=(left, right)), sp.MatMul(args=(sp.OneMatrix(), row)):
                return self.call("product", left, right, "out", row.T)
        raise NotImplementedError

    def _print_MatMul(self, product: sp.MatMul) -> str:
        left, right = product.args
        if isinstance(right, sp.OneMatrix):
            return self.call("column_sums", left.T, "out")
        return self.call("product", left, right, "out")


class _ByColumns(_InPlace):
    def _print_MatMul(self, product: sp.MatMul) -> str:
        left, right = product.args
        return self.call("product", right.T, left.T, "out.T")


def _matrix(form: Node) -> sp.MatrixExpr:
    """The derivation has checked the shapes, and the code does not depend on them."""
    size = sp.Symbol("n")
    if form.op == "name":
        return sp.MatrixSymbol(str(form.value), size, size)
    if form.op == "ones":
        return sp.OneMatrix(size, size)
    return {"add": sp.MatAdd, "mul": sp.MatMul, "transpose": sp.Transpose}[form.op](*map(_matrix, form.args))


def _layer(name: str, derivation: Derivation, by_columns: bool = False) -> str:
    matrix = derivation.matrix or derivation
    form = matrix.steps[-1].node
    value = _matrix(form)
    arguments = [*sorted(value.atoms(sp.MatrixSymbol), key=str), sp.Symbol("out")]
    equation = " = ".join(matrix.formula.text_of(side) for side in (matrix.left, form))
    target = replace(NUMPY, printer=_ByColumns if by_columns else _InPlace)
    return target.define(Routine(arguments, [], [value]), name, equation)


def _layers() -> list[str]:
    names, derived = {"Z": "dense", "W": "weight_gradient", "b": "bias_gradient", "A": "input_gradient"}, dense_layer()
    return [_layer(name, derived[of], of == _BY_COLUMNS) for of, name in names.items()]


def _elementwise(name: str, arguments: list[str], results: list[Node], doc: str) -> str:
    outputs = tuple(map(Builder().lower, results))
    return NUMPY.function(Program(arguments_of(arguments), outputs), name, arguments, doc)


def _element(node: Node, output: Node | None = None) -> Node:
    """With no indices: Z_{s,i} becomes z, and Y_{s,i} becomes `output`."""
    stems = {name: name.value.stem for name in node.find("name")}
    plain = {name: output if output and stem == "Y" else symbol(stem.lower()) for name, stem in stems.items()}
    return node.replace(plain)


def _softmax() -> list[str]:
    """The element-wise work before the sum along a row, and after it."""
    derived, total = softmax_loss(), symbol("total")
    quotient, loss = derived.formula.scope.definitions.values()
    term, gradient = _element(quotient.args[0]), derived.steps[-1].node
    while sums := loss.find("sum"):  # the MLP adds up the elements itself
        loss = loss.replace({sums[0]: sums[0].args[0]})

    # The logarithm of a quotient that has underflowed is lost, so it is taken apart first.
    formula = Formula(_element(loss, term / total), Scope().assuming(apply(">", total, 0)))
    work = Work(formula, formula.subject)
    while work.apply(LOGARITHMS):
        pass
    after = [_element(gradient, symbol("term") / total), work.line]
    doc = "One element each of " + " and of ".join(derived.formula.text_of(node) for node in (gradient, loss))
    return [
        _elementwise("softmax_term", ["z"], [term], f"The numerator of {derived.formula.text_of(quotient)}"),
        _elementwise("softmax_loss", ["z", "t", "term", "total"], after, doc),
    ]


def _rule(name: str, entry: Entry) -> str:
    """It returns those of M, V and W that `entry` defines, or else its subject."""
    formula = entry.formula()
    results = [new for new in map(symbol, "MVW") if new in formula.scope.definitions] or [formula.subject]
    return _elementwise(name, entry.arguments, [formula.scope.inline(result) for result in results], describe(formula))


def source() -> str:
    rules = [_rule(name, entry) for name, entry in {**UPDATES, "adam_rate": ADAM_RATE}.items()]
    return "\n\n\n".join([_HEADER, *_layers(), *_softmax(), *rules]) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(source().encode())
