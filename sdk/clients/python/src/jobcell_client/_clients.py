"""The two clients, which have the same operations."""

from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _batches, _deploy, _enqueue, _jobs, _schedules
from ._calls import Operation
from ._transport import Asyncio, Blocking

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _like(operation: Callable[..., object], method: _T) -> _T:
    """Gives the method the operation's name and docstring. `wraps` would also give it a signature without `self`."""
    for name in ("__name__", "__qualname__", "__doc__"):
        setattr(method, name, getattr(operation, name))
    return method


def _blocking(operation: Callable[_P, Operation[_T]]) -> Callable[Concatenate[Blocking, _P], _T]:
    def method(client: Blocking, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return client._run(operation(*args, **kwargs))

    return _like(operation, method)


def _awaitable(operation: Callable[_P, Operation[_T]]) -> Callable[Concatenate[Asyncio, _P], Coroutine[Any, Any, _T]]:
    async def method(client: Asyncio, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await client._run(operation(*args, **kwargs))

    return _like(operation, method)


class Client(Blocking):
    """Calls a daemon. Make one, and share it between threads."""

    enqueue = _blocking(_enqueue.enqueue)
    enqueue_many = _blocking(_enqueue.enqueue_many)
    job = _blocking(_jobs.job)
    wait = _blocking(_jobs.wait)
    download = _blocking(_jobs.download)
    cancel = _blocking(_jobs.cancel)
    signal = _blocking(_jobs.signal)
    create_batch = _blocking(_batches.create_batch)
    seal_batch = _blocking(_batches.seal_batch)
    batch = _blocking(_batches.batch)
    batch_results = _blocking(_batches.batch_results)
    batch_failures = _blocking(_batches.batch_failures)
    set_schedule = _blocking(_schedules.set_schedule)
    schedules = _blocking(_schedules.schedules)
    run_schedule = _blocking(_schedules.run_schedule)
    pause_schedule = _blocking(_schedules.pause_schedule)
    resume_schedule = _blocking(_schedules.resume_schedule)
    remove_schedule = _blocking(_schedules.remove_schedule)
    deploy = _blocking(_deploy.deploy)


class AsyncClient(Asyncio):
    """Calls a daemon with asyncio. Make one for each event loop."""

    enqueue = _awaitable(_enqueue.enqueue)
    enqueue_many = _awaitable(_enqueue.enqueue_many)
    job = _awaitable(_jobs.job)
    wait = _awaitable(_jobs.wait)
    download = _awaitable(_jobs.download)
    cancel = _awaitable(_jobs.cancel)
    signal = _awaitable(_jobs.signal)
    create_batch = _awaitable(_batches.create_batch)
    seal_batch = _awaitable(_batches.seal_batch)
    batch = _awaitable(_batches.batch)
    batch_results = _awaitable(_batches.batch_results)
    batch_failures = _awaitable(_batches.batch_failures)
    set_schedule = _awaitable(_schedules.set_schedule)
    schedules = _awaitable(_schedules.schedules)
    run_schedule = _awaitable(_schedules.run_schedule)
    pause_schedule = _awaitable(_schedules.pause_schedule)
    resume_schedule = _awaitable(_schedules.resume_schedule)
    remove_schedule = _awaitable(_schedules.remove_schedule)
    deploy = _awaitable(_deploy.deploy)
