"""Payloads and options, as the API takes them."""

import base64
import dataclasses
import json
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, get_args, get_type_hints
from uuid import UUID

from ._options import DeployOptions, Duration, JobOptions

_KINDS = get_type_hints(JobOptions) | get_type_hints(DeployOptions)


def to_bytes(payload: object) -> bytes:
    """Bytes and text stay as they are, `None` is empty, and all else is JSON."""
    if isinstance(payload, bytes | bytearray | memoryview):
        return bytes(payload)
    return b"" if payload is None else (payload if isinstance(payload, str) else _to_json(payload)).encode()


def payload_field(payload: object) -> dict[str, str]:
    data = to_bytes(payload)
    try:
        return {"payload": data.decode()}
    except UnicodeDecodeError:
        return {"payload_base64": base64.b64encode(data).decode()}


def seconds(duration: Duration) -> float:
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not isinstance(value, int | float) or not 0 <= value < float("inf"):
        raise ValueError(f"a duration is seconds or a timedelta, and not negative; this is {duration!r}")
    return value


def duration_text(duration: Duration) -> str:
    return f"{round(seconds(duration) * 1000)}ms"


def options(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _option(name, value) for name, value in given.items() if value is not None}


def _option(name: str, value: Any) -> Any:
    if timedelta in get_args(_KINDS.get(name)):
        return duration_text(value)
    if name in ("follow_up_data", "args", "env"):
        return _to_json(value)
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"`{name}` has no time zone; give it one, as `datetime.now(UTC)` does")
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    return ",".join(value) if isinstance(value, list | tuple) else value


def _to_json(value: object) -> str:
    return json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot go into JSON; send its id, or a dict")
