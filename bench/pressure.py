"""Pushes a sidecar against each of its limits, under a memory cap, while a bystander makes small calls."""

import argparse
import json
import re
import selectors
import socket
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from rig import KEY, Json, Rig, Server, call, fetch, rpc, tool

MIB = 1 << 20
SECONDS = 5
PAGES = 10


@dataclass
class Crowd:
    """Connections that all send the same bytes. Unless they are deaf, they read what comes back."""

    count: int
    request: bytes
    deaf: bool = False


def reader(name: str, path: str, **settings: object) -> Json:
    return tool(name, request={"path": path}, arguments=[], **settings)


def checker(name: str, schema: Json) -> Json:
    value = {"name": "value", "type": "any", "in": "none", "schema": schema}
    return tool(name, request={"path": "/products/10"}, arguments=[value])


def filter_of(kind: str) -> Json:
    parts = {"type": "array", "items": {"$ref": "#"}}
    return {"type": "object", "required": ["kind", "parts"], "properties": {"kind": {"const": kind}, "parts": parts}}


NAME = r"^\p{L}[\p{L}\p{N} _-]{0,%d}$"
PASSWORD = {"type": "string", "maxLength": 64, "pattern": r"(?=.*\d)(?=.*[A-Z]).{8,}"}
TOOLS = [
    checker("filter", {"oneOf": [*map(filter_of, ["and", "or", "not"]), {"type": "object", "required": ["column"]}]}),
    checker("union", {"type": "array", "items": {"anyOf": [{"required": [f"key{n}"]} for n in range(20)]}}),
    checker("password", PASSWORD),
    checker("unique", {"type": "array", "uniqueItems": True}),
    *(checker(f"name_{n}", {"type": "string", "pattern": NAME % (50 + n)}) for n in range(50)),
    *(tool(f"other_{n}", description="Lists the products of a category. " * 25) for n in range(1000)),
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
    reader("confirmed", "/products/10", confirm=True),
    tool("post", request={"method": "POST", "path": "/slow"}, arguments=[{"name": "value", "type": "any"}]),
]


def asking(name: str, **arguments: object) -> bytes:
    return rpc("tools/call", {"name": name, "arguments": arguments}, "").wire()


def crowds(session: str) -> dict[str, Crowd]:
    unfinished_head = b"POST /mcp HTTP/1.1\r\nX-Padding: " + b"x" * (31 << 10)
    typo: Json = {"colum": "x"}
    for _ in range(11):
        typo = {"kind": "and", "parts": [typo]}
    exponents = rpc("tools/call", {"name": "post", "arguments": {"value": "NUMBERS"}}, "")
    exponents.body = exponents.body.replace('"NUMBERS"', f"[{','.join(['1e399'] * 49_000)}]")
    in_session = rpc("tools/call", {"name": "megabyte"}, "")
    in_session.headers["Mcp-Session-Id"] = session
    return {
        "A typo, 11 levels down a recursive schema": Crowd(8, asking("filter", value=typo) * 8),
        "24,000 `{}` against a 20-way `anyOf`": Crowd(8, asking("union", value=[{}] * 24_000) * 8),
        "100 KB against a pattern with look-aheads": Crowd(8, asking("password", value="a" * 100_000) * 8),
        "`uniqueItems` on 40,000 big integers": Crowd(8, asking("unique", value=[10**30 + n for n in range(40_000)])),
        "50 different Unicode patterns": Crowd(8, b"".join(asking(f"name_{n}", value="zoë") for n in range(50))),
        "49,000 times `1e399`": Crowd(50, exponents.wire()),
        "Lists of 1,000 tools": Crowd(50, rpc("tools/list", {}, "").wire() * 8),
        "0.8 MB answers within a session": Crowd(8, in_session.wire() * 100),
        "Bodies that are declared and never sent": Crowd(17, asking("post", value="x" * 4_000_000)[:500], deaf=True),
        "8 MB answers": Crowd(200, asking("large")),
        "8 MB answers, through jq": Crowd(200, asking("shaped")),
        "CSV that makes 30 MB of JSON, through jq": Crowd(200, asking("csv")),
        "8 MB of XML": Crowd(200, asking("xml")),
        "240,000 values under an output schema": Crowd(200, asking("values")),
        "Ten pages of 0.8 MB": Crowd(200, asking("paged")),
        "Expressions that take all the memory they can": Crowd(200, asking("runaway")),
        "Queries that take all the memory they can": Crowd(200, asking("run_query", jq="[range(1e9)]") * 8),
        "Queries that wait for the service": Crowd(200, asking("run_query", jq='call("stalled")')),
        "Queries over 8 MB exports": Crowd(200, asking("run_query", jq='[records("large") | .id] | add') * 8),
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


def press(server: Server, crowds: list[Crowd]) -> float:
    """The most memory that was seen."""
    peak = 0.0
    with ExitStack() as stack, selectors.DefaultSelector() as ready:
        for crowd in crowds:
            for _ in range(crowd.count):
                caller = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                caller.setblocking(False)
                ready.register(caller, selectors.EVENT_WRITE, (crowd, memoryview(crowd.request)))
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            for key, _ in ready.select(0.01):
                advance(ready, key)
            peak = max(peak, server.mib("VmHWM"))
    return peak


def advance(ready: selectors.BaseSelector, key: selectors.SelectorKey) -> None:
    """Sends or receives what one connection is ready for."""
    (crowd, unsent), caller = key.data, key.fileobj
    assert isinstance(caller, socket.socket)
    ready.unregister(caller)
    with suppress(OSError):
        if unsent:
            unsent = unsent[caller.send(unsent) :]
            if unsent or not crowd.deaf:
                ready.register(caller, selectors.EVENT_WRITE if unsent else selectors.EVENT_READ, (crowd, unsent))
        elif caller.recv(4 * MIB):
            ready.register(caller, selectors.EVENT_READ, key.data)


def open_session(port: int) -> str:
    about = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    hello, connection = rpc("initialize", about, ""), HTTPConnection("127.0.0.1", port)
    connection.request("POST", hello.path, hello.body, hello.headers)
    return connection.getresponse().headers["Mcp-Session-Id"]


def stand_by(port: int) -> list[float | None]:
    """The milliseconds of another caller's calls, 20 a second on one connection. A failed call has none."""
    ask, connection = call(10, f"{KEY}-1"), HTTPConnection("127.0.0.1", port, timeout=SECONDS)
    times: list[float | None] = []
    deadline = time.monotonic() + SECONDS
    while (began := time.monotonic()) < deadline:
        try:
            connection.request("POST", ask.path, ask.body, ask.headers)
            is_good = ask.expect.encode() in connection.getresponse().read()
        except (OSError, HTTPException):
            is_good = False
            connection.close()
        times.append((time.monotonic() - began) * 1000 if is_good else None)
        time.sleep(0.05)
    return times


def pressure(rig: Rig, options: argparse.Namespace) -> None:
    everything = "All of these at once"
    print(f"| In {options.mib} MiB | Connections | Peak memory, MiB | Bystander's median, ms | Slowest | Failed |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in (name for name in [*crowds(""), everything] if re.search(options.rows, name)):
        with Rig(rig.binary) as fresh, ProcessPoolExecutor(1) as bystander:
            write_bodies(fresh)
            upstream, _ = fresh.stalling_upstream("rewrite ^/paged$ /pages/$arg_page break;")
            url = f"http://127.0.0.1:{upstream.port}"
            spec: Json = {"upstream": {"url": url}, "tools": TOOLS}
            if name.startswith("Queries") or name == everything:
                spec |= {"query": True, "limits": {"resultBytes": MIB}}
            server = fresh.outrigger("0,1", options.mib, clients=2, **spec)
            fetch(server.port, call(10))
            each = crowds(open_session(server.port))
            # Connections are shared out, so that no one kind takes them all.
            together = [Crowd(min(it.count, options.mib // 2), it.request, it.deaf) for it in each.values()]
            chosen = together if name == everything else [each[name]]
            standing_by = bystander.submit(stand_by, server.port)
            time.sleep(0.1)
            peak, times = press(server, chosen), standing_by.result()
            fetch(server.port, call(10))
        good = [it for it in times if it is not None]
        waits = f"{statistics.median(good):.1f} | {max(good):.0f} | {len(times) - len(good)} of {len(times)}"
        print(f"| {name} | {sum(crowd.count for crowd in chosen):,} | {peak:.0f} | {waits} |")
