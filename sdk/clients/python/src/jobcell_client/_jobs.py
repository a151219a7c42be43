"""Reading and controlling a job."""

import math
import os
import time
import uuid
from pathlib import Path

from . import _encode
from ._calls import Call, Operation, path
from ._errors import Conflict, JobFailed, WaitTimeout
from ._models import Job, parse
from ._options import Duration

# Below the minute after which proxies close a silent request.
LONGEST_WAIT = 30


def job(job_id: str, *, payload: bool = False) -> Operation[Job]:
    """The job as it is now."""
    return parse(Job, (yield Call("GET", path("jobs", job_id), {"payload": payload})))


def wait(job_id: str, timeout: Duration | None = None) -> Operation[Job]:
    """The job, once it is done. Enqueue it with `awaited=True` to be sure that its result is kept."""
    end = math.inf if timeout is None else time.monotonic() + _encode.seconds(timeout)
    while True:
        left = min(max(end - time.monotonic(), 0), LONGEST_WAIT)
        query = {"wait": _encode.duration_text(left)}
        found = parse(Job, (yield Call("GET", path("jobs", job_id), query, takes=left, deadline=end)))
        if found.state == "done":
            return found
        if found.has_ended:
            raise JobFailed(found)
        if left < LONGEST_WAIT:
            why = yield Call("GET", path("jobs", job_id, "why"), deadline=end)
            reasons = "".join(f"\n- {reason['message']}" for reason in why["reasons"])
            raise WaitTimeout(f"job {job_id} is still {found.state}{reasons}")


def download(job_id: str, folder: str | os.PathLike[str]) -> Operation[list[Path]]:
    """Saves the files that a done job has written, and gives their paths. None is ever there in part."""
    done = yield from job(job_id)
    if done.state != "done":
        raise Conflict(f"job {job_id} is {done.state}, and only a job that is done has files; `wait` for it first")
    saved = []
    for file in done.output_files:
        if Path(file.name).is_absolute() or ".." in Path(file.name).parts:
            raise ValueError(f"the file {file.name!r} would lie outside the folder")
        target = Path(folder, file.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}")
        try:
            yield Call("GET", path("jobs", job_id, "output-files", file.name), save_to=draft)
            saved.append(draft.replace(target))
        finally:
            draft.unlink(missing_ok=True)
    return saved


def cancel(job_id: str) -> Operation[bool]:
    """False if the job has ended already."""
    try:
        yield Call("POST", path("jobs", job_id, "cancel"))
    except Conflict:
        return False
    return True


def signal(job_id: str, name: str, payload: object = None, *, idempotency_key: str | None = None) -> Operation[None]:
    """Sends a signal to a run."""
    query = {"idempotency_key": idempotency_key or uuid.uuid4().hex}
    yield Call("POST", path("jobs", job_id, "signals", name), query, body=_encode.to_bytes(payload))
