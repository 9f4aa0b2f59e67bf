"""Limits on work, counted in operations rather than seconds, so that results do not depend on the machine."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from inspect import CO_GENERATOR
from types import FrameType


@dataclass
class Allowance:
    """A unit is about ten microseconds."""

    left: float

    @property
    def spent(self) -> bool:
        return self.left < 0


class _Overspent(BaseException):
    """No `except Exception` on the way up may swallow it."""


_open: ContextVar[tuple[Allowance, ...]] = ContextVar("allowances", default=())


@contextmanager
def allowance(units: float) -> Iterator[Allowance]:
    """The block is left early if it spends more than `units`. Allowances nest, and work counts against them all."""
    own = Allowance(units)
    token = _open.set((*_open.get(), own))
    try:
        yield own
    except _Overspent as overspent:
        if overspent.args[0] is not own:
            raise
    finally:
        _open.reset(token)


def spend(units: float) -> None:
    for each in _open.get():
        each.left -= units
        if each.left < 0:
            raise _Overspent(each)


@contextmanager
def metered(units: float) -> Iterator[None]:
    """Spend `units` for each call that another library makes in the block. Where a profiler runs, it is left to run."""

    def on_event(frame: FrameType, event: str, argument: object) -> None:
        # A generator that is being closed would swallow the exit.
        if event in ("call", "c_call") and not frame.f_code.co_flags & CO_GENERATOR:
            spend(units)

    if sys.getprofile():
        yield
        return
    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(None)
