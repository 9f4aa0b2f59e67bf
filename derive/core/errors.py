"""The one error that a user can cause, and the limits that keep every job finite."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LENGTH = 20_000  # characters of one source
MAX_DEPTH = 60  # brackets and functions inside one another
MAX_SIZE = 20_000  # symbols and operations in one line
MAX_TERMS = 1_000  # terms of a sum that is written out
MAX_ORDER = 20  # of a derivative
MAX_OUTCOMES = 500  # of a distribution
MAX_EFFORT = 300_000  # of one scalar derivation; see core.effort
MAX_DIGITS = 1_000  # of an exact number


class DeriveError(ValueError):
    """A formula or a request that cannot be carried out. `message` is one line; `str` adds a caret at the place."""

    def __init__(self, message: str, source: str | None = None, position: int = 0) -> None:
        super().__init__(message, source, position)
        self.message, self.source, self.position = message, source, position

    def __str__(self) -> str:
        if not self.source:
            return self.message
        start = self.source.rfind("\n", 0, self.position) + 1
        line = self.source[start:].partition("\n")[0]
        skipped = max(0, self.position - start - 60)
        shown = "".join(c if c.isprintable() else " " for c in line[skipped : skipped + 100])
        number = self.source.count("\n", 0, start) + 1
        place = f"line {number}: " if "\n" in self.source.strip() else ""
        return f"{place}{self.message}\n    {shown}\n    {' ' * (self.position - start - skipped)}^"


class Unverified(DeriveError):
    """A strategy took a step that the checker would not pass. Another strategy may still do."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message, or nothing where no known word is close."""
    close = get_close_matches(word, list(known), n=1, cutoff=0.7)
    return f"; did you mean {close[0]}?" if close else ""


def no_variable(name: str, known: list[str]) -> DeriveError:
    return DeriveError(f"the formula has no variable {name}, only {', '.join(known)}{did_you_mean(name, known)}")


def which_variable(known: Iterable[str]) -> DeriveError:
    return DeriveError(f"the formula has several variables ({', '.join(known)}); say which one with wrt or --wrt")
