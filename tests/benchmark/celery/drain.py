"""Fills a Celery queue, drains it, and prints the seconds from the first job to the last.

Usage: python drain.py PORT JOBS POOL:WORKERSxCONCURRENCY PAYLOAD_FILE
"""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

from celery import Celery

DEADLINE = 600

port, jobs, setting, payload_file = sys.argv[1:]
jobs = int(jobs)
pool, shape = setting.split(":")
workers, concurrency = map(int, shape.split("x"))
payload = json.loads(Path(payload_file).read_text())

forking = multiprocessing.get_context("fork")
count, began, ended = forking.Value("q"), forking.RawValue("d"), forking.RawValue("d")
all_ran = forking.Event()

app = Celery(broker=f"redis://127.0.0.1:{port}")
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=0, worker_enable_remote_control=False)


@app.task(name="field")
def field(job):
    assert job["user"] == payload["user"]
    with count.get_lock():
        count.value += 1
        if count.value == 1:
            began.value = time.monotonic()
        if count.value == jobs:
            ended.value = time.monotonic()
            all_ran.set()
    return job["user"]


def fill():
    with app.producer_or_acquire() as producer:
        for _ in range(jobs):
            field.apply_async([payload], producer=producer)


def work():
    # A worker prints a line when it stops.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    quiet = ["--quiet", "worker", "--loglevel=ERROR", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main([*quiet, f"--pool={pool}", f"--concurrency={concurrency}"])


filling = forking.Process(target=fill)
filling.start()
filling.join()
assert filling.exitcode == 0, "the queue was not filled"

processes = [forking.Process(target=work) for _ in range(workers)]
for process in processes:
    process.start()
has_finished = all_ran.wait(DEADLINE)
for process in processes:
    process.terminate()
for process in processes:
    process.join()
assert has_finished, "the jobs did not all run in time"
assert count.value == jobs, "some jobs ran twice"
print(ended.value - began.value)
