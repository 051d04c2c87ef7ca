"""Two kinds of load: as much as a server takes, and a fixed rate."""

import re
import socket
import subprocess
import sys
import time

from rig import LOAD_CORE, Ask, Rig, Server, fetch

# A reply with isError has status 200, so each body is looked at.
WRK = """local threads = {{}}
function setup(thread) table.insert(threads, thread) end
function request() return "{request}" end
bad = 0
function response(status, headers, body)
  if status ~= 200 or not body:find([[{expect}]], 1, true) or body:find('"isError":true', -40, true) then
    bad = bad + 1
  end
end
function done() print("bad replies: " .. threads[1]:get("bad")) end
"""


def saturate(rig: Rig, server: Server, ask: Ask, seconds: int) -> tuple[int, float]:
    """Keeps 16 requests in flight. Gives how many were answered, and the server's CPU for each in µs."""
    fetch(server.port, ask)
    request = "".join(f"\\{byte:03}" for byte in ask.wire())
    script = rig.write("load.lua", WRK.format(request=request, expect=ask.expect))
    wrk = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--timeout", "10s", "-s", str(script)]
    before = server.cpu_seconds()
    command = ["taskset", "-c", LOAD_CORE, *wrk, f"http://127.0.0.1:{server.port}"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    spent = server.cpu_seconds() - before
    if "bad replies: 0\n" not in report or "Socket errors" in report:
        sys.exit(f"failures under load:\n{report}")
    calls = int(re.findall(r"(\d+) requests in", report)[0])
    return calls, spent / calls * 1e6


def paced(port: int, ask: Ask, rate: int, seconds: int) -> tuple[float, float]:
    """Asks `rate` times a second on one connection. Gives the p50 and p99 latency in µs."""
    fetch(port, ask)
    request, latencies = ask.wire(), []
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        began = time.perf_counter()
        for number in range(rate * seconds):
            time.sleep(max(0.0, began + number / rate - time.perf_counter()))
            sent = time.perf_counter()
            connection.sendall(request)
            head = b"".join(iter(replies.readline, b"\r\n"))
            body = replies.read(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            latencies.append((time.perf_counter() - sent) * 1e6)
            if ask.expect.encode() not in body:
                sys.exit(f"a failure at a fixed rate: {body[:300]!r}")
    latencies.sort()
    return latencies[len(latencies) // 2], latencies[len(latencies) * 99 // 100]
