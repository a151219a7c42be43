"""Checks the requests of the webhook handler, as Standard Webhooks says."""

import base64
import hmac
import json
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from ._errors import InvalidSignature
from ._models import parse

_TOLERANCE_SECONDS = 300


class _Headers(Protocol):
    def items(self) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class WebhookJob:
    id: str
    """The same in every attempt."""
    type: str
    tenant: str
    attempt: int
    timestamp: datetime | None = None
    """When it was enqueued."""
    data: Any = None
    """Its payload: the value if that is JSON, or else the text, or else the bytes."""


def verify_webhook(secret: str, headers: _Headers, body: bytes) -> WebhookJob:
    """The job of a request, or `InvalidSignature`. `body` is the request's bytes, before any parsing."""
    found = {name.lower(): value for name, value in headers.items()}
    message_id, timestamp, signatures = (found.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    expected = sign(secret, message_id, timestamp, body).encode()
    if not any(hmac.compare_digest(expected, given.encode(errors="replace")) for given in signatures.split()):
        raise InvalidSignature("the request has no signature that matches the secret")
    if not timestamp.isdecimal() or abs(time.time() - int(timestamp)) > _TOLERANCE_SECONDS:
        raise InvalidSignature("the request's time is over five minutes from this machine's")
    return parse(WebhookJob, json.loads(body))


def sign(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    if not key:
        raise ValueError("the webhook secret is empty; give the one that `jobcell deploy --webhook` has printed")
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode(errors="replace") + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"
