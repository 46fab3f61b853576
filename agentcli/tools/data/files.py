"""Which files a pattern stands for, and what each one holds."""

import glob
from enum import Enum, auto
from itertools import islice
from pathlib import Path

from agentcli.errors import ToolError

MAX_FILES = 5000


class Kind(Enum):
    SQLITE = auto()
    PARQUET = auto()
    JSON = auto()
    CSV = auto()


def expand(folder: str, pattern: str) -> list[str]:
    if (literal := Path(folder, pattern)).exists():  # such as `sales [2024].csv`
        return [str(literal)]
    if ".." in Path(pattern).parts:  # it would list folders that the gate has not seen
        raise ToolError("A pattern cannot hold `..` after a wildcard.")
    paths = (Path(folder, name) for name in glob.iglob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    found = sorted(islice(filter(Path.is_file, paths), MAX_FILES + 1))
    if not 0 < len(found) <= MAX_FILES:
        many = f"over {MAX_FILES:,} files" if found else "no file"
        raise ToolError(f"{pattern} matches {many} in {folder}. List the files to check it.")
    return list(map(str, found))


def require_file(path: Path) -> None:
    if not path.is_file():
        fault = "is not a regular file" if path.exists() else "does not exist"
        raise ToolError(f"{path} {fault}. List the files to find the right path.")


def kind_of(path: Path) -> Kind:
    with path.open("rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return Kind.SQLITE
    if start.startswith(b"PAR1"):
        return Kind.PARQUET
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ToolError(f"{path.name} is a spreadsheet or an archive. Save its data as CSV first.")
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    return Kind.JSON if ending in (".json", ".jsonl", ".ndjson") else Kind.CSV
