"""What a reader has learnt of a source so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from derive.core.errors import MAX_DIGITS, MAX_SIZE, DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.kinds import UNKNOWN, Kind, Sort
from derive.core.scope import Scope
from derive.core.tree import Name, Node, rational, symbol
from derive.read.vocabulary import BUILT_IN, Word


@dataclass
class Context:
    functions: Mapping[str, Word] = field(default_factory=lambda: BUILT_IN)
    declared: set[Name] = field(default_factory=set)  # variables for certain, even if spelled e, pi or sigma
    names: dict[Name, Node] = field(default_factory=dict)
    definitions: dict[Node, Node] = field(default_factory=dict)
    conditions: list[Node] = field(default_factory=list)
    kinds: dict[Node, Kind] = field(default_factory=dict)  # those that were stated
    called: set[Node] = field(default_factory=set)  # the defined functions that have been used
    log: str = "log"
    nabla: bool = False
    is_differentiated: bool = False
    is_code: bool = False  # whether * and ** act on each entry
    strict: bool = False  # whether to refuse what can be read in two ways; if not, adjacent letters are scalar factors
    matrices: bool = False  # whether the source is read as matrix notation
    met_matrices: bool = False  # whether it has shown that it should be

    def fork(self) -> "Context":
        """A context for one more reading, which knows what this one was told."""
        declared, kinds = set(self.declared), dict(self.kinds)
        return replace(self, declared=declared, kinds=kinds, names={}, definitions={}, conditions=[], called=set())

    def node(self, name: Name) -> Node:
        """The first spelling of a name serves for all the others."""
        return self.names.setdefault(name, Node("name", value=name))

    def kind(self, name: Name) -> Kind:
        return self.kinds.get(Node("name", value=name), UNKNOWN)

    def has_random(self) -> bool:
        return any(kind.sort is Sort.RANDOM for kind in self.kinds.values())

    def declare(self, name: Node, kind: Kind) -> Kind:
        """Returns all that has been stated of `name`."""
        self.kinds[name] = self.kind(name.value).refined(kind)
        return self.kinds[name]

    def fresh(self, stem: str = "u") -> Node:
        """A name that the source does not use."""
        taken = {name.stem for name in (*self.names, *self.declared)}
        name = symbol(stem, len(self.names)) if stem in taken else symbol(stem)
        return self.node(name.value)

    def call(self, name: Name, args: list[Node]) -> Node:
        """The use of a function that the source defines."""
        self.called.add(head := self.names[name])
        if tuple(args) == head.value.parameters:
            return head
        return self.scope().inline(self.definitions[head]).replace(dict(zip(head.value.parameters, args)))

    def apply(self, function: Word, word: str, args: list[Node], named: Mapping[str, Node]) -> Node:
        """The use of a known function. Among matrices, its own products and powers act on each entry."""
        node = (function.entrywise if self.matrices else function)(word, *args, **named)
        self.met_matrices |= bool(node.find(*MATRIX_OPS))
        return node

    def define(self, name: Name, body: Node, parameters: tuple[Node, ...] = ()) -> Node:
        if parameters:
            self.names[name] = Node("name", value=replace(name, parameters=parameters))
        self.definitions[self.node(name)] = body
        return self.node(name)

    def scope(self) -> Scope:
        return Scope(dict(self.definitions), tuple(self.conditions), dict(self.kinds))


def check_size(node: Node) -> Node:
    """Refuse a formula, or an exact power such as 9^9^9, that is too large to work with."""
    if node.size > MAX_SIZE:
        raise DeriveError(f"the formula has more than {MAX_SIZE:,} symbols and operations")
    digits: dict[Node, float] = {}  # a bound for each part that is made of numbers alone
    for part in sorted(node.walk(), key=lambda part: part.size):
        if part.op == "number":
            digits[part] = max(len(str(whole)) for whole in part.value.as_integer_ratio())
        elif part.op == "pow" and part.args[1] in digits:
            exponent = rational(part.args[1])
            times = (
                10 ** min(digits[part.args[1]], 9) if exponent is None else float(min(abs(exponent), Fraction(10**9)))
            )
            size = digits.get(part.args[0], 0.1) * float(times) if part.args[0].value != 1 else 1
            if size > 10 * MAX_DIGITS:
                raise DeriveError(f"a power in the formula is too large: exact numbers stop at {MAX_DIGITS:,} digits")
            digits.update({part: size} if part.args[0] in digits else {})
        elif part.op in ("add", "mul", "div", "neg") and all(arg in digits for arg in part.args):
            digits[part] = sum(digits[arg] for arg in part.args)
    return node
