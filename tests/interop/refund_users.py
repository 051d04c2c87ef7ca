"""Agents that ask for refunds, and approvers who decide them over plain HTTP. Each order records what they are told."""

import asyncio
import contextlib
import html
import json
import random
import re
import time
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum

import httpx2
from deployment import AGENT_KEYS, URGENT_AMOUNT, Deployment

RETRY_SECONDS = 0.5
MAX_REQUESTS = 3
# With these words, `once` holds a call back for the rest of its window. Nobody here waits that long.
HELD = "A check does not show it yet"


class Plan(Enum):
    """What the approvers do with an order's requests."""

    APPROVE = "approve"
    BOTH_APPROVE = "both approve"
    APPROVE_AND_REJECT = "one approves, one rejects"
    EDIT_THEN_APPROVE = "the order changes before the approval"
    REJECT = "reject"
    IGNORE = "ignore"
    LET_EXPIRE = "let it expire"


DECISIONS = {
    Plan.APPROVE: ["approve"],
    Plan.BOTH_APPROVE: ["approve", "approve"],
    Plan.APPROVE_AND_REJECT: ["approve", "reject"],
    Plan.EDIT_THEN_APPROVE: ["approve"],
    Plan.REJECT: ["reject"],
}


@dataclass
class Report:
    """What a result or a page said. A result that names no request has no state either.

    The state `missing` stands for a request that the gateway does not know. A killed Valkey may lose the newest ones.
    """

    asked_at: float
    request: str | None
    state: str | None
    write: str | None
    text: str


@dataclass
class Submission:
    """A form that was sent. Its id is the X-Request-Id, which reaches the service and the audit logs."""

    id: str
    request: str
    approver: str
    decision: str
    status: int | None = None


@dataclass
class Order:
    id: int
    plan: Plan
    # Otherwise its agent follows a request with get_approval.
    repeats_the_call: bool = False
    # Whether its agent makes the call again after an unknown or stale ending.
    insists: bool = False
    reports: list[Report] = field(default_factory=list)
    submissions: list[Submission] = field(default_factory=list)
    # The requests that the approvers have chosen to leave pending.
    left_waiting: set[str] = field(default_factory=set)
    is_held: bool = False
    is_stuck: bool = False
    events: list[tuple[float, str]] = field(default_factory=list)

    def note(self, event: str) -> None:
        self.events.append((time.time(), event))

    def hear(self, source: str, report: Report) -> Report:
        self.reports.append(report)
        self.note(f"{source}: {report.request} {report.state}, write {report.write}: {report.text[:300]}")
        return report

    def latest(self) -> dict[str, Report]:
        """The last report on each of its requests."""
        return {report.request: report for report in self.reports if report.request}


@dataclass
class Page:
    report: Report
    hidden_fields: dict[str, str]


def clock(moment: float) -> str:
    """As in the programs' logs."""
    return datetime.fromtimestamp(moment, UTC).strftime("%H:%M:%S.%f")[:-3]


def new_client() -> httpx2.AsyncClient:
    # Its pool gets slow with many idle connections.
    return httpx2.AsyncClient(timeout=90, limits=httpx2.Limits(max_keepalive_connections=0), trust_env=False)


class Users:
    """Each of their requests goes to either replica, as behind a load balancer."""

    def __init__(self, deployment: Deployment, choices: random.Random) -> None:
        self.service, self.choices = deployment.service, choices
        self.urls = [f"{replica.url}/mcp" for replica in deployment.replicas]
        self.agents, self.browsers = new_client(), {"ada": new_client(), "bob": new_client()}

    @contextlib.asynccontextmanager
    async def signed_in(self) -> AsyncIterator[None]:
        async with self.agents, self.browsers["ada"], self.browsers["bob"]:
            for name, browser in self.browsers.items():
                login = await browser.get(f"{self.urls[0]}/approvals", follow_redirects=True)
                form = {"login": name, "password": f"example-{name}-sso"}
                page = await browser.post(login.url, data=form, follow_redirects=True)
                assert "Waiting for you" in page.text, page.text
            yield

    async def waiting(self) -> set[str]:
        """The requests in an approver's list."""
        page = (await self.browsers["ada"].get(f"{self.urls[0]}/approvals")).raise_for_status()
        return set(re.findall(r'/approvals/(\w+)"', page.text.partition("Decided by you")[0]))

    async def call(self, order: Order, tool: str, /, **arguments: object) -> Report | None:
        """None if the connection broke, or the gateway gave no result."""
        key = list(AGENT_KEYS.values())[order.id % len(AGENT_KEYS)]
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        replica, asked_at = self.choices.randrange(2), time.time()
        source = f"{tool} at replica {replica}, sent {clock(asked_at)}"
        try:
            response = await self.agents.post(self.urls[replica], json=message, headers=headers)
        except httpx2.TransportError as error:
            order.note(f"{source}: {error!r}")
            return None
        # A call that waits is answered as a stream, whose last event is the result.
        answer = re.findall(r"^(?:data: ?)?(\{.*)", response.text, re.MULTILINE)
        result = json.loads(answer[-1]).get("result") if answer else None
        if not result:
            order.note(f"{source}: {response.status_code} {response.text}")
            return None
        meta, text = result.get("_meta", {}), " ".join(block["text"] for block in result["content"])
        approval, outcome = (meta.get(f"mcp.outrigger.dev/{name}", {}) for name in ["approval", "outcome"])
        report = Report(asked_at, approval.get("id"), approval.get("state"), outcome.get("write"), text)
        if "no request with this id" in text:
            report.request, report.state = arguments["id"], "missing"
        return order.hear(source, report)

    async def ask(self, order: Order) -> Report | None:
        amount = URGENT_AMOUNT if order.plan == Plan.LET_EXPIRE else 200
        return await self.call(order, "refunds__refund", order=order.id, amount=amount)

    async def get_approval(self, order: Order, request: str, wait: int = 0) -> Report | None:
        return await self.call(order, "get_approval", id=request, wait=wait)

    async def see_through(self, order: Order) -> None:
        """The agent's part. It hands each request that it hears of to the approvers."""
        request, handed_over, heard_unknown = None, set(), set()
        async with asyncio.TaskGroup() as approvers:
            while not order.left_waiting:
                if request and not order.repeats_the_call:
                    report = await self.get_approval(order, request, wait=3)
                else:
                    report = await self.ask(order)
                if report and report.request and report.request not in handed_over:
                    handed_over.add(report.request)
                    approvers.create_task(self.decide(order, report.request))
                match report:
                    case Report(state="pending"):
                        request = report.request
                    case Report(state="missing"):
                        request = None
                    case Report(state="unknown") if report.request in heard_unknown:
                        # An equal call leads to this request for the rest of the window.
                        order.is_held = True
                        return
                    case Report(state="unknown" | "stale") if order.insists and len(handed_over) < MAX_REQUESTS:
                        heard_unknown.add(report.request)
                        request = None
                    case Report(state=str()) | Report(write="made"):
                        return
                    case Report(text=text) if HELD in text:
                        order.is_held = True
                        return
                await asyncio.sleep(RETRY_SECONDS)

    async def decide(self, order: Order, request: str) -> None:
        """The approvers' part. They follow the order's plan for as long as the request is pending."""
        if order.plan == Plan.IGNORE:
            order.left_waiting.add(request)
        decisions = DECISIONS.get(order.plan, [])
        while decisions:
            # Two approvers are on different replicas.
            names, replicas = self.choices.sample(list(self.browsers), 2), self.choices.sample(range(2), 2)
            seats = list(zip(names, replicas, strict=True))[: len(decisions)]
            pages = await asyncio.gather(*(self.open(order, request, *seat) for seat in seats))
            reports = [page.report for page in pages if page]
            if any(report.state != "pending" for report in reports):
                return
            if any(HELD in report.text for report in reports):
                order.is_held = True
                order.left_waiting.add(request)
                return
            if all(page and "seen" in page.hidden_fields for page in pages):
                if order.plan == Plan.EDIT_THEN_APPROVE and not order.submissions:
                    await asyncio.to_thread(
                        self.service.sql, "UPDATE shop_order SET total = 901 WHERE id = ?", order.id
                    )
                forms = zip(seats, pages, decisions, strict=True)
                await asyncio.gather(*(self.submit(order, page, it, *seat) for seat, page, it in forms))
            await asyncio.sleep(RETRY_SECONDS)

    async def open(self, order: Order, request: str, approver: str, replica: int) -> Page | None:
        """None if the page cannot be had now."""
        source, asked_at = f"{approver}'s page at replica {replica}", time.time()
        try:
            response = await self.browsers[approver].get(f"{self.urls[replica]}/approvals/{request}")
        except httpx2.TransportError as error:
            order.note(f"{source}: {error!r}")
            return None
        if response.status_code == 404:
            return Page(order.hear(source, Report(asked_at, request, "missing", None, "")), {})
        if response.status_code != 200:
            order.note(f"{source}: {response.status_code}")
            return None
        state, status = re.search(r'role="status"><span[^>]*>(\w+)</span> (.*?)</p>', response.text).groups()
        text = html.unescape(" ".join([status, *re.findall(r'role="alert">([^<]*)', response.text)]))
        write = "notSent" if "nothing was sent" in status.lower() else "made" if "call was made" in status else None
        fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', response.text))
        return Page(order.hear(source, Report(asked_at, request, state, write, text)), fields)

    async def submit(self, order: Order, page: Page, decision: str, approver: str, replica: int) -> int | None:
        """The answer's status, or None if the connection broke."""
        submission = Submission(uuid.uuid4().hex, page.report.request, approver, decision)
        order.submissions.append(submission)
        order.note(f"{approver} submits {decision} for {submission.request} at replica {replica}, as {submission.id}")
        url = f"{self.urls[replica]}/approvals/{submission.request}"
        form, headers = {**page.hidden_fields, "decision": decision, "reason": ""}, {"X-Request-Id": submission.id}
        with contextlib.suppress(httpx2.TransportError):
            submission.status = (await self.browsers[approver].post(url, data=form, headers=headers)).status_code
        order.note(f"the answer to {submission.id}: {submission.status}")
        return submission.status
