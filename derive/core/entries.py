"""Indices that know their sizes, and the entries of tensors."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace

from derive.core.alphabet import BARE
from derive.core.nodes import Name, Node, is_letter, symbol

SYMBOLS = ("name", "entry")
LEAVES = (*SYMBOLS, "index")  # what algebra takes as given


@dataclass(frozen=True, slots=True)
class Index:
    stem: str
    size: Node  # the length of the axis that it runs along

    def __str__(self) -> str:
        return self.stem


@dataclass(frozen=True, slots=True)
class Placement:
    """The places of an entry's indices among its superscripts and its subscripts. All placements are equal."""

    above: tuple[int, ...] = field(default=(), compare=False)
    below: tuple[int, ...] = field(default=(), compare=False)


def index(letter: str, size: Node) -> Node:
    return Node("index", value=Index(letter, size))


def is_index(node: Node) -> bool:
    return node.op == "index"


def size_of(index: Node) -> Node:
    return index.value.size


def first_index(size: Node) -> Node:
    """Stands for where the author starts to count along an axis of this size. We count from 1."""
    return Node("first", (size,))


def is_symbol(node: Node) -> bool:
    return node.op in SYMBOLS


def tensor_of(node: Node) -> Node:
    """W^(2), of W^(2)_ji"""
    return node.args[0] if node.op == "entry" else node


def indices_of(node: Node) -> tuple[Node, ...]:
    """A raised index counts samples, as in x^(i)_j, so it comes first."""
    return node.args[1:] if node.op == "entry" else ()


def entry(tensor: Node, indices: Iterable[Node]) -> Node:
    """With `indices` as its last subscripts. `tensor` may have some already, as the row x_n has."""
    if not (indices := tuple(indices)):
        return tensor
    placement, name = tensor.value if tensor.op == "entry" else Placement(), tensor_of(tensor)
    start = len(name.value.below) + len(placement.below)
    placement = replace(placement, below=(*placement.below, *range(start, start + len(indices))))
    return Node("entry", (name, *indices_of(tensor), *indices), placement)


def with_indices(node: Node, indices: Iterable[Node]) -> Node:
    """The same tensor at other indices."""
    return node.with_args([tensor_of(node), *indices]) if node.op == "entry" else node


def with_last(node: Node, *indices: Node) -> Node:
    return with_indices(node, (*indices_of(node)[: -len(indices)], *indices))


def matrix_of(node: Node) -> Node:
    """Σ_k, of Σ_kij"""
    tensor, *indices = node.args[:-2]
    return Node("entry", (tensor, *indices), replace(node.value, below=node.value.below[:-2])) if indices else tensor


def leaves(node: Node) -> list[Node]:
    """The entries in `node`, and the names and indices that stand outside them."""
    return [part for part in node.walk(closed=SYMBOLS) if part.op in LEAVES]


def entries(node: Node) -> list[Node]:
    """The entries and the plain names in `node`."""
    return [part for part in node.walk(closed=SYMBOLS) if part.op in SYMBOLS]


def as_entry(name: Name) -> Node:
    """The inverse of `name_of`. A script that holds an index is taken out of the name, and a label stays."""
    above, below = (
        {place: script for place, script in enumerate(part) if script.find("index", "computed")}
        for part in (name.above, name.below)
    )
    if not (above or below):
        return Node("name", value=name)
    labels_above = tuple(script for place, script in enumerate(name.above) if place not in above)
    labels_below = tuple(script for place, script in enumerate(name.below) if place not in below)
    tensor = Node("name", value=replace(name, above=labels_above, below=labels_below, spelling=""))
    return Node("entry", (tensor, *above.values(), *below.values()), Placement(tuple(above), tuple(below)))


def name_of(leaf: Node) -> Name:
    """As it is written, with any indices among its scripts."""
    if leaf.op != "entry":
        return Name(leaf.value.stem) if is_index(leaf) else leaf.value
    name, indices = tensor_of(leaf).value, iter(indices_of(leaf))
    above, below = list(name.above), list(name.below)
    for part, places in (above, leaf.value.above), (below, leaf.value.below):
        for place, k in zip(places, indices):
            part.insert(place, k)
    joint = name.joint if all(k.op != "computed" for k in indices_of(leaf)) else ","
    return replace(name, above=tuple(above), below=tuple(below), spelling="", joint=joint)


def scripts(leaf: Node) -> tuple[Node, ...]:
    name = name_of(leaf)
    return (*name.below, *name.above)


def family(leaf: Node) -> Hashable:
    """What y_i, y_k and y_2 have in common."""
    name = name_of(leaf)
    return name.stem, name.accent, len(name.below), len(name.above)


def entry_named(name: Name, tensors: Collection[Node]) -> tuple[Node, list[Node]] | None:
    """The one of `tensors` that `name` is, or is an entry of, and the letters of that entry: w, j and i for w_{ji}."""
    if (whole := Node("name", value=name)) in tensors:
        return whole, []
    if [script.value.font for script in name.below if script.op == "name"] == [BARE]:  # X_{ab}
        name = replace(name, below=tuple(map(symbol, name.below[0].value.stem)))
    for tensor in sorted(tensors, key=lambda tensor: -len(scripts(tensor))):
        letters = [script for script in (*name.above, *name.below) if script not in scripts(tensor)]
        below, above = (tuple(k for k in part if k not in letters) for part in (name.below, name.above))
        if all(map(is_letter, letters)) and replace(name, below=below, above=above) == tensor.value:
            return tensor, letters
    return None
