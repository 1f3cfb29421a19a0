"""One reply of the model, as each of three APIs sends it: whole, or as a stream."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driver.server import EventStream, Json

MODEL = "scripted-model"
_USAGE = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}


class NumberedCall(NamedTuple):
    id: str
    name: str
    arguments: Json

    @property
    def function(self) -> Json:
        return {"name": self.name, "arguments": json.dumps(self.arguments)}


class ModelReply(NamedTuple):
    number: int
    reasoning: str
    text: str
    calls: Sequence[NumberedCall]


def encode_chat_completion(reply: ModelReply, streams: bool) -> Json | EventStream:
    def wrap(kind: str, **choice: object) -> Json:
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        head = {"id": "chatcmpl-scripted", "object": kind, "created": 0, "model": MODEL}
        return {**head, "choices": [{"index": 0, **choice}], "usage": usage}

    calls = [{"id": each.id, "type": "function", "function": each.function} for each in reply.calls]
    finish = "tool_calls" if calls else "stop"
    opening = {"role": "assistant"}
    if reply.reasoning:
        opening["reasoning_content"] = reply.reasoning
    if not streams:
        message = {**opening, "content": reply.text or None, "tool_calls": calls or None}
        return wrap("chat.completion", message=message, finish_reason=finish)
    deltas = [
        opening,
        *({"content": word} for word in re.findall(r"\s*\S+|\s+", reply.text)),
        *({"tool_calls": [{"index": index, **each}]} for index, each in enumerate(calls)),
    ]
    chunks = [wrap("chat.completion.chunk", delta=delta, finish_reason=None) for delta in deltas]
    chunks.append(wrap("chat.completion.chunk", delta={}, finish_reason=finish))
    return EventStream(
        "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
    )


def encode_anthropic_message(reply: ModelReply, streams: bool) -> Json | EventStream:
    blocks: list[Json] = []
    if reply.reasoning:
        blocks.append({"type": "thinking", "thinking": reply.reasoning, "signature": "c2ln"})
    if reply.text:
        blocks.append({"type": "text", "text": reply.text})
    for each in reply.calls:
        blocks.append(
            {"type": "tool_use", "id": each.id, "name": each.name, "input": each.arguments}
        )
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
    head = {"id": f"msg_{reply.number}", "type": "message", "role": "assistant", "model": MODEL}
    if not streams:
        return {**head, **stop, "content": blocks, "usage": _USAGE}
    return _join_events(
        {"type": "message_start", "message": {**head, "content": [], "usage": _USAGE}},
        *(event for index, block in enumerate(blocks) for event in _stream_block(index, block)),
        {"type": "message_delta", "delta": stop, "usage": _USAGE},
        {"type": "message_stop"},
    )


def _stream_block(index: int, block: Json) -> Iterator[Json]:
    empty = dict(block)
    deltas = []
    for field in ("thinking", "signature", "text"):
        if field in block:
            empty[field] = ""
            deltas.append({"type": f"{field}_delta", field: block[field]})
    if "input" in block:
        empty["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": json.dumps(block["input"])})
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def encode_response(reply: ModelReply, streams: bool) -> Json | EventStream:
    items = list(_list_output_items(reply))
    head = {"id": f"resp_{reply.number}", "object": "response", "created_at": 0, "model": MODEL}
    whole = {**head, "status": "completed", "output": items, "usage": _USAGE}
    if not streams:
        return whole
    events = [{"type": "response.created", "response": {**head, "output": []}}]
    for index, item in enumerate(items):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        if item["type"] == "message":
            place = {"item_id": item["id"], "output_index": index, "content_index": 0}
            events.append({"type": "response.output_text.delta", **place, "delta": reply.text})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return _join_events(*events, {"type": "response.completed", "response": whole})


def _list_output_items(reply: ModelReply) -> Iterator[Json]:
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        signed = {"id": f"rs_{reply.number}", "encrypted_content": "ZW5j"}
        yield {"type": "reasoning", **signed, "summary": summary}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        head = {"id": f"msg_{reply.number}", "role": "assistant", "status": "completed"}
        yield {"type": "message", **head, "content": content}
    for each in reply.calls:
        head = {"id": f"fc_{each.id}", "call_id": each.id, "status": "completed"}
        yield {"type": "function_call", **head, **each.function}


def _join_events(*events: Json) -> EventStream:
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return EventStream("".join(lines))


#: By the end of the path that Hermes asks for.
ENCODERS = {
    "completions": encode_chat_completion,
    "messages": encode_anthropic_message,
    "responses": encode_response,
}
