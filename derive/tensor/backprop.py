"""Gradients in index notation: one step of the chain rule for each definition, from the loss backward."""

import math
from dataclasses import replace
from functools import cached_property

from derive.calculus.cost import cost
from derive.calculus.economy import as_lectured, as_one, is_linear
from derive.calculus.kinks import Kinks
from derive.calculus.outline import outlined
from derive.calculus.parts import Part, explained, with_parts_named
from derive.calculus.prepare import work_out
from derive.calculus.product import divisors
from derive.calculus.sums import with_body
from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Move, Work, substituted
from derive.core.brackets import as_facts, bracket, without_needless
from derive.core.errors import DeriveError
from derive.core.functions import SWITCHES, is_scalar
from derive.core.stopped import frozen, moves_with
from derive.core.tree import (
    BINDERS,
    ZERO,
    Name,
    Node,
    add,
    apply,
    both,
    derivative,
    entries,
    free_indices,
    indices_of,
    is_index,
    is_symbol,
    reindex,
    symbol,
    tensor_of,
    terms,
)
from derive.records import Derivation, Formula
from derive.rules.calculus import CHAIN_RULE
from derive.tensor.finish import Finisher
from derive.tensor.folding import pattern
from derive.tensor.indexing import has_matrices
from derive.tensor.picking import EntryPusher, one_term
from derive.tensor.presentation import Forms, IndexPresenter, as_subject
from derive.tensor.setting import Setting
from derive.tensor.singular import Gradient
from derive.tensor.system import DirectScope
from derive.tensor.through_time import Places, brackets_for, reached_steps
from derive.tensor.variable import free_entry, is_entry, variable_entry
from derive.write.blocks import Phrase, listed

SHORT = 3  # a gradient of this many operations, such as y - t, is always written out
LONGEST = 24  # a longer one never is
SEARCH_EFFORT = 80_000  # for the shorter forms of a higher derivative, which has many long lines
FROM_ABOVE = Phrase("from above")


def gradient(formula: Formula, variables: list[Name | None]) -> Derivation:
    """By each of `variables` in turn. The result of each order is the subject of the next."""
    if any(part.find("diff") for part in (formula.subject, *formula.scope.definitions.values())):
        raise DeriveError("a formula in indices or matrices may not hold a derivative; write that derivative out")
    found = Backward(formula).by(variables[0])
    for wrt in variables[1:]:
        earlier, subject = as_subject(found)
        found = Backward(subject, earlier).by(wrt)
        shown = {pattern(lemma.left) for lemma in earlier.lemmas}
        lemmas = (lemma for lemma in found.lemmas if pattern(lemma.left) not in shown)
        found = replace(found, formula=formula, lemmas=(earlier, *lemmas))
    return outlined(with_parts_named(found))


class Backward:
    """Gradients of one formula. Each derivation holds the lemmas that no earlier one has shown.

    If the formula is itself the result of a gradient, that is `earlier`. `forms` says which matrix forms to add.
    """

    def __init__(
        self, formula: Formula, earlier: Gradient | None = None, polished: bool = True, forms: Forms | None = None
    ) -> None:
        self.formula, self.setting = formula, Setting(formula, earlier)
        self.system, self.checker, self.subject = self.setting.system, self.setting.checker, self.setting.system.subject
        effort = 0 if not polished else SEARCH_EFFORT if earlier else math.inf
        self.finish = Finisher(self.system, effort, self.setting.unnamed, names_shares=True)
        self.forms = forms or (Forms.NONE if not polished else Forms.ALL if has_matrices(formula) else Forms.NATURAL)
        self.local = replace(self.system.formula, scope=DirectScope(kinds=self.system.formula.scope.kinds))
        self.present = IndexPresenter(formula, self.setting, earlier)
        self.gradients: dict[Node, Derivation] = {}
        self._unshown: list[Derivation] = []
        self._explained = set(earlier.abbreviations if earlier else ())
        self.system.abbreviations.update(earlier.abbreviations if earlier else {})
        self.system.letters.reserved.update(tensor.value.stem for tensor in self._explained)

    def by(self, wrt: Name | None) -> Gradient:
        target, system = variable_entry(self.setting.for_code, self.formula, wrt), self.system
        reached = {tensor_of(target)}
        for tensor in (tensor_of(target), *system.definitions):
            if tensor in reached:
                reached.update(each for user in self._users(tensor) for each in system.together(user))
        reached -= {tensor_of(self.subject), tensor_of(target), *self.gradients}
        for tensor in filter(reached.__contains__, reversed(system.definitions)):
            self.gradients[tensor] = self._gradient(free_entry(system, system.written[tensor]))
            self._unshown.append(self.gradients[tensor])
        final = self._gradient(target, is_final=True)
        if tensor_of(target) in system.loops:  # the other gradients cite this one
            self.gradients[tensor_of(target)] = final
        final = self._in_full(final) if is_entry(wrt, target) or not self.setting.is_named else final
        lemmas, self._unshown = self._unshown, []
        forms = Forms.NONE if is_entry(wrt, target) else self.forms
        found = self._in_the_interior(self.present(final, lemmas, self.gradients, forms))
        return self._with_abbreviations(found, [*lemmas, final])

    def _in_the_interior(self, found: Gradient) -> Gradient:
        """An assumption such as 1 < k < n settles brackets. Code still gives every entry."""
        last, letters = found.steps[-1], {symbol(k.value.stem): k for k in found.axes}
        stated = [c for c in self.formula.scope.conditions if as_facts(c.replace(letters)) and c.op != "=="]
        if not stated or not last.node.find("cases"):
            return found
        inside, whole = both(*stated).replace(letters), last.meaning or last.node
        lines = [tidy(without_needless(line, as_facts(inside) or ())) for line in (last.node, whole)]
        is_fewer = len(lines[0].find("cases")) < len(last.node.find("cases"))
        if not (is_fewer and (verdict := self.checker.check(bracket(inside) * whole, bracket(inside) * lines[1]))):
            return found
        reason = Phrase("since {}", listed(stated))
        step = replace(last, node=lines[0], meaning=whole, reason=reason, verdict=verdict, rules=(), minor=False)
        return replace(found, steps=(*found.steps, step))

    def _with_abbreviations(self, found: Gradient, chains: list[Derivation]) -> Gradient:
        """Each is explained once, in the letters of its first use."""
        for name in (name for chain in chains for step in chain.steps for name in entries(step.node)):
            if tensor_of(name) in self.system.abbreviations and tensor_of(name) not in self._explained:
                self._explained.add(tensor_of(name))
                is_general = len(set(filter(is_index, indices_of(name)))) == len(indices_of(name))
                general = name if is_general else self.system.abbreviations[tensor_of(name)][0]
                found = explained(found, Part(general, self.present.written(self.system.body(general))))
        return replace(found, abbreviations={tensor: self.system.abbreviations[tensor] for tensor in self._explained})

    def _users(self, tensor: Node) -> list[Node]:
        """Those through which the subject has a slope by `tensor`."""
        users = self.system.users.get(tensor, ())
        return [user for user in users if user in self._live and moves_with(self.system.definitions[user][1], tensor)]

    @cached_property
    def _live(self) -> set[Node]:
        """The tensors that reach the subject by some way that has no stop-gradient."""
        found, pending = set[Node](), [tensor_of(self.subject)]
        while pending:
            if (tensor := pending.pop()) not in found and tensor in self.system.definitions:
                found.add(tensor)
                pending += frozen(self.system.definitions[tensor][1]).find("name")
        return found

    def _work(self, left: Node) -> Work:
        return Work(self.local, left, prover=self.checker)

    def _gradient(self, variable: Node, is_final: bool = False) -> Derivation:
        users = self._users(tensor_of(variable))
        if users == [tensor_of(self.subject)]:
            return self._direct(self.subject, variable, is_final)
        work = self._work(derivative(self.subject, variable))
        reached = ((user, at) for user in reversed(users) for at in reached_steps(self.system, user, variable))
        links = [self._link(user, variable, at) for user, at in reached]
        work.then(add(*(term for term, _ in links)), CHAIN_RULE if links else Phrase("derivative of a constant"))
        lemmas = [lemma for _, lemma in links]
        self._unshown += [lemma for lemma in lemmas if not _is_trivial(lemma)]
        results = {lemma.left: lemma.steps[-1].node for lemma in lemmas}
        reason, start = _citing(lemmas), len(work.steps)
        work.then(self._put_in(substituted(work.line, results), longest=0), reason)
        self.finish(work)
        is_direct = len(work.steps) == start + 1
        if work.attempt([Move(self._put_in(work.line), FROM_ABOVE)]):
            if is_direct:
                work.steps[start:] = [replace(as_one(work.steps[start:]), reason=reason)]
            self.finish(work)
        return self._cancelled(work).finish()

    def _in_full(self, found: Derivation) -> Derivation:
        """With the gradients that it cites put in, unless one is a δ or the result would be long."""
        cited = found.steps[-1].node.find("diff")
        if not cited or any(self.setting.is_layer(tensor_of(part.args[1])) for part in cited):
            return found
        work = self._work(found.left)
        work.steps = list(found.steps)
        whole = self._put_in(work.line, longest=2 * LONGEST, keeps_layers=False)
        if not whole.find("diff") and work.attempt([Move(whole, FROM_ABOVE)]):
            self.finish(work)
        return work.finish(notes=found.notes) if cost(work.line) <= LONGEST else found

    def _cancelled(self, work: Work) -> Work:
        """Write out a cited gradient that divides by what multiplies it here. Computed apart, they make 0 · ∞."""
        by = (tensor_of(part.args[1]) for part in work.line.find("diff"))
        cited = (self.gradients[tensor].steps[-1].node for tensor in by if tensor not in self.system.loops)
        if any(map(_poles, cited)):
            trial = self._work(work.left)
            trial.steps = list(work.steps)
            if trial.attempt([Move(self._put_in(work.line, longest=2 * LONGEST), FROM_ABOVE)]):
                self.finish(trial)
                if not _poles(trial.line) - _poles(work.line) and cost(trial.line) <= cost(work.line) + LONGEST / 2:
                    return trial
        return work

    def _link(self, user: Node, variable: Node, at: Places) -> tuple[Node, Derivation]:
        """The term of the chain rule for one use of a tensor, and the lemma for its direct derivative."""
        name, body = self.system.definitions[user]
        if name == self.subject:
            return self._direct_part(variable)
        # An entry reaches only those entries that share its index on an axis which the definition passes straight on.
        uses = [indices_of(used) for used in entries(body) if tensor_of(used) == tensor_of(variable)]
        bound = {total.args[1] for total in body.find(*BINDERS)}
        bound |= {k for part in body.find("inverse") for k in indices_of(part.args[0])[-2:]}
        shared = {
            indices_of(name).index(column[0]): k
            for k, column in zip(indices_of(variable), zip(*uses))
            if len(set(column)) == 1 and column[0] in indices_of(name) and column[0] not in bound
        }
        element = free_entry(self.system, name, indices_of(variable), shared | at)
        term = derivative(self.subject, element) * derivative(element, variable)
        for k in reversed(indices_of(element)):
            term = (
                term if k in (*indices_of(variable), *at.values()) else apply("sum", term, k, *self.setting.bounds(k))
            )
        return trim(term * brackets_for(at), deep=False), self._direct(element, variable)

    def _direct_part(self, variable: Node) -> tuple[Node, Derivation]:
        """The derivative of the subject's own terms in `variable`. Any other way in which they depend on it is cut."""
        tensor, body = tensor_of(variable), self.system.body(self.subject, indices_of(variable))
        own = add(*(term for term in terms(body) if moves_with(term, tensor)))
        lemma = self._direct(own, variable)
        defined = (name for name in own.find("name") if name in self.system.definitions and name != tensor)
        if held := [name for name in defined if tensor in self.system.sources(name)]:
            self.present.held[lemma.left] = tuple(held)
            reason = Phrase("{}, with {} held fixed", lemma.steps[0].reason, listed(held))
            first = replace(lemma.steps[0], reason=reason)
            lemma = replace(lemma, steps=(first, *lemma.steps[1:]))
        return lemma.left, lemma

    def _direct(self, function: Node, variable: Node, is_final: bool = False) -> Derivation:
        work, body = self._work(derivative(function, variable)), function
        if self.system.looks_into(function, variable):
            body = self.system.body(function, indices_of(variable))
            work.then(derivative(body, variable), Phrase("definition of {}", tensor_of(function)), minor=True)
        is_cut = work.attempt([one_term(work.line, work.scope)])
        pusher = EntryPusher(work.scope, self.system.letters, self.setting.singularities.is_nonzero)
        work_out(work, pusher=pusher, fewer=as_lectured)
        if is_symbol(function) and (is_cut or not is_final) and work.steps[1:]:  # the definition stands just above
            work.steps[:2] = [replace(as_one(work.steps[:2]), reason=work.steps[1].reason)]
        self.finish(work)
        if not is_final and work.steps and all(map(is_linear, work.steps)) and cost(work.line) <= 1:
            work.steps = [replace(as_one(work.steps), reason=work.steps[-1].reason)]
        # One term of a sum does not tell where the whole has a kink.
        has_kinks = body.find(*SWITCHES) and is_scalar(body) and not work.line.find("sum", "delta")
        notes = Kinks(work, _one_term(body, variable), variable).notes if has_kinks else []
        return work.finish(notes=tuple(notes))

    def _put_in(self, line: Node, longest: int = LONGEST, keeps_layers: bool = True) -> Node:
        """Write out the gradients that the line cites, except those that a reader would rather see by name."""

        in_sums = {tensor_of(part.args[1]) for total in line.find("sum") for part in total.find("diff")}

        def put(node: Node, around: tuple[Node, ...]) -> Node:
            if node.op == "sum":
                return trim(with_body(node, put(node.args[0], (*around, node.args[1]))), deep=False)
            if node.op != "diff":
                return substituted(node, {arg: put(arg, around) for arg in node.args}) if node.find("diff") else node
            tensor = tensor_of(node.args[1])
            if tensor in self.system.loops:
                return node
            lemma = self.gradients[tensor]
            result = lemma.steps[-1].node
            short = not result.find("sum") and cost(result.replace(dict.fromkeys(result.find("diff"), ZERO))) <= SHORT
            short |= tensor in in_sums and bool(result.find("delta")) and cost(result) <= LONGEST  # it will collapse
            is_citable = self.setting.is_named or self.setting.is_layer(tensor)
            is_layer = keeps_layers and is_citable and self.setting.is_weighted_sum(tensor)
            if is_layer and (tensor.value.stem in "zZ" or not short or result.find("diff")):
                return node
            nests = tensor in in_sums and result.find("sum") and longest <= LONGEST
            if not short and (nests or cost(result) > longest):
                return node
            moves = dict(zip(indices_of(lemma.left.args[1]), indices_of(node.args[1])))
            return self.system.moved(result, moves, around)

        return put(line, tuple(filter(is_index, free_indices(line))))


def _is_trivial(lemma: Derivation) -> bool:
    """Such as ∂a_j/∂w_ji = x_i, which is seen at once."""
    result = lemma.steps[-1].node
    return is_symbol(lemma.left.args[0]) and len(lemma.steps) == 1 and cost(result) <= 1 and not lemma.notes


def _citing(lemmas: list[Derivation]) -> Phrase:
    """The reason for putting the lemmas in. It states those that are not shown."""
    stated = [apply("==", lemma.left, lemma.steps[-1].node) for lemma in lemmas if _is_trivial(lemma)]
    return Phrase("from above, with {}", listed(stated)) if stated else FROM_ABOVE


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
