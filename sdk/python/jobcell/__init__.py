"""Write a jobcell handler as one function, from a payload to a result.

@jobcell.handler
def shout(text: str) -> str:
    return text.upper()
"""

from . import batch, config, context, http, mail, sql, state, steps
from ._children import enqueue
from ._errors import Abandon, Retry, Snooze, StepFailed
from ._handler import handler
from ._progress import progress

__all__ = [
    "Abandon",
    "Retry",
    "Snooze",
    "StepFailed",
    "batch",
    "config",
    "context",
    "enqueue",
    "handler",
    "http",
    "mail",
    "progress",
    "sql",
    "state",
    "steps",
]
