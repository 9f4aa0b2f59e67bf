"""A term's share of a sum of exponentials gets a name: p for a softmax, and γ for a responsibility."""

from collections.abc import Iterator

from derive.calculus.parts import letters_for
from derive.calculus.product import Product, divisors
from derive.calculus.work import Route
from derive.core.alphabet import unused_stem
from derive.core.tree import (
    Name,
    Node,
    entry,
    free_indices,
    indices_of,
    is_index,
    is_symbol,
    name_of,
    reindex,
    size_of,
    tensor_of,
)
from derive.tensor.folding import folded, instance, pattern
from derive.tensor.system import System


def by_shares(line: Node, system: System) -> Iterator[Route]:
    """Routes that rid `line` of such a sum. The name is put among the abbreviations of `system`."""
    for total in dict.fromkeys(filter(_is_of_exponentials, divisors(line))):
        name, body = _share(total, system)
        for route in folded(line, system, name, body):
            short = route[-1].node
            if not is_symbol(short) and pattern(total) not in map(pattern, short.find("sum")):
                yield route


def _is_of_exponentials(total: Node) -> bool:
    factors = Product.of(total.args[0]).powers if total.op == "sum" else ()
    return any(base.op == "exp" and total.args[1] in free_indices(base) for base in factors)


def _share(total: Node, system: System) -> tuple[Node, Node]:
    for name, body in system.abbreviations.values():
        if body.op == "div" and instance(body.args[1], total) is not None:
            return name, body
    outer = [k for k in free_indices(total) if is_index(k)]
    k = system.letters.fresh(size_of(total.args[1]), total.find("index"))
    body = reindex(total.args[0], {total.args[1]: k}) / total
    letters = {k.value.stem for pair in system.definitions.values() for part in pair for k in part.find("index")}
    stem = unused_stem({*system.letters.reserved, *letters, k.value.stem}, *letters_for(body))
    system.letters.reserved.add(stem)
    joints = (name_of(element).joint for element in total.find("entry") if indices_of(element)[1:])
    name = entry(Node("name", value=Name(stem, joint=next(joints, ""))), (*outer, k))
    system.abbreviations[tensor_of(name)] = name, body
    return name, body
