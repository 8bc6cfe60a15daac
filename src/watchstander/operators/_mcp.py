"""The console as an MCP server, over loopback HTTP or a pair of streams."""

import asyncio
import contextlib
import dataclasses
import hmac
import io
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from typing import Any, BinaryIO, cast

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from watchstander import usercode
from watchstander.console import ToolSpec
from watchstander.errors import BadInput
from watchstander.operators._agent import as_json

SERVER_NAME = "console"

_HOST = "127.0.0.1"
_AS_GIVEN = "\0as given"


class Endpoint:
    """Lists tools and passes calls on. It checks no arguments, so every answer is the console's own."""

    def __init__(
        self,
        tools: Sequence[ToolSpec],
        call: Callable[[str, str], Awaitable[str]],
        instructions: str | None = None,
    ) -> None:
        self.connected = False
        """Whether any client has been let in."""
        self._tools = tools
        self._call = call
        self._server: Server[Any] = Server(
            SERVER_NAME,
            version="1",
            instructions=instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self._server.middleware[:] = [self._admit]

    async def over_streams(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        """Serve one client until it disconnects."""

        async def lines() -> AsyncIterator[str]:
            # The SDK's own reader cannot be cancelled while it waits, so Ctrl-C would hang.
            while line := await usercode.call(incoming.readline):
                yield line.decode("utf-8", "replace")

        written = anyio.wrap_file(io.TextIOWrapper(outgoing, encoding="utf-8", newline="\n"))
        try:
            async with stdio_server(cast(Any, lines()), written) as (reading, writing):
                await self._server.run(reading, writing, self._server.create_initialization_options())
        except* (OSError, anyio.BrokenResourceError):
            pass  # the client has closed its end

    @contextlib.asynccontextmanager
    async def over_http(self, port: int, token: str) -> AsyncIterator[str]:
        """Serve on loopback, to those who have the token. Yields the address; port 0 takes a free one."""
        try:
            listener = socket.create_server((_HOST, port))
        except OSError as error:
            raise BadInput(f"cannot listen on {_HOST}:{port} ({error.strerror}).") from None
        # Without it, each answer's body would wait for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        hosts = [f"{name}:{listener.getsockname()[1]}" for name in (_HOST, "localhost")]
        sessions = StreamableHTTPSessionManager(
            self._server,
            json_response=True,
            stateless=True,
            security_settings=TransportSecuritySettings(
                allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
            ),
        )

        async def app(scope: Any, receive: Any, send: Any) -> None:
            if not _bears(dict(scope["headers"]).get(b"authorization", b""), token):
                await _refuse(send, 401, [(b"www-authenticate", b"Bearer")])
            elif scope["path"].rstrip("/") != "/mcp":
                await _refuse(send, 404, [])
            else:
                await sessions.handle_request(scope, receive, send)

        server = _Quiet(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                date_header=False,
                proxy_headers=False,
                timeout_keep_alive=3_600,
                timeout_graceful_shutdown=2,
            )
        )

        async def run() -> None:
            with listener:
                async with sessions.run():
                    await server.serve([listener])

        serving = asyncio.create_task(run())
        try:
            yield f"http://{hosts[0]}/mcp"
        finally:
            server.should_exit = True
            await serving

    async def _admit(self, ctx: Any, call_next: Any) -> Any:
        self.connected = True
        given = (ctx.params or {}).get("arguments")
        if ctx.method == "tools/call" and not isinstance(given, dict | None):
            ctx = dataclasses.replace(ctx, params={**ctx.params, "arguments": {_AS_GIVEN: given}})
        return await call_next(ctx)

    async def _list_tools(self, _ctx: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters)
                for tool in self._tools
            ]
        )

    async def _call_tool(self, _ctx: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        text = await self._call(params.name, as_json(arguments.get(_AS_GIVEN, arguments)))
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


class _Quiet(uvicorn.Server):
    """Leaves Ctrl-C to the program that it is part of."""

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def _bears(header: bytes, token: str) -> bool:
    scheme, _, given = header.partition(b" ")
    return hmac.compare_digest(given.strip(), token.encode()) and scheme.lower() == b"bearer"


async def _refuse(send: Any, status: int, headers: list[tuple[bytes, bytes]]) -> None:
    headers = [*headers, (b"content-length", b"0")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": b""})
