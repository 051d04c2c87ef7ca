"""An agent asks for refunds at a gateway with two replicas. tests/cluster/people.rs runs this on the cluster's node."""

import asyncio
import contextlib
import json
import os
import queue
import sqlite3
import sys
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer

import company
import yaml
from cluster import NAMESPACE, NODE, Traefik, Valkey, is_well, kubectl, run, until
from mcp import Client, types
from mcp.client.oauth import BearerAuth
from person import Person

EXAMPLE = company.ROOT / "examples/refunds"
ACCOUNT = "refunds-agent"
AGENT = f"system:serviceaccount:{NAMESPACE}:{ACCOUNT}"
ADA = "oidc:ada"
REFUND = "refunds__refund"


class Refunds(company.Server):
    def __init__(self) -> None:
        super().__init__(company.free_address(NODE))
        self.spawn(sys.executable, EXAMPLE / "service.py", self.address)

    def made(self) -> list[tuple[int, int]]:
        """The order and the amount of each refund in the database."""
        with contextlib.closing(sqlite3.connect(self.directory / "shop.db")) as database:
            return database.execute("SELECT order_id, amount FROM shop_refund").fetchall()


def webhook(messages: queue.Queue[object]) -> str:
    """The address of a server that puts each body in `messages`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    server = HTTPServer((NODE, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{NODE}:{server.server_port}/hook"


class Agent:
    """The official client, with the ServiceAccount's token for the gateway or connection `name`."""

    def __init__(self, name: str, url: str) -> None:
        token = kubectl(f"create token {ACCOUNT} --audience=mcp.outrigger.dev/{NAMESPACE}/{name}").strip()
        self.url, self.auth = url, BearerAuth(token, allow_insecure_http=True)

    async def call(self, tool: str, **arguments: object) -> types.CallToolResult:
        async with asyncio.timeout(90), Client(self.url, auth=self.auth) as client:
            return await client.call_tool(tool, arguments)

    async def wait_for(self, request: dict[str, str]) -> types.CallToolResult:
        while True:
            result = await self.call("get_approval", id=request["id"], wait=50)
            if approval(result)["state"] != "pending":
                return result


def text(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if block.type == "text")


def approval(result: types.CallToolResult) -> dict[str, str]:
    assert result.meta and "mcp.outrigger.dev/approval" in result.meta, result
    return result.meta["mcp.outrigger.dev/approval"]


def audit(name: str, tool: str, request: dict[str, str]) -> list[tuple[str, str, str | None]]:
    """The outcome, identity and approver of each audit line of `tool` with the request's id, in the pods of `name`."""
    log = kubectl(f"logs --selector=connection.mcp.outrigger.dev/{name} --tail=-1")
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    about = [line for line in lines if line.get("approval") == request["id"] and line.get("tool") == tool]
    return [(line["outcome"], line["identity"], line.get("approver")) for line in about]


class OnCluster(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        traefik = Traefik()
        self.url = f"{traefik.url}/mcp"
        issuer = company.Issuer(f"{self.url}/oauth/callback", address=company.free_address(NODE))
        self.refunds, valkey = Refunds(), Valkey()
        for server in [issuer, self.refunds, valkey]:
            self.addCleanup(server.kill)
            server.wait_until_listening()
        self.messages: queue.Queue[object] = queue.Queue()

        password, member = yaml.safe_load_all((EXAMPLE / "connection.yaml").read_text())
        member["spec"]["upstream"] |= {"url": f"{self.refunds.url}/api", "tls": {"allowPlaintext": True}}
        direct = {"name": "direct", "serviceAccount": {"name": ACCOUNT}, "tools": ["*"]}
        member["spec"]["access"]["clients"].append(direct)
        keys, account, gateway = yaml.safe_load_all((EXAMPLE / "company.yaml").read_text())
        keys["stringData"]["webhook"] = webhook(self.messages)
        gateway["spec"]["access"]["oidc"] |= {"issuer": issuer.url, "allowPlaintext": True}
        gateway["spec"] |= {
            "externalUrl": self.url,
            "store": {"url": f"redis://{valkey.address}", "allowPlaintext": True},
            "approvals": {"webhookRef": {"name": "company", "key": "webhook"}},
            "sidecar": {"replicas": 2},
        }
        kubectl("apply -f -", yaml.safe_dump_all([password, member, keys, account, gateway]))
        until("mcpg/company", is_well)
        traefik.start()
        self.addCleanup(traefik.kill)
        self.agent, self.ada = Agent("company", self.url), Person("ada", self.url)

    async def test_large_refunds_wait_for_a_manager(self) -> None:
        # The steps share one gateway, which is slow to start.
        approved = await self.approve()
        rejected = await self.reject()
        await self.call_the_member()
        self.assertEqual(self.refunds.made(), [(2, 250)])
        self.assertTrue(self.messages.empty())
        self.check_who_can()
        self.check_audit(approved, rejected)

    async def ask(self, order: int, amount: int) -> dict[str, str]:
        request = approval(await self.agent.call(REFUND, order=order, amount=amount))
        self.assertEqual((request["state"], request["url"]), ("pending", f"{self.url}/approvals/{request['id']}"))
        # This is the whole message, so it has no arguments.
        message = {"text": f"{AGENT} asks to run {REFUND}. Approve or reject it: {request['url']}"}
        self.assertEqual(await asyncio.to_thread(self.messages.get, timeout=30), message)
        return request

    async def approve(self) -> dict[str, str]:
        request = await self.ask(order=2, amount=250)
        waiting = asyncio.create_task(self.agent.wait_for(request))

        refusal = (await Person("bob", self.url).visit(request["url"]))[-1]
        self.assertEqual((refusal.url, refusal.status), (request["url"], 403))
        self.assertNotIn("Birch", refusal.text)
        self.assertEqual(self.refunds.made(), [])
        self.assertFalse(waiting.done())

        *_, before, after = await self.ada.visit(request["url"], "Approve")
        for shown in [rf"Asked by\s+{AGENT}", r"order\s+2\n", r"amount\s+250\n", "Birch & Söhne", r"card\s+.\[masked]"]:
            self.assertRegex(before.text, shown)
        self.assertNotIn("1111 1111", before.text)
        self.assertIn("ada@example.com approved it, and the call was made.", after.text)

        result = await asyncio.wait_for(waiting, 30)
        self.assertEqual((approval(result)["state"], result.is_error), ("done", False))
        refund = json.loads(text(result).splitlines()[0])
        self.assertEqual((refund["order"], refund["amount"]), (2, 250))
        self.assertEqual(self.refunds.made(), [(2, 250)])
        return request

    async def reject(self) -> dict[str, str]:
        request, reason = await self.ask(order=3, amount=800), "The parcel arrived <intact> & on time"
        waiting = asyncio.create_task(self.agent.wait_for(request))
        self.assertIn(reason, (await self.ada.visit(request["url"], "Reject", reason=reason))[-1].text)
        result = await asyncio.wait_for(waiting, 30)
        self.assertEqual((approval(result)["state"], result.is_error), ("rejected", True))
        self.assertIn(reason, text(result))
        return request

    async def call_the_member(self) -> None:
        address = kubectl("get service refunds-mcp -o jsonpath={.spec.clusterIP}")
        result = await Agent("refunds", f"http://{address}/mcp").call("refund", order=4, amount=250)
        self.assertTrue(result.is_error)
        self.assertRegex(text(result), "large-refunds needs a person's approval, which only a gateway with signIn")

    def check_who_can(self) -> None:
        who_can = [os.environ["OUTRIGGER"], "who-can", "--service-account", f"{NAMESPACE}/{ACCOUNT}", "-n", NAMESPACE]
        self.assertRegex(run(*who_can), rf"(?s)APPROVERS\n.* {REFUND} [^\n]* groups=managers\n")
        grants = json.loads(run(*who_can, "--json"))["grants"]
        approvers = {(grant["name"], grant["tool"]): grant["approvers"] for grant in grants if grant["approvers"]}
        managers = ["groups=managers"]
        self.assertEqual(approvers, {("company", REFUND): managers, ("refunds", "refund"): managers})

    def check_audit(self, approved: dict[str, str], rejected: dict[str, str]) -> None:
        asked, made = ("approval_required", AGENT, None), ("success", AGENT, ADA)
        # Ada sees each page before her decision, and after it.
        reviewed = [("reviewed", AGENT, ADA)] * 2
        self.assertCountEqual(audit("company", REFUND, approved), [asked, *reviewed, ("approved", ADA, ADA), made])
        self.assertCountEqual(audit("refunds", "refund", approved), [*reviewed, made])
        self.assertCountEqual(audit("company", REFUND, rejected), [asked, *reviewed, ("rejected", ADA, ADA)])
        self.assertCountEqual(audit("refunds", "refund", rejected), reviewed)
