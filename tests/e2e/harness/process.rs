use std::{
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use super::{Client, PATIENCE, eventually};

/// A program that is about to run.
pub(crate) struct Launch(pub(crate) Command);

/// A running program. Dropping it is `kill -9`, and shows its log if the test is failing.
pub(crate) struct Process {
    child: Child,
    log: NamedTempFile,
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Launch {
    pub(super) fn new(
        wrapper: &[String],
        program: &str,
        args: &[&str],
        folder: &Path,
        settings: &[(String, String)],
    ) -> Self {
        let mut words = wrapper.iter().map(PathBuf::from).chain([Self::path_of(program)]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.args(args).current_dir(folder).env_clear().envs(settings.iter().cloned());
        command.kill_on_drop(true);
        Self(command)
    }

    pub(crate) fn path_of(program: &str) -> PathBuf {
        let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(program);
        assert!(path.exists(), "{} is not built; run `make test`", path.display());
        path
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.env(name, value.to_string());
        self
    }

    /// Runs to the end with no input.
    pub(crate) async fn run(self) -> Finished {
        self.run_with_input("").await
    }

    pub(crate) async fn run_within(self, limit: Duration) -> Finished {
        self.finish("", limit).await
    }

    pub(crate) async fn run_with_input(self, input: impl AsRef<[u8]>) -> Finished {
        self.finish(input, PATIENCE).await
    }

    async fn finish(mut self, input: impl AsRef<[u8]>, limit: Duration) -> Finished {
        self.0.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.0.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let feeding = async move { stdin.write_all(input.as_ref()).await };
        let running = async { tokio::join!(feeding, child.wait_with_output()).1 };
        let output = tokio::time::timeout(limit, running).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Starts the program, and waits until `service` listens.
    pub(crate) async fn start(self, service: &str) -> Process {
        self.start_until(&format!(r#""message":"listening","service":"{service}""#)).await
    }

    /// Starts the program, and waits until its log has `text`.
    pub(crate) async fn start_until(mut self, text: &str) -> Process {
        let log = NamedTempFile::new().unwrap();
        self.0.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen().unwrap());
        let mut process = Process { child: self.0.spawn().unwrap(), log };
        eventually(text, async || {
            assert_eq!(process.child.try_wait().unwrap(), None, "the program ended");
            process.log().contains(text)
        })
        .await;
        process
    }
}

impl Process {
    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// A client of the first service that this program started, wherever it listens.
    pub(crate) fn client(&self) -> Client {
        let log = self.log();
        let mut entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let listening = entries.find(|entry| entry["message"] == "listening").unwrap();
        Client::new(format!("http://{}", listening["http"].as_str().unwrap()))
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().unwrap().try_into().unwrap()), signal).unwrap();
    }

    /// Sends a signal, and waits for the program to end.
    pub(crate) async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- log ---\n{}", self.log());
        }
        // A killed program holds its ports until it has ended, and the test may want them again.
        if self.child.start_kill().is_ok() {
            while let Ok(None) = self.child.try_wait() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

impl Finished {
    /// The standard output of a program that must have succeeded.
    #[track_caller]
    pub(crate) fn success(self) -> String {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self.stdout
    }

    /// The standard error of a program that must have failed, without a panic.
    #[track_caller]
    pub(crate) fn failure(self) -> String {
        assert_eq!(self.status.code(), Some(1), "{self:?}");
        self.stderr
    }
}
