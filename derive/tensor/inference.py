"""A formula in index or matrix notation, restated so that every index knows its size."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from derive.calculus.product import Product
from derive.calculus.tidy import trim
from derive.core.affine import ends_of, length
from derive.core.alphabet import unused_stem
from derive.core.brackets import guarded
from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.kinds import Kind, Sort, Structure
from derive.core.loops import Loop, in_order, loops
from derive.core.scope import INDEX_LETTERS, Scope
from derive.core.tree import (
    BINDERS,
    ONE,
    Node,
    entries,
    entry,
    free_indices,
    indices_of,
    is_index,
    is_symbol,
    rational,
    scripts,
    size_of,
    subscripted,
    symbol,
    tensor_of,
    terms,
)
from derive.read.conventions import ACTIVATIONS, is_bold
from derive.records import Formula
from derive.tensor.axes import Letters, Sizes
from derive.tensor.components import Translator
from derive.tensor.counting import letters_in
from derive.tensor.placing import Placer, initial_entry
from derive.tensor.ranges import Ranges, Read, Time
from derive.tensor.ranks import Ranks
from derive.tensor.scripts import Scripts
from derive.tensor.senses import matrix_functions, read_bars
from derive.tensor.structures import Square, structured
from derive.write.plain import Speller

_COUNTS = ("n", "N", "m", "M", "B", "d", "D")


class ShapeInference:
    def __init__(self, source: Formula, has_matrices: bool) -> None:
        self.source, self.sizes, self.has_matrices = source, Sizes(), has_matrices
        self.scripts = Scripts(source, self.sizes, has_matrices)
        self.given, self.counting = self.scripts.given, self.scripts.counting
        names, summed = self.scripts.names, self.scripts.summed
        self.stems = {name.value.stem for name in names if name not in summed}
        labels = {part.value.stem for name in names for script in name.value.above for part in script.find("name")}
        if has_matrices:  # the i of a vector q_i is no letter for its entries
            below = {part for name in names for script in name.value.below for part in script.find("name")}
            labels |= {part.value.stem for part in below - summed}
        declared = [name for shape in source.scope.shapes.values() for size in shape for name in size.find("name")]
        self.stems |= {size.value.stem for size in declared}
        self.letters = Letters({*self.stems, *labels, *(str(size.value) for size in declared)})
        self.shapes: dict[Node, tuple[Node, ...]] = {}
        for name, shape in source.scope.shapes.items():  # x_i: d gives x two axes
            row = self.scripts.entry(name, self.scripts.unknown(k for k in scripts(name) if k in summed))
            self.shapes[tensor_of(row)] = (*map(size_of, indices_of(row)), *map(self.scripts.size, shape))
        self.definitions: dict[Node, Node] = {}
        self.loops: dict[Node, Loop] = {}
        self.doubtful: set[Node] = set()
        self.names: dict[Node, Node] = {}  # for parts that the author left without one

    def formula(self) -> Formula:
        subject = self.source.subject
        if subject not in self.given:
            free = [k for k in free_indices(subject) if self.scripts.could_index(k, subject)]
            self.given[subject := subscripted(self._fresh("y" if free else "L"), free)] = self.source.subject
        constants = self.scripts.constants
        self.given.update({name: self._with_determinants(body) for name, body in self.given.items()})
        typed = {
            name: self.scripts.definition(name, body) for name, body in self.given.items() if name not in constants
        }
        ordered = self._in_order(list(typed.values()))
        squares = structured(self.source.scope.kinds, [*ordered, *ordered.values()])
        if self.has_matrices:
            self._take_ranks(ordered, {tensor: square.rank for tensor, square in squares.items()})
        for tensor, square in squares.items():
            self._take_shape(tensor, square.rank, is_square=True)
        subject = {name: self._define(name, body) for name, body in ordered.items()}[typed[subject][0]]
        conditions = [self._condition(c) for c in self.source.scope.conditions if not self.counting.as_range(c)]
        self._name_means()
        if self.counting.is_computed:
            self._find_ranges(conditions)
        self._name_sizes()
        self.scripts.check(ordered)
        return self._finished(subject, ordered if self.has_matrices else {}, conditions, squares)

    def _finished(
        self, subject: Node, wholes: dict[Node, Node], conditions: list[Node], squares: dict[Node, Square]
    ) -> Formula:
        final = self.sizes.resolved
        definitions = {final(name): final(body) for name, body in self.definitions.items()}
        shapes = {name: tuple(map(self.sizes, shape)) for name, shape in self.shapes.items()}
        shapes = {name: shape for name, shape in shapes.items() if all(size.op != "unknown" for size in shape)}
        wholes = {final(name): final(read_bars(body)) for name, body in wholes.items()}
        conditions = list(map(final, conditions))
        if self.counting.is_computed:
            self._check_loops(shapes)
            place = Placer(shapes, self.loops, self.scripts.constant_tensors)
            definitions = self._in_order([(name, place(body)) for name, body in definitions.items()])
            wholes = {name: place(body) for name, body in wholes.items()}
            conditions = list(map(place, conditions))
        sizes = (name for shape in shapes.values() for size in shape for name in size.find("name"))
        if both := next((size for size in sizes if shapes.get(size) or definitions.get(size, ONE).find("name")), None):
            raise DeriveError(f"{both.value} names both a size and a {'tensor' if shapes.get(both) else 'formula'}")
        given = self.source.scope
        kinds = {name: replace(given.kind(name), shape=shape) for name, shape in shapes.items()}
        kinds |= {name: Kind(shapes[name], square.structure) for name, square in squares.items() if name in shapes}
        kinds |= {name: kind for name, kind in given.kinds.items() if kind.sort is Sort.FUNCTION and name not in kinds}
        scope = Scope(definitions, tuple(conditions), kinds)
        return replace(self.source, subject=final(subject), scope=scope, listing=None, wholes=wholes)

    def _check_loops(self, shapes: dict[Node, tuple[Node, ...]]) -> None:
        """All tensors of a recurrence run over the same steps, so only one that is looked back on can start it."""
        defined = set(map(tensor_of, self.definitions))
        for name in (name for name in self.definitions if tensor_of(name) in self.loops):
            loop, tensor = self.loops[tensor_of(name)], tensor_of(name)
            first, last = ends_of(steps := shapes[tensor][loop.axes[tensor]])
            before = initial_entry(name, loop.axes[tensor], last + 1 if loop.is_backward else first - 1)
            if any(shapes[other][axis] != steps for other, axis in loop.axes.items()):
                raise DeriveError(f"{tensor.value} runs over other steps than the rest of its recurrence")
            if tensor_of(before) in defined and not self._is_state(tensor):
                raise DeriveError(
                    f"{Speller()(before)} cannot start a recurrence that never looks back at {tensor.value}"
                )

    def _in_order(self, pairs: list[tuple[Node, Node]]) -> dict[Node, Node]:
        tensors = [tensor_of(name) for name, _ in pairs]
        if len(definitions := dict(zip(tensors, pairs))) < len(pairs):
            raise DeriveError(f"{max(tensors, key=tensors.count).value} is defined twice")
        self.loops = loops(definitions)
        return in_order(dict(pairs))

    def _with_determinants(self, body: Node) -> Node:
        """Nobody takes the size of each entry of I + AB, of WᵀSW, or of an A that is stated to be invertible."""

        def is_determinant(matrix: Node) -> bool:
            is_stated = self.source.scope.kind(matrix).has(Structure.INVERTIBLE)
            is_congruence = matrix.op == "mul" and matrix.args[0].T == matrix.args[-1]
            return is_stated or is_congruence or any(term.op == "identity" for term in terms(matrix))

        bars = (part for part in body.find("bars") if is_determinant(part.args[0]))
        return body.replace({part: Node("bars", part.args, part.value or "det") for part in bars})

    def _fresh(self, stem: str) -> Node:
        self.stems.add(stem := unused_stem(self.stems, stem, *"upvhg"))
        self.letters.reserved.add(stem)
        return symbol(stem)

    def _take_ranks(self, definitions: dict[Node, Node], squares: dict[Node, int]) -> None:
        """Each loop is cut open: an input stands in for the step before, and has as many axes."""
        lagged = (self.loops[tensor_of(k)].lagged(k, v) for k, v in definitions.items() if tensor_of(k) in self.loops)
        earlier = {used: _stand_in(used) for found in lagged for used in found}
        declared = {_stand_in(tensor): shape for tensor, shape in self.shapes.items() if tensor in self.loops}
        opened = {name: read_bars(body.replace(earlier) if earlier else body) for name, body in definitions.items()}
        ranks = Ranks(opened, self.shapes | declared, squares)
        for name in (name for name in definitions if tensor_of(name) in map(tensor_of, earlier)):
            self._take_shape(tensor_of(name), ranks.of_step(name, _stand_in(name)), is_square=False)
        for tensor, rank in ranks.found.items():
            if tensor not in map(tensor_of, earlier.values()):
                self._take_shape(tensor, rank, is_square=tensor in ranks.squares)
        self.doubtful = ranks.doubtful - self.counting.sizes

    def _take_shape(self, tensor: Node, rank: int, is_square: bool) -> None:
        shape = [self.sizes.unknown() for _ in range(rank)]
        self.shapes.setdefault(tensor, (*shape[:-1], shape[-2 if is_square else -1]))

    def _translator(self, node: Node, *indices: Node) -> Translator:
        around = (*indices, *node.find("index"))
        return Translator(self.shapes, self.sizes, self.letters, around=around, doubtful=self.doubtful)

    def _is_matrix(self, body: Node) -> bool:
        wholes = (len(self.shapes.get(tensor_of(name), ())) > len(indices_of(name)) for name in entries(body))
        extremes = (part for part in body.find("max", "min") if not part.args[1:])
        return bool(body.find(*MATRIX_OPS)) or any(extremes) or (self.has_matrices and any(wholes))

    def _in_components(self, node: Node, *given: Node) -> tuple[Node, list[Node]]:
        """One entry of `node`, and the indices that it needs beyond those `given`."""
        indices: list[Node] = []
        if self._is_matrix(node):
            value = (translator := self._translator(node, *given))(node)
            for size in value.shape:
                indices.append(self.letters.fresh(self.sizes(size), (*translator.around, *indices)))
            node = _without_roots(trim(value.entry(tuple(indices))))
        for name in entries(node):
            self._record(tensor_of(name), indices_of(name), is_whole=not self.counting.is_computed)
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
            is_activation = self.source.scope.kind(Node("name", value=name)).is_entrywise or (
                name.stem in ACTIVATIONS
                and not is_bold(name)
                and any(weights.value.stem == "W" for weights in argument.find("name"))
            )
            if any(translator(read_bars(arg)).shape for arg in call.args) and (call.args[1:] or not is_activation):
                raise DeriveError(
                    f"{(f := Speller()(Node('name', value=name)))} is not known, and may not act on each entry alone; "
                    f'write out its formula, or assume "{f} elementwise" or "{f}: R^n -> R"'
                )

    def _with_names(self, node: Node, is_whole: bool = False) -> Node:
        """A softmax gets a name, as a writer would give it. So does whatever an operator must see all of."""
        node = node.map(self._with_names)
        inverts = node.op == "pow" and (rational(node.args[1]) or 0) < 0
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

    def _record(self, tensor: Node, indices: tuple[Node, ...], is_whole: bool = True) -> None:
        """If `is_whole`, each of the indices runs along the whole of its axis."""
        shape = self.shapes.setdefault(tensor, tuple(size_of(k) if is_whole else self.sizes.unknown() for k in indices))
        if len(shape) != len(indices):
            raise DeriveError(f"{tensor.value} is used with {len(shape)} and with {len(indices)} indices")
        for axis, (size, k) in enumerate(zip(shape, indices) if is_whole else (), 1):
            self.sizes.match(
                size,
                size_of(k),
                f"axis {axis} of {tensor.value} has size {{}}, but its index {k.value.stem} runs to {{}}",
            )

    def _condition(self, condition: Node) -> Node:
        """It holds for every value of its free indices."""
        free = [k for k in free_indices(condition) if self.scripts.could_index(k, condition) or str(k) in INDEX_LETTERS]
        bound = self.scripts.unknown(free)
        return self._in_components(read_bars(self.scripts.typed(condition, bound)), *bound.values())[0]

    def _find_ranges(self, conditions: list[Node]) -> None:
        self.loops = loops({tensor_of(name): (name, body) for name, body in self.definitions.items()})
        times = [self._time(name) for name in self.definitions if self._is_state(tensor_of(name))]
        reads = [read for condition in conditions for read in self._reads(ONE, condition)]
        reads += [read for name, body in self.definitions.items() for read in self._reads(name, body)]
        declared = [tensor for tensor, shape in self.source.scope.shapes.items() if shape]
        padded = [*declared, *map(tensor_of, self.definitions)] if declared else []
        Ranges(self.sizes, reads, times, padded, self.counting, self._new_size).solve()

    def _is_state(self, tensor: Node) -> bool:
        """Whether a step of a recurrence hands it on to the next."""
        loop = self.loops.get(tensor)
        steps = (pair for pair in self.definitions.items() if loop and tensor_of(pair[0]) in loop.axes)
        return bool(loop) and any(tensor in map(tensor_of, self.loops[tensor].lagged(*step)) for step in steps)

    def _time(self, name: Node) -> Time:
        """An initial value that is an array has the shape of one step."""
        loop = self.loops[tensor_of(name)]
        initial = self.scripts.initial_places(tensor_of(name))
        for place in initial:
            value = initial_entry(name, loop.axes[tensor_of(name)], place)
            if self.shapes.get(tensor_of(value)):
                self._record(tensor_of(value), indices_of(value))
        return Time(size_of(loop.time(name)), loop.is_backward, initial)

    def _reads(self, name: Node, body: Node) -> Iterator[Read]:
        """How far back a recurrence looks says nothing of its range."""
        loop = self.loops.get(tensor_of(name))
        lagged = {(used, loop.axes[tensor_of(used)]) for used in loop.lagged(name, body)} if loop else set()
        for element, facts in guarded(body):
            for axis, size in enumerate(self.shapes[tensor_of(element)]):
                if (element, axis) not in lagged:
                    yield Read(element, axis, size, tuple(facts), body)

    def _new_size(self, letter: str | None) -> Node:
        """The capital of an index's letter, or else a usual letter for a count."""
        taken = {*self.stems, *(str(name) for name in (*self.scripts.summed, *self.counting.sizes))}
        taken |= {str(k) for name in self.scripts.names for k in letters_in(name)}
        self.stems.add(stem := unused_stem(taken, *[letter.upper()] if letter else "n", *"NMHWPQ"))
        self.letters.reserved.add(stem)
        return symbol(stem)

    def _name_means(self) -> None:
        """In (1/n) Σ and (1/T) Σ_t, the divisor counts the terms."""
        parts = [part for body in self.definitions.values() for part in body.walk()]
        named = {length(self.sizes(size)) for shape in self.shapes.values() for size in shape}
        if self.counting.is_computed:
            named |= {length(self.sizes(size_of(part.args[1]))) for part in parts if part.op in BINDERS}
        for powers in (Product.of(part).powers for part in parts if part.op in ("mul", "div")):
            sums = [base for base, power in powers.items() if base.op == "sum" and power == 1]
            letters = (*_COUNTS, *(total.args[1].value.stem.upper() for total in sums))
            counts = [base for base, power in powers.items() if power == -1 and repr(base) in letters]
            is_mean = len(sums) == len(counts) == 1 and counts[0] not in (*named, *self.definitions)
            if is_mean and self.sizes(size := size_of(sums[0].args[1])).op == "unknown":
                self.sizes.match(size, self.scripts.size(counts[0]), "")
                named.add(counts[0])

    def _name_sizes(self) -> None:
        """The sizes that are left are called after their indices."""
        parts, taken = [part for body in self.definitions.values() for part in body.walk()], set(self.shapes)
        stem = next((letter for letter in _COUNTS if not self.shapes.get(symbol(letter))), "size")
        used = (k for part in parts for k in indices_of(part) or part.args[1:2])
        for k in filter(is_index, (*used, *(k for name in self.definitions for k in indices_of(name)))):
            if self.sizes(size_of(k)).op == "unknown":
                options = (symbol(stem, symbol(k.value.stem), *[extra] * (extra > 1)) for extra in count(1))
                taken.add(name := next(option for option in options if option not in taken))
                self.sizes.match(size_of(k), name, "")


def _stand_in(node: Node) -> Node:
    return node.replace({tensor_of(node): subscripted(tensor_of(node), [symbol("before")])})


def _without_roots(node: Node) -> Node:
    """A squared norm is a sum of squares."""
    match node := node.map(_without_roots):
        case Node("pow", (Node("sqrt", (inner,)), power)) if rational(power) == 2 and inner.op == "sum":
            return inner
    return node
