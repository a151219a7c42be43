"""Tells the host where in its own source the handler is. A timeout stops the interpreter, which cannot say so then.

Each line reports itself only the first time that it runs, so a loop costs nothing. A wait always reports,
and so does a call that a run may make only inside a step.
"""

import sys
from types import CodeType, FrameType
from typing import Any

from wit_world.imports import runtime

# Python 3.12 has added it, and the linters run on an older one.
_monitoring: Any = getattr(sys, "monitoring")  # noqa: B009
_TOOL = 4

own_files: set[str] = set()
_jobs = 0


def watch(code: CodeType) -> None:
    """For the code of one of the author's modules."""
    own_files.add(code.co_filename)
    _monitoring.set_local_events(_TOOL, code, _monitoring.events.LINE)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            watch(constant)


def begin_job() -> None:
    global _jobs
    _jobs += 1
    if _jobs > 1:
        forget()


def forget() -> None:
    """Has every line report again."""
    _monitoring.restart_events()


def note_place() -> None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in own_files:
        frame = frame.f_back
    if frame:
        _on_line(frame.f_code, frame.f_lineno)


def _on_line(code: CodeType, line: int) -> Any:
    # There is no host at build time.
    if _jobs:
        runtime.reached(f"{code.co_filename}:{line}")
    return _monitoring.DISABLE


_monitoring.use_tool_id(_TOOL, "jobcell")
_monitoring.register_callback(_TOOL, _monitoring.events.LINE, _on_line)
