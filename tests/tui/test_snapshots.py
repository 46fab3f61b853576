"""The main screens as text. After a wanted change: UPDATE_SNAPSHOTS=1 pytest tests/tui"""

import os
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.tui.scene import SCREENS, set_scene

CASES = [(name, (80, 24)) for name in SCREENS] + [("chat", (120, 30))]


@pytest.mark.parametrize(("name", "size"), CASES)
async def test_a_screen_looks_as_it_did(chat, project, monkeypatch, name, size):
    monkeypatch.setenv("HOME", str(project.parent))
    file = Path(__file__).with_name("snapshots") / f"{name}-{size[0]}x{size[1]}.txt"
    go_there, settled = SCREENS[name]
    async with chat(size=size) as person:
        await set_scene(person, monkeypatch)
        go_there(person)
        await person.sees(settled)

        def picture():
            return "".join(row.rstrip() + "\n" for row in person.text.split("\n"))

        if os.environ.get("UPDATE_SNAPSHOTS"):
            await person.until(lambda: person.app.pace.painted)
            await person.pilot.pause()
            file.write_text(picture(), "utf-8")
        await person.until(lambda: picture() == file.read_text("utf-8"))
        assert {cell_len(row) for row in person.text.split("\n")} == {size[0]}
