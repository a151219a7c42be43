"""Reads the author's parameters and annotations.

Source is loaded in every job, and `inspect` and `typing` would take longer than a small job. So plain cases go without.
"""

import functools
import inspect
import typing
from collections.abc import Callable
from types import FunctionType, GenericAlias
from typing import Any


def is_async(function: Callable[..., object]) -> bool:
    if _is_plain(function):
        return bool(function.__code__.co_flags & inspect.CO_COROUTINE)
    return inspect.iscoroutinefunction(function)


@functools.cache
def parameters(function: Callable[..., object]) -> tuple[str, ...]:
    if _is_plain(function):
        code = function.__code__
        if not code.co_kwonlyargcount and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            return code.co_varnames[: code.co_argcount]
    return tuple(inspect.signature(function).parameters)


@functools.cache
def hints(owner: Any) -> dict[str, Any]:
    if _is_plain(owner) and all(map(_is_evaluated, owner.__annotations__.values())):
        return dict(owner.__annotations__)
    return typing.get_type_hints(owner, include_extras=True)


def is_class(hint: Any) -> bool:
    """Such as `int` or `list[int]`."""
    return type(hint.__origin__ if type(hint) is GenericAlias else hint) is type


def origin_and_arguments(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A hint without arguments is its own origin."""
    if is_class(hint):
        return (hint, ()) if type(hint) is type else (hint.__origin__, hint.__args__)
    return typing.get_origin(hint) or hint, typing.get_args(hint)


def _is_plain(function: object) -> bool:
    """A decorator leaves attributes, such as `__wrapped__`."""
    return type(function) is FunctionType and not function.__dict__


def _is_evaluated(hint: Any) -> bool:
    """False for any that may hold a name in quotes."""
    if type(hint) is GenericAlias:
        return all(map(_is_evaluated, hint.__args__))
    return hint is None or isinstance(hint, type)
