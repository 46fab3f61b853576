import random

import pytest

from agentcli.workspace.folder import replace_file
from agentcli.workspace.objects import FILE, Objects
from agentcli.workspace.snapshots import Snapshots

LARGE = random.Random(0).randbytes(2 * 2**20 + 7)


@pytest.mark.parametrize(
    "now",
    [LARGE + b"x", LARGE[:-1], LARGE[:-1] + b"x", b""],
    ids=["longer", "shorter", "another end", "empty"],
)
def test_a_file_is_replaced_only_if_all_of_it_is_as_it_was(tmp_path, now):
    (file := tmp_path.resolve() / "large").write_bytes(now)
    assert not replace_file(file, LARGE, b"new") and file.read_bytes() == now
    assert replace_file(file, now, b"new") and file.read_bytes() == b"new"


@pytest.mark.parametrize("content", [LARGE, b""], ids=["large", "empty"])
def test_git_reads_back_a_kept_version(tmp_path, content):
    objects = Objects(tmp_path / "objects")
    version = objects.keep(FILE, content)
    assert objects.contents([version]) == {version: content}


def test_a_snapshot_of_several_packs_holds_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr("agentcli.workspace.snapshots.PACK_FILES", 2)
    (top := tmp_path / "top").mkdir()
    snapshots = Snapshots(top, tmp_path / "state", Objects(tmp_path / "objects"))
    empty = snapshots.take()
    for name in "abcde":
        (top / name).write_text(name)
    assert [change.name for change in snapshots.changes(empty, snapshots.take())] == [*"abcde"]
    for name in "abcde":
        (top / name).unlink()
    assert snapshots.take() == empty
