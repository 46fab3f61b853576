"""Lines that are laid out only when they are looked at, so that length costs nothing."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import overload

from textual.strip import Strip

Lines = Sequence[Strip]

KEPT = 512  # lines; more than any screen shows


class Lazy(Sequence[Strip]):
    def __init__(self, length: int, row: Callable[[int], Strip]) -> None:
        self._numbers, self._row = range(length), lru_cache(KEPT)(row)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Strip: ...
    @overload
    def __getitem__(self, index: slice) -> list[Strip]: ...
    def __getitem__(self, index: int | slice) -> Strip | list[Strip]:
        if isinstance(index, slice):
            return [self._row(number) for number in self._numbers[index]]
        return self._row(self._numbers[index])


def in_parts(heights: Sequence[int], part: Callable[[int], Lines]) -> Lines:
    """Parts of known height, one below the other."""
    starts = [0, *accumulate(heights)]
    part = lru_cache(KEPT)(part)

    def row(number: int) -> Strip:
        index = bisect_right(starts, number) - 1
        return part(index)[number - starts[index]]

    return Lazy(starts[-1], row)


def joined(*parts: Lines) -> Lines:
    if all(isinstance(part, list) for part in parts):
        return [row for part in parts for row in part]
    return in_parts([len(part) for part in parts], parts.__getitem__)
