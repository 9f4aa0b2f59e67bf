"""Putting a formula in the form that is easiest to differentiate, and then differentiating it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from derive.calculus import switches
from derive.calculus.cost import cost
from derive.calculus.economy import without_bookkeeping
from derive.calculus.logarithms import split_logarithms
from derive.calculus.naming import recognised
from derive.calculus.push import Pusher
from derive.calculus.sums import each_summand
from derive.calculus.tidy import tidy
from derive.calculus.work import Move, Work
from derive.core.functions import SWITCHES
from derive.core.tree import Node, cases, derivative
from derive.records import Step
from derive.rules.algebra import DEFINITIONS, ROOT_OF_SQUARE, SOFTPLUS
from derive.write.blocks import Phrase


def work_out(
    work: Work,
    from_scratch: bool = False,
    pusher: Pusher | None = None,
    fewer: Callable[[list[Step]], list[Step]] = without_bookkeeping,
) -> None:
    """Take the derivatives in the line. `from_scratch` derives a bare σ, softplus or tanh from its definition."""
    if work.line.op == "diff":
        _prepare(work, from_scratch)
    pusher, start = pusher or Pusher(work.scope), len(work.steps)
    while move := pusher.next(work.line):
        if not (work.attempt([move]) or work.attempt(_plainer(work))):
            work.then(move.node, move.reason)  # which says why there is no derivation
    work.steps[start:] = fewer(work.steps[start:])
    if work.steps:
        work.steps[-1] = replace(work.steps[-1], minor=False)


def _plainer(work: Work) -> list[Move]:
    """The chain rule fails where the inner function is flat and the outer is infinitely steep, as in √ReLU(x)."""
    changes = {}
    for part in work.line.find("diff"):
        body, x = part.args
        rows = switches.split(body, work.scope, simplest_first=False) if body.op != "cases" else None
        changes[part] = derivative(tidy(cases(*(row[:2] for row in rows)) if rows else body), x)
    return [Move(work.line.replace(changes), Phrase("take each case in turn"), minor=True)]


def _prepare(work: Work, from_scratch: bool) -> None:
    body, x = work.line.args

    def moving(line: Node) -> Iterator[Node]:
        return (part for part in line.args[0].walk() if work.scope.depends(part, x))

    def within_terms(line: Node) -> Iterator[Node]:
        whole: list[Node] = []

        def noted(part: Node) -> Node:
            whole.append(part)
            return part

        each_summand(line.args[0], partial(work.scope.depends, variable=x), noted)
        return (part for part in line.walk() if part not in whole)

    if from_scratch and body.args == (x,) and work.apply(DEFINITIONS, lambda line: [body]):
        return
    work.apply([ROOT_OF_SQUARE], moving)
    if work.scope.conditions and body.find(*SWITCHES):
        plain = switches.resolved(work.line.args[0], switches.under(work.scope))
        work.attempt([Move(derivative(plain, x), Phrase("by the assumptions"))])
    while routes := [route[-1] for route in recognised(work.line.args[0])]:
        move = min(routes, key=lambda move: cost(move.node))
        # The function itself is worth deriving from its definition.
        if move.node.op in ("sigmoid", "tanh") or not work.attempt([move._replace(node=derivative(move.node, x))]):
            break
    split_logarithms(work)
    # A logarithm that is a term by itself will not stand in the derivative, so it needs no name.
    work.apply([SOFTPLUS], within_terms)
