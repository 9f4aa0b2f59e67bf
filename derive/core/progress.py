"""A progress bar for work that has no bound of its own. tqdm is loaded only if someone may be watching."""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

DELAY = 2.0  # seconds before work counts as long

Item = TypeVar("Item")


def progress(items: Collection[Item], title: str) -> Iterable[Item]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if len(items) < 2 or not watched:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, title, leave=False, delay=DELAY, nrows=20)  # a terminal that reports no rows would get no bar
