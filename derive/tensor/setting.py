"""A formula in index notation, made ready for taking gradients."""

from dataclasses import replace
from functools import cached_property

from derive.calculus.polynomial import arithmetic
from derive.calculus.product import Product
from derive.core.errors import DeriveError
from derive.core.tree import BINDERS, Node, free_indices, indices_of, is_index, scripts, size_of, tensor_of
from derive.records import Formula
from derive.tensor.checker import Checker
from derive.tensor.indexing import indexed
from derive.tensor.labels import Labels
from derive.tensor.singular import Gradient, Singularities
from derive.tensor.system import System


class Setting:
    """The lines of a derivation are in `system`, where a label is an index. Code is made from `for_code`."""

    def __init__(self, source: Formula, earlier: Gradient | None) -> None:
        self.source, self.earlier, whole = source, earlier, indexed(source)
        if tensor_of(whole.subject) in whole.scope.loops:
            raise DeriveError("differentiate a loss of this recurrence, or one step such as h_T, not all its steps")
        needed = System(whole).needed(tensor_of(whole.subject))
        definitions = {name: body for name, body in whole.scope.definitions.items() if tensor_of(name) in needed}
        self.for_code = System(replace(whole, scope=replace(whole.scope, definitions=definitions)))
        if earlier and earlier.singularities:  # a gradient may have lost the variable that the next one is by
            first = earlier.singularities.system
            for tensor in (tensor for tensor in first.written if tensor not in first.definitions):
                self.for_code.written.setdefault(tensor, first.written[tensor])
        self.is_named = not earlier and source.subject in source.scope.definitions
        self.labels, self.singularities = Labels(self.for_code), Singularities(self.for_code)
        self.system, self.checker = self.for_code, Checker(self.for_code)
        self.checker.check_domain()
        if self.labels.hot:
            self.system = System(self.labels.formula)
            self.system.written = self.for_code.written
            self.checker = _LabelChecker(self, sampler=self.checker)

    @property
    def unnamed(self) -> list[Node]:
        """The tensors that have a name only in the working."""
        return [] if self.is_named else [tensor_of(self.system.subject)]

    def as_code(self, line: Node) -> Node:
        """`line` in the terms of `for_code`."""
        return self.labels.one_hot(self.written_out(line))

    def written_out(self, line: Node, around: tuple[Node, ...] = ()) -> Node:
        """With no abbreviations."""
        if not any(map(line.has, self.system.abbreviations)):
            return line
        around = (*around, *filter(is_index, free_indices(line)), *line.args[1:2] * (line.op in BINDERS))
        if tensor_of(line) in self.system.abbreviations:
            return self.written_out(self.system.body(line, around), around)
        return line.map(lambda arg: self.written_out(arg, around))

    def bounds(self, k: Node) -> tuple[Node, ...]:
        """Those that the author gives to a sum over the axis of `k`, if any."""
        sums = (total for _, body in self.system.definitions.values() for total in body.find("sum"))
        alike = (total.args[2:] for total in sums if size_of(total.args[1]) == size_of(k))
        return next((ends for ends in alike if ends and not any(end.find("index") for end in ends)), ())

    def is_weighted_sum(self, tensor: Node) -> bool:
        """A layer's input to its activation."""
        name, body = self.system.definitions[tensor]
        linear = (Product.of(total.args[0]).powers for total in arithmetic(body) if total.op == "sum")
        return bool(indices_of(name)) and body.op != "div" and any(len(powers) > 1 for powers in linear)

    def is_layer(self, tensor: Node) -> bool:
        """Whether the gradient by `tensor` is the δ of backpropagation."""
        is_z = tensor in self.system.definitions and tensor.value.stem in "zZ"
        return is_z and not self.earlier and self.is_weighted_sum(tensor)

    @cached_property
    def spells_out_deltas(self) -> bool:
        """Whether Kronecker's δ_ij is written as [i = j]: where δ is something else, and by default beside a label."""
        system = self.system
        layers = (tensor for tensor in system.definitions if self.is_layer(tensor) and not indices_of(system.subject))
        has_error = bool(system.loops) or any(len(indices_of(system.written[tensor])) == 1 for tensor in layers)
        is_taken = has_error or any(tensor.value.stem == "delta" for tensor in system.written)
        return is_taken or (bool(self.labels.hot) and not _writes_delta(self.source))


def _writes_delta(source: Formula) -> bool:
    names = (name for part in (source.subject, *source.scope.definitions.values()) for name in part.find("name"))
    return any(name.value.stem == "delta" and scripts(name) for name in names)


class _LabelChecker(Checker):
    """A proof takes a label for an index. Samples are of the one-hot form."""

    def __init__(self, setting: Setting, sampler: Checker) -> None:
        self.setting, self.sampler, formula = setting, sampler, setting.system.formula
        definitions = {name: setting.labels.as_deltas(body) for name, body in formula.scope.definitions.items()}
        summable = System(replace(formula, scope=replace(formula.scope, definitions=definitions)))
        summable.written, summable.abbreviations = setting.system.written, setting.system.abbreviations
        super().__init__(summable)

    def equal(self, before: Node, after: Node) -> bool:
        return super().equal(*map(self.setting.labels.as_deltas, (before, after)))

    def _sampled(self, before: Node, after: Node, relation: str) -> bool:
        return self.sampler._sampled(self.setting.as_code(before), self.setting.as_code(after), relation)
