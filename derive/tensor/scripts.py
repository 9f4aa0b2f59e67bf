"""Which scripts are indices. Each such letter becomes an index with a size, which may not be known yet."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from derive.core.affine import Affine, as_affine, ends_of, placed, span
from derive.core.alphabet import SET, SIGNS
from derive.core.brackets import bracket
from derive.core.errors import DeriveError
from derive.core.scope import INDEX_LETTERS
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    ONE,
    SYMBOLS,
    TRUE,
    ZERO,
    Binder,
    Node,
    apply,
    as_entry,
    cases,
    family,
    free_indices,
    free_names,
    index,
    indices_of,
    is_index,
    is_letter,
    is_symbol,
    rational,
    reindex,
    scripts,
    size_of,
    symbol,
    tensor_of,
)
from derive.records import Formula
from derive.tensor.axes import Sizes, places
from derive.tensor.counting import Counting, letters_in
from derive.write.plain import Speller

# A longer range that is given in numbers is treated as one of any length. A kernel's length must stay exact.
LONGEST_LITERAL, LONGEST_KERNEL = 6, 16

Bound = dict[Node, Node]  # letter as written: index


class Scripts:
    def __init__(self, source: Formula, sizes: Sizes, has_matrices: bool) -> None:
        self.source, self.sizes, self.has_matrices, self.counting = source, sizes, has_matrices, Counting(source)
        used = {name for node in (source.subject, *source.scope.definitions.values()) for name in node.find("name")}
        # A function that is only called has been written out, and its parameters have no shape of their own.
        self.given = {k: body for k, body in source.scope.definitions.items() if k in used or not k.value.parameters}
        nodes = [source.subject, *self.given, *self.given.values(), *source.scope.conditions]
        self.names = [name for node in nodes for name in node.find("name")]
        self.summed = {total.args[1] for node in nodes for total in node.find(*BINDERS)} | self.counting.letters
        self.families = {family(name) for name in self.names if self.summed.intersection(letters_in(name))}
        self.places = {place for name in self.names for place in places(name, self.summed)}
        # The B of μ_B is a label if any definition has it on the right alone.
        loose = [k for name, body in self.given.items() for k in free_indices(body) if k not in scripts(name)]
        loose += free_indices(source.subject) if source.subject.find(*BINDERS) else []
        self.labels = {k for k in loose if k not in self.summed and (has_matrices or str(k) not in INDEX_LETTERS)}
        # So it is if a definition has it on the left alone, or else μ_B would be a new input where B is an index.
        idle = (k for name in used & set(self.given) for k in name.value.below if not _mentions(self.given[name], k))
        self.labels |= {k for k in idle if is_letter(k) and k not in self.summed}
        self.labels |= self.counting.labels
        initial = {name: self.given[name] for name in self.counting.initial if name in self.given}
        self.constants = {name: ZERO if body.op == "zeros" else body for name, body in initial.items()}
        self.constants = {name: body for name, body in self.constants.items() if rational(body) is not None}
        self.starts: dict[Node, Affine] = {}  # the first value that an index must turn out to have

    # Letters

    def could_index(self, letter: Node, body: Node) -> bool:
        """An index, not a label such as the q of W_q or the l of W^(l)."""
        if letter in self.summed:
            return any(letter in letters_in(name) for name in body.find("name"))
        if letter in self.counting.labels:
            return False
        if any(letter in name.value.below and not _mentions(self.given[name], letter) for name in self._defined(body)):
            return False
        held = (script for name in body.find("name") for script in scripts(name) if script in self.counting.computed)
        if str(letter) in INDEX_LETTERS and not self.has_matrices and any(script.has(letter) for script in held):
            return True
        holders = self._holders(letter, body)
        holders = [name for name in holders if letter in name.value.below and name not in self.source.scope.shapes]
        # Among matrices, x_i may be just one vector's name.
        wholes = (Node("name", value=replace(name.value, below=())) for name in holders)
        of_whole = any(whole in self.given or whole in self.source.scope.shapes for whole in wholes)
        usual = str(letter) in INDEX_LETTERS and (of_whole or not self.has_matrices)
        repeats = len(holders) > 1 and str(letter).islower()  # in W_ab x_b a sum may be missing
        if (usual and holders) or (repeats and self.families.intersection(map(family, holders))):
            return is_letter(letter)
        return is_letter(letter) and any(places(name, [letter]) <= self.places for name in holders)

    def definition(self, name: Node, body: Node) -> tuple[Node, Node]:
        """A definition with its letters as indices. A name in it may still stand for a whole vector, as x_n does."""
        tested = [k for test in body.find(*COMPARISONS) for k in test.args if k in name.value.below and is_letter(k)]
        moved = [script for used in body.find("name") for script in scripts(used) if script in self.counting.computed]
        moved += [
            end for part in body.find(*BINDERS) for end in part.args[2:] if any(map(end.has, self.counting.outer))
        ]
        tested += [k for k in scripts(name) if is_letter(k) and any(part.has(k) for part in moved)]
        tested += [k for k in free_names(body) if k in self.summed]
        on_left = [
            k
            for k in name.value.below
            if is_letter(k) and k not in self.labels
            if not self.has_matrices or family(name) in self.families or str(k) in INDEX_LETTERS
        ]
        free = [k for k in free_indices(body) if self.could_index(k, body) or (k in on_left and self._is_free(k, body))]
        bound = self.unknown(k for k in scripts(name) if k in (*free, *tested))
        if stray := [k for k in free if k not in bound]:
            raise DeriveError(
                f"in the definition of {name.value}, the index {stray[0]} is not summed, and is not on the left"
            )
        if len(set(bound)) != sum(k in bound for k in scripts(name)):
            raise DeriveError(f"{name.value} repeats an index, so it defines only a diagonal")
        return self.entry(name, bound), self.typed(body, bound)

    def _defined(self, body: Node) -> list[Node]:
        return [name for name in body.find("name") if name in self.given]

    def _is_free(self, letter: Node, body: Node) -> bool:
        """Not so where it only labels names that were given shapes, as the i of W_i does."""
        return any(name not in self.source.scope.shapes for name in self._holders(letter, body))

    def _holders(self, letter: Node, body: Node) -> list[Node]:
        """The names with this script, but for those in which it is a place, as the T of h_T is."""
        names = (name for name in body.find("name") if letter in scripts(name))
        return [name for name in names if letter not in self.counting.places.get(name, ())]

    def unknown(self, letters: Iterable[Node]) -> Bound:
        """A size is known here only if an assumption states the letter's range."""
        stated = self.counting.stated
        return {
            k: index(k.value.stem, self._range(*stated[k]) if k in stated else self.sizes.unknown()) for k in letters
        }

    def typed(self, node: Node, bound: Bound) -> Node:
        if node.op == "name":
            return bound.get(node) or self.constants.get(node) or self.entry(node, bound)
        if node.op == "call" and bound.keys() & {*node.value[0].below, *node.value[0].above}:
            raise DeriveError(f"{Speller()(node)} would be a different function for each index; write * for a product")
        if node.op in BINDERS:
            return self._binder(Binder.of(node), bound)
        node = node.map(lambda arg: self.typed(arg, bound))
        if node.op in COMPARISONS and all(map(is_index, node.args)):
            self._alike(node.args[0], node.args[1], f"the indices of {Speller()(node)} run to {{}} and to {{}}")
        return node

    def _alike(self, i: Node, j: Node, clash: str) -> None:
        """Indices that are compared run over one range, unless each has its own."""
        if (
            is_index(i)
            and is_index(j)
            and (not self.counting.is_computed or self.sizes.may_match(size_of(i), size_of(j)))
        ):
            self.sizes.match(size_of(i), size_of(j), clash)

    def entry(self, name: Node, bound: Bound) -> Node:
        def typed_script(script: Node) -> Node:
            if script not in self.counting.picks.get(name, ()) and not (script.args and any(map(script.has, bound))):
                return bound.get(script, script)
            if (value := as_affine(script.replace(bound))) is None or any(map(scripts, script.find("name"))):
                raise DeriveError(
                    f"{Speller()(name)} has the index {Speller()(script)}; an index is a sum of indices with whole "
                    "coefficients, as 2i + k - 1 is"
                )
            return placed(value, self.sizes.unknown())

        below, above = (tuple(map(typed_script, part)) for part in (name.value.below, name.value.above))
        typed = as_entry(replace(name.value, below=below, above=above))
        is_own = any(other.value.stem == "delta" for other in (*self.given, *self.source.scope.shapes))
        if tensor_of(typed) != symbol("delta") or len(pair := indices_of(typed)) != 2 or is_own:
            return typed
        self._alike(pair[0], pair[1], f"the indices of {name.value} run to {{}} and to {{}}")
        return Node("delta", pair)

    # Ranges

    def size(self, size: Node) -> Node:
        """The range of an axis of this length. It is that of a sum with as many terms, if there is one."""
        if (count := as_affine(size)) is None or (count.constant is not None and count.constant < 1):
            raise DeriveError(f"a size is a name or a whole number, not {Speller()(size)}")
        given = ([as_affine(end) for end in binder.domain] for binder in self.counting.binders if binder.domain)
        firsts = [
            first for first, last in given if first and last and last - first + 1 == count and first.constant in (0, 1)
        ]
        origin = self.counting.first if self.counting.is_computed else 1
        first = max(firsts, key=lambda first: first.constant or 0, default=Affine.of(origin))
        return self._range(first, first + count - 1, is_stated=False)

    def _range(self, first: Affine, last: Affine, is_stated: bool = True) -> Node:
        count = (last - first + 1).constant
        if count is not None and count < 1:
            raise DeriveError(f"a sum from {Speller()(first.node())} to {Speller()(last.node())} has no terms")
        if count and count > (LONGEST_KERNEL if self.counting.is_computed else LONGEST_LITERAL):
            last = first + symbol(str(count)) - 1
        if is_stated:
            self.sizes.stated.add(span(first, last))
        return span(first, last)

    def _binder(self, binder: Binder, bound: Bound) -> Node:
        op, body, letter, domain = binder[:4]
        if not domain:
            (k,) = self.unknown([letter]).values()
            return Node(op, (self.typed(body, {**bound, letter: k}), k))
        first, last = (as_affine(end.replace(bound)) for end in domain)
        is_ragged = any(k in bound for end in domain for name in end.find("name") for k in letters_in(name))
        if first is None or last is None or is_ragged:
            raise DeriveError(f"the bounds of {letter} must be made of whole numbers, sizes and indices, as n - 1 is")
        if not (first.indices or last.indices):
            k = index(letter.value.stem, self._range(first, last))
            return Node(op, (self.typed(body, {**bound, letter: k}), k, *domain))
        if not (last - first).indices:  # a window, whose index counts from the start of that
            start = (first - first.offset).node().replace({k: own for own, k in bound.items()})
            window = Binder(
                op, reindex(body, {letter: start + letter}), letter, (first.offset.node(), last.offset.node())
            )
            return self._binder(window, bound)
        if not first.indices and (last - last.offset).node().op == "neg":  # from 0 to T - t is from t to T
            start = (last.offset - last).node().replace({k: own for own, k in bound.items()})
            ends = start + domain[0], last.offset.node()
            return self._binder(Binder(op, reindex(body, {letter: letter - start}), letter, ends), bound)
        return self._triangular(binder, first, last, bound)

    def _triangular(self, binder: Binder, first: Affine, last: Affine, bound: Bound) -> Node:
        """A sum from i + 1, or up to i, is one over all j that keeps j > i, or j ≤ i."""
        op, body, letter = binder[:3]
        edge, side = (first, -1) if first.indices else (last, 1)
        outer, shift = edge.indices[0], (edge - edge.indices[0]).constant
        if op not in ("sum", "prod") or (first.indices and last.indices) or shift is None or shift * side > 0:
            raise DeriveError(
                f"the range of {letter} may depend on an index i only as in j ≤ i, j > i or i ≤ j ≤ i + 2"
            )
        if self.sizes(size_of(outer)).op == "unknown" and side < 0:
            self.sizes.match(size_of(outer), self._range(Affine.of(self.counting.first), last), "")
        if (size := self.sizes(size_of(outer))).op == "unknown":
            self.starts[size] = first
        else:
            size = self._range(ends_of(size)[0], last) if side < 0 else self._range(first, ends_of(size)[1])
        k = index(letter.value.stem, size)
        strict = {(-1, 1): ">", (1, -1): "<"}.get((side, shift))
        test = apply(strict, k, outer) if strict else apply(">=" if side < 0 else "<=", k, edge.node())
        term = self.typed(body, {**bound, letter: k})
        term = bracket(test) * term if op == "sum" else cases((term, test), (ONE, TRUE))
        return Node(op, (term, k, *(end.node() for end in (ends_of(size) if side < 0 else ()))))

    # Recurrences

    def _initial_of(self, tensor: Node) -> Iterator[tuple[Node, Node, int]]:
        for name, (state, place) in self.counting.initial.items():
            if tensor_of(self.definition(state, self.given[state])[0]) == tensor:
                yield name, state, place

    def initial_places(self, tensor: Node) -> list[Affine]:
        """The 0 of h_0, for the tensor h."""
        return [Affine.of(scripts(name)[place]) for name, _, place in self._initial_of(tensor)]

    @property
    def constant_tensors(self) -> dict[Node, Node]:
        """h_{0,i} = 0 says that the tensor h_0 is 0."""
        found = {}
        for name, value in self.constants.items():
            state, place = self.counting.initial[name]
            own = scripts(self.definition(state, self.given[state])[0])
            letters = [k for other, k in enumerate(scripts(name)) if other != place and is_index(own[other])]
            found[tensor_of(self.entry(name, self.unknown(letters)))] = value
        return found

    # What is refused

    def check(self, typed: dict[Node, Node]) -> None:
        """Refuse what would be taken for something else: y_a for a new input, or a subset for a whole axis."""
        defined = {family(name) for name in typed if len(indices_of(name)) == len(scripts(name))}
        indexed = self.families | defined
        entered = {family(name) for body in typed.values() for name in body.find("entry")}
        indexed |= {family(name) for name in typed if set(map(str, scripts(name))) & set(INDEX_LETTERS)} & entered
        for part in (part for pair in typed.items() for node in pair for part in node.walk(closed=SYMBOLS)):
            if part.op == "name" and part.value.below and family(part) in indexed:
                is_apart = part.value.below == (ZERO,) or str(part.value.below[0]) in SIGNS  # β_0 + Σ β_j x_j
                if not (is_apart or part in self.source.scope.shapes or part in self.counting.initial):
                    raise DeriveError(f"{part.value} picks one entry of {part.value.stem}; use a letter for its index")
            size = self.sizes(size_of(part.args[1])) if part.op in BINDERS and not part.args[2:] else ONE
            if size.op == "name" and size.value.brackets == SET:
                raise DeriveError(f"one sum runs over {size.value} and another may run over more; use a mask")
        for size, first in self.starts.items():
            if ends_of(self.sizes(size))[0] != first:
                raise DeriveError(f"a sum runs from {first.node()} up to an index that starts elsewhere; use a bracket")
        for k in (k for body in typed.values() for k in _as_numbers(self.sizes.resolved(body))):
            if self.sizes(size_of(k)) not in self.sizes.stated:
                raise DeriveError(
                    f"the index {k} is used as a number, and may count from 0 or from 1; give its sum bounds, "
                    f'or assume "0 <= {k} < n"'
                )


def _mentions(body: Node, letter: Node) -> bool:
    return body.has(letter) or any(letter in letters_in(name) for name in body.find("name"))


def _as_numbers(node: Node) -> Iterator[Node]:
    """The indices whose values matter. In j > i and in γ^(j - i), only their difference does."""
    if node.op in ("entry", "delta") or (node.op == "==" and is_index(node.args[1]) and is_symbol(node.args[0])):
        return  # a label is a place
    if value := as_affine(node.args[0] - node.args[1] if node.op in COMPARISONS else node):
        slope = sum(map(value.coefficient, value.indices), Affine.of(0))
        if slope.terms or (len({size_of(k) for k in value.indices}) > 1 and node.op not in COMPARISONS):
            yield from value.indices
    else:
        for arg in node.args[:1] if node.op in BINDERS else node.args:
            yield from _as_numbers(arg)
