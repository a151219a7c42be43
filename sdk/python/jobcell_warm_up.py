"""Runs sample jobs before the snapshot is taken.

The interpreter fills caches and rewrites bytecode at their first uses. Every job would otherwise do that again, and the
host would have to undo it after each.
"""

import gc
import linecache
import sys
from collections import deque

import jobcell_places
import jobcell_source
from jobcell import _handler

_SAMPLE = """
import dataclasses
import jobcell

@dataclasses.dataclass
class Sample:
    text: str
    numbers: list[int]
    rest: dict[str, object]

@jobcell.handler
def sample(job: Sample) -> object:
    return job.rest
"""
_NAME = "sample.py"
_PAYLOAD = b'{"text": "a", "numbers": [1, 2], "rest": {"a": 1.5, "b": [null, true]}}'
_ROUNDS = 20

_PAGE = 4096
# Of malloc's chunks, and what one holds beside the contents of a `bytes`.
_ALIGNMENT, _HEADER = 16, 4 + sys.getsizeof(b"")
_fillers: deque[bytes] = deque()


def run() -> None:
    """Call it last: a change to what is monitored undoes it."""
    modules, handlers = dict(sys.modules), list(_handler.registered)
    code = compile(_SAMPLE, _NAME, "exec")
    for _ in range(_ROUNDS):
        _handler.registered.clear()
        _handler.reporting(jobcell_source.load(_NAME, _SAMPLE, code), _PAYLOAD)

    _handler.registered[:] = handlers
    del sys.modules["handler"], linecache.cache[_NAME]
    sys.modules.update(modules)
    jobcell_places.own_files.discard(_NAME)
    # A collection writes to every object that it visits.
    gc.collect()
    gc.freeze()
    _fill_gaps_in_heap()


def _fill_gaps_in_heap() -> None:
    """A job's objects would go into these, each on another page, and the host restores every page that a job writes."""
    for size in range(_PAGE, _HEADER, -_ALIGNMENT):
        previous, latest = bytes(size - _HEADER), bytes(size - _HEADER)
        # Two with no object between them come from a larger free space, so no gap of this size is left.
        while not 0 < id(latest) - id(previous) <= size + _ALIGNMENT:
            _fillers.append(previous)
            previous, latest = latest, bytes(size - _HEADER)
