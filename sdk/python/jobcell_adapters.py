"""Fills the gaps that this build of Python has, and fits some libraries to the sandbox."""

import hashlib
import hmac
import json
import os
import sys
import time
from types import ModuleType
from typing import Any

import jobcell_places
import jobcell_sockets
import jobcell_ssl

_sleep, _expanduser = time.sleep, os.path.expanduser


def install() -> None:
    jobcell_sockets.install()
    sys.modules["ssl"] = jobcell_ssl
    vars(hashlib).setdefault("pbkdf2_hmac", _pbkdf2_hmac)
    vars(time)["sleep"] = _noted_sleep
    vars(os.path)["expanduser"] = _with_home


def _with_home(path: Any) -> Any:
    """Libraries look for their settings in `Path.home()`, which fails where there is no user."""
    path = _expanduser(path)
    return f"/tmp{path[1:]}" if isinstance(path, str) and path.partition("/")[0] == "~" else path


def _noted_sleep(seconds: float, /) -> None:
    jobcell_places.note_place()
    _sleep(seconds)


def _pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
    """RFC 8018. Python's own is a part of OpenSSL."""
    keyed = hmac.new(memoryview(password).tobytes(), digestmod=hash_name)
    length = keyed.digest_size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("the iterations and the key's length must be greater than 0")
    key = b""
    while len(key) < length:
        link, block = memoryview(salt).tobytes() + (len(key) // keyed.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            step = keyed.copy()
            step.update(link)
            link = step.digest()
            block ^= int.from_bytes(link)
        key += block.to_bytes(keyed.digest_size)
    return key[:length]


def replace(module: ModuleType) -> bool:
    """Fills a module whose own code cannot run here, and returns whether it is one."""
    match module.__name__:
        case "truststore":
            vars(module).update(SSLContext=jobcell_ssl.SSLContext, inject_into_ssl=lambda: None)
        case "jiter":
            vars(module).update(from_json=_whole_json)
        case _:
            return False
    return True


def _whole_json(data: bytes, **options: Any) -> Any:
    """openai imports jiter, and uses it only for JSON that is still arriving."""
    if any(options.values()):
        raise NotImplementedError("jiter has native code, which cannot run in a sandbox; parse the whole reply instead")
    return json.loads(data)


def adapt(module: Any) -> None:
    """For each module that has just been imported."""
    match module.__name__:
        case "urllib3.util.wait":
            module.wait_for_socket = lambda *_, write=False, **__: write
        # A connection fails only when the reply is read, which these take for a later failure.
        case "urllib.request":
            _convert(module.AbstractHTTPHandler, "do_open", module.URLError)
        case "httpcore._backends.sync" | "httpcore2._backends.sync":
            _convert(module.SyncStream, "read", module.ConnectError)


def _convert(owner: type, name: str, kind: type[Exception]) -> None:
    method = getattr(owner, name)

    def converting(*given: Any, **named: Any) -> Any:
        try:
            return method(*given, **named)
        except Exception as error:
            cause = next((it for it in (error, error.__cause__) if isinstance(it, ConnectionError)), None)
            if cause is None or isinstance(error, kind):
                raise
            raise kind(cause) from None

    setattr(owner, name, converting)
