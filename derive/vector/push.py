"""Working out the derivatives in a line of arrays. Work on each entry follows the rules of scalars."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from derive.calculus.push import Pushed, Pusher, with_inners
from derive.calculus.scalar import differentiate
from derive.calculus.tidy import trim
from derive.calculus.work import Move, move_by
from derive.core.brackets import by_place
from derive.core.functions import SWITCHES
from derive.core.scope import Scope
from derive.core.tree import (
    ONE,
    TRUE,
    ZERO,
    Binder,
    Node,
    add,
    apply,
    cases,
    derivative,
    entries,
    indices_of,
    is_symbol,
    matmul,
    mul,
    reindex,
    size_of,
    symbol,
    tensor_of,
)
from derive.records import Formula
from derive.rules import matrices
from derive.rules.calculus import CONSTANT_FACTORS, SUM_RULE
from derive.rules.rule import Rule
from derive.tensor.algebra import identity
from derive.tensor.folding import instance
from derive.tensor.system import System
from derive.vector.normal import Algebra, is_entrywise
from derive.write.blocks import Phrase, listed

_LINEAR = ("transpose", "trace", "diag", "diagonal", "total", "vec")


class NoRule(Exception):
    """The question cannot be answered in arrays, or not in this way."""


def direction(variable: Node) -> Node:
    """A scalar along which `variable` changes in any way. The derivative by it is the differential."""
    return apply("direction", variable)


def moving(x: Node) -> Node:
    return x.args[0] if x.op == "direction" else x


@dataclass(frozen=True)
class ArrayScope(Scope):
    """`carriers` are the defined tensors that change with the variable. A gradient that is cited does not."""

    carriers: frozenset[Node] = frozenset()

    def depends(self, node: Node, variable: Node) -> bool:
        changing = {tensor_of(moving(variable)), *self.carriers}
        parts = node.walk(closed=["diff"])
        return any(part in changing or (part.op == "diff" and part.args[1] == variable) for part in parts)


def operands(node: Node) -> list[Node]:
    """What the work on each entry in `node` starts from."""
    return list(dict.fromkeys(part for arg in node.args for part in operands(arg))) if is_entrywise(node) else [node]


def coefficients(node: Node, unknowns: list[Node]) -> dict[Node, Node]:
    """Of each of the `unknowns`, which are operands that `node` is linear in."""
    zeros = dict.fromkeys(unknowns, ZERO)
    return {part: trim(node.replace({**zeros, part: ONE})) for part in unknowns}


def _joined(reasons: list[Phrase]) -> Phrase:
    """The gradient of a norm and the gradient of a linear form are that of a norm and a linear form."""
    if reasons[1:] and all(reason.words == reasons[0].words and len(reason.terms) == 1 for reason in reasons):
        return Phrase(reasons[0].words, listed([reason.terms[0] for reason in reasons]))
    return listed(reasons)


@dataclass(frozen=True)
class ArrayPusher(Pusher):
    """`x` is the variable or a `direction`. `system` has the definitions, in the algebra of arrays."""

    x: Node
    algebra: Algebra
    system: System
    notes: dict[Phrase, None] = field(default_factory=dict)

    def next(self, line: Node) -> Move | None:
        """Sums get a line of their own at the start. After that, each line takes every derivative one rule further."""
        if not (pending := self._waiting(line)):
            return None
        spread = {part: self._linear(part.args[0]) for part in pending}
        waiting = [inner for node in spread.values() for inner in self._waiting(node)]
        if not waiting or (line in spread and len(waiting) > 1):
            return move_by(self._linearity(spread), self._put(line, spread), minor=True)
        pushed = {part: self._pushed(part.args[0]) for part in waiting}
        after = self._put(self._put(line, spread, tidied=False), {part: move.result for part, move in pushed.items()})
        moves = [move_by(move.rule, after, minor=True) for move in pushed.values()]
        reasons = list(dict.fromkeys(move.reason for move in moves))
        rules = tuple(dict.fromkeys(rule for move in moves for rule in move.rules))
        inners = [inner for move in pushed.values() for inner in move.inner if not reasons[1:]]
        return with_inners(Move(after, _joined(reasons[:3]), True, rules=rules), inners, is_listed=False)

    def worked_out(self, body: Node) -> Node:
        """The derivative, without its steps."""
        line = derivative(body, self.x)
        while move := self.next(line):
            line = move.node
        return line

    def _put(self, line: Node, changes: Mapping[Node, Node], tidied: bool = True) -> Node:
        """A zero has no shape, so it is dropped at once."""
        return self.algebra(line.replace(changes)) if tidied else line.replace(changes)

    def _waiting(self, node: Node) -> list[Node]:
        parts = (part for part in node.walk(closed=["diff"]) if part.op == "diff" and part.args[1] == self.x)
        return [part for part in parts if not self.is_differential(part)]

    def is_differential(self, node: Node) -> bool:
        """The dW that every differential ends in."""
        return node.op == "diff" and node.args[1] == self.x != node.args[0] == moving(self.x)

    def _linearity(self, spread: dict[Node, Node]) -> Rule | Phrase:
        if set(spread.values()) == {ZERO}:
            return Phrase("derivative of a constant")
        if not any(map(self._waiting, spread.values())):
            return Phrase("derivative of a linear function")
        if any(part.find("matrix") for part in spread):
            return Phrase("differentiate each entry")
        return SUM_RULE if any(part.find("add", "sum") for part in spread) else CONSTANT_FACTORS[0]

    def _varies(self, node: Node) -> bool:
        return self.scope.depends(node, self.x)

    @property
    def _by_scalar(self) -> bool:
        return not self.algebra.shape(self.x).rank

    # Linearity

    def _linear(self, body: Node) -> Node:
        """The derivative taken through what is linear, down to parts that need a rule."""
        if not self._varies(body):
            return ZERO
        if is_symbol(body) and tensor_of(body) == tensor_of(moving(self.x)):
            return self._own(body)
        if is_symbol(body):
            return self._linear(self.system.body(body, indices_of(moving(self.x))))
        if body.op == "extended":
            return self._linear(body.args[0] if self._varies(body.args[0]) else by_place(body))
        if body.op == "matrix":
            if not self._by_scalar or any(self.algebra.shape(cell).rank for row in body.args for cell in row.args):
                raise NoRule
            return body.map(lambda row: row.map(self._linear))
        if body.op == "sum":
            return self._under_sum(Binder.of(body))
        varying = [arg for arg in body.args if self._varies(arg)]
        is_scaled = body.op == "mul" or (body.op == "div" and varying == [body.args[0]] != [body.args[1]])
        if body.op in ("add", "neg") or (is_scaled and len(varying) == 1):
            slopes = [self._linear(arg) if body.op == "add" or arg in varying else arg for arg in body.args]
            marks = [derivative(arg, self.x) if body.op == "add" or arg in varying else arg for arg in body.args]
            return self._lifted(body.with_args(marks), body).replace(dict(zip(marks, slopes)))
        if self._by_scalar and (body.op in _LINEAR or (body.op == "matmul" and len(varying) == 1)):
            return body.map(lambda arg: self._linear(arg) if body.op != "matmul" or arg in varying else arg)
        return derivative(body, self.x)

    def _own(self, name: Node) -> Node:
        """Of the variable itself, or of another of its stack."""
        variable = moving(self.x)
        deltas = [apply("delta", i, j) for i, j in zip(indices_of(name), indices_of(variable)) if i != j]
        if len(indices_of(name)) != len(indices_of(variable)):
            raise NoRule
        if variable != self.x:
            return mul(*deltas, derivative(variable, self.x))
        return mul(*deltas, *map(identity, self.algebra.shape(name).sizes))

    def _under_sum(self, total: Binder) -> Node:
        """Where only one term has the variable, as μ_k in Σ_j f(μ_j), the others are left out."""
        variable = moving(self.x)
        changing = [name for name in entries(total.body) if self._varies(name)]
        for axis, k in enumerate(indices_of(variable)):
            if all(tensor_of(n) == tensor_of(variable) and indices_of(n)[axis] == total.variable for n in changing):
                return self._linear(self.system.moved(total.body, {total.variable: k}))
        if total.variable in indices_of(variable):
            around = [*indices_of(variable), *total.body.find("index")]
            total = total.renamed(self.system.letters.fresh(size_of(total.variable), around))
        return total._replace(body=self._linear(total.body)).node()

    def _lifted(self, slope: Node, body: Node) -> Node:
        """A rule of scalars, for a vector: f′(u) ⊙ D(u) is diag(f′(u)) D(u), and v D(s) is an outer product."""
        shape = self.algebra.shape
        inner = [part for part in operands(slope) if part.op == "diff" and part.args[1] == self.x]
        if not shape(body).rank or (self._by_scalar and not slope.find("cases")):
            return slope
        parts = []
        for part, factor in coefficients(slope, [part for part in inner if self._varies(part.args[0])]).items():
            factor = trim(factor.replace(dict.fromkeys(inner, ZERO)))
            if self._by_scalar or (shape(part.args[0]).rank and not shape(factor).rank):
                parts.append(factor * part)
            elif shape(body).columns:
                raise NoRule
            elif shape(part.args[0]).rank:
                parts.append(apply("diag", factor) @ part)
            else:
                parts.append(self.algebra.shaped(factor, shape(body)) @ part.T)
        return add(*parts)

    # Rules

    def _pushed(self, body: Node) -> Pushed:
        """One rule. The derivatives that it leaves are worked out where they need no other."""
        rule, result, inners = self._by_matrices(body) or self._by_scalars(body)
        easy = {part: self._linear(part.args[0]) for part in self._waiting(result)}
        easy = {part: node for part, node in easy.items() if not self._waiting(node)}
        if body.op == "total" and not self._by_scalar:  # a sum of the rows of a Jacobian would tell a reader nothing
            easy = {part: self._once(self._linear(part.args[0])) for part in self._waiting(result)}
        inners = tuple(inner for inner in inners if inner != moving(self.x))
        return Pushed(
            rule, self.system.moved(self._folded(result.replace(easy)), {}, indices_of(moving(self.x))), inners
        )

    def _once(self, line: Node) -> Node:
        return line.replace({part: self._pushed(part.args[0]).result for part in self._waiting(line)})

    def _by_matrices(self, body: Node) -> Pushed | None:
        shape = self.algebra.shape(body)
        table: tuple[Rule, ...] = (
            matrices.DIFFERENTIALS if self._by_scalar else matrices.JACOBIANS if shape.rank else matrices.GRADIENTS
        )
        if body.op == "functional" and shape.rank < 2:
            table = (matrices.through(body)[self._by_scalar],)
        forms = [body]
        if body.op == "matmul" and not shape.rank:  # a scalar is its own transpose
            forms.append(Node("matmul", tuple(self.algebra.turned(body.args))))
        for rule in (*table, *matrices.SHARES):
            for form in forms:
                for bindings in rule.matches(derivative(form, self.x), admits=self._admits):
                    if rule is matrices.PRODUCT_RULE:
                        return Pushed(rule, self._each_factor(form.args))
                    bindings = {letter: self.algebra(value) for letter, value in bindings.items()}
                    return Pushed(rule, self._sized(rule, bindings), tuple(bindings[slot] for slot in rule.inner))
        return None

    def _each_factor(self, chain: tuple[Node, ...]) -> Node:
        """The product rule, as often as it applies."""
        places = (k for k, factor in enumerate(chain) if self._varies(factor))
        return add(*(matmul(*chain[:k], derivative(chain[k], self.x), *chain[k + 1 :]) for k in places))

    def _admits(self, letter: Node, value: Node) -> bool:
        shape = self.algebra.shape(value)
        if letter in matrices.CONSTANTS and self._varies(value):
            return False
        if letter in (matrices.s, matrices.t):
            return not shape.rank
        if letter == matrices.S and not self.algebra.is_symmetric(value):
            return False
        if letter in matrices.VECTORS:
            return bool(shape.rows and not shape.columns)
        return shape.rank == 2 or letter not in matrices.MATRICES

    def _sized(self, rule: Rule, bindings: dict[Node, Node]) -> Node:
        array = bindings.get(matrices.u) or bindings.get(matrices.U) or self.x
        size = self.algebra.shape(array).sizes[-1:]
        sized = {open_size: Node(open_size.op, (), *size) for open_size in (matrices.ones, matrices.identity)}
        return rule.result({**bindings, **sized})

    def _by_scalars(self, body: Node) -> Pushed:
        if not is_entrywise(body):
            raise NoRule
        pushed = self._raw(body, self.x)
        if body.op in SWITCHES and len(varying := list(filter(self._varies, operands(body)))) == 1:
            slope = self._switch_slope(body, varying[0])
            pushed = Pushed(pushed.rule, slope * derivative(varying[0], self.x), tuple(varying))
        return pushed._replace(result=self._lifted(pushed.result, body))

    def _switch_slope(self, body: Node, operand: Node) -> Node:
        """From the derivation in scalars, which settles the slope at each kink."""
        self.notes[Phrase("At a kink, we take the slope of least size between those of its two sides.")] = None
        letters = {part: symbol("u", k) for k, part in enumerate(operands(body)) if entries(part)}
        found = differentiate(Formula(body.replace(letters)), [letters[operand]]).answer.subject
        if found.op == "cases" and found.args[2:] == (ZERO, TRUE):
            found = trim(found.args[0] * cases((ONE, found.args[1]), (ZERO, TRUE)))
        return found.replace({letter: part for part, letter in letters.items()})

    def _folded(self, node: Node) -> Node:
        """With the author's names for its parts, as in h(1 - h) for σ(z)(1 - σ(z))."""
        if node.op == "diff" or not node.args or is_symbol(node):
            return node
        for name, body in (*self.system.definitions.values(), *self.system.abbreviations.values()):
            is_loss = name == self.system.subject and not self.algebra.shape(name).rank and not indices_of(name)
            moves = None if is_loss or body.op == "add" else instance(body, node)
            if moves is not None and set(indices_of(name)) <= set(moves):
                return reindex(name, moves)
        return node.map(self._folded)
