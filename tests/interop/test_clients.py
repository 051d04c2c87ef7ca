"""The official Python and TypeScript clients, in both eras, through both kinds of connection."""

import asyncio
import functools
import json
import unittest
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
import issuer
import rig
import service
from mcp import Client, types
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientInformationFull, OAuthClientMetadata, OAuthToken
from rig import LEGACY, MODERN

TEXT = "This is a simple text response for testing."
WATCHED = "test://watched-resource"
CONFIRMED = ["test_image_content", "test_input_required_result_request_state"]


@functools.cache
def connections() -> dict[str, str]:
    confirmed = {"overrides": {name: {"confirm": True} for name in CONFIRMED}}
    relays = {f"MCP {only}": rig.relay(rig.BY_KEY, only, mcp=confirmed) for only in ["mcp", LEGACY, MODERN]}
    return {"REST": rig.rest(rig.BY_KEY), **relays}


@asynccontextmanager
async def connect(url: str, revision: str, **options: Any) -> AsyncIterator[Client]:
    async with (
        asyncio.timeout(60),
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {rig.KEY}"}, timeout=60) as http,
    ):
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode="legacy" if revision == LEGACY else "auto", **options) as client:
            assert client.protocol_version == revision
            yield client


class Person:
    """Gives the same answer to every question, and remembers the questions."""

    def __init__(self, action: str, **content: object) -> None:
        self.answer = types.ElicitResult.model_validate({"action": action, "content": content})
        self.questions: list[str] = []

    async def __call__(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        self.questions.append(params.message)
        return self.answer


class Memory:
    """Where the OAuth client keeps what it is given."""

    tokens: OAuthToken | None = None
    client: OAuthClientInformationFull | None = None

    async def get_tokens(self) -> OAuthToken | None:
        return self.tokens

    async def set_tokens(self, tokens: OAuthToken) -> None:
        self.tokens = tokens

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self.client

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self.client = client_info


def text(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if block.type == "text")


class PythonClient(unittest.IsolatedAsyncioTestCase):
    async def test_lists_calls_and_reads(self) -> None:
        for kind, url in connections().items():
            for revision in [LEGACY, MODERN]:
                with self.subTest(kind=kind, revision=revision):
                    async with connect(url, revision) as client:
                        self.assertIn("test_simple_text", [tool.name for tool in (await client.list_tools()).tools])
                        self.assertEqual(text(await client.call_tool("test_simple_text")), TEXT)
                        read = await client.read_resource("test://template/7/data")
                        self.assertEqual(json.loads(read.contents[0].model_dump()["text"])["id"], "7")

    async def test_gets_an_answer_that_a_legacy_upstream_sends_on_a_second_stream(self) -> None:
        for revision in [LEGACY, MODERN]:
            async with connect(connections()[f"MCP {LEGACY}"], revision) as client:
                self.assertIn("completed", text(await client.call_tool("test_reconnection")))

    async def test_confirms_a_rest_call(self) -> None:
        for revision in [LEGACY, MODERN]:
            for action, expected in [("decline", 0), ("accept", 41)]:
                with self.subTest(revision=revision, action=action):
                    service.stock["quantity"], person = 0, Person(action)
                    async with connect(connections()["REST"], revision, elicitation_callback=person) as client:
                        result = await client.call_tool("set_stock", {"quantity": 41})
                    self.assertEqual((result.is_error, service.stock["quantity"]), (action == "decline", expected))
                    self.assertIn('"quantity": 41', person.questions[0])

    async def test_calls_reads_and_confirms_through_a_gateway(self) -> None:
        url = rig.through_gateway(rig.BY_KEY, {"upstream": {"url": rig.rest_service()}, **service.OFFER})
        for revision in [LEGACY, MODERN]:
            service.stock["quantity"] = 0
            async with connect(url, revision, elicitation_callback=Person("accept")) as client:
                self.assertEqual(text(await client.call_tool("interop__test_simple_text")), TEXT)
                self.assertTrue((await client.read_resource((await client.list_resources()).resources[0].uri)).contents)
                await client.call_tool("interop__set_stock", {"quantity": 41})
            self.assertEqual(service.stock["quantity"], 41)

    async def test_confirms_a_relayed_call(self) -> None:
        for only in [LEGACY, MODERN]:
            for revision, action in [(LEGACY, "accept"), (LEGACY, "decline"), (MODERN, "accept"), (MODERN, "decline")]:
                with self.subTest(upstream=only, revision=revision, action=action):
                    url = connections()[f"MCP {only}"]
                    async with connect(url, revision, elicitation_callback=Person(action)) as client:
                        result = await client.call_tool("test_image_content")
                    self.assertEqual(result.content[0].type, "image" if action == "accept" else "text")

    async def test_answers_a_modern_upstreams_question_after_confirming(self) -> None:
        for revision in [LEGACY, MODERN]:
            with self.subTest(revision=revision):
                person = Person("accept", ok=True)
                async with connect(connections()[f"MCP {MODERN}"], revision, elicitation_callback=person) as client:
                    result = await client.call_tool("test_input_required_result_request_state")
                self.assertIn("state-ok", text(result))
                self.assertEqual(len(person.questions), 2)

    async def test_hears_a_rest_resource_change_in_a_session(self) -> None:
        heard: asyncio.Queue[object] = asyncio.Queue()
        async with connect(connections()["REST"], LEGACY, message_handler=heard.put) as client:
            await client.subscribe_resource(WATCHED)
            service.stock["quantity"] += 1
            self.assertRegex(repr(await heard.get()), f"notifications/resources/updated.*{WATCHED}")

    async def test_hears_a_rest_resource_change_by_listening(self) -> None:
        async with (
            connect(connections()["REST"], MODERN) as client,
            client.listen(resource_subscriptions=[WATCHED]) as events,
        ):
            event = asyncio.ensure_future(anext(events))
            # Only a change after the first poll is one.
            while not (await asyncio.wait([event], timeout=0.1))[0]:
                service.stock["quantity"] += 1
            self.assertIn(WATCHED, repr(event.result()))

    async def test_logs_in_by_oauth_discovery(self) -> None:
        oidc = {"issuer": rig.host(issuer.app), "audience": issuer.AUDIENCE}
        url = rig.rest(
            {"oidc": oidc, "clients": [{"name": "staff", "claims": {"groups": "staff"}, "tools": ["*text"]}]}
        )
        redirects: asyncio.Queue[httpx2.URL] = asyncio.Queue()

        async def open_browser(address: str) -> None:
            async with httpx2.AsyncClient() as browser:
                await redirects.put(httpx2.URL((await browser.get(address)).headers["location"]))

        async def come_back() -> AuthorizationCodeResult:
            return AuthorizationCodeResult.model_validate(dict((await redirects.get()).params))

        about = OAuthClientMetadata.model_validate({"redirect_uris": ["http://127.0.0.1/callback"]})
        auth = OAuthClientProvider(url, about, Memory(), open_browser, come_back)
        async with asyncio.timeout(60), Client(url, auth=auth) as client:
            self.assertEqual([tool.name for tool in (await client.list_tools()).tools], ["test_simple_text"])
            self.assertEqual(text(await client.call_tool("test_simple_text")), TEXT)
        self.assertEqual([query["resource"] for query in issuer.asked.values()], [url])


class TypeScriptClient(unittest.TestCase):
    def test_lists_calls_reads_and_confirms(self) -> None:
        for kind, url in connections().items():
            for revision in [LEGACY, MODERN]:
                with self.subTest(kind=kind, revision=revision):
                    confirmed = "set_stock" if kind == "REST" else "test_image_content"
                    seen = json.loads(rig.node(rig.HERE / "client.mjs", url, rig.KEY, revision, confirmed))
                    self.assertIn("test_simple_text", seen.pop("tools"))
                    expected = {"revision": revision, "called": TEXT, "read": "7", "questions": 1, "failed": False}
                    self.assertEqual(seen, expected)

    def test_the_manuals_fetch_example_runs(self) -> None:
        example = (rig.HERE / "../../docs/clients.md").read_text().split("```js\n")[1].split("```")[0]
        script = Path(rig.scratch.name) / "fetch.mjs"
        for kind, url in connections().items():
            with self.subTest(kind=kind):
                here = example.replace("https://mcp.example.com/api/retail/mcp/shop", url)
                script.write_text(here.replace("YOUR_KEY", rig.KEY).replace("list_products", "test_simple_text"))
                self.assertEqual(rig.node(script).strip(), TEXT)
