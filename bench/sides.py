"""The three ways to offer Gitea to a model: how each server starts, and how a task is done through it."""

import json
import os
import re
import sys
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from conversation import Conversation, TaskFailed
from gitea import Gitea
from processes import start_server
from rig import KEY, POD_TUNABLES, Json, Server, fetch, free_port, rpc
from swagger import to_openapi_3
from tasks import PAGE_SIZE, SECOND_SEARCHES, Task

DOCUMENT = "/swagger.v1.json"
MAX_PAGES = 20
# Outrigger's default. FastMCP's is every match, which would count hundreds of tools against it.
SEARCH_LIMIT = 10

CODE_MODE = """import httpx2, json, os, sys
from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode
headers = {"Authorization": "Bearer " + os.environ["GITEA_TOKEN"]}
client = httpx2.AsyncClient(base_url=sys.argv[2], headers=headers, timeout=30, trust_env=False)
server = FastMCP.from_openapi(json.load(open(sys.argv[1])), client=client, forward_client_headers=False)
server.add_transform(CodeMode())
server.run(transport="http", host="127.0.0.1", port=int(sys.argv[3]),
    stateless_http=True, json_response=True, show_banner=False, log_level="error")"""

PYTHON_RECORDS = f"""async def records(tool, arguments):
    found = []
    for page in range(1, {MAX_PAGES + 1}):
        items = (await call_tool(tool, {{**arguments, "limit": {PAGE_SIZE}, "page": page}}))["result"]
        found += items
        if len(items) < {PAGE_SIZE}:
            return found
"""


class Side(ABC):
    title: str

    def __init__(self) -> None:
        self.found: set[str] = set()
        self.described: set[str] = set()

    def forget(self) -> None:
        """Starts a conversation that has read of no tool."""
        self.found, self.described = set(), set()

    @abstractmethod
    def start(self, stack: ExitStack, work: Path, gitea: Gitea) -> Server: ...

    @abstractmethod
    async def search(self, conversation: Conversation, words: str) -> list[str]:
        """The names of the tools that were found."""

    @abstractmethod
    async def describe(self, conversation: Conversation, tools: list[str]) -> None: ...

    @abstractmethod
    async def solve(self, conversation: Conversation, task: Task) -> object: ...

    async def perform(self, conversation: Conversation, task: Task) -> object:
        """Searches and describes only the tools that the conversation has not read of."""
        if not self.found.issuperset(task.tools):
            self.found.update(await self.search(conversation, task.search))
        for tool in task.tools:
            if tool not in self.found:
                self.found.update(await self.search(conversation, SECOND_SEARCHES[tool]))
            if tool not in self.found:
                raise TaskFailed(f"no search found {tool}")
        if new := [tool for tool in task.tools if tool not in self.described]:
            await self.describe(conversation, new)
            self.described.update(new)
        return await self.solve(conversation, task)


class PlainReader:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation

    async def call(self, tool: str, arguments: Json) -> Any:
        request = {"name": tool, "arguments": arguments}
        return json.loads(await self.conversation.call("result", "call_read_tool", request))

    async def records(self, tool: str, arguments: Json) -> list[Json]:
        found: list[Json] = []
        for page in range(1, MAX_PAGES + 1):
            items = await self.call(tool, arguments | {"limit": PAGE_SIZE, "page": page})
            found += items
            if len(items) < PAGE_SIZE:
                return found
        raise TaskFailed(f"{tool} has more than {MAX_PAGES} pages")


class Outrigger(Side):
    title = "Outrigger"
    settings: Json = {}

    def __init__(self, binary: Path) -> None:
        super().__init__()
        self.binary = binary

    def start(self, stack: ExitStack, work: Path, gitea: Gitea) -> Server:
        spec = {
            "upstream": {"url": gitea.url, "auth": {"bearer": {"secretRef": {"name": "keys", "key": "gitea"}}}},
            "openapi": {"path": DOCUMENT, "include": [{}], "discovery": "search"},
            "access": {"clients": [{"name": "bench", "apiKeyRef": {"name": "keys", "key": "bench"}, "tools": ["*"]}]},
        } | self.settings
        keys = {"gitea": gitea.token, "bench": KEY}
        connection = {"apiVersion": "mcp.outrigger.dev/v1alpha1", "kind": "McpConnection"}
        documents = [
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": keys},
            {**connection, "metadata": {"name": "gitea"}, "spec": spec},
        ]
        manifest, port = work / "gitea.yaml", free_port()
        manifest.write_text("\n---\n".join(map(json.dumps, documents)))
        listen = ["--listen", f"127.0.0.1:{port}", "--admin-listen", "127.0.0.1:0"]
        command = [str(self.binary), "serve", "-f", str(manifest), *listen, "--log-level", "warn"]
        server = start_server(stack, command, port, env={"GLIBC_TUNABLES": POD_TUNABLES})
        # It listens before it has imported the document.
        fetch(port, rpc("tools/list", {}, "search_tools"), pause=0.2)
        return server

    async def search(self, conversation: Conversation, words: str) -> list[str]:
        found = await conversation.call("search", "search_tools", {"query": words, "limit": SEARCH_LIMIT})
        return [tool["name"] for tool in json.loads(found)["tools"]]

    async def describe(self, conversation: Conversation, tools: list[str]) -> None:
        await conversation.call("describe", "describe_tool", {"name": ",".join(tools)})

    async def read(self, conversation: Conversation, task: Task) -> object:
        return await task.plain(PlainReader(conversation))

    async def solve(self, conversation: Conversation, task: Task) -> object:
        answer = await self.read(conversation, task)
        if task.write:
            request = {"name": task.write.tool, "arguments": task.write.arguments(answer)}
            await conversation.call("result", "call_write_tool", request)
        return answer


class OutriggerWithQueries(Outrigger):
    title = "Outrigger with queries"
    settings = {"query": True}

    async def read(self, conversation: Conversation, task: Task) -> object:
        return json.loads(await conversation.call("result", "run_query", {"jq": task.jq}))


class CodeMode(Side):
    title = "FastMCP's code mode"

    def start(self, stack: ExitStack, work: Path, gitea: Gitea) -> Server:
        document, port = work / "openapi.json", free_port()
        document.write_text(json.dumps(to_openapi_3(gitea.request("GET", DOCUMENT))))
        command = [sys.executable, "-c", CODE_MODE, str(document), f"{gitea.url}/api/v1", str(port)]
        quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off", "FASTMCP_LOG_LEVEL": "ERROR"}
        variables = {"PATH": os.environ["PATH"], "HOME": str(work), "GITEA_TOKEN": gitea.token} | quiet
        return start_server(stack, command, port, env=variables, cwd=work)

    async def search(self, conversation: Conversation, words: str) -> list[str]:
        found = await conversation.call("search", "search", {"query": words, "limit": SEARCH_LIMIT})
        return re.findall(r"^- (\w+)", found, re.MULTILINE)

    async def describe(self, conversation: Conversation, tools: list[str]) -> None:
        await conversation.call("describe", "get_schema", {"tools": tools})

    async def solve(self, conversation: Conversation, task: Task) -> object:
        code = (PYTHON_RECORDS if "records(" in task.python else "") + task.python
        return json.loads(await conversation.call("result", "execute", {"code": code}))
