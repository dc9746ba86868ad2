use std::{net::TcpListener, process::Stdio};

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{Client, Reply, eventually};

/// A real Gitea with no accounts. Run its tests by `scripts/with-gitea.sh`.
pub(crate) struct Gitea {
    pub(crate) url: String,
    server: Child,
    folder: TempDir,
}

pub(crate) struct Account {
    pub(crate) token: String,
    /// Gitea's API, as this account.
    pub(crate) api: Client,
}

impl Gitea {
    pub(crate) const PASSWORD: &str = "a password for tests";

    pub(crate) async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        let config = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n\
             [security]\nINSTALL_LOCK = true\n\
             [cron.update_checker]\nENABLED = false\n[log]\nLEVEL = error\n"
        );
        std::fs::create_dir_all(folder.path().join("custom/conf")).unwrap();
        std::fs::write(folder.path().join("custom/conf/app.ini"), config).unwrap();
        let server = command(&folder).arg("web").stdout(Stdio::null()).spawn();
        let mut server = server.expect("run this by scripts/with-gitea.sh");
        let client = Client::new(url.clone());
        eventually("Gitea", async || {
            assert_eq!(server.try_wait().unwrap(), None, "Gitea ended");
            client.request(Method::GET, "/api/v1/version").send().await.is_ok()
        })
        .await;
        Self { url, server, folder }
    }

    pub(crate) async fn add_account(&self, name: &str) -> Account {
        let mut add = command(&self.folder);
        add.args(["admin", "user", "create", "--must-change-password=false", "--username", name]);
        add.args(["--password", Self::PASSWORD, "--email", &format!("{name}@example.com")]);
        let added = add.output().await.unwrap();
        assert!(added.status.success(), "{added:?}");
        let api = Client::new(format!("{}/api/v1", self.url));
        let request = api.request(Method::POST, &format!("/users/{name}/tokens"));
        let request = request.basic_auth(name, Some(Self::PASSWORD));
        let made = Reply::to(request.json(&json!({"name": "tests", "scopes": ["all"]}))).await.ok();
        let token = made["sha1"].as_str().unwrap().to_owned();
        Account { api: api.with_key(&token), token }
    }

    pub(crate) async fn stop(&mut self) {
        self.server.kill().await.unwrap();
    }
}

impl Account {
    /// Each change is a path and its new text, or `None` to delete it.
    pub(crate) async fn commit(&self, repository: &str, changes: &[(&str, Option<&str>)]) {
        let mut files = Vec::new();
        for (path, text) in changes {
            let encoded = path.replace('#', "%23");
            let old = self.api.get(&format!("/repos/{repository}/contents/{encoded}")).await.json;
            let operation = match (text, &old["sha"]) {
                (None, _) => "delete",
                (_, Value::Null) => "create",
                _ => "update",
            };
            let content = STANDARD.encode(text.unwrap_or_default());
            files.push(json!({"operation": operation, "path": path, "content": content, "sha": old["sha"]}));
        }
        self.api.post(&format!("/repos/{repository}/contents"), json!({"files": files})).await.ok();
    }
}

fn command(folder: &TempDir) -> Command {
    let mut command = Command::new("gitea");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder.path());
    command.env("GITEA_WORK_DIR", folder.path()).kill_on_drop(true);
    command
}
