"""Turns what JSON gave into the type that an annotation names."""

import dataclasses
import enum
import functools
import types
import typing
from collections import abc, deque
from datetime import date, time
from decimal import Decimal
from typing import Any, Literal, TypeVar
from uuid import UUID

from ._signatures import hints, is_class, origin_and_arguments

_LISTS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    **{kind: kind for kind in (frozenset, deque, tuple)},
}
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_AS_IN_JSON = (str, int, float, bool)
_UNIONS = (typing.Union, types.UnionType)
_WRAPPERS = (
    typing.Annotated,
    typing.Final,
    typing.Required,
    typing.NotRequired,
    getattr(typing, "ReadOnly", typing.Final),
)


class Mismatch(ValueError):
    """Some bytes are not of the type that was asked for."""


class NeedsDigits(Exception):
    """A `Decimal` is to be read from a number that has become a float. Parse the JSON again, with `Number`."""


class Number(float):
    """One with a fraction or an exponent, and the digits that it was written with."""

    def __init__(self, digits: str) -> None:
        self.digits = digits


def typed(value: Any, kind: Any, where: str, has_digits: bool = False) -> Any:
    """`has_digits` says that `value` may hold a `Number`."""
    if type(value) is kind and kind in _AS_IN_JSON:
        return value
    kind = _resolved(kind)
    origin, arguments = origin_and_arguments(kind)
    inner = functools.partial(typed, has_digits=has_digits)
    if kind in (Any, object):
        return _without_digits(value) if has_digits else value
    elif origin in (str, int, float, bool, types.NoneType):
        if type(value) is kind or (kind is float and type(value) in (int, Number)):
            return _without_digits(value)
    elif origin in _UNIONS:
        return _first_that_fits(value, arguments, where, inner)
    elif origin is Literal or _is(origin, enum.Enum):
        for choice in arguments or origin:
            if _is_same(value, choice.value if isinstance(choice, enum.Enum) else choice):
                return choice
        if origin is not Literal and not isinstance(value, bool | float):
            return _parsed(origin, value, kind, where)  # Flags, and what `_missing_` takes.
    elif origin in _LISTS:
        is_fixed = origin is tuple and kind not in (tuple, typing.Tuple) and ... not in arguments  # noqa: UP006
        if isinstance(value, list) and (not is_fixed or len(value) == len(arguments)):
            kinds = arguments if is_fixed else (arguments or (Any,))[:1] * len(value)
            return _LISTS[origin](inner(item, kinds[index], f"{where}[{index}]") for index, item in enumerate(value))
    elif origin in _DICTS:
        key_kind, item_kind = arguments or (Any, Any)
        if isinstance(value, dict) and key_kind in (str, Any) and item_kind in (Any, object) and not has_digits:
            return value
        if isinstance(value, dict):
            return {_key(key, key_kind, where): inner(item, item_kind, f"{where}.{key}") for key, item in value.items()}
    elif (fields := _fields(kind)) is not None:
        if isinstance(value, list) and _is(origin, tuple) and len(value) <= len(fields):
            value = dict(zip(fields, value, strict=False))
        if isinstance(value, dict):
            # Fields that the type does not have are ignored, so that a producer can be upgraded first.
            if missing := sorted(name for name, (_, is_needed) in fields.items() if is_needed and name not in value):
                raise Mismatch(f"{where} lacks {', '.join(missing)}")
            given = ((name, hint) for name, (hint, _) in fields.items() if name in value)
            return origin(**{name: inner(value[name], hint, f"{where}.{name}") for name, hint in given})
    elif _is(origin, Decimal):
        if type(value) is float:
            raise NeedsDigits
        if type(value) in (str, int, Number):
            return _parsed(origin, getattr(value, "digits", value), kind, where)
    elif _is(origin, date | time | UUID):
        if isinstance(value, str):
            return _parsed(getattr(origin, "fromisoformat", origin), value, kind, where)
    else:
        # The handler's fault and not the payload's, so the job is not abandoned.
        raise TypeError(f"{where} is annotated as {kind}, which cannot be read from JSON")
    raise _mismatch(value, kind, where)


def _resolved(kind: Any) -> Any:
    """Without what changes nothing about a value: aliases, `NewType`, `Annotated` and the like."""
    if is_class(kind):
        return kind
    origin = typing.get_origin(kind)
    if origin in _WRAPPERS:
        return _resolved(typing.get_args(kind)[0])
    if isinstance(kind, TypeVar):
        return _resolved(kind.__bound__ or (typing.Union[kind.__constraints__] if kind.__constraints__ else Any))  # noqa: UP007
    if isinstance(kind, dataclasses.InitVar):
        return _resolved(kind.type)
    if plain := getattr(kind, "__supertype__", None) or getattr(kind, "__value__", None):
        return _resolved(_filled(plain, kind))
    return {None: types.NoneType, typing.LiteralString: str}.get(kind, kind) if origin is None else kind


def _filled(hint: Any, generic: Any) -> Any:
    """With the arguments of `generic`, as in `Page[int]`, in place of its type variables."""
    variables = getattr(typing.get_origin(generic), "__parameters__", ())
    given = dict(zip(variables, typing.get_args(generic), strict=False))
    if isinstance(hint, TypeVar):
        return given.get(hint, hint)
    own = getattr(hint, "__parameters__", ()) if given and typing.get_origin(hint) else ()
    return hint[tuple(given.get(it, it) for it in own)] if own else hint


@functools.cache
def _fields(kind: Any) -> dict[str, tuple[Any, bool]] | None:
    """Each field's type, and whether it must be given. `None` for a type that is no record."""
    origin, _ = origin_and_arguments(kind)
    if typing.is_typeddict(origin):
        # Under `from __future__ import annotations`, the class itself does not see these.
        marks = {name: typing.get_origin(hint) for name, hint in hints(origin).items()}
        by_class = {name: name in origin.__required_keys__ for name in marks}
        needed = {
            name: it is typing.Required or (it is not typing.NotRequired and by_class[name])
            for name, it in marks.items()
        }
    elif dataclasses.is_dataclass(origin):
        fields = [
            it for it in origin.__dataclass_fields__.values() if it.init and not _is_class_variable(origin, it.name)
        ]
        needed = {it.name: it.default is it.default_factory is dataclasses.MISSING for it in fields}
    elif _is(origin, tuple) and hasattr(origin, "_fields"):
        needed = {name: name not in origin._field_defaults for name in origin._fields}
    else:
        return None
    known = dict(hints(origin))
    for generic in (*(it for base in reversed(origin.__mro__) for it in vars(base).get("__orig_bases__", ())), kind):
        known = {name: _filled(hint, generic) for name, hint in known.items()}
    return {name: (known.get(name, Any), is_needed) for name, is_needed in needed.items()}


def _is_class_variable(owner: Any, name: str) -> bool:
    hint = hints(owner)[name]
    return typing.ClassVar in (hint, typing.get_origin(hint))


def _first_that_fits(value: Any, kinds: tuple[Any, ...], where: str, inner: Any) -> Any:
    """Of several records, those that know the most of the fields are tried first."""

    def unknown_fields(kind: Any) -> int:
        fields = _fields(_resolved(kind)) if isinstance(value, dict) else None
        return 0 if fields is None else len(value.keys() - fields.keys())

    records = iter(sorted((it for it in kinds if _fields(_resolved(it)) is not None), key=unknown_fields))
    reasons = []
    for kind in (it if _fields(_resolved(it)) is None else next(records) for it in kinds):
        try:
            return inner(value, kind, where)
        except Mismatch as mismatch:
            reasons.append(mismatch)
    raise reasons[0]


def _key(key: str, kind: Any, where: str) -> Any:
    """JSON has only strings for keys."""
    is_number = key.removeprefix("-").isdecimal() and key.isascii()
    try:
        return typed(key, kind, f"a key of {where}")
    except Mismatch:
        if not is_number:
            raise
    return typed(int(key), kind, f"a key of {where}")


def _parsed(parse: Any, value: Any, kind: Any, where: str) -> Any:
    try:
        return parse(value)
    except (ValueError, ArithmeticError):
        raise _mismatch(value, kind, where) from None


def _without_digits(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_digits(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_digits(item) for key, item in value.items()}
    return float(value) if isinstance(value, Number) else value


def _is(kind: Any, base: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)


def _is_same(value: Any, other: Any) -> bool:
    """To Python, `True == 1`."""
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)


def _mismatch(value: Any, kind: Any, where: str) -> Mismatch:
    return Mismatch(f"{where} should be {kind.__name__ if isinstance(kind, type) else kind}, not {value!r:.80}")
