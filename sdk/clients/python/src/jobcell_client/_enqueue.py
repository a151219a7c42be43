"""Adding jobs."""

import dataclasses
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from . import _encode
from ._calls import LONGEST_RETRY, Call, Operation, path, trace_headers
from ._errors import JobcellError
from ._models import Enqueued, parse
from ._options import FileSource, JobOptions, NewJob

# The daemon stores a request up to this size whole or not at all.
_REQUEST_JOBS, _REQUEST_BYTES = 500, 1 << 20


def enqueue(job_type: str, payload: object = None, **options: Unpack[JobOptions]) -> Operation[Enqueued]:
    """Adds a job. A payload of bytes or text stays as it is, and any other becomes JSON."""
    source = options.pop("source", None)
    [enqueued] = yield from _send(job_type, source, [_encoded(payload, options)])
    return enqueued


def enqueue_many(job_type: str, jobs: Iterable[object], **options: Unpack[JobOptions]) -> Operation[list[Enqueued]]:
    """Adds a job for each payload or `NewJob`. With `idempotency_key`, job N gets the key `KEY:N`."""
    if isinstance(jobs, str | bytes | Mapping):
        raise TypeError("give a list of payloads; `enqueue` takes a single one")
    source, key = options.pop("source", None), options.pop("idempotency_key", None)
    # With a time each, later jobs would supersede earlier ones.
    if options.get("root") and not options.get("root_time"):
        options["root_time"] = datetime.now(UTC)
    encoded = []
    for number, item in enumerate(jobs, 1):
        job = item if isinstance(item, NewJob) else NewJob(item)
        own = {name: value for name, value in job.options.items() if value is not None}
        encoded.append(_encoded(job.payload, {"idempotency_key": key and f"{key}:{number}", **options, **own}))
    return (yield from _send(job_type, source, encoded))


def _encoded(payload: object, options: Mapping[str, Any]) -> dict[str, Any]:
    for file in (options.get("files") or {}).values():
        if not isinstance(file, bytes):
            # It fails here, before any job is stored.
            Path(file).open("rb").close()
    return _encode.options(options) | _encode.payload_field(payload)


def _send(job_type: str, source: str | None, jobs: list[dict[str, Any]]) -> Operation[list[Enqueued]]:
    route = path("queues", job_type, "jobs", "bulk")
    query = _encode.options({"source": source, "idempotency_window": f"{2 * LONGEST_RETRY}s"})
    enqueued: list[Enqueued] = []
    try:
        for request in _requests(jobs):
            # An upload goes with the last job that has it, so only the jobs of one request can share it.
            uploads: dict[FileSource, str] = {}
            for job in request:
                if "files" in job:
                    job["files"] = yield from _upload(job["files"], uploads)
            headers = {"idempotency-key": uuid.uuid4().hex} | trace_headers()
            reply = yield Call("POST", route, query, headers, json=request)
            enqueued += map(_parse, request, reply["items"])
    except JobcellError as error:
        error.enqueued = enqueued
        raise
    return enqueued


def _requests(jobs: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    request, size = [], 0
    for job in jobs:
        request.append(job)
        size += sum(len(value.encode()) for value in job.values() if isinstance(value, str))
        if len(request) == _REQUEST_JOBS or size >= _REQUEST_BYTES:
            yield request
            request, size = [], 0
    if request:
        yield request


def _upload(files: Mapping[str, FileSource], uploads: dict[FileSource, str]) -> Operation[dict[str, str]]:
    for file in files.values():
        if file not in uploads:
            reply = yield Call("POST", path("files"), body=file if isinstance(file, bytes) else Path(file))
            uploads[file] = reply["id"]
    return {name: uploads[file] for name, file in files.items()}


def _parse(job: dict[str, Any], reply: dict[str, Any]) -> Enqueued:
    """A job that was dropped only for the client's own key is the first try's, and no duplicate."""
    has_key = not job.keys().isdisjoint(["idempotency_key", "dedup", "debounce"])
    return dataclasses.replace(parse(Enqueued, reply), duplicate=reply["duplicate"] and has_key)
