"""The entry that a gradient is by, in indices that clash with none of the formula's."""

from derive.core.errors import DeriveError, no_variable, which_variable
from derive.core.kinds import Structure
from derive.core.scope import INDEX_LETTERS
from derive.core.tree import (
    BINDERS,
    Name,
    Node,
    entry_named,
    free_indices,
    index,
    indices_of,
    is_letter,
    size_of,
    tensor_of,
    with_indices,
)
from derive.read.dependence import check_dependence
from derive.records import Derivation, Formula
from derive.tensor.singular import Gradient
from derive.tensor.system import System
from derive.write.blocks import Phrase


def variable_entry(system: System, formula: Formula, wrt: Name | None) -> Node:
    """In the user's letters, if they gave any. `formula` is the system as its author wrote it."""
    found = _named(system, formula, wrt) if wrt else _only_input(system, formula)
    if system.formula.scope.kind(tensor_of(found)).has(Structure.ORTHOGONAL):
        raise DeriveError(
            f"a change to one entry of {tensor_of(found).value} would not leave it orthogonal; do not assume it"
        )
    return free_entry(system, found)


def is_entry(wrt: Name | None, variable: Node) -> bool:
    """Whether the author asked for one entry, as w_{ji}, rather than for the whole tensor."""
    return wrt is not None and wrt != tensor_of(variable).value


def _candidates(system: System) -> list[Node]:
    return [tensor for tensor in system.written if tensor not in (*system.sizes, tensor_of(system.subject))]


def _only_input(system: System, formula: Formula) -> Node:
    inputs = [tensor for tensor in _candidates(system) if tensor not in system.definitions]
    if len(inputs) != 1:
        raise which_variable(str(tensor.value) for tensor in inputs)
    if formula.origin is None:  # a gradient's own names say nothing of what depends on what
        check_dependence(formula, [inputs[0].value])
    return system.written[inputs[0]]


def _named(system: System, formula: Formula, wrt: Name) -> Node:
    tensors = _candidates(system)
    if found := entry_named(wrt, tensors):
        written, letters = system.written[found[0]], found[1]
        distinct, own = {letter for letter in letters if _could_index(letter, formula)}, indices_of(written)
        if len(distinct) == len(letters) <= len(own):
            typed = (index(letter.value.stem, size_of(k)) for letter, k in zip(letters, own))
            return with_indices(written, (*typed, *own[len(letters) :]))  # μ_k is a row of μ
    raise no_variable(str(wrt), [str(tensor.value) for tensor in tensors])


def _could_index(script: Node, formula: Formula) -> bool:
    """Where the author wrote no indices, the t of x_t is more likely a label."""
    parts = (formula.subject, *formula.scope.definitions, *formula.scope.definitions.values())
    has_indices = any(part.find(*BINDERS) or free_indices(part) for part in parts)
    return is_letter(script) and (has_indices or str(script) in INDEX_LETTERS)


def free_entry(system: System, name: Node, avoid: tuple[Node, ...] = (), shared: dict[int, Node] | None = None) -> Node:
    """`name` at the `shared` indices, and otherwise at distinct ones that the subject and `avoid` do not use."""
    taken, indices = [*indices_of(system.subject), *avoid], []
    labels = {label.value.stem for label in system.labels}
    related = (system.definitions.get(t) for t in (tensor_of(name), *system.users.get(tensor_of(name), ())))
    summed = [total.args[1] for _, body in filter(None, related) for total in body.find("sum")]
    for axis, k in enumerate(indices_of(name)):
        if shared and axis in shared:
            k = shared[axis]
        elif k.value.stem in {*labels, *(other.value.stem for other in taken)}:
            alike = (other for other in summed if size_of(other) == size_of(k))
            k = system.letters.fresh(size_of(k), (*taken, *indices_of(name)[axis:], *alike))
        taken.append(k)
        indices.append(k)
    return with_indices(name, indices)


def conventions(gradient: Derivation) -> tuple[Phrase, ...]:
    """Books differ on the gradient by a matrix with structure, so ours is stated."""
    assert isinstance(gradient, Gradient)
    found = []
    for tensor in dict.fromkeys(gradient.variables.values()):
        kind = gradient.steps[-1].formula.scope.kind(tensor)
        if kind.has(Structure.DIAGONAL):
            found.append(Phrase("{} stays diagonal, so its gradient is the diagonal part.", tensor))
        elif kind.has(Structure.SYMMETRIC):
            found.append(Phrase("{} stays symmetric, so its gradient is the symmetric part.", tensor))
    return tuple(found)
