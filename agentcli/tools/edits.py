"""Changes text within a file's bytes, and leaves every other byte as it is."""

import codecs
import re
from difflib import SequenceMatcher, get_close_matches

from agentcli.errors import ToolError

_LINE_END = re.compile(rb"\r?\n")
_MAX_PLACES = 10


def find(data: bytes, old: str) -> list[tuple[int, int]]:
    """Where `old` is, whichever line ends it and the file use."""
    lines = _LINE_END.split(old.removeprefix("\ufeff").encode())
    if lines == [b""]:
        raise ToolError("`old` is empty. Quote the text to replace, or use write_file.")
    pattern = rb"\r?\n".join(map(re.escape, lines))
    return [match.span() for match in re.finditer(pattern, data)]


def overlaps(data: bytes, old: str, place: tuple[int, int]) -> list[tuple[int, int]]:
    """A second match that begins inside the first, as `ab ab` has in `ab ab ab`."""
    start = place[0] + 1 + data.startswith(b"\r\n", place[0])
    nearby = data[start : 2 * place[1] - place[0]]
    return [(start + first, start + last) for first, last in find(nearby, old)[:1]]


def replaced(data: bytes, places: list[tuple[int, int]], new: str) -> bytes:
    if data.startswith(codecs.BOM_UTF8):
        new = new.removeprefix("\ufeff")
    lines = _LINE_END.split(new.encode())
    view = memoryview(data)  # its slices are not copies
    pieces: list[bytes | memoryview] = []
    done = 0
    line_end, ending = -1, b"\n"
    for start, end in places:
        if line_end < start:
            line_end, ending = _ending_at(data, start)
        pieces += [view[done:start], _joined(lines, data[start:end], ending)]
        done = end
    return b"".join([*pieces, view[done:]])


def restyled(before: bytes, content: str) -> bytes:
    """New content with the BOM and line ends of the old, which a model cannot see."""
    after = content.encode()
    if before.count(b"\r\n") * 2 > before.count(b"\n") and b"\r" not in after:
        after = after.replace(b"\n", b"\r\n")
    if before.startswith(codecs.BOM_UTF8):
        after = codecs.BOM_UTF8 + after.removeprefix(codecs.BOM_UTF8)
    return after


def line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1


def ambiguous(name: str, data: bytes, places: list[tuple[int, int]]) -> ToolError:
    lines = ", ".join(str(line_at(data, start)) for start, _ in places[:_MAX_PLACES])
    return ToolError(
        f"`old` occurs {len(places)} times in {name}, at lines {lines}"
        f"{' and more' if len(places) > _MAX_PLACES else ''}. "
        "Add the lines around the one you mean, or set replace_all."
    )


def miss(name: str, data: bytes, old: str) -> ToolError:
    """Say that `old` is not there, and show what is nearest to it."""
    lines = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").split("\n")
    wanted = old.strip("\r\n").splitlines() or [old]
    start = _nearest([_squeezed(line) for line in lines], [_squeezed(line) for line in wanted])
    if start is None:
        return ToolError(f"`old` is not in {name}, nor is anything like it. Read the file again.")
    near = lines[start : start + len(wanted)]
    hint = ""
    if "\ufffd" in old:
        hint = " \ufffd stands for bytes that are not UTF-8: quote only the text beside them."
    elif _squeezed(old) in _squeezed("".join(near)):
        tabs = " The file has tabs here." if any("\t" in line for line in near) else ""
        hint = f" Only the whitespace differs.{tabs}"
    rows = "\n".join(f"{n}\t{line[:300]}" for n, line in enumerate(near[:30], start + 1))
    return ToolError(f"`old` is not in {name}.{hint} The closest text:\n{rows}")


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """The start at which most of the wanted lines fall in place, or else a line that is alike."""
    offsets = {line: offset for offset, line in enumerate(wanted) if line}
    votes: dict[int, int] = {}
    for number, line in enumerate(lines):
        if line in offsets:
            start = max(0, number - offsets[line])
            votes[start] = votes.get(start, 0) + len(line)
    if votes:
        return max(votes, key=votes.__getitem__)
    if not offsets:
        return None
    longest = max(offsets, key=len)
    alike = [line for line in lines if longest in line] or get_close_matches(
        longest[:200], [line for line in lines[:20_000] if len(line) < 400], 1
    )
    return max(0, lines.index(alike[0]) - offsets[longest]) if alike else None


def _ending_at(data: bytes, position: int) -> tuple[int, bytes]:
    """Where the line at `position` ends, and how. A last line takes after the one above."""
    line_end = data.find(b"\n", position)
    sample = line_end if line_end >= 0 else data.rfind(b"\n")
    ending = b"\r\n" if sample > 0 and data[sample - 1] == ord("\r") else b"\n"
    return line_end if line_end >= 0 else len(data), ending


def _joined(lines: list[bytes], old: bytes, ending: bytes) -> bytes:
    endings = [ending] * (len(lines) - 1)
    old_endings = _LINE_END.findall(old)
    if len(set(old_endings)) > 1:  # each line keeps the end of the line that it stands for
        matcher = SequenceMatcher(None, _LINE_END.split(old)[:-1], lines[:-1])
        for _, start, end, new_start, new_end in matcher.get_opcodes():
            kept = old_endings[start:end][: new_end - new_start]
            endings[new_start : new_start + len(kept)] = kept
    return b"".join(line + end for line, end in zip(lines, [*endings, b""], strict=True))
