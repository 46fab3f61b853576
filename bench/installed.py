"""`run` to its first request with many agents, skills and commands of other programs installed.

BENCH_INSTALLED names a folder whose .claude and .codex are used in place of made-up files.
"""

import os
import re
from pathlib import Path

from bench.stage import stage

ABOUT = "Use it when a task calls for this speciality, and for nothing else. " * 3
BODY = "A line of instructions.\n" * 300


def collection() -> dict[str, str]:
    if folder := os.environ.get("BENCH_INSTALLED"):
        files = (path for path in Path(folder).glob(".c*/**/*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_text() for path in files}
    page = f"---\nname: n{{0}}\ndescription: {ABOUT}\nmodel: sonnet\n---\n{BODY}"
    table = f'name = "t{{0}}"\ndescription = "{ABOUT}"\ndeveloper_instructions = """{BODY}"""'
    kinds = {
        ".claude/agents/{0}.md": (202, page),
        ".claude/skills/s{0}/SKILL.md": (181, page),
        ".claude/commands/c{0}.md": (105, page),
        ".codex/agents/{0}.toml": (172, table),
    }
    return {
        path.format(n): text.format(n) for path, (many, text) in kinds.items() for n in range(many)
    }


async def measure() -> dict[str, float]:
    figures, files = {}, collection()
    for copies in (0, 1, 10):
        async with stage("direct") as place:
            for copy in range(copies):
                for name, text in files.items():
                    path = place.project / re.sub(r"^([^/]+/[^/]+/)", rf"\1v{copy}-", name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(re.sub(r'(?m)^name(: | = ")', rf"\g<0>v{copy}-", text, count=1))
            [first], _ = await place.run("Done.")
            [later], _ = await place.run("Done.")
            size = place.endpoint.requests[-1].size
        label = f"{copies * len(files):,} files"
        figures |= {
            f"{label}: the first launch ever, s": first,
            f"{label}: a later launch, s": later,
            f"{label}: first request, KB": size / 1000,
        }
    return figures
