"""The functions that PyTorch, JAX or NumPy has in one word, such as `logsigmoid`, and code that is made of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from sympy.printing.precedence import PRECEDENCE

from derive.calculus.tidy import trim
from derive.codegen.forms import log1p
from derive.codegen.program import COSTS, Builder, is_constant
from derive.codegen.walks import in_order
from derive.core.functions import absolute, exp, log, sigmoid, sqrt, tanh
from derive.core.tree import INFINITY, PI, TRUE, ZERO, Node, apply, cases, unsigned
from derive.rules.rule import u, v


@dataclass(frozen=True)
class Word:
    """`model` is in u and v, and rounds as the libraries do. One that has no spelling for a word gets its model."""

    model: Node
    spellings: Mapping[str, str]  # by library
    helper: str = ""  # the source of a function of our own, in which {name} is another word


def _both(torch: str, jax: str = "", **others: str) -> dict[str, str]:
    return {"torch": torch, "jax": jax, **others} if jax else {"torch": torch}


_F = "torch.nn.functional"
_TANH = '''\
def _tanh(x):
    """The library takes its slope as 1 - y², which is 0 in the tails. That of 2σ(2x) keeps its digits."""
    rise = 2 * xp.exp({logsigmoid}(2 * x))
    return xp.tanh({sg}(x)) + (rise - {sg}(rise))'''
_EXPM1 = '''\
def _expm1(x):
    """The library takes its slope as y + 1, which is 0 in the tail. That of exp keeps its digits."""
    rise = xp.exp(x)
    return xp.expm1({sg}(x)) + (rise - {sg}(rise))'''
WORDS = {
    "sigmoid": Word(1 / (1 + exp(-u)), _both("torch.sigmoid({})", "jax.nn.sigmoid({})")),
    "silu": Word(u * sigmoid(u), _both(_F + ".silu({})", "jax.nn.silu({})")),
    "softplus": Word(
        apply("max", u, 0) + log1p(exp(-absolute(u))),
        # By default PyTorch takes it for u from 20 on, which is too early for float64.
        _both(_F + ".softplus({}, threshold=40)", "jax.nn.softplus({})", numpy="np.logaddexp(0.0, {})"),
    ),
    "logsigmoid": Word(
        apply("min", u, 0) - log1p(exp(-absolute(u))), _both(_F + ".logsigmoid({})", "jax.nn.log_sigmoid({})")
    ),
    "logaddexp": Word(
        apply("max", u, v) + log1p(exp(-absolute(u - v))),
        _both("torch.logaddexp({}, {})", "jnp.logaddexp({}, {})", numpy="np.logaddexp({}, {})"),
    ),
    "relu": Word(apply("max", u, 0), _both("torch.relu({})", "jax.nn.relu({})")),
    "elu": Word(cases((u, apply(">", u, 0)), (apply("expm1", u), TRUE)), _both(_F + ".elu({})", "jax.nn.elu({})")),
    "rsqrt": Word(1 / sqrt(u), _both("torch.rsqrt({})", "jax.lax.rsqrt({})")),
    "xlogy": Word(
        cases((ZERO, apply("==", u, 0)), (u * log(v), TRUE)), _both("torch.xlogy({}, {})", "special.xlogy({}, {})")
    ),
    "xlog1py": Word(
        cases((ZERO, apply("==", u, 0)), (u * log1p(v), TRUE)),
        _both("torch.special.xlog1py({}, {})", "special.xlog1py({}, {})"),
    ),
    "steady_tanh": Word(tanh(u), _both("_tanh({})", "_tanh({})"), _TANH),
    "steady_expm1": Word(Node("add", (apply("expm1", u), exp(u) - exp(u))), _both("_expm1({})", "_expm1({})"), _EXPM1),
    "sg": Word(u, _both("torch.detach({})", "jax.lax.stop_gradient({})")),
}
_PASSES = {"xlogy": 3, "xlog1py": 3, "steady_tanh": 8, "steady_expm1": 5, "sg": 0, "relu": 1, "power": 1}
PLAIN_DIGITS, MAX_CONSTANT = 10, 40  # a longer number is written as its formula, if that has fewer characters
_OPERATORS = {
    "add": (" + ", PRECEDENCE["Add"]),
    "mul": (" * ", PRECEDENCE["Mul"]),
    "div": (" / ", PRECEDENCE["Mul"]),
    "pow": (" ** ", PRECEDENCE["Pow"]),
}


class WordBuilder(Builder):
    """Its code may also hold the `WORDS` of one library, and `power`, which is `**`."""

    def __init__(self, library: str) -> None:
        super().__init__()
        self.library = library
        self.constants: dict[float, tuple[str, int]] = {}  # the source of each long one, and its precedence
        self._models: dict[Node, Node] = {}
        self._plain = Builder()

    def has(self, word: str) -> bool:
        return word in WORDS and self.library in WORDS[word].spellings

    def make(self, op: str, *args: Node) -> Node:
        make = self.make
        match op, args:
            case "softplus", (Node("neg", (w,)),) if self.has("logsigmoid"):
                return make("neg", make("logsigmoid", w))
            case "mul", (a, b) if a is b:
                return make("power", a, self.const(2))
            case ("mul", (a, Node("sigmoid", (b,)))) | ("mul", (Node("sigmoid", (b,)), a)) if a is b:
                return make("silu", a)
            case "mul", (Node("const", value=1.0), w):
                return w
            case "add" | "sub", (Node("const", value=j), Node("const", value=k)):
                return self.const(j + k if op == "add" else j - k)
            case "power", (w, Node("const", value=1.0)):
                return w
            case "div", (Node("const", value=1.0), Node("sqrt", (w,))) if self.has("rsqrt"):
                return make("rsqrt", w)
            case "max", (w, Node("const", value=0.0)) if self.has("relu"):
                return make("relu", w)
            case "power", (Node("abs" | "neg", (w,)), Node("const", value=k) as power) if k % 2 == 0:
                return make("power", w, power)
            case "pow", _:
                return make("power", *args)
        return super().make(op, *args)

    def _lower(self, node: Node) -> Node:
        if node.op in WORDS and node.find("name") and len(node.args) == len(WORDS[node.op].model.find("name")):
            if self.has(node.op):
                return self.make(node.op, *map(self.lower, node.args))
            return self.lower(WORDS[node.op].model.replace(dict(zip((u, v), node.args))))
        if unsigned(node) == INFINITY:
            return self.const(math.inf if node == INFINITY else -math.inf)
        code = super()._lower(node)
        if (
            is_constant(code)
            and len(repr(unsigned(code).value)) > PLAIN_DIGITS
            and (code.op == "neg") == (node.op == "neg")
        ):
            size = unsigned(trim(node))
            if size.op != "number" and (source := in_python(size)) and len(source) < MAX_CONSTANT:
                level = _OPERATORS[size.op][1] if size.op in _OPERATORS else PRECEDENCE["Atom"]
                self.constants.setdefault(unsigned(code).value, (source, level))
        return code

    def _power(self, base: Node, power: Fraction) -> Node:
        if power.denominator == 1 and power > 1:
            return self.make("power", base, self.const(float(power)))
        return super()._power(base, power)

    def modelled(self, root: Node) -> Node:
        """In machine operations alone, so that `Floats` can run it."""
        plain = self._plain
        for node in in_order([root], self._models):
            args = [self._models[arg] for arg in node.args]
            if node.op in WORDS:
                self._models[node] = instance(plain, WORDS[node.op].model, dict(zip((u, v), args)))
            elif node.op == "power":
                is_small = args[1].op == "const" and args[1].value in (2, 3)
                self._models[node] = (
                    plain._power(args[0], Fraction(args[1].value)) if is_small else plain.make("pow", *args)
                )
            else:
                self._models[node] = plain.remake(node, *args)
        return self._models[root]


def in_python(constant: Node, names: Mapping[Node, str] = {}, outer: int = 0) -> str | None:
    """Its source, in brackets if it binds less tightly than `outer`. None unless `math` has its functions."""
    if constant in names:
        return names[constant]
    if constant.op in ("number", "pi"):
        return "math.pi" if constant == PI else str(constant.value)
    sign, level = _OPERATORS.get(constant.op, ("", 0))
    parts = [in_python(arg, names, level + (k > 0 or constant.op == "pow")) for k, arg in enumerate(constant.args)]
    if not all(parts) or not (sign or constant.op in ("sqrt", "log", "exp")):
        return None
    source = sign.join(map(str, parts))
    return f"math.{constant.op}({source})" if not sign else f"({source})" if level < outer else source


def helper_of(word: str, library: str, alias: str) -> str:
    calls = {name: own.spellings.get(library, "").partition("(")[0] for name, own in WORDS.items()}
    return WORDS[word].helper.format(**calls).replace("xp.", f"{alias}.")


def instance(builder: Builder, pattern: Node, given: Mapping[Node, Node]) -> Node:
    """The code for a formula, given that for each of its names."""
    return builder.replace(builder.lower(pattern), dict(given))


def operations(code: Node) -> list[Node]:
    return [node for node in in_order([code]) if node.args and not is_constant(node)]


def passes(code: Node) -> float:
    """The time that a library needs, in passes over an array. An exponential and the like count for a little more."""
    return sum(_PASSES.get(node.op, 1 if COSTS.get(node.op, math.inf) < 2 else 1.5) for node in operations(code))
