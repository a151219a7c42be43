"""Schedules."""

import contextlib
import dataclasses
import uuid
from datetime import datetime
from typing import Unpack

from . import _encode
from ._calls import Call, Operation, pages, path
from ._errors import NotFound
from ._models import Enqueued, Schedule, parse
from ._options import ScheduleOptions


def set_schedule(name: str, job_type: str, cron: str, **options: Unpack[ScheduleOptions]) -> Operation[Schedule]:
    """Makes the schedule, or replaces it."""
    payload = _encode.payload_field(options.pop("payload", None))
    if "payload" not in payload:
        raise ValueError("a schedule's payload must be text or JSON")
    body = _encode.options(options) | payload | {"type": job_type, "cron": cron}
    return parse(Schedule, (yield Call("PUT", path("schedules", name), json=body)))


def schedules() -> Operation[list[Schedule]]:
    """All the schedules."""
    items = yield from pages(Call("GET", path("schedules")))
    return [parse(Schedule, item) for item in items]


def run_schedule(name: str, tick: datetime | None = None) -> Operation[Enqueued]:
    """Enqueues the schedule's job now, for that tick or else for the present."""
    headers = {"idempotency-key": uuid.uuid4().hex}
    reply = yield Call("POST", path("schedules", name, "run"), _encode.options({"tick": tick}), headers)
    return dataclasses.replace(parse(Enqueued, reply), duplicate=False)


def pause_schedule(name: str) -> Operation[Schedule]:
    """Its ticks get no job until it is resumed."""
    return parse(Schedule, (yield Call("POST", path("schedules", name, "pause"))))


def resume_schedule(name: str) -> Operation[Schedule]:
    """It goes on with its next tick."""
    return parse(Schedule, (yield Call("POST", path("schedules", name, "resume"))))


def remove_schedule(name: str) -> Operation[None]:
    """It is no error if there is none."""
    with contextlib.suppress(NotFound):
        yield Call("DELETE", path("schedules", name))
