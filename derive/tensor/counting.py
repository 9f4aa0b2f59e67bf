"""How a formula counts, read from it as it was typed: the bounds of its sums, its computed indices and recurrences."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations

from derive.core.affine import Affine, as_affine
from derive.core.brackets import as_facts
from derive.core.errors import DeriveError
from derive.core.scope import INDEX_LETTERS
from derive.core.tree import (
    BINDERS,
    OPERATORS,
    Binder,
    Node,
    family,
    free_indices,
    index,
    is_letter,
    rational,
    reindex,
    scripts,
    symbol,
)
from derive.records import Formula
from derive.tensor.axes import places
from derive.write.plain import Speller

Ends = tuple[Affine, Affine]


def letters_in(name: Node) -> list[Node]:
    """Those of its scripts, and those that its computed scripts are made of."""
    return [letter for script in scripts(name) for letter in (script.find("name") if script.args else [script])]


class Counting:
    def __init__(self, formula: Formula) -> None:
        self.formula, self.defined = formula, formula.scope.definitions
        self.parts = [part for node in (formula.subject, *self.defined.values()) for part in node.walk()]
        self.names = [*self.defined, *(part for part in self.parts if part.op == "name")]
        self.binders = [Binder.of(part) for part in self.parts if part.op in ("sum", *OPERATORS[:3])]
        self.summed = {binder.variable for binder in self.binders}
        self.labels = {letter for letter, kind in formula.scope.kinds.items() if kind.is_label}

    @cached_property
    def initial(self) -> dict[Node, tuple[Node, int]]:
        """For each initial value, such as h_0: the h_t that it starts, and the place of t among its scripts."""
        given = [*self.defined, *self.formula.scope.kinds]
        return {
            name: (state, place)
            for state, place in self._states()
            for name in given
            if _differs_only_at(place, name, state) and self._is_fixed(scripts(name)[place], scripts(state)[place])
            if name in self.defined or scripts(state)[place] in self.summed
        }

    def _states(self) -> Iterator[tuple[Node, int]]:
        """Each h_t that is defined, where h_{t-1} is used."""
        shifted = [name for name in self.names if any(script.args for script in scripts(name))]
        for state in self.defined if shifted else ():
            for place, t in enumerate(scripts(state)):
                others = (scripts(name)[place] for name in shifted if _differs_only_at(place, name, state))
                if is_letter(t) and any(other.args and other.has(t) for other in others):
                    yield state, place

    def _is_fixed(self, script: Node, time: Node) -> bool:
        return as_affine(script) is not None and not any(map(script.has, (time, *self.summed)))

    @cached_property
    def times(self) -> set[Node]:
        """The letters that count the steps of a recurrence with an initial value."""
        return {scripts(state)[place] for state, place in self.initial.values()}

    @cached_property
    def stated(self) -> dict[Node, Ends]:
        """The ranges that assumptions such as 0 ≤ i < n give to indices."""
        found = (self.as_range(condition) for condition in self.formula.scope.conditions)
        return dict(filter(None, found))

    def as_range(self, condition: Node) -> tuple[Node, Ends] | None:
        letter = condition.args[0].args[-1] if condition.op == "and" and condition.args[0].args else condition
        if not (is_letter(letter) and any(letter in letters_in(name) for name in self.names)):
            return None
        if letter not in self.summed and not any(letter in scripts(name) for name in self.defined):
            return None
        k = index("", letter)
        match as_facts(condition.replace({letter: k})):
            case [low, high] if (low.coefficient(k).constant, high.coefficient(k).constant) == (1, -1):
                return letter, (-low.offset, high.offset)
        return None

    @cached_property
    def letters(self) -> set[Node]:
        """Those that are indices for certain."""
        return self.summed | self.times | set(self.stated)

    @cached_property
    def computed(self) -> list[Node]:
        """The scripts that are worked out from indices."""
        usual = {k for name in self.defined for k in name.value.below if str(k) in INDEX_LETTERS}
        usual = usual if self.defined else set(map(symbol, INDEX_LETTERS))
        usual -= self.labels
        found = [(script, name) for name in self.names for script in scripts(name) if script.args]
        return [
            script
            for script, name in found
            if any(map(script.has, self.letters)) or (script in name.value.below and any(map(script.has, usual)))
        ]

    @cached_property
    def ends(self) -> tuple[list[Affine], list[Affine]]:
        """The first values and the last values that are given, apart from those that hold an index."""
        pairs = [binder.domain for binder in self.binders if binder.domain]
        pairs += [(first.node(), last.node()) for first, last in self.stated.values()]
        firsts, lasts = (
            [end for pair in pairs if not any(map(pair[side].has, self.outer)) and (end := as_affine(pair[side]))]
            for side in (0, 1)
        )
        return list(dict.fromkeys(firsts)), list(dict.fromkeys(lasts))

    @cached_property
    def sizes(self) -> set[Node]:
        """The names in the bounds of sums, in shapes, and where a recurrence starts."""
        nodes = [end.node() for end in self.ends[1]]
        nodes += [size for shape in self.formula.scope.shapes.values() for size in shape]
        nodes += [scripts(name)[place] for name, (_, place) in self.initial.items()]
        return {name for node in nodes for name in node.find("name")}

    @cached_property
    def picks(self) -> dict[Node, list[Node]]:
        """For each name such as the k_0 beside Σ_{i=0}^K k_i: the scripts that pick an entry."""
        general = [name for name in self.names if name not in self.initial]
        indexed = {place for name in general for place in places(name, self._indices_of(name))}
        found: dict[Node, list[Node]] = {}
        for name in general:
            if name not in self.defined and name not in self.formula.scope.shapes:
                own = (script for place, script in enumerate(scripts(name)) if (family(name), place) in indexed)
                if chosen := [script for script in own if self._can_pick(script, name)]:
                    found[name] = chosen
        return found

    @cached_property
    def places(self) -> dict[Node, list[Node]]:
        """The scripts that are picks, or say where an initial value stands."""
        return self.picks | {name: [scripts(name)[place]] for name, (_, place) in self.initial.items()}

    def _indices_of(self, name: Node) -> list[Node]:
        usual = INDEX_LETTERS if name in self.defined and self.summed else ()
        moved = [*self.computed, *(end for ends in self.moving for end in ends)] if name in self.defined else []
        certain = {*self.letters, *self.computed, *(k for part in moved for k in part.find("name") if k in self.outer)}
        return [k for k in scripts(name) if k in certain or str(k) in usual]

    def _can_pick(self, script: Node, name: Node) -> bool:
        on_left = (k for other in self.defined if other not in self.initial for k in scripts(other) if is_letter(k))
        if as_affine(script) is None or any(map(script.has, (*self.letters, *on_left))):
            return False
        is_state = any(family(name) == family(state) for state, _ in self._states())
        if script.find("name"):
            return all(k in self.sizes or (is_state and str(k).isupper()) for k in script.find("name"))
        # The β_0 of β_0 + Σ_{j=1}^p β_j x_j is an input of its own.
        kin = (other for other in self.names if family(other) == family(name))
        is_sequence = any(other in self.defined or set(scripts(other)) & set(self.computed) for other in kin)
        return rational(script) != 0 or is_sequence or any(first.constant == 0 for first in self.ends[0])

    @cached_property
    def is_computed(self) -> bool:
        """Whether an index may run over another range than the axis that it stands on."""
        firsts, lasts = self.ends
        shifted = any((a - b).constant is not None and a.constant is None for a, b in combinations(lasts, 2))
        has_windows = any(len(ends) == 2 for ends in self.moving)
        from_one = set(firsts) <= {Affine.of(1)}
        differ = len(firsts) > 1 or shifted or has_windows or (self.moving and not from_one)
        return bool(self.computed or self.picks or self.initial or differ)

    @cached_property
    def moving(self) -> list[list[Node]]:
        """For each sum whose bounds depend on an index, those bounds."""
        found = ([end for end in binder.domain if any(map(end.has, self.outer))] for binder in self.binders)
        return list(filter(None, found))

    @cached_property
    def outer(self) -> set[Node]:
        """The letters that are indices in the bound of a sum. The n of ℓ_n = Σ_{i=1}^n is a size."""
        on_left = ((k, body) for name, body in self.defined.items() for k in scripts(name) if is_letter(k))
        return self.letters | {k for k, body in on_left if str(k) in (*INDEX_LETTERS, "t") or k in free_indices(body)}

    @cached_property
    def origin(self) -> int | None:
        """Where an index with no bounds starts, if the formula shows that. A kernel's own index says least."""
        moved = {letter for script in self.computed for letter in script.find("name")}

        def rank(binder: Binder) -> tuple[bool, bool]:
            held = [script for name in binder.body.find("name") for script in scripts(name) if script in self.computed]
            inner = {part.args[1] for part in binder.body.find(*BINDERS)}
            is_kernel = any(script.has(binder.variable) and inner.isdisjoint(script.walk()) for script in held)
            return binder.variable not in moved, is_kernel

        starts = (rational(scripts(name)[place]) for name, (_, place) in self.initial.items())
        ranked: list[tuple[tuple[bool, bool], Fraction | None]] = [
            ((False, True), min(start + 1, Fraction(1))) for start in starts if start is not None
        ]
        ranked += [(rank(binder), rational(binder.domain[0])) for binder in self.binders if binder.domain]
        found = [rational(first.node()) for first, _ in self.stated.values()]
        found += [first for _, first in sorted(ranked, key=lambda pair: pair[0])]
        picked = {rational(script) for own in self.picks.values() for script in own}
        found += [first for first in map(Fraction, (0, 1)) if first in picked]
        return next((int(first) for first in found if first in (0, 1)), None)

    @property
    def first(self) -> int:
        """The origin. Where nothing shows it, kernels are counted from 0, and all else from 1."""
        has_kernels = any(len(self.outer.intersection(script.walk())) > 1 for script in self.computed)
        return int(not has_kernels) if self.origin is None else self.origin

    def normalised(self) -> Formula:
        """The same formula, and the very same object if nothing in it is to be put another way."""
        return Counting(self._with_numbers())._from_this_step()

    def _from_this_step(self) -> Formula:
        """x_{t+1} = f(x_t) as x_t = f(x_{t-1}), if that has an initial value or its steps are summed."""
        definitions, subject, times = {}, self.formula.subject, set()
        for name, body in self.defined.items():
            shifts = [(t, script) for script in scripts(name) if script.args for t in script.find("name")]
            moves = {}
            for t, script in shifts:
                if str(t).islower() and (value := as_affine(script)) and (lag := (value - t).constant):
                    moves[t] = (Affine.of(t) - lag).node()
            moved = _shifted(name, moves)
            definitions[moved], subject = _shifted(body, moves), moved if subject == name else subject
            times |= set(moves)
        if not times or len(definitions) < len(self.defined):
            return self.formula
        found = replace(self.formula, subject=subject, scope=replace(self.formula.scope, definitions=definitions))
        if not times <= Counting(found).letters:
            return self.formula
        self._check_steps([name for name, moved in zip(self.defined, definitions) if name != moved], times)
        return found

    def _check_steps(self, ahead: list[Node], times: set[Node]) -> None:
        """Beside x_{t+1} = f(u_t), a u_t = g(x_t) would need a step that the others lack."""
        others = {family(k): body for k, body in self.defined.items() if k not in ahead and times & {*scripts(k)}}
        reached = {family(used) for name in ahead for used in self.defined[name].find("name")} & others.keys()
        for _ in others:
            reached |= {family(used) for own in reached & others.keys() for used in others[own].find("name")}
        if name := next((name for name in ahead if family(name) in reached), None):
            raise DeriveError(
                f"{Speller()(name)} is defined a step ahead of the rest of its recurrence; define each at one step, "
                "as in u_t = K x_{t-1}; x_t = A x_{t-1} + B u_t"
            )

    def _with_numbers(self) -> Formula:
        """After s = 2, the 2 stands for s, if a computed index holds that."""
        numbers = {name: body for name, body in self.defined.items() if body.op == "number" and not scripts(name)}
        used = [*self.computed, *(end for binder in self.binders for end in binder.domain)]
        moves = {name: body for name, body in numbers.items() if any(part.has(name) for part in used)}
        if not (moves and self.computed):
            return self.formula
        scope = self.formula.scope
        definitions = {reindex(k, moves): reindex(body, moves) for k, body in self.defined.items() if k not in moves}
        kinds = {
            name: replace(kind, shape=kind.shape and tuple(reindex(size, moves) for size in kind.shape))
            for name, kind in scope.kinds.items()
        }
        scope = replace(scope, definitions=definitions, kinds=kinds)
        return replace(self.formula, subject=reindex(self.formula.subject, moves), scope=scope)


def _shifted(node: Node, moves: dict[Node, Node]) -> Node:
    """With its scripts in their simplest form: t for t - 1 + 1."""

    def simplest(script: Node) -> Node:
        return value.node() if script.args and (value := as_affine(script)) else script

    node = reindex(node, moves) if moves else node
    changes = {
        name: replace(
            name.value, below=tuple(map(simplest, name.value.below)), above=tuple(map(simplest, name.value.above))
        )
        for name in node.find("name")
        if moves
    }
    return node.replace({name: Node("name", value=value) for name, value in changes.items()})


def _differs_only_at(place: int, name: Node, state: Node) -> bool:
    """Apart from the letters of their other indices."""
    if family(name) != family(state) or scripts(name)[place] == scripts(state)[place]:
        return False
    pairs = (pair for other, pair in enumerate(zip(scripts(name), scripts(state))) if other != place)
    return all(a == b or (is_letter(b) and str(b).islower() and bool(a.find("name"))) for a, b in pairs)
