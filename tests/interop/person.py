"""A person with a browser, which is browser.mjs, and an agent, which is the official Python client."""

import asyncio
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx2
import rig
from mcp import Client
from mcp.client.oauth import BrowserAuth, InMemoryOAuthStore, OAuthApp

BROWSER = rig.HERE.resolve() / "browser.mjs"
# Pages must show it as it is written.
AGENT = "Python <b>agent</b>"


def browser_variables(name: str) -> dict[str, str]:
    """An environment in which programs open addresses as `name`. It has no desktop, whose browser would come first."""
    kept = {it: os.environ[it] for it in ["PATH", "HOME", "NODE_PATH", "CHROMIUM", "SHOTS"] if it in os.environ}
    return {**kept, "BROWSER": str(BROWSER), "PERSON": name}


@dataclass
class Page:
    url: str
    status: int
    text: str
    alerts: list[str]


class Person:
    def __init__(self, name: str, gateway: str) -> None:
        self.name, self.gateway = name, gateway
        self.cookies = Path(tempfile.mkdtemp(dir=rig.scratch.name)) / "cookies.json"
        self.store = InMemoryOAuthStore()
        # With no handler, this raises AuthorizationRequiredError where an agent would open the browser again.
        self.auth = OAuthApp(AGENT, store=self.store).auth(gateway, user_id="local")

    async def visit(self, url: str, press: str = "", password: str | None = None, **fields: str) -> list[Page]:
        """The pages that the person goes through from `url`. They type `fields` before they press `press`."""
        env = {**browser_variables(self.name), "COOKIES": str(self.cookies), "PRESS": press}
        env["FIELDS"] = json.dumps(fields)
        if password:
            env["ACCOUNT"] = json.dumps({"username": self.name, "password": password})
        done = await asyncio.to_thread(subprocess.run, [BROWSER, url], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return [Page(**page) for page in json.loads(done.stdout)]

    async def sign_in(self, press: str = "") -> list[Page]:
        """Connects with only the gateway's address, and goes wherever the client sends the browser."""
        opened: asyncio.Queue[str] = asyncio.Queue()

        async def connect() -> None:
            async with Client(self.gateway, auth=BrowserAuth(AGENT, store=self.store, open_url=opened.put)) as client:
                await client.list_tools()

        async with asyncio.timeout(60):
            connecting, opening = asyncio.create_task(connect()), asyncio.create_task(opened.get())
            await asyncio.wait([connecting, opening], return_when=asyncio.FIRST_COMPLETED)
            assert opening.done(), f"The client opened no browser: {connecting.exception()!r}"
            pages = await self.visit(opening.result(), press)
            assert not pages[-1].url.startswith(self.gateway), pages[-1]
            await connecting
        return pages

    async def tools(self) -> list[str]:
        async with asyncio.timeout(60), Client(self.gateway, auth=self.auth) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    async def attempt(self, tool: str, **arguments: object) -> tuple[bool, str]:
        """Whether the call failed, and its text."""
        async with asyncio.timeout(60), Client(self.gateway, auth=self.auth) as client:
            result = await client.call_tool(tool, arguments)
        return result.is_error, "\n".join(block.text for block in result.content if block.type == "text")

    async def call(self, tool: str, **arguments: object) -> str:
        has_failed, text = await self.attempt(tool, **arguments)
        assert not has_failed, text
        return text

    async def link(self, tool: str) -> str:
        """The link that a call gives in place of its result."""
        has_failed, text = await self.attempt(tool)
        link = re.search(rf"{self.gateway}/account/connect/\S+", text)
        assert has_failed and link, text
        return link[0]

    async def is_signed_in(self) -> bool:
        """Whether the gateway takes the access token that the agent holds."""
        tokens = await self.auth.get_tokens()
        assert tokens
        headers = {"Authorization": f"Bearer {tokens.access_token}", "Accept": "application/json, text/event-stream"}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        async with httpx2.AsyncClient(timeout=60) as http:
            response = await http.post(self.gateway, json=request, headers=headers)
        assert response.status_code in [200, 401], response.text
        return response.status_code == 200
