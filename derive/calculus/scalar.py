"""The derivative of a scalar formula, from its first line to its textbook form."""

from collections.abc import Iterator
from dataclasses import replace

from derive.calculus.cost import cost
from derive.calculus.economy import as_one, is_linear
from derive.calculus.kinks import Kinks
from derive.calculus.naming import folded, with_names
from derive.calculus.prepare import work_out
from derive.calculus.textbook import polish
from derive.calculus.work import Work, substituted
from derive.core.alphabet import unused_stem
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import Node, add, derivative, free_names, mul, symbol
from derive.records import Derivation, Formula, Step
from derive.rules.calculus import CHAIN_RULE
from derive.write.blocks import Phrase

LONGEST_COPIED = 24
MOST_POLISHED = 30  # definitions; with more, the search for the neatest form of each lemma takes too long
MAX_LINKS = 24  # of one use of the chain rule; the rest of a longer chain is a lemma
_ORDINALS = {1: "first", 2: "second", 3: "third"}


def differentiate(formula: Formula, variables: list[Node]) -> Derivation:
    """By each of `variables` in turn. Each order is a lemma of the next."""
    engine = _Engine(formula, tuple(variables))
    if Work(formula, formula.subject, domain=formula.subject).prover.is_empty():
        where = "anywhere under these assumptions" if formula.scope.conditions else "anywhere"
        raise DeriveError(f"the formula has no real value {where}")
    left, function = formula.subject, formula.subject
    orders: list[Derivation] = []
    for order, x in enumerate(variables):
        left = derivative(left, x)
        work = engine.work(left)
        if orders:
            work.quote(orders[-1])
            words = f"the {_ORDINALS[order]} derivative, above" if order in _ORDINALS else "the derivative above"
            work.then(derivative(orders[-1].steps[-1].node, x), Phrase(words))
        elif formula.subject not in formula.scope.definitions:
            work.start(Phrase("as given"))
        known = len(engine.lemmas)
        engine.derive(work, x, from_scratch=not orders)
        kinks = Kinks(work, function, x)
        notes, everywhere = kinks.notes, kinks.everywhere
        if order == len(variables) - 1:
            engine.fold(work, formula.subject)
        orders.append(
            work.finish(lemmas=tuple(engine.lemmas.values())[known:], notes=tuple(notes), everywhere=everywhere)
        )
        function = everywhere or work.line
    last = orders.pop()
    steps = (*last.steps[:-1], engine.self_contained(last.steps[-1]))
    return replace(last, steps=steps, lemmas=(*orders, *last.lemmas))


class _Engine:
    def __init__(self, formula: Formula, moving: tuple[Node, ...]) -> None:
        self.formula, self.scope, self.moving = formula, formula.scope, moving
        self.lemmas: dict[Node, Derivation] = {}
        # Where a weight is shared, copying each lemma into the next would double the length at every layer.
        self.cited: dict[Node, Node] = {}
        self._polish = polish if len(self.scope.definitions) <= MOST_POLISHED else Work.simplify

    def work(self, left: Node) -> Work:
        moving = (*self.moving, *left.args[1:])
        return Work(self.formula, left, domain=self.formula.subject, moving=moving)

    def derive(self, work: Work, x: Node, from_scratch: bool = False) -> None:
        """Work out the line, and on the way each lemma that it asks for. A stack does it, as chains may be long."""
        waiting = [self._steps(work, x, from_scratch)]
        while waiting:
            if (left := next(waiting[-1], None)) is None:
                waiting.pop()
            elif left not in self.lemmas:
                waiting.append(self._lemma(left))

    def _steps(self, work: Work, x: Node, from_scratch: bool = False) -> Iterator[Node]:
        """Take the line's own derivatives, then put in those of the names that it uses. Yields each that it needs."""
        body = work.line.args[0]
        if body == x or body not in self.scope.definitions or not self._carrier(body, x):
            self._directly(work, from_scratch)
        is_chained = False
        while quoted := [part for part in work.line.find("diff") if self._is_defined(part.args[0])]:
            if not is_chained:
                chains = {part: chain for part in quoted if (chain := self._chain(*part.args)) != part}
                if is_chained := bool(chains):
                    work.then(substituted(work.line, chains), CHAIN_RULE)
                    continue
            is_chained = False
            yield from quoted
            for part in quoted:
                work.quote(self.lemmas[part])
            results = {part: self.lemmas[part].steps[-1].node for part in quoted if part not in self.cited}
            if not results:
                return
            work.then(substituted(work.line, results), Phrase("from above"))
            self._polish(work)
            if all(part in self.cited for part in work.line.find("diff")):
                return
        if work.line.find("diff"):
            self._directly(work)

    def _is_defined(self, node: Node) -> bool:
        return node.op == "name" and self.scope.body(node) is not None

    def _carrier(self, name: Node, x: Node) -> Node | None:
        """The one name through which `name` depends on x, if there is just one."""
        used = [other for other in self.scope.uses(name) if self.scope.depends(other, x)]
        is_one = len(used) == 1 and used[0] not in (x, name) and self.scope.depends(name, x)
        return used[0] if is_one else None

    def _chain(self, name: Node, x: Node) -> Node:
        links: list[Node] = []
        while len(links) < MAX_LINKS and (carrier := self._carrier(name, x)):
            links.append(derivative(name, carrier))
            name = carrier
        return mul(*links, derivative(name, x))

    def _lemma(self, left: Node) -> Iterator[Node]:
        work = self.work(left)
        yield from self._steps(work, left.args[1])
        self.fold(work, left.args[0])
        if work.quoted and (cost(work.line) > LONGEST_COPIED or work.line.find("diff")) and len(self.moving) == 1:
            self.cited[left] = work.line
        if work.steps[1:] and all(map(is_linear, work.steps)) and not work.quoted:  # it is seen at once
            work.steps = [replace(as_one(work.steps), reason=work.steps[1].reason)]
        self.lemmas[left] = work.finish()

    def _directly(self, work: Work, from_scratch: bool = False) -> None:
        if work.line.op == "diff":
            name, x = work.line.args
            if name != x and name.op == "name" and (body := self.scope.body(name)):
                work.then(derivative(body, x), Phrase("definition of {}", name), minor=not from_scratch)
        work_out(work, from_scratch)
        self._polish(work)

    def fold(self, work: Work, name: Node) -> None:
        """Give the result in `name`, and in the names that it uses, where that is shorter."""
        for used in self.scope.names(name)[-8:]:
            body = self.scope.body(used)
            if not (body and body.args):
                continue
            own = self.scope.uses(used)
            if own and not set(own) & set(free_names(work.line)):
                continue
            for form in dict.fromkeys([with_names(body), body]):
                if (move := folded(work.line, used, form)) and work.attempt([move]):
                    break

    def self_contained(self, step: Step) -> Step:
        """The step with a meaning that needs no lemma: each one that it cites becomes a definition."""
        formula = self._with_named_functions()
        stem = unused_stem(
            {name.value.stem for name in self.scope.names(add(formula.subject, *self.scope.definitions))}, *"gsr"
        )
        names = {left: symbol(stem, k) for k, left in enumerate(self.cited, 1)}
        slopes = {names[left]: line.replace(names) for left, line in self.cited.items()}
        scope = replace(formula.scope, definitions={**formula.scope.definitions, **slopes})
        return replace(
            step, formula=replace(formula, scope=scope) if slopes else formula, meaning=step.node.replace(names)
        )

    def _with_named_functions(self) -> Formula:
        """So that y(1 - y), written out, is σ(x)(1 - σ(x)) even if y was given as a fraction."""
        definitions = {name: with_names(body) for name, body in self.scope.definitions.items()}
        if definitions == self.scope.definitions or not all(
            Work(self.formula, name).prover.equal(self.scope.definitions[name], body)
            for name, body in definitions.items()
        ):
            return self.formula
        return replace(self.formula, scope=Scope(definitions, self.scope.conditions))
