"""What each provider's documentation says that it refuses. A rule raises Refused."""

import hashlib
import json
import re

from tests.endpoint import fault_in

ANY_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="  # Gemini's, for another's call
GEMINI_KEYWORDS = {"type", "description", "enum", "items", "properties", "required", "nullable"}
GEMINI_KEYWORDS |= {"anyOf", "format", "default", "title", "minimum", "maximum", "pattern"}


class Refused(Exception):
    pass


def require(holds, words):
    if not holds:
        raise Refused(words)


def check_tool(name, schema):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"bad tool name {name}")
    require(schema.get("type") == "object", f"{name}: the schema must be an object")
    require(not {"anyOf", "oneOf", "allOf"} & set(schema), f"{name}: a choice at the top")
    for part in schemas_in(schema):
        require(part.get("type") != "array" or "items" in part, f"{name}: an array without items")
        require(set(part.get("required", ())) <= set(part.get("properties", ())), name)


def schemas_in(schema):
    yield schema
    for inner in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        yield from schemas_in(inner)


def claude_blocks(body):
    """Each block with a digest of all before it, in which marks and thinking do not count."""
    digest = hashlib.sha256()
    head = [*body.get("system", ()), *body.get("tools", ())]
    for block in head + [block for message in body["messages"] for block in message["content"]]:
        yield block, digest.hexdigest()
        if "thinking" not in block.get("type", ""):
            digest.update(json.dumps(block | {"cache_control": None}, sort_keys=True).encode())
    yield {}, digest.hexdigest()


def anthropic(body, signed):
    for tool in body.get("tools", ()):
        check_tool(tool["name"], tool["input_schema"])
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    budget = body.get("thinking", {}).get("budget_tokens", 0)
    require(budget < body["max_tokens"], "`max_tokens` must be over `thinking.budget_tokens`")
    roles = [message["role"] for message in body["messages"]]
    require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"roles: {roles}")
    asked = []
    for message in body["messages"]:
        blocks = message["content"]
        require(blocks, "empty content")
        answered = [block.get("tool_use_id") for block in blocks[: len(asked)]]
        require(answered == asked, "tool_result blocks must come straight after their tool_use")
        require(not any("tool_use_id" in b for b in blocks[len(asked) :]), "a stray tool_result")
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(all(re.fullmatch(r"[A-Za-z0-9_-]+", id_) for id_ in asked), "bad tool_use.id")
    blocks = list(claude_blocks(body))
    require(sum("cache_control" in block for block, _ in blocks) <= 4, "over 4 cache_control")
    for block, before in blocks:
        require(block.get("text", "x").strip(), "text content blocks must be non-empty")
        if block.get("type") == "thinking":
            require(set(block) == {"type", "thinking", "signature"}, f"thinking: {set(block)}")
            words = "Invalid `signature` in `thinking` block. It is bound to another conversation."
            require(signed.get(block["signature"]) == before, words)


def gemini(body, signed):
    for tool in body.get("tools", [{}])[0].get("function_declarations", ()):
        check_tool(tool["name"], schema := tool.get("parameters", {"type": "object"}))
        for part in schemas_in(schema):
            require(set(part) <= GEMINI_KEYWORDS, f"Unknown name in {set(part)}")
            require(part.get("properties") != {}, "properties: should be non-empty for OBJECT")
    require(body["contents"][0]["role"] == body["contents"][-1]["role"] == "user", "roles")
    asked = []
    for content in body["contents"]:
        parts = content["parts"]
        answered = [p["function_response"]["name"] for p in parts if "function_response" in p]
        require(parts and answered == asked, "function responses must match the calls before")
        calls = [part for part in parts if "function_call" in part]
        require(not calls or "thoughtSignature" in calls[0], "missing a thought_signature")
        asked = [part["function_call"]["name"] for part in calls]
        for part in parts:
            signature = part.get("thoughtSignature", ANY_SIGNATURE)
            require(signature in (ANY_SIGNATURE, *signed), "Corrupted thought signature.")
            require(part.get("inline_data", {}).get("mime_type") != "image/gif", "Unsupported MIME")


def chat(body, signed):
    for tool in body.get("tools", ()):
        check_tool(tool["function"]["name"], tool["function"]["parameters"])
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    require(not (fault := fault_in(body["messages"])), fault)
    for message in body["messages"]:
        require(len(message.get("tool_call_id", "")) <= 40, "tool_call_id is too long")
        require(not {"thinking_blocks", "reasoning_items"} & set(message), "unknown property")
        if "deepseek" in body["model"] and message["role"] == "assistant":
            words = "The `reasoning_content` in the thinking mode must be passed back to the API."
            require("reasoning_content" in message, words)


def responses(body, signed):
    for tool in body.get("tools", ()):
        check_tool(tool["name"], tool["parameters"])
    calls, outputs = (
        [item["call_id"] for item in body["input"] if item["type"] == kind]
        for kind in ("function_call", "function_call_output")
    )
    require(calls == outputs, "No tool output found for a function call")
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        if item["type"] == "reasoning":
            words = f"The encrypted content for item {item['id']} could not be verified."
            require(item.get("encrypted_content") in signed, words)
            words = f"Item '{item['id']}' was provided without its required following item."
            require(
                following.get("type") == "function_call" or following.get("role") == "assistant",
                words,
            )
