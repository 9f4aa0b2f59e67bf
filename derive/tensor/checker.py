"""The checker for lines in index notation: a proof for all sizes, or else samples at several unequal sizes."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice

import numpy as np

from derive.core.effort import allowance
from derive.core.errors import DeriveError
from derive.core.functions import SWITCHES, absolute, as_cases, log
from derive.core.kinds import Kind, Structure
from derive.core.scope import Range, Scope
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    TRUE,
    Node,
    apply,
    entries,
    free_indices,
    indices_of,
    is_symbol,
    leaves,
    symbol,
    tensor_of,
)
from derive.tensor import limits
from derive.tensor.arrays import Evaluation, combined
from derive.tensor.lengths import drawn
from derive.tensor.system import System
from derive.verify.prover import Prover
from derive.verify.ranges import RangeForm
from derive.verify.tensors import Premises, TensorForm, proves

# (sizes in turn, lowest and highest value): inputs in (0, 1), then of both signs, then beyond the usual breakpoints
TRIALS = (((3, 2, 4, 5), 0.1, 0.9), ((2, 4, 3), -1.5, 1.5), ((4, 3, 2), -8, 8))
CANDIDATES, MAX_TRIALS = 30, 6  # further trials are drawn, and kept where they reach a new case
TOLERANCE, UNDERFLOW = 1e-10, 1e-150  # below the second, a complex step is lost
LARGEST = 200  # value of a tensor in a trial
MAX_ENTRIES = 600  # of one tensor in a trial
_SIGN_KEEPING = ("sum", "prod", "greatest", "least")


class Checker(Prover):
    def __init__(self, system: System) -> None:
        super().__init__()
        self.system, self.premises = system, Premises(system.formula.scope, system.subject, system.abbreviations)
        self._effort: float = limits.PROOFS
        self._known: dict[Node, list[Node]] = {}

    def equal(self, before: Node, after: Node) -> bool:
        if self._effort > 0:
            start, is_proved = min(self._effort, limits.PROOF), False
            with allowance(start) as allowed:
                is_proved = proves(before, after, self.premises, RangeForm if self.system.is_computed else TensorForm)
            self._effort -= start - allowed.left
            if is_proved:
                return True
        # With each entry as a plain symbol, the line can be split into regions.
        return not (before - after).find("diff", "delta", "inverse", *BINDERS) and Prover().equal(before, after)

    def _sampled(self, before: Node, after: Node, relation: str) -> bool:
        """Whether the relation holds at every entry where both have a value, as far as rounding lets one tell."""
        compared, allowed = 0, COMPARISONS[relation]
        for trial, sample in enumerate(self._samples):
            pair = combined(lambda a, b: np.stack(np.broadcast_arrays(a.real, b.real)), sample(before), sample(after))
            (a, b), valid = pair.array, np.isfinite(pair.array).all(axis=0)
            if not trial and np.any(np.isfinite(a) & ~valid):
                return False
            with np.errstate(all="ignore"):
                apart = valid & (abs(a - b) > TOLERANCE * abs(a) + UNDERFLOW)
                if apart.any():
                    lines = (
                        combined(np.subtract, twin(line), sample(line))
                        for line in (before, after)
                        for twin in sample.twins
                    )
                    noise = sum(abs(line.along(pair.axes)) for line in lines)
                    # A large gap that is lost in the noise shows nothing, as where 0/0 is a term.
                    valid &= ~apart | (30 * noise < np.maximum(abs(a), abs(b))) | (abs(a - b) < TOLERANCE)
                    apart &= abs(a - b) > 30 * noise
                sides = np.where(apart, np.sign(a - b), 0)
            if not np.isin(sides[valid], allowed).all():
                return False
            compared += valid.sum()
        return compared > 0

    def kind(self, name: Node) -> Kind:
        return self.premises.scope.kind(name)

    def positive(self, node: Node) -> bool:
        """Proved, since a rule that needs it would be wrong wherever no sample happened to fall."""
        return self.has_sign(node, ">")

    def holds(self, condition: Node) -> bool:
        if condition.op not in ("<", "<=", ">", ">="):
            return super().holds(condition)
        return self.has_sign(condition.args[0] - condition.args[1], condition.op)

    def has_sign(self, node: Node, relation: str) -> bool:
        """Whether `node` > 0, or ≥ 0, follows from the signs of its sums and entries, each taken as a plain symbol."""
        parts = [*node.find("diff", "delta", "inverse", *BINDERS), *leaves(node)]
        symbols = {part: symbol("u", k) for k, part in enumerate(parts)}
        plain = node.replace(symbols)
        facts = [fact.replace({part: u}) for part, u in symbols.items() if plain.has(u) for fact in self._facts(part)]
        return Prover(Scope({}, tuple(facts))).holds(apply(relation, plain, 0))

    def _facts(self, part: Node) -> list[Node]:
        """What is known of the sign of a sum or an entry."""
        if part not in self._known:
            self._known[part] = list(self._find_facts(part))
        return self._known[part]

    def _find_facts(self, part: Node) -> Iterator[Node]:
        system = self.system
        if part in system.sizes:
            yield apply(">=", part, 1)
        elif is_symbol(part):
            for condition in system.formula.scope.conditions:
                if len(names := leaves(condition)) == 1 and tensor_of(names[0]) == tensor_of(part):
                    yield condition.replace({names[0]: part})
        defined = is_symbol(part) and tensor_of(part) in system.definitions
        if defined or part.op in _SIGN_KEEPING:
            body = system.body(part) if defined else part.args[0]
            yield from islice((apply(sign, part, 0) for sign in (">", ">=") if self.has_sign(body, sign)), 1)

    def check_domain(self) -> None:
        """Whatever follows from a formula that has no value is no derivation."""
        rng = np.random.default_rng(0)
        if not any(self._has_value(self.draw(rng, *trial)) for trial in TRIALS):
            raise DeriveError("the formula had no real value where it was tried; give its domain, as in x_i > 10")

    @cached_property
    def _samples(self) -> list[Evaluation]:
        rng = np.random.default_rng(0)
        samples = [self.draw(rng, *trial) for trial in TRIALS]
        reached = {case for sample in samples for case in self._cases(sample)}
        possible = sum(2 ** len(tests) for tests in self._tests.values())
        for k in range(CANDIDATES):
            if len(samples) == MAX_TRIALS or len(reached) == possible:
                break
            reach = 3.0 ** (k % 5 - 1)
            sample = self.draw(rng, TRIALS[k % 3][0], -reach, reach)
            if new := self._cases(sample) - reached:
                reached |= new
                samples.append(sample)
        return samples

    @cached_property
    def _tests(self) -> dict[Node, list[Node]]:
        """The conditions in each definition that has any."""
        found = {
            tensor: [test for switch in body.find(*SWITCHES) for test in as_cases(switch).args[1::2] if test != TRUE]
            for tensor, (_, body) in self.system.definitions.items()
        }
        return {tensor: tests for tensor, tests in found.items() if tests}

    def _cases(self, sample: Evaluation) -> set[tuple[Node, bytes]]:
        """The ways in which the conditions of each definition come out together, at any entry."""
        found = set()
        for tensor, tests in self._tests.items():
            outcomes = combined(lambda *sides: np.stack(np.broadcast_arrays(*sides), -1), *map(sample, tests)).array
            found |= {(tensor, row.tobytes()) for row in outcomes.reshape(-1, len(tests))}
        return found

    def draw(self, rng: np.random.Generator, cycle: tuple[int, ...], low: float, high: float) -> Evaluation:
        system, scope = self.system, self.system.formula.scope
        sizes = drawn(system, cycle)
        conditions = [name for condition in scope.conditions for name in entries(condition)]
        inputs = {}
        for tensor, name in {**{tensor_of(name): name for name in conditions}, **system.written}.items():
            if tensor in system.definitions or tensor in sizes:
                continue
            shape, allowed = tuple(sizes[size] for size in system.shapes.get(tensor, ())), scope.range(name)
            if math.prod(shape) > MAX_ENTRIES:
                raise DeriveError(f"{tensor.value} has too many axes to be checked")
            start = max(low, float(allowed.low)) if allowed.low < high else float(allowed.low)
            values = rng.uniform(start, min(high if start < high else start + 1, float(allowed.high)), shape)
            inputs[tensor] = (
                rng.choice(np.array(allowed.choices, float), shape) if allowed.choices else np.asarray(values)
            )
        for tensor in filter(inputs.__contains__, system.labels):
            inputs[tensor] = np.asarray(rng.integers(sizes[system.labels[tensor]], size=inputs[tensor].shape))
        for tensor in inputs if any(body.find("determinant") for _, body in system.definitions.values()) else ():
            if len(shape := inputs[tensor].shape) > 1 and len(set(system.shapes[tensor][-2:])) == 1:
                inputs[tensor] = inputs[tensor] + high * shape[-1] * np.eye(shape[-1])  # so that log det has a value
        for tensor in inputs:
            inputs[tensor] = structured(inputs[tensor], scope.kind(tensor))
        free = [tensor for tensor in inputs if scope.range(system.written.get(tensor, tensor)) == Range()]
        free = [tensor for tensor in free if not scope.kind(tensor).has(Structure.ORTHOGONAL)]
        weights = [tensor for tensor in free if inputs[tensor].ndim > 1]
        for _ in range(8):  # smaller values, until a deep network or an exponential stays in range
            for condition in scope.conditions:
                self._impose(condition, inputs, sizes)
            sample = Evaluation(system, sizes, inputs)
            large = any(np.any(abs(values) > LARGEST) for values in sample.tensors.values())
            shrinking = [t for t in free if t not in system.labels] if self._is_extreme(sample) else weights * large
            if not shrinking:
                break
            inputs = {**inputs, **{tensor: inputs[tensor] * 0.6 for tensor in shrinking}}
        # log(b - aᵀx) has a value only where one input is far larger than the others.
        movable = (tensor for tensor in free if tensor not in system.labels and not conditions)
        others = (Evaluation(system, sizes, {**inputs, t: abs(inputs[t]) + 10 * high}) for t in movable)
        return next(filter(self._has_value, chain([sample], others)), sample)

    def _has_value(self, sample: Evaluation) -> bool:
        return bool(np.isfinite(sample(self.system.subject).array).any())

    def _is_extreme(self, sample: Evaluation) -> bool:
        """Whether an exponential or a product nears the end of the floats, where a complex step is lost."""
        parts = (part for _, body in self.system.definitions.values() for part in body.find("exp", "prod"))
        logs = (sample(part.args[0] if part.op == "exp" else log(absolute(part))).array.real for part in parts)
        return any(np.any(abs(values) > LARGEST / 2) for values in logs)

    def _impose(self, condition: Node, inputs: dict[Node, np.ndarray], sizes: dict[Node, int]) -> None:
        """Shift a tensor to meet Σ t = c. Other equations go unused, by the derivation too."""
        match condition:
            case Node("==", (Node("sum", (Node("entry") as name, k, *_)), total)) if tensor_of(name) in inputs:
                if k in indices_of(name) and not free_indices(total):
                    values, axis = abs(inputs[tensor_of(name)]) + 0.05, indices_of(name).index(k)
                    wanted = Evaluation(self.system, sizes, inputs)(total).array.real
                    shares = values / values.sum(axis, keepdims=True)
                    inputs[tensor_of(name)] = shares + (wanted - 1) / values.shape[axis]


def structured(matrices: np.ndarray, kind: Kind) -> np.ndarray:
    """Matrices of this kind, made from any."""
    if kind.has(Structure.ORTHOGONAL):
        matrices = np.linalg.qr(matrices).Q
    if kind.has(Structure.SEMIDEFINITE):
        matrices = matrices @ matrices.mT / matrices.shape[-1] + np.eye(matrices.shape[-1]) / 2
    if kind.has(Structure.DIAGONAL):
        matrices = matrices * np.eye(matrices.shape[-1])
    return (matrices + matrices.mT) / 2 if kind.has(Structure.SYMMETRIC) else matrices
