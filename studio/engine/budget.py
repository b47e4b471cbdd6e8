"""Gives up, with a clear refusal, on a design that is too complex to decide."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from oxidd.util import DDMemoryError

from studio.design.errors import InputError, UndecidedError

SECONDS_VARIABLE = "VNET_STUDIO_ENGINE_SECONDS"
DEFAULT_SECONDS = 22.0

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class TooComplexError(UndecidedError):
    def __str__(self) -> str:
        return f"This design is too complex to decide: {self.args[0]}. There is no verdict."


def _seconds() -> float:
    try:
        return float(os.environ.get(SECONDS_VARIABLE) or DEFAULT_SECONDS)
    except ValueError:
        raise InputError.of("should be a number of seconds", place=SECONDS_VARIABLE) from None


@contextmanager
def deciding() -> Iterator[None]:
    """Everything inside shares one allowance of processor time. Also a decorator."""
    token = _deadline.set(_deadline.get() or time.process_time() + _seconds())
    try:
        yield
    except DDMemoryError:
        raise TooComplexError("its rules and routes cut the traffic into more pieces than fit in memory") from None
    finally:
        _deadline.reset(token)


def check_budget() -> None:
    deadline = _deadline.get()
    if deadline is not None and time.process_time() > deadline:
        raise TooComplexError(f"the work took more than {_seconds():g} seconds ({SECONDS_VARIABLE} sets this limit)")
