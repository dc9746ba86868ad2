//! What a transcript is made of, and how each part looks.

use ratatui::{
    style::{Color, Style, Stylize},
    text::{Line, Span},
};
use serde_json::Value;
use toolyard_backend::AnswerPart;
use tui_markdown::Options;

use super::page::Row;
use crate::{
    chat::{Approval, Call, Reply, Source, brief},
    output::printable,
};

/// The background of the highlighter's theme, whose colours are unreadable on a light terminal.
const CODE_BACKGROUND: Color = Color::Rgb(0x2b, 0x30, 0x3b);

pub(super) enum Entry {
    Question(String),
    Answer(String),
    /// The planner's answer: each stretch, and whether it is Markdown.
    Stretches(Vec<(String, bool)>),
    Call(Call, CallState),
    Sources(Vec<Source>),
    Approval(Approval),
    Notice(String),
    Failure(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallState {
    Running,
    Waiting,
    Ended,
    /// The turn ended first, so the outcome is not known.
    Interrupted,
}

impl Entry {
    /// `None` if a language model wrote the reply, all of which is Markdown.
    pub(super) fn of_planner(reply: &Reply) -> Option<Self> {
        let stretches = reply.planner_parts()?.into_iter().map(|part| match part {
            AnswerPart::Markdown(text) => (text.to_owned(), true),
            // A row ends its line, so the break after a quotation is made already.
            AnswerPart::Own(text) => (text.strip_prefix('\n').unwrap_or(text).to_owned(), false),
            AnswerPart::Text(text) => (text.to_owned(), false),
        });
        Some(Self::Stretches(stretches.collect()))
    }

    pub(super) fn rows(&self, width: u16) -> Vec<Row> {
        let mut rows = match self {
            Self::Question(text) => Row::each_line("› ", text, Style::new().cyan().bold()),
            Self::Answer(text) => answer(text, width),
            Self::Stretches(stretches) => (stretches.iter())
                .flat_map(|(text, is_markdown)| match is_markdown {
                    true => answer(text, width),
                    false => Row::each_line("  ", text, Style::new()),
                })
                .collect(),
            Self::Call(call, state) => return self::call(call, *state),
            Self::Sources(sources) => (1..).zip(sources).flat_map(source).collect(),
            Self::Approval(Approval { name, arguments, .. }) => {
                let title = format!("{name} needs your approval to run with:");
                // Whoever approves a call must see all of it.
                let mut rows = vec![Row::new("? ".yellow().bold(), title.yellow().bold())];
                rows.extend(json(arguments, 2));
                rows
            }
            Self::Notice(text) => Row::each_line("  ", text, Style::new().dim()),
            Self::Failure(text) => Row::each_line("✗ ", text, Style::new().red()),
        };
        rows.insert(0, Row::blank());
        rows
    }
}

/// Indented JSON, with its keys in colour.
pub(super) fn json(value: &Value, margin: usize) -> Vec<Row> {
    let row = |line: &str| {
        let content = line.trim_start();
        let gutter = " ".repeat(margin + line.len() - content.len());
        let key_end = content.find("\": ").filter(|&end| !content[..end].ends_with('\\'));
        let (key, rest) = content.split_at(key_end.map_or(0, |end| end + 1));
        Row::new(gutter, vec![key.cyan(), rest.into()])
    };
    format!("{value:#}").lines().map(row).collect()
}

fn answer(text: &str, width: u16) -> Vec<Row> {
    // Markdown would join the lines of a paragraph, and in a chat they are meant.
    let text = printable(text.trim()).replace('\n', "  \n");
    let options = Options::default().table_width(width.saturating_sub(2));
    let lines = tui_markdown::from_str_with_options(&text, &options).lines.into_iter();
    let row = |line: Line<'_>| {
        let is_code = line.spans.iter().any(|span| matches!(span.style.fg, Some(Color::Rgb(..))));
        Row::new("  ", if is_code { line.bg(CODE_BACKGROUND) } else { line })
    };
    lines.map(row).collect()
}

fn call(call: &Call, state: CallState) -> Vec<Row> {
    let (mark, note) = match state {
        CallState::Running => ("  … ".yellow(), "running".to_owned()),
        CallState::Waiting => ("  ? ".yellow(), "waits for approval".to_owned()),
        CallState::Interrupted => ("  ! ".yellow(), "interrupted".to_owned()),
        CallState::Ended if call.effect.is_some() => ("  ! ".yellow(), duration(call.duration_ms)),
        CallState::Ended if call.reused => ("  ✓ ".green(), "done before".to_owned()),
        CallState::Ended if call.is_error => ("  ✗ ".red(), duration(call.duration_ms)),
        CallState::Ended => ("  ✓ ".green(), duration(call.duration_ms)),
    };
    let arguments = Span::raw(format!(" {} ", brief(&call.arguments)));
    let heading = vec![call.name.as_str().bold(), arguments, format!("· {note}").dim()];
    let mut rows = vec![Row::new(mark, heading)];
    if state == CallState::Ended {
        rows.push(match call.result.as_str() {
            Some(cause) if call.is_error => Row::new("    ", cause.red()),
            _ => Row::new("    ", brief(&call.result).dim()),
        });
    }
    rows
}

fn duration(milliseconds: u64) -> String {
    match milliseconds {
        0 => "<1 ms".to_owned(),
        1..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", milliseconds as f64 / 1000.0),
    }
}

fn source((number, source): (usize, &Source)) -> impl Iterator<Item = Row> {
    let line = vec![Span::raw(source.place()), format!(" ({})", source.document_id).dim()];
    let original = source.url().map(|url| Row::new("      ", url.underlined()));
    [Row::new(format!("  [{number}] ").magenta(), line)].into_iter().chain(original)
}
