"""Sends an operation's calls, by blocking or with asyncio."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import httpx

from ._calls import LONGEST_RETRY, Call, Operation, Retries
from ._encode import seconds
from ._errors import JobcellError, refusal
from ._options import Duration

_T = TypeVar("_T")
_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)
_CHUNK_BYTES = 1 << 20

# Each `wait` holds a connection, and must not hold up an enqueue.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class _FileBody(httpx.SyncByteStream, httpx.AsyncByteStream):
    """It has the size that the file had at first, even if that grows."""

    def __init__(self, file: Path) -> None:
        self._file, self.size = file, file.stat().st_size

    def __iter__(self) -> Iterator[bytes]:
        with self._file.open("rb") as file:
            while chunk := file.read(min(_CHUNK_BYTES, self.size - file.tell())):
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._file.open("rb") as file:
            while chunk := await asyncio.to_thread(file.read, min(_CHUNK_BYTES, self.size - file.tell())):
                yield chunk


class _Settings(Generic[_Http]):
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tenant: str | None = None,
        timeout: Duration = 10,
        retry_for: Duration = 30,
        transport: httpx.BaseTransport | httpx.AsyncBaseTransport | None = None,
    ) -> None:
        """`url` and `token` default to JOBCELL_URL and JOBCELL_TOKEN. `tenant` is for the operator's token.

        `timeout` is for a daemon that is silent, and no retry begins later than `retry_for` after the call.
        """
        url = (url or os.environ.get("JOBCELL_URL") or "http://127.0.0.1:7733").strip()
        token = (token or os.environ.get("JOBCELL_TOKEN", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise ValueError("the daemon's URL must begin with http:// or https://")
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("give a token, or set JOBCELL_TOKEN; `jobcell token create` makes one")
        self._timeout, self._retry_for = seconds(timeout), seconds(retry_for)
        headers = {"authorization": f"Bearer {token}"} | ({"jobcell-tenant": tenant} if tenant else {})
        if self._retry_for > LONGEST_RETRY:
            raise ValueError(
                f"`retry_for` can be {LONGEST_RETRY} s at most, since the client's keys do not hold for ever"
            )
        self._settings: dict[str, Any] = {
            "base_url": url,
            "headers": headers,
            "limits": _LIMITS,
            "transport": transport,
        }
        self._opened: tuple[int, _Http] | None = None

    def _own(self, kind: Callable[..., _Http]) -> _Http:
        """After a fork, the parent's connections would give this process the replies of others."""
        if self._opened is None or self._opened[0] != os.getpid():
            self._opened = (os.getpid(), kind(**self._settings))
        return self._opened[1]

    def _request(self, http: httpx.Client | httpx.AsyncClient, call: Call) -> httpx.Request:
        request = http.build_request(
            call.method,
            call.path,
            params=call.query,
            headers=call.headers,
            json=call.json,
            content=None if isinstance(call.body, Path) else call.body,
            timeout=httpx.Timeout(self._timeout, read=self._timeout + call.takes),
        )
        if isinstance(call.body, Path):
            stream = _FileBody(call.body)
            headers = {**request.headers, "content-length": str(stream.size)}
            return httpx.Request(
                call.method, request.url, headers=headers, stream=stream, extensions=request.extensions
            )
        return request


def _value(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise refusal(response) from None


class Blocking(_Settings[httpx.Client]):
    @property
    def _http(self) -> httpx.Client:
        return self._own(httpx.Client)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, operation: Operation[_T]) -> _T:
        try:
            call = next(operation)
            while True:
                try:
                    reply = self._send(call)
                except JobcellError as error:
                    call = operation.throw(error)
                else:
                    call = operation.send(reply)
        except StopIteration as end:
            result: _T = end.value
            return result
        finally:
            operation.close()

    def _send(self, call: Call) -> Any:
        retries = Retries(call, self._retry_for)
        while True:
            try:
                with contextlib.closing(self._http.send(self._request(self._http, call), stream=True)) as response:
                    if response.is_success and call.save_to:
                        with call.save_to.open("wb") as file:
                            return file.writelines(response.iter_bytes())
                    response.read()
                if response.is_success:
                    return _value(response)
                time.sleep(retries.delay_after(response))
            except httpx.TransportError as error:
                time.sleep(retries.delay_after(error))


class Asyncio(_Settings[httpx.AsyncClient]):
    @property
    def _http(self) -> httpx.AsyncClient:
        return self._own(httpx.AsyncClient)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, operation: Operation[_T]) -> _T:
        try:
            call = next(operation)
            while True:
                try:
                    reply = await self._send(call)
                except JobcellError as error:
                    call = operation.throw(error)
                else:
                    call = operation.send(reply)
        except StopIteration as end:
            result: _T = end.value
            return result
        finally:
            operation.close()

    async def _send(self, call: Call) -> Any:
        retries = Retries(call, self._retry_for)
        while True:
            try:
                response = await self._http.send(self._request(self._http, call), stream=True)
                async with contextlib.aclosing(response):
                    if response.is_success and call.save_to:
                        with call.save_to.open("wb") as file:
                            async for chunk in response.aiter_bytes(_CHUNK_BYTES):
                                await asyncio.to_thread(file.write, chunk)
                        return None
                    await response.aread()
                if response.is_success:
                    return _value(response)
                await asyncio.sleep(retries.delay_after(response))
            except httpx.TransportError as error:
                await asyncio.sleep(retries.delay_after(error))
