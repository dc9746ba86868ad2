"""Drives the Compose project that scripts/with-compose.sh has set up."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).parents[2]
PORTS = {
    "mcp-math": 9000,
    "mcp-utility": 9001,
    "mcp-users": 8090,
    "mcp-knowledge": 8001,
    "gateway": 8080,
    "backend": 8000,
}

T = TypeVar("T")


def run(*command: str | Path, **settings: str) -> str:
    done = subprocess.run(
        command,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def compose(*arguments: str, **settings: str) -> str:
    if os.environ.get("COMPOSE_PROJECT_NAME") != "toolyard-test":
        raise RuntimeError("These tests remove their project's volumes. Run `make test-compose`.")
    return run("docker", "compose", *arguments, **settings)


def eventually(what: str, attempt: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (outcome := attempt()):
        if time.monotonic() > deadline:
            raise AssertionError(f"after {seconds} s, still waiting for {what}")
        time.sleep(0.2)
    return outcome


def scale(replicas: dict[str, int], **settings: str) -> None:
    """Starts what is not running. A service that is not named gets one replica."""
    flags = [f"--scale={service}={count}" for service, count in replicas.items()]
    compose("up", "--detach", "--wait", "--no-build", *flags, TOOLYARD_SAMPLES="true", **settings)


def inspect(*services: str) -> list[Any]:
    ids = compose("ps", "--all", "--quiet", *services).split()
    return list(json.loads(run("docker", "inspect", *ids)))


def wait_until_healthy() -> None:
    def all_are() -> bool:
        states = [container["State"] for container in inspect()]
        return all(state["Health"]["Status"] == "healthy" for state in states if "Health" in state)

    eventually("every container to be healthy", all_are, 300)


@dataclass(frozen=True)
class Replica:
    """One container of a service. Its port is not published, so the edge's container asks it."""

    id: str
    service: str
    address: str
    edge: str

    def call(self, tool: str, **arguments: Any) -> Any:
        body = ["--header=Content-Type: application/json", f"--post-data={json.dumps(arguments)}"]
        return json.loads(self._fetch(f"/mcp/call/{tool}", *body))

    def metric(self, name: str) -> int:
        series = re.findall(
            rf"^toolyard_{name}(?:{{.*}})? (\d+)$", self._fetch("/metrics"), re.MULTILINE
        )
        return sum(map(int, series))

    def _fetch(self, path: str, *flags: str) -> str:
        wget = ["wget", "-q", "-T", "10", "-O", "-", f"--header=Host: {self.service}", *flags]
        url = f"http://{self.address}:{PORTS[self.service]}{path}"
        return run("docker", "exec", self.edge, *wget, url)


def replicas(service: str) -> list[Replica]:
    edge = compose("ps", "--quiet", "edge").strip()
    return [
        Replica(container["Id"], service, network["IPAddress"], edge)
        for container in inspect(service)
        for network in container["NetworkSettings"]["Networks"].values()
        if container["State"]["Running"]
    ]
