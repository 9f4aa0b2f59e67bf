"""Lines in the algebra of arrays, as they are printed and as they become code."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from derive.calculus.tidy import tidy, trim
from derive.core.functions import log
from derive.core.tree import ZERO, Node, indices_of, is_symbol, size_of, tensor_of
from derive.records import Derivation, Formula
from derive.tensor.algebra import ARRAY_OPS
from derive.vector.problem import Indexer, Problem

_LINEAR = ("matmul", "transpose", "norm", "total", "diag", "trace")  # enough for 0 to give 0


def put_in(problem: Problem, line: Node, values: Mapping[Node, Node]) -> Node:
    """`line` at those values, with each vector of zeros multiplied through."""
    shape, algebra = problem.shape, problem.algebra

    def worked(node: Node) -> Node:
        if node in values or node.op == "zeros":
            return ZERO if (value := values.get(node, node)).op == "zeros" else value
        if is_symbol(node) or not node.args:
            return node
        changed = node.map(worked)
        if node.op not in ARRAY_OPS:
            return tidy(trim(changed))
        if ZERO in changed.args and node.op in ("softmax", "logsumexp"):
            size = shape(node.args[0]).sizes[-1]
            return 1 / size if node.op == "softmax" else log(size)
        if ZERO in changed.args and node.op in _LINEAR:
            return ZERO
        return algebra(node.with_args(map(algebra.shaped, changed.args, map(shape, node.args))))

    return algebra.shaped(worked(line), shape(line))


def as_formula(problem: Problem, line: Node) -> Formula:
    """`line` in index notation. It uses no defined name."""
    definitions: dict[Node, Node] = {}
    subject = Indexer(problem, definitions, "M").define(problem.name_for(line, *"rsvw"), line)
    shapes = {tensor_of(name): tuple(map(size_of, indices_of(name))) for name in definitions}
    scope = replace(problem.components.scope, definitions=definitions, kinds=problem.kinds).with_shapes(shapes)
    return replace(problem.components, subject=subject, scope=scope, wholes={})


def printed(found: Derivation, formula: Formula, problem: Problem, show: Callable[[Node], Node]) -> Derivation:
    """`found` in the notation of `formula`, with a last line that can become code."""
    phrase, answer = problem.writer().phrase, as_formula(problem, found.steps[-1].meaning or found.steps[-1].node)
    steps = [replace(step, node=show(step.node), reason=phrase(step.reason), formula=formula) for step in found.steps]
    steps[-1] = replace(steps[-1], formula=answer, meaning=answer.subject, minor=False)
    return replace(found, formula=formula, left=show(found.left), steps=tuple(steps))
