"""A made-up corpus of any size, with the embeddings endpoint that goes with it.

Words follow Zipf's law. Vectors cluster as a model's do: passages around their document,
documents around a topic, and topics around a field.
"""

import base64
import json
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

MODEL, DIMENSION = "clustered", 384
FIELDS, TOPICS, VOCABULARY = 25, 1000, 100_000
PASSAGES_PER_DOCUMENT, WORDS_PER_PASSAGE = 20, 80
# The commonest words of a language are stop words, which no index holds.
STOP_WORDS = 20
QUESTIONS, WORDS_PER_QUESTION, TOP_K = 200, 6, 10
# One document in a hundred has the tag, and another is in the collection.
TAG, COLLECTION = "rare", "small"
# One passage in five begins with it.
COMMON_TITLE = "Users"


class Corpus:
    def __init__(self) -> None:
        self._random = np.random.default_rng(1)
        letters = self._random.choice(list("bcdfghklmnprtvz"), (VOCABULARY, 7))
        self._words = np.array(["".join(word) for word in letters], dtype=object)
        self._shares = np.cumsum(1 / (np.arange(VOCABULARY) + STOP_WORDS))
        fields = self._around(np.zeros((1, DIMENSION)), FIELDS, 1)
        self._topics = self._around(fields, TOPICS // FIELDS, 1)
        self.passages = 0
        # Each question is near a passage of one of the first documents, and has some of its words.
        self.questions: dict[str, Any] = {}
        self._best_scores = np.full((QUESTIONS, TOP_K), -1.0)
        self._best = np.zeros((QUESTIONS, TOP_K), dtype=int)

    def write_more(self, passages: int, export: Path) -> None:
        """Writes the next passages as `toolyard export` would."""
        first, count = self.passages // PASSAGES_PER_DOCUMENT, passages // PASSAGES_PER_DOCUMENT
        topics = self._topics[self._random.integers(TOPICS, size=count)]
        vectors = self._around(self._around(topics, 1, 0.8), PASSAGES_PER_DOCUMENT, 0.8)
        texts = [self.phrase(WORDS_PER_PASSAGE) for _ in vectors]
        if not self.questions:
            for at in self._random.choice(passages, QUESTIONS, replace=False):
                question = " ".join(texts[at].split()[:WORDS_PER_QUESTION])
                self.questions[question] = self._around(vectors[at : at + 1], 1, 1)[0]
        self._note_nearest(vectors)
        size = PASSAGES_PER_DOCUMENT
        parts = (slice(at * size, (at + 1) * size) for at in range(count))
        documents = (self._document(n, texts[it], vectors[it]) for n, it in enumerate(parts, first))
        _write(documents, export)
        self.passages += passages

    def write_anew(self, number: int, export: Path) -> None:
        """Writes another version of one document."""
        vectors = self._around(self._topics[:1], PASSAGES_PER_DOCUMENT, 1)
        document = self._document(
            number, [self.phrase(WORDS_PER_PASSAGE) for _ in vectors], vectors
        )
        _write([document | {"fingerprint": "anew"}], export)

    def phrase(self, words: int) -> str:
        ranks = np.searchsorted(self._shares, self._random.random(words) * self._shares[-1])
        return " ".join(self._words[ranks])

    def nearest(self) -> dict[str, set[str]]:
        """For each question, the sections of the passages that an exhaustive search finds."""
        return {
            question: {str(number) for number in numbers}
            for question, numbers in zip(self.questions, self._best, strict=True)
        }

    def vector(self, text: str) -> Any:
        return self.questions.get(text, self._topics[zlib.crc32(text.encode()) % TOPICS])

    def _around(self, centres: Any, each: int, spread: float) -> Any:
        noise = self._random.standard_normal((len(centres) * each, DIMENSION), dtype=np.float32)
        vectors = np.repeat(centres, each, axis=0) + noise * (spread / DIMENSION**0.5)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f4")

    def _note_nearest(self, vectors: Any) -> None:
        numbers = np.tile(self.passages + np.arange(len(vectors)), (QUESTIONS, 1))
        scores = np.hstack([self._best_scores, np.array([*self.questions.values()]) @ vectors.T])
        kept = np.argpartition(-scores, TOP_K, axis=1)[:, :TOP_K]
        self._best_scores = np.take_along_axis(scores, kept, axis=1)
        self._best = np.take_along_axis(np.hstack([self._best, numbers]), kept, axis=1)

    def _document(self, number: int, texts: list[str], vectors: Any) -> dict[str, object]:
        chunks: list[dict[str, object]] = [
            {
                "section": str(number * PASSAGES_PER_DOCUMENT + at),
                "page": None,
                "text": text if at % 5 else f"{COMMON_TITLE} {text}",
                "links": [],
                "vector": base64.b64encode(vector.tobytes()).decode(),
            }
            for at, (text, vector) in enumerate(zip(texts, vectors, strict=True))
        ]
        return {
            "document_id": str(number),
            "collection": COLLECTION if number % 100 == 50 else "default",
            "title": self.phrase(3).title(),
            "tags": [] if number % 100 else [TAG],
            "fingerprint": str(number),
            "text": "\n\n".join(texts),
            "chunks": chunks,
        }


def _write(documents: Iterable[dict[str, object]], export: Path) -> None:
    with export.open("w", encoding="utf-8") as file:
        header = {"version": 2, "model": MODEL, "dimension": DIMENSION}
        print(json.dumps({"toolyard_knowledge": header}), file=file)
        collection = {"name": COLLECTION, "description": "", "readers": [], "writers": []}
        print(json.dumps({"collection": collection}), file=file)
        count = 0
        for document in documents:
            print(json.dumps({"document": document}), file=file)
            count += 1
        print(json.dumps({"end": {"documents": count}}), file=file)


@contextmanager
def embeddings(corpus: Corpus) -> Iterator[dict[str, str]]:
    """Yields the settings of an endpoint in OpenAI's format."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            vectors = (corpus.vector(text).tolist() for text in texts)
            data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"TOOLYARD_EMBEDDING_URL": url, "TOOLYARD_EMBEDDING_MODEL": MODEL}
        server.shutdown()
