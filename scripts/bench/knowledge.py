"""Adding documents and searching them, on scifact."""

import itertools
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import psutil
from beir import LabelledSet, find_sets
from documents import add_corpus
from measure import Figures, Plan, costing, in_turn, load, tool_calls
from product import Service, fresh_neo4j
from programs import Bench, exchange, neo4j_process, peer, wait_until_idle
from report import Report

INGESTED_DOCUMENTS = 200
CONCURRENT_SEARCHES = 4
# For each size in chunks, the most that a search may take, as a multiple of embedding its question.
SIZES = {10_000: 4, 100_000: 12}


def ingest(bench: Bench, report: Report) -> None:
    folder, export = bench.scratch / "abstracts", bench.scratch / "abstracts.jsonl"
    folder.mkdir()
    for it in _scifact(bench).corpus()[:INGESTED_DOCUMENTS]:
        (folder / f"{it['_id']}.md").write_text(
            f"# {it['title']}\n\n{it['text']}", encoding="utf-8"
        )
    _ingest(bench, folder, export)
    texts = [
        f"{document['title']}\n{chunk['section']}\n{chunk['text']}"
        for document in _documents(export)
        for chunk in document["chunks"]
    ]
    command = [*peer("onnx_model.py"), bench.model_dir]
    package = Path(str(distribution("onnxruntime").locate_file("onnxruntime")))
    library = next(package.glob("capi/libonnxruntime.so*"))
    engine = {"TOOLYARD_ONNXRUNTIME": str(library), "ORT_DISABLE_TELEMETRY": "1"}
    contestants = {
        "`toolyard ingest`": lambda: _ingest(bench, folder, export),
        "the same, with `TOOLYARD_ONNXRUNTIME`": lambda: _ingest(bench, folder, export, **engine),
        "onnxruntime, embedding only": lambda: costing(partial(exchange, command, texts)),
    }
    results = in_turn(contestants, rounds=3)
    report.table(results, "Chunks")
    built_in, loaded, other = (it.per_second for it in results.values())
    report.at_least("Ingest, to onnxruntime's embedding alone", 0.8, built_in / other)
    report.at_least("The same, with `TOOLYARD_ONNXRUNTIME`", 0.8, loaded / other)


def sqlite(bench: Bench, report: Report) -> None:
    questions = _scifact(bench).questions()
    embed = partial(exchange, [bench.helper, "embed", bench.model_dir], questions)
    contestants = {"Embedding the question alone": partial(costing, embed)}
    with ExitStack() as started:
        for size in SIZES:
            toolyard = bench.toolyard()
            toolyard.run("import", _resized(_export(bench), size, bench.scratch / "resized.jsonl"))
            service = started.enter_context(toolyard.serve("mcp-knowledge"))
            plan = replace(_searches(service, questions), connections=1)
            contestants[f"{size:,} chunks"] = partial(
                load, bench, plan, psutil.Process(service.pid)
            )
        results = in_turn(contestants)
    report.table(results, "Searches")
    alone, *searches = results.values()
    for (size, target), search in zip(SIZES.items(), searches, strict=True):
        work = f"p50 of a search of {size:,} chunks on SQLite, to embedding its question"
        report.at_most(work, target, search.p50_ms / alone.p50_ms)


def neo4j(bench: Bench, report: Report) -> None:
    scifact, export = _scifact(bench), _export(bench)
    questions = scifact.questions()
    with fresh_neo4j() as settings:
        database = neo4j_process()
        toolyard = bench.toolyard().with_settings(**settings)
        toolyard.run("import", export)

        def graphrag(**job: object) -> dict[str, Any]:
            return exchange([*peer("graphrag.py"), bench.model_dir], settings | job)

        found = graphrag(export=str(export), questions=questions)
        job = partial(graphrag, found=found, threads=CONCURRENT_SEARCHES, seconds=10)
        with toolyard.serve("mcp-knowledge") as service:
            processes = (psutil.Process(service.pid), database)
            # Until the service has read its index, Neo4j's own answer, and they rank differently.
            wait_until_idle(*processes)
            plan = replace(
                _searches(service, questions), connections=CONCURRENT_SEARCHES, seconds=10
            )
            results = in_turn(
                {
                    "`query_knowledge_base`": partial(load, bench, plan, *processes),
                    "`HybridRetriever`": partial(costing, job, database),
                }
            )
            recall = scifact.score(partial(_search, service)).recall_at_5
    report.table(results, "Searches")
    peer_recall = scifact.score(found.__getitem__).recall_at_5
    print(f"\nRecall@5: {recall:.3f} and {peer_recall:.3f}")
    own, other = results.values()
    report.at_least("Search on Neo4j, to neo4j-graphrag", 1.5, own.per_second / other.per_second)
    report.at_least("Its recall@5, to the peer's", 1, recall / peer_recall)


def _scifact(bench: Bench) -> LabelledSet:
    for labelled in find_sets(bench.data) if bench.data else []:
        if labelled.name == "scifact":
            return labelled
    raise SystemExit(f"there is no scifact/corpus.jsonl below {bench.data}")


def _ingest(bench: Bench, folder: Path, export: Path, **settings: str) -> Figures:
    """Adds the folder to an empty stack, and exports it."""
    toolyard = bench.toolyard(**settings)
    with bench.up(toolyard) as stack:
        wait_until_idle(stack.process)

        def upload() -> dict[str, Any]:
            began = time.perf_counter()
            toolyard.output("ingest", str(folder), "--url", stack.url)
            seconds = time.perf_counter() - began
            export.unlink(missing_ok=True)
            toolyard.output("export", str(export))
            chunks = [len(document["chunks"]) for document in _documents(export)]
            if len(chunks) != INGESTED_DOCUMENTS:
                raise SystemExit("some documents were not stored")
            return {"calls": sum(chunks), "seconds": seconds}

        return costing(upload, stack.process)


def _export(bench: Bench) -> Path:
    """All of scifact, embedded."""
    export = bench.kept / "scifact.jsonl"
    if not export.exists():
        bench.kept.mkdir(parents=True, exist_ok=True)
        toolyard = bench.toolyard()
        add_corpus(toolyard, _scifact(bench))
        toolyard.run("export", export)
    return export


def _documents(export: Path) -> Iterator[dict[str, Any]]:
    with export.open(encoding="utf-8") as lines:
        yield from (line["document"] for line in map(json.loads, lines) if "document" in line)


def _resized(export: Path, chunks: int, resized: Path) -> Path:
    """Repeats the documents, under new ids, until they have that many chunks."""
    with export.open(encoding="utf-8") as source, resized.open("w", encoding="utf-8") as file:
        file.write(source.readline())
        for count, document in enumerate(itertools.cycle(_documents(export)), start=1):
            print(json.dumps({"document": document | {"document_id": str(count)}}), file=file)
            if (chunks := chunks - len(document["chunks"])) <= 0:
                print(json.dumps({"end": {"documents": count}}), file=file)
                break
    return resized


def _search(service: Service, question: str) -> list[str]:
    passages = service.call("query_knowledge_base", question=question, rerank=False)["passages"]
    return [passage["document_id"] for passage in passages]


def _searches(service: Service, questions: list[str]) -> Plan:
    """Under load, each question must find first what it finds first at rest."""
    cases = [
        (
            {"question": it, "rerank": False},
            f'"passages":[{{"document_id":"{_search(service, it)[0]}"',
        )
        for it in questions
    ]
    return tool_calls(service.url, "query_knowledge_base", cases)
