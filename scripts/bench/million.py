"""Searching a made-up knowledge base as it grows to a million passages."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, median

import psutil
from made_up import COLLECTION, COMMON_TITLE, PASSAGES_PER_DOCUMENT, TAG, TOP_K, Corpus, embeddings
from measure import Figures, Plan, in_turn, load, tool_calls
from product import Service, Toolyard, fresh_neo4j
from programs import Bench, neo4j_process, wait_until_idle
from report import Report, rounded

TITLED, SMALL, LARGE = 50_000, 100_000, 1_000_000
PASSAGES_PER_IMPORT = 50_000
SINGLE_CALLS = 40
FILTERS: dict[str, dict[str, list[str]]] = {
    "a tag that 1% have": {"tags": [TAG]},
    "a collection of 1%": {"collections": [COLLECTION]},
}


def sqlite(bench: Bench, report: Report) -> None:
    _measure(bench, report, "SQLite", {})


def neo4j(bench: Bench, report: Report) -> None:
    with fresh_neo4j() as settings:
        _measure(bench, report, "Neo4j", settings, neo4j_process())


def _measure(
    bench: Bench, report: Report, store: str, settings: dict[str, str], *servers: psutil.Process
) -> None:
    corpus = Corpus()
    with embeddings(corpus) as endpoint:
        toolyard = bench.toolyard(TOOLYARD_RERANK_MODEL="none", **settings, **endpoint)
        grown = partial(_grown, bench, toolyard, servers, corpus)
        with grown(TITLED) as service:
            titles = _common_title_to_rare(bench, service, corpus)
        with grown(SMALL) as service:
            small = in_turn({f"{SMALL:,} passages": _under_load(bench, service, corpus)})
        with grown(LARGE) as service:
            large = in_turn(
                {f"{LARGE:,} passages": _under_load(bench, service, corpus)}
                | {
                    f"the same, within {name}": _under_load(bench, service, corpus, **options)
                    for name, options in FILTERS.items()
                }
            )
            recall, peak = _recall(service, corpus), _peak_mb(service)
            elsewhere = _after_an_import_to_without(bench, toolyard, service, corpus)
            replaced = _after_a_replace_to_without(bench, service, corpus)
        # On Neo4j no graph is saved, so every start is like the first.
        if not servers:
            with grown(LARGE):
                pass
    print()
    report.table(small | large, "Searches")
    before, whole, *filtered = (it.p50_ms for it in (small | large).values())
    work = f"Search of {LARGE:,} passages on {store}"
    report.at_most(f"{work}, to {SMALL:,}", 2, whole / before)
    report.at_least("Its recall, to an exhaustive search", 0.95, recall)
    report.at_most("The service's peak memory", 1500, peak, "MB")
    for name, p50_ms in zip(FILTERS, filtered, strict=True):
        report.at_most(f"The same search within {name}, to without", 1.5, p50_ms / whole)
    report.at_most("The same search straight after a replace, to without", 1.5, replaced)
    report.at_most("The same, if another process made the replace", 1.5, elsewhere)
    work = f'Adding a document titled "{COMMON_TITLE}" at {TITLED:,} passages on {store}'
    report.at_most(f"{work}, to a rare title", 3, titles)


@contextmanager
def _grown(
    bench: Bench, toolyard: Toolyard, servers: Sequence[psutil.Process], corpus: Corpus, size: int
) -> Iterator[Service]:
    """Imports up to `size` passages, starts the service, and waits until its index is whole."""
    export, importing = bench.scratch / "made-up.jsonl", 0.0
    while corpus.passages < size:
        corpus.write_more(min(PASSAGES_PER_IMPORT, size - corpus.passages), export)
        importing += _seconds(partial(toolyard.run, "import", export))
    began = time.perf_counter()
    with toolyard.serve("mcp-knowledge") as service:
        wait_until_idle(psutil.Process(service.pid), *servers)
        starting = rounded(time.perf_counter() - began)
        steps = f"importing took {rounded(importing)} s, and " if importing else "started again, "
        print(f"At {size:,} passages, {steps}the index was whole after {starting} s.", flush=True)
        yield service


def _searches(service: Service, corpus: Corpus, **options: list[str]) -> Plan:
    """Under load, each question must find first what it finds first at rest."""
    cases = []
    for question in corpus.questions:
        arguments = {"question": question, "rerank": False} | options
        best = service.call("query_knowledge_base", **arguments)["passages"][0]
        cases.append((arguments, f'"passages":[{{"document_id":"{best["document_id"]}"'))
    return replace(tool_calls(service.url, "query_knowledge_base", cases), connections=1)


def _under_load(
    bench: Bench, service: Service, corpus: Corpus, **options: list[str]
) -> Callable[[], Figures]:
    return partial(load, bench, _searches(service, corpus, **options), psutil.Process(service.pid))


def _recall(service: Service, corpus: Corpus) -> float:
    def share_found(question: str, nearest: set[str]) -> float:
        found = service.call("search_similar_content", text=question, top_k=TOP_K)["passages"]
        return len(nearest & {passage["section"] for passage in found}) / TOP_K

    return mean(share_found(*case) for case in corpus.nearest().items())


def _after_a_replace_to_without(bench: Bench, service: Service, corpus: Corpus) -> float:
    """The service deletes a document, and adds another under its id."""
    plan, after, without = _searches(service, corpus), [], []
    for number in range(SINGLE_CALLS):
        document_id = str(2 * SMALL // PASSAGES_PER_DOCUMENT + number)
        sections = (f"# {at}\n{corpus.phrase(80)}" for at in range(PASSAGES_PER_DOCUMENT))
        text, title = "\n".join(sections), corpus.phrase(3)
        service.call("delete_document", document_id=document_id)
        service.call("add_document", document_id=document_id, title=title, text=text)
        after.append(_once(bench, plan, number))
        without.append(_once(bench, plan, SINGLE_CALLS + number))
    return median(after) / median(without)


def _after_an_import_to_without(
    bench: Bench, toolyard: Toolyard, service: Service, corpus: Corpus
) -> float:
    """Another process replaces a document. Importing it once more changes nothing."""
    plan, export = _searches(service, corpus), bench.scratch / "anew.jsonl"

    def search_after_import(case: int) -> float:
        toolyard.output("import", str(export))
        return _once(bench, plan, case)

    after, without = [], []
    for number in range(SINGLE_CALLS):
        corpus.write_anew(SMALL // PASSAGES_PER_DOCUMENT + number, export)
        after.append(search_after_import(number))
        without.append(search_after_import(number))
    return median(after) / median(without)


def _common_title_to_rare(bench: Bench, service: Service, corpus: Corpus) -> float:
    def add(title: str) -> float:
        document = {"document_id": "new", "title": title, "text": corpus.phrase(80)}
        taken = _once(bench, tool_calls(service.url, "add_document", [(document, '"chunks":')]), 0)
        service.call("delete_document", document_id="new")
        return taken

    common, rare = zip(
        *((add(COMMON_TITLE), add("Quokkas")) for _ in range(SINGLE_CALLS)), strict=True
    )
    return float(median(common) / median(rare))


def _once(bench: Bench, plan: Plan, case: int) -> float:
    return load(bench, replace(plan, cases=[plan.cases[case]], connections=1, seconds=0)).p50_ms


def _peak_mb(service: Service) -> float:
    status = Path(f"/proc/{service.pid}/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def _seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
