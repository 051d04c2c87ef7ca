"""Starts the processes of a benchmark on loopback, each pinned to a core, and stops them afterwards.

The proxy under test has core 0. The load and the upstream share core 1.
"""

import base64
import json
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROXY_CORE, LOAD_CORE = "0", "1"
KEY = "bench-key-0123456789abcdef0123456789"
# A server may not have bound its port yet when the next one is picked.
GIVEN_PORTS: set[int] = set()
SIZES = (10, 1000, 10000)
CHART_VALUES = Path(__file__).parent.parent / "charts/outrigger/values.yaml"
POD_TUNABLES = re.findall(r"GLIBC_TUNABLES: (\S+)", CHART_VALUES.read_text())[0]

NGINX = """daemon off; master_process off; pid {work}/{name}.pid; error_log stderr crit;
events {{ worker_connections 16384; }} worker_rlimit_nofile 16384;
http {{ access_log off; client_max_body_size 0; proxy_request_buffering off;
  keepalive_requests 100000000; default_type application/json;
  upstream api {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}
  server {{ listen 127.0.0.1:{port}; location / {{ {location} }} }} }}"""
RELAY = 'proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffers 64 16k;'


@dataclass
class Server:
    pid: int
    port: int
    admin_port: int = 0
    manifest: Path = Path()

    def children(self) -> list[str]:
        return [pid for path in Path(f"/proc/{self.pid}").glob("task/*/children") for pid in path.read_text().split()]

    def family(self, file: str) -> list[str]:
        """A file of /proc for the process and then its children, so that expression workers are counted too."""
        own = Path(f"/proc/{self.pid}")
        while own.exists():
            # A worker that ends meanwhile moves its CPU time to its parent, so all are read again.
            with suppress(FileNotFoundError, ProcessLookupError):
                # Until a new worker has started its own program, it shows its parent's memory.
                command = (own / "cmdline").read_bytes()
                children = [pid for pid in self.children() if Path(f"/proc/{pid}/cmdline").read_bytes() != command]
                return [Path(f"/proc/{pid}/{file}").read_text() for pid in (self.pid, *children)]
        sys.exit(f"the server on port {self.port} has ended")

    def cpu_seconds(self) -> float:
        stats = [stat.rsplit(")", 1)[1].split() for stat in self.family("stat")]
        return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")

    def mib(self, measure: str) -> float:
        """A line of /proc/PID/status, such as VmRSS. A child adds only its own pages, since it shares the program's."""
        own, *children = self.family("status")
        kib = re.findall(rf"{measure}:\s+(\d+)", own) + re.findall(r"RssAnon:\s+(\d+)", "".join(children))
        return round(sum(map(int, kib)) / 1024, 1)


@dataclass
class Ask:
    """An HTTP request, and text that a good reply has."""

    path: str
    expect: str
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def wire(self) -> bytes:
        headers = {"Host": "127.0.0.1", "Content-Length": str(len(self.body)), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{'POST' if self.body else 'GET'} {self.path} HTTP/1.1\r\n{lines}\r\n{self.body}".encode()


def get(items: int) -> Ask:
    return Ask(f"/products/{items}", f"P{items - 1:04}")


def rpc(method: str, params: Json, expect: str, credential: str = KEY) -> Ask:
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
        "Authorization": f"Bearer {credential}",
    }
    return Ask("/mcp", expect, json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), headers)


def call(items: int, credential: str = KEY) -> Ask:
    params = {"name": "get_products", "arguments": {"category": str(items)}}
    return rpc("tools/call", params, get(items).expect, credential)


def tool(name: str = "get_products", **settings: Any) -> Json:
    return {
        "name": name,
        "description": "Lists the products of a category.",
        "request": {"method": "GET", "path": "/products/{category}"},
        "arguments": [{"name": "category", "required": True}],
        **settings,
    }


def free_port() -> int:
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in GIVEN_PORTS:
            GIVEN_PORTS.add(port)
            return port


def fetch(port: int, ask: Ask, pause: float = 0.05) -> str:
    """Asks until there is a good reply, for at most a minute."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{ask.path}", ask.body.encode() or None, ask.headers)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline, reply = time.monotonic() + 60, ""
    while time.monotonic() < deadline:
        try:
            reply = opener.open(request, timeout=10).read().decode(errors="replace")
        except OSError as error:
            reply = str(error)
        if ask.expect in reply:
            return reply
        time.sleep(pause)
    sys.exit(f"port {port} never answered with {ask.expect!r}: {reply[:300]}")


class Rig(ExitStack):
    def __init__(self, binary: str, directives: str = "") -> None:
        """`directives` are for the nginx that serves as the upstream."""
        super().__init__()
        os.sched_setaffinity(0, {int(LOAD_CORE)})
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        self.binary = binary
        self.work = Path(self.enter_context(tempfile.TemporaryDirectory()))
        for size in SIZES:
            products = [
                {"id": f"P{n:04}", "name": f"Product number {n}", "price": 10.5 + n, "stock": n, "category": "tools"}
                for n in range(size)
            ]
            self.write(f"products/{size}", json.dumps(products))
            self.write(f"pages/{size}", json.dumps({"count": size, "results": products, "next": None}))
        self.upstream = Server(0, free_port())
        files = f"root {self.work}; open_file_cache max=8; {directives}"
        self.upstream = self.nginx(LOAD_CORE, self.upstream.port, files)
        self.url = f"http://127.0.0.1:{self.upstream.port}"
        fetch(self.upstream.port, get(10))

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, core: str, *command: str, **variables: str) -> int:
        pinned = ["taskset", "-c", core, *command]
        process = subprocess.Popen(pinned, stdout=subprocess.DEVNULL, env=os.environ | variables)
        self.callback(process.wait)
        self.callback(process.kill)
        return process.pid

    def nginx(self, core: str = PROXY_CORE, port: int = 0, location: str = RELAY) -> Server:
        port = port or free_port()
        config = NGINX.format(work=self.work, name=port, port=port, upstream=self.upstream.port, location=location)
        return Server(self.start(core, "nginx", "-c", str(self.write(f"{port}.conf", config))), port)

    def stalling_upstream(self, directives: str = "") -> tuple[Server, socket.socket]:
        """An upstream that passes /slow on to a socket, where nobody answers."""
        silent = self.enter_context(socket.create_server(("127.0.0.1", 0), backlog=4096))
        stall = f"location /slow {{ proxy_pass http://127.0.0.1:{silent.getsockname()[1]}; proxy_read_timeout 5m; }}"
        upstream = self.nginx(LOAD_CORE, location=f"root {self.work}; open_file_cache max=32; {directives} {stall}")
        fetch(upstream.port, get(10))
        return upstream, silent

    def manifest(self, clients: int = 1, generation: int = 1, **spec: Any) -> str:
        keys = {f"k{n}": f"{KEY}-{n}" for n in range(1, clients)} | {"bench": KEY}
        granted = [{"name": name, "apiKeyRef": {"name": "keys", "key": name}, "tools": ["*"]} for name in keys]
        spec = {"upstream": {"url": self.url}, "tools": [tool()], "access": {"clients": granted}} | spec
        metadata = {"name": "bench", "generation": generation}
        documents = [
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": keys},
            {"apiVersion": "mcp.outrigger.dev/v1alpha1", "kind": "McpConnection", "metadata": metadata, "spec": spec},
        ]
        return "\n---\n".join(map(json.dumps, documents))

    def outrigger(self, core: str = PROXY_CORE, mib: int = 0, tunables: str = POD_TUNABLES, **spec: Any) -> Server:
        """A sidecar, which dies if it takes more than `mib`."""
        port, admin_port = free_port(), free_port()
        manifest = self.write(f"{port}.yaml", self.manifest(**spec))
        listen = ["--listen", f"127.0.0.1:{port}", "--admin-listen", f"127.0.0.1:{admin_port}"]
        command = [self.binary, "serve", "-f", str(manifest), *listen, "--log-level", "warn"]
        if mib:
            command = ["prlimit", f"--data={mib << 20}", *command]
        return Server(self.start(core, *command, GLIBC_TUNABLES=tunables), port, admin_port, manifest)

    def issuer(self) -> tuple[Json, str]:
        """An `access` that trusts a fresh RSA key, and a token signed with it."""

        def openssl(*words: str, given: bytes = b"") -> bytes:
            return subprocess.run(["openssl", *words], input=given, capture_output=True, check=True).stdout

        def encode(data: bytes) -> str:
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        key = str(self.write("issuer.key", openssl("genrsa", "2048").decode()))
        modulus = bytes.fromhex(openssl("rsa", "-in", key, "-noout", "-modulus").decode().split("=")[1])
        self.write("jwks", json.dumps({"keys": [{"kty": "RSA", "n": encode(modulus), "e": "AQAB"}]}))
        claims = {"iss": self.url, "aud": "bench", "sub": "bench", "exp": time.time() + 3600, "groups": ["staff"]}
        text = ".".join(encode(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
        access = {
            "oidc": {"issuer": self.url, "audience": "bench", "jwksUrl": f"{self.url}/jwks"},
            "clients": [{"name": "staff", "claims": {"groups": "staff"}, "tools": ["*"]}],
        }
        return access, f"{text}.{encode(openssl('dgst', '-sha256', '-sign', key, given=text.encode()))}"
