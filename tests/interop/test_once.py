"""The official clients time out on a refund at a real Django service, and try again."""

import asyncio
import contextlib
import itertools
import sqlite3
import unittest
from collections.abc import Iterator

import company
import rig
import yaml
from deployment import Service
from mcp import Client, MCPError

LOCKED_SECONDS = 6


class Retries(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        self.service, self.orders = Service(8), itertools.count(1)
        await self.service.start()
        self.addCleanup(self.service.kill)
        secret, manifest = yaml.safe_load_all((company.ROOT / "examples/refunds/connection.yaml").read_text())
        member, password = manifest["spec"], secret["stringData"]["password"]
        member["upstream"]["url"] = f"{self.service.url}/api"
        member["upstream"]["auth"]["basic"]["passwordRef"]["name"] = "keys"
        gateway = {"connections": [{"name": "interop"}], "access": rig.PUBLIC}
        self.routes = {
            "refund": rig.sidecar({**member, "access": rig.PUBLIC}, password=password),
            "interop__refund": rig.sidecar(member, gateway, password=password),
        }

    @contextlib.contextmanager
    def slow_refund(self) -> Iterator[int]:
        """Gives an order, whose refund waits for a lock on the database. It must be made once."""
        order = next(self.orders)
        with contextlib.closing(sqlite3.connect(self.service.directory / "shop.db")) as database:
            database.execute("BEGIN IMMEDIATE")
            asyncio.get_running_loop().call_later(LOCKED_SECONDS, database.rollback)
            yield order
        self.assertEqual(self.service.sql("SELECT count(*) FROM shop_refund WHERE order_id = ?", order), [(1,)])

    async def test_the_python_client(self) -> None:
        for (tool, url), mode in itertools.product(self.routes.items(), ["legacy", "auto"]):
            async with Client(url, mode=mode) as client:
                with self.subTest(tool=tool, mode=mode), self.slow_refund() as order:
                    with self.assertRaises(MCPError):
                        await client.call_tool(tool, {"order": order, "amount": 5}, read_timeout_seconds=1.5)
                    result = await client.call_tool(tool, {"order": order, "amount": 5})
                    self.assertIn(f'"order":{order}', result.content[0].text)

    async def test_the_typescript_client(self) -> None:
        for (tool, url), revision in itertools.product(self.routes.items(), [rig.LEGACY, rig.MODERN]):
            with self.subTest(tool=tool, revision=revision), self.slow_refund() as order:
                text = await asyncio.to_thread(rig.node, rig.HERE / "retry.mjs", url, revision, tool, str(order))
                self.assertIn("It was not sent again", text)
