"""A formula in index or matrix notation, restated so that every index knows its size."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from derive.calculus.product import Product
from derive.calculus.tidy import trim
from derive.core.alphabet import SET, SIGNS, unused_stem
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.kinds import FUNCTION, Kind
from derive.core.scope import INDEX_LETTERS, Scope
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    ONE,
    SYMBOLS,
    ZERO,
    Name,
    Node,
    as_entry,
    entries,
    entry,
    family,
    first_index,
    free_indices,
    free_names,
    index,
    indices_of,
    is_index,
    is_letter,
    is_symbol,
    number,
    rational,
    scripts,
    size_of,
    subscripted,
    symbol,
    tensor_of,
)
from derive.read.conventions import ACTIVATIONS, is_bold
from derive.records import Formula
from derive.tensor.axes import Letters, Sizes, places
from derive.tensor.components import Translator
from derive.tensor.ranks import Ranks
from derive.tensor.senses import matrix_functions, read_bars
from derive.tensor.structures import structured
from derive.write.plain import Speller

LARGEST_LITERAL = 6  # a larger size that is given as a number is treated as any size
_COUNTS = ("n", "N", "m", "M", "B", "d", "D")

Bound = dict[Node, Node]  # letter as written: index


class ShapeInference:
    def __init__(self, source: Formula, has_matrices: bool) -> None:
        self.source, self.sizes, self.has_matrices = source, Sizes(), has_matrices
        used = {name for node in (source.subject, *source.scope.definitions.values()) for name in node.find("name")}
        # A function that is only called has been written out, and its parameters have no shape of their own.
        self.given = {k: body for k, body in source.scope.definitions.items() if k in used or not k.value.parameters}
        nodes = [source.subject, *self.given, *self.given.values(), *source.scope.conditions]
        names = [name for node in nodes for name in node.find("name")]
        self.summed = {total.args[1] for node in nodes for total in node.find(*BINDERS)}
        self.stems = {name.value.stem for name in names if name not in self.summed}
        labels = {part.value.stem for name in names for script in name.value.above for part in script.find("name")}
        if has_matrices:  # the i of a vector q_i is no letter for its entries
            below = {part for name in names for script in name.value.below for part in script.find("name")}
            labels |= {part.value.stem for part in below - self.summed}
        self.letters = Letters(
            {*self.stems, *labels, *(str(size.value) for shape in source.scope.shapes.values() for size in shape)}
        )
        self.families = {family(name) for name in names if self.summed.intersection(scripts(name))}
        self.places = {place for name in names for place in places(name, self.summed)}
        # The B of μ_B is a label if any definition has it on the right alone.
        loose = [k for name, body in self.given.items() for k in free_indices(body) if k not in scripts(name)]
        loose += free_indices(source.subject) if source.subject.find(*BINDERS) else []
        self.labels = {k for k in loose if k not in self.summed and (has_matrices or str(k) not in INDEX_LETTERS)}
        self.from_zero = any(total.args[2:3] == (ZERO,) for node in nodes for total in node.find(*BINDERS))
        self.shapes: dict[Node, tuple[Node, ...]] = {}
        for name, shape in source.scope.shapes.items():  # x_i: d gives x two axes
            row = self._entry(name, self._unknown(k for k in scripts(name) if k in self.summed))
            self.shapes[tensor_of(row)] = (*map(size_of, indices_of(row)), *map(self._size, shape))
        self.definitions: dict[Node, Node] = {}
        self.firsts: dict[Node, int] = {}  # for the axes that are counted from 0
        self.doubtful: set[Node] = set()
        self.names: dict[Node, Node] = {}  # for parts that the author left without one

    def formula(self) -> Formula:
        subject = self.source.subject
        if subject not in self.given:
            free = [k for k in free_indices(subject) if self._could_index(k, subject)]
            self.given[subject := subscripted(self._fresh("y" if free else "L"), free)] = self.source.subject
        typed = {name: self._bound(name, body) for name, body in self.given.items()}
        ordered = dict(_in_order(list(typed.values())))
        squares = structured(self.source.scope.kinds, [*ordered, *ordered.values()])
        if self.has_matrices:
            self._take_ranks(ordered, {tensor: square.rank for tensor, square in squares.items()})
        for tensor, square in squares.items():
            self._take_shape(tensor, square.rank, is_square=True)
        subject = {name: self._define(name, body) for name, body in ordered.items()}[typed[subject][0]]
        conditions = [self._condition(condition) for condition in self.source.scope.conditions]
        self._name_sizes()
        self._check(ordered)
        definitions = {self._final(name): self._final(body) for name, body in self.definitions.items()}
        shapes = {name: tuple(map(self.sizes, shape)) for name, shape in self.shapes.items()}
        shapes = {name: shape for name, shape in shapes.items() if all(size.op != "unknown" for size in shape)}
        sizes = (size for shape in shapes.values() for size in shape)
        if both := next((size for size in sizes if shapes.get(size) or definitions.get(size, ONE).find("name")), None):
            raise DeriveError(f"{both.value} names both a size and a {'tensor' if shapes.get(both) else 'formula'}")
        kinds = {name: replace(self.source.scope.kind(name), shape=shape) for name, shape in shapes.items()}
        kinds |= {name: Kind(shapes[name], square.structure) for name, square in squares.items() if name in shapes}
        kinds |= {
            name: kind for name, kind in self.source.scope.kinds.items() if kind == FUNCTION and name not in kinds
        }
        scope = Scope(definitions, tuple(map(self._final, conditions)), kinds)
        symbols = {**self.firsts, **self.source.symbols}
        return replace(self.source, subject=self._final(subject), scope=scope, symbols=symbols, listing=None)

    def _check(self, typed: dict[Node, Node]) -> None:
        """Refuse what would be taken for something else: y_1 for a new input, or a subset for a whole axis."""
        defined = {family(name) for name in typed if len(indices_of(name)) == len(scripts(name))}
        indexed = self.families | defined
        for part in (part for pair in typed.items() for node in pair for part in node.walk(closed=SYMBOLS)):
            if part.op == "name" and part.value.below and family(part) in indexed:
                is_intercept = part.value.below == (ZERO,) and not self.from_zero  # the β_0 of β_0 + Σ β_j x_j
                is_apart = is_intercept or str(part.value.below[0]) in SIGNS
                if not is_apart and part not in self.source.scope.shapes:
                    raise DeriveError(f"{part.value} picks one entry of {part.value.stem}; use a letter for its index")
            size = self.sizes(size_of(part.args[1])) if part.op in BINDERS and not part.args[2:] else ONE
            if size.op == "name" and size.value.brackets == SET:
                raise DeriveError(f"one sum runs over {size.value} and another may run over more; use a mask")

    def _unknown(self, letters: Iterable[Node]) -> Bound:
        return {k: index(k.value.stem, self.sizes.unknown()) for k in letters}

    def _size(self, size: Node) -> Node:
        if size.op == "name" or rational(size) in range(1, LARGEST_LITERAL + 1):
            return size
        if size.op != "number" or not isinstance(size.value, int) or not size.value:
            raise DeriveError(f"a size is a name or a whole number, not {Speller()(size)}")
        return Node("name", value=Name(str(size.value)))

    def _fresh(self, stem: str) -> Node:
        self.stems.add(stem := unused_stem(self.stems, stem, *"upvhg"))
        self.letters.reserved.add(stem)
        return symbol(stem)

    def _could_index(self, letter: Node, body: Node) -> bool:
        """An index, not a label such as the q of W_q or the l of W^(l)."""
        holders = [name for name in body.find("name") if letter in scripts(name)]
        if letter in self.summed:
            return bool(holders)
        holders = [name for name in holders if letter in name.value.below and name not in self.source.scope.shapes]
        # Among matrices, x_i may be just one vector's name.
        wholes = (Node("name", value=replace(name.value, below=())) for name in holders)
        of_whole = any(whole in self.given or whole in self.source.scope.shapes for whole in wholes)
        usual = str(letter) in INDEX_LETTERS and (of_whole or not self.has_matrices)
        repeats = len(holders) > 1 and str(letter).islower()  # in W_ab x_b a sum may be missing
        if (usual and holders) or (repeats and self.families.intersection(map(family, holders))):
            return is_letter(letter)
        return is_letter(letter) and any(places(name, [letter]) <= self.places for name in holders)

    def _bound(self, name: Node, body: Node) -> tuple[Node, Node]:
        """A definition with its letters as indices. A name in it may still stand for a whole vector, as x_n does."""
        tested = [k for test in body.find(*COMPARISONS) for k in test.args if k in name.value.below and is_letter(k)]
        on_left = [
            k
            for k in name.value.below
            if is_letter(k) and k not in self.labels
            if not self.has_matrices or family(name) in self.families or str(k) in INDEX_LETTERS
        ]
        free = [
            k for k in free_indices(body) if self._could_index(k, body) or (k in on_left and self._is_free(k, body))
        ]
        bound = self._unknown(k for k in scripts(name) if k in (*free, *tested))
        if stray := [k for k in free if k not in bound]:
            raise DeriveError(
                f"in the definition of {name.value}, the index {stray[0]} is not summed, and is not on the left"
            )
        if len(set(bound)) != sum(k in bound for k in scripts(name)):
            raise DeriveError(f"{name.value} repeats an index, so it defines only a diagonal")
        return self._entry(name, bound), self._typed(body, bound)

    def _is_free(self, letter: Node, body: Node) -> bool:
        """Not so where it only labels names that were given shapes, as the i of W_i does."""
        return any(letter in scripts(name) and name not in self.source.scope.shapes for name in body.find("name"))

    def _take_ranks(self, definitions: dict[Node, Node], squares: dict[Node, int]) -> None:
        ranks = Ranks({name: read_bars(body) for name, body in definitions.items()}, dict(self.shapes), squares)
        for tensor, rank in ranks.found.items():
            self._take_shape(tensor, rank, is_square=tensor in ranks.squares)
        self.doubtful = ranks.doubtful

    def _take_shape(self, tensor: Node, rank: int, is_square: bool) -> None:
        shape = [self.sizes.unknown() for _ in range(rank)]
        self.shapes.setdefault(tensor, (*shape[:-1], shape[-2 if is_square else -1]))

    def _translator(self, node: Node, *indices: Node) -> Translator:
        around = (*indices, *node.find("index"))
        return Translator(self.shapes, self.sizes, self.letters, around=around, doubtful=self.doubtful)

    def _is_matrix(self, body: Node) -> bool:
        wholes = (len(self.shapes.get(tensor_of(name), ())) > len(indices_of(name)) for name in entries(body))
        return bool(body.find(*MATRIX_OPS)) or (self.has_matrices and any(wholes))

    def _in_components(self, node: Node, *given: Node) -> tuple[Node, list[Node]]:
        """One entry of `node`, and the indices that it needs beyond those `given`."""
        indices: list[Node] = []
        if self._is_matrix(node):
            value = (translator := self._translator(node, *given))(node)
            for size in value.shape:
                indices.append(self.letters.fresh(self.sizes(size), (*translator.around, *indices)))
            node = _without_roots(trim(value.entry(tuple(indices))))
        for name in entries(node):
            self._record(tensor_of(name), indices_of(name))
        return node, indices

    def _define(self, name: Node, body: Node) -> Node:
        self._check_senses(body)
        body, indices = self._in_components(self._with_names(read_bars(body), is_whole=True), *indices_of(name))
        self.definitions[element := entry(name, indices) if indices else name] = body
        self._record(tensor_of(element), indices_of(element))
        return element

    def _check_senses(self, body: Node) -> None:
        """Refuse a function that may act on a whole vector or matrix."""
        if not self._is_matrix(body):
            return
        translator = self._translator(body)
        for part in () if self.source.is_code else matrix_functions(body):
            value = translator(read_bars(part).args[0])
            is_softmax = part.args[0] in self.given and self.given[part.args[0]].op == "softmax"
            if not is_softmax and (translator.is_square if part.op == "log" else translator.may_be_square)(value):
                raise DeriveError(
                    f"{Speller()(part)} may be a function of the whole matrix or of each entry; only the second is "
                    f"supported, written with indices or as np.{part.op}(...)"
                )
        for call in body.find("call"):
            name, argument = call.value[0], self.given.get(call.args[0], call.args[0])
            is_activation = (
                name.stem in ACTIVATIONS
                and not is_bold(name)
                and any(weights.value.stem == "W" for weights in argument.find("name"))
            )
            if translator(read_bars(call.args[0])).shape and not is_activation:
                raise DeriveError(
                    f"{Speller()(Node('name', value=name))} is not known, and may not act on each entry alone; write "
                    "out its formula, or apply it to one entry, as in f(x_i)"
                )

    def _with_names(self, node: Node, is_whole: bool = False) -> Node:
        """A softmax gets a name, as a writer would give it. So does whatever an operator must see all of."""
        node = node.map(self._with_names)
        inverts = node.op == "pow" and rational(node.args[1]) == -1
        unary = node.op in ("softmax", "det", "bars", "max", "min") and len(node.args) == 1
        if not (node.op in ("greatest", "least") or ((inverts or unary) and self._is_matrix(node.args[0]))):
            return node
        value = (translator := self._translator(node))(node.args[0])
        wide = len(value.shape) > 1
        if (inverts and not wide) or (node.op == "bars" and not (translator.may_be_square(value) and node.value)):
            return node
        if not is_symbol(node.args[0]):
            stem = ("S" if wide else "z") if node.op == "softmax" else "M" if wide else "u"
            node = node.with_args([self._named(stem, node.args[0]), *node.args[1:]])
        return self._named("P" if wide else "p", node) if node.op == "softmax" and not is_whole else node

    def _named(self, stem: str, node: Node) -> Node:
        if node not in self.names:
            self.names[node] = entry(self._fresh(stem), filter(is_index, free_indices(node)))
            self._define(self.names[node], node)
        return self.names[node]

    def _typed(self, node: Node, bound: Bound) -> Node:
        if node.op == "name":
            return self._entry(node, bound)
        if (
            node.op in COMPARISONS
            and node.args[1] in bound
            and (node.args[0] in bound or node.op == "==")
            and node.args[0].op == "name"
        ):  # j ≠ i, or y_i = k
            sides = [bound.get(side) or self._entry(side, bound) for side in node.args]
            if all(map(is_index, sides)):
                self.sizes.match(
                    size_of(sides[0]), size_of(sides[1]), f"the indices of {Speller()(node)} run to {{}} and to {{}}"
                )
            return node.with_args(sides)
        if node.op == "call" and bound.keys() & {*node.value[0].below, *node.value[0].above}:
            raise DeriveError(f"{Speller()(node)} would be a different function for each index; write * for a product")
        if node.op not in BINDERS:
            return node.map(lambda arg: self._typed(arg, bound))
        body, letter, *ends = node.args
        if ends and ends[0] == ZERO and (size := _successor(ends[1])):
            ends = [ONE, size]
            self.firsts[first_index(self._size(size))] = 0
        if ends and (ends[0] != ONE or any(map(ends[1].has, bound))):
            raise DeriveError(f"the sum over {letter} must run from 1 to n, or from 0 to n - 1")
        k = index(letter.value.stem, self._size(ends[1]) if ends else self.sizes.unknown())
        body = self._typed(body, {**bound, letter: k})
        if letter in free_names(body):
            raise DeriveError(f"the index {letter} is used as a number, which needs a sum with numbers for its bounds")
        return Node(node.op, (body, k, *ends))

    def _entry(self, name: Node, bound: Bound) -> Node:
        if shifted := [script for script in scripts(name) if script.args and any(map(script.has, bound))]:
            raise DeriveError(
                f"{Speller()(name)} has the computed index {Speller()(shifted[0])}; only plain indices are supported"
            )
        below, above = (tuple(bound.get(k, k) for k in part) for part in (name.value.below, name.value.above))
        typed = as_entry(replace(name.value, below=below, above=above))
        indices, shapes = indices_of(typed), self.source.scope.shapes
        if (
            tensor_of(typed) == symbol("delta")
            and len(indices) == 2
            and not any(n.value.stem == "delta" for n in (*self.given, *shapes))
        ):
            self.sizes.match(
                size_of(indices[0]), size_of(indices[1]), f"the indices of {name.value} run to {{}} and to {{}}"
            )
            return Node("delta", indices)
        return typed

    def _record(self, tensor: Node, indices: tuple[Node, ...]) -> None:
        shape = self.shapes.setdefault(tensor, tuple(map(size_of, indices)))
        if len(shape) != len(indices):
            raise DeriveError(f"{tensor.value} is used with {len(shape)} and with {len(indices)} indices")
        for axis, (size, k) in enumerate(zip(shape, indices), 1):
            self.sizes.match(
                size,
                size_of(k),
                f"axis {axis} of {tensor.value} has size {{}}, but its index {k.value.stem} runs to {{}}",
            )

    def _condition(self, condition: Node) -> Node:
        """It holds for every value of its free indices."""
        free = [k for k in free_indices(condition) if self._could_index(k, condition) or str(k) in INDEX_LETTERS]
        bound = self._unknown(free)
        return self._in_components(read_bars(self._typed(condition, bound)), *bound.values())[0]

    def _name_sizes(self) -> None:
        """In (1/n) Σ and (1/T) Σ_t, the divisor counts the terms. Other sizes are called after their indices."""
        parts = [part for node in (*self.definitions.values(), *self.definitions) for part in node.walk()]
        named = {self.sizes(size) for shape in self.shapes.values() for size in shape}
        for powers in (Product.of(part).powers for part in parts if part.op in ("mul", "div")):
            sums = [base for base, power in powers.items() if base.op == "sum" and power == 1]
            letters = (*_COUNTS, *(total.args[1].value.stem.upper() for total in sums))
            counts = [base for base, power in powers.items() if power == -1 and repr(base) in letters]
            is_mean = len(sums) == len(counts) == 1 and counts[0] not in (*named, *self.definitions)
            if is_mean and self.sizes(size := size_of(sums[0].args[1])).op == "unknown":
                self.sizes.match(size, counts[0], "")
                named.add(counts[0])
        taken = set(self.shapes)
        stem = next((letter for letter in _COUNTS if not self.shapes.get(symbol(letter))), "size")
        for k in (k for part in parts for k in indices_of(part) or part.args[1:2] if is_index(k)):
            if self.sizes(size_of(k)).op == "unknown":
                options = (symbol(stem, symbol(k.value.stem), *[extra] * (extra > 1)) for extra in count(1))
                taken.add(name := next(option for option in options if option not in taken))
                self.sizes.match(size_of(k), name, "")

    def _final(self, node: Node) -> Node:
        if node.op == "unknown":
            return self.sizes(node)
        return index(node.value.stem, self.sizes(size_of(node))) if is_index(node) else node.map(self._final)


def _in_order(definitions: list[tuple[Node, Node]]) -> Iterator[tuple[Node, Node]]:
    """Each tensor after those that it uses."""
    tensors = [tensor_of(name) for name, _ in definitions]
    waiting = dict(zip(tensors, definitions))
    if len(waiting) < len(definitions):
        raise DeriveError(f"{max(tensors, key=tensors.count).value} is defined twice")
    while waiting:
        ready = next((t for t, (_, body) in waiting.items() if not any(n in waiting for n in body.find("name"))), None)
        if ready is None:
            raise DeriveError(f"{next(iter(waiting)).value} is defined in terms of itself")
        yield waiting.pop(ready)


def _successor(last: Node) -> Node | None:
    """The n of n - 1, or the 5 of 4."""
    if last.op == "add" and last.args[1:] == (-ONE,):
        return last.args[0]
    return number(last.value + 1) if last.op == "number" else None


def _without_roots(node: Node) -> Node:
    """A squared norm is a sum of squares."""
    match node := node.map(_without_roots):
        case Node("pow", (Node("sqrt", (inner,)), power)) if rational(power) == 2 and inner.op == "sum":
            return inner
    return node
