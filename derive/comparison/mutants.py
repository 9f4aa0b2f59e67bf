"""The formulas that a programmer writes by mistake for a given one."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, permutations

from derive.comparison.problem import EPSILON, Problem
from derive.core.affine import length
from derive.core.functions import absolute, is_mask, op_of
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    Node,
    add,
    apply,
    factors,
    free_indices,
    index,
    indices_of,
    is_index,
    mul,
    reindex,
    size_of,
    tensor_of,
    terms,
)
from derive.tensor.labels import Labels
from derive.tensor.system import System

_CONFUSED = [
    pair.split("/")
    for pair in "max/min greatest/least sum/prod sigmoid/tanh sin/cos sinh/cosh erf/erfc relu/abs exp/softplus".split()
]
_REDUCTIONS = ("sum", "greatest", "least")


@dataclass(frozen=True)
class Site:
    """One `part` of the definition of `name`. `put` gives that definition with something else in its place."""

    problem: Problem
    name: Node
    part: Node
    around: Node  # what it is an operand of
    put: Callable[[Node], Node]
    indices: tuple[Node, ...]  # those that have a meaning there

    def having(self, other: Node) -> Problem:
        formula = self.problem.system.formula
        scope = replace(formula.scope, definitions={**formula.scope.definitions, self.name: self.put(other)})
        return replace(self.problem, system=System(replace(formula, scope=scope)))

    def text(self, node: Node | None = None) -> str:
        system = self.problem.system
        return system.formula.text_of(Labels(system).as_indices(self.part if node is None else node))

    @property
    def is_whole(self) -> bool:
        system = self.problem.system
        return self.name == system.subject and self.part == system.formula.scope.definitions[self.name]

    @property
    def title(self) -> str:
        return "the result" if self.is_whole else self.text()


def sites(problem: Problem) -> Iterator[Site]:
    """Outermost first. A part that recurs is also a site as a whole, since code computes it once."""

    def within(site: Site) -> Iterator[Site]:
        node = site.part
        if node.op not in (*COMPARISONS, "and", "or", "true", "index", "computed"):
            yield site
        if node.op in ("entry", "inverse", "determinant", "delta", "extended") or is_mask(node):
            return
        bound = node.args[1:2] if node.op in BINDERS else ()
        for k, arg in enumerate(node.args[:1] if bound else node.args):

            def put(other: Node, k: int = k) -> Node:
                return site.put(node.with_args([*node.args[:k], other, *node.args[k + 1 :]]))

            yield from within(replace(site, part=arg, around=node, put=put, indices=(*site.indices, *bound)))

    for name, body in reversed(problem.system.definitions.values()):
        seen: set[Node] = set()
        for site in within(Site(problem, name, body, body, lambda other: other, indices_of(name))):
            yield site
            if site.part in seen:
                yield replace(site, put=lambda other, body=body, part=site.part: body.replace({part: other}))  # type: ignore[misc]
            seen.add(site.part)


def swaps(problem: Problem) -> Iterator[tuple[str, Problem]]:
    for first, second in combinations(problem.inputs, 2):
        if first.shape == second.shape and not (first.classes or second.classes):
            exchanged = {first: replace(first, tensor=second.tensor), second: replace(second, tensor=first.tensor)}
            inputs = tuple(exchanged.get(each, each) for each in problem.inputs)
            yield (
                f"swapped arguments: {first.name} and {second.name} have changed places",
                replace(problem, inputs=inputs),
            )


def slips(site: Site) -> Iterator[tuple[str, Node]]:
    """A name for each slip at this site, and what it leaves there."""
    node, system, shapes = site.part, site.problem.system, site.problem.system.shapes
    yield from (("a misplaced epsilon", moved) for moved in _moved_terms(site))
    yield from _of_axes(site)
    yield from (("a sum and a function in the wrong order", other) for other in _reordered(node))
    yield from _of_operations(node, system.sizes)
    if (tensor := tensor_of(node)) in shapes:
        earlier = system.sources(tensor_of(site.name)) - {tensor_of(site.name), tensor, *system.labels}
        others = (other for other in shapes if other in earlier and shapes[other] == shapes[tensor])
        yield from (("the wrong variable", node.replace({tensor: other})) for other in others)
    if node.find("name"):
        yield "a complement", 1 - node
        yield from (("one step too many", apply(op, node)) for op in ("sigmoid", "exp", "log", "sqrt", "abs"))
        yield "one step too many", node**2


def _of_operations(node: Node, sizes: Collection[Node]) -> Iterator[tuple[str, Node]]:
    for pair in (pair for pair in _CONFUSED if node.op in pair):
        yield "another function", Node(pair[1 - pair.index(node.op)], node.args)
    if op_of(node) or node.op == "pow":
        yield from (("a step is missing", arg) for arg in node.args if arg.find("name"))
    match node.op, node.args:
        case "mul", args:
            for k, factor in enumerate(args):
                is_mean = factor.op == "div" and factor.args[1] in sizes
                yield "a sum for a mean" if is_mean else "a factor is missing", mul(*args[:k], *args[k + 1 :])
            if args[-1].op == "add":
                yield "a bracket is missing", add(mul(*args[:-1], args[-1].args[0]), *args[-1].args[1:])
        case "div", (u, v):
            yield "a sum for a mean" if v in sizes else "a factor is missing", u
            yield from (("another operation", other) for other in (u * v, v / u))
            if u.op == "add":
                yield "a bracket is missing", add(*u.args[:-1], u.args[-1] / v)
            if v.op in ("add", "mul"):
                yield "a bracket is missing", Node(v.op, (u / v.args[0], *v.args[1:]))
        case "add", args:
            for k, (term, after) in enumerate(pairwise(args)):
                if term.op == "mul":
                    joined = mul(*term.args[:-1], term.args[-1] + after)
                    yield "a bracket too many", add(*args[:k], joined, *args[k + 2 :])
        case "neg", (Node("add", (first, *rest)),):
            yield "a sign, where a bracket is missing", add(-first, *rest)
        case "sum", (_, k, *_):
            yield "a mean for a sum", node / length(size_of(k))
        case "pow", (u, _):
            yield "another function", absolute(u)
        case "abs", (u,):
            yield "another function", u**2
        case "cases", (first, test, second, otherwise):
            yield "a comparison the wrong way round", node.with_args([second, test, first, otherwise])


def _moved_terms(site: Site) -> Iterator[Node]:
    """√(v + ε) for √v + ε, u/(v + ε) for u/v + ε, and the other way round."""
    node = site.part
    if node.op == "add":
        for (k, outer), (j, small) in permutations(enumerate(node.args), 2):
            others = [term for place, term in enumerate(node.args) if place not in (k, j)]
            if _is_small(small, site.problem) and (op_of(outer) or outer.op in ("div", "pow")):
                yield from (add(_with(outer, place, arg + small), *others) for place, arg in enumerate(outer.args))
    if op_of(node) or node.op in ("div", "pow"):
        for place, arg in enumerate(node.args):
            for small in terms(arg) if arg.op == "add" else ():
                if _is_small(small, site.problem):
                    yield _with(node, place, add(*(term for term in arg.args if term != small))) + small


def _reordered(node: Node) -> Iterator[Node]:
    """The mean of a root for the root of a mean, and the other way round."""

    def is_unary(part: Node) -> bool:
        return part.op == "pow" or bool(op_of(part) and len(part.args) == 1)

    if is_unary(node):
        *scales, total = factors(node.args[0])
        if total.op == "sum":
            yield mul(*scales, _with(total, 0, _with(node, 0, total.args[0])))
    *scales, total = factors(node)
    if total.op == "sum" and is_unary(function := total.args[0]):
        yield _with(function, 0, mul(*scales, _with(total, 0, function.args[0])))


def _with(node: Node, place: int, arg: Node) -> Node:
    return node.with_args([*node.args[:place], arg, *node.args[place + 1 :]])


def _is_small(term: Node, problem: Problem) -> bool:
    return problem.constants.get(term, 1) < EPSILON or any(e.setting and e.tensor == term for e in problem.inputs)


def _of_axes(site: Site) -> Iterator[tuple[str, Node]]:
    node = site.part
    free = list(filter(is_index, free_indices(node)))
    if node.op in _REDUCTIONS:
        body, k = node.args[:2]
        for j in free:
            other = index("k'", size_of(j))
            yield "the wrong axis: it runs along all of them", Node(node.op, (reindex(node, {j: other}), other))
            for own in (own for own in site.indices if own not in free and size_of(own) == size_of(k)):
                yield "the wrong axis", Node(node.op, (reindex(body, {j: other, k: own}), other))
