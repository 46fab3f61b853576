import io
from base64 import b64decode

from PIL import Image, ImageGrab

from agentcli.tui.fuzzy import Index


async def test_keys_in_one_burst_keep_their_order(chat, endpoint):
    endpoint.script("ab", "Hello.")
    async with chat() as person:
        person.press(*"axx", "backspace", "backspace", "c", "left", "b", "end", "ctrl+j", "d")
        person.press("\\", "enter", "e", "enter", *"next")
        await person.sees("Hello.", "› next")
    assert endpoint.requests[0].last == "abc\nd\ne"


async def test_history_outlives_the_session_and_keeps_the_draft(chat, endpoint, home):
    endpoint.script("first", then="Fine.")
    async with chat() as person:
        person.say("first\nin two lines")
        person.say("/mode agent")
        person.say("use KEY=sk-ant-" + "a" * 30)
        await person.sees("The mode is", "KEY=")
    assert (home / "history.jsonl").stat().st_mode & 0o077 == 0
    async with chat() as person:
        composer = person.app.composer
        person.press(*"draft", "up", "up")
        await person.until(lambda: composer.text == "first\nin two lines")
        person.press("down", "down")
        await person.until(lambda: composer.text == "draft")


async def test_a_paste_with_control_codes_is_sent_intact_and_never_drawn(chat, endpoint):
    endpoint.script("why", "Colours.")
    async with chat() as person:
        person.press(*"why")
        person.paste("\x1b[31mred\r\nnext")
        await person.sees("why[paste 1: 2 lines]")
        person.press("enter")
        assert "\x1b" not in await person.sees("Colours.")
    assert endpoint.requests[0].last == "why\x1b[31mred\nnext"


async def test_files_are_completed_and_history_is_searched(chat, endpoint, project):
    (project / "shop").mkdir()
    (project / "shop" / "cart total.py").write_text("TOTAL = 41\n")
    endpoint.script("read", "Read.")
    async with chat() as person:
        await person.sees("agent · big")
        person.press(*"read @sctot")
        await person.sees("› shop/cart total.py")
        person.press("enter", *"please", "enter")
        await person.sees('› read @"shop/cart total.py" please', "attached shop/cart", "Read.")
        person.press("ctrl+r", *"PLEASE re", "enter")
        await person.until(lambda: person.app.composer.text.startswith("read @"))
    assert "TOTAL = 41" in endpoint.requests[0].history


def test_a_files_own_name_ranks_first_and_narrowing_loses_nothing():
    index = Index(["cart/a.py", "c/a/r/t.py", "src/Cart.py", "x[1]^.py", "other.py"])
    assert index.find("car") == ["src/Cart.py", "cart/a.py", "c/a/r/t.py"]
    assert index.find("carta") == ["cart/a.py"]
    assert index.find("oth") == ["other.py"]
    assert index.find("[]^") == ["x[1]^.py"]


async def test_a_shell_command_runs_unasked_and_esc_ends_it(chat, endpoint):
    endpoint.script("so?", "Seen.")
    async with chat() as person:
        person.say("!echo $((6 * 7))")
        await person.sees("▸ bash", "│ 42")
        person.say("!echo be''gun; sleep 60")
        await person.sees("│ begun")
        person.press("escape")
        await person.sees("stopped")
        person.say("so?")
        assert "The user ran" not in await person.sees("Seen.")
    assert "42" in endpoint.requests[0].history


async def test_images_come_from_a_dropped_file_and_the_clipboard(
    chat, configure, endpoint, tmp_path, monkeypatch
):
    configure(models={"big": {"sees_images": True}})
    Image.new("RGB", (4000, 10)).save(file := tmp_path / "my shot.png")
    (tmp_path / "bad.png").write_text("not a picture")
    monkeypatch.setattr(ImageGrab, "grabclipboard", lambda: Image.new("P", (5, 5)))
    endpoint.script("[image 1]", "Two pictures.")
    async with chat() as person:
        person.paste(str(tmp_path / "bad.png"))
        await person.sees("cannot be read")
        person.paste(str(file).replace(" ", "\\ "))
        person.press("ctrl+v", "enter")
        await person.sees("› [image 1] [image 2]", "Two pictures.")
    parts = endpoint.requests[0].messages[-1]["content"]
    urls = [part["image_url"]["url"] for part in parts if "image_url" in part]
    sizes = [Image.open(io.BytesIO(b64decode(url.partition(",")[2]))).size for url in urls]
    assert sizes == [(2000, 5), (5, 5)]
