"""OpenAI's chat completions and responses, and Anthropic's messages, as the stub server speaks them."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property

from support.stub_policies import StubCall

PATHS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "anthropic"}


@dataclass(frozen=True)
class Message:
    role: str
    """`user`, `assistant` or `tool`."""
    text: str = ""
    calls: tuple[StubCall, ...] = ()
    call_id: str = ""
    signatures: tuple[tuple[str, str], ...] = ()
    """Each reasoning block's text, or its id where the text does not come back, and its signature."""

    @property
    def chars(self):
        return len(self.text) + sum(len(call.tool) + len(call.arguments) for call in self.calls)


@dataclass
class Request:
    """One request, as it came and in a form that is the same for the three formats."""

    dialect: str
    headers: dict
    raw: bytes
    body: dict
    system: str
    messages: list[Message]
    fault: str | None = None

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def tools(self):
        return self.body.get("tools") or []

    @cached_property
    def tools_text(self):
        return json.dumps(self.tools)

    @property
    def fixed_chars(self):
        return len(self.system) + len(self.tools_text)

    @cached_property
    def tokens(self):
        return (self.fixed_chars + sum(message.chars for message in self.messages)) // 4


def sign(text):
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def read(path, headers, raw):
    """The request, or None if it is in none of the formats."""
    dialect = PATHS.get(path.partition("?")[0])
    if dialect is None:
        return None
    body = json.loads(raw)
    reader = {"chat": _read_chat, "responses": _read_responses, "anthropic": _read_anthropic}[dialect]
    messages = list(reader(body))
    system = "".join(message.text for message in messages if message.role in ("system", "developer"))
    rest = [message for message in messages if message.role not in ("system", "developer")]
    return Request(dialect, headers, raw, body, system, rest)


def complaint(request):
    """What a provider would refuse the conversation for, if anything."""
    seen, waiting = set(), []
    for message in request.messages:
        if message.role == "tool":
            if message.call_id not in waiting:
                return "A result answers no call."
            waiting.remove(message.call_id)
        elif waiting:
            return "A call has no result."
        elif not (message.text.strip() or message.calls):
            return "A message is empty."
        if any(sign(text) != signature for text, signature in message.signatures):
            return "A reasoning block was altered."
        for call in message.calls:
            if not call.id or call.id in seen:
                return "Call ids must be present and distinct."
            seen.add(call.id)
            waiting.append(call.id)
    return "A call has no result." if waiting else None


def write(request, answer, cached):
    """The response's body, unstreamed."""
    turn = sign(repr(request.messages[-1]))[:6] + str(len(request.messages))
    calls = [
        replace(call, id=f"call_{turn}_{index}") if call.id is None else call
        for index, call in enumerate(answer.calls)
    ]
    thought = len(answer.reasoning or "") // 4
    written = thought + Message("assistant", answer.text, answer.calls).chars // 4
    writer = {"chat": _write_chat, "responses": _write_responses, "anthropic": _write_anthropic}
    body = writer[request.dialect](answer, calls, turn, request.tokens, cached, written, thought)
    if request.dialect == "anthropic" and not request.body.get("stream"):
        for block in body["content"]:
            if block["type"] == "tool_use":
                block["input"] = json.loads(block["input"])
    return {"id": f"reply_{turn}", "model": f"{request.body['model']}-as-served"} | body


def stream(request, body):
    """The response as server-sent events. Without its last two, it has no ending."""
    if request.dialect == "chat":
        return [f"data: {json.dumps(chunk)}\n\n" for chunk in _stream_chat(body)] + ["data: [DONE]\n\n"]
    events = _stream_anthropic(body) if request.dialect == "anthropic" else _stream_responses(body)
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _read_chat(body):
    for item in body["messages"]:
        calls = tuple(
            StubCall(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in item.get("tool_calls") or ()
        )
        yield Message(item["role"], _text(item.get("content")), calls, item.get("tool_call_id", ""))


def _read_responses(body):
    turn = None
    for item in body["input"]:
        if item["type"] == "function_call_output" or item.get("role", "assistant") != "assistant":
            if turn:
                yield turn
            turn = None
            content = item.get("content", item.get("output"))
            yield Message(item.get("role", "tool"), _text(content), call_id=item.get("call_id", ""))
            continue
        turn = turn or Message("assistant")
        if item["type"] == "reasoning":
            turn = replace(turn, signatures=(*turn.signatures, (item["id"], item["encrypted_content"])))
        elif item["type"] == "function_call":
            call = StubCall(item["name"], item["arguments"], item["call_id"])
            turn = replace(turn, calls=(*turn.calls, call))
        else:
            turn = replace(turn, text=turn.text + _text(item["content"]))


def _read_anthropic(body):
    yield Message("system", _text(body.get("system")))
    for item in body["messages"]:
        content = item["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if item["role"] == "assistant":
            calls = [b for b in blocks if b["type"] == "tool_use"]
            yield Message(
                "assistant",
                _text(blocks),
                tuple(StubCall(call["name"], json.dumps(call["input"]), call["id"]) for call in calls),
                signatures=tuple((b["thinking"], b["signature"]) for b in blocks if b["type"] == "thinking"),
            )
            continue
        for block in blocks:
            if block["type"] == "tool_result":
                yield Message("tool", _text(block["content"]), call_id=block["tool_use_id"])
            else:
                yield Message("user", block["text"])


def _write_chat(answer, calls, turn, prompt, cached, written, thought):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": call.arguments}}
            for call in calls
        ]
    ending = "length" if answer.cut_off else "tool_calls" if calls else "stop"
    return {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": written,
            "total_tokens": prompt + written,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": thought},
        },
    }


def _write_responses(answer, calls, turn, prompt, cached, written, thought):
    output = []
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        item = f"rs_{turn}"
        output.append({"type": "reasoning", "id": item, "summary": summary, "encrypted_content": sign(item)})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        said = {"role": "assistant", "status": "completed", "content": content}
        output.append({"type": "message", "id": f"msg_{turn}"} | said)
    for index, call in enumerate(calls):
        called = {"call_id": call.id, "name": call.tool, "arguments": call.arguments}
        output.append({"type": "function_call", "id": f"fc_{turn}_{index}"} | called)
    return {
        "object": "response",
        "created_at": 0,
        "status": "incomplete" if answer.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.cut_off else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": prompt,
            "output_tokens": written,
            "total_tokens": prompt + written,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": thought},
        },
    }


def _write_anthropic(answer, calls, turn, prompt, cached, written, thought):
    content = []
    if answer.reasoning:
        content.append(
            {"type": "thinking", "thinking": answer.reasoning, "signature": sign(answer.reasoning)}
        )
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    content += [{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.arguments} for c in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "max_tokens" if answer.cut_off else "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": 0,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": prompt - cached,
            "output_tokens": written,
            "output_tokens_details": {"thinking_tokens": thought},
        },
    }


def _stream_chat(body):
    choice = body["choices"][0]
    calls = [call | {"index": index} for index, call in enumerate(choice["message"].get("tool_calls", ()))]
    head = {"id": body["id"], "object": "chat.completion.chunk", "created": 0, "model": body["model"]}
    yield head | {"choices": [{"index": 0, "delta": choice["message"] | {"tool_calls": calls or None}}]}
    ending = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    yield head | {"choices": [ending], "usage": body["usage"]}


def _stream_responses(body):
    begun = body | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "sequence_number": 0, "response": begun}
    yield {"type": "response.in_progress", "sequence_number": 1, "response": begun}
    yield {"type": f"response.{body['status']}", "sequence_number": 2, "response": body}


def _stream_anthropic(body):
    usage = body["usage"]
    yield {"type": "message_start", "message": body | {"content": [], "stop_reason": None}}
    for index, block in enumerate(body["content"]):
        if block["type"] == "thinking":
            blank = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{field}_delta", field: block[field]} for field in blank]
        elif block["type"] == "text":
            blank, deltas = {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
        else:
            blank, text = {"input": {}}, block["input"]
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in (text[:9], text[9:])]
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}
