"""A loopback address that stands for one provider's. Bytes pass unchanged, and a copy is handed on."""

import asyncio
import contextlib
import functools
import hmac
import json
import re
import secrets
import ssl
import urllib.request
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

import httpx2

from watchstander.models.overheard import Asked, Fault, Overheard, one_line, overhear, read_request
from watchstander.operators._loopback import HOST, break_off, is_loopback, listen, respond, serving

_Headers = list[tuple[bytes, bytes]]

_LARGEST_COPY_BYTES = 64_000_000
_SHORTEST_KEY = 6
_TIMEOUTS = {"timeout": httpx2.Timeout(None, connect=30.0).as_dict()}
_ONE_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"expect"}
_NOT_SENT = _ONE_HOP | {b"host", b"content-length", b"accept-encoding", b"proxy-authorization"}
_NOT_RETURNED = _ONE_HOP | {b"location"}  # the agent would take its request, and its key, elsewhere
_HOLDS_KEY = re.compile(r"authorization|key|token", re.IGNORECASE)
_ABANDONED = Fault("timeout", "the agent stopped waiting for its model's reply.")


@dataclass(eq=False)
class Exchange:
    """One request, and as much of its response as has come."""

    request: httpx2.Request
    response: httpx2.Response | None = None
    """Its status and headers."""
    received: bytearray = field(default_factory=bytearray)
    broken: Fault | None = _ABANDONED
    """Why the response did not come to its end. None once it has."""

    @functools.cached_property
    def asked(self) -> Asked | None:
        """None if it is not for a model to answer."""
        if self.request.method != "POST":
            return None
        copy = _decoded(200, self.request.headers, self.request.content)
        return read_request(self.request.url.path, copy.content if copy else b"")

    @property
    def keys(self) -> list[str]:
        """What it carried that may be a key."""
        fields = (*self.request.headers.items(), *parse_qsl(self.request.url.query.decode("latin-1")))
        values = (value.rpartition(" ")[2] for name, value in fields if _HOLDS_KEY.search(name))
        return [value for value in values if len(value) >= _SHORTEST_KEY]

    def overheard(self, tools: Collection[str]) -> Overheard:
        """What came of it, once it has ended."""
        response = self.response
        if response is None:  # a provider goes on working, and charging, for one who has stopped waiting
            return Overheard(self.broken, is_charged=self.broken is _ABANDONED)
        if response.is_redirect:
            said = f"the provider redirects to {response.headers.get('location')}. Set relay to that address."
            return Overheard(Fault("provider_error", one_line(said), "model"))
        copy = _decoded(response.status_code, response.headers, bytes(self.received))
        if not response.is_success:
            return overhear(copy or httpx2.Response(response.status_code, content=b""), tools)
        if copy is None or len(self.received) > _LARGEST_COPY_BYTES:
            return Overheard(self.broken, is_charged=True)
        return overhear(copy, tools, self.broken)


class Relay:
    """Serves those who know its secret. It keeps nothing of a request that has ended.

    Args:
        upstream: Where every request goes.
        on_begin: Is told of each request, and returns what to call when it has ended, in whatever way.
            If it returns None, the request is refused.
    """

    def __init__(self, upstream: str, on_begin: Callable[[Exchange], Callable[[], None] | None]) -> None:
        self.secret = secrets.token_hex(16)
        self._upstream = httpx2.URL(upstream)
        self._on_begin = on_begin
        self._in_flight: dict[asyncio.Task[None], Exchange] = {}
        self._open = False
        # A client would also keep cookies and log each address, which may hold a key.
        self._transport = httpx2.AsyncHTTPTransport(
            verify=_certificates(),
            limits=httpx2.Limits(max_connections=None),
            proxy=_proxy_to(self._upstream),
        )

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the address."""
        listener = listen(0)
        async with serving(listener, self._serve, self._transport):
            self._open = True
            try:
                yield f"http://{HOST}:{listener.getsockname()[1]}/{self.secret}"
            finally:
                self._open = False
                await self.cut()

    async def wait_for(self, wanted: Callable[[Exchange], bool], timeout_s: float) -> None:
        """Give some of the requests in flight time to end."""
        if tasks := [task for task, exchange in self._in_flight.items() if wanted(exchange)]:
            await asyncio.wait(tasks, timeout=timeout_s)

    async def cut(self) -> None:
        """End all requests in flight."""
        tasks = list(self._in_flight)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, scope: Any, receive: Any, send: Any) -> None:
        url = self._url_for(scope["raw_path"], scope["query_string"])
        if url is None or not self._open:
            return await _refuse(send, 403, "This address does not serve that request.")
        pieces = []
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            pieces.append(message.get("body", b""))
            if not message.get("more_body"):
                break
        headers = _for_upstream(scope["headers"])
        exchange = Exchange(
            httpx2.Request(
                scope["method"], url, headers=headers, content=b"".join(pieces), extensions=_TIMEOUTS
            )
        )
        if (on_end := self._on_begin(exchange)) is None:
            return await _refuse(send, 402, "The spending limit has been reached.")
        forwarding = asyncio.create_task(self._forward(exchange, send))
        self._in_flight[forwarding] = exchange
        forwarding.add_done_callback(self._in_flight.pop)
        forwarding.add_done_callback(lambda _: on_end())
        hung_up = asyncio.create_task(receive())
        hung_up.add_done_callback(lambda _: forwarding.cancel() if exchange.broken else None)
        try:
            await asyncio.wait([forwarding])
        finally:
            hung_up.cancel()
        if exchange.broken and exchange.response is None:
            await _refuse(send, 502, "The provider did not answer.")
        elif exchange.broken:
            break_off()
        return None

    def _url_for(self, path: bytes, query: bytes) -> httpx2.URL | None:
        """None for a path without the secret, or one that would lead out from under the upstream's."""
        secret, slash, rest = path.removeprefix(b"/").partition(b"/")
        if not hmac.compare_digest(secret, self.secret.encode()) or ".." in re.split(r"[/\\]", unquote(rest)):
            return None
        base = self._upstream.raw_path.partition(b"?")[0].rstrip(b"/")
        query = b"&".join(filter(None, [self._upstream.query, query]))
        try:
            return self._upstream.copy_with(raw_path=(base + slash + rest or b"/") + (query and b"?" + query))
        except (httpx2.InvalidURL, UnicodeError):
            return None

    async def _forward(self, exchange: Exchange, send: Any) -> None:
        try:
            exchange.response = response = await self._transport.handle_async_request(exchange.request)
            async with contextlib.aclosing(response):
                headers = _without(_NOT_RETURNED, response.headers.raw)
                await send(
                    {"type": "http.response.start", "status": response.status_code, "headers": headers}
                )
                async for chunk in response.aiter_raw():
                    if len(exchange.received) <= _LARGEST_COPY_BYTES:
                        exchange.received += chunk
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except httpx2.HTTPError as error:
            said = f"the connection to {self._upstream.netloc.decode()} failed. ({error!r})"
            exchange.broken = Fault("provider_error", one_line(said))
        else:
            exchange.broken = None
            await send({"type": "http.response.body"})


def _proxy_to(url: httpx2.URL) -> str | None:
    """The proxy that the user's settings give for an address."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or is_loopback(url.host) or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _for_upstream(headers: _Headers) -> _Headers:
    """A reply may be packed only in a way that both the agent and the relay can unpack."""
    takes_gzip = any(name == b"accept-encoding" and b"gzip" in value for name, value in headers)
    return [*_without(_NOT_SENT, headers), (b"accept-encoding", b"gzip" if takes_gzip else b"identity")]


def _without(names: set[bytes], headers: Iterable[tuple[bytes, bytes]]) -> _Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def _decoded(status: int, headers: httpx2.Headers, content: bytes) -> httpx2.Response | None:
    try:
        return httpx2.Response(status, headers=headers, content=content)
    except httpx2.DecodingError:
        return None


async def _refuse(send: Any, status: int, sentence: str) -> None:
    body = json.dumps({"error": {"message": sentence}}).encode()
    await respond(send, status, body, [(b"content-type", b"application/json")])


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a request does."""
    return httpx2.create_ssl_context()
