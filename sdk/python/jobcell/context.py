"""The job being run."""

from datetime import datetime, timedelta

from wit_world.imports import context as _host
from wit_world.imports.context import attempt, id, job_type, max_attempts, tenant

from ._convert import from_unix_ms

__all__ = [
    "attempt",
    "batch",
    "debounce_key",
    "dedup_key",
    "enqueued_at",
    "id",
    "idempotency_key",
    "job_type",
    "max_attempts",
    "order_key",
    "parent",
    "root",
    "schedule",
    "tenant",
    "tick",
    "time_left",
]


def time_left() -> timedelta:
    """Until this attempt is stopped."""
    return timedelta(milliseconds=_host.time_left_ms())


def enqueued_at() -> datetime | None:
    """In UTC. A PHP queue may not say."""
    return from_unix_ms(_host.enqueued_at_ms())


def schedule() -> str | None:
    """The name of the schedule that enqueued it."""
    return _host.schedule()


def tick() -> datetime | None:
    """The tick of that schedule that it is for, in UTC. It is the same however late the job runs."""
    return from_unix_ms(_host.tick_ms())


def parent() -> str | None:
    """The id of the job that enqueued it."""
    return _host.parent()


def batch() -> str | None:
    """The id of the batch that it is in."""
    return _host.batch()


def order_key() -> str | None:
    """Its `--order-key`."""
    return _host.key(_host.KeyKind.ORDER)


def dedup_key() -> str | None:
    """Its `--dedup` key."""
    return _host.key(_host.KeyKind.DEDUP)


def debounce_key() -> str | None:
    """Its `--debounce` key."""
    return _host.key(_host.KeyKind.DEBOUNCE)


def idempotency_key() -> str | None:
    """Its `--idempotency-key`."""
    return _host.key(_host.KeyKind.IDEMPOTENCY)


def root() -> str | None:
    """Its `--root` signature."""
    return _host.key(_host.KeyKind.ROOT)
