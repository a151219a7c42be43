"""Keeps the generators of `random` from repeating numbers. Each is seeded once, and then lives in the guest's memory.

In a snapshot that would give every job the same numbers, and in a run it would give two steps the same after a resume.
"""

import random
import weakref
from typing import Any

_seed = random.Random.seed
_shared: random.Random = random.random.__self__  # type: ignore[attr-defined]
# Those that were seeded from the system, and not by the author.
_unseeded: weakref.WeakSet[random.Random] = weakref.WeakSet()
_is_in_job = False


def install() -> None:
    random.Random.seed = _note_seed  # type: ignore[method-assign, assignment]


def _note_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
    (_unseeded.add if a is None else _unseeded.discard)(generator)
    _seed(generator, a, version)


def begin_job() -> None:
    global _is_in_job
    if not _is_in_job:
        _is_in_job = True
        for generator in list(_unseeded):
            _seed(generator)


def begin_step() -> list[tuple[random.Random, Any]]:
    """Seeds each anew. Returns what `end_step` needs."""
    before = [(generator, generator.getstate()) for generator in (_shared, *_unseeded)]
    for generator, _ in before:
        _seed(generator)
    return before


def end_step(before: list[tuple[random.Random, Any]]) -> None:
    """Leaves them as if the step had not run, which at a resume it does not."""
    for generator, state in before:
        generator.setstate(state)
