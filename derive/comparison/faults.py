"""What `compare` returns, and how it reads."""

import ast
import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from derive.comparison.cases import Form, Input
from derive.comparison.code import arguments_of
from derive.comparison.problem import Problem
from derive.comparison.trial import Miss, Trial
from derive.core.errors import DeriveError
from derive.records import Formula
from derive.tensor.axes import spelled

WIDTH, MOST_LINES = 100, 20


@dataclass(frozen=True, repr=False, eq=False)
class Fault:
    """`kind` is "value", "gradient" or "accuracy". `inputs` are the arguments of a smallest call that shows it.

    `got` and `expected` are the results there, or the gradients `by` an argument, given the gradient `upstream`.
    """

    kind: str
    inputs: Mapping[str, Any]
    precision: str
    got: np.ndarray | Exception
    expected: np.ndarray
    cause: str
    by: str | None = None
    upstream: np.ndarray | None = None
    _remedy: Callable[[], str] | None = field(default=None)

    @cached_property
    def remedy(self) -> str:
        """A module with stable code to use instead, where that would help. It is made when it is first asked for."""
        return self._remedy() if self._remedy else ""

    def __repr__(self) -> str:
        place = ", ".join(f"{name}={_shown(value)}" for name, value in self.inputs.items())
        return f"<{self.kind}: {self.cause.splitlines()[0]}; at {place}>"

    def __str__(self) -> str:
        what = f"gradient by {self.by}" if self.by else "value"
        given = {**self.inputs, **({} if self.upstream is None else {"upstream": self.upstream})}
        first, *more = self.cause.splitlines()
        lines = [
            *more,
            f"Smallest input, in {self.precision}:",
            *(f"  {name} = {_shown(value)}" for name, value in given.items()),
            f"The {what} there:",
            f"  code    {f'raises {self.got!r}' if isinstance(self.got, Exception) else _shown(self.got)}",
            f"  formula {_shown(self.expected)}",
            _advice(self.remedy),
        ]
        heading = textwrap.fill(f"{self.kind}: {first}", WIDTH, subsequent_indent="  ")
        return "\n".join([heading, textwrap.indent("\n".join(lines), "  ")]).rstrip()


class Faults(tuple[Fault, ...]):
    """A tuple, empty for good code. Its `str` is the report, which also says what was tried."""

    tried: str

    def __new__(cls, faults: Iterable[Fault] = (), tried: str = "") -> Self:
        self = super().__new__(cls, faults)
        self.tried = tried
        return self

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self or ["No fault was found."]), textwrap.fill(self.tried, WIDTH)])


def fault_of(kind: str, miss: Miss, cause: str, has_remedy: bool) -> Fault:
    problem, case = miss.trial.problem, miss.case
    upstream = case.upstream(problem.shape(case))
    got = miss.error if miss.got is None or isinstance(miss.error, ArithmeticError | ValueError) else miss.got
    assert got is not None
    return Fault(
        kind,
        arguments_of(problem, case, miss.dtype),
        miss.dtype.__name__,
        got,
        miss.want,
        cause,
        miss.by.name if miss.by else None,
        upstream if miss.by and np.any(upstream != 1) else None,
        partial(_stable_code, problem.formula, miss.trial.code.library.name) if has_remedy else None,
    )


def _stable_code(formula: Formula, library: str) -> str:
    from derive.codegen.modules import module  # it loads SymPy

    try:
        return module(formula, library)
    except DeriveError as error:
        return f"# No stable code was found: {error.message}"


def _advice(source: str) -> str:
    """The module's first function, which is the formula's."""
    functions = [part for part in ast.parse(source).body if isinstance(part, ast.FunctionDef)]
    if not functions:
        return source.removeprefix("# ")
    lines = source.splitlines()[functions[0].lineno - 1 : functions[0].end_lineno]
    shown = [*lines[:MOST_LINES], *(["    ..."] if lines[MOST_LINES:] else [])]
    return "\n".join(["Use instead (`derive code` writes the whole module):", *(f"  {line}" for line in shown)])


def _shown(value: Any) -> str:
    array = np.asarray(value)
    if array.size > 40:
        return f"an array of {' × '.join(map(str, array.shape))}, from {array.min():.6g} to {array.max():.6g}"
    return f"[{', '.join(map(_shown, array))}]" if array.ndim else f"{array.item() + 0:.7g}"


def summary(problem: Problem, trials: Sequence[Trial]) -> str:
    moving = [each.name for each in trials[0].moving]
    what = f"the value and the gradient by {', '.join(moving)}" if moving else "the value"
    batch = f" The result was taken for the {problem.reduction} over the batch." if problem.reduction else ""
    return (
        f"Compared {what} in {' and '.join(dtype.__name__ for dtype in problem.precisions)}, in {len(trials)} cases, "
        f"with {'; '.join(_described(each) for each in problem.inputs)}.{batch}"
    )


def _described(each: Input) -> str:
    sizes = ["batch"] * each.is_batched + [spelled(size) for size in each.own_shape]
    shape = f" ({' × '.join(sizes)})" if sizes else " (a Python number)" if each.form is Form.NUMBER else ""
    if each.classes:
        return f"{each.name}{shape} a label"
    if each.choices:
        return f"{each.name}{shape} in {{{', '.join(map(_shown, each.choices))}}}"
    if each.kind.structure:
        return f"{each.name}{shape} {' '.join(each.kind.structure)}"
    match each.low > -math.inf, each.high < math.inf:
        case True, True:
            return f"{each.name}{shape} from {each.low:g} to {each.high:g}"
        case True, False:
            return f"{each.name}{shape} from {each.low:g} up"
        case False, True:
            return f"{each.name}{shape} up to {each.high:g}"
    return f"{each.name}{shape} real"
