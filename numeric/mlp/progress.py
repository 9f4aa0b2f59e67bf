"""The progress bar. tqdm is loaded only if it is shown."""

import math
import sys
import time
from typing import Any

DELAY = 2.0  # seconds before a fit counts as long


class Progress:
    def __init__(self, epochs: int, rows: int, wanted: bool | None) -> None:
        self.epochs, self.rows, self.done = epochs, rows, 0
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if wanted is None and watched:
            self.due = time.monotonic() + DELAY
        else:
            self.due = -math.inf if wanted else math.inf
        self.bar: Any = None

    def advance(self, rows: int, loss: float) -> None:
        self.done += rows
        if self.bar is None and time.monotonic() >= self.due:
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]"
            self.bar = tqdm(total=self.epochs, initial=self.done / self.rows, bar_format=layout)
        if self.bar is not None:
            self.bar.set_postfix(loss=loss, refresh=False)
            self.bar.n = self.done / self.rows
            self.bar.update(0)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
