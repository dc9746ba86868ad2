"""Measures how well the gateway's `list_tools` ranks tools.

A set of tools is one that has an openapi.json, whose operations its ids name as `GET /path`, or
one named in FLOORS, each of whose documents becomes an operation. A folder with an apis.json holds
searches over several APIs at once, whose documents are in the folder `openapi` beside it.
"""

import argparse
import hashlib
import json
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from beir import LabelledSet, Scores, find_sets
from product import START_SECONDS, Service, Toolyard

# The least nDCG@10 that a release may score on the sets that the docs report.
FLOORS = {"restbench-tmdb": 0.585, "toole": 0.698}
# The least share of searches over several APIs that have a right tool in the first five.
FIRST_FIVE_FLOOR = 0.75
SOURCE = "api"
LONGEST_NAME = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolyard", type=Path, help="the binary")
    parser.add_argument("data", type=Path, help="a folder with sets in BEIR's layout below it")
    arguments = parser.parse_args()

    print("\n| Tools | nDCG@10 / recall@5 |\n|---|---|")
    problems = []
    for labelled in find_sets(arguments.data):
        if labelled.name in FLOORS or (labelled.folder / "openapi.json").exists():
            scores = measure(arguments.toolyard, labelled)
            print(f"| {labelled.name} | {scores} |", flush=True)
            if scores.ndcg_at_10 < (floor := FLOORS.get(labelled.name, 0)):
                problems.append(f"{labelled.name}: nDCG@10 is under its floor of {floor}")
    for apis in sorted(arguments.data.rglob("apis.json")):
        share = measure_apis(arguments.toolyard, apis)
        print(f"\n{apis.parent.name}: a right tool in the first five for {share:.3f}", flush=True)
        if share < FIRST_FIVE_FLOOR:
            problems.append(f"{apis.parent.name}: under its floor of {FIRST_FIVE_FLOOR}")
    sys.exit("\n".join(problems) or None)


def measure_apis(binary: Path, apis: Path) -> float:
    lines = apis.with_name("queries.jsonl").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as folder:
        toolyard = Toolyard(binary, {"TOOLYARD_DATA_DIR": folder, "TOOLYARD_SERVICES": ","})
        with toolyard.serve("gateway") as gateway:
            for name, file in json.loads(apis.read_text(encoding="utf-8")).items():
                document = (apis.parents[1] / "openapi" / file).read_text(encoding="utf-8")
                gateway.post("/apis", name=name, spec=document, base_url=gateway.url)
            wait_until_embedded(gateway)

            def is_found(api: str, query: str, operations: list[str]) -> bool:
                reply = gateway.call("list_tools", query=f"{api}: {query}", limit=5)
                right = {f"{api}__{plain(operation)}" for operation in operations}
                return any(tool["name"] in right for tool in reply["tools"])

            return sum(is_found(**json.loads(line)) for line in lines) / len(lines)


def measure(binary: Path, labelled: LabelledSet) -> Scores:
    document, id_by_operation = describe(labelled)
    id_by_tool = {tool_name(operation, key): key for operation, key in id_by_operation.items()}
    with tempfile.TemporaryDirectory() as folder:
        # With no tool services, the set's tools are all that is ranked, as its labels assume.
        toolyard = Toolyard(binary, {"TOOLYARD_DATA_DIR": folder, "TOOLYARD_SERVICES": ","})
        with toolyard.serve("gateway") as gateway:
            gateway.post("/apis", name=SOURCE, spec=document, base_url=gateway.url)
            wait_until_embedded(gateway)

            def search(query: str) -> list[str]:
                reply = gateway.call("list_tools", query=query, limit=10)
                return [id_by_tool[tool["name"]] for tool in reply["tools"]]

            return labelled.score(search)


def describe(labelled: LabelledSet) -> tuple[dict[str, Any], dict[str, str]]:
    """The set as an OpenAPI document, and the corpus id of each operation id."""
    if (file := labelled.folder / "openapi.json").exists():
        document = json.loads(file.read_text(encoding="utf-8"))
        return document, {
            operation["operationId"]: f"{method.upper()} {path}"
            for path, item in document["paths"].items()
            for method, operation in item.items()
            if isinstance(operation, dict) and "operationId" in operation
        }
    tools = labelled.corpus()
    paths = {
        f"/{number}": {"post": {"operationId": tool["_id"], "description": tool["text"]}}
        for number, tool in enumerate(tools)
    }
    info = {"title": labelled.name, "version": "1"}
    ids = {tool["_id"]: tool["_id"] for tool in tools}
    return {"openapi": "3.1.0", "info": info, "paths": paths}, ids


def tool_name(operation_id: str, method_and_path: str) -> str:
    """The gateway's name for an operation whose id is unique."""
    name = f"{SOURCE}__{plain(operation_id)}"
    if len(name) <= LONGEST_NAME:
        return name
    ending = f"_{hashlib.sha256(method_and_path.encode()).hexdigest()[:8]}"
    return name[: LONGEST_NAME - len(ending)] + ending


def plain(operation_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "_", operation_id)


def wait_until_embedded(gateway: Service) -> None:
    deadline = time.monotonic() + START_SECONDS
    while gateway.call("list_tools", query="any")["ranking"] != "hybrid":
        if time.monotonic() > deadline:
            raise SystemExit("the tools were not embedded; the gateway's log has the cause")
        time.sleep(0.2)


if __name__ == "__main__":
    main()
