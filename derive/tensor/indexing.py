"""Which notation a formula is in, and the same formula with a size for every index."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core.errors import DeriveError
from derive.core.functions import MATRIX_OPS
from derive.core.kinds import Kind
from derive.core.scope import INDEX_LETTERS
from derive.core.tree import BINDERS, OPERATORS, Name, Node, family, free_indices, is_letter, scripts, written_out
from derive.read.conventions import is_bold
from derive.records import Formula
from derive.tensor import limits
from derive.tensor.counting import Counting, letters_in
from derive.tensor.inference import ShapeInference
from derive.tensor.shorthand import spelled_out


def _parts(formula: Formula) -> list[Node]:
    return [part for node in (formula.subject, *formula.scope.definitions.values()) for part in node.walk()]


def has_matrices(formula: Formula) -> bool:
    """Whether some name stands for many entries: by its shape, by an operator, or as a defined z beside z_i."""
    parts, scope = _parts(formula), formula.scope
    if any(part.op in MATRIX_OPS or scope.kind(part).is_array or is_bold(part) for part in parts):
        return True
    summed = {part.args[1] for part in parts if part.op in BINDERS and not written_out(part)}
    entries = [name for name in parts if name.op == "name" and name.value.below and summed >= set(name.value.below)]
    wholes = (replace(name.value, below=()) for name in entries if family(name) not in map(family, scope.definitions))
    return any(Node("name", value=whole) in scope.definitions for whole in wholes)


def is_restated(formula: Formula) -> bool:
    """Whether index notation says more than the formula as written does, so that a reader should see both."""
    if any(part.op == "entry" for part in _parts(formula)) or not has_tensors(formula):
        return False
    return (
        has_matrices(formula)
        or (counting := Counting(formula)).is_computed
        or bool(counting.moving)
        or any(part.op in OPERATORS for part in _parts(formula))
        or spelled_out(formula) is not formula
    )


def has_tensors(formula: Formula, variables: Sequence[Name] = ()) -> bool:
    """Whether the formula has shapes or sums of unknown length, or one of `variables` is the z of its z_i."""
    parts = _parts(formula)
    if any(kind.is_array for kind in formula.scope.kinds.values()) or any(
        part.op in (*MATRIX_OPS, *OPERATORS) or is_bold(part) or (part.op == "sum" and not written_out(part))
        for part in parts
    ):
        return True
    names = [part.value for part in parts if part.op == "name"]
    counting = Counting(Counting(formula).normalised())
    # With a variable such as m_{t-1} or g_t, one step of a recurrence is a formula in scalars.
    of_one_step = any(name.value in variables and counting.times & {*letters_in(name)} for name in counting.names)
    if counting.initial and (counting.picks or (variables and not of_one_step)):
        return True
    summed = {part.args[1] for part in parts if part.op == "sum"}

    def is_lettered(script: Node) -> bool:
        return script in summed or str(script) in INDEX_LETTERS or script in counting.computed

    lettered = [name for name in names if any(map(is_lettered, name.below[-1:]))]
    return any(
        (name.stem, name.accent, name.above) == (wrt.stem, wrt.accent, wrt.above)
        for wrt in variables
        if wrt not in names and all(script.op == "name" for script in wrt.below)
        for name in lettered
    )


def check_equations(formula: Formula) -> None:
    """A gradient makes use of one kind of equation, and is not to state any other as if it did."""
    if not any(condition.op == "==" for condition in formula.scope.conditions):
        return
    conditions = (condition for condition in formula.scope.conditions if not Counting(formula).as_range(condition))
    for condition, typed in zip(conditions, indexed(formula).scope.conditions):
        match typed:
            case Node("==", (Node("sum", (Node("entry"), *_)), total)) if not free_indices(total):
                pass
            case Node("=="):
                raise DeriveError(
                    f"no use is made of the assumption {formula.text_of(condition)}; among equations, only "
                    r"a sum such as \sum_i t_i = 1 is used. Leave it out, or build it in with a definition"
                )


def indexed(formula: Formula) -> Formula:
    """Every definition is of one entry, the subject has a name, and `scope.shapes` lists every tensor."""
    if formula.components:
        return formula.components
    if any(part.find("entry", "index") for pair in formula.scope.definitions.items() for part in pair):
        return formula
    if has_matrices(formula) and any(part.op == "diff" for part in _parts(formula)):
        raise DeriveError("among matrices, a derivative must be of the whole formula; put all of that in brackets")
    plain = spelled_out(Counting(formula).normalised())
    with limits.restating():
        return ShapeInference(plain, has_matrices(plain)).formula()


def with_labels(formula: Formula, variables: Sequence[Name]) -> Formula:
    """Among matrices, the gradient of δ_k by μ_k is of one k, unless the formula counts with that letter."""
    if formula.subject.op != "name" or not formula.subject.value.below:
        return formula
    counting, scope = Counting(formula), formula.scope
    own = {k for name in variables if Node("name", value=name) in counting.names for k in name.below}
    letters = {k for k in own & set(scripts(formula.subject)) if is_letter(k)} - counting.letters
    stems = {name.stem for name in variables}
    is_alone = all(name.value in variables for name in counting.names if name.value.stem in stems)
    if not (letters and is_alone and has_matrices(formula)):
        return formula
    kinds = {**scope.kinds, **dict.fromkeys(letters, Kind(None, is_label=True))}
    return replace(formula, scope=replace(scope, kinds=kinds), components=None)
