"""Moves that do one thing to both sides of an equation or an inequality."""

from derive.calculus.work import Move
from derive.core.kinds import Structure
from derive.core.tree import ONE, Node
from derive.rules.rule import Rule, c, u
from derive.verify.relations import SIDE
from derive.write.blocks import Phrase, listed


def on_both_sides(
    rule: Rule, result: Node, operand: Node = ONE, given: tuple[Node, ...] = (), reason: Phrase | None = None
) -> Move:
    """`rule` is one of rules.equations, and `result` the new line in any form. The reason states what is `given`."""
    reason = reason or (Phrase(rule.name, operand) if "{}" in rule.name else rule.phrase)
    if given:
        reason = Phrase("{}, if {}", reason, listed([in_words(condition) for condition in given]))
    operation = rule.right.args[0].replace({u: SIDE, c: operand})
    return Move(result, reason, relation=rule.relation, rules=(rule,), given=given, operation=operation)


def in_words(condition: Node) -> Node | Phrase:
    match condition:
        case Node("!=", (Node("det", (matrix,)), _)):
            return Phrase("{} is invertible", matrix)
        case Node("definite", (matrix,)):
            return Phrase("{} is {}", matrix, Phrase(Structure.DEFINITE))
    return condition
