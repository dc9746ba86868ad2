"""Tool calls: straight to a service, and through the gateway."""

import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from string import Template

from measure import STATELESS, WITH_SESSIONS, Case, Plan, in_turn, load, tool_calls
from product import free_port
from programs import GATEWAY, PEERS, Bench, Running, peer, wait_until_idle
from report import Report

SUMS = [({"a": a, "b": 0.5}, f'"structuredContent":{{"result":{a + 0.5}}}') for a in range(100)]
PETS = [({"id": f"p{n}"}, f'"structuredContent":{{"id":"p{n}","name":"Rex"') for n in range(100)]
MANY_TOOLS = 10_000


def direct(bench: Bench, report: Report) -> None:
    with (
        _math_alone(bench) as math,
        bench.server(bench.helper, "bare-rmcp") as bare,
        bench.server(*peer("fastmcp_tool.py")) as fastmcp,
    ):
        servers = {"mcp-math": math, "bare rmcp": bare, "FastMCP": fastmcp}
        results = in_turn(
            {
                f"{name}, {revision}": partial(
                    load,
                    bench,
                    tool_calls(server.url, "add_numbers", SUMS, revision),
                    server.process,
                )
                for revision in (STATELESS, WITH_SESSIONS)
                for name, server in servers.items()
            }
        )
    report.table(results)
    for revision in (STATELESS, WITH_SESSIONS):
        own = results[f"mcp-math, {revision}"]
        for name, target in (("bare rmcp", 0.8), ("FastMCP", 30)):
            ratio = own.per_second / results[f"{name}, {revision}"].per_second
            report.at_least(f"`add_numbers` at {revision}, to {name}", target, ratio)
        cheaper = results[f"FastMCP, {revision}"].cpu_ms / own.cpu_ms
        report.ratio(f"CPU for each call of FastMCP, to `add_numbers` at {revision}", cheaper)
    report.at_most("Memory of mcp-math under load", 25, own.memory_mb, "MB")


def gateway(bench: Bench, report: Report) -> None:
    with ExitStack() as started:
        upstream = started.enter_context(nginx(bench, "upstream"))
        proxy = started.enter_context(nginx(bench, "proxy", upstream=str(upstream.port)))
        fastmcp = started.enter_context(bench.server(*peer("fastmcp_proxy.py"), upstream.url))
        math = started.enter_context(_math_alone(bench))
        relayed = Plan(f"{proxy.url}/pets/p1", [Case("", '{"id":"p1","name":"Rex"')])
        plans = {
            "nginx `proxy_pass`": (relayed, proxy),
            "FastMCP's OpenAPI proxy": (tool_calls(fastmcp.url, "getPet", PETS), fastmcp),
            "`add_numbers` on mcp-math": (tool_calls(math.url, "add_numbers", SUMS), math),
        }
        variants = {
            "": ("none", 0),
            ", signed in": ("required", 0),
            ", 10,000 tools": ("none", MANY_TOOLS),
        }
        for variant, (auth, more_tools) in variants.items():
            stack, headers = started.enter_context(whole_stack(bench, upstream, auth, more_tools))
            for kind, plan in executions(stack).items():
                plans[kind + variant] = (plan.with_headers(**headers), stack)
        results = in_turn(
            {name: partial(load, bench, plan, it.process) for name, (plan, it) in plans.items()}
        )
    report.table(results)

    def ratio(own: str, other: str) -> float:
        return results[own].per_second / results[other].per_second

    rest, grpc = "`execute` of a REST tool", "`execute` of `add_numbers`"
    signed_in, fastmcps = f"{rest}, signed in", "FastMCP's OpenAPI proxy"
    report.at_least(f"{rest}, to FastMCP's proxy", 30, ratio(rest, fastmcps))
    for own in (rest, signed_in):
        cheaper = results[fastmcps].cpu_ms / results[own].cpu_ms
        report.ratio(f"CPU for each call of FastMCP's proxy, to {own}", cheaper)
    to_nginx = ratio(signed_in, "nginx `proxy_pass`")
    report.at_least(f"{signed_in} and audited, to nginx `proxy_pass`", 0.4, to_nginx)
    report.at_most("Memory of the whole stack under calls", 250, results[signed_in].memory_mb, "MB")
    report.at_least(f"{grpc}, to the direct call", 0.25, ratio(grpc, "`add_numbers` on mcp-math"))
    for variant in filter(None, variants):
        for kind in (rest, grpc):
            report.at_least(f"{kind}{variant}, to without", 0.9, ratio(kind + variant, kind))


def executions(stack: Running) -> dict[str, Plan]:
    def plan(tool: str, cases: list[tuple[object, str]]) -> Plan:
        wrapped = [({"name": tool, "params": params}, expected) for params, expected in cases]
        return tool_calls(stack.service(GATEWAY).url, "execute", wrapped)

    return {
        "`execute` of a REST tool": plan("pets__getPet", [*PETS]),
        "`execute` of `add_numbers`": plan("add_numbers", [*SUMS]),
    }


def pets_api(upstream: Running, copies: int = 0) -> dict[str, object]:
    """The body that registers the upstream; with `copies`, that many of its one operation."""
    spec = json.loads((PEERS / "pets.json").read_text(encoding="utf-8"))
    if copies:
        operation = spec["paths"]["/pets/{id}"]["get"]
        spec["paths"] = {
            f"/kind{n}/{{id}}": {"get": operation | {"operationId": f"getKind{n}"}}
            for n in range(copies)
        }
    return {"name": "kinds" if copies else "pets", "spec": spec, "base_url": upstream.url}


@contextmanager
def nginx(bench: Bench, role: str, **values: str) -> Iterator[Running]:
    if not (program := shutil.which("nginx")):
        raise SystemExit("nginx is needed")
    port, file = free_port(), bench.scratch / f"{role}.conf"
    template = Template((PEERS / f"nginx-{role}.conf").read_text(encoding="utf-8"))
    file.write_text(template.safe_substitute(values, port=port), encoding="utf-8")
    command = [program, "-p", str(bench.scratch), "-e", "stderr", "-c", str(file)]
    with bench.start(command, port, {}) as running:
        yield running


@contextmanager
def whole_stack(
    bench: Bench, upstream: Running | None, auth: str, more_tools: int, **settings: str
) -> Iterator[tuple[Running, dict[str, str]]]:
    """A whole stack that knows the upstream, if any, and the headers that a person needs."""
    toolyard = bench.toolyard(TOOLYARD_AUTH=auth, **settings)
    with bench.up(toolyard) as stack:
        admin, headers = stack.service(GATEWAY), {}
        if auth == "required":
            admin = replace(admin, credential=toolyard.output("token"))
            person = admin.post("/people", name="Bench")["id"]
            key = admin.post("/keys", name="bench", person=person, scopes=["read"])["key"]
            headers["authorization"] = f"Bearer {key}"
        if upstream:
            admin.post("/apis", **pets_api(upstream))
            if more_tools and admin.post("/apis", **pets_api(upstream, more_tools))["skipped"]:
                raise SystemExit("some of the tools were not registered")
        wait_until_idle(stack.process)
        yield stack, headers
        if admin.get("/audit?action=gap")["total"]:
            raise SystemExit("the audit trail did not keep up")


def _math_alone(bench: Bench) -> AbstractContextManager[Running]:
    toolyard = bench.toolyard(TOOLYARD_GRPC_PORT="0")
    return bench.server(toolyard.binary, "serve", "mcp-math", "--port", **toolyard.environment())
