"""The worker process: load one engine, then answer calls until agentcli is gone."""

import asyncio
import faulthandler
import gc
import os
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable

from agentcli.models import channel
from agentcli.models.model import Model
from agentcli.models.route import UNUSABLE, Json, Receive, RouteError

Stream = Callable[[Model, str | None, Json, Receive], Awaitable[None]]

_MERGE_SECONDS = 0.02  # at least, between one batch of a reply's chunks and the next

# Read as the libraries are imported. Without these, litellm loads any .env and fetches its
# tables, and the hub's client reports on its use.
_ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def main(descriptor: str, engine: str, name: str = "") -> None:
    # Native code can hold the interpreter for minutes, so the watch is kept outside it: when
    # agentcli dies, however it dies, our standard input closes and this ends the process group.
    watch = subprocess.Popen(["/bin/sh", "-c", f"read _; kill -s KILL -- -{os.getpid()}"])
    link = socket.socket(fileno=int(descriptor))
    link.set_inheritable(False)
    lock = threading.Lock()

    def send(frame: channel.Frame) -> None:
        with lock:  # downloads report from several threads
            link.sendall(channel.pack(frame))

    faulthandler.enable()  # agentcli logs our standard error if we die
    os.environ.update(_ENVIRONMENT)
    gc.disable()  # collecting during the imports would only slow them
    try:
        stream = _load(engine, name, lambda text: send(channel.Progress(text)))
    except RouteError as error:
        send(channel.Unusable(error.detail))
    except Exception as error:
        traceback.print_exc()
        send(channel.Unusable(f"The {engine} worker cannot start ({error!r}): reinstall agentcli."))
    else:
        gc.freeze()
        gc.set_threshold(20_000)  # a history makes thousands of objects that die with the call
        gc.enable()
        send(channel.Ready())
        asyncio.run(_serve(link, stream))
    watch.wait()


def _load(engine: str, name: str, tell: Callable[[str], None]) -> Stream:
    if engine == "local":
        from agentcli.models.local import Local

        return Local(name, tell).stream
    from agentcli.models import hosted

    return hosted.stream


async def _serve(link: socket.socket, stream: Stream) -> None:
    reader, writer = await asyncio.open_connection(sock=link, limit=2**20)
    answers: dict[int, asyncio.Task[None]] = {}

    async def answer(call: channel.Call) -> None:
        try:
            await _answer(call, stream, lambda frame: writer.write(channel.pack(frame)))
        finally:
            answers.pop(call.id, None)

    async with asyncio.TaskGroup() as group:
        while frame := await channel.read(reader):
            if isinstance(frame, channel.Call):
                answers[frame.id] = group.create_task(answer(frame))
            elif isinstance(frame, channel.Cancel) and frame.id in answers:
                answers.pop(frame.id).cancel()


async def _answer(
    call: channel.Call, stream: Stream, send: Callable[[channel.Frame], None]
) -> None:
    held: list[Json] = []
    timer: asyncio.TimerHandle | None = None
    loop = asyncio.get_running_loop()
    flushed = loop.time()

    def flush() -> None:
        nonlocal timer, flushed
        if timer:
            timer.cancel()
            timer, flushed = None, loop.time()
            send(channel.Chunks(call.id, held))
            held.clear()

    def receive(chunks: list[Json]) -> None:
        nonlocal timer
        held.extend(chunks)
        timer = timer or loop.call_at(flushed + _MERGE_SECONDS, flush)

    ended = channel.Ended(call.id)
    try:
        await stream(call.model, call.key, call.body, receive)
    except RouteError as error:
        ended.error = (error.status, error.detail, error.retry_after)
    except Exception as error:
        ended.error = (UNUSABLE, f"{call.model.name} failed ({error!r}): use another model.", None)
    flush()
    send(ended)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # no thread of a library may keep a broken worker alive
