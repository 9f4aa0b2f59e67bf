"""How many axes each parameter has: as assumed, or else the fewest at which the code makes sense."""

import inspect
from collections.abc import Mapping
from dataclasses import replace

from derive.core.tree import ONE, Name, Node
from derive.read.context import Context
from derive.read.conventions import HYPERPARAMETERS
from derive.read.python.arrays import SINGLE, Array, Size, TooFewAxes
from derive.read.variables import spelled_name

MOST_AXES = 5
_NUMBERS = frozenset([*HYPERPARAMETERS, *"eps lam lambda_ lambd lmbda wd weight_decay reg scale".split()])
_SHARED = frozenset("b c g bias gain gamma beta weight".split())  # by the rows of a batch
_ATTENTION = (("q", "k", "v"), ("query", "key", "value"))


class Parameters:
    """A parameter stays a scalar until a reading fails for its lack of axes. The next reading then gives it more."""

    def __init__(self, parameters: Mapping[str, inspect.Parameter], context: Context) -> None:
        self.names: dict[str, Name] = {}
        for name in parameters:
            is_twin = spelled_name(name) in self.names.values()  # w1 beside w_1
            self.names[name] = Name(name) if is_twin else spelled_name(name)
        self.kinds = {name: context.kind(own) for name, own in self.names.items()}
        self.ranks = {name: 2 if kind.structure else 0 for name, kind in self.kinds.items()}
        self.fixed = {name for name, kind in self.kinds.items() if kind.shape is not None}
        for name, parameter in parameters.items():
            if parameter.default is not parameter.empty or parameter.annotation in (int, float, "int", "float"):
                self.fixed.add(name)
        self.fixed |= {"dim", "axis"}
        self.numbers = _NUMBERS - ({"gamma", "beta"} if {"gamma", "beta"} <= set(parameters) else set())
        self.shared = _SHARED - ({"b", "c"} if "a" in parameters else set())
        self.matrices = {name for name in parameters if name[0].isupper()}
        self.matrices |= {name for names in _ATTENTION if set(names[:2]) <= set(parameters) for name in names}

    def arrays(self) -> dict[str, Array]:
        """For one reading, with sizes that nothing has matched yet."""
        sizes: dict[Node, Size] = {ONE: SINGLE}
        found = {}
        for name, kind in self.kinds.items():
            shape = [sizes.setdefault(size, Size(size)) for size in kind.shape or ()]
            shape = shape or [Size() for _ in range(self.ranks[name])]
            if kind.structure:
                shape[-1].matched(shape[-2])
            sources = frozenset() if name in self.fixed else frozenset([name])
            found[name] = replace(Array.named(self.names[name], Array(ONE, tuple(shape), sources)), is_parameter=True)
        return found

    def grow(self, lack: TooFewAxes) -> bool:
        """Whether any parameter can have the axes that were lacking, or is now known to be a number."""
        names = {name for name in lack.names - self.fixed if self.ranks[name] + lack.more <= MOST_AXES}
        for name in names if lack.beside else names - self.numbers or names:  # the beta of X @ beta is no number
            is_shared = name.rstrip("_0123456789") in self.shared or name.startswith("b_")
            if lack.beside and (name in self.numbers or (is_shared and self._is_design(lack.beside))):
                self.fixed.add(name)
            elif is_shared and (lack.beside or (self.ranks[name] and len(names) > 1)):
                self.ranks[name] = 1
            else:
                self.ranks[name] = max(self.ranks[name] + lack.more, 2 * (name in self.matrices and not lack.beside))
        return bool(names)

    def _is_design(self, product: Array) -> bool:
        """Whether it is like X @ w, whose bias is one number."""
        is_data = all(name.lower() in ("x", "phi") and self.ranks[name] == 2 for name in product.sources)
        return is_data and product.rank == 1 and not product.is_plain
