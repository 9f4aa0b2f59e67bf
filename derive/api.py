"""The functions that users call."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from derive.calculus.densities import concrete, prepared
from derive.calculus.equations import with_equations
from derive.calculus.parts import with_parts_named
from derive.calculus.scalar import differentiate
from derive.calculus.worked import worked
from derive.catalog.functions import VOCABULARY
from derive.core.chance import abstract_parts
from derive.core.effort import allowance
from derive.core.errors import MAX_EFFORT, MAX_ORDER, DeriveError, no_variable, which_variable
from derive.core.tree import Name, Node, symbol
from derive.read import stored
from derive.read.claim import read_claim
from derive.read.dependence import check_dependence
from derive.read.question import question_in
from derive.read.source import read
from derive.read.variables import variable_name
from derive.records import Derivation, Formula
from derive.tensor.indexing import has_tensors, indexed, is_restated, with_labels
from derive.tensor.restatement import restatement

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def guarded(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Definitions can nest a formula more deeply, and make larger numbers, than any one of them shows."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except RecursionError:
            raise DeriveError("the formula is nested too deeply") from None
        except OverflowError:
            raise DeriveError("a number in the formula is too large for floating point") from None

    return call


@guarded
def parse(source: Any, assume: str | None = None, *, variables: tuple[Any, ...] = ()) -> Formula:
    """Read text, LaTeX, a SymPy expression or a Python function. A Derivation stands for its result.

    `variables` are names for certain: with `variables=["e", "xy"]` neither is a constant or a product.

    >>> parse("x - xz + log(1+e^-x)").latex()
    'x - xz + \\\\log(1 + e^{-x})'
    """
    formula = read(source.answer if isinstance(source, Derivation) else source, assume, variables, VOCABULARY)
    if abstract_parts(formula.subject, formula.scope):
        return formula
    if formula.subject.op == "diff" and has_tensors(formula):
        return _restated(formula, indexed(diff(formula).answer))
    if is_restated(formula):
        return _restated(formula, indexed(replace(formula, components=None)))
    return formula


def _restated(formula: Formula, components: Formula) -> Formula:
    return replace(
        formula, components=components, restatement=restatement(replace(formula, restatement=()), components)
    )


@guarded
def diff(
    source: Any,
    wrt: Any = None,
    order: int = 1,
    *,
    assume: str | None = None,
    at: str | None = None,
    upstream: str | None = None,
    components: bool = False,
) -> Derivation:
    """The derivative of `source`, step by step. `wrt` is a name, or a list of names for a mixed derivative.

    `at`, such as "x=2, w=(1, 0)", adds the worked numbers. A source that opens with ∇ needs no `wrt`.
    `upstream` names the gradient that arrives at the formula's output, and asks for the backward pass from there.
    `components` asks for the working in indices, where the question is in vectors.

    >>> diff("y = 1/(1+e^-x)").result
    (1 - sigmoid(x))*sigmoid(x)
    """
    wanted = [] if wrt is None else list(wrt) if isinstance(wrt, list | tuple) else [wrt]
    if not hasattr(order, "__index__") or not 1 <= order * max(len(wanted), 1) <= MAX_ORDER:
        raise DeriveError(f"the order of a derivative is a whole number from 1 to {MAX_ORDER}, not {order!r}")
    source = source.answer if isinstance(source, Derivation) else source
    formula = read(source, assume, wanted, VOCABULARY, is_differentiated=True)
    if not wanted and _is_question(formula):
        return diff(*question_in(formula), order, at=at, upstream=upstream, components=components)
    names = [variable_name(name) for name in wanted]
    formula, opening = prepared(formula, "be differentiated", names)
    if opening:
        plain = diff(formula, wanted, order, at=at, upstream=upstream, components=components)
        return replace(plain, opening=(*opening, *plain.opening))
    formula = parse(with_labels(formula, names))
    check_dependence(formula, names)
    if has_tensors(formula, names) or upstream:
        from derive.tensor.worked import worked as worked_arrays  # they load NumPy
        from derive.vector.question import differentiate_arrays

        by: list[Name | None] = [*names] * order or [None] * order
        found = differentiate_arrays(formula, by, variable_name(upstream) if upstream else None, components)
        return worked_arrays(found, at) if at else found
    variables = [_variable(formula, name) for name in wanted] or [_only_variable(formula)]
    if not wanted:
        check_dependence(formula, [variables[0].value])
    with allowance(MAX_EFFORT * (1 + len(formula.scope.definitions) / 100)):
        derivation = with_equations(differentiate(formula, variables * order))
        return worked(derivation, at) if at else with_parts_named(derivation)
    raise DeriveError("the derivation is too long to work out; give names to the formula's parts, or lower the order")


def for_code(formula: Formula) -> Formula:
    """With any densities as functions that code can be made for."""
    plain, _ = concrete(formula, "become code")
    return formula if plain is formula else parse(plain)


@guarded
def evaluate(source: Any, *, assume: str | None = None) -> Derivation:
    r"""The sums, integrals, limits, expectations, variances, entropies and divergences of `source`, worked out.

    A condition that the result needs, and that `assume` does not give, is stated in a note.

    >>> evaluate(r"\int_0^\infty x e^{-\lambda x} dx", assume=r"\lambda > 0").result
    lambda**(-2)
    """
    from derive.tasks import evaluation  # it loads SymPy

    formula = read(source.answer if isinstance(source, Derivation) else source, assume, (), VOCABULARY)
    with allowance(MAX_EFFORT):
        return evaluation.evaluate(formula)
    raise DeriveError("no closed form was found within the limit on work; try the formula's parts one at a time")


@guarded
def taylor(source: Any, wrt: Any = None, order: int = 2, *, around: Any = 0, assume: str | None = None) -> Derivation:
    """The Taylor polynomial of `source` in `wrt`, about a number or a name. In a vector, `order` is at most 2.

    >>> taylor("log(1 + e^x)").result
    x**2/8 + x/2 + log(2)
    """
    from derive.tasks.taylor import expand

    if not hasattr(order, "__index__") or not 0 <= order <= MAX_ORDER:
        raise DeriveError(f"the order of a Taylor polynomial is a whole number from 0 to {MAX_ORDER}, not {order!r}")
    wanted = [] if wrt is None else [wrt]
    formula = read(source.answer if isinstance(source, Derivation) else source, assume, wanted, VOCABULARY)
    formula, opening = concrete(formula, "be expanded", [variable_name(name) for name in wanted])
    point = read(around, None, (), VOCABULARY).subject
    with allowance(MAX_EFFORT):
        if has_tensors(formula, names := [variable_name(name) for name in wanted]):
            from derive.tasks.taylor_in_vectors import expand_in_vectors  # it loads NumPy

            return replace(
                expand_in_vectors(parse(formula), next(iter(names), None), order, point), opening=tuple(opening)
            )
        x = _variable(formula, wrt) if wanted else _only_variable(formula)
        return replace(expand(formula, x, order, point), opening=tuple(opening))
    raise DeriveError("the derivatives are too long to work out; lower the order")


@guarded
def solve(source: Any, unknown: Any = None, *, assume: str | None = None) -> Derivation:
    r"""Solve equations, or find an \arg\min or \arg\max with its constraints. `unknown` is a name, or a list of names.

    >>> solve(r"\arg\max_D a \log D + b \log(1 - D)", assume="a, b > 0").result
    a/(a + b)
    """
    from derive.read.equations import read_question
    from derive.tasks.solving import strategy  # it loads SymPy

    return strategy.solve(read_question(source, unknown, assume, VOCABULARY))


@guarded
def prove(claim: str, *, assume: str | None = None) -> Derivation:
    """The steps from one side of `claim` to the other. It is an equation, an inequality or ⪰, after any definitions.

    A claim that is false, or for which no proof is found, is a DeriveError that says which.

    >>> prove("log(sigmoid(x)) = -log(1 + e^-x)").steps[0].rule
    'definition of the sigmoid'
    """
    from derive.tasks.proof.claim import proof_of

    with allowance(MAX_EFFORT):
        return proof_of(read_claim(claim, assume, VOCABULARY))
    raise DeriveError("could not prove the claim within the limit on work; try it in smaller steps")


@guarded
def as_text(source: Any) -> str:
    """Any kind of scalar formula as text that reads back to the same meaning."""
    return stored.as_text(parse(source), VOCABULARY)


@guarded
def upgraded(text: str, variables: tuple[str, ...] = ()) -> str:
    """A formula from a model file of version 1, as text that means today what it meant then."""
    return stored.upgraded(text, variables, VOCABULARY)


def _is_question(formula: Formula) -> bool:
    """Whether the derivative that opens it is the one that is wanted. In one scalar, d/dx is part of the formula."""
    variables, inputs = question_in(formula)[1], formula.scope.inputs(formula.subject)
    is_partial = len(inputs) > 1 and set(variables) <= set(inputs)
    return bool(variables) and (formula.nabla or is_partial or has_tensors(formula, [v.value for v in variables]))


def _variable(formula: Formula, wrt: Any) -> Node:
    name, known = variable_name(wrt), formula.scope.names(formula.subject)
    if found := next((node for node in known if node.value == name), None):
        return found
    if not known:
        return Node("name", value=name)
    raise no_variable(str(name), [str(node.value) for node in known])


def _only_variable(formula: Formula) -> Node:
    inputs = formula.scope.inputs(formula.subject)
    parameters = formula.subject.value.parameters if formula.subject.op == "name" else ()
    match list(parameters) if len(parameters) == 1 else inputs:
        case []:
            return symbol("x")
        case [only]:
            return only
    raise which_variable(str(name.value) for name in inputs)
