"""Running Toolyard and Neo4j for a measurement, and calling tools over HTTP."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# What Toolyard needs from the caller's environment. The rest stays out, so that defaults are
# what is measured and no store of the caller's is written to.
INHERITED = ("HOME", "XDG_CACHE_HOME", "SSL_CERT_FILE", "HTTPS_PROXY", "TOOLYARD_MODEL_DIR")
BACKEND_PORT = 8000
START_SECONDS = 300

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Service:
    url: str
    pid: int
    credential: str | None = None

    def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        return self.post(f"/mcp/call/{tool}", **arguments)

    def post(self, path: str, /, **fields: object) -> dict[str, Any]:
        return self._send(path, json.dumps(fields).encode())

    def put(self, path: str, /, **fields: object) -> dict[str, Any]:
        return self._send(path, json.dumps(fields).encode(), "PUT")

    def get(self, path: str) -> dict[str, Any]:
        return self._send(path, None)

    def _send(self, path: str, body: bytes | None, method: str | None = None) -> dict[str, Any]:
        request = urllib.request.Request(
            self.url + path, body, {"Content-Type": "application/json"}, method=method
        )
        if self.credential:
            request.add_header("Authorization", f"Bearer {self.credential}")
        with _http.open(request) as reply:
            result: dict[str, Any] = json.loads(reply.read() or "{}")
        return result


@dataclass(frozen=True)
class Toolyard:
    binary: Path
    settings: dict[str, str]

    def with_settings(self, **settings: str) -> "Toolyard":
        return Toolyard(self.binary, self.settings | settings)

    def run(self, *arguments: str | Path) -> None:
        command = [self.binary, *arguments]
        subprocess.run(command, env=self.environment(), stdout=sys.stderr, check=True)

    def output(self, *arguments: str) -> str:
        command = [str(self.binary), *arguments]
        return subprocess.check_output(command, env=self.environment(), text=True).strip()

    @contextmanager
    def serve(self, service: str) -> Iterator[Service]:
        port = free_port()
        command = [str(self.binary), "serve", service, "--port", str(port)]
        environment = self.environment() | {"TOOLYARD_GRPC_PORT": "0"}
        with subprocess.Popen(command, env=environment) as process:
            try:
                url = f"http://127.0.0.1:{port}"
                wait_until_healthy(url, process)
                yield Service(url, process.pid)
            finally:
                process.terminate()

    @contextmanager
    def up(self, port_offset: int) -> Iterator[None]:
        command = [str(self.binary), "up", "--port-offset", str(port_offset)]
        with subprocess.Popen(command, env=self.environment(), stdout=sys.stderr) as process:
            try:
                wait_until_healthy(f"http://127.0.0.1:{BACKEND_PORT + port_offset}", process)
                yield
            finally:
                process.terminate()

    def environment(self) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        return inherited | {"RUST_LOG": "warn"} | self.settings


@contextmanager
def fresh_neo4j() -> Iterator[dict[str, str]]:
    """Yields the settings of an empty Neo4j, which lives until its script's input is closed."""
    script = Path(__file__).parents[1] / "with-neo4j.sh"
    hold = 'echo "$NEO4J_URI $NEO4J_USER $NEO4J_PASSWORD"; cat'
    with subprocess.Popen(
        [script, "sh", "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        values = process.stdout.readline().split() if process.stdout else []
        if not values:
            raise SystemExit("Neo4j did not start")
        yield dict(zip(("NEO4J_URI", "NEO4J_USER", "NEO4J_PASSWORD"), values, strict=True))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_healthy(url: str, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            _http.open(f"{url}/health", timeout=5).close()
        except OSError:
            time.sleep(0.1)
        else:
            return
    raise SystemExit(f"the service at {url} did not start")
