"""Durable steps, with `allow_steps`. A run that resumes calls the handler again, and ended steps give what they gave.

HTTP, connections, the state and children can be used only inside `run`.
"""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

import jobcell_random
from wit_world.exports import handler as _handler
from wit_world.imports import steps as _host

from ._convert import Delay, checked, from_bytes, from_json, milliseconds, to_bytes, to_json
from ._errors import StepFailed
from ._handler import failure_of

_T = TypeVar("_T")
# No JSON begins with it.
_IS_BYTES = b"\xff"
# The host refuses a result that is over this, and needs no more of it.
_RESULT_BYTES = 1 << 20


@overload
def run(name: str, function: Callable[[], object]) -> Any: ...
@overload
def run(name: str, function: Callable[[], _T], kind: type[_T]) -> _T: ...
def run(name: str, function: Callable[[], object], kind: Any = Any) -> Any:
    """Calls the function, with retries, and stores its result. Once it has finished, it never runs again.

    The result is bytes, or is stored as JSON and read back as a payload of the type `kind` is.
    """
    if not callable(function):
        raise TypeError(f"a step takes a function, as in `lambda: charge(order)`, and not {type(function).__name__}")
    [stored] = _results(_host.run(_name(name)), function)
    if stored.startswith(_IS_BYTES):
        return stored[1:]
    return from_json((stored or b"null").decode(), kind, f"the result of {name!r}")


def sleep(name: str, duration: Delay) -> None:
    """Waits for so many seconds, or for that timedelta. A long sleep holds no slot."""
    _results(_host.sleep(_name(name), milliseconds(duration)))


@overload
def wait(name: str, timeout: Delay | None = None) -> Any: ...
@overload
def wait(name: str, timeout: Delay | None = None, *, kind: type[_T]) -> _T | None: ...
def wait(name: str, timeout: Delay | None = None, *, kind: Any = None) -> Any:
    """The payload of the next signal of that name, or `None` after the timeout."""
    payloads = _results(_host.wait(_name(name), None if timeout is None else milliseconds(timeout)))
    return _read(payloads[0], kind, f"the signal {name!r}") if payloads else None


@overload
def call(name: str, job_type: str, payload: object = None) -> Any: ...
@overload
def call(name: str, job_type: str, payload: object = None, *, kind: type[_T]) -> _T: ...
def call(name: str, job_type: str, payload: object = None, *, kind: Any = None) -> Any:
    """Enqueues a child job, and gives its result."""
    [result] = _results(_host.call(_name(name), checked(job_type, str, "a job type"), to_bytes(payload)))
    return _read(result, kind, f"the result of {name!r}")


@overload
def map(name: str, job_type: str, payloads: Iterable[object]) -> list[Any]: ...
@overload
def map(name: str, job_type: str, payloads: Iterable[object], *, kind: type[_T]) -> list[_T]: ...
def map(name: str, job_type: str, payloads: Iterable[object], *, kind: Any = None) -> list[Any]:
    """Enqueues a child job for each payload, and gives their results in order."""
    step = _host.map(_name(name), checked(job_type, str, "a job type"), [to_bytes(payload) for payload in payloads])
    return [_read(result, kind, f"a result of {name!r}") for result in _results(step)]


def _name(name: str) -> str:
    # What has been printed belongs before the step, where the host can tell whether it is a repetition.
    sys.stdout.flush()
    sys.stderr.flush()
    return checked(name, str, "a step's name")


def _read(data: bytes, kind: Any, what: str) -> Any:
    """Without a kind: the value if it is JSON, or else the text, or else the bytes."""
    if kind is not None:
        return from_bytes(data, kind, what)
    try:
        text = data.decode("utf-8-sig")
    except ValueError:
        return data
    try:
        return json.loads(text)
    except ValueError:
        return text


def _results(step: int, function: Callable[[], object] = lambda: None) -> list[bytes]:
    while True:
        match _host.next(True):
            case _host.Event_Start():
                _attempt(step, function)
            case _host.Event_Done(value=(_, results)):
                return list(results)
            case _host.Event_Failed(value=(_, message)):
                raise StepFailed(message)


def _attempt(step: int, function: Callable[[], object]) -> None:
    generators = jobcell_random.begin_step()
    try:
        value = function()
        stored = _IS_BYTES + value if isinstance(value, bytes) else b"" if value is None else to_json(value)
    except BaseException as error:  # noqa: BLE001 (whatever it is, the host is told)
        _host.fail(step, _of_step(failure_of(error)))
    else:
        _host.finish(step, stored[: _RESULT_BYTES + 1])
    sys.stdout.flush()
    jobcell_random.end_step(generators)


def _of_step(failure: _handler.Failure) -> _host.StepFailure:
    match failure:
        case _handler.Failure_Retry(value=message):
            return _host.StepFailure_Retry(message)
        case _handler.Failure_RetryAfter(value=it):
            return _host.StepFailure_RetryAfter((it.message, it.delay_ms))
        case _handler.Failure_Snooze(value=it):
            return _host.StepFailure_Snooze((it.message, it.delay_ms))
        case _handler.Failure_Abandon(value=message):
            return _host.StepFailure_Abandon(message)
    return _host.StepFailure_Exception((failure.value.kind, failure.value.message, failure.value.trace))
