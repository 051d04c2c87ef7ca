"""examples/refunds behind a gateway with two replicas, as processes on loopback that can be killed and cut off.

agents, approvers -> gateway replicas -> link -> member -> link -> service
                     |-> Valkey, issuer
"""

import asyncio
import base64
import contextlib
import json
import os
import re
import sqlite3
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import company
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

EXAMPLE = company.ROOT / "examples/refunds"
PROGRAMS = Path(os.environ.get("OUTRIGGER_REAL_SERVERS", "/var/tmp/outrigger-real-servers")) / "bin"
AGENT_KEYS = {f"agent-{number}": f"the-key-of-agent-{number}-0123456789" for number in range(8)}
# A request for this amount expires after a few seconds.
URGENT_AMOUNT = 800


class Program(company.Server):
    """A server that comes back on the same address, with the same directory."""

    command: list[str | Path]

    async def start(self) -> None:
        self.spawn(*self.command)
        await asyncio.to_thread(self.wait_until_listening)


class Valkey(Program):
    def __init__(self, *options: str) -> None:
        super().__init__()
        host, port = self.address.split(":")
        self.command = [PROGRAMS / "valkey-server", "--bind", host, "--port", port, *options]

    async def save_snapshot(self) -> None:
        reader, writer = await asyncio.open_connection(*self.address.split(":"))
        with contextlib.closing(writer):
            writer.write(b"SAVE\r\n")
            assert await reader.readline() == b"+OK\r\n"


class Service(Program):
    def __init__(self, orders: int) -> None:
        super().__init__()
        self.command = [sys.executable, EXAMPLE / "service.py", self.address, str(orders)]

    def sql(self, statement: str, *values: object) -> list[Any]:
        with contextlib.closing(sqlite3.connect(self.directory / "shop.db", timeout=60)) as database, database:
            return database.execute(statement, values).fetchall()


class Sidecar(Program):
    """`outrigger serve --mounted`, with the files that the operator would mount."""

    def __init__(self, handoff: dict[str, Any], secrets: dict[str, str], address: str | None = None) -> None:
        super().__init__(address)
        files = {f"secrets/{path}": value for path, value in secrets.items()}
        for path, content in {"config/config.json": json.dumps(handoff), **files}.items():
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / path).write_text(content)
        addresses = ["--listen", self.address, "--admin-listen", "127.0.0.1:0"]
        self.command = [os.environ["OUTRIGGER"], "serve", "--mounted", self.directory, *addresses]

    def audit(self) -> list[dict[str, Any]]:
        """The lines that it wrote out before each kill. The last of them may be cut short."""
        lines = []
        for line in self.log.read_text().splitlines():
            with contextlib.suppress(ValueError):
                lines.append(json.loads(line))
        return lines


class Loss(Enum):
    REQUEST = "request"
    ANSWER = "answer"


@dataclass
class Message:
    """An HTTP request on a link."""

    head: str
    body: bytes

    def header(self, name: str) -> str:
        found = re.search(rf"^{name}: *(.*?)\r$", self.head, re.IGNORECASE | re.MULTILINE)
        return found[1] if found else ""


class Link:
    """A TCP proxy. `judge` sees each request, and says whether to cut the connection before it or its answer."""

    def __init__(self, target: company.Server) -> None:
        self.target, self.address = target, company.free_address()
        self.url = f"http://{self.address}"
        self.judge: Callable[[Message], Loss | None] = lambda _: None
        self.clients: set[asyncio.StreamWriter] = set()

    async def start(self) -> None:
        host, port = self.address.split(":")
        self.listener = await asyncio.start_server(self.relay, host, int(port))

    def kill(self) -> None:
        """New connections are then refused, which is how a client knows that it has sent nothing."""
        self.listener.close()
        for client in self.clients:
            client.close()

    async def relay(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        loss = None

        async def pass_answers() -> None:
            with contextlib.closing(client), contextlib.suppress(OSError):
                while (part := await answers.read(1 << 16)) and not loss:
                    client.write(part)

        self.clients.add(client)
        # Python 3.11 logs a handler that ends by being cancelled.
        with contextlib.closing(client), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            answers, server = await asyncio.open_connection(*self.target.address.split(":"))
            answering = asyncio.create_task(pass_answers())
            with contextlib.ExitStack() as ending:
                ending.callback(server.close)
                ending.callback(answering.cancel)
                while not loss:
                    message = Message((await requests.readuntil(b"\r\n\r\n")).decode(), b"")
                    message.body = await requests.readexactly(int(message.header("content-length") or 0))
                    loss = self.judge(message)
                    if loss != Loss.REQUEST:
                        server.write(message.head.encode() + message.body)
                if loss == Loss.ANSWER:
                    await answering
        self.clients.remove(client)


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def member(service: Link, gateway_key: Ed25519PrivateKey) -> Sidecar:
    secret, connection = yaml.safe_load_all((EXAMPLE / "connection.yaml").read_text())
    connection["metadata"]["namespace"] = "default"
    connection["spec"]["upstream"]["url"] = f"{service.url}/api"
    rules = connection["spec"]["access"]["rules"]
    # The issuer has one manager, and a race needs two approvers.
    rules[0]["approval"]["by"] = staff = {"claims": {"groups": "staff"}}
    urgent = {"when": f"$args.amount == {URGENT_AMOUNT}", "by": staff, "expires": "5s"}
    rules.append({"tools": ["refund"], "approval": urgent})
    federation = {"gatewayKeys": {"default/company": base64url(gateway_key.public_key().public_bytes_raw())}}
    secrets = {"refunds/password": secret["stringData"]["password"]}
    return Sidecar({"connection": connection, "federation": federation}, secrets)


def replicas(address: str, issuer: company.Issuer, store: Valkey, link: Link, key: Ed25519PrivateKey) -> list[Sidecar]:
    """The first one has the gateway's external address."""
    agents = [{"name": name, "apiKeyRef": {"name": "keys", "key": name}, "tools": ["*"]} for name in AGENT_KEYS]
    staff = {"name": "staff", "claims": {"groups": "staff"}, "tools": ["*"]}
    oidc = {"issuer": issuer.url, "audience": "company", "scopes": ["profile", "email"]}
    spec = {
        "externalUrl": f"http://{address}/mcp",
        "signIn": company.APP,
        "store": {"url": f"redis://{store.address}"},
        "connections": [{"name": "refunds"}],
        "access": {"oidc": oidc, "clients": [*agents, staff]},
    }
    gateway = {"kind": "McpGateway", "metadata": {"namespace": "default", "name": "company"}, "spec": spec}
    refunds = {"namespace": "default", "name": "refunds", "prefix": "refunds", "endpoint": f"{link.url}/mcp"}
    federation = {"members": [refunds], "signingKey": {"name": "keys", "key": "signing"}}
    keys = {**company.SECRETS, **AGENT_KEYS, "signing": base64url(key.private_bytes_raw())}
    secrets = {f"keys/{name}": value for name, value in keys.items()}
    return [Sidecar({"connection": gateway, "federation": federation}, secrets, it) for it in [address, None]]


class Deployment:
    def __init__(self, orders: int, *valkey_options: str) -> None:
        address, key = company.free_address(), Ed25519PrivateKey.generate()
        self.issuer = company.Issuer(f"http://{address}/mcp/oauth/callback")
        self.valkey, self.service = Valkey(*valkey_options), Service(orders)
        self.to_service = Link(self.service)
        self.member = member(self.to_service, key)
        self.to_member = Link(self.member)
        self.replicas = replicas(address, self.issuer, self.valkey, self.to_member, key)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with contextlib.ExitStack() as started:
            started.callback(self.issuer.kill)
            for part in [self.valkey, self.service, self.to_service, self.member, self.to_member, *self.replicas]:
                await part.start()
                started.callback(part.kill)
            await asyncio.to_thread(self.issuer.wait_until_listening)
            yield
