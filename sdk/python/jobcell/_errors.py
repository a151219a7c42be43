"""How a handler says that its job is not done."""

from ._convert import Delay, milliseconds


class Retry(Exception):
    """Try again: after the job type's backoff, or `after` that many seconds or that timedelta."""

    def __init__(self, message: object = "", *, after: Delay | None = None) -> None:
        super().__init__(message)
        self.delay_ms = None if after is None else milliseconds(after)


class Snooze(Exception):
    """Not yet: run again after that many seconds or that timedelta, without using an attempt."""

    def __init__(self, delay: Delay, message: object = "") -> None:
        super().__init__(message)
        self.delay_ms = milliseconds(delay)


class Abandon(Exception):
    """No attempt can succeed: abandon the job now."""


class StepFailed(Abandon):
    """A step has failed for good. Catch it to undo earlier work. Uncaught, it abandons the job."""
