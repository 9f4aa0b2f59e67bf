"""A progress bar for work that has no bound of its own. tqdm is loaded only if someone may be watching."""

import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

DELAY = 2.0  # seconds before work counts as long

Item = TypeVar("Item")


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def working(title: str) -> Iterator[None]:
    """A clock, for work whose steps are long or not known beforehand."""
    if not _is_watched():
        yield
        return
    from tqdm.auto import tqdm

    done = threading.Event()

    def tick() -> None:
        with tqdm(desc=title, bar_format="{desc}: {elapsed}", leave=False, delay=DELAY, nrows=20) as bar:
            while not done.wait(0.25):
                bar.update()

    (clock := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        clock.join()


def progress(items: Collection[Item], title: str) -> Iterable[Item]:
    if len(items) < 2 or not _is_watched():
        return items
    from tqdm.auto import tqdm

    return tqdm(items, title, leave=False, delay=DELAY, nrows=20)  # a terminal that reports no rows would get no bar
