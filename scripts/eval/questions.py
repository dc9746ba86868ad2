"""Runs `toolyard eval` on every questions.jsonl that has a corpus folder beside it."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from product import Toolyard

# The least that a release may score on the sets that the docs report.
FLOORS = {"team-questions": {"first": 0.53, "first_five": 0.74}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolyard", type=Path, help="the binary")
    parser.add_argument("data", type=Path, help="a folder with sets of questions below it")
    parser.add_argument("--port-offset", type=int, default=700, help="for the stack's ports")
    arguments = parser.parse_args()

    problems = []
    for file in sorted(arguments.data.rglob("questions.jsonl")):
        name, corpus = file.parent.name, file.parent / "corpus"
        if not corpus.is_dir():
            continue
        with stack(arguments.toolyard, arguments.port_offset) as toolyard:
            toolyard.output("ingest", str(corpus))
            report = json.loads(toolyard.output("eval", str(file), "--json"))
        print(f"\n| {name} | |\n|---|---|")
        for part in ("search", "chat"):
            for score, value in report[part].items():
                shown = "{count} of {of}".format(**value) if isinstance(value, dict) else value
                print(f"| {part}: {score.replace('_', ' ')} | {shown} |", flush=True)
        for score, floor in FLOORS.get(name, {}).items():
            if report["search"][score]["count"] < floor * report["search"][score]["of"]:
                problems.append(f"{name}: {score} is under its floor of {floor}")
    sys.exit("\n".join(problems) or None)


@contextmanager
def stack(binary: Path, offset: int) -> Iterator[Toolyard]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"TOOLYARD_DATA_DIR": folder, "TOOLYARD_PORT_OFFSET": str(offset)}
        toolyard = Toolyard(binary, settings)
        with toolyard.up(offset):
            yield toolyard


if __name__ == "__main__":
    main()
