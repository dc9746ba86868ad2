"""A web site for the stack to sync, served from this machine on the stack's own network."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from stack import inspect


@dataclass(frozen=True)
class Website:
    url: str
    folder: Path

    def publish(self, pages: dict[str, str]) -> None:
        """Makes the site these pages, each with its text, and an index that links to them."""
        for file in self.folder.iterdir():
            file.unlink()
        links = "".join(f'<a href="{name}.html">{name}</a> ' for name in pages)
        for name, text in (pages | {"index": links}).items():
            html = f"<!doctype html><title>{name}</title><p>{text}</p>"
            (self.folder / f"{name}.html").write_text(html)


class Files(SimpleHTTPRequestHandler):
    def send_header(self, keyword: str, value: str) -> None:
        # It counts whole seconds, so a quick edit would not show.
        if keyword != "Last-Modified":
            super().send_header(keyword, value)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def website() -> Iterator[Website]:
    [network] = inspect("edge")[0]["NetworkSettings"]["Networks"].values()
    address = network["Gateway"]
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer((address, 0), partial(Files, directory=folder)) as server,
    ):
        Thread(target=server.serve_forever).start()
        try:
            yield Website(f"http://{address}:{server.server_port}/", Path(folder))
        finally:
            server.shutdown()
