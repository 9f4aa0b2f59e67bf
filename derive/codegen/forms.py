"""Ways to write one formula. They may use four functions that only floating point has a need for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from flint import arb

from derive.codegen.walks import inside_out
from derive.core.effort import spend
from derive.core.functions import POSITIVE, Op, exp, op_of
from derive.core.tree import ONE, TRUE, ZERO, Node, add, apply, mul
from derive.read.vocabulary import BUILT_IN

log1p, expm1, erfc, erfcx = (partial(apply, op) for op in ("log1p", "expm1", "erfc", "erfcx"))


def _erfcx(x: arb) -> arb:
    """By Tricomi's function far out, where the two factors would need as many bits as x² has."""
    return (x * x).hypgeom_u(0.5, 0.5) / arb.pi().sqrt() if x > 100 else (x * x).exp() * x.erfc()


FLOATING = {
    op.name: op
    for op in (
        Op("log1p", definition=BUILT_IN["log1p"].build, arb=arb.log1p, cost=4),
        Op("expm1", definition=BUILT_IN["expm1"].build, arb=arb.expm1, cost=5),
        Op("erfcx", definition=lambda u: exp(u**2) * erfc(u), arb=_erfcx, bounds=POSITIVE, cost=140),
        Op("hypot", arity=2, definition=BUILT_IN["hypot"].build, bounds=POSITIVE, cost=40),
    )
}


def record(node: Node) -> Op | None:
    """Of the function that `node` applies, if it applies one."""
    return FLOATING.get(node.op) or op_of(node)


def defined(node: Node) -> Node | None:
    """`node` by the definition of its function, if that has one."""
    op = record(node)
    return op.definition(*node.args) if op and op.definition else None


@dataclass(frozen=True)
class Form:
    """An identity wherever it has a value; or else an approximation, good only where `needs` holds."""

    node: Node
    reason: str
    needs: Node = TRUE


def rewrite(node: Node, rule: Callable[[Node], Node | None]) -> Node:
    """Apply `rule` once at each node, innermost first. None leaves a node as it is."""

    @inside_out
    def visit(part: Node) -> Node:
        spend(0.8)
        part = part.map(visit)
        return rule(part) or part

    return visit(node)


def plain(node: Node) -> Node:
    """In the functions that the prover knows."""
    return rewrite(node, lambda part: defined(part) if part.op in FLOATING else None)


def substitute(node: Node, changes: Mapping[Node, Node]) -> Node:
    """Make the changes and drop what they cancel. Zero times anything is zero."""
    return rewrite(node.replace(changes), without_zeros)


def bracketed_sum(terms: list[Node]) -> Node:
    """Without zeros. Inner brackets are kept: they say what is added first."""
    kept = [term for term in terms if term != ZERO]
    return Node("add", tuple(kept)) if len(kept) > 1 else add(*kept)


def without_zeros(node: Node) -> Node | None:
    match node.op, node.args:
        case "add", args:
            kept = list(args)
            if ONE in kept and -ONE in kept:
                kept.remove(ONE)
                kept.remove(-ONE)
            return bracketed_sum(kept)
        case "mul", args:
            return ZERO if ZERO in args else mul(*(arg for arg in args if arg != ONE))
        case "neg" | "div" | "log1p" | "expm1", (u, *others) if u == ZERO and ZERO not in others:
            return ZERO
        case "pow", (u, Node("number", value=power)) if u == ZERO and power:
            return ZERO
    return None
