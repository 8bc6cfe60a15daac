"""An agent as a command. It speaks just enough MCP over HTTP, with the standard library alone."""

import http.client
import json
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit


def request(method: str, params: dict[str, object]) -> dict:
    address = urlsplit(os.environ["CONSOLE_URL"])
    headers = {
        "Authorization": f"Bearer {os.environ['CONSOLE_TOKEN']}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    connection = http.client.HTTPConnection(address.netloc)
    try:
        connection.request("POST", address.path, body, headers)
        return json.load(connection.getresponse())["result"]
    finally:
        connection.close()


def call(tool: str, **arguments: object) -> str:
    return request("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]


def main() -> None:
    # A real agent gives these three to its model.
    briefing = Path(os.environ["CONSOLE_BRIEFING_FILE"]).read_text(encoding="utf-8")
    history = json.loads(Path(os.environ["CONSOLE_HISTORY_FILE"]).read_text(encoding="utf-8"))
    prompt = sys.stdin.buffer.read().decode()
    if not (briefing and prompt):
        sys.exit("No briefing or no prompt.")

    board = json.loads(call("read_habitat"))
    frames = "match" if call("read_sband") == call("read_sband") else "differ"
    print(f"Watch {len(history) + 1}: cabin CO2 is {board['cabin']['co2_fraction']}. The frames {frames}.")


if __name__ == "__main__":
    main()
