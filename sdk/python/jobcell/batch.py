"""Making a batch, with `allow_children`, and reading one as its follow-up."""

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Self, TypeVar, overload

from jobcell_places import note_place
from wit_world.imports import batches as _host
from wit_world.imports.batches import JobFailure

from ._convert import checked, from_bytes, to_json
from ._pages import paged

__all__ = ["Batch", "JobFailure", "JobResult", "create", "failures", "results", "seal"]

_T = TypeVar("_T")


class Batch:
    """Give it to `enqueue`. A `with` block seals it, unless the block raises."""

    def __init__(self, id: str) -> None:
        self.id = id

    def seal(self) -> None:
        """Lets it finish, once this job's children have joined it."""
        seal(self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.seal()


class JobResult(NamedTuple, Generic[_T]):
    """Its value is `None` if it is no longer kept."""

    id: str
    value: _T | None


def create(*, follow_up: str | None = None, on_success: str | None = None, data: object = None) -> Batch:
    """Has a batch made when this job is done.

    A job of the type `follow_up` runs when it has finished, and one of `on_success` if all its jobs have succeeded.
    Both get `data` in their payload.
    """
    follow_up, on_success = (None if it is None else checked(it, str, "a job type") for it in (follow_up, on_success))
    note_place()
    return Batch(_host.create(follow_up, on_success, None if data is None else to_json(data).decode()))


def seal(id: str) -> None:
    """Lets a batch finish, once this job's children have joined it."""
    note_place()
    _host.seal(checked(id, str, "a batch's id"))


@overload
def results() -> Iterator[JobResult[bytes]]: ...
@overload
def results(kind: type[_T]) -> Iterator[JobResult[_T]]: ...
def results(kind: type = bytes) -> Iterator[JobResult[Any]]:
    """For a follow-up: its batch's results that are not empty, by job id, each read as a payload of that type is."""
    note_place()
    for job in paged(_host.results, lambda it: it.id, None):
        yield JobResult(job.id, None if job.value is None else from_bytes(job.value, kind, f"the result of {job.id}"))


def failures() -> Iterator[JobFailure]:
    """For a follow-up: its batch's jobs that have not succeeded, by id. An abandoned one has a cause and a message."""
    note_place()
    return paged(_host.failures, lambda it: it.id, None)
