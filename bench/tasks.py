"""Everyday questions about the project, each with its true answer and with a program for each side.

The three programs of a task use the same tools and filters, and the largest page that Gitea gives by default.
`plain` stands for a model that reads every record, `jq` is for `run_query`, and `python` is for code mode.
"""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, Protocol

from gitea import LOGIN, Gitea
from project import ISSUES, MAIN, MILESTONES, ORGANIZATION, REPOSITORIES, USERS
from rig import Json

PAGE_SIZE = 50
SHOP = {"owner": ORGANIZATION, "repo": MAIN}
OPEN_IN_SHOP = SHOP | {"state": "open", "type": "issues"}
SHOP_ISSUES = [it for it in ISSUES if it.repository == MAIN]
OPEN = [it for it in SHOP_ISSUES if it.is_open]

# The words that find a tool when the task's own search has not: a second try, which is counted.
SECOND_SEARCHES = {
    "issueListIssues": "list repository issues",
    "issueSearchIssues": "search issues across repositories",
    "issueGetIssue": "get an issue",
    "issueEditIssue": "edit an issue",
    "issueGetComments": "list all comments on an issue",
    "issueGetMilestonesList": "get all repository milestones",
    "repoTrackedTimes": "list repo tracked times",
    "orgListMembers": "list organization members",
    "orgListRepos": "list organization repos",
}


class Reader(Protocol):
    """Plain tool calls, whose whole results the model reads."""

    async def call(self, tool: str, arguments: Json) -> Any: ...

    async def records(self, tool: str, arguments: Json) -> list[Json]: ...


@dataclass
class Write:
    """The call that ends a task. Its arguments are made from the answer."""

    tool: str
    arguments: Callable[[Any], Json]
    is_done: Callable[[Gitea], bool]
    undo: Callable[[Gitea], object]


@dataclass
class Task:
    question: str
    search: str
    reads: list[str]
    truth: object
    plain: Callable[[Reader], Awaitable[object]]
    jq: str
    # `records(tool, arguments)` is defined ahead of a program that uses it.
    python: str
    write: Write | None = None

    @property
    def tools(self) -> list[str]:
        return self.reads + ([self.write.tool] if self.write else [])


def hours(entries: Iterable[tuple[str, int]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for name, seconds in entries:
        totals[name] = totals.get(name, 0) + seconds / 3600
    return totals


async def open_issues(reader: Reader, **filters: str) -> list[Json]:
    return await reader.records("issueListIssues", OPEN_IN_SHOP | filters)


def jq_open_issues(**filters: str) -> str:
    arguments = OPEN_IN_SHOP | filters | {"limit": PAGE_SIZE}
    members = ", ".join(f"{name}: {json.dumps(value)}" for name, value in arguments.items())
    return f'records("issueListIssues"; {{{members}}})'


def python_open_issues(**filters: str) -> str:
    return f'issues = await records("issueListIssues", {json.dumps(OPEN_IN_SHOP | filters)})'


def per_assignee() -> Task:
    async def plain(reader: Reader) -> object:
        return Counter(it["assignee"]["login"] if it["assignee"] else "nobody" for it in await open_issues(reader))

    return Task(
        question="Open issues per assignee",
        search="list open issues",
        reads=["issueListIssues"],
        truth=Counter(it.assignee or "nobody" for it in OPEN),
        plain=plain,
        jq=f'[{jq_open_issues()} | .assignee.login // "nobody"] | group_by(.) | map({{(.[0]): length}}) | add',
        python=f"""{python_open_issues()}
names = [i["assignee"]["login"] if i["assignee"] else "nobody" for i in issues]
return {{name: names.count(name) for name in set(names)}}""",
    )


def time_per_person() -> Task:
    async def plain(reader: Reader) -> object:
        return hours((it["user_name"], it["time"]) for it in await reader.records("repoTrackedTimes", SHOP))

    return Task(
        question="Logged time per person",
        search="logged time in a repository",
        reads=["repoTrackedTimes"],
        truth=hours((logged.user, logged.seconds) for it in SHOP_ISSUES for logged in it.times),
        plain=plain,
        jq="""[records("repoTrackedTimes"; {owner: "acme", repo: "shop", limit: 50}) | {user_name, time}]
| group_by(.user_name) | map({(.[0].user_name): (map(.time) | add / 3600)}) | add""",
        python="""hours = {}
for t in await records("repoTrackedTimes", {"owner": "acme", "repo": "shop"}):
    hours[t["user_name"]] = hours.get(t["user_name"], 0) + t["time"] / 3600
return hours""",
    )


def unassigned_bugs() -> Task:
    async def plain(reader: Reader) -> object:
        bugs = await open_issues(reader, labels="bug")
        return sorted([it["number"], it["title"]] for it in bugs if not it["assignee"])

    return Task(
        question="Open bugs that nobody has taken",
        search="list issues by label",
        reads=["issueListIssues"],
        truth=[[it.number, it.title] for it in OPEN if "bug" in it.labels and not it.assignee],
        plain=plain,
        jq=f"[{jq_open_issues(labels='bug')} | select(.assignee == null) | [.number, .title]] | sort",
        python=f"""{python_open_issues(labels="bug")}
return sorted([[i["number"], i["title"]] for i in issues if not i["assignee"]])""",
    )


def most_discussed() -> Task:
    async def plain(reader: Reader) -> object:
        ranked = sorted(await open_issues(reader), key=lambda it: (-it["comments"], it["number"]))
        return [[it["number"], it["title"], it["comments"]] for it in ranked[:5]]

    ranked = sorted(OPEN, key=lambda it: (-len(it.comments), it.number))
    return Task(
        question="The five most discussed open issues",
        search="list issues with comment count",
        reads=["issueListIssues"],
        truth=[[it.number, it.title, len(it.comments)] for it in ranked[:5]],
        plain=plain,
        jq=f"[{jq_open_issues()} | [.number, .title, .comments]] | sort_by(-.[2], .[0]) | .[:5]",
        python=f"""{python_open_issues()}
ranked = sorted(issues, key=lambda i: (-i["comments"], i["number"]))
return [[i["number"], i["title"], i["comments"]] for i in ranked[:5]]""",
    )


def overdue() -> Task:
    async def plain(reader: Reader) -> object:
        dated = [it for it in await open_issues(reader, milestones="v2.0") if it["due_date"]]
        return sorted([it["due_date"][:10], it["number"], it["title"]] for it in dated if it["due_date"] < "2025-04")

    late = [it for it in OPEN if it.milestone == "v2.0" and it.due and it.due < date(2025, 4, 1)]
    return Task(
        question="Open issues of v2.0 that were due before April",
        search="list issues in a milestone",
        reads=["issueListIssues"],
        truth=sorted([str(it.due), it.number, it.title] for it in late),
        plain=plain,
        jq=f"""[{jq_open_issues(milestones="v2.0")}
| select(.due_date and .due_date < "2025-04") | [.due_date[:10], .number, .title]] | sort""",
        python=f"""{python_open_issues(milestones="v2.0")}
late = [i for i in issues if i["due_date"] and i["due_date"] < "2025-04"]
return sorted([[i["due_date"][:10], i["number"], i["title"]] for i in late])""",
    )


def my_issues() -> Task:
    async def plain(reader: Reader) -> object:
        issues = await reader.records("issueSearchIssues", {"assigned": True, "state": "open", "type": "issues"})
        return sorted([it["repository"]["name"], it["number"], it["title"]] for it in issues)

    return Task(
        question="My open issues in all repositories",
        search="issues assigned to me",
        reads=["issueSearchIssues"],
        truth=sorted([it.repository, it.number, it.title] for it in ISSUES if it.is_open and it.assignee == LOGIN),
        plain=plain,
        jq="""[records("issueSearchIssues"; {assigned: true, state: "open", type: "issues", limit: 50})
| [.repository.name, .number, .title]] | sort""",
        python="""issues = await records("issueSearchIssues", {"assigned": True, "state": "open", "type": "issues"})
return sorted([[i["repository"]["name"], i["number"], i["title"]] for i in issues])""",
    )


def milestone_progress() -> Task:
    async def plain(reader: Reader) -> object:
        milestones = await reader.records("issueGetMilestonesList", SHOP)
        return {it["title"]: [it["open_issues"], it["closed_issues"]] for it in milestones}

    counts = Counter((it.milestone, it.is_open) for it in SHOP_ISSUES)
    return Task(
        question="Open and closed issues of each milestone",
        search="list milestones",
        reads=["issueGetMilestonesList"],
        truth={name: [counts[name, True], counts[name, False]] for name in MILESTONES},
        plain=plain,
        jq="""[records("issueGetMilestonesList"; {owner: "acme", repo: "shop", limit: 50})
| {(.title): [.open_issues, .closed_issues]}] | add""",
        python="""milestones = await records("issueGetMilestonesList", {"owner": "acme", "repo": "shop"})
return {m["title"]: [m["open_issues"], m["closed_issues"]] for m in milestones}""",
    )


def single_issue() -> Task:
    async def plain(reader: Reader) -> object:
        issue = await reader.call("issueGetIssue", SHOP | {"index": 42})
        return [issue["title"], issue["state"], issue["assignee"] and issue["assignee"]["login"], issue["body"]]

    issue = next(it for it in SHOP_ISSUES if it.number == 42)
    return Task(
        question="What issue 42 is about, and who has it",
        search="get issue by number",
        reads=["issueGetIssue"],
        truth=[issue.title, "open" if issue.is_open else "closed", issue.assignee, issue.body],
        plain=plain,
        jq='call("issueGetIssue"; {owner: "acme", repo: "shop", index: 42}) | [.title, .state, .assignee.login, .body]',
        python="""i = await call_tool("issueGetIssue", {"owner": "acme", "repo": "shop", "index": 42})
return [i["title"], i["state"], i["assignee"] and i["assignee"]["login"], i["body"]]""",
    )


def latest_comments() -> Task:
    async def plain(reader: Reader) -> object:
        rows = []
        for issue in await open_issues(reader, labels="critical"):
            if issue["comments"]:
                last = (await reader.call("issueGetComments", SHOP | {"index": issue["number"]}))[-1]
                rows.append([issue["number"], last["user"]["login"], last["body"]])
        return sorted(rows)

    discussed = [it for it in OPEN if "critical" in it.labels and it.comments]
    return Task(
        question="The latest comment on each open critical issue (join)",
        search="list issues by label, and list comments of an issue",
        reads=["issueListIssues", "issueGetComments"],
        truth=[[it.number, it.comments[-1].author, it.comments[-1].body] for it in discussed],
        plain=plain,
        jq=f"""[{jq_open_issues(labels="critical")} | select(.comments > 0) | .number as $n
| call("issueGetComments"; {{owner: "acme", repo: "shop", index: $n}}) | last | [$n, .user.login, .body]] | sort""",
        python=f"""{python_open_issues(labels="critical")}
rows = []
for i in issues:
    if i["comments"]:
        comments = await call_tool("issueGetComments", {{"owner": "acme", "repo": "shop", "index": i["number"]}})
        last = comments["result"][-1]
        rows.append([i["number"], last["user"]["login"], last["body"]])
return sorted(rows)""",
    )


def free_members() -> Task:
    async def plain(reader: Reader) -> object:
        busy = {user["login"] for it in await open_issues(reader, milestones="v1.0") for user in it["assignees"] or []}
        members = await reader.records("orgListMembers", {"org": ORGANIZATION})
        return sorted({it["login"] for it in members} - busy)

    return Task(
        question="Members with nothing left to do for v1.0 (join)",
        search="list organization members, and list issues in a milestone",
        reads=["orgListMembers", "issueListIssues"],
        truth=sorted(set(USERS) - {it.assignee for it in OPEN if it.milestone == "v1.0"}),
        plain=plain,
        jq=f"""[records("orgListMembers"; {{org: "acme", limit: 50}}) | .login]
- [{jq_open_issues(milestones="v1.0")} | .assignees[]?.login] | sort""",
        python=f"""{python_open_issues(milestones="v1.0")}
busy = [user["login"] for i in issues for user in i["assignees"] or []]
return sorted([m["login"] for m in await records("orgListMembers", {{"org": "acme"}}) if m["login"] not in busy])""",
    )


def per_repository() -> Task:
    async def plain(reader: Reader) -> object:
        repositories = await reader.records("orgListRepos", {"org": ORGANIZATION})
        return {it["name"]: it["open_issues_count"] for it in repositories}

    return Task(
        question="Open issues per repository",
        search="list organization repositories",
        reads=["orgListRepos"],
        truth={name: sum(it.is_open for it in ISSUES if it.repository == name) for name in REPOSITORIES},
        plain=plain,
        jq='[records("orgListRepos"; {org: "acme", limit: 50}) | {(.name): .open_issues_count}] | add',
        python="""return {r["name"]: r["open_issues_count"] for r in await records("orgListRepos", {"org": "acme"})}""",
    )


def take_oldest_bug() -> Task:
    async def plain(reader: Reader) -> object:
        return min(it["number"] for it in await open_issues(reader, labels="bug") if not it["assignee"])

    oldest = min(it.number for it in OPEN if "bug" in it.labels and not it.assignee)
    path = f"/repos/{ORGANIZATION}/{MAIN}/issues/{oldest}"
    return Task(
        question="Assign the oldest unassigned bug to dev8 (write)",
        search="list issues by label, and edit issue assignees",
        reads=["issueListIssues"],
        truth=oldest,
        plain=plain,
        jq=f"[{jq_open_issues(labels='bug')} | select(.assignee == null) | .number] | min",
        python=f"""{python_open_issues(labels="bug")}
oldest = min([i["number"] for i in issues if not i["assignee"]])
await call_tool("issueEditIssue", {{"owner": "acme", "repo": "shop", "index": oldest, "assignees": ["dev8"]}})
return oldest""",
        write=Write(
            tool="issueEditIssue",
            arguments=lambda number: SHOP | {"index": number, "assignees": ["dev8"]},
            is_done=lambda gitea: [it["login"] for it in gitea.api("GET", path)["assignees"] or []] == ["dev8"],
            undo=lambda gitea: gitea.api("PATCH", path, {"assignees": []}),
        ),
    )


TASKS = [
    per_assignee(),
    time_per_person(),
    unassigned_bugs(),
    most_discussed(),
    overdue(),
    my_issues(),
    milestone_progress(),
    per_repository(),
    single_issue(),
    latest_comments(),
    free_members(),
    take_oldest_bug(),
]
