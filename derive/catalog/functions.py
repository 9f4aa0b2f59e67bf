"""Activations and losses, each by its defining formula alone. Code and derivatives are generated from these."""

import re
from dataclasses import dataclass, replace

from derive.calculus.scalar import differentiate
from derive.calculus.tidy import trim
from derive.core.tree import Name, Node, symbol
from derive.read.source import read
from derive.read.vocabulary import BUILT_IN, Misuse, Word
from derive.records import Derivation, Formula


@dataclass(frozen=True)
class Entry:
    """`signature` lists the arguments as Python would. The gradient is by the first."""

    signature: str
    source: str
    assume: str | None = None

    @property
    def arguments(self) -> list[str]:
        return [part.partition("=")[0].strip() for part in self.signature.split(",")]

    @property
    def defaults(self) -> dict[str, float]:
        parts = (part.partition("=") for part in self.signature.split(","))
        return {name.strip(): float(value) for name, _, value in parts if value}

    def formula(self) -> Formula:
        return read(self.source, self.assume, self.arguments)

    def named(self, name: str) -> Formula:
        """The formula as the definition of `name`, a function of the arguments."""
        return self.defining(Node("name", value=Name(name, parameters=self._parameters)))

    def defining(self, head: Node) -> Formula:
        formula = self.formula()
        scope = replace(formula.scope, definitions={**formula.scope.definitions, head: formula.subject})
        return replace(formula, subject=head, scope=scope)

    def gradient(self) -> Derivation:
        return differentiate(self.formula(), [self._parameters[0]])

    def apply(self, *given: Node) -> Node:
        """The formula at these arguments, and at the defaults for the rest."""
        defaults = list(self.defaults.values())
        if not 0 <= (missing := len(self.arguments) - len(given)) <= len(defaults):
            raise Misuse(f"the arguments of this function are ({self.signature})")
        values = [*given, *(read(f"{value:g}").subject for value in defaults[len(defaults) - missing :])]
        formula = self.formula()
        return trim(formula.scope.inline(formula.subject).replace(dict(zip(self._parameters, values))))

    @property
    def _parameters(self) -> tuple[Node, ...]:
        return tuple(map(symbol, self.arguments))


ACTIVATIONS = {
    "sigmoid": Entry("x", "1/(1 + e^-x)"),
    "tanh": Entry("x", "(e^x - e^-x)/(e^x + e^-x)"),
    "relu": Entry("x", "max(0, x)"),
    "leaky_relu": Entry("x, alpha=0.01", "x if x > 0 else alpha*x"),
    "elu": Entry("x, alpha=1", "x if x > 0 else alpha*(e^x - 1)"),
    "selu": Entry("x", "1.0507009873554804934 * (x if x > 0 else 1.6732632423543772848*(e^x - 1))"),
    "softplus": Entry("x", "log(1 + e^x)"),
    "softsign": Entry("x", "x/(1 + abs(x))"),
    "silu": Entry("x", "x/(1 + e^-x)"),
    "gelu": Entry("x", "x*(1 + erf(x/sqrt(2)))/2"),
    "gelu_tanh": Entry("x", "x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3)))/2"),
    "mish": Entry("x", "x*tanh(log(1 + e^x))"),
    "log_sigmoid": Entry("x", "log(1/(1 + e^-x))"),
    "logit": Entry("p", "log(p/(1 - p))"),
}

# x is the network's output and z is the target
LOSSES = {
    "sigmoid_cross_entropy": Entry("x, z", "x - x*z + log(1 + e^-x)"),
    "squared_error": Entry("x, z", "(x - z)^2"),
    "absolute_error": Entry("x, z", "abs(x - z)"),
    "huber": Entry("x, z, delta=1", "(x-z)^2/2 if abs(x-z) <= delta else delta*(abs(x-z) - delta/2)", "delta > 0"),
    "log_cosh": Entry("x, z", "log(cosh(x - z))"),
    "hinge": Entry("x, z", "max(0, 1 - x*z)", "z in {-1, 1}"),
    "focal": Entry(
        "x, z, gamma=2", "p = sigmoid(x); -z*(1-p)^gamma*log(p) - (1-z)*p^gamma*log(1-p)", "0 <= z <= 1, gamma >= 0"
    ),
    "poisson": Entry("x, z", "e^x - x*z"),
}

FUNCTIONS = ACTIVATIONS | LOSSES

SOFTMAX_LOSS = "softmax_cross_entropy"  # it couples the outputs, so it has no entry

ALIASES = {"logistic": "sigmoid", "swish": "silu", "identity": "x", "linear": "x"}  # scikit-learn's and Keras's


def letters(name: str) -> str:
    """LeakyReLU, leaky-relu and leaky_relu are one name. The minus of x - z stays."""
    return re.sub(r"(?<=\w\w)[-_ ](?=\w\w)", "", name.strip().lower())


_SPELLINGS = {letters(name): ALIASES.get(name, name) for name in (*FUNCTIONS, SOFTMAX_LOSS, *ALIASES)}


def catalog_name(given: object) -> str | None:
    """The activation or loss that `given` names, however it is spelled. The identity is the formula x."""
    return _SPELLINGS.get(letters(given)) if isinstance(given, str) else None


# What a user's formula may call
VOCABULARY = {name: Word(entry.apply) for name, entry in ACTIVATIONS.items()} | BUILT_IN
