import random

import pytest

from agentcli.workspace.folder import replace_file
from agentcli.workspace.objects import FILE, Objects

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
