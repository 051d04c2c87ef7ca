"""What the scenarios on the cluster's node share: kubectl in the test's namespace, Valkey and Traefik."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import company

NODE = "10.200.0.1"
NAMESPACE = os.environ["NAMESPACE"]
PROGRAMS = Path(os.environ.get("OUTRIGGER_REAL_SERVERS", "/var/tmp/outrigger-real-servers")) / "bin"


def run(*command: str, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kubectl(words: str, stdin: str = "") -> str:
    return run("kubectl", "--namespace", NAMESPACE, *words.split(), stdin=stdin)


def apply(kind: str, name: str, **fields: object) -> None:
    version = "mcp.outrigger.dev/v1alpha1" if kind.startswith("Mcp") else "v1"
    kubectl("apply -f -", json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}))


def until(name: str, holds: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """The status of a connection or gateway, once it is of the newest spec, Ready, and `holds`."""
    deadline = time.monotonic() + 180
    while True:
        seen = json.loads(kubectl(f"get {name} -o json"))
        status = seen.get("status", {})
        is_current = status.get("observedGeneration") == seen["metadata"]["generation"]
        if is_current and status["phase"] == "active" and holds(status):
            return status
        assert time.monotonic() < deadline, json.dumps(status, indent=2)
        time.sleep(1)


def is_well(status: dict[str, Any]) -> bool:
    return status["pods"]["current"] == 2 and status["readyMembers"] == "1/1" and not status["warnings"]


def replicas() -> list[dict[str, Any]]:
    pods = json.loads(kubectl("get pods --selector=connection.mcp.outrigger.dev/company -o json"))["items"]
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


class Valkey(company.Server):
    def __init__(self) -> None:
        super().__init__(company.free_address(NODE))
        port = self.address.split(":")[1]
        options = ["--bind", NODE, "--port", port, "--appendonly", "yes", "--protected-mode", "no"]
        self.spawn(PROGRAMS / "valkey-server", *options)


class Traefik(company.Server):
    """Sends each request to the next replica, and to another if that one cannot be reached."""

    def start(self) -> None:
        def url(pod: dict[str, Any]) -> str:
            ports = pod["spec"]["containers"][0]["ports"]
            return f"http://{pod['status']['podIP']}:{ports[0]['containerPort']}"

        balancer = {"servers": [{"url": url(pod)} for pod in replicas()], "serversTransport": "quick"}
        routes = {
            "routers": {"mcp": {"rule": "PathPrefix(`/`)", "service": "mcp", "middlewares": ["again"]}},
            "middlewares": {"again": {"retry": {"attempts": 8}}},
            "services": {"mcp": {"loadBalancer": balancer}},
            "serversTransports": {"quick": {"forwardingTimeouts": {"dialTimeout": "300ms"}}},
        }
        (self.directory / "routes.yaml").write_text(json.dumps({"http": routes}))
        options = ["--global.checkNewVersion=false", "--providers.file.filename=routes.yaml"]
        self.spawn(PROGRAMS / "traefik", f"--entryPoints.web.address={self.address}", *options)
        self.wait_until_listening()
        # Traefik listens before it has read its routes.
        run("curl", "--fail", "--retry", "20", "--retry-all-errors", f"{self.url}/.well-known/oauth-protected-resource")
