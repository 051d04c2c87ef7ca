"""Approved writes run at most once, and every report on them is true, while processes die and answers are lost.

The service's own database is the judge. A seed fixes each order's plan and the faults, but not the timing of the
processes. Set APPROVAL_FAULTS_SEED to try another seed, and APPROVAL_FAULTS_LOGS to a directory to keep the logs.
"""

import asyncio
import contextlib
import json
import os
import random
import re
import shutil
import time
import unittest
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from deployment import Deployment, Loss, Message
from refund_users import RETRY_SECONDS, Order, Plan, Report, Users, clock

APPROVED = {Plan.APPROVE: 850, Plan.BOTH_APPROVE: 150}
PLANS = {
    **APPROVED,
    Plan.APPROVE_AND_REJECT: 50,
    Plan.EDIT_THEN_APPROVE: 10,
    Plan.REJECT: 30,
    Plan.IGNORE: 10,
    Plan.LET_EXPIRE: 10,
}
ORDERS_AT_ONCE = 50
OUTAGES = {"replica 0": 3, "replica 1": 3, "member": 3, "Valkey": 3, "the link to the service": 1}
# How many orders lose their first write, or its answer, on the way to the member or to the service.
LOSSES = {
    ("member", Loss.ANSWER): 30,
    ("member", Loss.REQUEST): 5,
    ("service", Loss.ANSWER): 30,
    ("service", Loss.REQUEST): 10,
}
# Far longer than an order needs, even if it waits out several leases on a busy machine.
STUCK_AFTER_SECONDS = 240


@dataclass
class Write:
    """A POST that the link passed to the service."""

    at: float
    submission: str
    reference: str


class Faults:
    """Outages begin as certain orders do, so that a slow machine meets as many as a fast one."""

    def __init__(self, deployment: Deployment, orders: dict[int, Order], choices: random.Random) -> None:
        self.orders = orders
        self.parts = {
            "replica 0": [deployment.replicas[0]],
            "replica 1": [deployment.replicas[1]],
            # With its link, so that the gateway's connections are refused.
            "member": [deployment.member, deployment.to_member],
            "Valkey": [deployment.valkey],
            "the link to the service": [deployment.to_service],
        }
        self.one_at_a_time = {name: asyncio.Lock() for name in self.parts}
        names = list(Counter(OUTAGES).elements())
        starts = choices.sample(range(ORDERS_AT_ONCE, len(orders) - ORDERS_AT_ONCE), len(names))
        self.outages = {start: (name, choices.uniform(0, 2)) for start, name in zip(starts, names, strict=True)}
        approved = [order.id for order in orders.values() if order.plan in APPROVED]
        self.losses = {
            (link, order): loss for (link, loss), count in LOSSES.items() for order in choices.sample(approved, count)
        }
        self.happened: Counter[str] = Counter()
        self.events: list[tuple[float, str]] = []
        self.writes: dict[int, list[Write]] = defaultdict(list)
        deployment.to_member.judge, deployment.to_service.judge = self.on_the_way_to_member, self.on_the_way_to_service

    async def outage(self, name: str, seconds: float) -> None:
        async with self.one_at_a_time[name]:
            for part in self.parts[name]:
                part.kill()
            self.happened[f"{name} killed"] += 1
            self.events.append((time.time(), f"** {name} is killed"))
            await asyncio.sleep(seconds)
            for part in self.parts[name]:
                await part.start()
            self.events.append((time.time(), f"** {name} is back"))

    def on_the_way_to_member(self, message: Message) -> Loss | None:
        if message.header("mcp-name") != "refund":
            return None
        order = self.orders[json.loads(message.body)["params"]["arguments"]["order"]]
        is_approved = any(it.id == message.header("x-request-id") for it in order.submissions)
        return self.lose("member", order) if is_approved else None

    def on_the_way_to_service(self, message: Message) -> Loss | None:
        if not message.head.startswith("POST"):
            return None
        refund = json.loads(message.body)
        order = self.orders[refund["order"]]
        loss = self.lose("service", order)
        if loss != Loss.REQUEST:
            write = Write(time.time(), message.header("x-request-id"), refund["reference"])
            self.writes[order.id].append(write)
            order.note(f"** the service gets a write from {write.submission}, with the key {write.reference}")
        return loss

    def lose(self, link: str, order: Order) -> Loss | None:
        if loss := self.losses.pop((link, order.id), None):
            self.happened[f"{link} {loss.value} lost"] += 1
            order.note(f"** the link to the {link} loses the {loss.value}")
        return loss


def draw_orders(choices: random.Random) -> dict[int, Order]:
    plans = list(Counter(PLANS).elements())
    choices.shuffle(plans)
    return {
        number: Order(number, plan, repeats_the_call=choices.random() < 0.5, insists=choices.random() < 0.5)
        for number, plan in enumerate(plans, 1)
    }


def broken_promises(order: Order, references: list[str], writes: list[Write]) -> Iterator[str]:
    """`references` are those of the order's rows. A row is a request's if that request's approval sent it."""
    approvals = {it.id: it.request for it in order.submissions if it.decision == "approve"}
    written_at = {approvals.get(write.submission): write.at for write in writes if write.reference in references}
    if len(references) > 1:
        yield f"it has {len(references)} refunds"
    if None in written_at or set(references) - {write.reference for write in writes}:
        yield "it has a refund that no approval sent"
    if any(count > 1 for count in Counter(approvals.get(write.submission) for write in writes).values()):
        yield "one request was sent twice"
    if order.is_stuck:
        yield "it is stuck"

    for report in order.reports:
        has_row = report.request in written_at
        # The row may be an earlier request's, if the check of `once` found that one.
        if (report.state == "done" or report.write == "made") and not references:
            yield f"{report.request} was reported as {report.state} with the write {report.write}, but has no refund"
        if report.state in ["rejected", "stale", "expired", "missing"] and has_row:
            yield f"{report.request} was reported as {report.state}, but has a refund"
        if report.write == "notSent" and has_row and written_at[report.request] < report.asked_at:
            yield f"{report.request} was reported as not sent after its refund"

    for request, last in order.latest().items():
        if last.state == "pending" and (request in written_at or request not in order.left_waiting):
            yield f"{request} is still pending"
        # An unknown outcome may still become known.
        endings = {it.state for it in order.reports if it.request == request} - {"pending", "unknown"}
        if len(endings) > 1:
            yield f"{request} ended as each of {sorted(endings)}"
        decisions = {it.decision for it in order.submissions if it.request == request}
        for ending, decision in [("done", "approve"), ("rejected", "reject")]:
            if ending in endings and decision not in decisions:
                yield f"{request} is {ending}, but nobody chose to {decision} it"


def story(order: Order, faults: Faults) -> str:
    """What happened to an order, with the outages of that time."""
    began, ended = order.events[0][0], order.events[-1][0]
    events = sorted(order.events + [it for it in faults.events if began - 5 < it[0] < ended])
    title = f"Order {order.id}: {order.plan.value}, repeats the call: {order.repeats_the_call}"
    return "\n".join([title, *(f"  {clock(moment)} {event}" for moment, event in events)])


class ApprovalFaults(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        # unittest turns it on, and it logs each slow step.
        asyncio.get_running_loop().set_debug(False)

    @contextlib.asynccontextmanager
    async def serving(self, deployment: Deployment, choices: random.Random) -> AsyncIterator[Users]:
        users = Users(deployment, choices)
        async with deployment.running(), users.signed_in():
            yield users

    async def until_it_names_a_request(self, users: Users, order: Order, request: str | None = None) -> Report:
        """Makes the call, or asks after `request`, while the replicas find their store and member again."""
        for _ in range(120):
            report = await (users.get_approval(order, request) if request else users.ask(order))
            if report and report.request:
                return report
            await asyncio.sleep(RETRY_SECONDS)
        self.fail(order.events[-1])

    async def test_a_thousand_approved_writes_under_faults(self) -> None:
        seed = int(os.environ.get("APPROVAL_FAULTS_SEED") or 1)
        print(f"\nAPPROVAL_FAULTS_SEED={seed}", flush=True)
        choices, began = random.Random(seed), time.monotonic()
        orders = draw_orders(choices)
        deployment = Deployment(len(orders), "--appendonly", "yes")
        faults = Faults(deployment, orders, choices)
        self.addCleanup(keep_logs, deployment, faults)

        async with self.serving(deployment, choices) as users:
            await self.run_orders(users, faults)
            await self.read_every_request(users, orders)
            listed = await users.waiting()

        references = defaultdict(list)
        for order, reference in deployment.service.sql("SELECT order_id, reference FROM shop_refund"):
            references[order].append(reference)
        latest = {request: it for order in orders.values() for request, it in order.latest().items()}
        states = Counter(report.state for report in latest.values())
        print(f"{len(orders)} orders and {sum(map(len, references.values()))} refunds", end=" ")
        print(f"in {time.monotonic() - began:.0f} s\nrequests: {dict(states)}\nfaults: {dict(faults.happened)}")

        with self.subTest("each promise is kept"):
            failures = [
                f"{'; '.join(sorted(broken))}\n{story(order, faults)}"
                for order in orders.values()
                if (broken := set(broken_promises(order, references[order.id], faults.writes[order.id])))
            ]
            if shortest := sorted(failures, key=len)[:5]:
                self.fail("\n\n".join([f"{len(failures)} orders went wrong with the seed {seed}.", *shortest]))
        with self.subTest("approvers are shown the pending requests"):
            # An agent that gave up may have left a request that it never heard of.
            pending = {request for request, report in latest.items() if report.state == "pending"}
            self.assertEqual(listed & latest.keys(), pending)
        with self.subTest("nothing panicked"):
            for sidecar in [deployment.member, *deployment.replicas]:
                self.assertEqual(set(re.findall(r"panicked at .*\n.*", sidecar.log.read_text())), set())
        with self.subTest("the faults had an effect"):
            self.assert_faults_had_an_effect(faults, states)
        with self.subTest("the audit logs tie writes to approvals"):
            self.assert_audited(deployment, faults)

    async def run_orders(self, users: Users, faults: Faults) -> None:
        room = asyncio.Semaphore(ORDERS_AT_ONCE)

        async def run(order: Order) -> None:
            try:
                await asyncio.wait_for(users.see_through(order), STUCK_AFTER_SECONDS)
            except TimeoutError:
                order.is_stuck = True
            room.release()

        async with asyncio.TaskGroup() as tasks:
            for order in faults.orders.values():
                await room.acquire()
                # One stuck order fails the test, and a thousand would take more than an hour.
                if any(it.is_stuck for it in faults.orders.values()):
                    break
                tasks.create_task(run(order))
                if order.id in faults.outages:
                    tasks.create_task(faults.outage(*faults.outages[order.id]))

    async def read_every_request(self, users: Users, orders: dict[int, Order]) -> None:
        """An ending must outlast the outages that came after it."""
        unread = ((order, request) for order in orders.values() for request in order.latest())

        async def read() -> None:
            for order, request in unread:
                await self.until_it_names_a_request(users, order, request)

        await asyncio.gather(*(read() for _ in range(8)))

    def assert_faults_had_an_effect(self, faults: Faults, states: Counter[str | None]) -> None:
        orders = faults.orders.values()
        seen = Counter[str]()
        for order in orders:
            texts = " ".join(report.text for report in order.reports)
            seen["lost a race"] += any(submission.status == 409 for submission in order.submissions)
            seen["pending again"] += "It was approved, but could not be sent" in texts
            seen["lost their replica"] += "the gateway did not see it end" in texts
            seen["found by the check"] += "as a check has now shown" in texts
        held = sum(order.is_held for order in orders)
        done = sum(any(it.write == "made" for it in order.reports) for order in orders if order.plan in APPROVED)
        print(f"orders: {dict(seen)}, {held} held back by once, {done} of the approved ones done")
        kinds = [f"{name} killed" for name in OUTAGES] + [f"{link} {loss.value} lost" for link, loss in LOSSES]
        self.assertEqual([kind for kind in kinds if not faults.happened[kind]], [])
        # The other effects need a fault to strike at just the right moment.
        self.assertTrue(seen["lost a race"] and seen["found by the check"], seen)
        self.assertEqual([it for it in ["rejected", "expired", "stale", "unknown", "pending"] if not states[it]], [])
        self.assertGreater(done, 0.8 * sum(APPROVED.values()))

    def assert_audited(self, deployment: Deployment, faults: Faults) -> None:
        submissions = {it.id: it for order in faults.orders.values() for it in order.submissions}
        sent = {write.submission for writes in faults.writes.values() for write in writes}
        at_member = deployment.member.audit()
        at_gateway = [line for replica in deployment.replicas for line in replica.audit()]

        def is_write(line: dict[str, object]) -> bool:
            return line.get("write") in ["made", "unknown"] and not line.get("repeat") and "approval" in line

        for line in at_member + at_gateway:
            if line.get("write") == "made" and not line.get("repeat"):
                self.assertIn("approval", line)
                self.assertIn(line["request_id"], sent, line)
        logs = {
            "the member's writes": filter(is_write, at_member),
            "the gateway's writes": filter(is_write, at_gateway),
            "the gateway's approvals": (line for line in at_gateway if line["outcome"] == "approved"),
        }
        for name, lines in logs.items():
            logged = set()
            for line in lines:
                submission = submissions[line["request_id"]]
                expected = submission.request, f"oidc:{submission.approver}", "approve"
                self.assertEqual((line["approval"], line["approver"], submission.decision), expected, line)
                logged.add(submission.id)
            print(f"audit: {len(sent & logged)} of {len(sent)} writes are among {name}")
            # A killed process leaves no line for the calls that it had in flight.
            self.assertGreater(len(sent & logged), 0.85 * len(sent), name)

    async def test_a_snapshot_does_not_bring_back_a_request_that_has_run(self) -> None:
        order, deployment = Order(1, Plan.APPROVE), Deployment(1, "--appendonly", "no", "--save", "")
        async with self.serving(deployment, random.Random(0)) as users:
            request = (await self.until_it_names_a_request(users, order)).request
            await deployment.valkey.save_snapshot()
            ada, bob = await users.open(order, request, "ada", 0), await users.open(order, request, "bob", 1)
            self.assertEqual(await users.submit(order, ada, "approve", "ada", 0), 303)
            self.assertEqual((await users.get_approval(order, request, wait=50)).state, "done")

            deployment.valkey.kill()
            await deployment.valkey.start()

            report = await self.until_it_names_a_request(users, order, request)
            self.assertEqual((report.state, report.write), ("unknown", "unknown"))
            for replica in range(2):
                async with asyncio.timeout(60):
                    while not (page := await users.open(order, request, "bob", replica)):
                        await asyncio.sleep(RETRY_SECONDS)
                self.assertEqual((page.report.state, page.hidden_fields), ("unknown", {}))
                # Bob still has the form that he opened while it was pending.
                self.assertEqual(await users.submit(order, bob, "approve", "bob", replica), 409)
            self.assertEqual(await users.waiting(), set())
        self.assertEqual(deployment.service.sql("SELECT order_id FROM shop_refund"), [(order.id,)])


def keep_logs(deployment: Deployment, faults: Faults) -> None:
    if directory := os.environ.get("APPROVAL_FAULTS_LOGS"):
        os.makedirs(directory, exist_ok=True)
        replicas = {f"replica-{number}": it for number, it in enumerate(deployment.replicas)}
        servers = {"member": deployment.member, "service": deployment.service, "valkey": deployment.valkey, **replicas}
        for name, server in servers.items():
            shutil.copy(server.log, Path(directory, f"{name}.log"))
        stories = [story(order, faults) for order in faults.orders.values() if order.events]
        Path(directory, "orders.log").write_text("\n\n".join(stories))
