"""Between the protocol's content and ours: prompts coming in, text and diffs going out."""

import base64
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from agentcli.errors import UsageError
from agentcli.messages import Image
from agentcli.text import plain
from agentcli.tools.images import image_of

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)

MAX_PROMPT_CHARACTERS = 10_000_000
MAX_IMAGES = 20

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def read_prompt(blocks: Sequence[Block]) -> tuple[str, str, list[Image]]:
    """What the person wrote, the text of the files that the editor sent along, and the images."""
    words, files, images = [], [], []
    for block in blocks:
        match block:
            case schema.TextContentBlock(text=text):
                words.append(text)
            case schema.ImageContentBlock(data=data):
                images.append(_image("The attachment", data))
            case schema.ResourceContentBlock(uri=uri):
                # As a mention, the file is read through the gate like any other.
                words.append(f' @"{_name(uri)}" ' if uri.startswith("file:") else f" {uri} ")
            case schema.EmbeddedResourceContentBlock(resource=resource):
                name = _name(resource.uri)
                words.append(f" {name} ")
                if isinstance(resource, schema.BlobResourceContents):
                    images.append(_image(name, resource.blob))
                else:  # the editor's text, which may not be saved yet
                    part = urlsplit(resource.uri).fragment
                    where = f"{name} ({part})" if part else name
                    files.append(f"From {where}:\n<file>\n{resource.text}\n</file>")
            case _:
                raise UsageError("agentcli takes text, files and images, and no audio.")
    text, quoted = "".join(words).strip(), "\n\n".join(files)
    if len(text) + len(quoted) > MAX_PROMPT_CHARACTERS or len(images) > MAX_IMAGES:
        raise UsageError(
            f"A prompt holds {MAX_PROMPT_CHARACTERS:,} characters and {MAX_IMAGES} images at most. "
            "Name the files instead."
        )
    if not (text or images):
        raise UsageError("The message is empty.")
    return text or "Look at the attached image.", quoted, images


def shown(text: str) -> schema.ContentToolCallContent:
    """Editors draw text as Markdown, so outside text goes in a fence that it cannot close."""
    text = plain(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    block = schema.TextContentBlock(text=f"{fence}\n{text}\n{fence}")
    return schema.ContentToolCallContent(content=block)


def hunks(diff: str, folder: Path) -> Iterator[tuple[schema.FileEditToolCallContent, int]]:
    """Each hunk of a unified diff as text before and after, with the line where it starts."""
    lines, source, name = iter(diff.split("\n")), "", ""
    for line in lines:
        if line.startswith("--- "):
            source = line[4:]
        elif line.startswith("+++ "):
            name = (source if line == "+++ /dev/null" else line[4:])[2:].rstrip("\t")
        elif head := _HUNK.match(line):
            old: list[str] = []
            new: list[str] = []
            # Counted, since a removed line may itself start with dashes.
            while len(old) < int(head[1] or 1) or len(new) < int(head[3] or 1):
                if (row := next(lines, None)) is None:
                    break
                if row[:1] in (" ", "-"):
                    old.append(f"{row[1:]}\n")
                if row[:1] in (" ", "+"):
                    new.append(f"{row[1:]}\n")
            before = None if source == "/dev/null" else "".join(old)
            change = schema.FileEditToolCallContent(
                path=str(folder / name), old_text=before, new_text="".join(new)
            )
            yield change, max(int(head[2]), 1)


def _name(uri: str) -> str:
    return unquote(urlsplit(uri).path) if uri.startswith("file:") else uri


def _image(name: str, data: str) -> Image:
    try:
        image = image_of(name, base64.b64decode(data))
    except ValueError:
        image = None
    if image is None:
        raise UsageError(f"{name} is neither text nor a PNG, JPEG, GIF or WebP image.")
    return image
