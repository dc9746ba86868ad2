//! The frame around the transcript or a document: heading, input line and key hints.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Block, BorderType, Padding, Paragraph, Tabs, Wrap},
};

use super::{
    app::{App, Turn},
    documents::SERVICES,
    page::{Scroll, one_line},
};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const PLANNER: &str = "built-in planner, not a language model";
const WELCOME: &str = "\
Ask about your documents, or say what to do with a tool. For example:

What documents are available?
Add 1 to 4 and multiply the result by 2
What time is it in Tokyo?";

/// A key, and what it does. The most needed come first, as a narrow screen drops the rest.
type Hints = &'static [(&'static str, &'static str)];

const TYPING: Hints = &[
    ("Enter", "send"),
    ("Ctrl+C", "quit"),
    ("Ctrl+R", "clear"),
    ("Ctrl+O/Y", "OpenAPI"),
    ("Esc", "scroll"),
    ("↑↓", "history"),
];
const UNANSWERED: Hints = &[("Enter", "try again"), ("Ctrl+C", "quit"), ("Ctrl+R", "clear")];
const RUNNING: Hints = &[("Esc", "stop"), ("Ctrl+C", "quit"), ("PgUp/PgDn", "scroll")];
const WAITING: Hints =
    &[("y Enter", "approve"), ("n Enter", "reject"), ("Esc", "later"), ("PgUp/PgDn", "scroll")];
const BROWSING: Hints = &[("Esc", "type"), ("q", "quit"), ("↑↓ j/k PgUp/PgDn Home/End", "scroll")];
const READING: Hints = &[
    ("Esc", "chat"),
    ("q", "quit"),
    ("Tab", "next service"),
    ("↑↓ j/k PgUp/PgDn Home/End", "scroll"),
];

pub(super) fn draw(app: &mut App, frame: &mut Frame<'_>) {
    let input_height = if app.documents.open.is_some() { 0 } else { 3 };
    let [heading, body, input, footer] = frame.area().layout(&Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(input_height),
        Constraint::Length(1),
    ]));
    if let Some(open) = app.documents.open {
        draw_tabs(open, frame, heading);
        app.documents.draw(frame, body);
        return draw_footer(hints(READING, footer), &app.documents.scroll, frame, footer);
    }

    let model = app.model.as_deref().map(|it| if it == "builtin" { PLANNER } else { it });
    let about = [Some(&*app.address), app.agent.as_deref(), model].into_iter().flatten();
    let about = about.map(|part| format!(" · {}", one_line(part)).dim());
    frame.render_widget(Line::from_iter(["Toolyard".bold()].into_iter().chain(about)), heading);
    if app.transcript.is_empty() {
        let welcome = Paragraph::new(WELCOME).dim().wrap(Wrap { trim: false });
        frame.render_widget(welcome, body.inner(Margin::new(2, 1)));
    }
    app.transcript.draw(frame, body);
    draw_input(app, frame, input);
    let line = match (app.complaint, &app.turn) {
        (Some(complaint), _) => complaint.yellow().into(),
        _ if app.is_browsing => hints(BROWSING, footer),
        (_, Turn::Over) if app.unanswered.is_some() && app.prompt.text().is_empty() => {
            hints(UNANSWERED, footer)
        }
        (_, Turn::Over) => hints(TYPING, footer),
        (_, Turn::Running(_)) => hints(RUNNING, footer),
        (_, Turn::Waiting(_)) => hints(WAITING, footer),
    };
    draw_footer(line, &app.transcript.scroll, frame, footer);
}

fn draw_tabs(open: usize, frame: &mut Frame<'_>, area: Rect) {
    let names = SERVICES.map(|(name, _)| name);
    let whole_width: usize = names.iter().map(|name| name.len() + 3).sum();
    let first = if whole_width > area.width.into() { open } else { 0 };
    let tabs = Tabs::new(names.into_iter().skip(first)).select(open - first);
    frame.render_widget(tabs.highlight_style(Style::new().bold().reversed()), area);
}

fn draw_input(app: &App, frame: &mut Frame<'_>, area: Rect) {
    let (title, style) = match &app.turn {
        Turn::Over => (String::new(), Style::new().cyan()),
        Turn::Running(elapsed) => {
            let spinner = SPINNER[(elapsed.as_millis() / 80) as usize % SPINNER.len()];
            (format!(" {spinner} Working, {} s ", elapsed.as_secs()), Style::new().cyan())
        }
        Turn::Waiting(approval) => {
            (format!(" Approve {}? [y/n] ", one_line(&approval.name)), Style::new().yellow().bold())
        }
    };
    let border = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(if app.is_browsing { Style::new().dim() } else { style })
        .padding(Padding::horizontal(1))
        .title(title);
    app.prompt.draw(frame, border.inner(area), app.is_typing());
    frame.render_widget(border, area);
}

/// As many whole hints as fit.
fn hints(hints: Hints, area: Rect) -> Line<'static> {
    let mut line = Line::default();
    for (key, effect) in hints {
        let hint = [Span::raw(format!(" {key}")), format!(" {effect} ").dim()];
        if line.width() + hint.iter().map(Span::width).sum::<usize>() > area.width.into() {
            break;
        }
        line.extend(hint);
    }
    line
}

fn draw_footer(line: Line<'_>, scroll: &Scroll, frame: &mut Frame<'_>, area: Rect) {
    frame.render_widget(line, area);
    if let Some(percent) = scroll.percent() {
        frame.render_widget(Line::from(format!(" {percent}% ").reversed()).right_aligned(), area);
    }
}
