"""A reading made concrete: indices and sizes get small values, and what is left is scalar and can be evaluated."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache
from itertools import filterfalse, product

from derive.core.effort import spend
from derive.core.functions import FUNCTIONS, absolute, log_base
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    ONE,
    ZERO,
    Name,
    Node,
    add,
    derivative,
    family,
    mul,
    number,
    reindex,
    scripts,
    symbol,
)
from derive.notes.environment import ANY_INDEX, Definition, is_delta, spell
from derive.notes.grammar import ANY_BASE, SOLE_INPUT, entry
from derive.notes.reading import NOT_SCALAR, Undecidable
from derive.notes.sizes import Places, Sizing
from derive.read.conventions import is_bold, is_capital
from derive.read.vocabulary import BUILT_IN
from derive.verify.sampling import unrolled, values_between

MAX_NODES = 6_000
MAX_DERIVATIVES = 8  # inside another
MAY_BE_PRODUCT = "may be a product"
TOO_LARGE = "it is too large to work out"
_entry = lru_cache(maxsize=1024)(entry)
_SCALAR = {*FUNCTIONS, *COMPARISONS, "number", "pi", "true", "add", "mul", "neg", "div", "pow", "cases", "and", "or"}


class Grounding:
    """Call it on a node of the note. Names come back without scripts, so that a Scope takes none for another."""

    def __init__(self, sizes: Sizing, places: Places) -> None:
        self.reading, self.sizes, self.places = sizes.reading, sizes, places
        self.known: dict[tuple[Node, Places], Node] = {}
        self.definitions: dict[Node, Node] = {}
        self.families: dict[Node, Hashable] = {}
        self.used = dict.fromkeys(self.reading.written_out)
        self.guesses: dict[str, None] = {}  # what had to be made up, and so cannot show a slip
        self.unlinked: dict[tuple[Node, Node], str] = {}  # (y, x) where the note has ∂y/∂x, but no y in terms of x
        self.sized = bool(places or self.reading.ranges)  # whether a small case stands in for the general one
        self._open: dict[Node, Definition] = {}  # names whose definitions are being worked out
        self.so_far = Scope(self.definitions)  # a name is defined before it is used, so this stays right

    def __call__(self, node: Node, places: Places | None = None) -> Node:
        places, letters = self.places if places is None else places, _letters(node)
        key = node, places if letters is None else tuple(place for place in places if place[0] in letters)
        if key not in self.known:
            if len(self.known) > MAX_NODES:
                raise Undecidable(TOO_LARGE)
            spend(4)
            if fact := self.reading.facts.get(node):
                self._guess(f"it rests on line {fact.side.line}, which could not be checked")
            self.known[key] = self._ground(fact.node, places) if fact else self._ground(node, key[1])
        return self.known[key]

    def conditions(self) -> list[Node]:
        """Those that are not about indices. p_i > 0 is said of every i."""
        found = []
        for condition in filterfalse(self.reading.is_on_indices, self.reading.conditions):
            free = self.reading.free(condition.node)[:2]
            for values in product(*(range(1, self.sizes.of(index) + 1) for index in free)):
                found.append(self(condition.node, tuple(zip(free, map(number, values)))))
        return found

    def scope(self) -> Scope:
        """An undefined name under a derivative becomes an unspecified function, the last of a chain rule first."""
        definitions = dict(self.definitions)
        undefined = {body for body, _ in self.unlinked if body.op == "name" and body not in self.definitions}
        for name, variable in reversed(self.unlinked):
            known = Scope(definitions)
            if name in undefined and not known.depends(name, variable) and not known.depends(variable, name):
                through = Node("call", (variable,), (Name(f"{name.value}:{variable.value}"), 0))
                definitions[name] = definitions.get(name, symbol(f"{name.value}₀")) + through
        scope = Scope(definitions) if self.unlinked else self.so_far
        for pair, problem in self.unlinked.items():
            if not scope.depends(*pair):
                raise Undecidable(problem)
        return scope

    def _guess(self, words: str) -> None:
        self.guesses[words] = None

    def _ground(self, node: Node, places: Places) -> Node:
        match node.op, node.args:
            case "name", _:
                return self._name(node, places)
            case op, _ if op in BINDERS and op != "determinant":
                return self._sum(node, places)
            case "call", _:
                return self._call(node, places)
            case "diff", (body, variable):
                direct = self.reading.direct and node not in (self.reading.left, self.reading.right)
                return self._derivative(self(body, places), variable, places, direct)
            case "held", (inner,):
                return self._held(self(inner, places))
            case "log", (u,) if node.value == ANY_BASE and self.reading.base:
                return log_base(self(u, places), self.reading.base)
            case "transpose", (inner,) if self.reading.scalar:
                self._guess(NOT_SCALAR)
                return self(inner, places)
            case "norm", (inner,) if self.reading.scalar:
                self._guess(NOT_SCALAR)
                return absolute(self(inner, places))
            case "inverse" | "determinant", (name, *_):
                return self._of_a_matrix(node.op, name, places)
            case "mul", parts if not self.reading.scalar and any(part.op == "transpose" for part in parts):
                return self(_with_inner_product(parts), places)
            case "mul", (weight, Node("log" | "logb")) if self._resolved(self(weight, places)) == ZERO:
                return ZERO
            case op, parts if op in _SCALAR:
                return Node(op, tuple(self(part, places) for part in parts), None if op == "log" else node.value)
        raise Undecidable(NOT_SCALAR)

    def _resolved(self, node: Node) -> Node:
        return self.definitions.get(node, node)

    def _held(self, value: Node) -> Node:
        """A name for a formula, so that there can be a derivative by it."""
        self.definitions[name := symbol(f"u{len(self.definitions)}′")] = value
        return name

    def _name(self, name: Node, places: Places) -> Node:
        at = dict(places)
        if name in at:
            return at[name]
        if is_bold(name.value) and is_capital(name.value) and not name.value.below:
            if not self.reading.scalar:
                raise Undecidable(NOT_SCALAR)
            self._guess(NOT_SCALAR)
        for index in self.reading.free(name):
            if index not in at:
                self._guess(f"a definition leaves the index {spell(index)} open")
                at[index] = number(self.sizes.of(index))
        concrete = reindex(name, at)
        found = self.reading.meaning(concrete)
        if is_delta(name) and not found and all(index.op == "number" for index in concrete.value.below):
            return ONE if len(set(concrete.value.below)) == 1 else ZERO
        if name in self.sizes.counts and not (found and found[0].is_value):
            self.sized = True
            return number(self.sizes.counts[name])
        label = spell(Node("name", value=replace(concrete.value, joint=",", brackets="()")))
        flat = Node("name", value=Name(label, name.value.accent, spelling=label))
        if flat in self._open:
            raise Undecidable(f"{label} is defined in terms of itself")
        if flat not in self.families:
            self.families[flat] = family(name)
            if "(" in name.value.stem:
                self._guess(f"{name.value.stem} is not defined")
            if found and found[0] in self._open.values():
                self._guess(f"the recurrence for {label} is followed for one step only")
            elif found:
                self.used[found[0]] = None
                self._open[flat] = found[0]
                body = found[0].body.styled(self.reading.style)
                self.definitions[flat] = self(body, tuple((dict(self.places) | found[1]).items()))
                del self._open[flat]
        return self._resolved(flat) if name in self.sizes.counts else flat

    def _call(self, node: Node, places: Places) -> Node:
        name, primes, args = Node("name", value=node.value[0]), node.value[1], node.args
        in_scripts = {index: value for index, value in places if index != name}
        if not (found := self.reading.meaning(reindex(name, in_scripts), len(args))):
            return self._unspecified(name, primes, args, places)
        definition, text = found[0], found[0].body.styled(self.reading.style)
        if args == definition.parameters and self.reading.meaning(name) == found:
            return derivative(self(name, places), self(args[0], places), primes)
        args = (Node("held", args[:1]), *args[1:]) if primes else args
        arguments = {old: new for old, new in zip(definition.parameters, args) if old != new}
        if any(self.reading.substituted(text, {old: new}) == text for old, new in arguments.items()):
            raise Undecidable(f"the definition of {spell(name)} does not show its parameter")
        if self.reading.free(*arguments) or (not definition.span and self.reading.free(*args) and self.places[1:]):
            self._guess(f"{spell(name)} may be a function of a whole vector")
        if name in self._open or definition in self._open.values():
            raise Undecidable(f"{spell(name)} is defined in terms of itself")
        self.used[definition] = None
        for arg in args:  # first, so that f(f(x)) is not taken for a circle
            self(arg, places)
        self._open[name] = definition
        body = self(self.reading.substituted(text, arguments), tuple((found[1] | dict(places)).items()))
        del self._open[name]
        return derivative(body, self(args[0], places), primes)

    def _unspecified(self, name: Node, primes: int, args: tuple[Node, ...], places: Places) -> Node:
        if (word := name.value.stem) in BUILT_IN and len(args) == 1:  # tanh'(2x)
            held = Node("held", args)
            return derivative(self(BUILT_IN[word](word, held), places), self(held, places), primes)
        grounded = tuple(self(arg, places) for arg in args)
        if self.reading.meaning(name) and all(arg.op == "name" for arg in args):  # y(x), where y = ... was given
            if not set(grounded) <= set(self.so_far.names(self(name, places))):
                self._guess(f"{spell(name)}(…) {MAY_BE_PRODUCT}")
            return derivative(self(name, places), grounded[0], primes)
        self._guess(f"the function {spell(name)} is not defined")
        call = Node("call", grounded, (Name(spell(reindex(name, dict(places)))), primes))
        if len(args) == 1:
            return call
        flat = symbol(spell(call))
        self.families[flat] = flat
        return flat

    def _derivative(self, body: Node, variable: Node, places: Places, direct: bool) -> Node:
        reached = self.so_far.names(body)
        if len(self.so_far.inline(body).find("diff")) > MAX_DERIVATIVES:
            raise Undecidable("it has too many derivatives inside one another")
        if variable == SOLE_INPUT:
            self._guess("a prime may or may not be a derivative")
            if len(inputs := self.so_far.inputs(body)) > 1 and symbol("x") not in inputs:
                raise Undecidable("it is unclear which variable the prime refers to")
            return derivative(body, inputs.pop() if len(inputs) == 1 else symbol("x"))
        flat = self(variable, places)
        if flat.op == "pow" and flat.args[0].op == "name":  # by σ², which may stand in the body as σ or σ⁴
            return self._derivative(body, variable.args[0], places, direct) / derivative(flat, flat.args[0])
        if flat.op != "name" or (direct and self._resolved(body).has(flat)):  # by a formula, or by one place
            if not flat.find("name") or not (body := self._resolved(body)).has(flat):
                raise Undecidable(f"there is no derivative by {spell(variable)} here")
            return derivative(body.replace({flat: (held := self._held(flat))}), held)
        if not reached or flat in reached or self.families.get(flat, flat) in map(self.families.get, reached):
            return derivative(body, flat)
        if self.so_far.depends(flat, body):
            return 1 / derivative(flat, body)
        problem = f"{body.value if body.op == 'name' else 'a formula'} is not defined in terms of {flat.value}"
        self._guess(problem)
        if self.reading.independent:
            return ZERO
        self.unlinked[body, flat] = problem
        return derivative(body, flat)

    def _sum(self, total: Node, places: Places) -> Node:
        body, index, *bounds = total.args
        values: range | None = range(1, self.sizes.of(index) + 1)
        if bounds and not (self.reading.same_range and bounds[1].find("name")):
            values = values_between(*(self(end, places) for end in bounds))
        else:
            self.sized = True
        if values is None:
            raise Undecidable("the bounds of a sum are not whole numbers")
        if any(value.value not in values for _, value in self.places):
            self._guess("an index may lie outside the range of a sum")
        spend(len(values[:MAX_NODES]))
        others = tuple(place for place in places if place[0] != index)
        if (written := unrolled(total.op, values, lambda k: self(body, (*others, (index, k))))) is None:
            raise Undecidable(TOO_LARGE if values else "a maximum or a minimum is over no values")
        return written

    def _of_a_matrix(self, op: str, name: Node, places: Places) -> Node:
        """Its determinant, or this entry of its inverse."""
        *others, i, j = name.value.below
        whole = Node("name", value=replace(name.value, below=tuple(others)))
        span = list(map(number, range(1, self.sizes.of(i) + 1)))
        rows = tuple(tuple(self(_entry(whole, row, column), places) for column in span) for row in span)
        if op == "determinant":
            return _determinant(rows)
        return _cofactor(rows, self(j, places).value - 1, self(i, places).value - 1) / _determinant(rows)


@lru_cache(maxsize=16_384)
def _letters(node: Node) -> frozenset[Node] | None:
    """All that an index could be. None if it has a call, whose definition may use any."""
    parts = [_letters(part) for part in (scripts(node) if node.op == "name" else node.args)]
    if node.op == "call" or None in parts:
        return None
    return frozenset([node] if node.op == "name" else []).union(*filter(None, parts))


@lru_cache(maxsize=1024)
def _determinant(rows: tuple[tuple[Node, ...], ...]) -> Node:
    return add(*(rows[0][k] * _cofactor(rows, 0, k) for k in range(len(rows)))) if rows else ONE


def _cofactor(rows: tuple[tuple[Node, ...], ...], i: int, j: int) -> Node:
    minor = _determinant(tuple(row[:j] + row[j + 1 :] for row in rows[:i] + rows[i + 1 :]))
    return -minor if (i + j) % 2 else minor


def _with_inner_product(parts: tuple[Node, ...]) -> Node:
    """wᵀx, of two lower-case names, as a sum."""
    k = next(k for k, part in enumerate(parts) if part.op == "transpose")
    pair = [parts[k].args[0], *parts[k + 1 : k + 2]]
    if len(pair) < 2 or not all(part.op == "name" and part.value.stem.islower() for part in pair):
        raise Undecidable(NOT_SCALAR)
    product = Node("sum", (mul(*(entry(vector, ANY_INDEX) for vector in pair)), ANY_INDEX))
    return mul(*parts[:k], product, *parts[k + 2 :])
