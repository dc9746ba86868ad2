//! Chat in plain lines, for pipes, scripts and screen readers.

use std::io::{self, IsTerminal};

use anyhow::Context;
use futures::StreamExt;
use serde_json::Value;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::{Approval, Conversation, Next, Reply, Say, brief};
use crate::output::{say, with_spinner};

/// The backend's usual limit on a request.
const LONGEST_LINE: usize = 4 << 20;

/// Answers each line of standard input, as one conversation, until the input ends.
pub(super) async fn converse(mut conversation: Conversation, as_json: bool) -> anyhow::Result<()> {
    let is_interactive = io::stdin().is_terminal();
    let mut lines =
        FramedRead::new(tokio::io::stdin(), LinesCodec::new_with_max_length(LONGEST_LINE));
    let (mut waiting, mut failed) = (None::<Approval>, None);
    loop {
        if is_interactive {
            eprint!("{}", if waiting.is_some() { "\nApprove? [y/n] " } else { "\n> " });
        }
        let Some(line) = lines.next().await else { break };
        let line = line.context("a question must be a line of UTF-8 text, of at most 4 MiB")?;
        if line.trim().is_empty() && failed.is_none() {
            continue;
        }
        let mut decided = None;
        let said = match (failed.take(), waiting.take(), Approval::decision(&line)) {
            (Some(said), ..) if line.trim().is_empty() => said,
            (_, Some(waiting), Some(approve)) => {
                Say::Decision { approval: decided.insert(waiting).id.clone(), approve }
            }
            (_, Some(undecided), None) => {
                eprintln!("{undecided}");
                Say::Message(line)
            }
            (_, None, _) => Say::Message(line),
        };
        match with_spinner(conversation.send(&said)).await {
            Ok(reply) => {
                print_reply(&reply, as_json)?;
                waiting = Reply::read(&reply)?.pending_approval;
            }
            Err(error) if is_interactive => {
                eprintln!("error: {error:#}");
                match Next::after(&error, said, decided) {
                    Next::TryAgain(said) => {
                        eprintln!("Press Enter to try again.");
                        failed = Some(said);
                    }
                    Next::Decide(call) => waiting = Some(call),
                    Next::Nothing => {}
                }
            }
            Err(error) => return Err(error),
        }
    }
    waiting.map_or(Ok(()), |undecided| Err(undecided.into()))
}

pub(crate) fn print_reply(reply: &Value, as_json: bool) -> anyhow::Result<()> {
    let Reply { response, tool_calls, sources, .. } = Reply::read(reply)?;
    if as_json {
        return Ok(say(reply.to_string())?);
    }
    for call in tool_calls {
        let name = call.name;
        if call.pending {
            // Whoever approves a call must see all of it.
            say(format!("  waits   {name} {}", call.arguments))?;
        } else {
            let outcome = match call.effect {
                Some(effect) => format!("{effect}:"),
                None if call.is_error => "failed:".to_owned(),
                None => "->".to_owned(),
            };
            let (arguments, result) = (brief(&call.arguments), brief(&call.result));
            say(format!("  tool    {name} {arguments} {outcome} {result}"))?;
        }
    }
    say(response)?;
    for (number, source) in (1..).zip(sources) {
        say(format!("  source  [{number}] {} ({})", source.place(), source.document_id))?;
        source.url().map_or(Ok(()), |url| say(format!("          {}", url.replace('\n', " "))))?;
    }
    Ok(())
}
