"""Starts a server, and watches its memory."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rig import Server

START_SECONDS = 60
SAMPLE_SECONDS = 0.02


def listens(pid: int, port: int) -> bool:
    """Whether this very process listens on the port, which another may have taken since it was picked."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"}
    with suppress(FileNotFoundError):
        return any(os.readlink(file) in sockets for file in Path(f"/proc/{pid}/fd").iterdir())
    return False


def start_server(stack: ExitStack, command: list[str], port: int, **settings: Any) -> Server:
    """Returns once the server listens. It ends with `stack`, and `settings` are those of `Popen`."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **settings)

    @stack.callback
    def stop() -> None:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()

    deadline = time.monotonic() + START_SECONDS
    while not listens(process.pid, port):
        if process.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"{command[0]} did not start to listen")
        time.sleep(0.05)
    return Server(process.pid, port)


class PeakMemory:
    """The most that a server and its children held together. It is sampled, since a child may last for one call."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.mib = 0.0
        self.done = threading.Event()
        self.sampler = threading.Thread(target=self.sample)

    def sample(self) -> None:
        while not self.done.wait(SAMPLE_SECONDS):
            self.mib = max(self.mib, self.server.mib("VmRSS"))

    def __enter__(self) -> "PeakMemory":
        self.sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.done.set()
        self.sampler.join()
        self.mib = max(self.mib, self.server.mib("VmHWM"))
