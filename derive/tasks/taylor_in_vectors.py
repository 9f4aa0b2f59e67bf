"""The Taylor polynomial of a number in a vector, to second order: its value, its gradient and its Hessian."""

from dataclasses import replace

from derive.calculus.tidy import tidy, trim
from derive.calculus.work import Move, Work
from derive.core.alphabet import unused_stem
from derive.core.errors import DeriveError
from derive.core.functions import SWITCHES
from derive.core.tree import ONE, ZERO, Name, Node, add, apply, indices_of, is_symbol, symbol, tensor_of
from derive.records import Derivation, Formula
from derive.tasks.arrays import printed, put_in
from derive.tasks.taylor import remainder
from derive.tensor.indexing import indexed
from derive.vector.gradient import Gradients
from derive.vector.present import Presenter, variable_in
from derive.vector.problem import ArrayChecker, Problem
from derive.vector.push import NoRule
from derive.write.blocks import Phrase

_NAMES = ("cakv", "gbvu", "HMQC")  # of the value, the gradient and the Hessian


def expand_in_vectors(formula: Formula, wrt: Name | None, order: int, point: Node) -> Derivation:
    if order > 2:
        raise DeriveError("in a vector, the order is at most 2; a third derivative has no form in matrices")
    try:
        found = _expand(_named(formula), wrt, order, point)
    except NoRule:
        raise DeriveError("taylor needs a formula in numbers, or a number in terms of a whole vector") from None
    if formula.subject.op != "functional" or formula.subject.args[0].op != "name":
        return found
    theorem = replace(found.steps[-1], relation="~", reason=found.steps[0].reason)
    return Derivation(replace(formula, restatement=()), formula.subject, (theorem,), notes=found.notes)


def _named(formula: Formula) -> Formula:
    scope = formula.scope
    if formula.subject in scope.definitions:
        return formula
    name = symbol(unused_stem({name.value.stem for name in (*scope.names(formula.subject), *scope.kinds)}, *"fLJF"))
    named = replace(scope, definitions={**scope.definitions, name: formula.subject})
    return replace(formula, subject=name, scope=named, components=None)


def _expand(formula: Formula, wrt: Name | None, order: int, point: Node) -> Derivation:
    components = indexed(formula)
    if tensor_of(components.subject) not in map(tensor_of, components.wholes):
        raise NoRule
    problem = Problem(components)
    x, shape = variable_in(problem, formula, wrt), problem.shape
    if shape(x).rank != 1 or indices_of(x) or shape(problem.subject).rank or indices_of(problem.subject):
        raise NoRule
    place = _place(problem, point, x)
    gradients = Gradients(problem)
    slopes = [gradients.by(x)] if order else []
    slopes += [gradients.again(slopes[0], x)] if order == 2 else []
    presenter = Presenter(formula, gradients, {})

    def written_out(node: Node) -> Node:
        if is_symbol(node) and tensor_of(node) in (*gradients.system.definitions, *gradients.system.abbreviations):
            return written_out(gradients.system.body(node, problem.indices))
        return node.map(written_out)

    forms = [
        written_out(line) for line in (problem.subject, *(gradients.written_out(s.steps[-1].node) for s in slopes))
    ]
    if any(part.has(x) for part in forms[0].find(*SWITCHES)):
        raise DeriveError("the formula has kinks, and in a vector it is not known whether the point is one of them")
    values = [put_in(problem, form, {x: place}) for form in forms]
    names = [problem.name_for(form, *stems) for form, stems in zip(forms, _NAMES)]
    checker = ArrayChecker(problem)
    checker.quoted.update({name: form.replace({x: place}) for name, form in zip(names, forms)})
    shown = replace(formula, restatement=())
    lemmas = [presenter.derivation(gradients.shown(lemma)) for lemma in (*gradients.lemmas, *slopes[-1:])]
    where = apply("==", x, place)
    reasons = Phrase("the value at {}", where), Phrase("the gradient at {}", where), Phrase("the Hessian at {}", where)
    for name, value, reason in zip(names, values, reasons):
        work = Work(checker.arrays.formula, name, prover=checker)
        if not work.attempt([Move(value, reason)]):
            raise DeriveError(f"the formula is not smooth at {formula.text_of(presenter.shown(where))}")
        lemmas.append(printed(work.finish(), shown, problem, presenter.shown))

    step = x if place.op == "zeros" else Node("add", (x, -place))
    general = _polynomial(problem, names, step)
    work = Work(checker.arrays.formula, general, prover=checker)
    work.start(Phrase("Taylor's theorem"))
    work.then(_polynomial(problem, values, step), Phrase("from above"))
    found = work.finish(left=problem.subject, lemmas=tuple(lemmas))
    found = replace(found, steps=(replace(found.steps[0], relation="~"), *found.steps[1:]))
    note = remainder(apply("norm", presenter.shown(step)), order, x, presenter.shown(place))
    notes = (note,) if place.op == "zeros" else (Phrase("The formula is taken to be smooth at {}.", place), note)
    return replace(printed(found, shown, problem, presenter.shown), notes=notes)


def _place(problem: Problem, point: Node, x: Node) -> Node:
    """0, or a name. A new one is a vector like `x`."""
    if point == ZERO or point.op == "zeros":
        return Node("zeros", value=problem.shape(x).rows)
    if point.op != "name" or point == x or point in problem.definitions:
        raise DeriveError("in a vector, expand around 0, or around a name that is neither the variable nor defined")
    if any(body.has(point) for body in problem.definitions.values()) and problem.shape(point) != problem.shape(x):
        raise DeriveError(f"{point.value} is not a vector of the size of {x.value}")
    return problem.declare(replace(point.value, font=point.value.font or x.value.font), x)


def _polynomial(problem: Problem, values: list[Node], step: Node) -> Node:
    product, turned = problem.algebra.product, problem.algebra.transposed
    parts = values[:1]
    parts += [product(turned(gradient), step) for gradient in values[1:2]]
    parts += [tidy(ONE / 2 * product(step.T, hessian, step)) for hessian in values[2:]]
    return trim(add(*parts))
