"""What the checker needs to prove the value of an integral or a sum. It trusts none of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from derive.core.scope import Scope
from derive.core.tree import Binder, Node, add, symbol
from derive.tasks import densities
from derive.tasks.conditions import Needs, NoValue
from derive.tasks.cuts import cuts_of
from derive.tasks.search import Search
from derive.verify.certificates import Finder


class Witnesses(Finder):
    def __init__(self, search: Search) -> None:
        self.search = replace(search, may_guess=False, from_scratch=False)

    def cuts(self, integral: Node) -> list[Node]:
        with suppress(Needs, NoValue):
            return cuts_of(integral, self.search)
        return []

    def witnesses(self, node: Node, scope: Scope) -> Iterator[Node]:
        binder, search = Binder.of(node), replace(self.search, scope=scope)
        find = _partial_sum if node.op == "sum" else _antiderivatives
        with suppress(Needs, NoValue):
            if weight := densities.weight_of(binder.body, binder.variable):
                yield weight.args[0]
            if binder.domain and (law := densities.law_of(node, search)):
                yield law
            binder = binder._replace(body=densities.written(binder.body, binder, search))
            # An integral that our rules know without an antiderivative has none that SymPy could find.
            if witness := find(binder, replace(search, may_guess=not search.find(node))):
                yield witness


def _antiderivatives(integral: Binder, search: Search) -> Node | None:
    if not integral.domain:
        return search.value(integral.node())
    (low, high), brackets = integral.domain, []
    for ends in pairwise([low, *cuts_of(integral.node(), search), high]):
        inner = search.inside(integral._replace(domain=ends).node())
        body = inner.value(integral.body)
        if body is None or (found := inner.value(Node("integral", (body, integral.variable)))) is None:
            return None
        brackets.append(Node("between", (found, integral.variable, *ends)))
    return add(*brackets)


def _partial_sum(total: Binder, search: Search) -> Node | None:
    if not total.domain:
        return None
    last = symbol("#n")
    found = search.value(total._replace(domain=(total.domain[0], last)).node())
    return None if found is None or found.find("sum") else found.replace({last: total.variable})
