"""Batches."""

from typing import Unpack

from . import _encode
from ._calls import Call, Operation, pages, path
from ._models import Batch, BatchFailure, BatchResult, parse
from ._options import BatchOptions


def create_batch(**options: Unpack[BatchOptions]) -> Operation[Batch]:
    """Begins a batch. Enqueue jobs with `batch=` its id, and then seal it."""
    return parse(Batch, (yield Call("POST", path("batches"), _encode.options(options))))


def seal_batch(batch_id: str) -> Operation[Batch]:
    """Says that the batch has all its jobs, so that it can finish."""
    return parse(Batch, (yield Call("POST", path("batches", batch_id, "seal"))))


def batch(batch_id: str) -> Operation[Batch]:
    """How far the batch has got."""
    return parse(Batch, (yield Call("GET", path("batches", batch_id))))


def batch_results(batch_id: str) -> Operation[list[BatchResult]]:
    """Only a batch with a follow-up keeps results."""
    items = yield from pages(Call("GET", path("batches", batch_id, "results")))
    return [parse(BatchResult, item) for item in items]


def batch_failures(batch_id: str) -> Operation[list[BatchFailure]]:
    """The batch's jobs that have ended without succeeding."""
    items = yield from pages(Call("GET", path("batches", batch_id, "failures")))
    return [parse(BatchFailure, item) for item in items]
