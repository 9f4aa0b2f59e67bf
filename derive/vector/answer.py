"""The last line of a derivation in vectors as a formula in indices, from which its code and its SymPy form come."""

from dataclasses import replace
from zlib import crc32

from derive.core.loops import in_order
from derive.core.tree import Node, entry, indices_of, is_symbol, size_of, tensor_of
from derive.records import Derivation
from derive.vector.gradient import Gradients
from derive.vector.problem import Indexer


class Answer:
    """`formula` has the author's definitions, then the gradients that the line cites, and then the line.

    `variables` tells what each gradient is by. Names of our own, the `layers`, are written out.
    """

    def __init__(self, gradients: Gradients, layers: dict[Node, Node], found: Derivation) -> None:
        self._gradients, self._problem, self._layers = gradients, gradients.problem, set(map(tensor_of, layers))
        components, by = self._problem.components, found.left.args[1]
        definitions = dict(components.scope.definitions)
        self._indexer = Indexer(self._problem, definitions, f"M{tensor_of(by).value}")
        self._ours = {*self._layers, *gradients.system.abbreviations}
        self._cited: dict[Node, Node] = {}
        self.variables: dict[Node, Node] = {}
        subject = self._in_order(self._define(found.left, found.steps[-1].node), by)
        added = (name for name in list(definitions) if name not in components.scope.definitions)
        definitions |= {name: self._problem.labels.one_hot(definitions[name]) for name in added}
        if components.scope.loops:
            definitions = in_order(definitions)
        shapes = {tensor_of(name): tuple(map(size_of, indices_of(name))) for name in definitions}
        scope = replace(components.scope, definitions=definitions).with_shapes(shapes)
        self.formula = replace(components, subject=subject, scope=scope, wholes={})

    def _define(self, left: Node, line: Node) -> Node:
        """Answers can be compiled together, so a name tells apart what differs from one to another."""
        problem, by = self._problem, left.args[1]
        is_step = tensor_of(by) in self._gradients.system.loops  # its gradient cites itself, so the name comes first
        own, body = tensor_of(by).value, self._plain(by if is_step else line)
        stem = f"layer{crc32(repr(body).encode()) % 1000}" if tensor_of(by) in self._layers else own.stem
        name = replace(own, stem="d" * len(left.find("diff")) + f"_{stem}", spelling="")
        whole = problem.declare(name, left, (*indices_of(problem.subject), *indices_of(by)))
        self.variables[tensor_of(whole)] = tensor_of(by)
        if is_step:
            self._cited[tensor_of(by)] = tensor_of(whole)
        return self._indexer.define(whole, self._plain(line) if is_step else body, like=left)

    def _plain(self, node: Node) -> Node:
        if is_symbol(node):
            return (
                self._plain(self._gradients.system.body(node, self._problem.indices))
                if tensor_of(node) in self._ours
                else node
            )
        if node.op != "diff":
            return node.map(self._plain)
        if (tensor := tensor_of(node.args[1])) not in self._cited:
            own, result = self._gradients.results[tensor]
            self._cited[tensor] = tensor_of(self._define(node.with_args([node.args[0], own]), result))
        return entry(self._cited[tensor], indices_of(node.args[1]))

    def _in_order(self, subject: Node, by: Node) -> Node:
        """With all axes of the output first: that of its entries comes before the k of a variable μ_k."""
        problem, definitions = self._problem, self._indexer.definitions
        output = (*indices_of(problem.subject), *indices_of(subject)[-problem.shape(by).rank - 1 :][:1])
        if not (problem.shape(problem.subject).rank and indices_of(by)):
            return subject
        if not problem.shape(by).rank:
            output = (*indices_of(problem.subject), *indices_of(subject)[-problem.shape(problem.subject).rank :])
        ordered = entry(tensor_of(subject), dict.fromkeys([*output, *indices_of(subject)]))
        definitions[ordered] = definitions.pop(subject)
        return ordered
