"""Many streamed chats at once, each of two steps with a tool call between."""

import json
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from calls import MANY_TOOLS, whole_stack
from measure import Case, Plan, in_turn, load
from programs import Bench, Running
from report import Report

CHATS = 500
FEW_CHATS = 100
MODEL_MS = 2000


def streamed(bench: Bench, report: Report) -> None:
    with (
        bench.server(bench.helper, "model") as model,
        whole_stack(bench, None, "required", 0, **settings(model)) as (stack, headers),
    ):
        name, chats = f"{CHATS} chats at once, signed in", plan(stack).with_headers(**headers)
        results = in_turn({name: partial(load, bench, chats, stack.process)})
    report.table(results, "Chats")
    report.at_most(f"p99 of {name}, to the model's time", 1.15, results[name].p99_ms / MODEL_MS)
    report.at_most("Memory of the whole stack under chats", 250, results[name].memory_mb, "MB")


def among_many_tools(bench: Bench, report: Report) -> None:
    """The CPU time of a signed-in turn, as the catalogue grows tenfold."""
    with ExitStack() as started:
        model = started.enter_context(bench.server(bench.helper, "model"))
        contestants = {}
        for tools in (MANY_TOOLS // 10, MANY_TOOLS):
            # The API's tools are only offered, so any address serves as its upstream.
            up = whole_stack(bench, model, "required", tools, **settings(model))
            stack, headers = started.enter_context(up)
            turns = replace(plan(stack), connections=FEW_CHATS).with_headers(**headers)
            contestants[f"{tools:,} tools"] = partial(load, bench, turns, stack.process)
        results = in_turn(contestants)
    report.table(results, "Chats")
    few, many = (figures.cpu_ms for figures in results.values())
    report.at_most("CPU time of a signed-in turn at 10,000 tools, to 1,000", 1.2, many / few)


def settings(model: Running) -> dict[str, str]:
    return {"LLM_PROVIDER": "openai", "LLM_MODEL": "mock", "LLM_BASE_URL": f"{model.url}/v1"}


def plan(stack: Running) -> Plan:
    def case(number: int) -> Case:
        # Only the last event has the whole answer, which ends in the tool's result.
        answer = json.dumps(f'word {{"result":{number + 1}}}')[1:]
        return Case(json.dumps({"message": str(number), "stream": True}), answer)

    cases = [case(number) for number in range(CHATS)]
    return Plan(f"{stack.url}/api/chat", cases, connections=CHATS, seconds=0)
