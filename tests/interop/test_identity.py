"""Two users of one real issuer, on a real Django REST framework service, through the official client."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from typing import Any

import httpx2
import provider
import rig
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

CUSTOMER = {"path": "/api/customers/{id}/"}
ID, NAME = {"name": "id", "type": "integer"}, {"name": "name"}
TOOLS = [
    {
        "name": "list_customers",
        "request": {"path": "/api/customers/"},
        "pagination": {"type": "page", "items": ".results", "next": ".next"},
        "response": {"transform": "map(.name)"},
        "cache": {"ttl": "1h"},
    },
    {"name": "get_customer", "request": CUSTOMER, "arguments": [ID]},
    {
        "name": "rename_customer",
        "arguments": [ID, NAME],
        "steps": [
            {"name": "owned", "request": CUSTOMER, "arguments": [{"name": "id"}]},
            {"name": "saved", "request": {"method": "PATCH", **CUSTOMER}, "arguments": [{"name": "id"}, NAME]},
        ],
    },
    {
        "name": "replace_customer",
        "arguments": [ID, NAME],
        "steps": [
            {"name": "old", "request": CUSTOMER, "arguments": [{"name": "id"}]},
            {
                "name": "saved",
                "request": {"method": "PUT", **CUSTOMER},
                "arguments": [{"name": "id"}, NAME, {"name": "email", "value": "$steps.old.email"}],
            },
        ],
    },
]


async def result_of(url: str, token: str, tool: str, **arguments: object) -> Any:
    async with (
        asyncio.timeout(60),
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        return await client.call_tool(tool, arguments)


async def call(url: str, token: str, tool: str, **arguments: object) -> Any:
    """The result, or None for an error."""
    result = await result_of(url, token, tool, **arguments)
    return None if result.is_error else json.loads(result.content[0].model_dump()["text"])


class TwoUsers(unittest.IsolatedAsyncioTestCase):
    def serve(self, upstream: dict[str, Any], secret: str, rules: list[Any], keys: str | None = None) -> str:
        """The service checks tokens against `keys`, or else against the sidecar's own."""
        reserved = socket.create_server(("127.0.0.1", 0))
        host, port = reserved.getsockname()
        oidc = {"issuer": provider.URL, "jwksUrl": f"{provider.URL}/keys", "audience": provider.AUDIENCE}
        access = {"oidc": oidc, "clients": [{"name": "staff", "claims": {"scope": "profile"}, "tools": ["*"]}]}
        spec = {"upstream": {"url": f"http://{host}:{port}", **upstream}, "tools": TOOLS}
        url = rig.sidecar({**spec, "access": {**access, "rules": rules}}, upstream=secret)
        reserved.close()
        office = subprocess.Popen(
            [sys.executable, (rig.HERE / "../e2e/recipes/office.py").resolve(), f"{host}:{port}"],
            cwd=tempfile.mkdtemp(dir=rig.scratch.name),
            env={**os.environ, "OFFICE_KEYS": keys or f"{url}/.well-known/jwks.json"},
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(office.wait)
        self.addCleanup(office.kill)
        while True:
            with socket.socket() as probe:
                if probe.connect_ex((host, port)) == 0:
                    return url
            self.assertIsNone(office.poll())
            time.sleep(0.05)

    async def each_has_only_their_own(self, url: str) -> None:
        ada, bob = provider.sign_in("ada"), provider.sign_in("bob")
        self.assertEqual(await call(url, ada, "list_customers"), ["Acme", "Cobalt"])
        self.assertEqual(await call(url, bob, "list_customers"), ["Birch & Söhne"])
        self.assertIsNone(await call(url, bob, "get_customer", id=1))
        self.assertIsNone(await call(url, bob, "rename_customer", id=1, name="Stolen"))
        self.assertEqual((await call(url, bob, "rename_customer", id=2, name="Birch"))["name"], "Birch")
        self.assertEqual((await call(url, ada, "get_customer", id=1))["name"], "Acme")
        self.assertEqual(await call(url, bob, "list_customers"), ["Birch"])

    async def test_by_token_exchange(self) -> None:
        client = {"clientId": "office", "clientSecretRef": {"name": "keys", "key": "upstream"}}
        exchange = {"tokenUrl": f"{provider.URL}/token", "audience": "office", "scopes": ["profile"], **client}
        url = self.serve({"auth": {"tokenExchange": exchange}}, provider.SECRET, [], f"{provider.URL}/keys")
        provider.exchanges.clear()
        await self.each_has_only_their_own(url)
        self.assertEqual(len(provider.exchanges), 2)

    async def test_a_refused_exchange_gives_the_issuers_reason(self) -> None:
        client = {"clientId": "office", "clientSecretRef": {"name": "keys", "key": "upstream"}}
        exchange = {"tokenUrl": f"{provider.URL}/token", "scopes": ["payroll"], **client}
        url = self.serve({"auth": {"tokenExchange": exchange}}, provider.SECRET, [])
        result = await result_of(url, provider.sign_in("ada"), "list_customers")
        self.assertTrue(result.is_error)
        self.assertIn("(invalid_scope): Invalid requested scopes", result.content[0].text)

    async def test_by_a_signed_token(self) -> None:
        key = rsa.generate_private_key(65537, 2048)
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        signed = {"keyRef": {"name": "keys", "key": "upstream"}, "issuer": "outrigger", "audience": "office"}
        await self.each_has_only_their_own(self.serve({"auth": {"signedJwt": signed}}, pem.decode(), []))

    def serve_with_rules(self, rules: list[Any]) -> str:
        fields = [{"name": "username", "value": '"agent"'}, {"name": "password", "value": "$secrets.password"}]
        step = {"name": "login", "request": {"method": "POST", "path": "/api/token/"}, "arguments": fields}
        login = {"steps": [step], "headers": {"Authorization": '"Token " + $steps.login.token'}}
        upstream = {"secrets": {"password": {"name": "keys", "key": "upstream"}}, "auth": {"login": login}}
        return self.serve(upstream, "example-django-password", rules)

    async def test_by_a_shared_credential_and_rules(self) -> None:
        rules = [{"keep": ".owner == $caller.subject", "at": ".results"}]
        await self.each_has_only_their_own(self.serve_with_rules(rules))

    async def test_a_record_that_is_put_back_keeps_its_hidden_fields(self) -> None:
        ada = provider.sign_in("ada")
        for rule, email in [({"mask": ["email"]}, "[masked]"), ({"only": ["id", "name"]}, None)]:
            url = self.serve_with_rules([{"tools": ["replace_*"], **rule}])
            shown = await call(url, ada, "replace_customer", id=1, name="Apex")
            self.assertEqual((shown["name"], shown.get("email")), ("Apex", email))
            self.assertIsNone(await call(url, ada, "rename_customer", id=1, name="[masked]"))
            stored = await call(url, ada, "get_customer", id=1)
            self.assertEqual((stored["name"], stored["email"]), ("Apex", "office@acme.example"))
