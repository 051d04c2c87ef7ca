"""Counts the bytes that a model would read to do everyday tasks in a real Gitea.

Side a is Outrigger with tool search, b is the same with queries, and c is FastMCP's code mode. The programs are
scripted, and no model is measured. Run it with a Python that has `fastmcp[code-mode]`, which brings the MCP client.
"""

import argparse
import asyncio
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from conversation import Conversation, TaskFailed, connect, definitions
from gitea import LOGIN, PASSWORD, Gitea, start_gitea
from processes import PeakMemory
from project import MAIN, ORGANIZATION
from report import Run, print_report, transcript
from rig import Server
from sides import DOCUMENT, CodeMode, Outrigger, OutriggerWithQueries, Side
from tasks import TASKS, Task


async def perform_and_check(side: Side, conversation: Conversation, task: Task, gitea: Gitea) -> None:
    try:
        answer = await side.perform(conversation, task)
        if answer != task.truth:
            raise TaskFailed(f"the answer is {answer}, and should be {task.truth}")
        if task.write and not task.write.is_done(gitea):
            raise TaskFailed("Gitea does not show the write")
    finally:
        # The next side, and the next run on a kept folder, must find the project as it was seeded.
        if task.write:
            task.write.undo(gitea)


async def measure(side: Side, server: Server, gitea: Gitea) -> tuple[Run, list[str]]:
    """Does every task in one conversation, and then each in a conversation of its own. Also gives the failures."""
    run, failures = Run(side.title), []

    async def perform(conversation: Conversation, task: Task) -> Conversation:
        try:
            await perform_and_check(side, conversation, task, gitea)
        except TaskFailed as failure:
            failures.append(f"{side.title}: {task.question}: {failure}")
        return conversation

    with PeakMemory(server) as memory:
        async with connect(server.port) as client:
            run.definitions, run.instructions = await definitions(client), client.instructions or ""
            run.start_cpu = server.cpu_seconds()
            run.together = [await perform(Conversation(client), task) for task in TASKS]
            run.task_cpu = server.cpu_seconds() - run.start_cpu
            for task in TASKS:
                side.forget()
                run.apart.append(await perform(Conversation(client), task))
    run.peak_mib = memory.mib
    return run, failures


def temporary_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def compare(options: argparse.Namespace, gitea: Gitea) -> None:
    binary = Path(options.outrigger or "").resolve()
    sides = {"a": Outrigger(binary), "b": OutriggerWithQueries(binary), "c": CodeMode()}
    runs = {}
    for name in sorted(set(options.sides)):
        print(f"Running side {name}", file=sys.stderr)
        with ExitStack() as stack:
            server = sides[name].start(stack, temporary_folder(stack), gitea)
            runs[name], failures = asyncio.run(measure(sides[name], server, gitea))
        if options.transcripts:
            options.transcripts.mkdir(parents=True, exist_ok=True)
            (options.transcripts / f"{name}.txt").write_text(transcript(runs[name]))
        if failures:
            sys.exit("\n".join(failures))
    print_report(runs)


def serve(gitea: Gitea) -> None:
    print(f"Gitea:    {gitea.url}/{ORGANIZATION}/{MAIN}/issues\nDocument: {gitea.url}{DOCUMENT}")
    print(f"Login:    {LOGIN}\nPassword: {PASSWORD}\nToken:    {gitea.token}\nCtrl-C stops it.", flush=True)
    signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outrigger", nargs="?", help="the binary to measure")
    parser.add_argument("--gitea", type=Path, required=True, help="Gitea's binary")
    parser.add_argument("--sides", nargs="+", choices=list("abc"), default=list("abc"))
    parser.add_argument("--data", type=Path, help="keep Gitea's data in this folder, and reuse it once it is seeded")
    parser.add_argument("--serve", action="store_true", help="only serve the seeded Gitea, and print its login")
    parser.add_argument("--transcripts", type=Path, help="write each side's calls and results into this folder")
    options = parser.parse_args()
    if not (options.outrigger or options.serve or options.sides == ["c"]):
        parser.error("sides a and b need the binary to measure")
    # So that the servers are stopped on SIGTERM too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        gitea = start_gitea(stack, options.gitea.absolute(), (options.data or temporary_folder(stack)).absolute())
        if options.serve:
            with suppress(KeyboardInterrupt):
                serve(gitea)
        else:
            compare(options, gitea)


if __name__ == "__main__":
    main()
