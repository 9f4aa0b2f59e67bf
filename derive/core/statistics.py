"""Densities, expectations and the like as SymPy expressions."""

from collections.abc import Callable, Mapping

import sympy as sp

from derive.core.chance import ABSTRACT, random_names
from derive.core.distributions import record_of, written_density
from derive.core.errors import DeriveError
from derive.core.scope import Scope
from derive.core.tree import TRUE, ZERO, Node, apply, both, cases, parameters_of

Convert = Callable[[Node, Mapping[Node, sp.Expr]], sp.Expr]  # a node, with SymPy's symbols for some of its names


def of_chance(node: Node, scope: Scope, convert: Convert) -> sp.Expr:
    match node.op, node.args:
        case "density", (law, _) if not record_of(law).is_vector:
            return convert(_on_support(node), {})
        case "probability", (outcomes, givens) if outcomes.args and not node.find("==", "<", "<=", ">", ">="):
            # p(x | z) and p(x, z) are different functions.
            name = f"{node.value}|{len(givens.args)}" if givens.args else str(node.value)
            args = (*outcomes.args, *givens.args, *parameters_of(node))
            return sp.Function(name, positive=True)(*(convert(arg, {}) for arg in args))
        case "expectation", (body, x, Node("probability") as law):
            return convert(Node("integral", (law * body, x)), {})
        case "expectation", (body, x, law) if not (record := record_of(law)).is_vector:
            weighted = written_density(Node("density", (law, x))) * body
            op = "sum" if record.is_discrete else "integral"
            return convert(Node(op, (weighted, x, *record.support(*law.args))), {})
        case "expected" | "variance" | "covariance", args:
            from sympy import stats
            from sympy.stats.rv import RandomSymbol

            random = {name: convert(name, {}) for name in random_names(node, scope)}
            if random and all(each.is_Symbol for each in random.values()):
                operator = {"expected": stats.Expectation, "variance": stats.Variance, "covariance": stats.Covariance}
                symbols = {name: RandomSymbol(each) for name, each in random.items()}
                return operator[node.op](*(convert(arg, symbols) for arg in args))
    raise DeriveError(f"SymPy has no form for {ABSTRACT[node.op]} such as this; use .latex() or .answer")


def _on_support(density: Node) -> Node:
    law, outcome = density.args
    ends = zip((">=", "<="), record_of(law).support(*law.args))
    tests = [apply(sign, outcome, end) for sign, end in ends if not end.find("infinity")]
    return cases((written_density(density), both(*tests)), (ZERO, TRUE)) if tests else written_density(density)
