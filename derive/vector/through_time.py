"""Backpropagation through time in vectors. The gradients by the steps of a recurrence cite one another."""

from dataclasses import replace

from derive.core.tree import Node, apply, entry, indices_of, is_index, tensor_of
from derive.records import Derivation
from derive.tensor.through_time import delta_names, with_boundaries
from derive.vector.gradient import MAX_CITED, Gradients
from derive.vector.push import NoRule


class ThroughTime(Gradients):
    def by(self, x: Node) -> Derivation:
        if tensor_of(self.subject) in self.system.loops or self.shape(self.subject).rank or indices_of(self.subject):
            raise NoRule
        found = super().by(x)
        self.results[tensor_of(x)] = found.left.args[1], found.steps[-1].node
        return found

    def given(self, output: Node, upstream: Node) -> None:
        """The gradient by a step is more than what arrives at it, as the later steps use it too."""
        if output not in self.system.loops:
            super().given(output, upstream)

    def again(self, earlier: Derivation, x: Node) -> Derivation:
        raise NoRule

    def written_out(self, line: Node, depth: float = MAX_CITED) -> Node:
        is_step = line.op == "diff" and tensor_of(line.args[1]) in self.system.loops
        return line if is_step else super().written_out(line, depth)

    def shown(self, found: Derivation) -> Derivation:
        """With δ for the gradient that a step hands back."""
        chains = [*found.lemmas, found]
        lefts = {tensor_of(chain.left.args[1]): chain.left for chain in chains}
        names = {tensor: name for tensor, name in delta_names(self.system).items() if tensor in lefts}
        deltas = {
            t: tensor_of(self.problem.declare(name, lefts[t], indices_of(lefts[t].args[1])))
            for t, name in names.items()
        }

        def named(line: Node) -> Node:
            line = line.replace({pair: _as_bracket(pair) for pair in line.find("delta")})
            cited = (
                part for part in line.find("diff") if part.args[0] == self.subject and tensor_of(part.args[1]) in deltas
            )
            return line.replace(
                {part: entry(deltas[tensor_of(part.args[1])], indices_of(part.args[1])) for part in cited}
            )

        def chain(own: Derivation) -> Derivation:
            steps = tuple(replace(step, node=named(step.node), meaning=step.meaning or step.node) for step in own.steps)
            return with_boundaries(replace(own, left=named(own.left), steps=steps), self.system, deltas.values())

        *lemmas, last = map(chain, chains)
        self.namings = [apply("==", named(lefts[tensor]), lefts[tensor]) for tensor in deltas]
        return replace(last, lemmas=tuple(lemmas))


def _as_bracket(delta: Node) -> Node:
    """Kronecker's δ would be taken for a gradient."""
    return apply("iverson", apply("==", *sorted(delta.args, key=lambda k: not is_index(k))))
