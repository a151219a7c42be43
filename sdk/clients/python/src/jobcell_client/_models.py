"""What the daemon replies. The fields are those of /openapi.json, and unknown ones are left out."""

import base64
import dataclasses
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

_T = TypeVar("_T")
_PENDING = ("ready", "delayed", "waiting", "claimed")


@dataclass(frozen=True, kw_only=True)
class Enqueued:
    id: str
    duplicate: bool
    """It was dropped for one of its keys, and `id` is the job that stands for it."""
    no_handler: bool = False
    """Its type has no handler, so it waits until one is deployed."""


@dataclass(frozen=True, kw_only=True)
class File:
    id: str
    name: str
    size: int
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Failure:
    attempt: int
    cause: str
    message: str
    backtrace: str
    log: str
    failed_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Progress:
    percent: int
    message: str


@dataclass(frozen=True, kw_only=True)
class _HasResult:
    result: bytes | None = None

    def text(self) -> str:
        """The result as text."""
        if self.result is None:
            raise ValueError("there is no result: it has not succeeded, or its result was not kept")
        return self.result.decode()

    def json(self) -> Any:
        """The result as the value of its JSON."""
        return json.loads(self.text())


@dataclass(frozen=True, kw_only=True)
class Step(_HasResult):
    name: str
    kind: str
    state: str
    attempts: int
    started_at: datetime | None = None
    finished_at: datetime | None = None
    due_at: datetime | None = None
    result_omitted: bool = False
    failure: dict[str, Any] | None = None
    children: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Job(_HasResult):
    id: str
    tenant: str
    type: str
    state: str
    attempts: int
    priority: str
    failures: list[Failure]
    source: str | None = None
    payload: bytes | None = None
    result_omitted: bool = False
    progress: Progress | None = None
    enqueued_at: datetime | None = None
    due_at: datetime | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    deadline: datetime | None = None
    order_key: str | None = None
    dedup: str | None = None
    debounce: str | None = None
    idempotency_key: str | None = None
    root: str | None = None
    parent: str | None = None
    batch: str | None = None
    schedule: str | None = None
    tick: datetime | None = None
    follow_up: str | None = None
    traceparent: str | None = None
    files: list[File] = field(default_factory=list)
    output_files: list[File] = field(default_factory=list)
    version: int | None = None
    steps: list[Step] | None = None
    signals: list[str] | None = None

    @property
    def has_ended(self) -> bool:
        return self.state not in _PENDING


@dataclass(frozen=True, kw_only=True)
class Batch:
    id: str
    total: int
    pending: int
    succeeded: int
    failed: int
    sealed: bool
    created_at: datetime | None = None
    finished_at: datetime | None = None
    follow_up: str | None = None
    on_success: str | None = None


@dataclass(frozen=True, kw_only=True)
class BatchResult(_HasResult):
    id: str


@dataclass(frozen=True, kw_only=True)
class BatchFailure:
    id: str
    state: str
    cause: str | None = None
    message: str | None = None


@dataclass(frozen=True, kw_only=True)
class Schedule:
    tenant: str
    name: str
    type: str
    cron: str
    time_zone: str
    payload: str
    priority: str
    missed: str
    overlap: str
    next: list[datetime]
    paused: bool = False
    follow_up: str | None = None
    follow_up_data: str | None = None
    last_job: str | None = None
    last_state: str | None = None


@dataclass(frozen=True, kw_only=True)
class Deployed:
    type: str
    digest: str
    deployed_at: datetime
    tenant: str | None = None
    canary: dict[str, Any] | None = None
    changes: list[dict[str, Any]] = field(default_factory=list)
    """Each setting that differs from the handler before, with the keys `setting`, `from` and `to`."""


_fields: Callable[[Any], dict[str, Any]] = functools.cache(get_type_hints)


def parse(model: type[_T], reply: dict[str, Any]) -> _T:
    fields = _fields(model)
    values = {name: _convert(kind, reply[name]) for name, kind in fields.items() if reply.get(name) is not None}
    values |= {name: base64.b64decode(reply[f"{name}_base64"]) for name in fields if f"{name}_base64" in reply}
    return model(**values)


def _convert(kind: Any, value: Any) -> Any:
    if isinstance(kind, UnionType):
        kind = get_args(kind)[0]
    if get_origin(kind) is list:
        return [_convert(get_args(kind)[0], item) for item in value]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return parse(kind, value)
    if kind is datetime:
        return datetime.fromisoformat(value)
    return value.encode() if kind is bytes else value
