"""Runs when every shop has been summed. The day is the report's key, so reporting a day again replaces it."""

from dataclasses import dataclass
from datetime import date, timedelta

import jobcell


@dataclass
class Finished:
    data: date


@jobcell.handler
def publish_report(batch: Finished) -> None:
    lines = []
    for job, line in jobcell.batch.results(str):
        if line is None:
            raise jobcell.Abandon(f"the result of {job} is no longer kept; run the schedule for that night again")
        lines.append(line)
    jobcell.state.set(f"reports/{batch.data}", ", ".join(sorted(lines)), expires_in=timedelta(days=400))
