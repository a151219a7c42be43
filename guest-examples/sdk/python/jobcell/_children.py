"""Child jobs."""

from wit_world.imports import children as _host

from ._convert import Delay, checked, milliseconds, to_bytes


def enqueue(job_type: str, payload: object = None, *, delay: Delay = 0, dedup: str | None = None) -> None:
    """Has a job of the same tenant enqueued when this one is done. It needs `allow_children`."""
    child = _host.Child(checked(job_type, str, "a job type"), to_bytes(payload))
    child.set_delay_ms(milliseconds(delay))
    if dedup is not None:
        child.set_dedup(checked(dedup, str, "a key"))
    _host.enqueue(child)
