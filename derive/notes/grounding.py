"""A reading made concrete: indices and sizes get small values, and what is left is scalar and can be evaluated."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial, reduce

from derive.core.functions import FUNCTIONS, absolute, log_base
from derive.core.scope import Scope
from derive.core.tree import (
    COMPARISONS,
    ONE,
    ZERO,
    Name,
    Node,
    add,
    apply,
    derivative,
    family,
    mul,
    number,
    reindex,
    symbol,
)
from derive.core.values import Point
from derive.notes.calls import entry
from derive.notes.environment import ANY_INDEX, Definition, is_delta
from derive.notes.grammar import ANY_BASE, SOLE_INPUT
from derive.notes.reading import NOT_SCALAR, Unknown, spell
from derive.notes.sizes import Places, Sizing
from derive.read.conventions import is_bold, is_capital
from derive.read.vocabulary import BUILT_IN

MAX_NODES = 6_000
MAX_DERIVATIVES = 6  # inside one another
MAY_BE_PRODUCT = "may be a product"
TOO_LARGE = "it is too large to work out"
_SCALAR = {*FUNCTIONS, *COMPARISONS, "number", "pi", "true", "add", "mul", "neg", "div", "pow", "cases", "and", "or"}


class Grounding:
    """Call it on a node of the note. Names come back without scripts, so that a Scope takes none for another."""

    def __init__(self, sizes: Sizing, places: Places) -> None:
        self.reading, self.sizes, self.places = sizes.reading, sizes, places
        self.known: dict[tuple[Node, Places], Node] = {}
        self.definitions: dict[Node, Node] = {}
        self.families: dict[Node, Hashable] = {}
        self.used: dict[Definition, None] = {}
        self.guesses: dict[str, None] = {}  # what had to be made up, and so cannot show a slip
        self.unlinked: dict[tuple[Node, Node], str] = {}  # (y, x) where the note has ∂y/∂x, but no y in terms of x
        self.sized = bool(places)  # whether a small case stands in for the general one
        self._open: dict[Node, Definition] = {}  # names whose definitions are being worked out
        self._reach: dict[Node, tuple[frozenset[Node], int]] = {}

    def __call__(self, node: Node, places: Places | None = None) -> Node:
        key = node, self.places if places is None else places
        if key not in self.known:
            if len(self.known) > MAX_NODES:
                raise Unknown(TOO_LARGE)
            if fact := self.reading.facts.get(node):
                self._guess(f"it rests on line {fact.side.line}, which could not be checked")
            self.known[key] = self._ground(fact.node if fact else node, key[1])
        return self.known[key]

    def scope(self) -> Scope:
        """An undefined name under a derivative becomes an unspecified function, the last of a chain rule first."""
        undefined = {body for body, _ in self.unlinked if body.op == "name" and body not in self.definitions}
        for name, variable in reversed(self.unlinked):
            known = Scope(self.definitions)
            if name in undefined and not known.depends(name, variable) and not known.depends(variable, name):
                through = Node("call", (variable,), (Name(f"{name.value}:{variable.value}"), 0))
                self.definitions[name] = self.definitions.get(name, symbol(f"{name.value}₀")) + through
        scope = Scope(self.definitions)
        for pair, problem in self.unlinked.items():
            if not scope.depends(*pair):
                raise Unknown(problem)
        return scope

    def reach(self, node: Node) -> tuple[frozenset[Node], int]:
        """The names that a concrete node depends on, and how many derivatives stand inside one another in it."""
        if node not in self._reach:
            parts = [self.reach(part) for part in ([self.definitions[node]] if node in self.definitions else node.args)]
            names = frozenset([node] if node.op == "name" else []).union(*(names for names, _ in parts))
            self._reach[node] = names, max((depth for _, depth in parts), default=0) + (node.op == "diff")
        return self._reach[node]

    def inputs(self, node: Node) -> set[Node]:
        return {name for name in self.reach(node)[0] if name not in self.definitions}

    def kinds(self, node: Node) -> set[Hashable]:
        return {self.families[name] for name in self.inputs(node) if name in self.families}

    def _guess(self, words: str) -> None:
        self.guesses[words] = None

    def _ground(self, node: Node, places: Places) -> Node:
        match node.op, node.args:
            case "name", _:
                return self._name(node, places)
            case "sum", _:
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
            case "mul", parts if not self.reading.scalar and any(part.op == "transpose" for part in parts):
                return self(_with_inner_product(parts), places)
            case "mul", (weight, Node("log" | "logb")) if self._resolved(self(weight, places)) == ZERO:
                return ZERO
            case op, parts if op in _SCALAR:
                return Node(op, tuple(self(part, places) for part in parts), None if op == "log" else node.value)
        raise Unknown(NOT_SCALAR)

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
                raise Unknown(NOT_SCALAR)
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
            raise Unknown(f"{label} is defined in terms of itself")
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
            raise Unknown(f"the definition of {spell(name)} does not show its parameter")
        if self.reading.free(*arguments) or (not definition.span and self.reading.free(*args) and self.places[1:]):
            self._guess(f"{spell(name)} may be a function of a whole vector")
        if definition in self._open.values():
            raise Unknown(f"{spell(name)} is defined in terms of itself")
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
            if not set(grounded) <= self.reach(self(name, places))[0]:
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
        reached, depth = self.reach(body)
        if depth >= MAX_DERIVATIVES:
            raise Unknown("it has too many derivatives inside one another")
        if variable == SOLE_INPUT:
            self._guess("a prime may or may not be a derivative")
            if len(inputs := self.inputs(body)) > 1 and symbol("x") not in inputs:
                raise Unknown("it is unclear which variable the prime refers to")
            return derivative(body, inputs.pop() if len(inputs) == 1 else symbol("x"))
        flat = self(variable, places)
        if flat.op == "pow" and flat.args[0].op == "name":  # by σ², which may stand in the body as σ or σ⁴
            return self._derivative(body, variable.args[0], places, direct) / derivative(flat, flat.args[0])
        if flat.op != "name" or (direct and self._resolved(body).has(flat)):  # by a formula, or by one place
            if not flat.find("name") or not (body := self._resolved(body)).has(flat):
                raise Unknown(f"there is no derivative by {spell(variable)} here")
            return derivative(body.replace({flat: (held := self._held(flat))}), held)
        if not reached or flat in reached or self.families.get(flat, flat) in map(self.families.get, reached):
            return derivative(body, flat)
        if body in self.reach(flat)[0]:
            return 1 / derivative(flat, body)
        problem = f"{body.value if body.op == 'name' else 'a formula'} is not defined in terms of {flat.value}"
        self._guess(problem)
        if self.reading.independent:
            return ZERO
        self.unlinked[body, flat] = problem
        return derivative(body, flat)

    def _sum(self, total: Node, places: Places) -> Node:
        body, index, *bounds = total.args
        if not bounds or (self.reading.same_range and bounds[1].find("name")):
            self.sized, first, last = True, 1, self.sizes.of(index)
        else:
            first, last = (_whole(self(end, places)) for end in bounds)
        if last - first > MAX_NODES:
            raise Unknown(TOO_LARGE)
        if any(not first <= value.value <= last for _, value in self.places):
            self._guess("an index may lie outside the range of a sum")
        others = tuple(place for place in places if place[0] != index)
        parts = [self(body, (*others, (index, number(k)))) for k in range(first, last + 1)]
        if total.value in ("max", "min"):
            if not parts:
                raise Unknown(f"a {total.value} is over no values")
            return reduce(partial(apply, total.value), parts)
        return mul(*parts) if total.value == "prod" else add(*parts)


def _whole(bound: Node) -> int:
    if not (value := Point({})(bound)).is_integer():
        raise Unknown("the bounds of a sum are not whole numbers")
    return int(value.unique_fmpz())


def _with_inner_product(parts: tuple[Node, ...]) -> Node:
    """wᵀx, of two lower-case names, as a sum."""
    k = next(k for k, part in enumerate(parts) if part.op == "transpose")
    pair = [parts[k].args[0], *parts[k + 1 : k + 2]]
    if len(pair) < 2 or not all(part.op == "name" and part.value.stem.islower() for part in pair):
        raise Unknown(NOT_SCALAR)
    product = Node("sum", (mul(*(entry(vector, ANY_INDEX) for vector in pair)), ANY_INDEX))
    return mul(*parts[:k], product, *parts[k + 2 :])
