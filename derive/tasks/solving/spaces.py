"""Where a question is worked: among scalars, or in the algebra of arrays, which holds sums and entries too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from derive.calculus.cost import ink
from derive.calculus.economy import as_one
from derive.calculus.prepare import work_out
from derive.calculus.scalar import differentiate
from derive.calculus.textbook import polish
from derive.calculus.tidy import tidy
from derive.calculus.work import Work, substituted
from derive.core.errors import DeriveError, no_variable
from derive.core.scope import Scope
from derive.core.tree import (
    Name,
    Node,
    add,
    apply,
    derivative,
    entries,
    free_names,
    indices_of,
    is_symbol,
    leaves,
    tensor_of,
    terms,
)
from derive.records import Derivation, Formula, Step
from derive.tensor.algebra import Shapes
from derive.tensor.folding import with_equal_sums
from derive.tensor.indexing import has_matrices, indexed
from derive.tensor.system import System
from derive.tensor.variable import variable_entry
from derive.vector.gradient import Gradients
from derive.vector.normal import Algebra
from derive.vector.present import Presenter
from derive.vector.problem import Indexer, Problem
from derive.vector.push import NoRule
from derive.verify.prover import Prover
from derive.write.blocks import Phrase

Values = Mapping[Node, Node]


class Scalars:
    """`formula` has the definitions, and `shown` is the formula that the reader sees."""

    def __init__(self, formula: Formula, shown: Formula, names: Sequence[Name]) -> None:
        self.formula, self.shown, self.subject = formula, shown, formula.subject
        self.shape = Shapes({})
        self.algebra = Algebra(self.shape, formula.scope)
        inputs = [name for defined in formula.scope.definitions for name in formula.scope.inputs(defined)]
        self.inputs = list(dict.fromkeys(inputs))
        self.unknowns = [self._input(name) for name in names]

    def _input(self, name: Name) -> Node:
        if found := next((node for node in self.inputs if node.value == name), None):
            return found
        raise no_variable(str(name), [str(node.value) for node in self.inputs])

    @property
    def scope(self) -> Scope:
        return self.formula.scope

    def restrict(self, conditions: Sequence[Node]) -> None:
        """From now on, lines are checked where these hold."""
        self.formula = replace(self.formula, scope=self.scope.assuming(*conditions))

    def body(self, name: Node) -> Node:
        """Of a definition, with each name in it that hides an unknown written out."""
        if is_symbol(name) and any(self.scope.depends(name, x) for x in self.unknowns if x != name):
            return self.body(self.scope.body(name) or name)
        return self.scope.inline(name) if name.op == "sum" else name.map(self.body)

    def side(self, name: Node) -> Node:
        return self.body(self.scope.definitions.get(name, name))

    def definition(self, name: Node) -> Node | None:
        return self.scope.body(name)

    def prover(self, given: Sequence[Node] = ()) -> Prover:
        return Prover(self.scope.assuming(*given))

    def work(self, left: Node) -> Work:
        return Work(self.formula, left)

    def tidy(self, node: Node) -> Node:
        return tidy(node)

    def gradient(self, x: Node) -> Derivation:
        definitions = {**self.scope.definitions, self.subject: self.body(self.subject)}
        found = differentiate(replace(self.formula, scope=replace(self.scope, definitions=definitions)), [x])
        return _without_rearranging(replace(found, notes=()))

    def slope(self, line: Node, x: Node) -> Step:
        """The derivative of any line, as one step."""
        work = Work(self.formula, derivative(line, x), domain=line, moving=(x,))
        work_out(work)
        polish(work)
        return as_one(work.steps)

    def instances(self, line: Node, x: Node, value: Node) -> dict[Node, Node]:
        """`value` for each entry of `x` in the line."""
        return {x: value} if line.has(x) else {}

    def put(self, line: Node, values: Values) -> Node:
        for x, value in values.items():
            line = substituted(line, self.instances(line, x, value))
        return line

    def written(self, node: Node) -> Node:
        return node

    def presented(self, found: Derivation) -> Derivation:
        return replace(found, formula=self.shown)

    def answers(self, values: Values, wanted: Sequence[Node]) -> list[Formula]:
        """A value may cite the others."""
        found = []
        for x in wanted:
            value = Scope(dict(values)).inline(values[x])
            names = self.scope.names(value)
            definitions = {name: body for name, body in self.scope.definitions.items() if name in names}
            conditions = tuple(c for c in self.shown.scope.conditions if set(free_names(c)) <= set(names))
            found.append(replace(self.shown, subject=value, scope=Scope(definitions, conditions), listing=None))
        return found


class Arrays(Scalars):
    def __init__(self, formula: Formula, shown: Formula, names: Sequence[Name]) -> None:
        components = indexed(formula)
        if components.scope.loops:
            raise DeriveError("a recurrence cannot be solved")
        self.problem = problem = Problem(replace(components, wholes=components.wholes or components.scope.definitions))
        self.shown = replace(shown, components=components) if has_matrices(formula) else shown
        self.shape, self.algebra, self.subject = problem.shape, problem.algebra, problem.subject
        self._system = problem.system()
        sizes = {name for shape in problem.tensors.values() for size in shape for name in size.find("name")}
        self.inputs = [t for t in self._system.written if t not in self._system.definitions and t not in sizes]
        self.unknowns = [self._variable(formula, name) for name in names]
        problem.definitions = {name: self.algebra(self.body(body)) for name, body in problem.definitions.items()}
        self._system = problem.system()

    def _variable(self, formula: Formula, name: Name) -> Node:
        """As the formula has it: whole, or one of a stack. Beside a whole w, the sum of its entries is 𝟏ᵀw."""
        problem, element = self.problem, variable_entry(System(self.problem.components), formula, name)
        tensor = tensor_of(element)

        def counts() -> set[int]:
            uses = (use for body in problem.definitions.values() for use in entries(body))
            return {len(indices_of(use)) for use in uses if tensor_of(use) == tensor}

        if len(counts()) > 1:
            sums = (total for body in problem.definitions.values() for total in body.find("sum"))
            totals = {total: apply("total", tensor) for total in sums if total.args[0].args == (tensor, total.args[1])}
            problem.definitions = {defined: body.replace(totals) for defined, body in problem.definitions.items()}
        if len(counts()) != 1 or tensor in self._system.definitions:
            raise NoRule
        own = {use for body in problem.definitions.values() for use in entries(body) if tensor_of(use) == tensor}
        if len(own) == 1 and indices_of(row := own.pop()) and indices_of(row) == indices_of(self.subject):
            return row  # there is one equation for each
        return Node("entry", element.args[: 1 + count], element.value) if (count := counts().pop()) else tensor

    @cached_property
    def _gradients(self) -> Gradients:
        return Gradients(self.problem)

    @property
    def scope(self) -> Scope:
        return self.problem.components.scope

    def restrict(self, conditions: Sequence[Node]) -> None:
        """The checker of arrays makes use of what is said of one entry."""
        plain = [c for c in conditions if len(leaves(c)) == 1 and not self.shape(leaves(c)[0]).rank]
        self.problem.components = replace(self.problem.components, scope=self.scope.assuming(*plain))
        self.problem.scope = self.problem.scope.assuming(*plain)
        vars(self).pop("_gradients", None)

    def body(self, name: Node) -> Node:
        if not is_symbol(name):
            return name.map(self.body)
        hidden = self._system.sources(tensor_of(name)) - {tensor_of(name)}
        return self.body(self._system.body(name)) if hidden & set(map(tensor_of, self.unknowns)) else name

    def side(self, name: Node) -> Node:
        own = (body for defined, body in self.problem.definitions.items() if _stem(defined) == _stem(name))
        return next(own) if is_symbol(name) else name

    def definition(self, name: Node) -> Node | None:
        return self._system.body(name) if tensor_of(name) in self._system.definitions else None

    def prover(self, given: Sequence[Node] = ()) -> Prover:
        return self._gradients.checker

    def work(self, left: Node) -> Work:
        return Work(self._system.formula, left, prover=self.prover())

    def tidy(self, node: Node) -> Node:
        tidied = self.algebra(tidy(with_equal_sums(self.algebra(node))))
        return self.algebra.shaped(tidied, self.shape(node))

    def gradient(self, x: Node) -> Derivation:
        gradients = self._gradients
        gradients.lemmas, gradients.notes = [], {}
        found = self._spelled_out(gradients.by(x))
        *steps, last = _without_rearranging(found).steps
        whole = add(*(self.algebra.shaped(term, self.shape(x)) for term in terms(last.node)))  # λ𝟏 rather than λ
        return replace(found, steps=(*steps, replace(last, node=whole)), lemmas=tuple(gradients.lemmas))

    def _spelled_out(self, found: Derivation) -> Derivation:
        """A name that the search for a short form gave to a softmax would hide the unknown."""
        system = self._gradients.system

        def opened(node: Node) -> Node:
            is_named = is_symbol(node) and tensor_of(node) in system.abbreviations
            return opened(system.body(node, self.problem.indices)) if is_named else node.map(opened)

        return replace(found, steps=tuple(replace(step, node=opened(step.node)) for step in found.steps))

    def slope(self, line: Node, x: Node) -> Step:
        return as_one(self._spelled_out(self._gradients.of(line, x)).steps)

    def instances(self, line: Node, x: Node, value: Node) -> dict[Node, Node]:
        around = tuple(line.find("index"))
        if not is_symbol(x):
            return {x: self._system.moved(value, {}, around)} if line.has(x) else {}
        uses = [name for name in entries(line) if tensor_of(name) == tensor_of(x)]
        return {use: self._system.moved(value, dict(zip(indices_of(x), indices_of(use))), around) for use in uses}

    @cached_property
    def _presenter(self) -> Presenter:
        return Presenter(self.shown, self._gradients, {})

    def written(self, node: Node) -> Node:
        """An author who writes 𝟏 gets Σ⁻¹𝟏 and 𝟏ᵀΣ⁻¹𝟏, rather than sums of entries."""
        write, spellings = self._presenter.write, self.problem.written
        for part in sorted(node.walk(), key=lambda part: part.size) if node.find("ones") else ():
            if part.op == "matmul" and part.args[-1].op == "ones":
                spellings.setdefault(part, Node("mul", tuple(map(write, part.args))))
            elif part.op == "total" and part.find("ones"):
                spellings.setdefault(part, Node("ones").T * write(part.args[0]))
        return write(node)

    def presented(self, found: Derivation) -> Derivation:
        checker, write = self._gradients.checker, self.written
        steps: list[Step] = []
        for step in found.steps:
            given, meaning = tuple(map(write, step.given)), checker.meaning(step.node)
            step = replace(step, node=write(step.node), reason=step.reason.map(write), given=given, meaning=meaning)
            if not steps or step.node != steps[-1].node:
                steps.append(replace(step, formula=checker.formula))
        lemmas = tuple(map(self.presented, found.lemmas))
        lead_in = found.lead_in and found.lead_in.map(write)
        return Derivation(self.shown, write(found.left), tuple(steps), lemmas, lead_in=lead_in)

    def answers(self, values: Values, wanted: Sequence[Node]) -> list[Formula]:
        unknowns, system = set(map(tensor_of, self.unknowns)), self._system
        is_fixed = {tensor: not system.sources(tensor) & unknowns for tensor in system.definitions}
        definitions = {name: body for name, body in self.scope.definitions.items() if is_fixed[tensor_of(name)]}
        indexer, names = Indexer(self.problem, definitions, "M"), dict[Node, Node]()

        def define(x: Node) -> None:
            for other in values:
                if other != x and other not in names and values[x].has(tensor_of(other)):
                    define(other)
            names[x] = names.get(x) or indexer.define(x, self.algebra.shaped(values[x], self.shape(x)), like=x)

        for x in wanted:
            define(x)
        conditions = tuple(c for c in self.scope.conditions if not unknowns & set(c.find("name")))
        scope = Scope(definitions, conditions, self.problem.kinds)
        return [replace(self.problem.components, subject=names[x], scope=scope, wholes={}) for x in wanted]


def _without_rearranging(found: Derivation) -> Derivation:
    """A gradient that is to be set to 0 gains nothing from a common denominator."""
    steps = list(found.steps)
    if steps[-1].node.has(found.left.args[0]):  # it is in terms of the function's own name
        steps.pop()
    while steps[1:] and not steps[-2].node.find("diff") and ink(steps[-2].node) <= ink(steps[-1].node) + 1:
        if steps[-1].reason == Phrase("simplify"):
            break
        steps.pop()
    return replace(found, steps=(*steps[:-1], replace(steps[-1], minor=False)))


def _stem(name: Node) -> str:
    return tensor_of(name).value.stem


Space = Scalars
