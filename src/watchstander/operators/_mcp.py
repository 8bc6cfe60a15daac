"""The console as an MCP server, over loopback HTTP or a pair of streams."""

import contextlib
import dataclasses
import hmac
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, BinaryIO, cast

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from watchstander import usercode
from watchstander.console import ToolSpec
from watchstander.operators._agent import as_json
from watchstander.operators._loopback import HOST, listen, respond, serving
from watchstander.operators._shift import Answer

SERVER_NAME = "console"

_AS_GIVEN = "\0as given"


class Endpoint:
    """Lists tools and passes calls on. It checks no arguments, so every answer is the console's own."""

    def __init__(
        self,
        tools: Sequence[ToolSpec],
        call: Callable[[str, str], Awaitable[Answer]],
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
        listener = listen(port)
        hosts = [f"{name}:{listener.getsockname()[1]}" for name in (HOST, "localhost")]
        sessions = StreamableHTTPSessionManager(
            self._server,
            json_response=True,
            stateless=True,
            security_settings=TransportSecuritySettings(
                allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
            ),
        )

        async def app(scope: Any, receive: Any, send: Any) -> None:
            if not _has_token(dict(scope["headers"]).get(b"authorization", b""), token):
                await respond(send, 401, headers=[(b"www-authenticate", b"Bearer")])
            elif scope["path"].rstrip("/") != "/mcp":
                await respond(send, 404)
            else:
                await sessions.handle_request(scope, receive, send)

        async with serving(listener, app, sessions.run()):
            yield f"http://{hosts[0]}/mcp"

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
        answer = await self._call(params.name, as_json(arguments.get(_AS_GIVEN, arguments)))
        content = types.TextContent(type="text", text=answer.text)
        return types.CallToolResult(content=[content], is_error=answer.is_error)


def _has_token(header: bytes, token: str) -> bool:
    scheme, _, given = header.partition(b" ")
    return hmac.compare_digest(given.strip(), token.encode()) and scheme.lower() == b"bearer"
