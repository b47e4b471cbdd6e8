from enum import IntEnum


class Status(IntEnum):
    """Exit statuses."""

    FINE = 0
    NO = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130
    PIPE_CLOSED = 141
