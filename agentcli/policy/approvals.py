"""Rules saved by "always allow". They live with the user's data, out of a repository's reach."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from agentcli.config.home import data_dir, label
from agentcli.errors import UsageError
from agentcli.policy.rules import Rule, parse_rule


def approvals_file(project: Path) -> Path:
    return data_dir() / "approvals" / f"{label(project)}.jsonl"


def load_approvals(project: Path) -> list[Rule]:
    file = approvals_file(project)
    try:
        lines = file.read_text("utf-8-sig").split("\n")
        return [parse_rule(msgspec.json.decode(line, type=str)) for line in lines if line.strip()]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, msgspec.MsgspecError, UsageError) as error:
        raise UsageError(
            f"The saved approvals in {file} cannot be read: {error}. "
            "Each line is one rule in double quotes. Mend the file or delete it."
        ) from None


def save_approvals(project: Path, rules: Sequence[Rule]) -> None:
    """Appends, so that two sessions in one project do not lose each other's rules."""
    file = approvals_file(project)
    data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with file.open("ab") as lines:
        # The line end comes first, because an editor may have dropped the last one.
        lines.write(b"".join(b"\n" + msgspec.json.encode(str(rule)) for rule in rules))
