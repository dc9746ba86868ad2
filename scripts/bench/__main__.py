"""Measures Toolyard beside its peers, and prints the tables of docs/performance.md."""

import argparse
import tempfile
from pathlib import Path

import agents
import calls
import chats
import footprint
import knowledge
import million
import psutil
from programs import Bench
from report import Report

SUITES = {
    "direct": calls.direct,
    "gateway": calls.gateway,
    "context": agents.context,
    "scripts": agents.script_start,
    "chats": chats.streamed,
    "turns": chats.among_many_tools,
    "start": footprint.start,
    "ingest": knowledge.ingest,
    "sqlite": knowledge.sqlite,
    "neo4j": knowledge.neo4j,
    "million-sqlite": million.sqlite,
    "million-neo4j": million.neo4j,
    "soak": footprint.soak,
}
NEED_DATA = ("ingest", "sqlite", "neo4j")
MOST_STOLEN_PERCENT = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, help="the folder of an optimised build")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--data", type=Path, help="a folder with BEIR's scifact below it")
    parser.add_argument("--keep", type=Path, help="keep the embedded corpus here, for the next run")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")

    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        kept = arguments.keep or Path(scratch)
        bench = Bench(arguments.binaries.resolve(), Path(scratch), kept, arguments.data)
        for name in arguments.suites or SUITES:
            if name in NEED_DATA and not arguments.data:
                print(f"\n## {name}\n\nNot measured: it needs scifact, as in make bench DATA=path.")
                continue
            print(f"\n## {name}\n", flush=True)
            psutil.cpu_times_percent()
            SUITES[name](bench, report)
            if (stolen := psutil.cpu_times_percent().steal) > MOST_STOLEN_PERCENT:
                print(f"\nThe host took {stolen:.0f}% of the CPU time, so these figures are low.")
    report.print_targets()


if __name__ == "__main__":
    main()
