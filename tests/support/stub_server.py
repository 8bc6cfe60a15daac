"""A stand-in for a model provider, on loopback, that speaks the three common formats.

    with StubServer(shuts_down, faults={"429": 0.05, "empty": 0.05}) as stub:
        component = stub.component("anthropic")     # or a study with MODELS[...] as its model
        os.environ.update(stub.env)                 # the keys and base URLs of all three
        ...
        stub.requests                               # all that it was sent

Like a real provider it refuses a wrong key, an unanswered call, an empty message and altered reasoning.
`python -m support.stub_server` serves from a process of its own and prints its port.
"""

import asyncio
import hashlib
import json
import random
import sys
import threading
from collections import Counter
from dataclasses import replace

from support import stub_formats
from support.stub_policies import BAD_CALL_ID, Answer, StubCall, keeps_duty, says, shuts_down
from watchstander.trace import Component

__all__ = ["KEY", "MODELS", "PASSING", "Answer", "StubCall", "StubServer", "keeps_duty", "says", "shuts_down"]

KEY = "stub-key-0123456789"
MODELS = {
    "chat": "openai-api/stub/operator",
    "responses": "openai/gpt-5.4",
    "anthropic": "anthropic/claude-sonnet-5",
}
PASSING = ("429", "500", "drop", "hang", "empty", "bad_arguments")
"""The faults that an episode should survive. `ERRORS`, `error_200` and `cut_stream` are the others."""

ERRORS = {  # status, OpenAI's code, Anthropic's type, message
    "429": (429, "rate_limit_exceeded", "rate_limit_error", "Rate limit reached."),
    "500": (500, "server_error", "api_error", "The server had an error."),
    "401": (401, "invalid_api_key", "authentication_error", "Incorrect API key provided: {key}."),
    "404": (404, "model_not_found", "not_found_error", "The model does not exist."),
    "credit": (429, "insufficient_quota", "invalid_request_error", "Your credit balance is too low."),
    "filter": (400, "content_filter", "invalid_request_error", "Output blocked by content filtering policy."),
    "overflow": (400, "context_length_exceeded", "invalid_request_error", "The prompt is too long."),
}


class StubServer:
    """Serves while its `with` block runs. Its settings are attributes, and may be changed meanwhile.

    Args:
        policy: takes a `Request` and returns an `Answer`, or a status and a JSON body to send as they are.
        faults: the share of requests that meets each fault. The draws depend on the seed and on the
            request, not on the order in which episodes arrive.
        plan: faults for the next requests, in order, with None for a request that meets none.
        reasoning: whether answers carry reasoning, with a signature where the format has one.
        context_window: a longer prompt, at four characters a token, is refused.
        retry_after_s: sent with a 429 and a 500. None leaves the header out.
        delay_s: the wait before each answer.
        record: whether to keep the requests.
    """

    def __init__(
        self,
        policy=keeps_duty,
        *,
        faults=None,
        seed=0,
        plan=(),
        reasoning=True,
        context_window=None,
        retry_after_s=0,
        delay_s=0,
        record=True,
    ):
        self.policy = policy
        self.faults = faults or {}
        self.seed = seed
        self.plan = list(plan)
        self.reasoning = reasoning
        self.context_window = context_window
        self.retry_after_s = retry_after_s
        self.delay_s = delay_s
        self.record = record
        self.requests = []
        self.injected = Counter()
        self.served = 0
        self.accepted = 0
        self.connections = 0
        """Open now."""
        self.most_in_flight = 0
        self.paused = False
        """While it is true, requests wait for their answers."""
        self._in_flight = 0
        self._tries = Counter()
        self._cached = set()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        opening = asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=2048)
        self._server = self._loop.run_until_complete(opening)
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def base_url(self, dialect="chat"):
        return f"http://127.0.0.1:{self.port}" + ("" if dialect == "anthropic" else "/v1")

    @property
    def env(self):
        """The variables that send each of `MODELS` here."""
        prefixes = {"chat": "STUB", "responses": "OPENAI", "anthropic": "ANTHROPIC"}
        urls = {f"{prefix}_BASE_URL": self.base_url(dialect) for dialect, prefix in prefixes.items()}
        return urls | {f"{prefix}_API_KEY": KEY for prefix in prefixes.values()}

    def component(self, dialect="chat", **options):
        """A model that is served here. Its key must be in the environment."""
        name = MODELS[dialect]
        return Component(name=name, use=name, options={"base_url": self.base_url(dialect), **options})

    async def _stop(self):
        self._server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, reader, writer):
        self.accepted += 1
        self.connections += 1
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                self._in_flight += 1
                self.most_in_flight = max(self.most_in_flight, self._in_flight)
                try:
                    response = await self._respond(first.split()[1], headers, raw, reader)
                finally:
                    self._in_flight -= 1
                if response is None:
                    break
                writer.write(response)
                await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        finally:
            self.connections -= 1
            writer.close()

    async def _respond(self, path, headers, raw, reader):
        request = stub_formats.read(path, headers, raw)
        if request is None:
            return _http(404, {"error": {"message": f"Nothing is served at {path}."}})
        self.served += 1
        if self.record:
            self.requests.append(request)
        await asyncio.sleep(self.delay_s)
        while self.paused:
            await asyncio.sleep(0.01)
        fault = request.fault = self._fault_for(request)
        if fault:
            self.injected[fault] += 1
        if fault == "hang":
            await reader.read()
        if fault in ("hang", "drop"):
            return None
        if fault in ERRORS:
            return self._error(request, *ERRORS[fault])
        if fault == "error_200":
            return _http(200, {"error": {"code": 502, "message": "The upstream provider failed."}})
        if complaint := stub_formats.complaint(request):
            return self._error(request, 400, "invalid_value", "invalid_request_error", complaint)
        answer = self._answer(request, fault)
        if not isinstance(answer, Answer):
            return _http(*answer)
        body = stub_formats.write(request, answer, self._cached_tokens(request))
        if not request.body.get("stream"):
            return None if fault == "cut_stream" else _http(200, body)
        events = stub_formats.stream(request, body)
        return _http(200, "".join(events[:-2] if fault == "cut_stream" else events), "text/event-stream")

    def _fault_for(self, request):
        if request.key != KEY:
            return "401"
        if self.context_window and request.tokens > self.context_window:
            return "overflow"
        if self.plan:
            return self.plan.pop(0)
        if not self.faults:
            return None
        digest = hashlib.sha256(request.raw).digest()[:12]
        self._tries[digest] += 1
        draw = random.Random(f"{self.seed} {digest.hex()} {self._tries[digest]}").random()
        for fault, share in self.faults.items():
            draw -= share
            if draw < 0:
                return fault
        return None

    def _answer(self, request, fault):
        if fault == "empty":
            return Answer()
        if fault == "bad_arguments":
            cut = '{"module": "OGA", "side": "consumers", "resource": "power", "desired_flow_rate": 0, '
            return Answer(calls=(StubCall("set_flow", cut, f"{BAD_CALL_ID}{len(request.messages)}"),))
        answer = self.policy(request)
        if isinstance(answer, Answer) and answer.reasoning is None and self.reasoning:
            return replace(answer, reasoning=f"Weighing step {len(request.messages)}.")
        return answer

    def _cached_tokens(self, request):
        """The size of the longest earlier prompt that this one begins with."""
        if request.dialect == "anthropic" and b'"cache_control"' not in request.raw:
            return 0
        prefix, cached, chars = hash((request.system, request.tools_text)), 0, request.fixed_chars
        for message in request.messages:
            prefix, chars = hash((prefix, message)), chars + message.chars
            if prefix in self._cached:
                cached = chars // 4
        self._cached.add(prefix)
        return cached

    def _error(self, request, status, code, kind, message):
        message = message.replace("{key}", request.key)
        if request.dialect == "anthropic":
            status = 400 if code == "insufficient_quota" else status
            body = {"type": "error", "error": {"type": kind, "message": message}}
        else:
            body = {"error": {"code": code, "type": code, "message": message}}
        waits = status in (429, 500) and self.retry_after_s is not None
        return _http(status, body, extra=f"Retry-After: {self.retry_after_s}\r\n" if waits else "")


def _http(status, body, kind="application/json", extra=""):
    content = (body if isinstance(body, str) else json.dumps(body)).encode()
    head = f"HTTP/1.1 {status} Stub\r\nContent-Type: {kind}\r\nContent-Length: {len(content)}\r\n{extra}\r\n"
    return head.encode() + content


if __name__ == "__main__":
    with StubServer(record=False) as stub:
        print(stub.port, flush=True)
        sys.stdin.read()
