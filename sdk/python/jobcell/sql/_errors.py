"""DB-API's exceptions, chosen by SQLSTATE."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from componentize_py_types import Err
from jobcell_places import note_place

_Parameters = ParamSpec("_Parameters")
_T = TypeVar("_T")


class Warning(Exception):
    """It is never raised."""


class Error(Exception):
    """The base of the others. If it is not caught, the job is retried; after a deadlock, without using an attempt."""

    sqlstate: str | None = None


class InterfaceError(Error):
    """A connection or a cursor was used after it was closed."""


class DatabaseError(Error):
    """The database has refused."""


class DataError(DatabaseError):
    """A value does not fit."""


class OperationalError(DatabaseError):
    """The database is away, has refused the login, or has ended a deadlock."""


class IntegrityError(DatabaseError):
    """A constraint does not hold."""


class InternalError(DatabaseError):
    """The transaction is in no state for that."""


class ProgrammingError(DatabaseError):
    """The statement or its parameters are wrong."""


class NotSupportedError(DatabaseError):
    """The database, or jobcell, cannot do that."""


_CLASSES = {
    DataError: "22",
    OperationalError: "08 28 40 53 54 55 57 58 70",
    IntegrityError: "23",
    InternalError: "24 25 2D 3B",
    ProgrammingError: "07 21 3D 3F 42",
    NotSupportedError: "0A",
}


def call(function: Callable[_Parameters, _T], *arguments: _Parameters.args, **named: _Parameters.kwargs) -> _T:
    note_place()
    try:
        return function(*arguments, **named)
    except Err as refusal:
        reason = refusal.value
    kind = next((kind for kind, starts in _CLASSES.items() if reason.sqlstate[:2] in starts.split()), DatabaseError)
    error = kind(f"{reason.message} (SQLSTATE {reason.sqlstate})")
    error.sqlstate = reason.sqlstate
    raise error
