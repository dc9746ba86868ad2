"""What `select` and scripts save an agent, and what starting a script costs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import gitea
from calls import PETS, nginx, whole_stack
from measure import in_turn, load, tool_calls
from programs import GATEWAY, Bench
from report import Report
from tasks import TASKS, Agent


def context(bench: Bench, report: Report) -> None:
    (plain, _), (small, discovery) = (
        _do_tasks(bench, is_small=False),
        _do_tasks(bench, is_small=True),
    )
    print("| Task | Calls | Bytes | Calls, with | Bytes, with | Discovery's calls | Its bytes |")
    print("|---|---|---|---|---|---|---|")
    rows = {
        name: [figure for it in agents for figure in (it.calls, it.size)]
        for name, *agents in zip(TASKS, plain, small, discovery, strict=True)
    }
    totals = rows["All six"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(f'{figure:,}' for figure in figures)} |")
    work = "Six tasks on Gitea with `select` and scripts, to without"
    report.at_most(f"{work}: result bytes", 0.1, totals[3] / totals[1])
    report.at_most(f"{work}: calls", 0.5, totals[2] / totals[0])


def _do_tasks(bench: Bench, is_small: bool) -> tuple[list[Agent], list[Agent]]:
    """What each task took, and what finding its tools took. Gitea starts afresh."""
    working, finding = [], []
    with gitea.seeded(bench) as api, bench.up(bench.toolyard()) as stack:
        gateway, headers = stack.service(GATEWAY), {"Authorization": f"Bearer {api.credential}"}
        document = api.url.replace("/api/v1", "/swagger.v1.json")
        gateway.post("/apis", name="git", spec_url=document, base_url=api.url, headers=headers)
        for name, task in TASKS.items():
            agent, finder = Agent(gateway), Agent(gateway)
            finder.call("list_tools", query=task.query, source="git")
            for tool in task.tools:
                finder.call("get_details", name=f"git__{tool}", type="tool")
            if not task.is_done(api, (task.small if is_small else task.plain)(agent)):
                raise SystemExit(f"{name}: Gitea does not agree with the outcome")
            working.append(agent)
            finding.append(finder)
    return working, finding


def script_start(bench: Bench, report: Report) -> None:
    with (
        nginx(bench, "upstream") as upstream,
        whole_stack(bench, upstream, "none", 0) as (stack, _),
    ):
        calls = [({"name": "pets__getPet", "params": pet}, expected) for pet, expected in PETS]
        work: dict[str, tuple[str, Sequence[tuple[object, str]]]] = {
            "`execute`": ("execute", calls),
            "`execute` with `select`": ("execute", [(it | {"select": "."}, e) for it, e in calls]),
            "A script of that one call": (
                "run_script",
                [
                    ({"code": f"return tools.pets__getPet({pet})"}, '"name":"Rex"')
                    for pet, _ in PETS
                ],
            ),
        }
        url = stack.service(GATEWAY).url
        plans = {name: tool_calls(url, tool, cases) for name, (tool, cases) in work.items()}
        results = in_turn(
            {
                name: partial(load, bench, replace(plan, connections=1), stack.process)
                for name, plan in plans.items()
            }
        )
    report.table(results)
    plain = results["`execute`"].p50_ms
    added = results["A script of that one call"].p50_ms - plain
    report.at_most("The latency that a script adds, to that of `execute`", 10, added / plain)
