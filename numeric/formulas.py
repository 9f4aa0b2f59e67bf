"""Functions from users' formulas. This is the one module that imports `derive`, and it does so only when called."""

import linecache
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from numeric.blocks import Arrays
from numeric.function import Function, Kernel, MatrixFunction
from numeric.tensors import Shapes, TensorFunction


class _Special:
    """`scipy.special`, which is slow to import, from when the catalog first uses it."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(import_module("scipy.special"), name))


special = _Special()


class SlowPathWarning(UserWarning):
    """No fast form of a formula is accurate on some range, so elements there are computed in higher precision."""


def lambdify(args: Any, source: Any, modules: Any = None, *, assume: str | None = None) -> Any:
    """An accurate NumPy function of `args` ("x z", a SymPy symbol, or a list) that works out `source`.

    `source` is text, LaTeX, a SymPy expression, a Python function, a Formula or a Derivation; or a list of these,
    for a list of results that share their work; or a SymPy Matrix. Outside what `assume` says, the result is NaN.
    `modules` may name NumPy or SciPy, as in a call of `sympy.lambdify`, and changes nothing.

    >>> float(lambdify("x", "log(1 + e^x)")(-40))
    4.248354255291589e-18
    """
    from derive import DeriveError, parse
    from derive.api import for_code
    from derive.codegen import build, kernels
    from derive.tensor.indexing import has_tensors

    for module in modules if isinstance(modules, list | tuple) else [modules]:
        if getattr(module, "__name__", module) not in (None, "numpy", "scipy"):
            raise DeriveError(f"lambdify writes NumPy code, not {module!r}; for PyTorch or JAX, see `derive code`")
    if len(getattr(source, "answers", ())) > 1:  # a solution for several unknowns
        source = source.answers
    inputs, shape = build.arguments_of(args), source.shape if getattr(source, "is_Matrix", False) else None
    several = bool(shape) or isinstance(source, list | tuple)
    formulas = [parse(part, assume, variables=inputs) for part in (source if several else [source])]
    formulas = [for_code(formula) for formula in formulas]
    results = len(formulas) if several else None
    if not shape and any(has_tensors(formula, [name.value for name in inputs]) for formula in formulas):
        from derive.codegen.tensors.build import module

        code, shapes = module(formulas, inputs)
        return _load_tensors(code, shapes, results)
    made = build.build(inputs, [build.with_inputs(formula, inputs) for formula in formulas])
    if made.missed:
        warnings.warn(
            f"no fast form of this formula is accurate for all of {made.missed}; "
            "elements in doubt are computed in higher precision, about a thousand times as slowly",
            SlowPathWarning,
            stacklevel=2,
        )
    options = {**made.options, "results": results, **({"shape": shape} if shape else {})}
    return _load(kernels.module(made, "function"), made.exact, options)


def compare(function: Callable[..., Any], source: Any, *, library: str, assume: str | None = None) -> Any:
    """The faults of `function`, which takes arrays of `library` ("numpy", "torch" or "jax"), as code for `source`.

    Its parameters are matched by name to the formula's inputs. The result is a tuple, empty for good code, whose `str`
    is a report. A fault has a `kind` ("value", "gradient" or "accuracy"), a `cause`, and smallest `inputs`.

    >>> [fault.cause for fault in compare(lambda x, z: (x - z) ** 2, "(x - z)^2/2", library="numpy")]
    ['a factor: the code multiplies the result by 2']
    """
    from derive.comparison import search

    return search.compare(function, source, library=library, assume=assume)


def _load_tensors(source: str, shapes: Shapes, results: int | None) -> TensorFunction:
    kernels, recipe = _run(source), (_load_tensors, (source, shapes, results))
    return TensorFunction(kernels["function"], shapes, kernels.get("_violations"), results, recipe)


def _run(source: str) -> dict[str, Any]:
    """`source` is code that we generated; a user's text is in it only as names and docstrings."""
    filename, namespace = f"<numeric.lambdify {zlib.crc32(source.encode()):08x}>", {"__name__": __name__}
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def _load(source: str, exact: Any, options: dict[str, Any]) -> Function:
    kernels, recipe = _run(source), (_load, (source, exact, options))
    kind = MatrixFunction if "shape" in options else Function
    return kind(kernels["function"], exact, kernels.get("_quick_function"), recipe=recipe, **options)


def catalogued(**options: Any) -> Callable[[Kernel], Function]:
    """For the generated catalog, whose formulas are read only if an element needs the slow path."""

    def exact(name: str, columns: Arrays) -> Arrays:
        from derive.codegen.catalog import built

        return built(name).exact(columns)

    return lambda kernel: Function(kernel, partial(exact, kernel.__name__), **options)


def as_text(source: Any) -> str:
    """The catalog's name for `source`, or else any kind of formula as text that reads back to the same meaning."""
    from derive import api
    from derive.catalog.functions import catalog_name

    return (catalog_name(source) or source) if isinstance(source, str) else api.as_text(source)


def upgraded(text: str, names: tuple[str, ...]) -> str:
    """A name or a formula from a model file of version 1, as text that means today what it meant then."""
    from derive import api
    from derive.catalog.functions import catalog_name

    return text if catalog_name(text) else api.upgraded(text, names)


def with_gradient(source: str, names: tuple[str, ...] = ()) -> tuple[Function, Function]:
    """A formula in `names`, or else in any one variable, and its derivative by the first."""
    from derive import diff
    from derive.catalog.custom import read_function

    formula, arguments = read_function(source, names)
    with warnings.catch_warnings(action="ignore", category=SlowPathWarning):  # a network takes no slow path
        return lambdify(arguments, formula), lambdify(arguments, diff(formula, arguments[0]))
