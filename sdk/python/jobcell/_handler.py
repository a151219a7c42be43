"""Calls the author's function, and turns how it ends into what the host takes."""

import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from componentize_py_types import Err
from jobcell_places import own_files
from wit_world.exports import handler as _host

from ._convert import from_bytes, to_bytes
from ._errors import Abandon, Retry, Snooze
from ._signatures import hints, is_async, parameters
from ._typed import Mismatch

_Function = TypeVar("_Function", bound=Callable[..., object])
# The host keeps 4 KiB of a trace, and the innermost frames say the most.
_TRACE_CHARS = 3500

registered: list[Callable[..., object]] = []


def handler(function: _Function) -> _Function:
    """Makes a function the handler. The annotation of its one parameter says how the payload is read."""
    if is_async(function):
        raise TypeError("a handler cannot be async: the sandbox has no event loop; use `def`")
    if len(parameters(function)) > 1:
        raise TypeError("a handler takes one parameter, its payload; the rest is in `jobcell.context`")
    registered.append(function)
    return function


def prepare() -> Callable[[bytes], bytes]:
    """For when the author's module has been loaded."""
    # A project's modules may import each other's handlers. Those that it imports come before its own.
    own = [it for it in registered if it.__module__ == registered[-1].__module__]
    if len(own) != 1:
        raise RuntimeError(f"mark one function in the handler's file with @jobcell.handler; {len(own)} are")
    function = own[0]
    kinds = [hints(function).get(name, Any) for name in parameters(function)]

    def call(payload: bytes) -> bytes:
        try:
            arguments = [from_bytes(payload, kind, "the payload") for kind in kinds]
        except Mismatch as mismatch:
            raise Abandon(mismatch) from None
        return to_bytes(function(*arguments))

    return call


def reporting(call: Callable[[bytes], bytes], payload: bytes) -> bytes:
    """Turns how `call` ends into what the host takes."""
    try:
        return call(payload)
    except BaseException as error:  # noqa: BLE001 (whatever it is, the host is told)
        failure = failure_of(error)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    # `Err` is frozen, so it must pass through no context manager of the author's.
    raise Err(failure)


def failure_of(error: BaseException) -> _host.Failure:
    message = _message(error)
    match error:
        case Abandon():
            return _host.Failure_Abandon(message)
        case Snooze(delay_ms=delay_ms):
            return _host.Failure_Snooze(_host.Postponement(message, delay_ms))
        case Retry(delay_ms=int(delay_ms)):
            return _host.Failure_RetryAfter(_host.Postponement(message, delay_ms))
        case Retry():
            return _host.Failure_Retry(message)
    return _host.Failure_Exception(_host.Uncaught(*describe(error)))


def describe(error: BaseException) -> tuple[str, str, str]:
    """Its kind, its message with the author's line, and its trace."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(("sdk/", "/0/", "<frozen"))]
    places = [f"{it.filename}:{it.lineno}" for it in report.stack if it.filename in own_files]
    message = _message(error)
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        message, places = error.msg, [f"{error.filename}:{error.lineno}"]
    trace = _text("".join(report.format()))[-_TRACE_CHARS:]
    return type(error).__name__, _text(message + "".join(f" (at {it})" for it in places[-1:])), trace


def _message(error: BaseException) -> str:
    try:
        return _text(str(error))
    except Exception:  # noqa: BLE001 (its `__str__` is the author's)
        return "a message that cannot be shown"


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
