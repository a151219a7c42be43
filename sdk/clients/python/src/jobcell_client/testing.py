"""A fake daemon in memory, for an application's unit tests."""

import base64
import hashlib
import json
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import httpx

from . import _encode
from ._clients import AsyncClient, Client
from ._jobs import LONGEST_WAIT
from ._webhooks import sign

__all__ = ["FakeDaemon", "FakeJob", "webhook_request"]


@dataclass
class FakeJob:
    id: str
    type: str
    payload: bytes
    options: dict[str, Any]
    """As they were sent, so a delay reads "5000ms"."""
    files: dict[str, bytes]
    state: str = "ready"
    result: bytes | None = None
    error: str | None = None
    output_files: dict[str, bytes] = field(default_factory=dict)
    signals: list[tuple[str, bytes]] = field(default_factory=list)

    def json(self) -> Any:
        """The payload as the value of its JSON."""
        return json.loads(self.payload)


class _Refusal(Exception):
    pass


class FakeDaemon:
    """Keeps what its clients send. It runs nothing: a job ends at once if its type has an outcome, or else never."""

    def __init__(self) -> None:
        self.jobs: list[FakeJob] = []
        self.batches: dict[str, dict[str, Any]] = {}
        self.schedules: dict[str, dict[str, Any]] = {}
        self.deploys: dict[str, str] = {}
        """Each job type's code."""
        self._outcomes: dict[str, dict[str, Any]] = {}
        self._uploads: list[bytes] = []

    def client(self) -> Client:
        return Client("http://fake.invalid", "fake", retry_for=0, transport=httpx.MockTransport(self._answer))

    def async_client(self) -> AsyncClient:
        return AsyncClient("http://fake.invalid", "fake", retry_for=0, transport=httpx.MockTransport(self._answer))

    def succeed(self, job_type: str, result: object = None, *, files: dict[str, bytes] | None = None) -> None:
        """From now on, jobs of this type are done at once."""
        self._outcomes[job_type] = {"state": "done", "result": _encode.to_bytes(result), "output_files": files or {}}

    def fail(self, job_type: str, message: str) -> None:
        """From now on, jobs of this type are abandoned at once."""
        self._outcomes[job_type] = {"state": "abandoned", "error": message}

    def _answer(self, request: httpx.Request) -> httpx.Response:
        _, _, *route = map(unquote, request.url.raw_path.decode().partition("?")[0].split("/"))
        try:
            reply = self._route(request, route)
        except _Refusal as refusal:
            status, detail = refusal.args
            return httpx.Response(status, headers={"content-type": "application/problem+json"}, json={"detail": detail})
        return httpx.Response(200, content=reply) if isinstance(reply, bytes) else httpx.Response(200, json=reply)

    def _route(self, request: httpx.Request, route: list[str]) -> Any:
        match route:
            case ["queues", job_type, "jobs", "bulk"]:
                return _page([self._add(job_type, options) for options in json.loads(request.content)])
            case ["files"]:
                self._uploads.append(request.content)
                return {"id": str(len(self._uploads) - 1)}
            case ["jobs", job_id, *rest]:
                return _job(_find({job.id: job for job in self.jobs}, job_id, "job"), rest, request)
            case ["batches"]:
                self.batches[batch_id := f"batch{len(self.batches) + 1}"] = {**request.url.params, "sealed": False}
                return self._batch(batch_id, [])
            case ["batches", batch_id, *rest]:
                return self._batch(batch_id, rest)
            case ["schedules"]:
                return _page(list(self.schedules.values()))
            case ["schedules", name, *rest]:
                return self._schedule(name, rest, request)
            case ["handlers", job_type]:
                self.deploys[job_type] = request.content.decode()
                return {"type": job_type, "digest": _sha256(request.content), "deployed_at": _now()}
        raise _Refusal(404, f"the fake has no route {route}")

    def _add(self, job_type: str, options: dict[str, Any]) -> dict[str, Any]:
        for job in self.jobs:
            keys = ["idempotency_key", *(["dedup", "debounce"] if job.state == "ready" else [])]
            if job.type == job_type and any(key in options and options[key] == job.options.get(key) for key in keys):
                return {"id": job.id, "duplicate": True}
        if "batch" in options and _find(self.batches, options["batch"], "batch")["sealed"]:
            raise _Refusal(409, f"the batch {options['batch']} is sealed")
        payload = options.pop("payload", "").encode() or base64.b64decode(options.pop("payload_base64", ""))
        files = {name: self._uploads[int(upload)] for name, upload in options.pop("files", {}).items()}
        job_id = f"{job_type}.{len(self.jobs) + 1}"
        self.jobs.append(FakeJob(job_id, job_type, payload, options, files, **self._outcomes.get(job_type, {})))
        return {"id": job_id, "duplicate": False}

    def _batch(self, batch_id: str, rest: list[str]) -> dict[str, Any]:
        batch = _find(self.batches, batch_id, "batch")
        jobs = [job for job in self.jobs if job.options.get("batch") == batch_id]
        done = [job for job in jobs if job.state == "done"]
        failed = [job for job in jobs if job.state not in ("done", "ready")]
        if rest == ["results"]:
            return _page([_shown(job) for job in done])
        if rest == ["failures"]:
            return _page([{"id": job.id, "state": job.state, "message": job.error} for job in failed])
        batch["sealed"] |= rest == ["seal"]
        pending = len(jobs) - len(done) - len(failed)
        counts = {"total": len(jobs), "pending": pending, "succeeded": len(done), "failed": len(failed)}
        finished_at = _now() if batch["sealed"] and not pending else None
        return {"id": batch_id, "sealed": batch["sealed"], "finished_at": finished_at, **counts}

    def _schedule(self, name: str, rest: list[str], request: httpx.Request) -> dict[str, Any]:
        if request.method == "PUT":
            defaults = {"time_zone": "UTC", "priority": "normal", "missed": "once", "overlap": "allow", "next": []}
            self.schedules[name] = {"tenant": "default", "name": name, **defaults, **json.loads(request.content)}
        schedule: dict[str, Any] = _find(self.schedules, name, "schedule")
        if request.method == "DELETE":
            del self.schedules[name]
        elif rest == ["run"]:
            return self._add(schedule["type"], {"payload": schedule["payload"]})
        elif rest:
            schedule["paused"] = rest == ["pause"]
        return schedule


def _job(job: FakeJob, rest: list[str], request: httpx.Request) -> Any:
    match rest:
        case ["cancel"] | ["signals", _] if job.state != "ready":
            raise _Refusal(409, f"job {job.id} is {job.state} already")
        case ["cancel"]:
            job.state = "cancelled"
        case ["signals", name]:
            job.signals.append((name, request.content))
        case ["output-files", name]:
            return job.output_files[name]
        case ["why"]:
            return {"reasons": [{"message": f"give `{job.type}` an outcome with the fake's `succeed` or `fail`"}]}
        case [] if job.state == "ready" and request.url.params.get("wait") == _encode.duration_text(LONGEST_WAIT):
            raise AssertionError(
                f"job {job.id} would never end; call the fake's `succeed` or `fail` before the enqueue"
            )
    return _shown(job)


def _shown(job: FakeJob) -> dict[str, Any]:
    failure = {"attempt": 1, "cause": "error", "message": job.error, "backtrace": "", "log": ""}
    files = [
        {"id": name, "name": name, "size": len(it), "sha256": _sha256(it)} for name, it in job.output_files.items()
    ]
    data = {"payload": job.payload, "result": job.result}
    return {
        "priority": "normal",
        **job.options,
        "id": job.id,
        "tenant": "default",
        "type": job.type,
        **{f"{name}_base64": base64.b64encode(it).decode() for name, it in data.items() if it is not None},
        "state": job.state,
        "attempts": int(job.state in ("done", "abandoned")),
        "failures": [] if job.error is None else [failure],
        "output_files": files,
    }


def _find(known: dict[str, Any], name: str, what: str) -> Any:
    if name not in known:
        raise _Refusal(404, f"there is no {what} {name}")
    return known[name]


def _page(items: list[dict[str, Any]]) -> dict[str, Any]:
    return {"items": items, "next": None}


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat()


def webhook_request(secret: str, job_type: str, data: object) -> tuple[dict[str, str], bytes]:
    """The headers and the body that the webhook handler would send for a job with this value as its payload."""
    job = {"type": job_type, "timestamp": _now(), "id": f"{job_type}.1", "tenant": "default", "attempt": 1}
    body, timestamp = _encode.to_bytes(job | {"data": data}), str(int(time.time()))
    signature = sign(secret, "fake", timestamp, body)
    return {"webhook-id": "fake", "webhook-timestamp": timestamp, "webhook-signature": signature}, body
