"""One formula as LaTeX, in its author's order and names."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise

from derive.core.alphabet import ACCENTS, BARE, BARS, FONTS, ITALIC, LETTERS, SET, SIGNS, root_of, word_for
from derive.core.calls import is_partial
from derive.core.densities import as_density
from derive.core.functions import FOREIGN, TRIGONOMETRIC, op_of
from derive.core.tree import (
    COMPARISONS,
    LEAVES,
    TRUE,
    Name,
    Node,
    branches,
    free_names,
    indices_of,
    is_symbol,
    matrix_of,
    name_of,
    rational,
)
from derive.write import chance, shapes
from derive.write.blocks import PLAIN, Notation
from derive.write.boxes import FLAT, NESTED, SCRIPT, TALL, TALLER, Box, row, rows, width_of
from derive.write.letters import in_maths
from derive.write.shapes import ATOM, ENTRYWISE, OPEN_ENDED, POWER, PRODUCT, SERIES, SUM, binding

RELATIONS = {"==": "=", "<": "<", ">": ">", "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "~": r"\approx"}
RELATIONS |= {"iff": r"\Leftrightarrow", "implies": r"\Rightarrow", "implied": r"\Leftarrow"}
RELATIONS |= {"succeq": r"\succeq", "preceq": r"\preceq"}
RELATIONS |= {"succ": r"\succ", "prec": r"\prec"}
_UNBRACKETED = (*LEAVES, *"number abs bars probability density gamma beta normcdf".split())  # as in log Γ(x)
LONGEST_EXPONENT = 30  # nodes
_NO_INK = re.compile(r"\\(?:operatorname|left|right|middle)|[{}_^ ]")
_BRACKET_WIDTHS = 4.0, 4.8, 8.6, 9.2  # by the height of what they hold
_THIN, _DOT, _COMMA = Box(r"\,", 1.7), Box(r" \cdot ", 7.3), Box(", ", 4.5)
_SEPARATORS = {",": _COMMA, ";": Box("; ", 4.5), "|": Box(r" \mid ", 8.3), "‖": Box(r" \,\|\, ", 8.3)}
_SEPARATORS |= {"∼": Box(r" \sim ", 7.8), "·": Box(r"\cdot", 2.8)}
_HEADS = {"𝔼": r"\mathbb{E}", "KL": r"D_{\mathrm{KL}}", "H": "H", "I": "I"}


def words(text: str) -> Box:
    return Box(in_maths(text), width_of(text))


def _between(joint: Box, boxes: list[Box]) -> Box:
    """A row may start with an operator, and end with a comma."""
    if joint.tex[:1] in (",", ";"):
        return row(boxes[0], *(row(joint, row(box, lead="")) for box in boxes[1:]))
    return row(boxes[0], *(row(joint, box, lead="{}") for box in boxes[1:]))


def _script(base: Box, mark: str, script: Box) -> Box:
    tex = re.sub(r"\\big[lr](?![a-z])", "", script.tex)  # these do not shrink in a script
    height = TALLER if base.height >= TALL else FLAT
    return row(base, Box(f"{mark}{tex}" if len(tex) == 1 else f"{mark}{{{tex}}}", SCRIPT * script.width + 0.5, height))


def _repeated(box: Box, order: int) -> Box:
    return _script(box, "^", Box(str(order), 5)) if order > 1 else box


def _fenced(box: Box, opener: str = "(", closer: str = ")") -> Box:
    left, right = [("", ""), (r"\bigl", r"\bigr"), (r"\left", r"\right")][min(box.height, TALL)]
    width = _BRACKET_WIDTHS[box.height] + (-1 if opener == "[" else 1 if opener == r"\lVert" else 0)
    whole = row(Box(left + opener, width), box, Box(right + closer, width))
    # \left and \right cannot be on different rows. These are no smaller than any brackets inside them.
    size, width = (r"\big", r"\Big", r"\bigg", r"\Bigg")[box.height], max(width, 6.1)
    before, after = Box(f"{size}l{opener}", width, opens=1), Box(f"{size}r{closer}", width, opens=-1)
    return Box(whole.tex, whole.width, max(box.height, NESTED), (before, box, after))


def _stacked(above: Box, below: Box) -> Box:
    height = TALLER if max(above.height, below.height) >= TALL else TALL
    return Box(rf"\frac{{{above.tex}}}{{{below.tex}}}", max(above.width, below.width) + 2.5, height)


def _fixed(tex: str) -> Box:
    """A piece of a function's template."""
    ink = re.sub(r"\\([a-zA-Z]+)", lambda command: LETTERS.get(command[1], command[1]), _NO_INK.sub("", tex))
    return Box(tex, width_of(ink) + (1.7 if len(ink) > 1 else 0.5), TALL if r"\binom" in tex else FLAT)


def _head(word: str) -> Box:
    font = "mathcal" if len(word) == 1 else "mathrm"
    return Box(_HEADS.get(word, rf"\{font}{{{word}}}"), width_of(word) + 4 * (word == "KL"))


def _number(node: Node) -> Box:
    text, power = shapes.digits(node)
    runs = [text[k : k + 20] for k in range(0, len(text), 20)]  # a row may break between them
    digits = row(*(Box(run, 5.0 * len(run)) for run in runs))
    if not power:
        return digits
    ten = _script(Box("10", 10), "^", Box(str(power), 18))
    return ten if text == "1" else row(digits, Box(r" \times ", 12.3), ten)


def _stem(name: Name) -> Box:
    stem = name.stem
    if name.font == ITALIC:
        return Box(rf"\mathit{{{stem}}}", width_of(stem))
    if stem in LETTERS:
        return Box(f"\\var{stem}" if name.font == "var" else f"\\{stem}", 8 if stem[0].isupper() else 6.4)
    if stem in SIGNS or re.fullmatch("[a-zA-Z0-9]|[a-z]'+", stem) or (name.font == BARE and stem.isascii()):
        return Box(stem, width_of(stem))
    if stem.isascii() and stem.isalnum():
        return Box(rf"\mathrm{{{stem}}}", width_of(stem))
    if re.fullmatch(r"Δ\w+", stem):
        return row(Box(r"\Delta ", 8), _stem(Name(word_for(stem[1:]))))
    if re.fullmatch(r"\w+", stem, re.ASCII):
        return Box(r"\mathrm{" + stem.replace("_", r"\_") + "}", width_of(stem))
    return words(stem)


@dataclass(frozen=True)
class Typesetter:
    notation: Notation = PLAIN
    limit: float = math.inf
    small: bool = False  # in a script or in running text, where fractions take a slash
    stacked: bool = False  # in a fraction or in cases, where a sum has its limits at the side

    def __call__(self, node: Node, within: int = 0) -> Box:
        """`node`, in brackets if it binds more loosely than `within`."""
        if within >= PRODUCT and (condition := shapes.as_indicator(node)):
            return self(Node("iverson", (condition,)))
        box = self._box(node)
        return _fenced(box) if binding(node) < within else box

    def _box(self, node: Node) -> Box:
        if plainer := shapes.plainer(node):
            return self(plainer)
        match node.op, node.args:
            case "number", _:
                return _number(node)
            case "name" | "entry" | "index", _:
                name = name_of(node)
                light = node.op == "entry" and name.font != "mathcal"  # an entry of a bold vector is a scalar
                box = self._name(replace(name, font="") if light and name.font in FONTS else name)
                return row(box, self._arguments(name.parameters, name.separators)) if name.parameters else box
            case "infinity", _:
                return Box(r"\infty", 10)
            case "pi", _:
                return Box(r"\pi", 6.1)
            case "unknown", _:
                return Box("{?}", 5)
            case "blank", _:
                length = int(min(node.value, self.limit / 20))
                rule = r"\underline{" + r"\qquad" * length + "}"
                return Box(rule if self.small else rule + r"\vphantom{\frac{d}{d}}", 20 * length)  # room to write
            case "true", _:
                return words("true")
            case "add", (first, *others):
                return row(self(first, SUM if first.op == "neg" else ENTRYWISE), *map(self._signed, others))
            case "neg", (u,):
                return row(Box("-", 7.8), self(u, PRODUCT))
            case "mul", args:
                return self._product(args)
            case "div", (top, bottom):
                return self._fraction(top, bottom)
            case "pow", (base, power):
                return self._power(base, power)
            case "exp", (u,):
                return self._exponential(u)
            case "sqrt", (u,):
                inner = self(u)
                apart = _script(_fenced(inner), "^", Box("1/2", 15))
                height = TALLER if inner.height >= TALL else inner.height
                return Box(rf"\sqrt{{{inner.tex}}}", inner.width + 10, height, (apart,), is_whole=True)
            case "abs", (u,):
                return _fenced(self(u), r"\lvert", r"\rvert")
            case "cases", _:
                return self._cases(node)
            case "diff", _:
                return self._derivative(node)
            case "inverse", (element,):
                indices = _between(Box(",", 3), list(map(self, indices_of(element)[-2:])))
                return _script(_fenced(self(matrix_of(element) ** -1)), "_", indices)
            case "inner", args:
                return _fenced(_between(_COMMA, list(map(self, args))), r"\langle ", r"\rangle")
            case op, (_, index, *bounds) if op in SERIES:
                under, body = shapes.restricted(node)
                start = row(self(index), Box("=", 7.8), self._small(bounds[0])) if bounds else self(under)
                start = row(start, Box(",", 3), self(under)) if bounds and under != index else start
                sign = _script(Box((r"\sum", r"\prod", r"\max", r"\min")[SERIES.index(op)], 18), "_", start)
                sign = _script(sign, "^", self._small(bounds[1])) if bounds else sign
                limits = max(SCRIPT * start.width, SCRIPT * self._small(bounds[1]).width if bounds else 0)
                own = 14.5 if op in SERIES[:2] else 19
                width = own + limits + 1 if self.small or self.stacked else max(own, limits) + 3.4
                return row(Box(sign.tex + " ", width, TALLER), self(body, PRODUCT))
            case "integral", (body, x, *ends):
                sign = Box(r"\int", 10)
                for place, end in zip("_^", ends):
                    sign = _script(sign, place, self._small(end))
                sign = Box(sign.tex + " ", sign.width + 2, TALLER if ends else TALL)
                return row(sign, self(body, PRODUCT), row(_THIN, Box("d", 5.3), self(x)))
            case "between", (body, x, first, *last):
                start = self._small(first) if last and free_names(body) == [x] else self._small(Node("==", (x, first)))
                inner = self(body)
                bracket = _script(_fenced(replace(inner, height=max(inner.height, NESTED)), "[", "]"), "_", start)
                return _script(bracket, "^", self._small(last[0])) if last else bracket
            case "limit", (body, x, point):
                goal = _script(self(point, ATOM), "^", Box(node.value, 7.8)) if node.value else self._small(point)
                sign = _script(Box(r"\lim", 14), "_", row(self(x), Box(r" \to ", 10), goal))
                width = sign.width if self.small or self.stacked else max(sign.width - 14, 14) + 3.4
                return row(Box(sign.tex + " ", width, TALL), self(body, PRODUCT))
            case _ if form := chance.form(node):
                return self._chance(form)
            case "call", _ if is_partial(node):
                return self._partial(*shapes.partial_parts(node))
            case "functional", args:
                function, order = node.value
                sign = Box(["", r"\nabla ", r"\nabla^{2} "][order], 8.4 * bool(order) + 4 * (order > 1))
                return row(sign, self._name(function), self._arguments(args))
            case "call", args:
                function, primes = node.value
                head = self._name(function)
                head = Box(f"{{{head.tex}}}", head.width) if primes and "^" in head.tex else head
                return row(head, Box("'" * primes, 2.8 * primes), self._arguments(args))
            case "floor", (u,):
                return _fenced(self(u), r"\lfloor ", r"\rfloor")
            case "delta", args:
                return _script(
                    Box(r"\delta", 4.8), "_", _between(Box(shapes.joint(args), 2), list(map(self._small, args)))
                )
            case "held", (slope, *fixed):
                return _script(_fenced(self(slope)), "_", _between(Box(",", 3), list(map(self._small, fixed))))
            case "iverson", (condition,):
                return row(Box(r"\mathbf{1}", 5.8), _fenced(self(condition), "[", "]"))
            case "transpose", (u,):
                crowded = shapes.is_raised(u) or shapes.is_marked(u)
                return _script(_fenced(self(u)) if crowded else self(u, ATOM), "^", Box(r"\top", 7.8))
            case "entrywise", (u, power):
                bare = u.op in LEAVES and not (shapes.is_raised(u) or shapes.is_marked(u))
                return _script(self(u) if bare else _fenced(self(u)), "^", row(Box(r"\odot", 7.8), self._small(power)))
            case "hadamard" | "dot" as op, args:
                sign = Box(r" \odot ", 12.3) if op == "hadamard" else _DOT
                return _between(
                    sign, [self(arg, POWER if arg.op == "mul" and op == "hadamard" else PRODUCT) for arg in args]
                )
            case "nabla", (body, variable):
                sign = _script(Box(r"\nabla", 8.4), "_", self._small(variable))
                sign = _script(sign, "^", Box("2", 0)) if node.value == 2 else sign
                return row(sign, self(body, POWER))
            case "differential", (u,):
                return row(Box(r"\mathrm{d}", 5.6), self(u) if u.op in ("name", "entry") else _fenced(self(u)))
            case "at", (u, *indices):
                whole = self(u) if u.op == "name" and not u.value.below else _fenced(self(u))
                return _script(whole, "_", _between(Box(",", 3), list(map(self, indices))))
            case "colon", _:
                return Box(":", 3)
            case "transpose", (Node("pow", (u, power)),) if rational(power) == -1:
                return _script(_fenced(self(u)) if shapes.is_raised(u) else self(u, ATOM), "^", Box(r"-\top", 15.6))
            case "kron", args:
                return _between(Box(r" \otimes ", 12.3), [self(arg, PRODUCT) for arg in args])
            case "zeros", _:
                return Box(r"\mathbf{0}", 5.8)
            case "norm", (u, *order):
                bars = _fenced(self(u), r"\lVert", r"\rVert")
                mark = self._small(order[0]) if order else node.value and Box(node.value, 7)
                return _script(bars, "_", mark) if mark else bars
            case "ones" | "identity" as op, _:
                return Box(r"\mathbf{1}" if op == "ones" else "I", 5.8)
            case "shape", args:
                return _script(Box(r"\mathbb{R}", 7.3), "^", _between(Box(r" \times ", 7.8), list(map(self, args))))
            case "tends", args:
                return _between(Box(r" \to ", 15.6), list(map(self, args)))
            case "drawn", args:
                return _between(Box(r" \sim ", 13.4), list(map(self, args)))
            case "in", args:
                return _between(Box(r" \in ", 12.3), list(map(self, args)))
            case "matrix", lines:
                cells = [list(map(replace(self, stacked=True), line.args)) for line in lines]
                entries = r" \\ ".join(" & ".join(cell.tex for cell in line) for line in cells)
                width = sum(max(cell.width for cell in column) + 10 for column in zip(*cells)) + 8
                apart = _fenced(_between(_SEPARATORS[";"], [_between(_COMMA, line) for line in cells]), "[", "]")
                return Box(rf"\begin{{pmatrix}} {entries} \end{{pmatrix}}", width, TALLER, (apart,), is_whole=True)
            case "tuple", args:
                return self._arguments(args)
            case op, _ if op in (*COMPARISONS, "and", "or"):
                return self._condition(node)
        return self._function(node)

    def _chance(self, form: chance.Application) -> Box:
        def pieces(parts: chance.Pieces, small: bool) -> Box:
            typeset = replace(self, small=small)
            return row(*(typeset(part) if isinstance(part, Node) else _SEPARATORS[part] for part in parts))

        head = self._name(form.head) if isinstance(form.head, Name) else _head(form.head)
        if form.under:
            head = _script(head, "_", pieces(form.under, True))
        return row(head, _fenced(pieces(form.inside, self.small), *form.brackets)) if form.inside else head

    def _small(self, node: Node) -> Box:
        return replace(self, small=True)(node)

    def _name(self, name: Name) -> Box:
        if root := root_of(name):
            return self(Node("name", value=root) ** 2)
        if name.brackets in (BARS, SET):
            return row(Box("|", 2.8), self._name(replace(name, brackets="")), Box("|", 2.8))
        if name.logarithm:
            return row(Box(rf"\{name.logarithm} ", 14), self._name(replace(name, logarithm="")))
        box = _stem(name)
        if name.font in FONTS:
            box = Box(rf"\{name.font}{{{box.tex}}}", 1.2 * box.width)
        if name.accent in ACCENTS:
            box = Box(rf"\{ACCENTS[name.accent][0]}{{{box.tex}}}", box.width + 1)
        elif name.accent:
            box = Box(box.tex + "'" if name.accent == "prime" else rf"{box.tex}^{{\ast}}", box.width + 5)
            box = Box(f"{{{box.tex}}}", box.width) if name.above else box
        below, above = self._scripts(name.below, name.joint), self._scripts(name.above, ",")
        if above:
            above = Box(name.brackets[:1] + above.tex + name.brackets[1:], above.width + 4 * len(name.brackets))
        marked = _script(box, "^", above) if above else box
        marked = _script(marked, "_", below) if below else marked
        return Box(marked.tex, box.width + SCRIPT * max(part.width + 0.6 if part else 0 for part in (below, above)))

    def _scripts(self, parts: tuple[Node, ...], joint: str) -> Box | None:
        return _between(Box(joint, 3), [self._small(part) for part in parts]) if parts else None

    def _signed(self, term: Node) -> Box:
        sign, size = ("-", term.args[0]) if term.op == "neg" else ("+", term)
        joint = Box(sign, 7.8) if self.small else Box(f" {sign} ", 12.3)
        return row(joint, self(size, ENTRYWISE), lead="{}")

    def _product(self, args: tuple[Node, ...]) -> Box:
        boxes = []
        for k, factor in enumerate(args):
            last = k == len(args) - 1
            if self._is_bare(factor) and not last and not self._is_bare(args[k + 1]):
                boxes.append(self._function(factor, bare=False))
            elif factor.op == "pow" and factor.args[0].op in TRIGONOMETRIC and not last:
                boxes.append(self._power(factor.args[0], factor.args[1], bare=False))
            elif factor.op == "diff" and not last:
                boxes.append(self._derivative(factor, bare=False))
            else:
                slashed = factor.op == "div" and self.small and k > 0
                is_fenced = slashed or factor.op in ("mul", "dot") or (factor.op in OPEN_ENDED and not last)
                boxes.append(self(factor, POWER if is_fenced else PRODUCT))
        parts = [boxes[0]]
        for (before, after), box in zip(pairwise(args), boxes[1:]):
            dotted = (
                box.tex[0].isdigit()
                or (before.op == "diff" and not is_symbol(shapes.differentiated(before)[0]))
                or (after.op == "div" and not self.small)
                or (before.op == "div" and (self.small or (rational(before) is None and after.op == "diff")))
                or (shapes.is_word(before) or shapes.is_word(after) or shapes.looks_called(before, after))
            )
            spaced = before.op not in ("number", "div") and (
                after.op in ("sigmoid", "sqrt", "differential")
                or before.op in ("sigmoid", "sqrt", "diff", "differential")
            )
            spaced |= before.op != "number" and any(map(shapes.is_bracket, (before, after)))
            if dotted:
                parts.append(row(_DOT, box, lead="{}"))
            else:
                parts.append(row(row(_THIN, box) if spaced else box, lead=r"{} \cdot"))
        return row(*parts)

    @staticmethod
    def _is_bare(node: Node) -> bool:
        return bool((op := op_of(node)) and op.bare)

    def _fraction(self, top: Node, bottom: Node) -> Box:
        if self.small:
            return row(self(top, SUM if top.op == "neg" else PRODUCT), Box("/", 5), self(bottom, POWER))
        above, below = map(replace(self, stacked=True), (top, bottom))
        over = row(Box(r"\Big/", 8.2), _fenced(below) if binding(bottom) < POWER else below, lead="")
        apart = (_fenced(above) if binding(top) < PRODUCT else above, over)
        return replace(_stacked(above, below), parts=apart, is_whole=True)

    def _power(self, base: Node, power: Node, bare: bool = True) -> Box:
        exponent = self._small(power)
        if base.op in TRIGONOMETRIC and power.op == "number" and isinstance(power.value, int):
            return self._function(base, bare, exponent)
        if shapes.is_raised(base) or exponent.tex in ("T", r"\ast") or self._is_bare(base):
            return _script(_fenced(self(base)), "^", exponent)
        crowded = shapes.is_marked(base) or (base.op == "number" and shapes.digits(base)[1])
        is_fenced = (
            crowded
            or base.op in ("sqrt", "cases", "loggamma", "factorial")
            or (base.op == FOREIGN and not as_density(base))
        )
        raised = _script(_fenced(self(base)) if is_fenced else self(base, ATOM), "^", exponent)
        if exponent.width < self.limit / 2:
            return raised
        apart = row(self(base, ATOM), Box(r"\wedge", 11), _fenced(self(power)))
        return Box(raised.tex, raised.width, raised.height, (apart,), is_whole=True)

    def _exponential(self, u: Node) -> Box:
        if rational(u) == 1 and not self.notation.exp:
            return Box("e", 4.7)
        has_long_quotient = any(part.args[0].op == "add" or part.args[1].op == "mul" for part in u.find("div"))
        # Setting a long exponent only to find it too wide would double the work at each level.
        if not (self.notation.exp or has_long_quotient or u.size > LONGEST_EXPONENT):
            exponent = self._small(u)
            if exponent.width <= 75 and exponent.height < TALL:
                return _script(Box("e", 4.7), "^", exponent)
        return row(_fixed(r"\exp"), _fenced(self(u)))

    def _arguments(self, args: tuple[Node, ...], separators: str = "") -> Box:
        others = zip(separators.ljust(len(args), ","), args[1:])
        return _fenced(row(self(args[0]), *(row(_SEPARATORS[sign], row(self(arg), lead="")) for sign, arg in others)))

    def _function(self, node: Node, bare: bool = True, power: Box | None = None) -> Box:
        from derive.write.templates import SLOT, template  # SymPy is slow to import

        form = template(shapes.function_of(node), len(node.args), self.notation.log == "ln")
        head = self._filled(SLOT.split(form.head), node.args)
        if not form.bracketed:
            return head
        head = _script(head, "^", power) if power else head
        args = tuple(as_density(node.args[k]) or node.args[k] for k in form.bracketed)
        plain = args[0].op in _UNBRACKETED or (args[0].op == "div" and not self.small and node.op not in TRIGONOMETRIC)
        if bare and plain and self._is_bare(node) and (argument := self(args[0])).width < self.limit / 2:
            whole = row(head, Box(" ", 1.7), argument)
            return Box(whole.tex, whole.width, whole.height)
        return row(head, self._arguments(args))

    def _filled(self, pieces: list[str], args: tuple[Node, ...]) -> Box:
        """`pieces` are LaTeX and the numbers of arguments, in turn."""
        boxes = [_fixed(pieces[0])]
        for before, place, after in zip(pieces[::2], pieces[1::2], pieces[2::2]):
            arg = args[int(place)]
            if before.endswith(("_{", "^{", "^{(")):
                inner = self._small(arg)
                boxes.append(Box(inner.tex, SCRIPT * inner.width))
            else:
                enclosed = before.rstrip().endswith(("{", "(", ",", "|")) and not after.startswith("}^")
                boxes.append(self(arg) if enclosed else self(arg, ATOM))
            boxes.append(_fixed(after))
        whole = row(*boxes)
        return Box(re.sub(r"_\{(\w)\}$", r"_\1", whole.tex), whole.width, whole.height)

    def _derivative(self, node: Node, bare: bool = True) -> Box:
        if primed := shapes.primed(node):
            return self(primed)
        body, variables = shapes.differentiated(node)
        d = Box(r"\partial", 5.9) if self.notation.partial else Box("d", 5.3)

        top = _repeated(d, sum(order for _, order in variables))
        top = row(top, self._name(name_of(body))) if is_symbol(body) else top
        bottom = _between(_THIN, [row(d, self(shapes.repeated(variable, order))) for variable, order in variables])
        head = _stacked(top, bottom)
        if is_symbol(body):
            return head
        enclosed = bare and binding(body) >= POWER
        return row(head, self(body) if enclosed else _fenced(self(body)))

    def _partial(self, call: Node, by: list[tuple[Node, int]]) -> Box:
        """∂f(x, y)/∂x, or ∂₁f(x, x²)"""
        d = Box(r"\partial", 5.9)
        if by[0][0].op == "number":
            return row(*(_repeated(_script(d, "_", self(place)), order) for place, order in by), self(call))
        top = row(_repeated(d, sum(order for _, order in by)), self(call))
        bottom = _between(_THIN, [row(d, self(shapes.repeated(arg, order))) for arg, order in by])
        return _stacked(top, bottom)

    def _cases(self, node: Node) -> Box:
        inner = replace(self, limit=max(self.limit - 50, 70), stacked=True)
        values = [inner(value) for value, _ in branches(node)]
        conditions = [
            words("otherwise") if c == TRUE else row(words("if "), replace(inner, small=False)(c))
            for _, c in branches(node)
        ]
        width = max(box.width for box in values) + max(box.width for box in conditions) + 22
        if width < self.limit - 30:
            lines = [f"{value.tex} & {condition.tex}" for value, condition in zip(values, conditions)]
        else:
            width, lines = self.limit - 30, []
            for value, condition in zip(values, conditions):
                case = row(value, row(Box(r"\quad", 10), condition, lead=""))
                lines += [broken.tex for broken in rows(case, inner.limit)]
        body = r" \\ ".join(lines).replace(r"\frac", r"\dfrac")
        return Box(rf"\begin{{cases}} {body} \end{{cases}}", width, TALLER)

    def _condition(self, node: Node) -> Box:
        def sign(op: str) -> Box:
            return Box(f" {RELATIONS[op]} ", 13.4)

        if chain := shapes.as_range(node):
            return row(*(sign(part) if isinstance(part, str) else self(part) for part in chain))
        if options := shapes.as_set(node):
            members = _between(_COMMA, [self(option) for option in options[1]])
            return row(self(options[0]), Box(r" \in \{", 17.3), members, Box(r"\}", 5))
        if node.op in COMPARISONS:
            return _between(sign(node.op), [self(side) for side in node.args])
        return _between(
            words(f" {node.op} "), [self(part, SUM if part.op in ("and", "or") else 0) for part in node.args]
        )
