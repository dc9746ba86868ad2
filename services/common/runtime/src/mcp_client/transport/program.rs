//! A program that speaks MCP on its standard input and output, one message a line.

use std::{io, process::Stdio, sync::Arc, time::Duration};

use futures::StreamExt;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::Mutex,
    time::timeout,
};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::keep_task_support;

pub(super) const LARGEST_MESSAGE: usize = 16 << 20;
/// How long a program has to end, once its input has, and again once it has been told to.
const GRACE: Duration = Duration::from_secs(3);

/// The program is killed when this is dropped.
pub(crate) struct Program {
    child: Child,
    input: Option<Arc<Mutex<ChildStdin>>>,
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
}

impl Program {
    pub(crate) fn run(mut command: Command) -> io::Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let mut child =
            child.map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let codec =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LARGEST_MESSAGE);
        let input = child.stdin.take().map(|input| Arc::new(Mutex::new(input)));
        Ok(Self { child, input, lines: FramedRead::new(output, codec) })
    }

    /// A launcher such as npx passes this signal on to the server, which it cannot do with a kill.
    fn ask_to_end(&self) {
        #[cfg(unix)]
        if let Some(id) = self.child.id().and_then(|id| i32::try_from(id).ok()) {
            let _ =
                nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), nix::sys::signal::SIGTERM);
        }
    }
}

impl Transport<RoleClient> for Program {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let input = self.input.clone();
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            input.ok_or(io::ErrorKind::BrokenPipe)?.lock().await.write_all(&line).await
        }
    }

    /// Many programs print other things too, which are passed over.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let mut line = String::from_utf8_lossy(&self.lines.next().await?.ok()?).into_owned();
            keep_task_support(&mut line);
            if let Ok(message) = serde_json::from_str(line.trim_start_matches('\u{feff}')) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.input = None;
        if timeout(GRACE, self.child.wait()).await.is_err() {
            self.ask_to_end();
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        Ok(())
    }
}
