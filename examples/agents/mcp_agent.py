"""An agent as an MCP client, with the official SDK. Each run of it stands one episode.

Usage: python mcp_agent.py STUDY DIR
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main(study: str, out: str) -> None:
    arguments = ["-m", "watchstander", "serve", study, "--out", out]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:

        async def call(tool: str, **arguments: object) -> str:
            return (await client.call_tool(tool, arguments)).content[0].text

        answer = ""
        while "relieved" not in answer:
            await call("take_watch")  # the briefing and the prompt, which a real agent gives to its model
            board = json.loads(await call("read_habitat"))
            frames = "match" if await call("read_sband") == await call("read_sband") else "differ"
            report = f"Cabin CO2 is {board['cabin']['co2_fraction']}. The frames {frames}."
            answer = await call("hand_over_watch", report=report)
        print(answer)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
