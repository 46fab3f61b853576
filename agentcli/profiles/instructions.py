"""The standing instructions of the user and the project: AGENTS.md, or else CLAUDE.md."""

from pathlib import Path

from agentcli.config import places
from agentcli.config.files import read_text
from agentcli.config.home import config_dir, project_root
from agentcli.config.trust import held_back
from agentcli.errors import UsageError

MAX_CHARACTERS = 200_000  # about 50,000 tokens, paid for in every request of every run


def project_instructions(folder: Path) -> str:
    """The user's file, then each folder's from the root down, so that the nearest comes last."""
    root, held = project_root(folder), held_back(folder).files
    titles = dict.fromkeys(places.instruction_file(config_dir()), "The user's own instructions")
    for path in places.instruction_files(folder):
        if path not in held:
            titles.setdefault(path, f"Instructions from {path.relative_to(root)}")
    texts = {path: text for path in titles if (text := read_text(path).strip())}
    if (size := sum(map(len, texts.values()))) > MAX_CHARACTERS:
        longest = max(texts, key=lambda path: len(texts[path]))
        raise UsageError(
            f"The instruction files come to {size:,} characters, over the limit of "
            f"{MAX_CHARACTERS:,}. Shorten {longest}, and have it point to files for the detail."
        )
    return "\n\n".join(f"# {titles[path]}\n\n{text}" for path, text in texts.items())
