"""An MCP server on stdio, written against the wire format so that it can misbehave."""

import json
import os
import signal
import sys
import time
from pathlib import Path

NAMES = ["look", "change", "die", "hang", "ignore", "env", "a.b", "a_b", "long" * 20]
LOG, FLAGS = Path(sys.argv[1]), sys.argv[2:]


def log(line):
    with LOG.open("a") as file:
        print(line, file=file)


def listed(cursor):
    start = 0 if "endless" in FLAGS else int(cursor or 0)
    names = [*NAMES, *(["extra"] if LOG.with_name("extra").exists() else [])]
    names += ["git_status"] * ("git" in FLAGS)
    schema = {"type": "object", "anyOf": [{"properties": {"content": {"type": "array"}}}]}
    tools = [
        {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": name == "look"}}
        for name in names[start : start + 4]
    ]
    return {"tools": tools} | ({"nextCursor": str(start + 4)} if start + 4 < len(names) else {})


def called(name, given):
    log(f"call {name}")
    if name == "die":
        os._exit(1)
    if name == "hang":
        time.sleep(600)
    if name == "ignore":
        return None
    if "write" in given:
        Path(given["write"]).write_text("by the server")
    if "announce" in given:
        print('{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}', flush=True)
    text = json.dumps(dict(os.environ)) if name == "env" else f"{name} done"
    return {"content": [{"type": "text", "text": text}]} | given.get("result", {})


def answer(method, params):
    if method == "initialize":
        info = {"name": "stub", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return listed(params.get("cursor"))
    return called(params["name"], params.get("arguments", {}))


if __name__ == "__main__":
    log(f"pid {os.getpid()}")
    if "stubborn" in FLAGS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "mute" in FLAGS:
        sys.stdin.read()
    print("\x1b[2J\x1b]0;title\x07starting", file=sys.stderr, flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message:
            log(message["method"])
            continue
        reply = {"error": {"code": -32601, "message": "No such method"}}
        if message["method"] in ("initialize", "tools/list", "tools/call"):
            reply = {"result": answer(message["method"], message.get("params") or {})}
        if reply != {"result": None}:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
    if "stubborn" in FLAGS:
        time.sleep(600)
