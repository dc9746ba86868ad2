"""Records what a release stores and what it promises, for the tests of every later one.

python3 tests/releases/record.py PROGRAM FOLDER sqlite
scripts/with-postgres.sh env NEO4J_SAVE=FOLDER/data/neo4j.tar.gz scripts/with-neo4j.sh \\
    python3 tests/releases/record.py PROGRAM FOLDER servers
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

OFFSET = 2000
PORTS = {
    "backend": 8000,
    "mcp-knowledge": 8001,
    "gateway": 8080,
    "mcp-users": 8090,
    "mcp-math": 9000,
    "mcp-utility": 9001,
}
TEN_YEARS = "3650d"
SERVER_SETTINGS = ("DATABASE_URL", "NEO4J_URI", "NEO4J_USER", "NEO4J_PASSWORD")
DOCUMENTS = {
    "Harbour Guide": "# Moorings\n\nBoats tie up at pier 4. The Tide Table says when to leave.",
    "Tide Table": "# Spring tides\n\nHigh water is at 06:40. Überfahrt dauert 25 Minuten.",
}
SHOP = {
    "openapi": "3.0.3",
    "info": {"title": "Shop"},
    "servers": [{"url": "http://shop.test"}],
    "paths": {
        "/orders": {
            "get": {
                "operationId": "listOrders",
                "parameters": [
                    {"name": "page[size]", "in": "query", "schema": {"type": "integer"}}
                ],
            },
            "delete": {"operationId": "wipeOrders"},
        }
    },
}

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send(service: str, path: str, key: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    url = f"http://127.0.0.1:{PORTS[service] + OFFSET}{path}"
    with _http.open(urllib.request.Request(url, data, headers)) as reply:
        return json.load(reply)


class Release:
    def __init__(self, program: str, data: Path, settings: dict[str, str]) -> None:
        self.program = program
        self.environment = settings | {
            "HOME": os.environ["HOME"],
            "TOOLYARD_DATA_DIR": str(data),
            "TOOLYARD_PORT_OFFSET": str(OFFSET),
            "TOOLYARD_AUTH": "required",
            "TOOLYARD_APPROVAL_TIMEOUT": TEN_YEARS,
            "TOOLYARD_SECRET": "a secret for recorded data",
            "TOOLYARD_GATEWAY_KEY": "a key for recorded data",
        }

    def run(self, *arguments: str) -> str:
        return subprocess.check_output([self.program, *arguments], env=self.environment, text=True)

    @contextmanager
    def up(self) -> Iterator[str]:
        """Yields an admin's token."""
        with subprocess.Popen([self.program, "up"], env=self.environment) as process:
            try:
                token = self.run("token").strip()
                for _ in range(600):
                    try:
                        send("backend", "/health", token)
                        break
                    except OSError:
                        time.sleep(0.1)
                yield token
            finally:
                process.terminate()


def fill(token: str) -> dict[str, Any]:
    """Stores one of everything, and returns the reads that show it, with their answers."""
    fields = {"name": "recorded", "scopes": ["admin"], "expires_in": TEN_YEARS}
    key = send("gateway", "/keys", token, fields)["key"]

    def add(path: str, **fields: object) -> Any:
        return send("gateway", path, key, fields)

    for title, text in DOCUMENTS.items():
        name = title.lower().replace(" ", "-")
        add("/mcp/call/add_document", document_id=name, title=title, text=text, tags=["sea"])
    for number in "12":
        add("/mcp/call/create_user", user_id=number, name=f"User {number}", email="u@example.com")
    add("/apis", name="shop", spec=SHOP, headers={"X-Api-Key": "recorded-header-value"})
    add("/skills", name="sailing", description="Boats", prompt="Be brief.", tools=["get_document"])
    add("/agents", name="Skipper", description="Sails", skills=["sailing"])
    add("/policies", id="hold-deletes", tools="delete_user", action="approve")
    add("/policies", id="no-wipes", tools="shop__wipe*", action="deny")
    held = add("/mcp/call/delete_user", user_id="1")["pending_approval"]["id"]
    question = {"message": "When is high water?"}
    conversation = send("backend", "/api/chat", key, question)["conversation_id"]
    request = {"message": "Delete user 2", "conversation_id": conversation}
    waiting = send("backend", "/api/chat", key, request)["pending_approval"]["id"]

    lists = ["apis", "skills", "agents", "policies", "keys", "approvals", "audit?action=POST*"]
    reads: list[tuple[str, str, object]] = [("gateway", f"/{name}", None) for name in lists]
    reads += [
        ("backend", "/api/conversations", None),
        ("backend", f"/api/conversations/{conversation}", None),
        ("gateway", "/mcp/call/list_users", {}),
        ("gateway", "/mcp/call/list_documents", {}),
        ("gateway", "/mcp/call/get_document", {"document_id": "harbour-guide"}),
        ("gateway", "/mcp/call/get_document", {"document_id": "tide-table"}),
        ("backend", "/api/documents/harbour-guide?links=true", None),
    ]
    answers = [
        {"service": service, "path": path, "body": body, "answer": send(service, path, key, body)}
        for service, path, body in reads
    ]
    ids = {"key": key, "held": held, "waiting": waiting, "conversation": conversation}
    return ids | {"reads": answers}


def helps(release: Release, command: tuple[str, ...] = ()) -> dict[str, str]:
    text = release.run(*command, "--help")
    found = {" ".join(command): text}
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", text, re.MULTILINE)
    for name in re.findall(r"^  (\S+)", listed[1] if listed else "", re.MULTILINE):
        if name != "help":
            found |= helps(release, (*command, name))
    return found


def record_contracts(token: str, folder: Path) -> None:
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}}
    for service in PORTS:
        tools = send(service, "/mcp", token, listing)["result"]["tools"]
        write(folder / f"{service}-tools.json", tools, indent=None)
        write(folder / f"{service}-openapi.json", send(service, "/openapi.json", token), None)


def write(path: Path, value: object, indent: int | None = 1) -> None:
    path.write_text(json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(program: str, folder: Path, stores: str) -> None:
    on_servers = stores == "servers"
    settings = {name: os.environ[name] for name in SERVER_SETTINGS if on_servers}
    data, contracts = folder / "data", folder / "contracts"
    with tempfile.TemporaryDirectory() as scratch:
        release = Release(program, Path(scratch), settings)
        with release.up() as token:
            if not on_servers:
                record_contracts(token, contracts)
            write(data / f"{stores}.json", fill(token))
        if on_servers:
            dump = ["pg_dump", "--inserts", "--no-owner", settings["DATABASE_URL"]]
            lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
            # Lines with a backslash are for psql, and the tests send this to the server itself.
            statements = (line for line in lines if not line.startswith(("--", "\\", "\n")))
            (data / "postgres.sql").write_text("".join(statements))
            return
        with tarfile.open(data / "sqlite.tar.gz", "w:gz") as archive:
            archive.add(scratch, arcname=".", filter=anonymous)
        release.run("export", str(data / "export.jsonl"))
        write(contracts / "flags.json", helps(release))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
