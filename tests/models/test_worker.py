import pytest
from msgspec.structs import replace

from agentcli.errors import ModelError
from tests.models.calling import QUICK

KEY = "key-that-must-stay-secret"
NOISE = "import os, sys; print('noise ' * 99_999, file=sys.stderr); key = os.environ['TEST_KEY']\n"


@pytest.mark.parametrize(
    ("crash", "trace"),
    [
        ("raise ImportError(f'broken by {key}')", "Traceback"),
        ("print('broken by', key, file=sys.stderr); os.abort()", "Fatal Python error"),
    ],
)
async def test_a_crash_is_logged_without_keys(
    bench_for, served, tmp_path, monkeypatch, caplog, crash, trace
):
    model = served | {"route": "litellm", "api_key_env": "TEST_KEY"}
    bench = bench_for(replace(QUICK, total=0), m=model)
    (tmp_path / "litellm.py").write_text(NOISE + crash)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.chdir(tmp_path)  # where a core file would go
    with pytest.raises(ModelError) as caught:
        await bench.ask("hi")
    assert trace in caplog.text and "broken by [key hidden]" in caplog.text
    assert KEY not in caplog.text + str(caught.value) and "noise noise" not in caplog.text
