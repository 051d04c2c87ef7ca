"""Measures Outrigger beside plain nginx proxying and its peers, in one run.

nginx is the floor: it does no MCP, validation or authentication. Outrigger runs with authentication,
validation, redaction, metrics and the audit log on; the peers with none. Needs nginx, wrk and openssl.
"""

import argparse
import functools
import re
import socket
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

from gateway import gateway
from load import paced, saturate
from peers import envoy, fastmcp, toolbox
from pressure import pressure
from rig import LOAD_CORE, Ask, Rig, Server, call, fetch, get, rpc, tool

RATE = 200


def cost(rig: Rig, options: argparse.Namespace) -> None:
    """CPU per call. The rows take turns, so that a noisy moment hits them all."""
    access, token = rig.issuer()
    bearer = {"bearer": {"secretRef": {"name": "keys", "key": "bench"}}}
    behind = {"url": f"http://127.0.0.1:{rig.outrigger(LOAD_CORE).port}/mcp", "protocol": "MCP", "auth": bearer}
    summary = {"transform": "{total: length, products: ., outOfStock: map(select(.stock == 0).name)}"}
    paged = {"path": "/pages/{category}"}
    ranked = {"transform": "sort_by(.price)"}
    keep = {"keep": ".category != $caller.subject", "at": "."}
    many = [tool(f"tool_{n}") for n in range(999)]

    # With a credential, each answer is searched for it.
    outrigger = functools.partial(rig.outrigger, upstream={"url": rig.url, "auth": bearer})

    def access_with(rule: Mapping[str, object]) -> dict[str, object]:
        clients = [{"name": "bench", "apiKeyRef": {"name": "keys", "key": "bench"}, "tools": ["*"]}]
        return {"clients": clients, "rules": [rule]}

    def ruled(**rule: object) -> Server:
        return outrigger(access=access_with(rule))

    def relay(**spec: Any) -> Server:
        return rig.outrigger(upstream=behind, tools=[], **spec)

    rows: dict[str, Callable[[], tuple[Server, Ask]]] = {
        "nginx, 10 items": lambda: (rig.nginx(), get(10)),
        "Outrigger, 10 items": lambda: (outrigger(), call(10)),
        "Envoy, 10 items": lambda: (envoy(rig, options.envoy), call(10)),
        "Toolbox, 10 items": lambda: (toolbox(rig, options.toolbox), call(10)),
        "FastMCP, 10 items": lambda: (fastmcp(rig, options.python), call(10)),
        "nginx, 1,000 items": lambda: (rig.nginx(), get(1000)),
        "Outrigger, 1,000 items": lambda: (outrigger(), call(1000)),
        "Envoy, 1,000 items": lambda: (envoy(rig, options.envoy), call(1000)),
        "Toolbox, 1,000 items": lambda: (toolbox(rig, options.toolbox), call(1000)),
        "FastMCP, 1,000 items": lambda: (fastmcp(rig, options.python), call(1000)),
        "Outrigger, 10,000 items": lambda: (outrigger(), call(10000)),
        "Outrigger, 1,000 items in an object": lambda: (outrigger(tools=[tool(request=paged)]), call(1000)),
        "Outrigger, common transform": lambda: (outrigger(tools=[tool(response=summary)]), call(10)),
        "Outrigger, transform in a worker": lambda: (outrigger(tools=[tool(response=ranked)]), call(10)),
        "Outrigger, 1,000 items, default allocator settings": lambda: (outrigger(tunables=""), call(1000)),
        "Outrigger, cache hit": lambda: (outrigger(tools=[tool(cache={"ttl": "1h"})]), call(10)),
        "Outrigger, JWT caller": lambda: (outrigger(access=access), call(10, token)),
        "Outrigger, require rule": lambda: (ruled(require="$args.category != $caller.subject"), call(10)),
        "Outrigger, keep rule": lambda: (ruled(**keep), call(10)),
        "Outrigger, keep rule in a worker": lambda: (ruled(keep='.category | test("^t")', at="."), call(10)),
        "Outrigger, only rule": lambda: (ruled(only=["id", "name"]), call(10)),
        "Outrigger, mask rule": lambda: (ruled(mask=["price"]), call(10)),
        "Outrigger, keep and mask rules, 1,000 items": lambda: (ruled(**keep, mask=["price"]), call(1000)),
        "Outrigger, MCP upstream": lambda: (relay(), call(10)),
        "Outrigger, MCP upstream, keep rule": lambda: (relay(access=access_with(keep)), call(10)),
        "Outrigger, 1,000 tools and clients": lambda: (outrigger(tools=[*many, tool()], clients=1000), call(10)),
        "Outrigger, tools/list of 400": lambda: (outrigger(tools=many[:400]), rpc("tools/list", {}, "tool_399")),
    }
    peers = {"Envoy": options.envoy, "Toolbox": options.toolbox, "FastMCP": options.python}
    chosen = [name for name in rows if re.search(options.rows, name) and peers.get(name.split(",")[0], True)]
    started = {name: rows[name]() for name in chosen}
    for server, ask in started.values():
        fetch(server.port, ask)
    rounds = [{name: saturate(rig, *row, options.seconds) for name, row in started.items()} for _ in range(3)]
    print("| | CPU per call, µs | Calls per second | Peak memory, MiB |\n|---|--:|--:|--:|")
    for name, (server, _) in started.items():
        calls, micros = sorted((one[name] for one in rounds), key=lambda result: result[1])[1]
        print(f"| {name} | {micros:,.1f} | {calls // options.seconds:,} | {server.mib('VmHWM')} |")


def latency(rig: Rig, options: argparse.Namespace) -> None:
    """Latency at a fixed rate, less that of asking the upstream directly."""
    crowded = hold_slow_calls(rig, 1000)
    rows = {
        "nginx": (rig.nginx(), get(10)),
        "Outrigger": (rig.outrigger(), call(10)),
        "Outrigger, with 1,000 slow calls in flight": (crowded, call(10)),
    }
    if options.python:
        rows["FastMCP"] = (fastmcp(rig, options.python), call(10))
    for server, ask in rows.values():
        fetch(server.port, ask)
    direct = paced(rig.upstream.port, get(10), RATE, 10)
    print(f"| At {RATE} calls per second | Added p50, µs | Added p99, µs |\n|---|--:|--:|")
    for name, (server, ask) in rows.items():
        p50, p99 = paced(server.port, ask, RATE, 10)
        print(f"| {name} | {p50 - direct[0]:,.0f} | {p99 - direct[1]:,.0f} |")
    print(f"\nPeak memory with the slow calls: {crowded.mib('VmHWM')} MiB")


def hold_slow_calls(rig: Rig, count: int) -> Server:
    """A sidecar with `count` calls in flight, whose upstream takes them and never answers."""
    upstream, silent = rig.stalling_upstream()
    slow = tool("slow", request={"path": "/slow"}, arguments=[])
    server = rig.outrigger(upstream={"url": f"http://127.0.0.1:{upstream.port}"}, tools=[tool(), slow])
    fetch(server.port, call(10))
    silent.settimeout(10)
    for _ in range(count):
        caller = rig.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        caller.sendall(rpc("tools/call", {"name": "slow"}, "").wire())
        rig.enter_context(silent.accept()[0])
    return server


def footprint(rig: Rig, options: argparse.Namespace) -> None:
    """Start-up time, and memory at rest, over a million calls and over 1,000 reloads."""
    starts = []
    for _ in range(9):
        began, server = time.perf_counter(), rig.outrigger()
        fetch(server.port, call(10), pause=0.001)
        starts.append((time.perf_counter() - began) * 1000)
    time.sleep(1)
    print("| | |\n|---|--:|")
    print(f"| From exec to the first result | {statistics.median(starts):.0f} ms |")
    print(f"| Resident when idle | {server.mib('VmRSS')} MiB |")
    print(f"| Of that, not pages of the program's file | {server.mib('RssAnon')} MiB |")
    calls = 0
    for goal in (100_000, 1_000_000):
        while calls < goal:
            calls += saturate(rig, server, call(10), options.seconds)[0]
        print(f"| Resident after {calls:,} calls | {server.mib('VmRSS')} MiB |")
    for generation in range(2, 1002):
        tools = [tool(), *(tool(f"tool_{generation}_{n}") for n in range(20))]
        server.manifest.write_text(rig.manifest(generation=generation, tools=tools))
        fetch(server.admin_port, Ask("/metrics", f'revision{{connection_id="default/bench"}} {generation}\n'), 0.01)
        fetch(server.port, rpc("tools/call", {"name": tools[1]["name"], "arguments": {"category": "10"}}, "P0009"))
        if generation - 1 in (100, 1000):
            print(f"| Resident after {generation - 1:,} reloads | {server.mib('VmRSS')} MiB |")


def main() -> None:
    parts = {part.__name__: part for part in (cost, latency, footprint, pressure, gateway)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outrigger", help="the binary to measure")
    parser.add_argument("--python", help="a Python that has FastMCP")
    parser.add_argument("--envoy", help="an Envoy that has the MCP bridge filter")
    parser.add_argument("--toolbox", help="Google's MCP Toolbox")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rows", default="", help="only the rows whose name matches this pattern")
    parser.add_argument("--mib", type=int, default=256, help="the memory limit under pressure")
    parser.add_argument("--seconds", type=int, default=3, help="the length of one round")
    options = parser.parse_args()
    for name in options.parts:
        with Rig(options.outrigger) as rig:
            parts[name](rig, options)
        print()


if __name__ == "__main__":
    main()
