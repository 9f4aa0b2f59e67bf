"""The numbers of a gradient at one point, where the inputs are vectors and matrices."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np

from derive.core.errors import DeriveError
from derive.core.kinds import Structure
from derive.core.tree import Name, Node, number, tensor_of
from derive.core.values import Point, precision
from derive.read.cursor import literal
from derive.read.values import Nested, read_values
from derive.records import Derivation
from derive.tensor.arrays import Evaluation
from derive.tensor.system import System
from derive.write.blocks import Chain, Line, Notation, Phrase

DIGITS, MOST_ENTRIES = 4, 144


def arrays_in(text: str) -> dict[Name, np.ndarray]:
    found = {}
    for name, value in read_values(text).items():
        try:
            found[name] = np.array(_floats(value), float)
        except ValueError:
            raise DeriveError(f"the rows of {name} differ in length") from None
        if not np.isfinite(found[name]).all():
            raise DeriveError(f"an entry of {name} has no value")
    return found


def _floats(value: Nested) -> object:
    with precision(64):
        return list(map(_floats, value)) if isinstance(value, list) else float(Point({})(value))


def with_axes(name: Name, array: np.ndarray, rank: int) -> np.ndarray:
    """A vector may come as a row or as a column, and a number in brackets."""
    if rank < 2 and array.size == (max(array.shape, default=1) if rank else 1):
        return array.reshape([-1] * rank)
    if array.ndim != rank:
        raise DeriveError(f"{name} has {rank} axes, but its value has {array.ndim}")
    return array


def worked(derivation: Derivation, at: str) -> Derivation:
    """`derivation` with the value of each definition and of the result."""
    system, formula = System(derivation.answer), derivation.formula
    if any(body.find("call", "partial") for _, body in system.definitions.values()):
        raise DeriveError("worked numbers need each function to be specified")
    inputs, sizes = _inputs(system, arrays_in(at))
    values = Evaluation(system, sizes, inputs)
    _check_assumptions(values, inputs)
    stated = formula.components or formula
    own = {name.value.stem for name in formula.scope.definitions}
    named = {t: values.tensors[t] for t in System(stated).definitions if t in values.tensors and t.value.stem in own}
    left = (derivation.matrix or derivation).left
    results = {**named, left: values.tensors[tensor_of(system.subject)]}
    if missing := [name for name, array in results.items() if not np.isfinite(array).all()]:
        raise DeriveError(f"{formula.text_of(missing[0])} has no value at {at}")
    given, found = chains(inputs, "==", formula.notation), chains(results, "~", formula.notation)
    return replace(derivation, notes=(*derivation.notes, Phrase("With these numbers:"), *given, *found))


def _inputs(system: System, given: Mapping[Name, np.ndarray]) -> tuple[dict[Node, np.ndarray], dict[Node, int]]:
    """The arrays of the inputs, and the sizes that they show."""
    needed = [tensor for tensor in system.written if tensor not in system.definitions and tensor not in system.sizes]
    if unknown := [name for name in given if name not in (tensor.value for tensor in (*needed, *system.sizes))]:
        raise DeriveError(f"{unknown[0]} is not one of the inputs, {', '.join(str(t.value) for t in needed)}")
    if missing := [str(tensor.value) for tensor in needed if tensor.value not in given]:
        raise DeriveError(f"the worked numbers need a value for {', '.join(missing)} too")
    sizes = {size: size.value for size in system.sizes if size.op == "number"}
    sizes |= {size: int(given[size.value]) for size in system.sizes if size.value in given}
    inputs = {}
    for tensor in needed:
        shape = system.shapes.get(tensor, ())
        inputs[tensor] = with_axes(tensor.value, given[tensor.value], len(shape))
        for size, count in zip(shape, inputs[tensor].shape):
            if size.op == "range":
                raise DeriveError("worked numbers are not given for computed indices; use numeric.lambdify")
            if sizes.setdefault(size, count) != count:
                raise DeriveError(f"{tensor.value} has an axis of length {count}, where {sizes[size]} would fit")
    if open_sizes := [str(size.value) for size in system.sizes if size not in sizes]:
        raise DeriveError(f"the worked numbers need a value for the size {open_sizes[0]} too")
    return inputs, sizes


def _check_assumptions(values: Evaluation, inputs: Mapping[Node, np.ndarray]) -> None:
    """The result may rest on any of them."""
    formula = values.system.formula
    for condition in formula.scope.conditions:
        gap = values(condition.args[0] - condition.args[1]).array if condition.op == "==" else None
        if not (values(condition).array.all() if gap is None else np.allclose(gap, 0)):
            raise DeriveError(f"these numbers are outside the assumption {formula.text_of(condition)}")
    for tensor, matrix in inputs.items():
        for structure in Structure:
            if formula.scope.kind(tensor).has(structure) and not _has(matrix, structure):
                raise DeriveError(f"{tensor.value} is assumed to be {structure}, and its value is not")


def _has(matrix: np.ndarray, structure: Structure) -> bool:
    unit = np.eye(matrix.shape[-1])
    match structure:
        case Structure.SYMMETRIC:
            return np.allclose(matrix, matrix.mT)
        case Structure.DIAGONAL:
            return np.allclose(matrix, matrix * unit)
        case Structure.ORTHOGONAL:
            return np.allclose(matrix @ matrix.mT, unit, atol=10.0 ** (1 - DIGITS))
        case Structure.INVERTIBLE:
            return bool(np.all(np.linalg.matrix_rank(matrix) == len(unit)))
    return bool(np.all(np.linalg.eigvalsh(matrix) > -1e-12))


def chains(
    values: Mapping[Node, np.ndarray], relation: str, notation: Notation, digits: str = f".{DIGITS}g"
) -> list[Chain]:
    """name = array, for each. `digits` is a format."""

    def written(array: np.ndarray) -> Node:
        if not array.ndim:
            return literal(Decimal(format(array, digits))) if np.isfinite(array) else number(0) / 0
        return Node("matrix" if array.ndim == 2 else "tuple", tuple(written(np.asarray(part)) for part in array))

    if large := [array for array in values.values() if np.size(array) > MOST_ENTRIES]:
        raise DeriveError(f"an array of {np.size(large[0])} entries does not fit a page; use numeric.lambdify")
    return [Chain(name, (Line(written(np.asarray(value)), relation),), notation) for name, value in values.items()]
