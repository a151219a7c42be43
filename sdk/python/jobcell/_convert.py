"""Converts and checks what crosses to the host, where a wrong type would trap with no explanation."""

import dataclasses
import enum
import json
import math
from codecs import BOM_UTF8
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, TypeVar
from uuid import UUID

from ._signatures import origin_and_arguments
from ._typed import Mismatch, NeedsDigits, Number, typed

Delay = float | timedelta
_T = TypeVar("_T")
_LONGEST_MS = 2**63
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def checked(value: _T, kind: type, what: str) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be {kind.__name__}, not {type(value).__name__}")
    if isinstance(value, str):
        value.encode()  # Refuses a lone surrogate.
    return value


def milliseconds(delay: Delay) -> int:
    seconds = delay.total_seconds() if isinstance(delay, timedelta) else delay
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise ValueError(f"a delay must be seconds or a timedelta, and not negative; got {delay!r}")
    return math.ceil(min(round(seconds * 1000, 6), _LONGEST_MS))


def to_unix_ms(when: datetime) -> int:
    """Rounds up, so that nothing happens early."""
    if checked(when, datetime, "a time").utcoffset() is None:
        raise ValueError(f"a time must have a time zone, as `datetime.now(UTC)` has; got {when}")
    return max(-((_EPOCH - when) // _MILLISECOND), 0)


def from_unix_ms(unix_ms: int | None) -> datetime | None:
    return None if unix_ms is None else _EPOCH + unix_ms * _MILLISECOND


def to_bytes(value: object) -> bytes:
    if value is None:
        return b""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    return value.encode() if isinstance(value, str) else to_json(value)


def to_json(value: object) -> bytes:
    return _encoder.encode(value).encode()


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


_encoder = json.JSONEncoder(default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def from_bytes(data: bytes, kind: Any, what: str) -> Any:
    origin, arguments = origin_and_arguments(kind)
    unannotated = arguments[0] if origin is Annotated and arguments else kind
    if unannotated is bytes:
        return data
    try:
        text = data.removeprefix(BOM_UTF8).decode()
    except ValueError as error:
        raise Mismatch(f"{what} is not {'UTF-8 text' if unannotated is str else 'JSON'}: {error}") from None
    return typed(text, kind, what) if unannotated is str else from_json(text, kind, what)


def from_json(text: str, kind: Any, what: str) -> Any:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise Mismatch(f"{what} is not JSON: {error}") from None
    try:
        return typed(value, kind, what)
    except NeedsDigits:
        return typed(json.loads(text, parse_float=Number), kind, what, has_digits=True)
