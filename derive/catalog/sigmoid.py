"""Binary decisions: the sigmoid, its loss and their gradients."""

from dataclasses import replace

from derive.api import diff, parse, solve
from derive.calculus.cost import cost
from derive.calculus.naming import recognised
from derive.calculus.polynomial import Polynomials, factored
from derive.calculus.tidy import tidy
from derive.calculus.work import Work, substituted
from derive.core.scope import Scope
from derive.core.tree import Node, add, apply, number, symbol, terms
from derive.records import Derivation, Formula, Parts
from derive.rules.algebra import DEFINITIONS, DIVIDE_THROUGH, LOGARITHMS, QUOTIENT_OF_EXPONENTIALS
from derive.write.blocks import Phrase

x, y, z = symbol("x"), symbol("y"), symbol("z")


def _work(formula: Formula) -> Work:
    return Work(formula, formula.subject)


def _put_in(work: Work, *names: Node) -> None:
    """Write the definitions of `names` into the line, one after another."""
    for name in names:
        body = work.scope.definitions[name]
        reason = Phrase("since {}", apply("==", name, body)) if body.size < 4 else Phrase("definition of {}", name)
        work.then(substituted(work.line, {name: body}), reason)


def _factor_inside_logs(work: Work, reason: str) -> None:
    arguments = [part.args[0] for part in work.line.find("log")]
    work.then(work.line.replace({argument: factored(argument) for argument in arguments}), Phrase(reason))


def two_logits() -> Parts:
    work = _work(parse("x_0 = 0; y = e^x/(e^x + e^{x_0})"))
    _put_in(work, y)
    work.apply([DIVIDE_THROUGH])
    work.apply([QUOTIENT_OF_EXPONENTIALS])
    _put_in(work, symbol("x", 0))
    work.attempt(next(recognised(work.line)))
    words = (
        "A logit is the logarithm of a weight. If “true” has the logit {} and “false” has {}, then the chance {} of "
        "“true” is its share of the two weights. Only the difference of the logits counts, so we fix the second at 0."
    )
    return (Phrase(words, x, symbol("x", 0), y), work.finish())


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
    formula = parse(r"y = \sigma(x); H = -\sum_{i=1}^{2} p_i \ln q_i")
    pairs = {symbol("p"): Node("tuple", (z, 1 - z)), symbol("q"): Node("tuple", (y, 1 - y))}
    definitions = {y: formula.scope.definitions[y], **pairs, formula.subject: formula.body}
    work = _work(replace(formula, scope=Scope(definitions)))
    work.then(tidy(Scope(pairs).inline(formula.body)), Phrase("write out the sum"))
    _put_in(work, y)
    work.apply(DEFINITIONS)
    _factor_inside_logs(work, "common denominator")
    while work.apply(LOGARITHMS):
        pass
    ring = Polynomials(work.line)
    ring.atom(x)  # so that x comes before z
    ordered = sorted(terms(ring.expanded(ring.ratio(work.line))), key=lambda term: (bool(term.find("log")), cost(term)))
    work.then(add(*ordered), Phrase("multiply out"))
    return work.finish()


def sigmoid_cross_entropy() -> Parts:
    general = cross_entropy_of_logit()
    parts: list[Derivation | Phrase] = [
        Phrase("The label {} gives the true distribution, and the logit {} the predicted one. The unit is nats.", z, x),
        general,
    ]
    for label in 0, 1:
        work = _work(Formula(general.left, Scope({z: number(label), general.left: general.steps[-1].node}), "ln"))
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
