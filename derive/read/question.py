"""A formula that holds its own question, as ∇_w ‖Xw - y‖² does."""

from dataclasses import replace

from derive.core.tree import Node
from derive.records import Formula


def question_in(formula: Formula) -> tuple[Formula, list[Node]]:
    """What stands under the derivatives that open `formula`, and their variables in the order that they apply."""
    subject, variables = formula.subject, list[Node]()
    while subject.op == "diff":
        subject, variable = subject.args
        variables.insert(0, variable)
    return (replace(formula, subject=subject, components=None) if variables else formula), variables
