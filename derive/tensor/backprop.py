"""Gradients in index notation: one step of the chain rule for each definition, from the loss backward."""

import math
from dataclasses import replace

from derive.calculus.cost import cost
from derive.calculus.kinks import Kinks
from derive.calculus.polynomial import arithmetic
from derive.calculus.prepare import work_out
from derive.calculus.product import Product
from derive.calculus.work import Move, Work, substituted
from derive.core.errors import DeriveError
from derive.core.functions import SWITCHES, is_scalar
from derive.core.tree import (
    BINDERS,
    ZERO,
    Name,
    Node,
    add,
    apply,
    derivative,
    entries,
    entry,
    free_indices,
    indices_of,
    is_index,
    is_symbol,
    reindex,
    size_of,
    tensor_of,
)
from derive.records import Derivation, Formula, Step
from derive.rules.calculus import CHAIN_RULE
from derive.tensor.checker import Checker
from derive.tensor.finish import Finisher
from derive.tensor.folding import divisors
from derive.tensor.indexing import indexed
from derive.tensor.notation import IN_MATRIX_FORM, checked_matrix_form
from derive.tensor.operators import TensorPusher, logs_of_products
from derive.tensor.singular import UNNAMED, Gradient, Singularities
from derive.tensor.system import DirectScope, System
from derive.tensor.variable import free_entry, variable_entry
from derive.write.blocks import Phrase

SHORT = 3  # a gradient of this many operations, such as y - t, is always written out
LONGEST = 24  # a longer one never is
SEARCH_EFFORT = 80_000  # for the shorter forms of a higher derivative, which has many long lines


def gradient(formula: Formula, variables: list[Name | None]) -> Derivation:
    """By each of `variables` in turn. The result of each order gets a name, and is the subject of the next."""
    if any(part.find("diff") for part in (formula.subject, *formula.scope.definitions.values())):
        raise DeriveError("a formula in indices or matrices may not hold a derivative; write that derivative out")
    found = Backward(formula).by(variables[0])
    for wrt in variables[1:]:
        answer = found.as_shown
        named = Phrase("Call this {}.", answer.subject)
        earlier, found = replace(found, notes=(*found.notes, named)), Backward(answer, found).by(wrt)
        found = replace(found, formula=formula, lemmas=(earlier, *found.lemmas))
    return found


class Backward:
    """Gradients of one formula. Each derivation holds the lemmas that no earlier one has shown.

    If the formula is itself the result of a gradient, that is `earlier`.
    """

    def __init__(self, formula: Formula, earlier: Gradient | None = None, polished: bool = True) -> None:
        self.formula, whole = formula, indexed(formula)
        needed = System(whole).needed(tensor_of(whole.subject))
        definitions = {name: body for name, body in whole.scope.definitions.items() if tensor_of(name) in needed}
        self.system = System(replace(whole, scope=replace(whole.scope, definitions=definitions)))
        if earlier and earlier.singularities:  # a gradient may have lost the variable that the next one is by
            first = earlier.singularities.system
            for tensor in (tensor for tensor in first.written if tensor not in first.definitions):
                self.system.written.setdefault(tensor, first.written[tensor])
        effort = 0 if not polished else SEARCH_EFFORT if earlier else math.inf
        self.subject, self.checker, self.finish = whole.subject, Checker(self.system), Finisher(self.system, effort)
        self.checker.check_domain()
        self.polished = polished
        self.local = replace(whole, scope=DirectScope(kinds=whole.scope.kinds))
        self.earlier, self.singularities = earlier, Singularities(self.system)
        self.gradients: dict[Node, Derivation] = {}
        self.names: dict[Node, Node] = {}  # tensor: an entry of the tensor that stands for its gradient
        self.deltas: set[Node] = set()  # the tensors whose gradient is shown as δ
        self._defined: dict[Node, tuple[Node, Node]] = {}  # tensor: the name of its gradient, and that name's body
        self._unshown: list[Derivation] = []

    def by(self, wrt: Name | None) -> Gradient:
        target, system = variable_entry(self.system, self.formula, wrt), self.system
        reached = {tensor_of(target)}
        for tensor in (tensor_of(target), *system.definitions):
            if tensor in reached:
                reached.update(system.users.get(tensor, ()))
        reached -= {tensor_of(self.subject), tensor_of(target), *self.gradients}
        for tensor in filter(reached.__contains__, reversed(system.definitions)):
            self._unshown.append(self._gradient(free_entry(self.system, system.written[tensor]), is_final=False))
        final = self._gradient(target, is_final=True)
        lemmas, self._unshown = self._unshown, []
        return self._presented(final, lemmas)

    def _work(self, left: Node) -> Work:
        return Work(self.local, left, prover=self.checker)

    def _gradient(self, variable: Node, is_final: bool) -> Derivation:
        tensor, left = tensor_of(variable), derivative(self.subject, variable)
        users = self.system.users.get(tensor, [])
        if users == [tensor_of(self.subject)]:
            found = self._direct(self.subject, variable)
        else:
            work, links = self._work(left), [self._link(user, variable) for user in reversed(users)]
            work.then(add(*(term for term, _ in links)), CHAIN_RULE)
            results = {lemma.left: lemma.steps[-1].node for _, lemma in links}
            self._unshown += [lemma for _, lemma in links]
            work.then(self._put_in(substituted(work.line, results), longest=0), Phrase("from above"))
            self.finish(work)
            if work.attempt([Move(self._put_in(work.line), Phrase("from above"))]):
                self.finish(work)
            found = self._cancelled(work).finish()
        if not is_final:
            self.gradients[tensor] = found
        return found

    def _cancelled(self, work: Work) -> Work:
        """Write out a cited gradient that divides by what multiplies it here. Computed apart, they make 0 · ∞."""
        cited = (self.gradients[tensor_of(part.args[1])].steps[-1].node for part in work.line.find("diff"))
        if any(map(_poles, cited)):
            trial = self._work(work.left)
            trial.steps = list(work.steps)
            if trial.attempt([Move(self._put_in(work.line, longest=2 * LONGEST), Phrase("from above"))]):
                self.finish(trial)
                if not _poles(trial.line) - _poles(work.line) and cost(trial.line) <= cost(work.line) + LONGEST / 2:
                    return trial
        return work

    def _link(self, user: Node, variable: Node) -> tuple[Node, Derivation]:
        """The term of the chain rule for one use of a tensor, and the lemma for its direct derivative."""
        name, body = self.system.definitions[user]
        if name == self.subject:
            lemma = self._direct(self.system.body(name, indices_of(variable)), variable)
            return lemma.left, lemma
        # An entry reaches only those entries that share its index on an axis which the definition passes straight on.
        uses = [indices_of(used) for used in entries(body) if tensor_of(used) == tensor_of(variable)]
        bound = {total.args[1] for total in body.find(*BINDERS)}
        bound |= {k for part in body.find("inverse") for k in indices_of(part.args[0])[-2:]}
        shared = {
            indices_of(name).index(column[0]): k
            for k, column in zip(indices_of(variable), zip(*uses))
            if len(set(column)) == 1 and column[0] in indices_of(name) and column[0] not in bound
        }
        element = free_entry(self.system, name, indices_of(variable), shared)
        term = derivative(self.subject, element) * derivative(element, variable)
        for k in reversed(indices_of(element)):
            term = term if k in indices_of(variable) else apply("sum", term, k)
        return term, self._direct(element, variable)

    def _direct(self, function: Node, variable: Node) -> Derivation:
        work, body = self._work(derivative(function, variable)), function
        if is_symbol(function):
            body = self.system.body(function, indices_of(variable))
            work.then(derivative(body, variable), Phrase("definition of {}", tensor_of(function)), minor=True)
        work.attempt([Move(logs_of_products(work.line), Phrase("log of a product"), minor=True)])
        work_out(work, pusher=TensorPusher(work.scope, self.system.letters, self.singularities.is_nonzero))
        self.finish(work)
        of_one_entry = (
            body.find(*SWITCHES) and is_scalar(body) and not work.line.find("sum")
        )  # or else one term does not tell
        notes = Kinks(work, _one_term(body, variable), variable).notes if of_one_entry else []
        return work.finish(notes=tuple(notes))

    def _put_in(self, line: Node, longest: int = LONGEST) -> Node:
        """Write out the gradients that the line cites, except those that a reader would rather see by name."""

        in_sums = {tensor_of(part.args[1]) for total in line.find("sum") for part in total.find("diff")}

        def put(node: Node, around: tuple[Node, ...]) -> Node:
            if node.op == "sum":
                return node.with_args([put(node.args[0], (*around, node.args[1])), *node.args[1:]])
            if node.op != "diff":
                return substituted(node, {arg: put(arg, around) for arg in node.args}) if node.find("diff") else node
            tensor = tensor_of(node.args[1])
            lemma = self.gradients[tensor]
            result = lemma.steps[-1].node
            short = not result.find("sum") and cost(result.replace(dict.fromkeys(result.find("diff"), ZERO))) <= SHORT
            short |= tensor in in_sums and bool(result.find("delta")) and cost(result) <= LONGEST  # it will collapse
            if self._is_weighted_sum(tensor) and (tensor.value.stem in "zZ" or not short or result.find("diff")):
                return node
            nests = tensor in in_sums and result.find("sum") and longest <= LONGEST
            if not short and (nests or cost(result) > longest):
                return node
            moves = dict(zip(indices_of(lemma.left.args[1]), indices_of(node.args[1])))
            return self.system.moved(result, moves, around)

        return put(line, tuple(filter(is_index, free_indices(line))))

    def _is_weighted_sum(self, tensor: Node) -> bool:
        """A layer's input to its activation. Its gradient is the δ of backpropagation."""
        name, body = self.system.definitions[tensor]
        linear = (Product.of(total.args[0]).powers for total in arithmetic(body) if total.op == "sum")
        return bool(indices_of(name)) and body.op != "div" and any(len(powers) > 1 for powers in linear)

    def _presented(self, final: Derivation, lemmas: list[Derivation]) -> Gradient:
        """Name the gradients that are cited, and add the matrix forms."""
        cited, pending = {}, [final]
        while pending:
            for part in pending.pop().steps[-1].node.find("diff"):
                if (tensor := tensor_of(part.args[1])) not in cited:
                    cited[tensor] = self.gradients[tensor]
                    pending.append(cited[tensor])
        definitions = dict(self.system.formula.scope.definitions)
        for tensor in reversed(self.system.definitions):
            if tensor in cited:
                if tensor not in self._defined:
                    lemma = cited[tensor]
                    self._defined[tensor] = self._name(lemma.left), self._meaning(lemma.steps[-1].node)
                definitions.update([self._defined[tensor]])
        definitions[answer := self._name(final.left)] = self._meaning(final.steps[-1].node)
        added = (name for name in definitions if name not in self.system.formula.scope.definitions)
        shapes = {tensor_of(name): tuple(map(size_of, indices_of(name))) for name in added}
        scope = replace(self.system.formula.scope, definitions=definitions).with_shapes(shapes)
        formula = replace(self.system.formula, subject=answer, scope=scope)
        shown = [self._shown(lemma, formula, any(lemma is other for other in cited.values())) for lemma in lemmas]
        return replace(self._shown(final, formula, True), formula=self.formula, lemmas=tuple(shown))

    def _name(self, gradient: Node) -> Node:
        """An entry of the tensor that holds this gradient."""
        (of, by), tensor = gradient.args, tensor_of(gradient.args[1])
        if tensor not in self.names:
            own = replace(tensor.value, stem="d" + tensor.value.stem)
            is_layer = tensor in self.system.definitions and tensor.value.stem in "zZ" and self._is_weighted_sum(tensor)
            delta = replace(tensor.value, stem="delta" if len(indices_of(by)) == 1 else "Delta", spelling="")
            taken = {other.value for other in (*self.system.written, *map(tensor_of, self.names.values()))}
            if is_layer and delta not in taken and not indices_of(of):
                own = delta
                self.deltas.add(tensor)
            while own in taken:
                own = replace(own, stem="d" + own.stem)
            self.names[tensor] = Node("name", value=replace(own, spelling=""))
        return entry(self.names[tensor], (*indices_of(of), *indices_of(by)))

    def _meaning(self, line: Node, only: set[Node] | None = None) -> Node:
        """`line` with names for the gradients that it cites."""
        named = [
            part
            for part in line.find("diff")
            if is_symbol(part.args[0]) and tensor_of(part.args[0]) == tensor_of(self.subject)
            if tensor_of(part.args[1]) in (self.names if only is None else only)
        ]
        return line.replace({part: self._name(part) for part in named})

    def _deltas_first(self, line: Node) -> Node:
        """δ_j a_i, in the order of the chain rule."""
        line, shown = line.map(self._deltas_first), {self.names[tensor] for tensor in self.deltas}
        if line.op != "mul":
            return line
        return line.with_args(sorted(line.args, key=lambda f: bool(entries(f)) and tensor_of(f) not in shown))

    def _shown(self, lemma: Derivation, formula: Formula, is_named: bool) -> Gradient:
        """One that `is_named` is a tensor of `formula`, and gets a matrix form."""
        steps = [
            replace(
                step,
                node=self._deltas_first(self._meaning(step.node, self.deltas)),
                meaning=self._meaning(step.node),
                formula=formula,
            )
            for step in lemma.steps
        ]
        left = self._meaning(lemma.left, self.deltas) if is_named and is_symbol(lemma.left.args[1]) else lemma.left
        if left != lemma.left:
            steps.insert(
                0, replace(steps[0], node=lemma.left, meaning=None, reason=Phrase("by definition"), minor=False)
            )
        if is_named:
            steps[-1] = replace(steps[-1], meaning=self._name(lemma.left))
        of, by = lemma.left.args
        axes = tuple(dict.fromkeys([*indices_of(of if is_symbol(of) else self.subject), *indices_of(by)]))
        variables = {name: tensor for tensor, name in self.names.items()} | {UNNAMED: tensor_of(by)}
        found = Gradient(lemma.formula, left, tuple(steps), notes=lemma.notes, axes=axes)
        if self.earlier:
            variables, singularities = {**self.earlier.variables, **variables}, self.earlier.singularities
        else:
            singularities = self.singularities
        found = replace(found, singularities=singularities, variables=variables)
        return replace(found, matrix=self._matrix(lemma, found)) if is_named and self.polished else found

    def _matrix(self, lemma: Derivation, shown: Gradient) -> Gradient | None:
        """It differs from `shown` only in how it is written."""
        (of, by), line = lemma.left.args, lemma.steps[-1].node
        if not (shown.axes or line.find("sum")) or not (found := checked_matrix_form(line, shown.axes, self.checker)):
            return None
        (form, verdict), left = found, derivative(tensor_of(of), tensor_of(by))
        deltas = {derivative(self.subject, tensor): self.names[tensor] for tensor in self.deltas}
        last = shown.steps[-1]
        step = Step(form.replace(deltas), IN_MATRIX_FORM, verdict, last.formula, meaning=last.meaning)
        return replace(shown, formula=self.local, left=left.replace(deltas), steps=(step,), notes=())


def _poles(line: Node) -> set[Node]:
    """The tensors that `line` divides by."""
    return {tensor_of(base) for base in divisors(line) if base.op == "entry"}


def _one_term(body: Node, variable: Node) -> Node:
    """The part of a sum over entries that holds this one entry."""
    if body.op == "sum":
        uses = (indices_of(name) for name in entries(body) if tensor_of(name) == tensor_of(variable))
        moves = {k: own for used in uses for k, own in zip(used, indices_of(variable)) if k == body.args[1]}
        return _one_term(reindex(body.args[0], moves), variable) if moves else body
    return body.map(lambda arg: _one_term(arg, variable))
