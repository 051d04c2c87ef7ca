"""Measures what the guard against repeats adds to a write, in memory and with a store.

With --before, an older sidecar makes the unguarded write too. Needs nginx and wrk.
"""

import argparse
import statistics

from load import saturate
from people import Deployment, start_valkey
from report import print_table
from rig import Json, Rig, Server, fetch, rpc

UPSTREAM = """location = /refunds { return 201 '{"refund": "made"}'; }"""
SIZES = {"100 B": 60, "100 KB": 100_000}


def refund(method: str, **settings: Json) -> Json:
    arguments = [{"name": "order", "type": "integer"}, {"name": "note"}]
    return {"name": "refund", "request": {"method": method, "path": "/refunds"}, "arguments": arguments, **settings}


def start_all(rig: Rig, options: argparse.Namespace) -> dict[str, Server]:
    valkey = start_valkey(rig, options.valkey)
    shared = rig.outrigger(tools=[refund("POST")], limits={"store": {"url": f"redis://127.0.0.1:{valkey.port}"}})
    servers = {
        "A PUT, or a POST with `window: 0s`": rig.outrigger(tools=[refund("POST", once={"window": "0s"})]),
        "A POST": rig.outrigger(tools=[refund("POST")]),
        "A POST with a store, and Valkey's own CPU": Deployment(shared.pid, shared.port, behind=[valkey]),
    }
    if options.before:
        rig.binary = options.before
        servers["A POST, on the older sidecar"] = rig.outrigger(tools=[refund("POST")])
    return servers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sidecar")
    parser.add_argument("--valkey", required=True)
    parser.add_argument("--before")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with Rig(options.sidecar, UPSTREAM) as rig:
        servers = start_all(rig, options)
        rows = {name: [name] for name in servers}
        for size in SIZES.values():
            ask = rpc("tools/call", {"name": "refund", "arguments": {"order": 7, "note": "x" * size}}, "made")
            for server in servers.values():
                fetch(server.port, ask)
            # The first round only warms up.
            rounds = [
                {name: saturate(rig, server, ask, options.seconds)[1] for name, server in servers.items()}
                for _ in range(options.rounds + 1)
            ][1:]
            for name, row in rows.items():
                row.append(f"{statistics.median(each[name] for each in rounds):,.1f}")
        print_table(["CPU per call, µs", *(f"{size} of arguments" for size in SIZES)], rows.values())


if __name__ == "__main__":
    main()
