"""Pushes a sidecar against each limit that bounds its memory, and reports the most that it held.

A sidecar that is killed makes its pod unready, so the chart's memory limit must be above every row.
"""

import argparse
import json
import selectors
import socket
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from rig import Json, Rig, Server, call, fetch, rpc, tool

MIB = 1 << 20
SECONDS = 10
PAGES = 10


@dataclass
class Crowd:
    """Connections that all send the same bytes. Unless they are deaf, they read what comes back."""

    count: int
    request: bytes
    deaf: bool = False


def reader(name: str, path: str, **settings: object) -> Json:
    return tool(name, request={"path": path}, arguments=[], **settings)


TOOLS = [
    tool(),
    reader("large", "/large"),
    reader("shaped", "/large", response={"transform": "length"}),
    reader("csv", "/csv", response={"format": "csv", "transform": "length"}),
    reader("xml", "/xml", response={"format": "xml"}),
    reader("values", "/values", outputSchema={"type": "object"}),
    reader("paged", "/paged", pagination={"type": "page", "maxPages": PAGES}),
    reader("runaway", "/products/10", response={"transform": "[range(1e9)]"}),
    reader("megabyte", "/pages/1"),
    reader("stalled", "/slow"),
    tool("post", request={"method": "POST", "path": "/slow"}, arguments=[{"name": "value", "type": "any"}]),
]


def asking(name: str, **arguments: object) -> bytes:
    return rpc("tools/call", {"name": name, "arguments": arguments}, "").wire()


def crowds() -> dict[str, Crowd]:
    unfinished_head = b"POST /mcp HTTP/1.1\r\nX-Padding: " + b"x" * (31 << 10)
    return {
        "8 MB answers": Crowd(200, asking("large")),
        "8 MB answers, through jq": Crowd(200, asking("shaped")),
        "CSV that makes 30 MB of JSON, through jq": Crowd(200, asking("csv")),
        "8 MB of XML": Crowd(200, asking("xml")),
        "240,000 values under an output schema": Crowd(200, asking("values")),
        "Ten pages of 0.8 MB": Crowd(200, asking("paged")),
        "Expressions that take all the memory they can": Crowd(200, asking("runaway")),
        "4 MB requests that the upstream sits on": Crowd(200, asking("post", value="x" * 4_000_000)),
        "Requests of 49,000 values that it sits on": Crowd(200, asking("post", value=[0] * 49_000)),
        "Small calls that it sits on": Crowd(2000, asking("stalled")),
        "Callers who never take their 0.8 MB": Crowd(1000, asking("megabyte") * 8, deaf=True),
        "Strangers who never finish their headers": Crowd(4000, unfinished_head, deaf=True),
    }


def write_bodies(rig: Rig) -> None:
    def products(count: int, first: int = 0) -> str:
        return json.dumps([{"id": n, "name": f"Product {n} " * 12} for n in range(first, first + count)])

    rig.write("large", products(40_000))
    rig.write("csv", "x" * 300 + "\n" + "1\n" * 100_000)
    rig.write("xml", "<all>" + "<a><b>1</b></a>" * 530_000 + "</all>")
    rig.write("values", json.dumps({"all": [0] * 240_000}))
    for page in range(1, PAGES + 1):
        rig.write(f"pages/{page}", products(4000, page * 4000))


def press(server: Server, crowds: list[Crowd]) -> tuple[float, Counter[str]]:
    """The most memory that was seen, and how many answers had each HTTP status."""
    peak, statuses = 0.0, Counter[str]()
    with ExitStack() as stack, selectors.DefaultSelector() as ready:
        for crowd in crowds:
            for _ in range(crowd.count):
                caller = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                caller.setblocking(False)
                ready.register(caller, selectors.EVENT_WRITE, (crowd, memoryview(crowd.request)))
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            for key, _ in ready.select(0.01):
                statuses.update(advance(ready, key))
            peak = max(peak, server.mib("VmHWM"))
    return peak, statuses


def advance(ready: selectors.BaseSelector, key: selectors.SelectorKey) -> list[str]:
    """Sends or receives what one connection is ready for. Gives the status of an answer that begins."""
    (crowd, unsent), caller = key.data, key.fileobj
    assert isinstance(caller, socket.socket)
    ready.unregister(caller)
    with suppress(OSError):
        if unsent:
            unsent = unsent[caller.send(unsent) :]
            if unsent or not crowd.deaf:
                ready.register(caller, selectors.EVENT_WRITE if unsent else selectors.EVENT_READ, (crowd, unsent))
        elif received := caller.recv(4 * MIB):
            ready.register(caller, selectors.EVENT_READ, key.data)
            return [received[9:12].decode()] if received.startswith(b"HTTP/1.1 ") else []
    return []


def pressure(rig: Rig, options: argparse.Namespace) -> None:
    each = crowds()
    # Connections are shared out, so that the strangers do not take them all.
    together = [Crowd(min(crowd.count, 800), crowd.request, crowd.deaf) for crowd in each.values()]
    rows = {name: [crowd] for name, crowd in each.items()} | {"All of these at once": together}
    print("| | Connections | Peak memory, MiB | Answers by HTTP status |\n|---|--:|--:|---|")
    for name in (name for name in rows if options.rows in name):
        with Rig(rig.binary) as fresh:
            write_bodies(fresh)
            upstream, _ = fresh.stalling_upstream("rewrite ^/paged$ /pages/$arg_page break;")
            server = fresh.outrigger("0,1", upstream={"url": f"http://127.0.0.1:{upstream.port}"}, tools=TOOLS)
            fetch(server.port, call(10))
            peak, statuses = press(server, rows[name])
            fetch(server.port, call(10))
        answers = ", ".join(f"{status}: {count:,}" for status, count in sorted(statuses.items())) or "none"
        print(f"| {name} | {sum(crowd.count for crowd in rows[name]):,} | {peak:.0f} | {answers} |")
