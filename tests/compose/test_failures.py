"""Two replicas of each service under steady load, while containers come and go."""

import time
import unittest
from collections import Counter

import load
from client import Client
from load import READS, WRITES, Load, Work
from stack import (
    PORTS,
    ROOT,
    compose,
    eventually,
    inspect,
    replicas,
    run,
    scale,
    wait_until_healthy,
)

TOOL_SERVICES = [service for service in PORTS if service.startswith("mcp-")]
PAST_THE_GATEWAY = {
    "add directly": Work("mcp-math", load.add),
    "read user directly": Work("mcp-users", load.read_user),
}


def start_times() -> dict[str, str]:
    return {container["Id"]: container["State"]["StartedAt"] for container in inspect(*PORTS)}


class Failures(unittest.TestCase):
    def setUp(self) -> None:
        scale(dict.fromkeys(PORTS, 2))

    def test_restarting_each_replica_in_turn_fails_no_request(self) -> None:
        with Load(READS | WRITES | PAST_THE_GATEWAY) as steady:
            for wave in zip(*map(replicas, PORTS), strict=True):
                run("docker", "restart", "--time=45", *(replica.id for replica in wave))
                wait_until_healthy()
                steady.wait_for_successes()
        self.check_writes(steady)
        self.assertFalse(steady.failures())

    def test_replacing_every_replica_fails_no_request(self) -> None:
        old = start_times()
        with Load(READS | WRITES | PAST_THE_GATEWAY) as steady:
            run(ROOT / "scripts/roll.sh", TOOLYARD_SAMPLES="true")
            steady.wait_for_successes()
        self.check_writes(steady)
        self.assertFalse(steady.failures())
        self.assertEqual(len(start_times().keys() - old.keys()), len(old))

    def test_killing_a_replica_of_each_tool_service_fails_no_read(self) -> None:
        with Load(READS | WRITES) as steady:
            for wave in zip(*map(replicas, TOOL_SERVICES), strict=True):
                run("docker", "kill", "--signal=KILL", *(replica.id for replica in wave))
                steady.wait_for_successes()
                run("docker", "start", *(replica.id for replica in wave))
                wait_until_healthy()
                steady.wait_for_successes()
        self.check_writes(steady)
        self.assertEqual([each for each in steady.failures() if each[0] not in WRITES], [])

    def test_an_outage_of_neo4j_gives_clear_errors_and_passes(self) -> None:
        steady = self.outage("neo4j", "search", r"^503 .*(Neo4j|store).*unavailable")
        failed = {work for work, _ in steady.failures()}
        self.assertEqual(failed, {"search", "read document", "add document"})

    def test_an_outage_of_postgres_gives_clear_errors_and_passes(self) -> None:
        self.outage("postgres", "read user", r"^(503|The call to) .*database is unavailable")

    def outage(self, store: str, victim: str, clear_error: str) -> Load:
        started = start_times()
        with Load(READS | WRITES) as steady:
            compose("stop", store)
            eventually("an error", lambda: any(work == victim for work, _ in steady.failures()))
            with self.assertRaisesRegex(RuntimeError, r"mcp-\w+ +unhealthy"):
                compose("exec", "-T", "backend", "toolyard", "status")
            # Long enough for the edge to have seen that no replica is ready.
            time.sleep(8)
            run("docker", "start", inspect(store)[0]["Id"])
            wait_until_healthy()
            steady.wait_for_successes()
        self.check_writes(steady)
        for work, error in steady.failures():
            self.assertRegex(error, clear_error, work)
        self.assertEqual(start_times(), started)
        return steady

    def check_writes(self, steady: Load) -> None:
        with Client(PORTS["gateway"]) as gateway:
            stored = Counter(user["name"] for user in gateway.every("users"))
            stored.update(document["title"] for document in gateway.every("documents"))
        writes = [outcome for outcome in steady.outcomes if outcome.work in WRITES]
        acknowledged = [write.mark for write in writes if not write.error]
        lost = sum(stored[mark] == 0 for mark in acknowledged)
        doubled = sum(stored[write.mark] > 1 for write in writes)
        print(f"\n  {len(steady.outcomes)} requests, {steady.failures().total()} failed;", end=" ")
        print(f"{len(acknowledged)} writes acknowledged, {lost} lost, {doubled} applied twice")
        for (work, error), count in steady.failures().items():
            print(f"  {count} x {work}: {error}")
        self.assertEqual((lost, doubled), (0, 0))
