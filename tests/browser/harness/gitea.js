// A real Gitea, on a port and data of its own. `scripts/with-gitea.sh` puts it on the path.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";

export const PASSWORD = "a password for tests";

export async function startGitea() {
  const [folder, port] = [await mkdtemp(join(tmpdir(), "gitea-")), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  await mkdir(join(folder, "custom/conf"), { recursive: true });
  await writeFile(join(folder, "custom/conf/app.ini"), config(url, port));
  const env = { PATH: process.env.PATH, HOME: folder, GITEA_WORK_DIR: folder };
  const program = spawn("gitea", ["web"], { env, stdio: "ignore" });
  const ended = once(program, "exit");
  await once(program, "spawn");
  after(async () => {
    program.kill("SIGKILL");
    await ended;
    await rm(folder, { recursive: true, force: true });
  });
  while (!(await fetch(`${url}/api/v1/version`).catch(() => null))) {
    if (program.exitCode !== null) throw new Error("Gitea ended.");
    await setTimeout(100);
  }

  /** Returns a function that requests Gitea's API as the new account. */
  function addAccount(name) {
    const account = ["--username", name, "--password", PASSWORD, "--email", `${name}@example.com`];
    execFileSync("gitea", ["admin", "user", "create", "--must-change-password=false", ...account], {
      env,
    });
    const authorization = `Basic ${btoa(`${name}:${PASSWORD}`)}`;
    return async (path, body, method = body ? "POST" : "GET") => {
      const headers = { authorization, "content-type": "application/json" };
      const reply = await fetch(`${url}/api/v1${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      const text = await reply.text();
      if (!reply.ok) throw new Error(`${method} ${path}: ${text}`);
      return text && JSON.parse(text);
    };
  }
  return { url, addAccount };
}

function config(url, port) {
  return `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`;
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
