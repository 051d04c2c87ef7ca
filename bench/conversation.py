"""One task's calls through the official MCP client, and the count of the bytes that a model would read and write."""

import importlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from rig import KEY, Json

Step = Literal["search", "describe", "result"]

CALL_SECONDS = 60


class TaskFailed(Exception):
    pass


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def size(text: str) -> int:
    return len(text.encode())


@asynccontextmanager
async def connect(port: int) -> AsyncIterator[Any]:
    # Imported by name, so that type checks and `--serve` need no package.
    mcp, streamable, httpx = map(importlib.import_module, ("mcp", "mcp.client.streamable_http", "httpx2"))
    headers = {"Authorization": f"Bearer {KEY}"}
    async with httpx.AsyncClient(headers=headers, timeout=CALL_SECONDS, trust_env=False) as http:
        transport = streamable.streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http)
        async with mcp.Client(transport, read_timeout_seconds=CALL_SECONDS) as client:
            yield client


async def definitions(client: Any) -> str:
    """The part of tools/list that a client passes on to a model."""
    tools = (await client.list_tools()).tools
    return compact([{"name": it.name, "description": it.description, "inputSchema": it.input_schema} for it in tools])


@dataclass
class Exchange:
    step: Step
    tool: str
    arguments: Json
    texts: list[str]


@dataclass
class Conversation:
    client: Any
    exchanges: list[Exchange] = field(default_factory=list)

    async def call(self, step: Step, tool: str, arguments: Json) -> str:
        """The result's first text. Notices that follow it are counted too."""
        result = await self.client.call_tool(tool, arguments)
        texts: list[str] = [block.text for block in result.content] or [compact(result.structured_content)]
        self.exchanges.append(Exchange(step, tool, arguments, texts))
        if result.is_error:
            raise TaskFailed(f"{tool} failed: {texts[0][:500]}")
        return texts[0]

    def calls(self, step: Step | None = None) -> int:
        return sum(step in (None, it.step) for it in self.exchanges)

    def bytes_read(self, step: Step | None = None) -> int:
        return sum(size(text) for it in self.exchanges if step in (None, it.step) for text in it.texts)

    def bytes_written(self) -> int:
        return sum(size(it.tool + compact(it.arguments)) for it in self.exchanges)
