use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStderr, ChildStdout},
    time::timeout,
};

use crate::{
    harness::{Launch, PATIENCE},
    mcp::wire::initialize,
};

/// A program that speaks MCP on its standard input and output.
pub(super) struct Pipe {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    log: Lines<BufReader<ChildStderr>>,
}

pub(super) fn call(id: u32, name: &str, arguments: Value) -> Value {
    let params = json!({"name": name, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

impl Pipe {
    pub(super) fn to(Launch(mut command): Launch) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { log: BufReader::new(child.stderr.take().unwrap()).lines(), output, child }
    }

    pub(super) async fn send(&mut self, message: &Value) {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub(super) async fn next(&mut self) -> Value {
        let line = timeout(PATIENCE, self.output.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.expect("the output ended")).unwrap()
    }

    /// The next message that is no notification.
    pub(super) async fn answer(&mut self) -> Value {
        loop {
            let message = self.next().await;
            if message.get("id").is_some() {
                return message;
            }
        }
    }

    pub(super) async fn initialize(&mut self) {
        let mut opening = initialize("2025-11-25");
        opening["params"]["capabilities"] = json!({"elicitation": {}});
        self.send(&opening).await;
        let answer = self.next().await;
        assert_eq!(answer["result"]["protocolVersion"], "2025-11-25", "{answer}");
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
    }

    /// The next line of standard error that has `text`.
    pub(super) async fn logged(&mut self, text: &str) -> String {
        loop {
            let line = timeout(PATIENCE, self.log.next_line()).await.unwrap().unwrap().unwrap();
            if line.contains(text) {
                return line;
            }
        }
    }

    pub(super) async fn close(mut self) {
        drop(self.child.stdin.take());
        assert!(timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().success());
    }
}
