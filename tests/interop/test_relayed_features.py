"""What the official clients make of structured output, parameter headers and apps, on each route to an MCP server."""

import functools
import json
import unittest
from typing import Annotated, Any

import rig
import test_clients
from mcp import types
from mcp.server.apps import Apps
from mcp.server.mcpserver import MCPServer
from pydantic import Field
from rig import LEGACY, MODERN
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

ROWS = {"type": "array", "items": {"$ref": "#/$defs/row"}, "$defs": {"row": {"type": "object", "required": ["id"]}}}
OUTPUTS: dict[str, tuple[dict[str, Any], object]] = {
    "rows": (ROWS, [{"id": 1}]),
    "count": ({"type": "integer"}, 0),
    "maybe": ({"anyOf": [{"type": "object"}, {"type": "null"}]}, {"id": 1}),
}


async def shapes(scope: Scope, receive: Receive, send: Send) -> None:
    """A server of 2026-07-28 only, whose tools give no object."""
    if scope["type"] != "http":
        return
    message = await Request(scope, receive).json()
    anything = {"type": "object", "properties": {"any": True}}
    tools = [{"name": name, "inputSchema": anything, "outputSchema": it[0]} for name, it in OUTPUTS.items()]
    _, value = OUTPUTS.get(message["params"].get("name"), ({}, None))
    results: dict[str, dict[str, Any]] = {
        "server/discover": {"supportedVersions": [MODERN], "capabilities": {"tools": {}}},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value},
    }
    answer: dict[str, object] = {"error": {"code": -32601, "message": "no such method"}}
    if message["method"] in results:
        answer = {
            "result": {**results[message["method"]], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        }
    await JSONResponse({"jsonrpc": "2.0", "id": message["id"], **answer})(scope, receive, send)


def depot() -> MCPServer:
    """The official server, which checks parameter headers itself."""
    apps = Apps()
    apps.add_html_resource("ui://crates/view.html", "<p>crates</p>")

    @apps.tool(resource_uri="ui://crates/view.html")
    def find(
        town: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Town"})],
        count: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Count"})],
        full: Annotated[bool, Field(json_schema_extra={"x-mcp-header": "Full"})],
    ) -> str:
        return f"{town}|{count}|{full}"

    return MCPServer("depot", instructions="Weights are in grams.", extensions=[apps])


@functools.cache
def routes(server: str) -> dict[str, str]:
    url = rig.host(shapes if server == "shapes" else depot().streamable_http_app())
    member = {"upstream": {"url": f"{url}/mcp", "protocol": "MCP"}}
    return {
        "direct": rig.sidecar({**member, "access": rig.BY_KEY}),
        "gateway": rig.through_gateway(rig.BY_KEY, member),
        "search": rig.through_gateway(rig.BY_KEY, member, discovery="search"),
    }


def call(route: str, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    own = {"name": name if route == "direct" else f"interop__{name}", "arguments": arguments}
    return {"name": "call_write_tool", "arguments": own} if route == "search" else own


class Relayed(unittest.IsolatedAsyncioTestCase):
    async def check(self, url: str, revision: str, calls: list[dict[str, Any]], expected: list[object]) -> None:
        """Both clients list first, and so hold each result to its tool's schema."""
        async with test_clients.connect(url, revision) as client:
            await client.list_tools()
            self.assertEqual([(await client.call_tool(**it)).structured_content for it in calls], expected)
        printed = rig.node(rig.HERE / "calls.mjs", url, rig.KEY, revision, json.dumps(calls))
        self.assertEqual(json.loads(printed), expected)

    async def test_output_that_is_no_object_suits_each_era(self) -> None:
        for route, url in routes("shapes").items():
            for revision in [LEGACY, MODERN]:
                with self.subTest(route=route, revision=revision):
                    expected = [{"result": value} if revision == LEGACY else value for _, value in OUTPUTS.values()]
                    await self.check(url, revision, [call(route, name, {}) for name in OUTPUTS], expected)

    async def test_parameter_headers_pass_every_check_on_the_way(self) -> None:
        towns = ["Bern", " Zürich\n", "=?base64?x?=", ""]
        for route, url in routes("depot").items():
            for revision in [LEGACY, MODERN]:
                with self.subTest(route=route, revision=revision):
                    calls = [call(route, "find", {"town": town, "count": -7, "full": True}) for town in towns]
                    await self.check(url, revision, calls, [{"result": f"{town}|-7|True"} for town in towns])

    async def test_an_app_and_instructions_cross_a_gateway(self) -> None:
        for revision in [LEGACY, MODERN]:
            async with test_clients.connect(routes("depot")["gateway"], revision) as client:
                self.assertIn("Weights are in grams.", client.instructions or "")
                uri = ((await client.list_tools()).tools[0].meta or {})["ui"]["resourceUri"]
                (page,) = (await client.read_resource(uri)).contents
            assert isinstance(page, types.TextResourceContents)
            self.assertEqual((uri, page.uri, page.text), ("ui://interop/crates/view.html", uri, "<p>crates</p>"))
