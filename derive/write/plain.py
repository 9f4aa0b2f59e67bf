"""One formula as a line of Unicode text, which the reader reads back."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from derive.core.alphabet import ACCENTS, BARS, ITALIC, LETTERS, MARKS, SET, root_of
from derive.core.calls import is_partial
from derive.core.tree import (
    COMPARISONS,
    LEAVES,
    TRUE,
    Name,
    Node,
    branches,
    indices_of,
    is_symbol,
    matrix_of,
    name_of,
    rational,
    replace,
    scripts,
)
from derive.write import chance, shapes
from derive.write.blocks import PLAIN, Notation
from derive.write.shapes import ATOM, ENTRYWISE, OPEN_ENDED, POWER, PRODUCT, SERIES, SUM, binding

RELATIONS = {"==": "=", "<": "<", ">": ">", "<=": "≤", ">=": "≥", "!=": "≠", "~": "≈", "iff": "⇔", "implies": "⇒"}
RELATIONS |= {"implied": "⇐", "succeq": "⪰", "preceq": "⪯", "succ": "≻", "prec": "≺"}
_SEPARATORS = {",": ", ", ";": "; ", "·": "·"}
_ABOVE = dict(zip("0123456789−+()ilkmnt", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁽⁾ⁱˡᵏᵐⁿᵗ"))
_BELOW = dict(zip("0123456789ijklmnpst", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗₘₙₚₛₜ"))


def _script(mark: str, text: str) -> str:
    table, text = _ABOVE if mark == "^" else _BELOW, text.replace(" ", "")
    if set(text) <= set(table):
        return "".join(map(table.__getitem__, text))
    return f"{mark}{{{text}}}"


@dataclass(frozen=True)
class Speller:
    notation: Notation = PLAIN

    def __call__(self, node: Node, within: int = 0) -> str:
        """`node`, in brackets if it binds more loosely than `within`."""
        if within >= PRODUCT and (condition := shapes.as_indicator(node)):
            return f"[{self(condition)}]"
        text = self._text(node)
        return f"({text})" if binding(node) < within or (within and node.op == "cases") else text

    def _text(self, node: Node) -> str:
        if plainer := shapes.plainer(node):
            return self(plainer)
        match node.op, node.args:
            case "number", _:
                text, power = shapes.digits(node)
                return f"{text}e{power}" if power else text
            case "name" | "entry" | "index", _:
                name = name_of(node)
                return self._name(name) + (self._arguments(name.parameters, name.separators) if name.parameters else "")
            case "pi" | "true" | "infinity" | "blank" | "unknown", _:
                return {"pi": "π", "true": "True", "infinity": "∞", "blank": "________", "unknown": "?"}[node.op]
            case "add", (first, *others):
                signed = (
                    f" − {self(t.args[0], ENTRYWISE)}" if t.op == "neg" else f" + {self(t, ENTRYWISE)}" for t in others
                )
                return self(first, SUM if first.op == "neg" else ENTRYWISE) + "".join(signed)
            case "neg", (u,):
                return "−" + self(u, PRODUCT)
            case "mul", args:
                return self._product(args)
            case "div", (top, bottom):
                if top.find("diff", "integral", *OPEN_ENDED) or top.op == "div":
                    above = self(top, POWER)
                else:
                    above = self(top, SUM if top.op == "neg" else PRODUCT)
                return f"{above}/{self(bottom, POWER)}"
            case "pow", (base, power):
                whole = power.op == "number" or (power.op == "neg" and power.args[0].op == "number")
                exponent = _script("^", self(power)) if whole and "." not in self(power) else self._exponent(power)
                return (f"({self(base)})" if shapes.is_raised(base) else self(base, ATOM)) + exponent
            case "exp", (u,) if not self.notation.exp:
                return "e" if rational(u) == 1 else "e" + self._exponent(u)
            case "abs", (u,):
                return f"abs({self(u)})" if u.find("abs") else f"|{self(u)}|"
            case "sqrt", (Node("number" | "pi") as u,):
                return f"√{self(u)}"
            case "logb", (u, base):
                return f"log{_script('_', self(base))}({self(u)})"
            case "cases", _:
                text = " else ".join(
                    self(v, SUM) if c == TRUE else f"{self(v, SUM)} if {self(c)}" for v, c in branches(node)
                )
                return text.replace(" = ", " == ")
            case "diff", _:
                return self._derivative(node)
            case op, (_, index, *bounds) if op in SERIES:
                under, body = shapes.restricted(node)
                but = f", {self(under)}" if under != index else ""
                limits = (
                    f"_{{{self(index)}={self(bounds[0])}{but}}}^{{{self(bounds[1])}}}"
                    if bounds
                    else _script("_", self(under))
                )
                return f"{('∑', '∏', 'max', 'min')[SERIES.index(op)]}{limits} {self(body, PRODUCT)}"
            case "integral", (body, x, *ends):
                limits = "".join(f"{mark}{{{self(end)}}}" for mark, end in zip("_^", ends))
                return f"∫{limits} {self(body, PRODUCT)} d{self(x)}"
            case "between", (body, x, *ends):
                places = [f"{self(x)}={self(ends[0])}", *map(self, ends[1:])]
                return f"[{self(body)}]" + "".join(f"{mark}{{{place}}}" for mark, place in zip("_^", places))
            case "limit", (body, x, point):
                goal = self(point, ATOM) + _script("^", node.value.replace("-", "−")) if node.value else self(point)
                return f"lim_{{{self(x)}→{goal}}} {self(body, PRODUCT)}"
            case _ if form := chance.form(node):
                return self._chance(form)
            case "factorial", (u,):
                return (f"({self(u)})" if u.op == "factorial" else self(u, ATOM)) + "!"
            case "inverse", (element,):
                return (
                    f"({self(matrix_of(element) ** -1)}){_script('_', ','.join(map(self, indices_of(element)[-2:])))}"
                )
            case "inner", args:
                return f"⟨{', '.join(map(self, args))}⟩"
            case "held", (slope, *fixed):
                return f"({self(slope)})" + _script("_", ",".join(map(self, fixed)))
            case "iverson", (condition,):
                return f"[{self(condition)}]"
            case "floor", (u,):
                return f"⌊{self(u)}⌋"
            case "delta", args:
                return "δ" + _script("_", shapes.joint(args).join(map(self, args)))
            case "transpose", (u,):
                return self(u, ATOM) + "ᵀ"
            case "entrywise", (u, power):
                return f"{self(u, ATOM)}^⊙{self(power, ATOM)}"
            case "hadamard" | "dot" as op, args:
                return (" ⊙ " if op == "hadamard" else "·").join(
                    self(arg, POWER if op == "hadamard" else PRODUCT) for arg in args
                )
            case "nabla", (body, variable):
                sign = "∇" + "²" * (node.value - 1) + _script("_", self(variable))
                sign = re.sub(r"_\{(.)\}", r"_\1", sign)
                return f"{sign} {self(body, POWER) if binding(body) >= POWER else f'[{self(body)}]'}"
            case "differential", (u,):
                return "d" + (self(u) if is_symbol(u) else f"({self(u)})")
            case "at", (u, *indices):
                return (self(u) if u.op == "name" and not scripts(u) else f"({self(u)})") + _script(
                    "_", ",".join(map(self, indices))
                )
            case "colon", _:
                return ":"
            case "kron", args:
                return " ⊗ ".join(self(arg, PRODUCT) for arg in args)
            case "zeros", _:
                return "𝟎"
            case "norm", (u, *power):
                mark = self(power[0]) if power else node.value
                return f"‖{self(u)}‖" + (_script("_", mark) if mark else "")
            case "ones" | "identity" as op, _:
                return "𝟏" if op == "ones" else "I"
            case "shape", args:
                return " × ".join(map(self, args))
            case "tends", (u, goal):
                return f"{self(u)} → {self(goal)}"
            case "drawn", (name, law):
                return f"{self(name)} ∼ {self(law)}"
            case "in", (name, shape):
                return f"{self(name)}: {self(shape)}"
            case "matrix", lines:
                return "[" + "; ".join(", ".join(map(self, line.args)) for line in lines) + "]"
            case "tuple", args:
                return self._arguments(args)
            case "call", _ if is_partial(node):
                return self._partial(*shapes.partial_parts(node))
            case "functional", args:
                return ["", "∇", "∇²"][node.value[1]] + self._name(node.value[0]) + self._arguments(args)
            case "call", args:
                return self._name(node.value[0]) + "′" * node.value[1] + self._arguments(args)
            case op, _ if op in (*COMPARISONS, "and", "or"):
                return self._condition(node)
        function = shapes.function_of(node)
        word = self.notation.log if node.op == "log" else function.written or function.name
        return word + self._arguments(node.args)

    def _chance(self, form: chance.Application) -> str:
        def pieces(parts: chance.Pieces) -> str:
            return "".join(self(p) if isinstance(p, Node) else _SEPARATORS.get(p, f" {p} ") for p in parts)

        head = self._name(form.head) if isinstance(form.head, Name) else form.head
        head += f"_{{{pieces(form.under)}}}" if form.under else ""
        return head + pieces(form.inside).join(form.brackets) if form.inside else head

    def _exponent(self, power: Node) -> str:
        return f"^({self(power)})" if is_symbol(power) and scripts(power) else "^" + self(power, ATOM)

    def _arguments(self, args: tuple[Node, ...], separators: str = "") -> str:
        joints = ["", *(_SEPARATORS.get(sign, f" {sign} ") for sign in separators.ljust(len(args), ","))]
        return f"({''.join(joint + self(arg) for joint, arg in zip(joints, args))})"

    def _name(self, name: Name) -> str:
        if root := root_of(name):
            return self(Node("name", value=root) ** 2)
        if name.brackets in (BARS, SET):
            return f"|{name.stem}|"
        if name.logarithm:
            return f"{name.logarithm} {self._name(replace(name, logarithm=''))}"
        text = LETTERS.get(name.stem) or "".join(c if c.isprintable() else " " for c in name.stem)
        text = name.stem if name.font == ITALIC else text
        if name.accent in MARKS:
            text += "′" if name.accent == "prime" else "_star"
        elif name.accent:
            text = (
                unicodedata.normalize("NFC", text + ACCENTS[name.accent][1])
                if len(text) == 1
                else f"{text}_{name.accent}"
            )
        if name.above:
            text += _script("^", name.brackets[:1] + ",".join(map(self, name.above)) + name.brackets[1:])
        return text + _script("_", name.joint.join(map(self, name.below))) if name.below else text

    def _product(self, args: tuple[Node, ...]) -> str:
        def factor(k: int) -> str:
            loose = args[k].op in ("div", "mul", "dot") or (args[k].op in ("diff", *OPEN_ENDED) and k < len(args) - 1)
            loose |= is_partial(args[k]) and k < len(args) - 1
            return self(args[k], POWER if loose else PRODUCT)

        text = factor(0)
        for k, (before, after) in enumerate(pairwise(args), 1):
            following = factor(k)
            numbered = (
                before.op == "number"
                and (after.args[0] if after.op == "pow" else after).op in (*LEAVES, "pi", "sigmoid")
                and following[0] not in "e.0123456789"
            )
            bracketed = (
                following[0] == "("
                and before.op in (*LEAVES, "number", "add", "sigmoid")
                and not shapes.looks_called(before, after)
            )
            touching = (numbered or bracketed) and not shapes.is_word(before) and not shapes.is_word(after)
            touching |= before.op == "transpose" and not shapes.is_word(after)
            text += following if touching else "·" + following
        return text

    def _derivative(self, node: Node) -> str:
        if primed := shapes.primed(node):
            return self(primed)
        body, variables = shapes.differentiated(node)
        d, order = "∂" if self.notation.partial else "d", sum(count for _, count in variables)
        top = d + _script("^", str(order)) if order > 1 else d
        bottom = " ".join(d + self(shapes.repeated(variable, count)) for variable, count in variables)
        return f"{top}{self._name(name_of(body))}/{bottom}" if is_symbol(body) else f"{top}/{bottom} [{self(body)}]"

    def _partial(self, call: Node, by: list[tuple[Node, int]]) -> str:
        """∂f(x, y)/∂x, or ∂₁f(x, x²)"""

        def d(order: int, mark: str = "") -> str:
            return "∂" + mark + (_script("^", str(order)) if order > 1 else "")

        if by[0][0].op == "number":
            return "".join(d(order, _script("_", self(place))) for place, order in by) + self(call)
        below = " ".join("∂" + self(shapes.repeated(arg, order)) for arg, order in by)
        return f"{d(sum(order for _, order in by))}{self(call)}/{below}"

    def _condition(self, node: Node) -> str:
        if chain := shapes.as_range(node):
            return " ".join(RELATIONS[part] if isinstance(part, str) else self(part, SUM) for part in chain)
        if options := shapes.as_set(node):
            return f"{self(options[0], SUM)} ∈ {{{', '.join(map(self, options[1]))}}}"
        if node.op in COMPARISONS:
            return f" {RELATIONS[node.op]} ".join(self(side, SUM) for side in node.args)
        return f" {node.op} ".join(self(part, SUM if part.op in ("and", "or") else 0) for part in node.args)
