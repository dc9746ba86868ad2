"""A team on two replicas with sign-in required. The edge gives each request to the next replica."""

import re
import unittest
from collections.abc import Callable
from typing import Any

from client import Client, Refused
from stack import PORTS, compose, eventually, replicas, run, scale, wait_until_healthy
from website import website

REPLICAS = {"backend": 2, "gateway": 2, "mcp-knowledge": 2}


class Browser:
    """Holds a session's cookie, once it has opened an invitation."""

    def __init__(self) -> None:
        self._cookie = ""

    def open_invitation(self, link: str) -> None:
        with self.client("backend") as backend:
            reply = backend.open("/api/sign-in/invitation", {"invitation": link.split("/")[-1]})
        self._cookie = reply.headers["Set-Cookie"].split(";")[0]

    def send(self, path: str, body: Any = None) -> Any:
        with self.client("backend" if path.startswith("/api/") else "gateway") as client:
            return client.json(path, body)

    def call(self, tool: str, **arguments: Any) -> Any:
        return self.send(f"/mcp/call/{tool}", arguments)

    def status(self, path: str) -> int:
        try:
            self.send(path)
        except Refused as refusal:
            return int(str(refusal).split()[0])
        return 200

    def sign_out(self) -> None:
        """Keeps the cookie, as a thief would."""
        with self.client("backend") as backend:
            backend.open("/api/sign-out", {})

    def client(self, service: str) -> Client:
        client = Client(PORTS[service])
        client.headers |= {"Cookie": self._cookie, "Origin": f"http://127.0.0.1:{PORTS[service]}"}
        return client


def on_every_replica(what: str, holds: Callable[[], bool]) -> None:
    eventually(what, lambda: all(holds() for _ in range(4)), 30)


class Team(unittest.TestCase):
    admin = Browser()

    @classmethod
    def setUpClass(cls) -> None:
        scale(REPLICAS, TOOLYARD_AUTH="required")
        for path in ["/api/me", "/tools"]:
            on_every_replica("the edge to find the replicas", lambda: Browser().status(path) == 401)  # noqa: B023
        links = re.findall(r"first admin.* (http[^\s\"]+)", compose("logs", "gateway"))
        cls.admin.open_invitation(links[0])

    def invite(self, name: str, *groups: str) -> tuple[Browser, str]:
        person = self.admin.send("/people", {"name": name, "groups": groups})
        link = self.admin.send(f"/people/{person['id']}/invitations", {})["url"]
        browser = Browser()
        browser.open_invitation(link)
        return browser, link

    def synced(self, collection: str) -> Any:
        """The outcome of the sync that has been asked for."""

        def outcome() -> Any:
            sync = self.admin.send(f"/api/collections/{collection}")["sync"]
            return sync["state"] == "idle" and sync["last"]

        last = eventually("the sync to end", outcome)
        self.assertIsNone(last.get("error"), last)
        return last

    def test_a_sign_in_holds_on_every_replica_until_the_sign_out(self) -> None:
        member, link = self.invite("Member")
        for _ in range(4):
            self.assertEqual(member.send("/api/me")["person"], "member")
            self.assertIn(
                "Bob", member.send("/api/chat", {"message": "Read user with Id 2"})["response"]
            )
            self.assertEqual(member.status("/audit"), 403)
            with self.assertRaisesRegex(Refused, "has been used"):
                Browser().open_invitation(link)
        with Client(PORTS["mcp-users"]) as direct, self.assertRaisesRegex(Refused, "^401"):
            direct.call("list_users")

        member.sign_out()
        on_every_replica("the backend to refuse", lambda: member.status("/api/me") == 401)
        on_every_replica("the gateway to refuse", lambda: member.status("/tools") == 401)

    def test_a_sync_follows_a_site_for_the_readers_of_its_collection(self) -> None:
        reader, _ = self.invite("Reader", "office")
        outsider, _ = self.invite("Outsider")

        def found(browser: Browser) -> dict[str, str]:
            reply = browser.call("query_knowledge_base", question="Which day is bicycle repair on?")
            return {it["url"]: it["text"] for it in reply["passages"] if it["collection"] == "site"}

        with website() as site:
            page = f"{site.url}bicycles.html"
            kept = {"plants": "Water the ferns weekly.", "post": "Parcels wait at the desk."}
            site.publish(
                kept | {"bicycles": "Bicycle repair is on Monday.", "old": "A spare page."}
            )
            source = {"kind": "web", "url": site.url}
            self.admin.send(
                "/api/collections", {"name": "site", "readers": ["group:office"], "source": source}
            )
            self.assertEqual(self.synced("site")["created"], 5)
            on_every_replica("the page", lambda: "Monday" in found(reader).get(page, ""))

            site.publish(kept | {"bicycles": "Bicycle repair is on Friday."})
            self.admin.send("/api/collections/site/sync", {})
            last = self.synced("site")
        # The index is a page too, and has lost a link.
        self.assertEqual([last[count] for count in ("replaced", "unchanged", "removed")], [2, 2, 1])
        on_every_replica("the edit", lambda: "Friday" in found(reader).get(page, ""))
        self.assertEqual([found(outsider) for _ in range(4)], [{}] * 4)

    def test_a_paused_script_outlasts_its_replica_and_writes_once(self) -> None:
        author, _ = self.invite("Author", "watched")
        policy = {"tools": "{create_user,add_numbers}", "action": "approve", "groups": ["watched"]}
        self.admin.send("/policies", policy)
        on_every_replica(
            "the policy", lambda: "pending_approval" in author.call("add_numbers", a=1, b=2)
        )

        def copies() -> int:
            with self.admin.client("gateway") as gateway:
                return sum(user["name"] == "Copy of Bob" for user in gateway.every("users"))

        code = """
            const {name} = await tools.get_user({user_id: "2"});
            const copy = await tools.create_user({name: `Copy of ${name}`, email: "copy@example.com"});
            return copy.name;
        """
        approval = f"/approvals/{author.call('run_script', code=code)['pending_approval']['id']}"
        self.assertEqual(copies(), 0)
        run("docker", "restart", "--time=45", *(replica.id for replica in replicas("gateway")))
        wait_until_healthy()
        on_every_replica("the edge to find the gateway", lambda: author.status(approval) == 200)

        decided = author.send(approval, {"approve": True})
        self.assertEqual(
            (decided["status"], decided["result"]["result"]), ("succeeded", "Copy of Bob")
        )
        with self.assertRaisesRegex(Refused, "^409"):
            author.send(approval, {"approve": True})
        self.assertEqual(copies(), 1)
