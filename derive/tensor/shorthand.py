"""What writers leave unsaid in index notation, put in plain sums before the indices get their sizes."""

from dataclasses import replace

from derive.core.alphabet import BARE, unused_stem
from derive.core.errors import DeriveError
from derive.core.scope import INDEX_LETTERS, Scope
from derive.core.tree import (
    BINDERS,
    COMPARISONS,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    apply,
    cases,
    factors,
    family,
    free_indices,
    is_letter,
    reindex,
    scripts,
    subscripted,
    symbol,
    unsigned,
    written_out,
)
from derive.records import Formula
from derive.tensor.axes import places
from derive.tensor.counting import Counting


def spelled_out(formula: Formula) -> Formula:
    """The same formula, and the very same object if it has no shorthand."""
    shorthand, scope = _Shorthand(formula), formula.scope
    subject = shorthand.plain(formula.subject, symbol("L")) if formula.subject.args else formula.subject
    definitions = {shorthand.renamed(name): shorthand.plain(body, name) for name, body in scope.definitions.items()}
    if subject == formula.subject and definitions == scope.definitions:
        return formula
    hot = {row: cases((ONE, apply("==", label, row.value.below[-1])), (ZERO, TRUE)) for label, row in shorthand.rows()}
    totals = (apply("==", apply("sum", row, row.value.below[-1]), ONE) for row in hot)
    return replace(formula, subject=subject, scope=Scope(hot | definitions, (*scope.conditions, *totals), scope.kinds))


def _widened(node: Node, bound: set[Node]) -> Node:
    """In Σ_i a_i + b_i the sum reaches as far as its index does, since nothing else could bind that."""
    if node.op != "add":
        return node
    ends = {k: end for end, term in enumerate(node.args, 1) for k in free_indices(term)}  # past its last use
    for place, term in enumerate(node.args):
        total = factors(unsigned(term))[-1]
        end = ends.get(total.args[1], 0) if total.op == "sum" and total.args[1] not in bound else 0
        if end > place + 1 and not written_out(total):
            wide = total.with_args([add(total.args[0], *node.args[place + 1 : end]), *total.args[1:]])
            return add(*node.args[:place], term.replace({total: wide}), *node.args[end:])
    return node


class _Shorthand:
    def __init__(self, formula: Formula) -> None:
        self.defined, self.shapes, self.kind = formula.scope.definitions, formula.scope.shapes, formula.scope.kind
        parts = [part for node in (formula.subject, *self.defined, *self.defined.values()) for part in node.walk()]
        names = [part for part in parts if part.op == "name"]
        self.summed = {part.args[1] for part in parts if part.op in BINDERS}
        self.picks = Counting(formula).picks
        self.letters = self.summed | set(map(symbol, INDEX_LETTERS))
        # In L = Σ_{j≠i} (s_j - s_i), i is the right class.
        skipped = (part.args for part in parts if part.op == "!=" and part.args[0] in self.summed)
        bound = self.summed.union(*map(scripts, self.defined))
        self.letters -= {other for k, other in skipped if other not in bound and str(other) < str(k)}
        self.places = {place for name in names for place in places(name, self.letters)}
        for name, body in self.defined.items():  # p_c = e^{z_c} / Σ e^{z_k} holds for every c
            passed = [k for used in body.find("name") for k in scripts(used) if places(used, [k]) <= self.places]
            self.places |= places(name, passed)
        self.taken = {
            part.value.stem for name in names for node in (name, *scripts(name)) for part in node.find("name")
        }
        choices = (part.args[0] for part in parts if part.op == "sum" and part.find("exp", "cases"))
        self.normalised = {name.value.stem for body in choices for name in formula.scope.names(body)}
        self.normalised |= {name.value.stem for name in self.defined}
        self.hot: dict[Node, tuple[Node, Node]] = {}  # a label: its one-hot tensor, and the letter of the classes
        # L = Σ L_i has two tensors of one name.
        totals = {name.value.stem for name in self.defined if not scripts(name) and not name.value.accent}
        terms = (name for name in self.defined if name.value.stem in totals and self.summed & set(scripts(name)))
        self.stems = {family(name): self._fresh("ell", *"uvw") for name in terms if not name.value.accent}

    def plain(self, body: Node, name: Node) -> Node:
        body = self._over_pairs(self._with_tests(self.renamed(body), name), set(scripts(name)))
        held = ((script, holder) for holder in body.find("name") for script in scripts(holder))
        for label in dict.fromkeys(script for script, holder in held if self._is_label(script, holder, name)):
            body = self._picked(body, label)
        classes = (k for _, k in self.hot.values())
        return self._compared(body, {*self.letters, *scripts(name), *classes})

    def renamed(self, node: Node) -> Node:
        terms = (name for name in node.find("name") if family(name) in self.stems and self.summed & set(scripts(name)))
        return node.replace(
            {
                name: Node("name", value=replace(name.value, stem=self.stems[family(name)], spelling=""))
                for name in terms
            }
        )

    def rows(self) -> list[tuple[Node, Node]]:
        """Each label, with an entry of its one-hot tensor."""
        return [(label, self._one_hot(label, k)) for label, (_, k) in self.hot.items()]

    def _with_tests(self, node: Node, defining: Node) -> Node:
        """δ_{k,y}, of an index and a label, is [k = y]."""
        if any(name.value.stem == "delta" for name in (*self.defined, *self.shapes)):
            return node
        indices, tests = {*self.letters, *scripts(defining)}, {}
        for delta in (name for name in node.find("name") if name.value.stem == "delta"):
            below = delta.value.below
            if len(below) == 1 and below[0].op == "name" and below[0].value.font == BARE:  # δ_{ky}
                below = tuple(map(symbol, below[0].value.stem))
            match sorted(below, key=lambda script: script not in indices):
                case [k, Node("name") as label] if k in indices and label not in indices:
                    if scripts(label) or str(label) in ("y", "c", "t"):
                        self.summed.add(k)  # it runs over the classes
                        tests[delta] = cases((ONE, apply("==", k, label)), (ZERO, TRUE))
        return node.replace(tests)

    def _fresh(self, *options: str) -> str:
        self.taken.add(stem := unused_stem(self.taken, *options))
        return stem

    def _over_pairs(self, node: Node, bound: set[Node]) -> Node:
        """A sum over i ≠ j or i < j runs over whichever of the letters is still free, and over both if both are."""
        if node.op not in BINDERS:
            wide = _widened(node, bound)
            return node.map(lambda arg: self._over_pairs(arg, bound)) if wide is node else self._over_pairs(wide, bound)
        body, k, *ends = node.args
        test = first.args[1] if (first := factors(body)[0]).op == "cases" else TRUE
        other = test.args[1] if test.op in COMPARISONS and test.args[0] == k else k
        if other in self.letters - bound - {k} and (k in bound or str(k) < str(other)):
            self.summed.add(other)
            inner = Node(node.op, (self._over_pairs(body, bound | {k, other}), other, *ends))
            return inner if k in bound else Node(node.op, (inner, k, *ends))
        return node.with_args([self._over_pairs(body, bound | {k}), k, *ends])

    def _is_label(self, script: Node, holder: Node, defining: Node) -> bool:
        """Whether a script is data that picks an entry, as the class y does in s_y and in s_{i,y_i}."""
        if script.op != "name" or holder in self.shapes or script in self.picks.get(holder, ()):
            return False
        if self.kind(script).is_label:  # said to be part of a name, as the q of W_q
            return False
        if scripts(script):
            return holder not in self.defined and bool(self.letters.intersection(scripts(script)))
        if script in self.letters or script in scripts(defining) or script not in holder.value.below:
            return False
        whole = Node("name", value=replace(holder.value, below=()))
        if (
            str(script) in ("y", "c")
            and holder not in self.defined
            and (whole in self.defined or self.shapes.get(whole))
        ):
            return True
        # In y_a = W_ab x_b a sum is missing, and b is no label.
        indexes = is_letter(script) and places(holder, [script]) <= self.places
        is_class = str(script) in ("y", "c") or holder.value.stem in self.normalised
        if not self.summed and not is_class:
            return False
        if indexes and not scripts(defining) and not is_class:  # the u_o beside Σ_k log σ(u_k)
            raise DeriveError(f"{holder} may be one of the terms of the sum, or apart; give it another letter")
        return indexes and (str(script) == "y" or not scripts(defining))

    def _one_hot(self, label: Node, k: Node | None = None) -> Node:
        same = next((other for other in self.hot if family(other) == family(label)), label)
        if same not in self.hot:
            self.hot[same] = (
                symbol(self._fresh(label.value.stem.upper().replace("I", "Y"), *"YTE")),
                symbol(self._fresh(*"kcqrs")),
            )
        tensor, own = self.hot[same]
        return subscripted(tensor, (*label.value.above, *label.value.below, k or own))

    def _picked(self, node: Node, label: Node) -> Node:
        """g(s_y) is Σ_c Y_c g(s_c), for the largest g that brings in no further index."""

        def holders(part: Node) -> list[Node]:
            return [name for name in part.find("name") if label in scripts(name)]

        if not (found := holders(node)):
            return node
        own = {letter for name in found for letter in (*scripts(name), *scripts(label))}
        alone = sum(bool(holders(arg)) for arg in node.args) == 1
        linear = node.op in ("add", "neg", "transpose") or (node.op in ("mul", "dot") and alone)
        wider = self.letters.intersection(free_indices(node)) - own or any(map(holders, node.find(*BINDERS)))
        if node.op != "name" and (linear or wider or node.op in (*COMPARISONS, "and", "or")):
            return node.map(lambda arg: self._picked(arg, label))
        k = (hot := self._one_hot(label)).value.below[-1]
        return apply("sum", hot * node.replace({name: reindex(name, {label: k}) for name in found}), k)

    def _compared(self, node: Node, letters: set[Node]) -> Node:
        """[y_i = k] is an entry of the one-hot tensor too."""
        node = node.map(lambda arg: self._compared(arg, letters))
        match node:
            case Node("cases", (value, Node("==" | "!=" as op, sides), other, Node("true"))):
                k, label = sorted(sides, key=lambda side: side not in letters)
                if k in letters and k in self.summed and label.op == "name" and label not in letters:
                    hot = self._one_hot(label, k)
                    if (value, other) == (ONE, ZERO):
                        return hot if op == "==" else 1 - hot
                    return cases((value, apply(op, hot, ONE)), (other, TRUE))
        return node
