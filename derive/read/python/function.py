"""A function's result and variables, as the definitions of a formula."""

from dataclasses import replace
from types import FunctionType
from typing import Any

from derive.core.errors import DeriveError
from derive.core.kinds import Kind
from derive.core.tree import Name, Node, is_letter
from derive.read.context import Context
from derive.read.python.arrays import Array, TooFewAxes, as_array, entrywise
from derive.read.python.lettering import Lettering
from derive.read.python.reader import Reader
from derive.read.python.shapes import Parameters
from derive.read.variables import is_entry_like, spelled_name
from derive.read.vocabulary import Misuse

MOST_READINGS = 60
_OF_AXES = ("dim", "axis")


def read_function(function: FunctionType, context: Context) -> Node:
    """The subject. A parameter with a default is defined as that number; a variable assigned once keeps its name."""
    context.is_code = True
    reader = Reader(function)
    parameters = Parameters(reader.signature.parameters, context)
    arrays, result = _read(reader, parameters, context)
    for name in parameters.names.values():
        context.node(name)
    own = None if function.__name__ == "<lambda>" else spelled_name(function.__name__)
    own = None if own in (*context.names, *reader.definitions) else own
    inputs = {parameters.names[name]: array for name, array in arrays.items()}
    inputs = {name: array for name, array in inputs.items() if name not in reader.definitions}
    if any(array.rank for array in inputs.values()):
        own = Name(function.__name__) if own and is_entry_like(own) else own
        return _in_indices(own, result, inputs, reader.definitions, context)
    for name, array in reader.definitions.items():
        context.define(name, array.node)
    return context.define(own, result.node, tuple(map(context.node, inputs))) if own else result.node


def _read(reader: Reader, parameters: Parameters, context: Context) -> tuple[dict[str, Array], Array]:
    """The parameters that are arrays or numbers, and the result."""
    for readings in range(MOST_READINGS, -1, -1):
        arrays, reader.definitions = parameters.arrays(), {}
        values: dict[str, Any] = dict(arrays)
        for name, default in reader.defaults().items():
            if parameters.names[name] in context.declared:
                continue
            if isinstance(default, Array) and name not in _OF_AXES:
                reader.definitions[parameters.names[name]] = default
            else:
                values[name] = default
                del arrays[name]
        try:
            result = entrywise(lambda entry: entry, as_array(reader.result(values)))
        except Misuse as misuse:
            raise reader.error(str(misuse), reader.tree) from None
        except TooFewAxes as lack:
            if not (readings and parameters.grow(lack)):
                raise lack.error or reader.error("the shapes are unclear; give them", reader.tree) from None
        else:
            break
    return arrays, result


def _in_indices(
    own: Name | None, result: Array, inputs: dict[Name, Array], definitions: dict[Name, Array], context: Context
) -> Node:
    sizes = [size.given for array in inputs.values() for size in array.shape if size.given]
    arrays = {**inputs, **definitions}
    names = [*arrays, *filter(None, [own]), *(name.value for size in sizes for name in size.find("name"))]
    _check_names(arrays)
    scripts = [part for name in names for script in (*name.below, *name.above) for part in script.find("name")]
    for letter in filter(is_letter, scripts):  # the t of x_t
        context.declare(letter, Kind(None, is_label=True))
    names += [script.value for script in scripts]
    lettering = Lettering(context, {text for name in names for text in (name.stem, str(name))})
    for name, array in sorted(inputs.items(), key=lambda item: -item[1].rank):
        context.declare(context.node(name), lettering.kind(array))
    for name, array in definitions.items():
        lettering.define(name, array)
    return lettering.define(own or lettering.fresh("y" if result.rank else "L", "f", "F"), result)


def _check_names(arrays: dict[Name, Array]) -> None:
    for name in arrays:
        whole = replace(name, below=(), spelling="")
        if is_entry_like(name) and whole in arrays and arrays[whole].rank:
            raise DeriveError(f"{name} would be read as an entry of {whole}; rename one of the two")
