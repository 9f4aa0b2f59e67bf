"""Binary decisions: the sigmoid, its loss and their gradients."""

from dataclasses import replace

from derive.api import diff, parse, prove, solve
from derive.calculus.tidy import tidy
from derive.calculus.work import Work
from derive.core.scope import Scope
from derive.core.tree import Node, apply, number, symbol
from derive.read.claim import read_claim
from derive.records import Derivation, Formula, Parts
from derive.tasks.proof.claim import proof_of
from derive.write.blocks import Phrase

x, y, z = symbol("x"), symbol("y"), symbol("z")


def two_logits() -> Parts:
    words = (
        "A logit is the logarithm of a weight. If “true” has the logit {} and “false” has {}, then the chance {} of "
        "“true” is its share of the two weights. Only the difference of the logits counts, so we fix the second at 0."
    )
    return (Phrase(words, x, symbol("x", 0), y), prove("x_0 = 0; y = e^x/(e^x + e^{x_0}); y = sigmoid(x)"))


def logit() -> Parts:
    words = "The logit of a probability {} is the logarithm of its odds, {}. It undoes the sigmoid:"
    first = Phrase(words, symbol("p"), parse("logit(p)").subject)
    inverse = solve("p = 1/(1 + e^-x)", "x", assume="0 < p < 1")
    inverse = replace(inverse, formula=replace(inverse.formula, log="ln"))
    return (first, inverse, Phrase("Its slope:"), diff("ln(p/(1 - p))", assume="0 < p < 1"))


def threshold() -> Parts:
    words = (
        "A small change of a weight leaves the output of a threshold as it was, so the gradient says nothing about "
        "which way to move. With a sigmoid in its place, the gradient is zero only where the input is:"
    )
    step, smooth = diff("y = 1 if wx + b > 0 else 0", "w"), diff("y = sigmoid(wx + b)", "w")
    return (step, Phrase(words), smooth)


def sigmoid_derivative() -> Parts:
    return (diff("y = 1/(1+e^-x)"),)


def cross_entropy_of_logit() -> Derivation:
    """From the definition of cross entropy, for the label (z, 1 - z) and the prediction (y, 1 - y)."""
    claim = read_claim(r"y = \sigma(x); H = -\sum_{i=1}^{2} p_i \ln q_i; H = x - xz + \ln(1 + e^{-x})")
    pairs = {symbol("p"): Node("tuple", (z, 1 - z)), symbol("q"): Node("tuple", (y, 1 - y))}
    given = claim.formula.scope.definitions
    scope = Scope({y: given[y], **pairs, **given})
    return proof_of(replace(claim, formula=replace(claim.formula, scope=scope)))


def sigmoid_cross_entropy() -> Parts:
    general = cross_entropy_of_logit()
    parts: list[Derivation | Phrase] = [
        Phrase("The label {} gives the true distribution, and the logit {} the predicted one. The unit is nats.", z, x),
        general,
    ]
    for label in 0, 1:
        scope = Scope({z: number(label), general.left: general.steps[-1].node})
        work = Work(Formula(general.left, scope, "ln"), general.left)
        work.then(general.steps[-1].node.replace({z: number(label)}), Phrase("from above"))
        work.then(tidy(work.line), Phrase("simplify"))
        parts.append(Phrase("Where {}:", apply("==", z, label)))
        parts.append(replace(work.finish(), formula=Formula(general.left, log="ln")))
    return tuple(parts)


def sigmoid_cross_entropy_gradient() -> Parts:
    loss = cross_entropy_of_logit()
    formula = Formula(loss.left, Scope({loss.left: loss.steps[-1].node}), "ln")
    closing = Phrase("The gradient is the prediction less the label. The loss is in nats.")
    return (diff(formula, "x"), closing)
