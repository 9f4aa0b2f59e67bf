"""A class label has two forms. A derivation has the author's s_y, and code has Σ_c Y_c s_c with a one-hot Y."""

from dataclasses import replace
from functools import cached_property

from derive.calculus.product import Product
from derive.core.functions import is_mask
from derive.core.scope import Scope
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    ONE,
    TRUE,
    ZERO,
    Node,
    apply,
    cases,
    free_indices,
    indices_of,
    is_index,
    mul,
    reindex,
    size_of,
    tensor_of,
    with_indices,
)
from derive.records import Formula
from derive.tensor.system import System


class Labels:
    """Between the two forms of the lines of `system`, which has the one-hot one."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.hot = {
            tensor_of(body.args[1].args[0]): name
            for name, body in system.definitions.values()
            if is_mask(body) and tensor_of(body.args[1].args[0]) in system.labels
            if any(condition.op == "==" and condition.has(tensor_of(name)) for condition in self._conditions)
        }  # for each label, an entry of its one-hot tensor
        self._rows = set(map(tensor_of, self.hot.values()))

    @property
    def _conditions(self) -> tuple[Node, ...]:
        return self.system.formula.scope.conditions

    @cached_property
    def formula(self) -> Formula:
        """With labels as indices."""
        formula = self.system.formula
        definitions = {
            name: self.as_indices(body)
            for name, body in formula.scope.definitions.items()
            if tensor_of(name) not in self._rows
        }
        conditions = tuple(condition for condition in self._conditions if not any(map(condition.has, self._rows)))
        return replace(formula, scope=Scope(definitions, conditions, formula.scope.kinds))

    def as_indices(self, node: Node) -> Node:
        match node:
            case Node("entry") if tensor_of(node) in self._rows:
                return Node("delta", (indices_of(node)[-1], self._label(node)))
            case Node("add", (one, Node("neg", (row,)))) if one == ONE and tensor_of(row) in self._rows:
                return cases((ONE, apply("!=", indices_of(row)[-1], self._label(row))), (ZERO, TRUE))
            case Node("==" | "!=", (row, one)) if one == ONE and tensor_of(row) in self._rows:
                return node.with_args([indices_of(row)[-1], self._label(row)])
            case Node("sum", (Node("mul", (row, *rest)), k)) if self._picks(row, k):
                return reindex(self.as_indices(mul(*rest)), {k: self._label(row)})
        return node.map(self.as_indices) if self.hot else node

    def _label(self, row: Node) -> Node:
        return self.system.body(row).args[1].args[0]

    def _picks(self, row: Node, k: Node) -> bool:
        """Whether this sum stands for an s_y. The author's own sums have other letters."""
        own = self.system.written[tensor_of(row)] if tensor_of(row) in self._rows else None
        return own is not None and indices_of(row)[-1] == k == indices_of(own)[-1]

    def one_hot(self, line: Node) -> Node:
        if not self.hot:
            return line
        line = self._tests_as_rows(line)
        held = (k for part in line.find("entry", "delta", "==", "!=") for k in part.args if self._is_label(k))
        for label in dict.fromkeys(held):
            line = self._picked(line, label)
        return self._tests_as_rows(line)

    def as_deltas(self, line: Node) -> Node:
        """[j ≠ y] as 1 - δ_jy, which a proof can sum over."""
        if line.op in ("==", "!=") and any(map(self._is_label, line.args)):
            return Node("delta", line.args) if line.op == "==" else 1 - Node("delta", line.args)
        return line.map(self.as_deltas) if self.hot else line

    def _is_label(self, node: Node) -> bool:
        return tensor_of(node) in self.hot

    def _row(self, label: Node, k: Node) -> Node:
        return with_indices(self.hot[tensor_of(label)], (*indices_of(label), k))

    def _tests_as_rows(self, node: Node) -> Node:
        if node.op in ("delta", "==", "!="):
            k, label = sorted(node.args, key=self._is_label)
            if is_index(k) and self._is_label(label):
                return self._row(label, k) if node.op == "delta" else apply(node.op, self._row(label, k), ONE)
        match node := node.map(self._tests_as_rows):
            case Node("cases", (value, Node("!=", (row, _)), other, _)) if tensor_of(row) in self._rows:
                return 1 - row if (value, other) == (ONE, ZERO) else node
        return node

    def _picked(self, node: Node, label: Node) -> Node:
        """g(s_y) is Σ_c Y_c g(s_c), for the largest g that brings in no further index. So a log stays by its exp."""

        def holders(part: Node) -> list[Node]:
            found = part.find("entry", "delta", "==", "!=")
            return [holder for holder in found if label in holder.args and tensor_of(holder) not in self._rows]

        if not (found := holders(node)):
            return node
        own = {k for holder in found for k in free_indices(holder)}
        is_linear = node.op in ("add", "neg") or sum(bool(holders(f)) for f in Product.of(node).powers) == 1 < len(
            Product.of(node).powers
        )
        is_wider = set(free_indices(node)) - own or any(map(holders, node.find(*BINDERS)))
        if node not in found and (is_linear or is_wider or node.op in (*COMPARISONS, "and", "or", "diff")):
            return node.map(lambda arg: self._picked(arg, label))
        usual = indices_of(self.hot[tensor_of(label)])[-1]
        k = self.system.letters.fresh(size_of(usual), node.find("index")) if node.has(usual) else usual
        moved = {holder: holder.with_args(k if arg == label else arg for arg in holder.args) for holder in found}
        return apply("sum", self._row(label, k) * node.replace(moved), k)
