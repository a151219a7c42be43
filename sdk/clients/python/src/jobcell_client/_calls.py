"""Requests and their retries, without I/O. An operation yields what it needs, and either client does that."""

import math
import random
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from ._errors import ConnectionFailed, QuotaExceeded, Unavailable, refusal

_T = TypeVar("_T")
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0

LONGEST_RETRY = 300


@dataclass(frozen=True)
class Call:
    """It must be safe to send twice."""

    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    json: Any = None
    body: bytes | Path | None = None
    save_to: Path | None = None
    takes: float = 0
    """Seconds for which the daemon may be silent, beyond the client's timeout."""
    deadline: float = math.inf
    """On the monotonic clock. No retry begins after it."""


Operation = Generator[Call, Any, _T]
"""It is sent each call's reply, as the value of its JSON."""


def path(*segments: str) -> str:
    for segment in segments:
        if segment in ("", ".", ".."):
            raise ValueError(f"{segment!r} cannot be a name or an id in a URL")
    return "/v1/" + "/".join(quote(segment, safe="") for segment in segments)


class Retries:
    """Those of one call."""

    def __init__(self, call: Call, retry_for: float) -> None:
        self._retry_for, self._delay, self._deadline = retry_for, _FIRST_DELAY, call.deadline
        # The time that a wait or a file rightly takes is no part of `retry_for`.
        self._counts_from = math.inf if call.save_to or isinstance(call.body, Path) else time.monotonic() + call.takes
        self._give_up_at: float | None = None

    def delay_after(self, failure: httpx.Response | httpx.TransportError) -> float:
        """Seconds until the next try. It raises the failure if there is to be none."""
        error: Exception
        if isinstance(failure, httpx.Response):
            error, asked = refusal(failure), failure.headers.get("retry-after", "")
            if not isinstance(error, QuotaExceeded | Unavailable):
                raise error
        else:
            error, asked = ConnectionFailed(f"no answer from {failure.request.url.netloc.decode()}: {failure!r}"), ""
            error.__cause__ = failure
        self._give_up_at = self._give_up_at or min(time.monotonic(), self._counts_from) + self._retry_for
        delay = max(self._delay * random.uniform(0.5, 1), int(asked) if asked.isdecimal() else 0)
        self._delay = min(2 * self._delay, _LONGEST_DELAY)
        if time.monotonic() + delay > min(self._give_up_at, self._deadline):
            raise error
        return delay


def pages(call: Call) -> Operation[list[Any]]:
    page = yield call
    items = list(page["items"])
    while page["next"]:
        page = yield Call("GET", call.path, call.query | {"cursor": page["next"]})
        items += page["items"]
    return items


def trace_headers() -> dict[str, str]:
    """The current OpenTelemetry trace, if the application has that package and a span."""
    try:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
    except ImportError:
        return {}
    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers
