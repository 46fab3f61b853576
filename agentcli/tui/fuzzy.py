"""Finding names from a few of their letters, quickly enough for each key in a large project."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

MOST = 50


class Index:
    """The names lie in one string, so that the looking is done in C."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = [name for name in names if name.isprintable()]
        lowered = [f"/{name.lower()}" for name in self._names]
        self._text = "\n" + "\n".join(lowered)
        self._starts = [0, *accumulate(len(name) + 1 for name in lowered)]
        self._narrowed: tuple[str, Index] | None = None  # a query, and all that it matched

    def find(self, query: str) -> list[str]:
        """First those whose last part begins with the query, last those with only its letters."""
        if not (query := query.lower()):
            return self._names[:MOST]
        index = self
        if self._narrowed and query.startswith(self._narrowed[0]):
            index = self._narrowed[1]
        exact = re.escape(query)
        letters = "".join(f"[^{letter}\n]*+{letter}" for letter in map(re.escape, query))
        found: dict[str, None] = {}
        last = f"{exact}[^/\n]*+/?$"
        patterns = f"/{last}", last, exact, f"\n{letters}"
        for name in chain.from_iterable(map(index._matching, patterns)):
            found[name] = None
            if len(found) == MOST:
                break
        else:
            self._narrowed = query, Index(found)
        return sorted(found, key=lambda name: name.lower() != query)

    def _matching(self, pattern: str) -> Iterator[str]:
        for match in re.finditer(pattern, self._text, re.MULTILINE):
            yield self._names[bisect_right(self._starts, match.start()) - 1]
