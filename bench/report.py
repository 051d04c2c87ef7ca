"""Prints what the sides of the token benchmark read and cost, as Markdown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from conversation import Conversation, compact, size
from tasks import TASKS

GOAL_RATIO, GOAL_CALLS = 100, 3

METHOD = """\
The programs are scripted, and no model was measured: each is right at the first try, and picks the right tool from
the search results. Every answer was checked against the seed, and every tool used was first found by a search.

Bytes read are the UTF-8 bytes of the server's instructions; of each listed tool's name, description and input schema,
as compact JSON; and of every text block of every result. `structuredContent` counts only in a result with no text.
Each byte counts once, though a model is sent it again on every later turn. Bytes written are each call's tool name
and arguments, as compact JSON. Calls include searches and descriptions. Every side searches with the same words, for
ten results, and searches a second time for a tool that is not among them. Within a conversation, no side searches for
a tool that it has found, or describes one twice.

CPU and memory include child processes, and not Gitea. Memory is resident memory, sampled every 20 ms, to which a
child adds its anonymous pages."""

CODE_MODE_NOTE = """\
FastMCP refuses Swagger 2.0, so it gets Gitea's document rewritten as OpenAPI 3.0. Its `get_schema` is read at the
default detail, which describes no argument and names only 16 fields of a record. The programs use fields that it
leaves out, such as an issue's `title`, and are not charged for finding them."""


@dataclass
class Run:
    """What one side read for each task: in one conversation, and in a conversation for each."""

    title: str
    instructions: str = ""
    definitions: str = ""
    together: list[Conversation] = field(default_factory=list)
    apart: list[Conversation] = field(default_factory=list)
    start_cpu: float = 0
    task_cpu: float = 0
    peak_mib: float = 0

    def total(self, measure: Callable[[Conversation], int]) -> int:
        return sum(map(measure, self.together))

    def listing(self) -> int:
        return size(self.instructions + self.definitions)

    def bytes_together(self) -> int:
        return self.listing() + self.total(Conversation.bytes_read)

    def bytes_apart(self) -> int:
        return sum(self.listing() + it.bytes_read() for it in self.apart)


def print_table(head: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(head)} |\n|---|{'--:|' * (len(head) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    print()


def print_tasks(runs: dict[str, Run]) -> None:
    compared = "a" in runs and "b" in runs

    def row(name: str, read: Callable[[Run], int], calls: Callable[[Run], object] = lambda _: "") -> list[str]:
        ratio = [f"{read(runs['a']) / read(runs['b']):,.1f}"] if compared else []
        return [name, *(f"{read(it):,}" for it in runs.values()), *ratio, *(str(calls(it)) for it in runs.values())]

    def task_row(n: int) -> list[str]:
        return row(TASKS[n].question, lambda it: it.together[n].bytes_read(), lambda it: it.together[n].calls())

    head = ["Task", *(f"Bytes ({it})" for it in runs), *["(a) / (b)"] * compared, *(f"Calls ({it})" for it in runs)]
    totals = [
        row("tools/list and instructions", Run.listing),
        row("**All, in one conversation**", Run.bytes_together, lambda it: it.total(Conversation.calls)),
        row("**Each in a new conversation**", Run.bytes_apart, lambda it: sum(map(Conversation.calls, it.apart))),
    ]
    print_table(head, [*map(task_row, range(len(TASKS))), *totals])


def print_costs(runs: dict[str, Run]) -> None:
    measures: dict[str, Callable[[Run], str]] = {
        "Bytes of search results": lambda run: f"{run.total(lambda it: it.bytes_read('search')):,}",
        "Bytes of descriptions": lambda run: f"{run.total(lambda it: it.bytes_read('describe')):,}",
        "Bytes of results": lambda run: f"{run.total(lambda it: it.bytes_read('result')):,}",
        "Bytes written": lambda run: f"{run.total(Conversation.bytes_written):,}",
        "Server CPU until tools/list is answered, s": lambda run: f"{run.start_cpu:.2f}",
        "Server CPU for the tasks, s": lambda run: f"{run.task_cpu:.2f}",
        "Server peak memory, MiB": lambda run: f"{run.peak_mib:.1f}",
    }
    head = ["All tasks", *(f"({side}) {run.title}" for side, run in runs.items())]
    print_table(head, ([name, *map(measure, runs.values())] for name, measure in measures.items()))


def print_goals(runs: dict[str, Run]) -> None:
    def row(goal: str, measured: str, is_met: bool) -> list[str]:
        return [goal, measured, "met" if is_met else "**not met**"]

    rows = []
    if "a" in runs:
        for name, read in (("in one conversation", Run.bytes_together), ("in new conversations", Run.bytes_apart)):
            ratio = read(runs["a"]) / read(runs["b"])
            goal = f"1/{GOAL_RATIO} of the bytes of (a), {name}"
            rows.append(row(goal, f"1/{ratio:.1f}", ratio >= GOAL_RATIO))
    calls = [it.calls() for task, it in zip(TASKS, runs["b"].apart, strict=True) if not task.write]
    measured = f"{sum(count <= GOAL_CALLS for count in calls)} of {len(calls)} tasks; at most {max(calls)}"
    rows.append(row(f"At most {GOAL_CALLS} calls for a read in a new conversation", measured, max(calls) <= GOAL_CALLS))
    print_table(["Goal for (b)", "Measured", ""], rows)


def print_report(runs: dict[str, Run]) -> None:
    print_tasks(runs)
    print_costs(runs)
    if "b" in runs:
        print_goals(runs)
    print(METHOD)
    if "c" in runs:
        print(f"\n{CODE_MODE_NOTE}")


def transcript(run: Run) -> str:
    """All that was counted, to see where the bytes go."""
    lines = ["# Instructions", run.instructions, "# tools/list", run.definitions]
    for task, conversation in zip(TASKS, run.together, strict=False):
        lines.append(f"# {task.question}")
        for exchange in conversation.exchanges:
            lines += [f"> {exchange.tool} {compact(exchange.arguments)}", *exchange.texts]
    return "\n".join(lines) + "\n"
