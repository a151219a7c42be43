"""Child jobs."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from jobcell_places import note_place
from wit_world.imports import children as _host

from ._convert import Delay, checked, milliseconds, to_bytes, to_json, to_unix_ms
from .batch import Batch

_PRIORITIES = {"high": _host.Priority.HIGH, "normal": _host.Priority.NORMAL, "low": _host.Priority.LOW}


def enqueue(
    job_type: str,
    payload: object = None,
    *,
    delay: Delay | None = None,
    at: datetime | None = None,
    dedup: str | None = None,
    debounce: str | None = None,
    max_wait: Delay | None = None,
    idempotency_key: str | None = None,
    priority: Literal["high", "normal", "low"] = "normal",
    order_key: str | None = None,
    expires_in: Delay | None = None,
    follow_up: str | None = None,
    follow_up_data: object = None,
    batch: Batch | str | None = None,
    join_batch: bool = False,
    files: Mapping[str, str | os.PathLike[str]] | None = None,
) -> str:
    """Has a job of the same tenant enqueued when this one is done. It needs `allow_children`.

    Returns the id that the child will have, unless it is dropped as a duplicate.
    The options are those of `jobcell enqueue`. With `join_batch` it joins the batch that this job is in.
    `files` has each file's name for the child, and its path in /in or /out.
    """
    if priority not in _PRIORITIES:
        raise ValueError(f"a priority is high, normal or low; got {priority!r}")
    if at is not None and delay is not None:
        raise ValueError("a child takes `at` or `delay`, not both")
    note_place()
    child = _host.Child(checked(job_type, str, "a job type"), to_bytes(payload))
    if delay is not None:
        child.set_delay_ms(milliseconds(delay))
    if at is not None:
        child.set_at_ms(to_unix_ms(at))
    child.set_priority(_PRIORITIES[priority])
    if dedup is not None:
        child.set_dedup(checked(dedup, str, "a key"))
    if debounce is not None:
        child.set_debounce(checked(debounce, str, "a key"), None if max_wait is None else milliseconds(max_wait))
    if idempotency_key is not None:
        child.set_idempotency_key(checked(idempotency_key, str, "a key"))
    if order_key is not None:
        child.set_order_key(checked(order_key, str, "a key"))
    if expires_in is not None:
        child.set_expires_in_ms(milliseconds(expires_in))
    if follow_up is not None:
        child.set_follow_up(checked(follow_up, str, "a job type"), to_json(follow_up_data).decode())
    if batch is not None:
        child.set_batch(checked(batch.id if isinstance(batch, Batch) else batch, str, "a batch's id"))
    if join_batch:
        child.join_batch()
    for name, path in (files or {}).items():
        child.add_file(checked(name, str, "a file's name"), checked(os.fspath(path), str, "a path"))
    return _host.enqueue_with_id(child)
