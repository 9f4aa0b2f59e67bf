"""Information and entropy for any number of outcomes."""

from itertools import pairwise

from derive.api import parse
from derive.calculus import sums
from derive.calculus.algebra import joined_logarithms
from derive.calculus.work import Work, substituted
from derive.catalog import information
from derive.catalog.huffman import huffman
from derive.catalog.information import CROSS_ENTROPY, DIVERGENCE, ENTROPY, measure, p, p_i, q, q_i
from derive.core.scope import Scope
from derive.core.tree import ZERO, Node, apply, symbol
from derive.read.claim import Claim
from derive.records import Formula, Parts
from derive.rules.algebra import LOGARITHMS
from derive.tasks.proof.claim import proof_of
from derive.verify.prover import Prover
from derive.write.blocks import Phrase

EXAMPLE, OTHER = ("1/2", "1/4", "1/4"), ("1/4", "1/4", "1/2")
_SELF = measure("H", p, p)


def _work(left: Node, definitions: dict[Node, str | Node], assume: str) -> Work:
    """It starts with the definitions put into `left`."""
    bodies = {name: parse(body).subject if isinstance(body, str) else body for name, body in definitions.items()}
    conditions = parse("0", assume).scope.conditions
    work = Work(Formula(left, Scope(bodies, conditions), "ln"), left)
    work.then(substituted(left, bodies), Phrase("by definition"))
    return work


def _sum(body: str) -> str:
    return rf"\sum_{{i=1}}^{{m}} {body}"


def information_content() -> Parts:
    one = _work(symbol("I"), {symbol("I"): r"-\log_2 \frac{1}{m}"}, "m > 0")
    one.apply(LOGARITHMS)
    mean = _work(ENTROPY, {ENTROPY: _sum(r"\frac{1}{m} \log_2 m")}, "m > 0")
    mean.then(sums.without_constants(mean.line), Phrase("the terms are all equal"))
    m = symbol("m")
    first = "An outcome of probability {} carries {} bits. So one of {} equally likely outcomes carries, in bits:"
    second = "That is the number of yes-or-no questions that single it out, and also the average over all {}:"
    return (Phrase(first, p, parse(r"-\log_2 p").subject, m), one.finish(), Phrase(second, m), mean.finish())


def entropy() -> Parts:
    a_i = symbol("a", information.i)
    work = _work(ENTROPY, {a_i: 1 / p_i, ENTROPY: _sum(r"\frac{1}{a_i} \log_2 a_i")}, "p_i > 0")
    work.then(work.line.replace({1 / a_i: p_i, a_i: 1 / p_i}), Phrase("since {}", apply("==", a_i, 1 / p_i)))
    work.apply(LOGARITHMS)
    words = "An outcome that occurs once in {} tries carries {} bits. Entropy is the average, in bits:"
    zero = "An outcome that never occurs adds nothing, because {} goes to 0 with {}:"
    return (
        Phrase(words, a_i, parse(r"\log_2 a_i").subject),
        work.finish(),
        Phrase("For example:"),
        information.entropy(EXAMPLE),
        Phrase(zero, parse(r"p \log_2 p").subject, p),
        information.entropy(["1/2", "1/2", "0"]),
    )


def huffman_code() -> Parts:
    return (huffman(EXAMPLE),)


def cross_entropy() -> Parts:
    measures = {ENTROPY: "-" + _sum(r"p_i \log_2 p_i"), CROSS_ENTROPY: "-" + _sum(r"p_i \log_2 q_i")}
    work = _work(CROSS_ENTROPY, {q_i: p_i, **measures}, "p_i > 0")
    work.then(work.line.replace({q_i: p_i}), Phrase("since {}", apply("==", q_i, p_i)))
    work.then(work.line.replace({work.scope.definitions[ENTROPY]: ENTROPY}), Phrase("definition of {}", ENTROPY))
    words = "Cross entropy is the mean length, in bits, of a code made for {} when the outcomes follow {}."
    same = Phrase("Where the two distributions are the same, it is the entropy, {}:", apply("==", _SELF, ENTROPY))
    return (Phrase(words, q, p), information.cross_entropy(EXAMPLE, OTHER), same, work.finish())


def _excess(assume: str) -> Work:
    """H(p, q) - H(p, p), as one sum, in nats."""
    definitions: dict[Node, str | Node] = {CROSS_ENTROPY: "-" + _sum(r"p_i \ln q_i"), _SELF: "-" + _sum(r"p_i \ln p_i")}
    work = _work(CROSS_ENTROPY - _SELF, definitions, assume)
    work.then(sums.joined(work.line), Phrase("one sum"))
    return work


def kl_divergence() -> Parts:
    work = _excess("p_i > 0, q_i > 0")
    work.then(sums.with_body(work.line, joined_logarithms(work.line.args[0])), Phrase("log of a quotient"))
    words = "The KL divergence {} is what a code made for {} costs beyond the best one. In nats:"
    parts = (Phrase(words, DIVERGENCE, q), work.finish(), Phrase("For example, in bits:"))
    return (*parts, information.kl_divergence(EXAMPLE, OTHER))


def gibbs() -> Parts:
    formula = _excess(f"p_i > 0, q_i > 0, {_sum('p_i')} = 1, {_sum('q_i')} = 1").formula
    proof = proof_of(Claim(formula, (CROSS_ENTROPY - _SELF, ZERO), (">=",)))
    before, after = next((a.node, b.node) for a, b in pairwise(proof.steps) if b.relation == ">=")
    tight = Prover(formula.scope).at_least(before, after)
    claim = apply(">=", CROSS_ENTROPY, _SELF)
    opening = Phrase("No code beats the one made for the true distribution: {}. We work in nats.", claim)
    closing = Phrase(
        "The logarithm bends away from its tangent, so the one inequality is an equality only where {} for every {}. "
        "Dividing by {} gives the same in bits, and an outcome of probability 0 changes nothing, by continuity.",
        tight or "",
        information.i,
        parse("log 2").subject,
    )
    return (opening, proof, closing)
