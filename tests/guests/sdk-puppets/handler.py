"""Does what its payload says, with the SDK and with what a sandbox would otherwise lack."""

import contextlib
import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NewType

import jobcell
import requests

DICE = random.Random()
LOADED_DICE = random.Random(7)


@dataclass
class Line:
    count: int


@dataclass
class Order:
    do: str
    url: str = ""
    lines: list[Line] = field(default_factory=list)


@contextlib.contextmanager
def guarded():
    yield


def crash():
    raise ValueError("as told")  # The line of the crash


@jobcell.handler
def run(order: Order):
    match order.do:
        case "text":
            return "é"
        case "json":
            return {"total": sum(line.count for line in order.lines)}
        case "nothing":
            print("printed", end="")
        case "unwritable":
            return {1, 2}
        case "retry":
            with guarded():
                raise jobcell.Retry("later", after=1.5)
        case "snooze":
            raise jobcell.Snooze(timedelta(seconds=2), "later")
        case "negative-delay":
            raise jobcell.Snooze(-5)
        case "abandon":
            raise jobcell.Abandon("never")
        case "crash":
            crash()
        case "effects":
            jobcell.state.set("seen", [jobcell.state.get("seen", str), jobcell.config.get("colour")])
            jobcell.state.add("count", 2)
            jobcell.enqueue(jobcell.context.job_type(), {"do": "nothing"}, delay=3)
        case "abstract-hints":
            return jobcell.state.get("seen", Mapping[str, Sequence[NewType("Count", int)]])
        case "unknown-hint":
            return jobcell.state.get("seen", complex)
        case "options":
            jobcell.progress(50.5, "half")
            keys = {"debounce": "d", "idempotency_key": "i", "order_key": "o", "priority": "high", "join_batch": True}
            jobcell.enqueue("next", "", max_wait=1, expires_in=2, follow_up="last", follow_up_data=[7], **keys)
        case "http":
            response = jobcell.http.request("POST", order.url, json={"n": 1})
            return f"{response.status} {response.text()}"
        case "random":
            return [DICE.random(), random.random()]
        case "seeded":
            return LOADED_DICE.randrange(1000)
        case "own-file":
            with open(__file__, encoding="utf-8") as file:
                return file.read(7)
        case "exit":
            sys.exit(3)
        case "requests":
            session = requests.Session()
            return [session.get(order.url + "/moved").text, session.cookies.get("visited")]
        case "urllib":
            import urllib.request

            return urllib.request.urlopen(order.url + "/moved").read()
        case "library":
            import csv
            from zoneinfo import ZoneInfo

            import markdown

            noon = datetime.strptime("2026-07-01 12", "%Y-%m-%d %H").replace(tzinfo=ZoneInfo("Europe/Oslo"))
            table = markdown.markdown("a|b\n-|-\n1|2", extensions=["tables"])
            return [
                next(csv.reader(['"a,b"'])),
                noon,
                "€".encode("cp1252").hex(),
                "ü".encode("idna").decode(),
                table[:7],
            ]
