"""Does what its payload says, with the SDK and with what a sandbox would otherwise lack."""

import contextlib
import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NewType

import jobcell
import requests

DICE = random.Random()
LOADED_DICE = random.Random(7)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


@dataclass
class Line:
    count: int


@dataclass
class Order:
    do: str = ""  # A follow-up's payload has none
    url: str = ""
    lines: list[Line] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    batch: str = ""
    at_ms: int = 0
    data: list[int] = field(default_factory=list)


@contextlib.contextmanager
def guarded():
    yield


def crash():
    raise ValueError("as told")  # The line of the crash


def about_the_job():
    job = jobcell.context
    times = [time and (time - EPOCH) // MILLISECOND for time in (job.enqueued_at(), job.tick())]
    keys = [job.order_key(), job.dedup_key(), job.debounce_key(), job.idempotency_key(), job.root()]
    return [*times, [job.schedule(), job.parent(), job.batch()], keys]


def scan():
    later, entries = list(jobcell.state.scan("a/", str, after="a/2")), []
    for key, value in jobcell.state.scan("a/", int):
        jobcell.state.delete(key)
        entries.append([key, value])
    return [later, entries]


def office():
    import csv
    import io
    import os
    import shutil
    import sqlite3
    import tempfile
    import zipfile

    import openpyxl

    with tempfile.TemporaryDirectory() as folder, open("/in/sales.csv", newline="", encoding="utf-8-sig") as file:
        database = sqlite3.connect(f"{folder}/sales.db")
        database.execute("create table sales (name text, count integer)")
        database.executemany("insert into sales values (:name, :count)", csv.DictReader(file))
        database.commit()
        rows = database.execute("select name, sum(count) from sales group by name order by name").fetchall()
        database.close()
        shutil.copy(f"{folder}/sales.db", "/out")

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(io.BytesIO())
    book.save("/out/sales.xlsx")
    with tempfile.TemporaryFile() as scratch, zipfile.ZipFile("/out/all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        scratch.write(b"scratch")
        archive.write("/in/sales.csv", "sales.csv")
    read_back = list(openpyxl.load_workbook("/out/sales.xlsx").active.values)
    return [
        read_back,
        os.stat("/in/sales.csv").st_size,
        sorted(it.name for it in Path("/out").glob("*")),
        os.listdir("/tmp"),
    ]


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
        case "files":
            loud = Path("/out/b/loud.txt")
            loud.parent.mkdir()
            loud.write_text((Path("/in/a/note.txt").read_text() + Path("/assets/end.txt").read_text()).upper())
            jobcell.enqueue("next", "", files={"loud": loud})
        case "context":
            return about_the_job()
        case "secrets":
            return [secret and len(secret) for secret in map(jobcell.config.secret, ["shared_token", "private"])]
        case "expire":
            jobcell.state.set("a/1", 1, expires_in=3600)
            jobcell.state.add("a/2", 2, expires_in=timedelta(hours=1))
            for key in ["a/3", "a/4", "b/1"]:
                jobcell.state.set(key, 3)
            jobcell.state.expire("a/3", 3600)
        case "scan":
            return scan()
        case "fan-out":
            with jobcell.batch.create(follow_up="greet", on_success="greet", data=[7]) as batch:
                return [batch.id, [jobcell.enqueue("greet", {"do": verb}, batch=batch) for verb in order.children]]
        case "join":
            child = jobcell.enqueue("next", at=EPOCH + order.at_ms * MILLISECOND, batch=order.batch)
            jobcell.batch.seal(order.batch)
            return [child]
        case "":
            failures = [[it.id, it.state, it.cause, it.message] for it in jobcell.batch.failures()]
            return [order.data, [[it.id, it.value] for it in jobcell.batch.results(str)], failures]
        case "time-and-delay":
            jobcell.enqueue("next", at=EPOCH, delay=1)
        case "bad-time":
            jobcell.enqueue("next", at=EPOCH.replace(tzinfo=None))
        case "office":
            return office()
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
