"""From gradients as they were worked out to gradients as they are shown, in the author's own notation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import pairwise

from derive.calculus.tidy import trim
from derive.core.tree import (
    BINDERS,
    Node,
    apply,
    derivative,
    entries,
    entry,
    free_indices,
    indices_of,
    is_index,
    is_symbol,
    size_of,
    tensor_of,
)
from derive.records import Derivation, Formula, Step
from derive.rules.tensors import SIFTING
from derive.tensor.notation import IN_MATRIX_FORM, checked_matrix_form, is_natural
from derive.tensor.setting import Setting
from derive.tensor.singular import UNNAMED, Gradient
from derive.tensor.system import System
from derive.tensor.through_time import delta_names, with_boundaries
from derive.write.blocks import Phrase

LONGEST_SUBJECT = 60  # the size of a gradient that is written out, to be differentiated again


class Forms(Enum):
    """Which matrix forms to add."""

    NONE = auto()
    NATURAL = auto()  # those that a book would
    ALL = auto()


class IndexPresenter:
    """`source` is the formula as its author wrote it. If that is itself the result of a gradient, that is `earlier`."""

    def __init__(self, source: Formula, setting: Setting, earlier: Gradient | None) -> None:
        self.source, self.setting, self.earlier = source, setting, earlier
        self.system, self.subject = setting.system, setting.system.subject
        self.names: dict[Node, Node] = {}  # tensor: the tensor that stands for its gradient
        self.deltas: set[Node] = set()  # the tensors whose gradient is shown as δ
        self.held: dict[Node, tuple[Node, ...]] = {}  # a direct derivative: the names that it holds fixed
        self._defined: dict[Node, tuple[Node, Node]] = {}  # tensor: the name of its gradient, and that name's body

    def __call__(
        self, final: Derivation, lemmas: Sequence[Derivation], gradients: Mapping[Node, Derivation], forms: Forms
    ) -> Gradient:
        """Name the `gradients` that are cited."""
        cited, pending = {}, [final]
        while pending:
            for part in pending.pop().steps[-1].node.find("diff"):
                if (tensor := tensor_of(part.args[1])) not in cited:
                    cited[tensor] = gradients[tensor]
                    pending.append(cited[tensor])
        formula = self._with_gradients(final, cited)

        def shown(lemma: Derivation) -> Gradient:
            is_named = lemma is final or any(lemma is other for other in cited.values())
            found = self._shown(lemma, formula, is_named, is_final=lemma is final)
            found = with_boundaries(found, self.system, [self.names[tensor] for tensor in self.deltas])
            if is_named and forms is not Forms.NONE:
                return replace(found, matrix=self._matrix(lemma, found, only_natural=forms is Forms.NATURAL))
            return found

        return replace(shown(final), formula=self.source, lemmas=tuple(map(shown, lemmas)))

    def _with_gradients(self, final: Derivation, cited: Mapping[Node, Derivation]) -> Formula:
        """The formula that code is made from. Each gradient is a definition in it."""
        given = self.setting.for_code.formula
        definitions = dict(given.scope.definitions)
        for tensor in filter(self.system.loops.__contains__, cited):  # these cite one another
            self._name(cited[tensor].left)
        for tensor in filter(cited.__contains__, reversed(self.system.definitions)):
            if tensor not in self._defined:
                self._defined[tensor] = self._name(cited[tensor].left), self._meaning(cited[tensor].steps[-1].node)
            definitions.update([self._defined[tensor]])
        definitions[answer := self._name(final.left)] = self._meaning(final.steps[-1].node)
        added = (name for name in definitions if name not in given.scope.definitions)
        shapes = {tensor_of(name): tuple(map(size_of, indices_of(name))) for name in added}
        return replace(given, subject=answer, scope=replace(given.scope, definitions=definitions).with_shapes(shapes))

    def _name(self, gradient: Node) -> Node:
        """An entry of the tensor that holds this gradient."""
        (of, by), tensor = gradient.args, tensor_of(gradient.args[1])
        if tensor not in self.names:
            own = replace(tensor.value, stem="d" + tensor.value.stem)
            delta = replace(tensor.value, stem="delta" if len(indices_of(by)) == 1 else "Delta", spelling="")
            taken = {other.value for other in (*self.system.written, *map(tensor_of, self.names.values()))}
            if tensor in self.system.loops and not indices_of(of) and not self.earlier:
                own = delta_names(self.system).get(tensor, own)
                self.deltas.update([tensor] if tensor in delta_names(self.system) else [])
            elif self.setting.is_layer(tensor) and not self.system.loops and delta not in taken and not indices_of(of):
                own = delta
                self.deltas.add(tensor)
            while own in taken:
                own = replace(own, stem="d" + own.stem)
            self.names[tensor] = Node("name", value=replace(own, spelling=""))
        return entry(self.names[tensor], (*indices_of(of), *indices_of(by)))

    def _with_names(self, line: Node, tensors: Mapping[Node, Node] | set[Node]) -> Node:
        """`line` with names for the gradients by `tensors`."""
        named = [part for part in line.find("diff") if self._is_gradient(part) and tensor_of(part.args[1]) in tensors]
        return line.replace({part: self._name(part) for part in named})

    def _is_gradient(self, part: Node) -> bool:
        return is_symbol(part.args[0]) and tensor_of(part.args[0]) == tensor_of(self.subject)

    def _meaning(self, line: Node) -> Node:
        return self.setting.as_code(self._with_names(line, self.names))

    def _shown(self, lemma: Derivation, formula: Formula, is_named: bool, is_final: bool) -> Gradient:
        """One that `is_named` is a tensor of `formula`."""
        of, by = lemma.left.args
        left = self.written(lemma.left if not is_named else self._with_names(lemma.left, self.deltas), is_final)
        steps = [self._step(step, formula) for step in lemma.steps]
        for place, (before, step) in enumerate(pairwise(steps), 1):
            if SIFTING in step.rules and not before.node.find("delta"):
                steps[place] = replace(step, reason=Phrase("the indicator picks one term"))
        if left != self.written(lemma.left, is_final):
            first = self.written(lemma.left)
            steps.insert(
                0, replace(steps[0], node=first, meaning=lemma.left, reason=Phrase("by definition"), minor=False)
            )
        if is_named:
            steps[-1] = replace(steps[-1], meaning=self._name(lemma.left))
        axes = tuple(dict.fromkeys([*indices_of(of if is_symbol(of) else self.subject), *indices_of(by)]))
        variables = {name: tensor for tensor, name in self.names.items()} | {UNNAMED: tensor_of(by)}
        singularities = self.setting.singularities
        if self.earlier and self.earlier.singularities:
            variables, singularities = {**self.earlier.variables, **variables}, self.earlier.singularities
        found = Gradient(lemma.formula, left, tuple(steps), notes=lemma.notes, lead_in=lemma.lead_in, axes=axes)
        return replace(found, singularities=singularities, variables=variables)

    def _step(self, step: Step, formula: Formula) -> Step:
        node = self.written(self._deltas_first(self._with_names(step.node, self.deltas)))
        reason = step.reason.map(self.written)
        if step.reason == Phrase("definition of {}", tensor_of(self.subject)) and not self.setting.is_named:
            reason = Phrase("the derivative above") if self.earlier else Phrase("as given")
        return replace(step, node=node, reason=reason, meaning=self._meaning(step.node), formula=formula)

    def _deltas_first(self, line: Node) -> Node:
        """δ_j a_i, in the order of the chain rule."""
        line, shown = line.map(self._deltas_first), {self.names[tensor] for tensor in self.deltas}
        if line.op != "mul" or not shown or any(map(is_index, line.args)):
            return line
        return line.with_args(sorted(line.args, key=lambda f: bool(entries(f)) and tensor_of(f) not in shown))

    def written(self, line: Node, is_final: bool = False) -> Node:
        """With no name for a subject that has none, and δ for one thing only."""

        def write(node: Node, around: tuple[Node, ...]) -> Node:
            if node.op == "diff" and self._is_gradient(node) and not self.setting.is_named:
                of, by = node.args
                if self.earlier and is_final:
                    moves = dict(zip(self.earlier.axes, indices_of(of)))
                    return derivative(self.system.moved(self.earlier.left, moves, (*around, *indices_of(by))), by)
                return derivative(write(self.system.body(of, (*around, *indices_of(by))), around), by)
            if node in self.held:
                return apply("held", node.map(lambda arg: write(arg, around)), *self.held[node])
            if node.op == "delta" and self.setting.spells_out_deltas:
                return apply("iverson", apply("==", *sorted(node.args, key=lambda k: not is_index(k))))
            if node.op == "delta" and not all(map(is_index, node.args)):
                return node.with_args(sorted(node.args, key=lambda k: not is_index(k)))
            inner = (*around, node.args[1]) if node.op in BINDERS else around
            return node.map(lambda arg: write(arg, inner))

        return write(line, tuple(filter(is_index, free_indices(line))))

    def _matrix(self, lemma: Derivation, shown: Gradient, only_natural: bool) -> Gradient | None:
        """It differs from `shown` only in how it is written."""
        (of, by), line = lemma.left.args, lemma.steps[-1].node
        if not (indices_of(by) if only_natural else shown.axes or line.find("sum")):
            return None
        if any(map(line.has, self.setting.labels.hot)):
            return None
        found = checked_matrix_form(line, shown.axes, self.setting.checker)
        if not found or (only_natural and not is_natural(found[0], line)):
            return None
        (form, verdict), last = found, shown.steps[-1]
        wholes = {derivative(tensor_of(of), tensor): self.names[tensor] for tensor in self.deltas}
        if not self.setting.is_named and any(self._is_gradient(part) for part in form.replace(wholes).find("diff")):
            return None
        left = wholes.get(derivative(tensor_of(of), tensor_of(by))) or self._whole_left(by)
        if left is None:
            return None
        step = Step(form.replace(wholes), IN_MATRIX_FORM, verdict, last.formula, meaning=last.meaning)
        return replace(shown, formula=lemma.formula, left=left, steps=(step,), notes=(), lead_in=None)

    def _whole_left(self, by: Node) -> Node | None:
        if not self.earlier:
            return derivative(tensor_of(self.subject) if self.setting.is_named else self.source.subject, tensor_of(by))
        if not self.earlier.matrix or tensor_of(by) in self.system.definitions:
            return None
        function, first = self.earlier.matrix.left.args
        is_hessian = len(self.earlier.axes) == len(indices_of(by)) == 1
        return derivative(derivative(function, apply("transpose", first) if is_hessian else first), tensor_of(by))


def as_subject(found: Gradient) -> tuple[Gradient, Formula]:
    """The result as the subject of a higher derivative. The gradients that it cites are put in, or else given names."""
    formula = found.as_shown
    system, body = System(formula), formula.body
    cited = [tensor for tensor in reversed(system.definitions) if tensor in found.variables][1:]
    for tensor in cited:
        around = tuple(body.find("index"))
        body = body.replace({name: system.body(name, around) for name in entries(body) if tensor_of(name) == tensor})
        if body.size > LONGEST_SUBJECT:
            names = (name for name in cited if name.value.stem.lower() != "delta")
            notes = (Phrase("Write {} for the derivative by {}.", name, found.variables[name]) for name in names)
            return replace(found, notes=(*found.notes, *notes)), formula
    definitions = {**formula.scope.definitions, formula.subject: trim(body)}
    return found, replace(formula, scope=replace(formula.scope, definitions=definitions))
