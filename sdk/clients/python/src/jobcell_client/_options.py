"""The options of calls. They have the names of the command's flags."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, TypedDict, Unpack

Duration = float | timedelta
"""A number is seconds."""

Priority = Literal["high", "normal", "low"]

FileSource = bytes | str | os.PathLike[str]
"""The file's bytes, or its path."""


class JobOptions(TypedDict, total=False):
    """One that is `None` counts as not given."""

    files: Mapping[str, FileSource] | None
    source: str | None
    delay: Duration | None
    at: datetime | None
    priority: Priority | None
    dedup: str | None
    debounce: str | None
    max_wait: Duration | None
    order_key: str | None
    deadline: datetime | None
    expires_in: Duration | None
    batch: str | None
    follow_up: str | None
    follow_up_data: object
    traceparent: str | None
    idempotency_key: str | None
    root: str | None
    root_time: datetime | None
    leaf: bool
    awaited: bool


class NewJob:
    """For `enqueue_many`: a payload with options of its own."""

    def __init__(self, payload: object = None, **options: Unpack[JobOptions]) -> None:
        self.payload, self.options = payload, options


class BatchOptions(TypedDict, total=False):
    follow_up: str
    on_success: str
    follow_up_data: object


class ScheduleOptions(TypedDict, total=False):
    payload: object
    time_zone: str
    priority: Priority
    missed: Literal["once", "skip"]
    overlap: Literal["allow", "skip", "wait"]
    follow_up: str
    follow_up_data: object


class DeployOptions(TypedDict, total=False):
    """A size is bytes, or a text such as "64MiB". A rate is a text such as "100/1m"."""

    all_tenants: bool
    canary: int
    canary_time: Duration
    timeout: Duration
    memory: int | str
    allow_http: Sequence[str]
    allow_state: bool
    allow_children: bool
    allow_steps: bool
    allow_secrets: Sequence[str]
    allow_connection: Sequence[str]
    transactional: str
    allow_files: bool
    disk: int | str
    assets: str
    args: Sequence[str]
    env: Sequence[str]
    reuse: bool
    record: bool
    log_all: bool
    raw_php: bool
    max_attempts: int
    backoff: Duration
    max_backoff: Duration
    concurrency: int
    rate: str
    key_concurrency: int
    key_rate: str
    max_snooze_age: Duration
    keep_results: int
    keep_results_for: Duration
    keep_payloads: bool
    keep_abandoned_for: Duration
    on_abandoned: str
    on_rollback: str
