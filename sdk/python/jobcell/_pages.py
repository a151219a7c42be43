"""Reads a list that the host gives a page at a time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def paged(page_after: Callable[[str | None], list[_T]], name: Callable[[_T], str], after: str | None) -> Iterator[_T]:
    while page := page_after(after):
        after = name(page[-1])
        yield from page
