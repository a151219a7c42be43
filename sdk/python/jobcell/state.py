"""The tenant's key-value state, with `allow_state`. Writes take effect when the job is done, or not at all."""

from collections.abc import Iterator
from typing import TypeVar, overload

from jobcell_places import note_place
from wit_world.imports import state as _host

from ._convert import Delay, checked, from_bytes, milliseconds, to_bytes
from ._pages import paged

_T = TypeVar("_T")


@overload
def get(key: str) -> bytes | None: ...
@overload
def get(key: str, kind: type[_T]) -> _T | None: ...
def get(key: str, kind: type = bytes) -> object:
    """A value, read as a payload of that type is. It sees this attempt's own writes."""
    value = _host.get(_key(key))
    return None if value is None else from_bytes(value, kind, f"the state {key!r}")


@overload
def scan(prefix: str = "", *, after: str | None = None) -> Iterator[tuple[str, bytes]]: ...
@overload
def scan(prefix: str, kind: type[_T], *, after: str | None = None) -> Iterator[tuple[str, _T]]: ...
@overload
def scan(*, kind: type[_T], after: str | None = None) -> Iterator[tuple[str, _T]]: ...
def scan(prefix: str = "", kind: type = bytes, *, after: str | None = None) -> Iterator[tuple[str, object]]:
    """The keys that begin with `prefix` and come after `after`, in order, with their values. Each counts as read."""
    note_place()
    checked(prefix, str, "a prefix")
    first = None if after is None else checked(after, str, "a key")
    entries = paged(lambda last: _host.scan(prefix, last), lambda entry: entry[0], first)
    return ((key, from_bytes(value, kind, f"the state {key!r}")) for key, value in entries)


def set(key: str, value: object, *, expires_in: Delay | None = None) -> None:
    """Stores a value, converted as a result is. Without `expires_in`, it is kept until it is deleted."""
    after_ms = None if expires_in is None else milliseconds(expires_in)
    _host.set(_key(key), to_bytes(value))
    if after_ms is not None:
        _host.expire(key, after_ms)


def delete(key: str) -> None:
    """Removes a value."""
    _host.delete(_key(key))


def add(key: str, amount: int = 1, *, expires_in: Delay | None = None) -> None:
    """Adds to a counter. It reads nothing, so it never conflicts."""
    if abs(checked(amount, int, "an amount")) >= 2**53:
        raise OverflowError("a counter stays below 2**53")
    after_ms = None if expires_in is None else milliseconds(expires_in)
    _host.add(_key(key), amount)
    if after_ms is not None:
        _host.expire(key, after_ms)


def expire(key: str, after: Delay) -> None:
    """Has the key deleted this long after the job is done. A later `set` undoes that, and `add` does not."""
    _host.expire(_key(key), milliseconds(after))


def _key(key: str) -> str:
    note_place()
    return checked(key, str, "a key")
