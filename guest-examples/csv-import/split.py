"""Splits the job's file into chunks, and makes a batch with a job for each. Its result is the batch's id."""

import csv
from dataclasses import dataclass
from datetime import timedelta
from itertools import count, islice

import jobcell


@dataclass
class Import:
    name: str
    rows_per_chunk: int = 500


@jobcell.handler
def split(job: Import) -> str:
    # The batch, its jobs and the status are stored together with this job's success, or not at all.
    with (
        open("/in/orders.csv", newline="", encoding="utf-8-sig") as file,
        jobcell.batch.create(follow_up="list-failures", on_success="sum-up", data=job.name) as batch,
    ):
        rows = csv.reader(file)
        header = next(rows, None)
        if header != ["order", "amount", "currency"]:
            raise jobcell.Abandon(f"the columns must be order, amount and currency; they are {header}")
        for number in count(1):
            if not (chunk := list(islice(rows, job.rows_per_chunk))):
                break
            path = f"/out/{number}.csv"
            with open(path, "w", newline="", encoding="utf-8") as part:
                csv.writer(part).writerows([header, *chunk])
            jobcell.enqueue("import-chunk", files={"chunk.csv": path}, batch=batch)
    jobcell.state.set(f"imports/{job.name}", "running", expires_in=timedelta(days=7))
    return batch.id
