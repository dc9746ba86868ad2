"""Six tasks on Gitea, each as the calls that an agent would make without and with small results."""

import base64
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from gitea import CONFIG, OWNER, PEOPLE, REPOSITORIES, STALE_IN_SHOP
from product import Service

SHOP = {"owner": OWNER, "repo": "shop"}
PATH = f"/repos/{OWNER}/shop"
FILE = SHOP | {"filepath": "config.toml"}
STALE = SHOP | {"labels": "stale", "state": "open"}
NEW_ISSUE = SHOP | {"body": {"title": "Checkout is slow", "body": "It takes ten seconds."}}
PULL = SHOP | {"body": {"head": "longer", "base": "main", "title": "Wait longer"}}
PAGE = 50


@dataclass
class Agent:
    """Counts its calls, and the bytes of text that a model would be given for them."""

    gateway: Service
    calls: int = 0
    size: int = 0

    def call(self, tool: str, **arguments: object) -> Any:
        call = {"name": tool, "arguments": arguments}
        result = self.gateway.post("/mcp", jsonrpc="2.0", id=1, method="tools/call", params=call)
        texts = [block["text"] for block in result["result"]["content"]]
        if result["result"]["isError"]:
            raise SystemExit(f"{tool} failed: {texts}")
        self.calls += 1
        self.size += sum(len(text.encode()) for text in texts)
        value = result["result"]["structuredContent"]
        return value.get("result", value)

    def execute(self, tool: str, params: object, **select: str) -> Any:
        return self.call("execute", name=f"git__{tool}", params=params, **select)

    def script(self, code: str) -> Any:
        return self.call("run_script", code=code)


@dataclass(frozen=True)
class Task:
    # What the agent searches for, and the tools whose details it then reads.
    query: str
    tools: tuple[str, ...]
    plain: Callable[[Agent], object]
    small: Callable[[Agent], object]
    # Whether an answer, and what Gitea now holds, are right.
    is_done: Callable[[Service, Any], bool]


def close_stale(agent: Agent) -> object:
    numbers = [issue["number"] for issue in agent.execute("issueListIssues", STALE)]
    for number in numbers:
        agent.execute("issueEditIssue", SHOP | {"index": number, "body": {"state": "closed"}})
    return numbers


CLOSE_STALE = f"""
const stale = await tools.git__issueListIssues({json.dumps(STALE)});
await Promise.all(stale.map(({{number}}) =>
  tools.git__issueEditIssue({{...{json.dumps(SHOP)}, index: number, body: {{state: "closed"}}}})));
return stale.map((issue) => issue.number);
"""


def are_closed(gitea: Service, numbers: list[int]) -> bool:
    closed: Any = gitea.get(f"{PATH}/issues?state=closed&type=issues")
    return sorted(numbers) == sorted(issue["number"] for issue in closed) == list(STALE_IN_SHOP)


def busiest_repository(agent: Agent) -> object:
    repositories = agent.execute("userCurrentListRepos", {"limit": PAGE})
    return max(repositories, key=lambda it: it["open_issues_count"])["name"]


def is_busiest_repository(gitea: Service, name: str) -> bool:
    counts = {it: gitea.get(f"/repos/{OWNER}/{it}")["open_issues_count"] for it in REPOSITORIES}
    return bool(counts[name] == max(counts.values()))


def busiest_person(agent: Agent) -> object:
    names: Counter[str] = Counter()
    for page in count(1):
        issues = agent.execute("issueSearchIssues", {"type": "issues", "limit": PAGE, "page": page})
        names.update(person["login"] for issue in issues for person in issue["assignees"] or [])
        if len(issues) < PAGE:
            break
    return list(names.most_common(1)[0])


BUSIEST_PERSON = """
const counts = {};
for (let page = 1, issues; !issues || issues.length === 50; page++) {
  issues = await tools.git__issueSearchIssues({type: "issues", limit: 50, page});
  for (const {login} of issues.flatMap((issue) => issue.assignees ?? [])) {
    counts[login] = (counts[login] ?? 0) + 1;
  }
}
return Object.entries(counts).sort((a, b) => b[1] - a[1])[0];
"""


def is_busiest_person(gitea: Service, answer: list[Any]) -> bool:
    def assigned(person: str) -> int:
        query = f"issues?type=issues&assigned_by={person}&limit={PAGE}"
        return sum(len(gitea.get(f"/repos/{OWNER}/{name}/{query}")) for name in REPOSITORIES)

    person = max(PEOPLE, key=assigned)
    return answer == [person, assigned(person)]


def decoded(file: dict[str, Any]) -> str:
    return base64.b64decode(file["content"]).decode()


def edit_and_propose(agent: Agent) -> object:
    file = agent.execute("repoGetContents", FILE)
    text = decoded(file).replace("timeout = 30", "timeout = 60")
    content = base64.b64encode(text.encode()).decode()
    change = {"sha": file["sha"], "content": content, "new_branch": "longer"}
    agent.execute("repoUpdateFile", FILE | {"body": change})
    return agent.execute("repoCreatePullRequest", PULL)["number"]


EDIT_AND_PROPOSE = f"""
const file = {json.dumps(FILE)};
const {{sha, content}} = await tools.git__repoGetContents(file);
const edited = btoa(atob(content).replace("timeout = 30", "timeout = 60"));
await tools.git__repoUpdateFile({{...file, body: {{sha, content: edited, new_branch: "longer"}}}});
return (await tools.git__repoCreatePullRequest({json.dumps(PULL)})).number;
"""


def is_proposed(gitea: Service, number: int) -> bool:
    branch = gitea.get(f"{PATH}/pulls/{number}")["head"]["ref"]
    text = decoded(gitea.get(f"{PATH}/contents/config.toml?ref={branch}"))
    return text == CONFIG.replace("timeout = 30", "timeout = 60")


TASKS = {
    "Close the stale issues": Task(
        "list and close the issues of a repository",
        ("issueListIssues", "issueEditIssue"),
        close_stale,
        lambda agent: agent.script(CLOSE_STALE),
        are_closed,
    ),
    "The repository with most open issues": Task(
        "list my repositories",
        ("userCurrentListRepos",),
        busiest_repository,
        lambda agent: agent.execute(
            "userCurrentListRepos", {"limit": PAGE}, select="max_by(.open_issues_count).name"
        ),
        is_busiest_repository,
    ),
    "Create an issue": Task(
        "create an issue",
        ("issueCreateIssue",),
        lambda agent: agent.execute("issueCreateIssue", NEW_ISSUE)["number"],
        lambda agent: agent.execute("issueCreateIssue", NEW_ISSUE, select=".number"),
        lambda gitea, number: gitea.get(f"{PATH}/issues/{number}")["title"] == "Checkout is slow",
    ),
    "The person with most open issues": Task(
        "search the issues of all repositories",
        ("issueSearchIssues",),
        busiest_person,
        lambda agent: agent.script(BUSIEST_PERSON),
        is_busiest_person,
    ),
    "Read a file": Task(
        "read a file of a repository",
        ("repoGetContents",),
        lambda agent: decoded(agent.execute("repoGetContents", FILE)),
        lambda agent: agent.execute("repoGetContents", FILE, select=".content | @base64d"),
        lambda gitea, text: text == decoded(gitea.get(f"{PATH}/contents/config.toml")),
    ),
    "Edit a file and open a pull request": Task(
        "update a file and create a pull request",
        ("repoGetContents", "repoUpdateFile", "repoCreatePullRequest"),
        edit_and_propose,
        lambda agent: agent.script(EDIT_AND_PROPOSE),
        is_proposed,
    ),
}
