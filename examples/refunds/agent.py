"""An agent, on the official MCP client, that asks for a large refund and waits for a person's decision.

`python agent.py URL` takes a ServiceAccount's token, or an API key, from $MCP_TOKEN.
"""

import asyncio
import os
import sys

from mcp import Client, types
from mcp.client.oauth import BearerAuth


def approval(result: types.CallToolResult) -> dict[str, str]:
    """The request's id, url and state. It is empty if the call was not held."""
    return dict((result.meta or {}).get("mcp.outrigger.dev/approval", {}))


async def main(url: str) -> None:
    async with Client(url, auth=BearerAuth(os.environ["MCP_TOKEN"])) as client:
        result = await client.call_tool("refunds__refund", {"order": 1, "amount": 250})
        if request := approval(result):
            print(f"It waits for approval at {request['url']}", flush=True)
        while approval(result).get("state") == "pending":
            result = await client.call_tool("get_approval", {"id": request["id"], "wait": 50})
        print(*(block.text for block in result.content if block.type == "text"), sep="\n")
    if not approval(result) and result.is_error:
        sys.exit(1)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
