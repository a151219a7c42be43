"""A run that does what its payload names, as steps.ts does."""

import random
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jobcell
from jobcell import context, state, steps


@dataclass
class Receipt:
    cents: int


def every_kind() -> object:
    receipt = steps.run("charge", lambda: Receipt(250), Receipt)
    steps.sleep("cool-off", 3600)
    approval = steps.wait("approved", timeout=86400)
    missed = steps.wait("missed", timeout=60)
    labels = steps.map("labels", "label", ["a", "b"])
    return [receipt.cents, approval, missed, labels, steps.call("ship", "label", labels), list(steps.run("raw", bytes))]


def flaky() -> int:
    if context.attempt() < 2:
        raise ConnectionError("not yet")
    return context.attempt()


def decline() -> None:
    raise jobcell.Abandon("declined")


def failures() -> object:
    attempts = steps.run("flaky", flaky)
    try:
        steps.run("charge", decline)
    except jobcell.StepFailed as error:
        return [attempts, steps.run("undo", lambda: state.add("undone", 1)), "declined" in str(error)]
    return None


def draw() -> list[object]:
    return [random.random(), str(uuid.uuid4()), time.time()]


def repeats() -> object:
    agreed, drawn = [], set()
    for _ in range(4):
        outside = draw()
        agreed.append(steps.run("keep", outside.copy) == outside)
        drawn |= {outside[0], outside[1], *steps.run("draw", draw)[:2]}
    return [all(agreed), len(drawn)]


def forgets() -> object:
    scratch = Path("/tmp/note")
    steps.run("write", lambda: scratch.write_text("kept"))
    return steps.run("read", scratch.exists)


VERBS: dict[str, Callable[[], object]] = {
    "every-kind": every_kind,
    "failures": failures,
    "repeats": repeats,
    "forgets": forgets,
    "outside": lambda: state.get("seen"),  # line of the refusal
    "crash": lambda: steps.run("divide", lambda: 1 / 0),  # line of the crash
    "nested": lambda: steps.run("outer", lambda: steps.run("inner", list)),
    "large": lambda: steps.run("report", lambda: "x" * (2 << 20)),
}


@jobcell.handler
def run(verb: str) -> object:
    return VERBS[verb]()
