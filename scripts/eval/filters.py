"""Measures a search of some collections against a search of all, as rights narrow one.

A mock endpoint supplies random vectors, so the model's own time is left out.
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from product import Service, Toolyard, fresh_neo4j
from scale import PASSAGES_PER_DOCUMENT, Corpus, milliseconds, mock_embeddings

GATEWAY_PORT = 8080
PORT_OFFSET = 2500
SHARES = {"small": 0.01, "medium": 0.09, "large": 0.9}
QUERIES = 40
TOP_K = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolyard", type=Path, help="the binary")
    parser.add_argument("--neo4j", action="store_true", help="measure Neo4j in place of SQLite")
    parser.add_argument("--passages", type=int, default=20_000, help="at most 100,000")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        mock_embeddings(384) as url,
        ExitStack() as servers,
    ):
        store = servers.enter_context(fresh_neo4j()) if arguments.neo4j else {}
        toolyard = Toolyard(arguments.toolyard, store).with_settings(
            TOOLYARD_DATA_DIR=folder,
            TOOLYARD_EMBEDDING_URL=url,
            TOOLYARD_EMBEDDING_MODEL="random",
            TOOLYARD_RERANK_MODEL="none",
        )
        servers.enter_context(toolyard.up(PORT_OFFSET))
        gateway, corpus = Service(f"http://127.0.0.1:{GATEWAY_PORT + PORT_OFFSET}", 0), Corpus()
        fill(gateway, corpus, arguments.passages // PASSAGES_PER_DOCUMENT)
        compare(gateway, corpus)


def fill(gateway: Service, corpus: Corpus, documents: int) -> None:
    first = 0
    for name, share in SHARES.items():
        gateway.post("/collections", name=name)
        for number in range(first, first := first + round(share * documents)):
            gateway.call("add_document", collection=name, **corpus.document(number))


def compare(gateway: Service, corpus: Corpus) -> None:
    views: dict[str, list[str]] = {"all": []} | {name: [name] for name in SHARES}
    times: dict[str, list[float]] = {name: [] for name in views}
    for _ in range(2 * QUERIES):
        question = corpus.phrase(6)
        for name, collections in views.items():
            times[name].append(milliseconds(partial(search, gateway, question, collections)))
    # The first half warms up.
    medians = {name: statistics.median(taken[QUERIES:]) for name, taken in times.items()}
    print(f"A search of all passages takes {medians['all']:.0f} ms.")
    for name, share in SHARES.items():
        print(f"One of {share:.0%} of them takes {medians[name] / medians['all']:.2f} times that.")


def search(gateway: Service, question: str, collections: list[str]) -> None:
    arguments = {"question": question, "collections": collections, "top_k": TOP_K}
    passages = gateway.call("query_knowledge_base", **arguments)["passages"]
    strays = [it for it in passages if collections and it["collection"] not in collections]
    if len(passages) < TOP_K or strays:
        raise SystemExit(f"a search of {collections} was short, or left its collections")


if __name__ == "__main__":
    main()
