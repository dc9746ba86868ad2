"""Measures how well `query_knowledge_base` ranks documents, on SQLite and on Neo4j."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from urllib.error import HTTPError

from beir import LabelledSet, Scores, find_sets
from product import Service, Toolyard, fresh_neo4j

# The least that a release may score on the sets that the docs report.
FLOORS = {"scifact": Scores(0.72, 0), "2wiki": Scores(0, 0.93)}
LARGEST_GAP_BETWEEN_STORES = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolyard", type=Path, help="the binary")
    parser.add_argument("data", type=Path, help="a folder with sets in BEIR's layout below it")
    parser.add_argument("--sqlite-only", action="store_true", help="leave Neo4j out")
    parser.add_argument("--keep", type=Path, help="keep embedded corpora here, for the next run")
    arguments = parser.parse_args()
    if not (sets := find_sets(arguments.data)):
        if any(arguments.data.rglob("questions.jsonl")):
            return
        parser.error(f"there is no corpus.jsonl or questions.jsonl below {arguments.data}")

    print("nDCG@10 / recall@5\n\n| Set | Store | Without the graph | With it |\n|---|---|---|---|")
    problems = []
    with tempfile.TemporaryDirectory() as scratch:
        for labelled in sets:
            folder = (arguments.keep or Path(scratch)) / labelled.name
            sqlite = Toolyard(arguments.toolyard, {"TOOLYARD_DATA_DIR": str(folder)})
            add_corpus(sqlite, labelled)
            results = [report(sqlite, labelled, "SQLite")]
            if not arguments.sqlite_only:
                # Embedding is most of the cost, so the vectors are carried over.
                export = Path(scratch) / "export.jsonl"
                sqlite.run("export", export)
                with fresh_neo4j() as settings:
                    neo4j = sqlite.with_settings(**settings)
                    neo4j.run("import", export)
                    results.append(report(neo4j, labelled, "Neo4j"))
            problems += shortfalls(labelled.name, results)
    sys.exit("\n".join(problems) or None)


def add_corpus(toolyard: Toolyard, labelled: LabelledSet) -> None:
    def add(service: Service, document: dict[str, str]) -> None:
        title = document.get("title") or document["_id"]
        text = document["text"].strip() or title
        try:
            service.call("add_document", document_id=document["_id"], title=title, text=text)
        except HTTPError as error:
            if error.code != HTTPStatus.CONFLICT:
                raise SystemExit(f"{document['_id']}: {error.read().decode()}") from error

    print(f"embedding {labelled.name}", file=sys.stderr)
    with toolyard.serve("mcp-knowledge") as service, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda document: add(service, document), labelled.corpus()))


def report(toolyard: Toolyard, labelled: LabelledSet, store: str) -> Scores:
    without_graph = measure(toolyard.with_settings(TOOLYARD_IGNORE_LINKS="true"), labelled)
    with_graph = measure(toolyard, labelled)
    print(f"| {labelled.name} | {store} | {without_graph} | {with_graph} |", flush=True)
    return with_graph


def measure(toolyard: Toolyard, labelled: LabelledSet) -> Scores:
    with toolyard.serve("mcp-knowledge") as service:

        def search(question: str) -> list[str]:
            reply = service.call("query_knowledge_base", question=question, top_k=100)
            return [passage["document_id"] for passage in reply["passages"]]

        return labelled.score(search)


def shortfalls(name: str, results: list[Scores]) -> list[str]:
    problems = []
    for metric in ("ndcg_at_10", "recall_at_5"):
        values = [getattr(scores, metric) for scores in results]
        if min(values) < (floor := getattr(FLOORS.get(name, Scores(0, 0)), metric)):
            problems.append(f"{name}: {metric} is {min(values):.3f}, under its floor of {floor}")
        if (gap := max(values) - min(values)) > LARGEST_GAP_BETWEEN_STORES:
            problems.append(f"{name}: the stores differ by {gap:.3f} in {metric}")
    return problems


if __name__ == "__main__":
    main()
