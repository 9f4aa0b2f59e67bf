"""Element-wise work within array code. It goes through the stabiliser, in parts that are small enough to search."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from derive.codegen.derivatives import Kernels
from derive.codegen.module import Module
from derive.codegen.program import TESTS, UNARY, Builder, Program, in_order
from derive.codegen.stable import stabilise
from derive.codegen.targets import identifiers
from derive.codegen.tensors.prepare import DELICATE
from derive.codegen.words import WordBuilder
from derive.core.progress import progress
from derive.core.scope import Scope
from derive.core.tree import Node, add, symbol, terms
from derive.records import Formula

MOST_INPUTS, LARGEST = 3, 60  # of a part that is stabilised


def applied(node: Node, inputs: Mapping[Node, Node]) -> Node:
    """Code for an element-wise formula, given the code for each name in it."""
    codes = dict(inputs)
    named: dict[Node, Node] = {}

    def apart(part: Node) -> Node:
        if part not in named:
            codes[named.setdefault(part, symbol("part", len(codes)))] = applied(part, codes)
        return named[part]

    def without_arithmetic(part: Node) -> Node:
        """log(1 + e^-(ab + cd)) is a function of one number. Its signs and its 1 stay in sight."""
        if part.find(*DELICATE) or part.op in ("neg", *TESTS):
            return part.map(without_arithmetic)
        if len(part.find("name")) < 2:
            return part
        numbers = [term for term in terms(part) if not term.find("name")]
        return add(*numbers, apart(add(*(term for term in terms(part) if term not in numbers))))

    def in_parts(part: Node) -> Node:
        return apart(part) if part.find(*DELICATE) and part.op not in TESTS and _fits(part) else part.map(in_parts)

    if node.find(*DELICATE) and (len(node.find("name")) > MOST_INPUTS or node.size > LARGEST):
        node = without_arithmetic(node)
        node = node if _fits(node) else node.map(in_parts)
    if node in codes:
        return codes[node]
    names = {name: symbol("x", place) for place, name in enumerate(node.find("name"))}
    return Node("elementwise", tuple(codes[name] for name in names), node.replace(names))


class Lines:
    """Element-wise code that autograd is right about. Where no line will do, `module` gets a function for it."""

    def __init__(self, module: Module) -> None:
        self.module, self.builder = module, WordBuilder(module.target.name)

    def __call__(self, node: Node) -> Program | str:
        inputs = tuple(node.find("name"))
        if not _needs_search(node) or node.size == 2:
            return Program(inputs, (self.builder.lower(node),))
        # No input is known to be data, so a pole of the formula's own is no reason for longer code.
        places, parameters = list(range(len(inputs))), inputs if inputs[1:] else ()
        kernels = Kernels(Formula(node), inputs, places, self.builder, parameters=parameters, inexact=True)
        if line := kernels.open_line(()):
            return Program(inputs, (line.code,))
        return self.module.add_kernels(kernels.make(), identifiers(inputs), f"part{len(self.module.bindings)}")[()]


def programs(code: Iterable[Node], lines: Lines | None = None) -> dict[Node, Program | str]:
    """One for each element-wise formula in `code`. This is the slow part, so it shows progress."""
    formulas = dict.fromkeys(node.value for node in in_order(code) if node.op == "elementwise")
    return {formula: (lines or _program)(formula) for formula in progress(formulas, "stable forms")}


def _fits(node: Node) -> bool:
    """A logarithm or a quotient may have more inputs, as its parts can overflow where it does not."""
    most = 2 * MOST_INPUTS if node.op in ("log", "logb", "div") else MOST_INPUTS
    return node.size <= LARGEST and 0 < len(node.find("name")) <= most


def _needs_search(node: Node) -> bool:
    return bool(node.find(*DELICATE)) and _fits(node) and not (node.size == 2 and node.op in UNARY)


@lru_cache(maxsize=256)
def _program(node: Node) -> Program:
    inputs = tuple(node.find("name"))
    if _needs_search(node):
        stable = stabilise([node], Scope(), inputs)
        if set(inputs) <= set(in_order(stable.outputs)):  # an input that cancels would take its axes with it
            return stable
    return Program(inputs, (Builder().lower(node),))
