"""Starts a real Gitea on loopback, with its default page sizes, and fills it with the project."""

import hashlib
import http.client
import json
import os
import pwd
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import start_server
from project import ISSUES, LABELS, MILESTONES, ORGANIZATION, REPOSITORIES, USERS, Issue
from rig import Json, free_port

ADMIN, LOGIN, PASSWORD = "seeder", USERS[0], "correct-horse-1"
# Tells whether a kept folder holds this project.
FINGERPRINT = hashlib.sha256(repr(ISSUES).encode()).hexdigest()

SETTINGS = """[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
"""


@dataclass
class Gitea:
    port: int
    token: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def request(self, method: str, path: str, body: Json | None = None, user: str = "") -> Any:
        """With `user`, an administrator's token acts as that user."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        if user:
            headers["Sudo"] = user
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 300:
            sys.exit(f"Gitea answered {method} {path} with {response.status}: {text[:300]}")
        return json.loads(text or "null")

    def api(self, method: str, path: str, body: Json | None = None, user: str = "") -> Any:
        return self.request(method, f"/api/v1{path}", body, user)


def add_team(admin: Gitea) -> None:
    admin.api("POST", "/orgs", {"username": ORGANIZATION})
    owners = admin.api("GET", f"/orgs/{ORGANIZATION}/teams")[0]["id"]
    for user in USERS:
        account = {"username": user, "email": f"{user}@example.com", "password": PASSWORD}
        admin.api("POST", "/admin/users", account | {"must_change_password": False})
        admin.api("PUT", f"/teams/{owners}/members/{user}")
    admin.api("DELETE", f"/orgs/{ORGANIZATION}/members/{ADMIN}")


def add_repository(admin: Gitea, name: str) -> None:
    admin.api("POST", f"/orgs/{ORGANIZATION}/repos", {"name": name, "description": f"The {name} project"}, LOGIN)
    path = f"/repos/{ORGANIZATION}/{name}"
    labels = {it: admin.api("POST", f"{path}/labels", {"name": it, "color": "#336699"})["id"] for it in LABELS}
    milestones = {it: admin.api("POST", f"{path}/milestones", {"title": it})["id"] for it in MILESTONES}
    for issue in ISSUES:
        if issue.repository == name:
            add_issue(admin, issue, labels, milestones)


def add_issue(admin: Gitea, issue: Issue, labels: dict[str, int], milestones: dict[str, int]) -> None:
    path = f"/repos/{ORGANIZATION}/{issue.repository}/issues"
    fields = {
        "title": issue.title,
        "body": issue.body,
        "assignees": [issue.assignee] if issue.assignee else [],
        "labels": [labels[name] for name in issue.labels],
        "milestone": issue.milestone and milestones[issue.milestone],
        "due_date": issue.due and f"{issue.due}T12:00:00Z",
        "closed": not issue.is_open,
    }
    admin.api("POST", path, fields, issue.author)
    for comment in issue.comments:
        admin.api("POST", f"{path}/{issue.number}/comments", {"body": comment.body}, comment.author)
    for logged in issue.times:
        admin.api("POST", f"{path}/{issue.number}/times", {"time": logged.seconds}, logged.user)


def process_settings(home: Path) -> Json:
    """How Gitea's commands are run. Gitea refuses to run as root, so root runs it as nobody."""
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "GITEA_WORK_DIR": str(home), "TZ": "UTC"}
    settings: Json = {"cwd": home, "env": variables}
    if os.getuid() == 0:
        nobody = pwd.getpwnam("nobody")
        for path in (home, home / "app.ini"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        settings |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return settings


def start_gitea(stack: ExitStack, binary: Path, home: Path) -> Gitea:
    """A Gitea with the project in it, and the token of LOGIN. An empty `home` is seeded, and a seeded one is reused."""
    home.mkdir(parents=True, exist_ok=True)
    marker = home / "seeded.json"
    kept = json.loads(marker.read_text()) if marker.exists() else {}
    if any(home.iterdir()) and kept.get("fingerprint") != FINGERPRINT:
        sys.exit(f"{home} is not empty, and does not hold this project: remove it, or name another folder")

    port = free_port()
    (home / "app.ini").write_text(SETTINGS.format(port=port))
    command, settings = [str(binary), "--config", str(home / "app.ini")], process_settings(home)

    def run(arguments: str) -> str:
        done = subprocess.run([*command, *arguments.split()], capture_output=True, text=True, timeout=60, **settings)
        if done.returncode:
            sys.exit(f"gitea {arguments} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def new_token(user: str) -> str:
        return run(f"admin user generate-access-token --username {user} --scopes all --raw").split()[-1]

    if not kept:
        print("Seeding Gitea", file=sys.stderr)
        run("migrate")
        account = f"--username {ADMIN} --password {PASSWORD} --email {ADMIN}@example.com"
        run(f"admin user create --admin {account} --must-change-password=false")
    start_server(stack, [*command, "web"], port, **settings)
    if not kept:
        admin = Gitea(port, new_token(ADMIN))
        add_team(admin)
        for name in REPOSITORIES:
            add_repository(admin, name)
        kept = {"fingerprint": FINGERPRINT, "token": new_token(LOGIN)}
        marker.write_text(json.dumps(kept))
    return Gitea(port, kept["token"])
