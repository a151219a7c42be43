"""Follows up both the schedule's job and its batch. It prints what failed, where a real one would page somebody."""

from dataclasses import dataclass

import jobcell


@dataclass
class JobEnded:
    job: str
    state: str
    failure: dict[str, str] | None = None


@dataclass
class BatchEnded:
    batch: str


@jobcell.handler
def alert(ended: JobEnded | BatchEnded) -> None:
    if isinstance(ended, BatchEnded):
        for job in jobcell.batch.failures():
            print(f"ALERT: {job.id} of the batch {ended.batch} is {job.state}: {job.message}")
    elif ended.state != "done":
        print(f"ALERT: {ended.job} is {ended.state}: {(ended.failure or {}).get('message')}")
