"""A real Gitea, seeded with a small team's repositories and issues."""

import base64
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from product import Service, free_port
from programs import Bench

OWNER = "team"
PEOPLE = ("dev1", "dev2", "dev3", "dev4")
# How many open issues each has.
REPOSITORIES = {"shop": 56, "billing": 31, "docs": 12, "deploy": 8, "mobile": 5, "status": 0}
STALE_IN_SHOP = (3, 9, 17, 28, 41, 50)
CONFIG = "timeout = 30\n" + "".join(f"option_{n} = {n}\n" for n in range(20))
COMPLAINT = "the cart fails to load after login when a coupon is used on a slow connection"
SETTINGS = """I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@contextmanager
def seeded(bench: Bench) -> Iterator[Service]:
    """Its API, as the owner of the repositories. Every start gives the same contents."""
    folder, port = Path(tempfile.mkdtemp(dir=bench.scratch)), free_port()
    (folder / "custom/conf").mkdir(parents=True)
    (folder / "custom/conf/app.ini").write_text(SETTINGS.format(port=port), encoding="utf-8")
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "GITEA_WORK_DIR": str(folder)}

    def user(*arguments: str) -> str:
        command = ["gitea", "admin", "user", *arguments]
        return subprocess.check_output(command, env=environment, text=True).split()[-1]

    with bench.start(["gitea", "web"], port, environment) as server:
        for name in (OWNER, *PEOPLE):
            account = ["--username", name, "--email", f"{name}@example.com", "--admin"]
            user("create", *account, "--random-password", "--must-change-password=false")
        token = user("generate-access-token", "--username", OWNER, "--scopes", "all", "--raw")
        api = Service(f"{server.url}/api/v1", server.process.pid, token)
        _seed(api)
        yield api


def _seed(api: Service) -> None:
    chance, words = random.Random(7), COMPLAINT.split()
    for name, issues in REPOSITORIES.items():
        api.post("/user/repos", name=name, auto_init=True, default_branch="main")
        path = f"/repos/{OWNER}/{name}"
        stale = api.post(f"{path}/labels", name="stale", color="#888888")["id"]
        for person in PEOPLE:
            api.put(f"{path}/collaborators/{person}", permission="write")
        for number in range(1, issues + 1):
            api.post(
                f"{path}/issues",
                title=" ".join(chance.choices(words, k=6)),
                body=" ".join(chance.choices(words, k=40)),
                assignees=chance.choices(PEOPLE, weights=(2, 5, 2, 1)),
                labels=[stale] if name == "shop" and number in STALE_IN_SHOP else [],
            )
    content = base64.b64encode(CONFIG.encode()).decode()
    api.post(f"/repos/{OWNER}/shop/contents/config.toml", content=content)
