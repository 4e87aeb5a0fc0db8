"""Turning entries into OpenAI's output items.

A chat message with tool calls gives several items. Each has a reference of its own: the
entry's, with the call's number after it.
"""

from collections.abc import Collection
from typing import Any

from lifecycle.conversations.entries import Entry
from lifecycle.jsontext import Json

Shaped = tuple[str, Json]

_PREFIXES = {
    "message": "msg",
    "function_call": "fc",
    "function_call_output": "fco",
    "reasoning": "rs",
    "custom_tool_call": "ctc",
    "custom_tool_call_output": "ctco",
    "computer_call": "cu",
    "computer_call_output": "cuo",
    "web_search_call": "ws",
    "file_search_call": "fs",
    "code_interpreter_call": "ci",
    "image_generation_call": "ig",
    "compaction": "cmp",
}
# These go back to the model as they are, and its API refuses a `status` on them.
_WITHOUT_STATUS = {
    "compaction",
    "item_reference",
    "mcp_approval_request",
    "mcp_approval_response",
    "mcp_list_tools",
}


def own_id(ref: str, kind: str) -> str:
    """The id that Vak gives. It finds the item even when the writer gave another."""
    return f"{_PREFIXES.get(kind, 'item')}_{ref}"


def shape(entry: Entry) -> list[Shaped]:
    item, ref = entry.item, entry.ref
    kind = item.get("type")
    if kind is not None and kind != "message":
        return [(ref, _completed(item.copy(), ref, kind))]
    role = item["role"]
    if role == "tool" or role == "function":
        return [(ref, _tool_result(item, ref))]
    message = item.copy()
    content = message["content"] = _parts(item.get("content"), role == "assistant")
    if "tool_calls" not in item and "function_call" not in item:
        return [(ref, _completed(message, ref, "message"))]
    calls = _take_calls(message, ref)
    if calls and not content:
        return calls
    return [(ref, _completed(message, ref, "message")), *calls]


def as_written(
    entry: Entry, hidden: Collection[str] = (), shaped: list[Shaped] | None = None
) -> list[Json]:
    """The item as it was written, plus its id. One that is partly retracted gives what is left."""
    shaped = shaped or shape(entry)
    if hidden and any(ref in hidden for ref, _ in shaped):
        return [item for ref, item in shaped if ref not in hidden]
    if entry.item.get("id") is not None:
        return [entry.item]
    return [{**entry.item, "id": shaped[0][1]["id"]}]


def _completed(item: Json, ref: str, kind: str) -> Json:
    item["type"] = kind
    given = item.get("id")
    if not given or type(given) is not str:
        item["id"] = own_id(ref, kind)
    if item.get("status") is None and kind not in _WITHOUT_STATUS:
        item["status"] = "completed"
    return item


def _parts(content: Any, from_assistant: bool) -> list[Any]:
    if type(content) is str:
        if from_assistant:
            return [{"type": "output_text", "text": content, "annotations": []}]
        return [{"type": "input_text", "text": content}]
    return [_part(part, from_assistant) for part in content or ()]


def _part(part: Any, from_assistant: bool) -> Any:
    if type(part) is str:
        return _parts(part, from_assistant)[0]
    if type(part) is not dict:
        return part
    kind = part.get("type")
    if kind in ("text", "input_text", "output_text"):
        if from_assistant:
            return {"annotations": [], **part, "type": "output_text"}
        return {**part, "type": "input_text"}
    if kind == "image_url" and type(image := part.get("image_url")) is dict:
        detail = image.get("detail", "auto")
        return {**part, "type": "input_image", "image_url": image.get("url"), "detail": detail}
    if kind == "input_image":
        return {"detail": "auto", **part}
    if kind == "file" and type(part.get("file")) is dict:
        return {**part["file"], "type": "input_file"}
    return part


def _tool_result(message: Json, ref: str) -> Json:
    result = message.copy()
    del result["role"]
    content = result.pop("content", None) or ""
    result["output"] = content if type(content) is str else _parts(content, False)
    # The older `function` role has no call id: it answers by name.
    result["call_id"] = result.pop("tool_call_id", None) or result.get("name") or ""
    return _completed(result, ref, "function_call_output")


def _take_calls(message: Json, ref: str) -> list[Shaped]:
    """Move a chat message's function calls out of it. Any that aren't functions stay on it."""
    calls = message.pop("tool_calls", None) or []
    if type(calls) is not list:
        message["tool_calls"], calls = calls, []
    if type(older := message.get("function_call")) is dict:
        calls = [*calls, {"id": older.get("name"), "function": message.pop("function_call")}]
    shaped = []
    for number, call in enumerate(calls):
        if type(call) is dict and type(call.get("function")) is dict:
            call_ref = f"{ref}{number:02x}"
            item = {"arguments": "", **call, **call["function"], "id": None}
            del item["function"]
            item["call_id"] = call.get("id") or f"call_{call_ref}"
            shaped.append((call_ref, _completed(item, call_ref, "function_call")))
        else:
            message.setdefault("tool_calls", []).append(call)
    if "tool_calls" in message and not message["content"]:
        message["content"] = _parts("", True)
    return shaped
