"""A small team's issue tracker, made from a fixed seed. Gitea is filled from it, and answers are checked against it."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

SEED = 1
ORGANIZATION = "acme"
MAIN = "shop"
# The number of issues in each repository.
REPOSITORIES = {MAIN: 400, "mobile": 25, "infra": 15, "docs": 10}
USERS = [f"dev{n}" for n in range(1, 9)]
# Work is never spread evenly.
WORKLOADS = [9, 8, 6, 5, 4, 3, 2, 1]
KINDS = ["bug", "feature", "chore"]
AREAS = ["checkout", "search", "accounts", "billing", "shipping"]
LABELS = [*KINDS, *AREAS, "critical"]
# The share of each milestone's issues that are closed. None stands for the backlog.
CLOSED_SHARES = {"v1.0": 0.95, "v1.1": 0.65, "v2.0": 0.2, None: 0.35}
MILESTONES = [name for name in CLOSED_SHARES if name]
FIRST_DUE = date(2025, 1, 1)

THINGS = ["form", "export", "summary page", "webhook", "email", "report", "settings dialog", "nightly job", "filter"]
TITLES = {
    "bug": [
        "{} times out for large accounts",
        "{} shows stale data",
        "{} fails after a retry",
        "{} ignores the locale",
    ],
    "feature": ["{} should support bulk edits", "{} needs an audit trail", "{} should work offline"],
    "chore": ["{} needs tests", "{} still uses the old client", "{} logs too much"],
}
SENTENCES = [
    "This started after the last deployment, and staging shows it too.",
    "Two customers have asked about it this week.",
    "To reproduce it, sign in, add three items and reload the page.",
    "The log has `context deadline exceeded` at about the same time.",
    "It only happens when the account has more than one address.",
    "We should agree on the expected behaviour before changing anything.",
    "The query behind it scans the whole table, so an index may be enough.",
    "Support has a workaround, but it takes ten minutes each time.",
    "I could not reproduce it locally with the sample data.",
    "A fix is on a branch, and needs a review and a migration.",
    "The old endpoint has to keep working until the app is updated.",
    "Please add a regression test for the empty case.",
]


@dataclass
class Comment:
    author: str
    body: str


@dataclass
class LoggedTime:
    user: str
    seconds: int


@dataclass
class Issue:
    repository: str
    number: int
    title: str
    body: str
    author: str
    assignee: str | None
    labels: list[str]
    milestone: str | None
    due: date | None
    is_open: bool
    comments: list[Comment]
    times: list[LoggedTime]


def make_issue(dice: random.Random, repository: str, number: int) -> Issue:
    def user() -> str:
        return dice.choices(USERS, WORKLOADS)[0]

    def text(least: int, most: int) -> str:
        return " ".join(dice.sample(SENTENCES, dice.randint(least, most)))

    kind, area = dice.choices(KINDS, [5, 3, 2])[0], dice.choice(AREAS)
    milestone = dice.choice(list(CLOSED_SHARES))
    is_open = dice.random() > CLOSED_SHARES[milestone]
    assignee = user() if dice.random() < (0.75 if is_open else 0.95) else None
    # Most issues have a comment or none, and a few have a long thread.
    comments = [Comment(user(), text(1, 3)) for _ in range(int(dice.expovariate(0.5)))]
    entries = dice.choice([0, 0, 0, 1] if is_open else [0, 1, 1, 2])
    return Issue(
        repository=repository,
        number=number,
        title=dice.choice(TITLES[kind]).format(f"{area.capitalize()} {dice.choice(THINGS)}"),
        body=text(2, 7),
        author=user(),
        assignee=assignee,
        labels=[kind, area] + (["critical"] if kind == "bug" and dice.random() < 0.1 else []),
        milestone=milestone,
        due=FIRST_DUE + timedelta(dice.randrange(180)) if dice.random() < 0.3 else None,
        is_open=is_open,
        comments=comments,
        times=[LoggedTime(assignee or user(), 900 * dice.randint(1, 16)) for _ in range(entries)],
    )


def make_issues() -> list[Issue]:
    dice = random.Random(SEED)
    return [make_issue(dice, name, number) for name, count in REPOSITORIES.items() for number in range(1, count + 1)]


ISSUES = make_issues()
