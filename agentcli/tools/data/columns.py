"""Gives a column of text a type, if all of its values have one reading. Otherwise it says why."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from agentcli.tools.data.database import Database, name, text, texts

SAMPLE_VALUES = 500
MAX_SCALE = 6  # with more places, products of decimals would overflow

_ABSENT = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "-", r"\N")
_TIME = r"[T ]\d\d?:\d\d(:\d\d(\.\d+)?)?"
_ISO = r"\d{4}[-/]\d\d?[-/]\d\d?"
_SLASHED = r"\d\d?[-/.]\d\d?[-/.]\d{4}"
_WORDED = r"\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
_WORDED_FORMS = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_FIGURE = re.compile(r"(?!0\d+$)[^\w\s]{0,2} ?\d[\d\s.,'’/:-]*([^\w\s]{0,2}| ?[AP]M)")


class _Reading(Struct, frozen=True):
    meaning: str
    pattern: str
    value: str  # SQL, with {} for the text
    point: str = ""  # of a number


def _number(point: str, group: str) -> _Reading:
    # A leading zero marks a code, such as a postcode, and so do more digits than BIGINT holds.
    groups = f"{group}\u00a0\u202f’"
    whole = rf"(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{groups}]\d{{3}}){{1,5}})"
    size = rf"({whole}([{point}]\d+)?|[{point}]\d+)"
    pattern = rf"[-+−]?{size}([eE][-+]?\d\d?\d?)?|\({whole}[{point}]\d+\)"  # (1.50) is a loss
    value = f"translate({{}}, '{point}−({groups})', '.--')"
    return _Reading(f"numbers with a decimal {point!r}", pattern, value, point)


def _date(meaning: str, form: str) -> _Reading:
    return _Reading(meaning, _SLASHED, f"try_strptime(translate({{}}, '-.', '//'), '{form}')::DATE")


_READINGS = (
    _number(".", ","),
    _number(",", "."),
    _Reading("dates", _ISO, "TRY_CAST({} AS DATE)"),
    _Reading("times", f"{_ISO}({_TIME})?", "TRY_CAST({} AS TIMESTAMP)"),
    _Reading("times", rf"{_ISO}{_TIME} ?(Z|[-+]\d\d(:?\d\d)?)", "TRY_CAST({} AS TIMESTAMPTZ)"),
    _date("dates with the day first", "%d/%m/%Y"),
    _date("dates with the month first", "%m/%d/%Y"),
    _Reading("dates", _WORDED, f"try_strptime({{}}, {texts(_WORDED_FORMS)})::DATE"),
    _Reading("true or false", "(?i:true|false)", "TRY_CAST({} AS BOOLEAN)"),
)


def typed(
    database: Database, table: str, label: str, columns: Sequence[str], points: bool = True
) -> str:
    """A SELECT of the whole table, with those of `columns` converted that can be.

    `points` says that 1.234 is no thousand, as in a file whose cells are parted by commas.
    """
    cells = [f"{_Column(database, table, label, c, points).cell()} AS {name(c)}" for c in columns]
    return f"SELECT * {'REPLACE (' + ', '.join(cells) + ')' if cells else ''} FROM {table}"


def note_doubts(database: Database, table: str, label: str) -> None:
    """For a format that has its own types: point out what would silently be compared as text."""
    for column, kind, *_ in database.run(f"DESCRIBE {table}"):
        each = _Column(database, table, label, str(column), points=True)
        if kind == "JSON":
            each.left("holds values of several types")
        elif kind == "VARCHAR":
            each.note_figures()


class _Column:
    def __init__(
        self, database: Database, table: str, label: str, column: str, points: bool
    ) -> None:
        self._points = points
        self._database, self._label = database, f"{label}: {name(column)}"
        self._table, self._text = table, f"nullif({name(column)}, '')"
        self._present = f"CASE WHEN {self._text} NOT IN {texts(_ABSENT)} THEN {name(column)} END"

    def cell(self) -> str:
        sample = self._values("v", "true", SAMPLE_VALUES)
        likely = [r for r in _READINGS if _most(re.compile(r.pattern), sample)]
        misfits = {reading: self._values("v", f"NOT {_fits(reading)}") for reading in likely}
        fitting = [reading for reading in likely if not misfits[reading]]
        if not fitting:
            value = misfits[likely[0]][0][:40] if likely else ""
            if value.isdigit() and likely[0].point:
                self._database.notes.append(f"{self._label} is text, for codes such as {value}.")
            elif value:
                self.left(f"holds {likely[0].meaning}, but also {value!r}")
            else:
                self.note_figures()
            return self._text
        reading, *others = fitting
        if others and (doubt := self._doubt(reading, others[0])):
            self.left(f"has values such as {doubt!r}: {reading.meaning}, or {others[0].meaning}")
            return self._text
        marks = f"SELECT DISTINCT {self._text} FROM {self._table} WHERE {self._text} IN "
        if absent := sorted(str(row[0]) for row in self._database.run(marks + texts(_ABSENT))):
            self._database.notes.append(f"{self._label} has {', '.join(absent)}, read as NULL.")
        value = reading.value.format(self._present)
        return f"{value}::{self._number_type(reading)}" if reading.point else value

    def note_figures(self) -> None:
        sample = self._values("v", "true", SAMPLE_VALUES)
        if _most(_FIGURE, sample) or _most(re.compile(_WORDED), sample):
            self.left(f"has values such as {sample[0][:40]!r}")

    def _doubt(self, one: _Reading, other: _Reading) -> str:
        """A value that the two readings take differently."""
        first, second = one.value.format("v"), other.value.format("v")
        differing = self._values("v", f"{first} != {second}")
        if differing and one.point and self._points and "." in differing[0]:
            return ""
        return differing[0] if differing else ""

    def _number_type(self, reading: _Reading) -> str:
        places = f"length(split_part({reading.value.format('v')}, '.', 2))"
        [scale] = self._values(f"max(if(v ILIKE '%e%', 99, {places}))", "true")
        return "DOUBLE" if scale > MAX_SCALE else f"DECIMAL(38, {scale})" if scale else "BIGINT"

    def _values(self, what: str, where: str, most: int = 1) -> list[Any]:
        rows = self._database.run(
            f"SELECT {what} FROM (SELECT {self._present} AS v FROM {self._table}) "
            f"WHERE v IS NOT NULL AND {where} LIMIT {most}"
        )
        return [row[0] for row in rows]

    def left(self, why: str) -> None:
        self._database.notes.append(
            f"{self._label} {why}. It is left as text: convert it before you compare, sort or add."
        )


def _fits(reading: _Reading) -> str:
    matches = f"regexp_full_match(v, {text(reading.pattern)})"
    return matches if reading.point else f"({matches} AND {reading.value.format('v')} IS NOT NULL)"


def _most(pattern: re.Pattern[str], sample: list[str]) -> bool:
    return bool(sample) and 2 * sum(bool(pattern.fullmatch(v)) for v in sample) >= len(sample)
