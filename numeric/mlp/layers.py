"""The arrays of a network's layers, as a list that writes through to the network."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from numeric.mlp.checks import finite_array


class Layers(list[np.ndarray]):
    """A view for each layer. As with the rows of an array, to assign to one is to copy into it."""

    def __init__(self, name: str, views: Iterable[np.ndarray]) -> None:
        super().__init__(views)
        self.name = name

    def __setitem__(self, place: Any, values: Any) -> None:
        """All or nothing."""
        places = range(len(self))[place]
        if isinstance(places, int):
            places, values = range(places, places + 1), [values]
        views = [self[k] for k in places]
        numbered = enumerate(values, places.start)
        arrays = [finite_array(f"{self.name}[{k}]", value, self[0].dtype).copy() for k, value in numbered]
        given, wanted = [array.shape for array in arrays], [view.shape for view in views]
        if given != wanted:
            raise ValueError(f"{self.name} must have the shapes {wanted}, not {given}")
        for view, array in zip(views, arrays):
            view[...] = array

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(f"the layers of a network are fixed; for a list of your own, take list({self.name})")

    append = extend = insert = pop = remove = clear = reverse = sort = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)  # a copy belongs to no network


def layers_property(name: str, views: Callable[[Any], Iterable[np.ndarray]]) -> Any:
    """An attribute that holds the `views` of its owner. To assign to it is to copy into them."""

    def read(owner: Any) -> Layers:
        return Layers(name, views(owner))

    def write(owner: Any, values: Any) -> None:
        read(owner)[:] = values

    return property(read, write)
