"""Requests to the origins of `allow_http`. `requests`, `httpx` and `urllib` work too, and follow redirects."""

import json as _json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from componentize_py_types import Err
from jobcell_places import note_place
from wit_world.imports import http as _host

from ._convert import Delay, checked, milliseconds, to_bytes, to_json


@dataclass(frozen=True)
class Response:
    """A whole response. The names of its headers are in lower case."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def header(self, name: str) -> str | None:
        """The first header of that name."""
        return next((value for known, value in self.headers if known == name.lower()), None)

    def text(self) -> str:
        """The body as text."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """The body as JSON."""
        return _json.loads(self.body)


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    json: object = None,
    timeout: Delay | None = None,
) -> Response:
    """Any status is a response. Having none raises `TimeoutError` or `ConnectionError`."""
    fields = {name.lower(): checked(value, str, f"the header {name}") for name, value in (headers or {}).items()}
    if json is not None:
        body = to_json(json)
        fields.setdefault("content-type", "application/json")
    method, url = checked(method, str, "a method"), checked(url, str, "a URL")
    timeout_ms = None if timeout is None else milliseconds(timeout)
    note_place()
    try:
        response = _host.send(method, url, list(fields.items()), to_bytes(body), timeout_ms)
    except Err as error:
        reason = error.value
    else:
        return Response(response.status, response.headers, response.body)
    if isinstance(reason, _host.Error_Failed):
        kind = ConnectionRefusedError if reason.value == "connection refused" else ConnectionError
        raise kind(f"{method} {url}: {reason.value}")
    raise TimeoutError(f"{method} {url}: timed out")
