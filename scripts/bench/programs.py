"""Starting Toolyard and its peers, each with a cleared environment and ports of its own."""

import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from product import Service, Toolyard, free_port

PEERS = Path(__file__).parent / "peers"
BACKEND, GATEWAY, KNOWLEDGE = 8000, 8080, 8001
STACK_PORTS = (BACKEND, GATEWAY, KNOWLEDGE, 8090, 9000, 9001)
GRPC_DISTANCE = 10_000
START_SECONDS = 120


@dataclass(frozen=True)
class Running:
    process: psutil.Process
    port: int
    # For `toolyard up`, what was added to each usual port.
    offset: int = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def service(self, usual_port: int) -> Service:
        return Service(f"http://127.0.0.1:{usual_port + self.offset}", self.process.pid)


@dataclass(frozen=True)
class Bench:
    binaries: Path
    scratch: Path
    kept: Path
    data: Path | None

    @property
    def model_dir(self) -> str:
        return os.environ["TOOLYARD_MODEL_DIR"]

    def toolyard(self, **settings: str) -> Toolyard:
        folder = tempfile.mkdtemp(dir=self.scratch)
        return Toolyard(self.binaries / "toolyard", {"TOOLYARD_DATA_DIR": folder} | settings)

    @contextmanager
    def up(self, toolyard: Toolyard, *flags: str) -> Iterator[Running]:
        offset = _free_offset()
        command = [str(toolyard.binary), "up", "--port-offset", str(offset), *flags]
        with self.start(command, BACKEND + offset, toolyard.environment()) as running:
            stack = Running(running.process, running.port, offset)
            for port in STACK_PORTS:
                while stack.service(port).get("/health")["status"] != "healthy":
                    time.sleep(0.005)
            yield stack

    @contextmanager
    def server(self, *command: str | Path, **settings: str) -> Iterator[Running]:
        """Runs a program whose last argument is its port."""
        port = free_port()
        with self.start([*command, str(port)], port, settings) as running:
            yield running

    @contextmanager
    def start(
        self, command: Sequence[str | Path], port: int, environment: dict[str, str]
    ) -> Iterator[Running]:
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
        ):
            try:
                if not _listens(port, process):
                    log.seek(0)
                    raise SystemExit(f"{command[0]} did not start: {log.read()}")
                yield Running(psutil.Process(process.pid), port)
            finally:
                process.terminate()

    @property
    def helper(self) -> Path:
        return self.binaries / "toolyard-bench"


def wait_until_idle(*processes: psutil.Process) -> None:
    """Work left from setting up, such as embedding new tools, must not count against a call."""
    while any(process.cpu_percent(interval=0.5) > 5 for process in processes):
        pass


def neo4j_process() -> psutil.Process:
    """The one that `fresh_neo4j` has started."""
    children = psutil.Process().children(recursive=True)
    return next(child for child in children if child.name() == "java")


def peer(script: str) -> list[str]:
    return [sys.executable, "-B", str(PEERS / script)]


def exchange(command: Sequence[str | Path], given: object) -> dict[str, Any]:
    """Runs a program that reads JSON and writes JSON."""
    sent = json.dumps(given).encode()
    done = subprocess.run(command, input=sent, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def _listens(port: int, process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return True
        time.sleep(0.005)
    return False


def _free_offset() -> int:
    while True:
        offset = random.randrange(2000, 8000)
        try:
            with ExitStack() as held:
                for port in (*STACK_PORTS, *(port + GRPC_DISTANCE for port in STACK_PORTS)):
                    held.enter_context(socket.create_server(("127.0.0.1", port + offset)))
        except OSError:
            continue
        return offset
