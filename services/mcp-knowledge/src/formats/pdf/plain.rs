//! The layout reader's Markdown as plain paragraphs. It escapes nothing, so the page's own text
//! decides whether a mark is the reader's or the author's.

use std::collections::HashMap;
use std::sync::LazyLock;

use pdf_inspector::TextItem;
use pdf_inspector::types::ItemType;
use regex::{Captures, Regex};

use crate::formats::draft::Span;
use crate::formats::pages::Paragraph;

/// Struck text is told from a line on the page, which is too unsure to leave it out.
const TAGS: [(&str, &str, &str, &str); 4] = [
    ("<u>", "", "</u>", ""),
    ("<s>", "[struck out: ", "</s>", "] "),
    ("<sup>", "^", "</sup>", ""),
    ("<sub>", "_", "</sub>", ""),
];
/// How many letters on each side tell one run of stars from another.
const CONTEXT: usize = 3;

pub(super) fn paragraphs(markdown: &str, items: &[TextItem]) -> Vec<Paragraph> {
    let items = items.iter().filter(|it| matches!(it.item_type, ItemType::Text));
    let written = items.map(|item| item.text.trim()).collect::<Vec<_>>().join(" ");
    let text = without_tags(&without_links(markdown, &written), &written);
    let text = with_dashes(without_emphasis(&text, &written), &written);

    let mut paragraphs = Vec::new();
    let mut open = Span::default();
    for line in text.lines().map(str::trim_end).chain([""]) {
        let is_authors = || written.contains(&line[..line.floor_char_boundary(16)]);
        let heading = heading(line).filter(|_| !is_authors());
        if line.is_empty() || heading.is_some() || (line == "```" && !is_authors()) {
            let span = std::mem::take(&mut open);
            paragraphs.extend((!span.is_empty()).then_some(Paragraph { level: None, span }));
            paragraphs.extend(heading);
        } else if let Some(cells) = cells(line).filter(|_| !is_authors()) {
            open.join("\n", Span::verbatim(&cells));
        } else {
            open.join("\n", Span::verbatim(&line.replace("]  ", "] ")));
        }
    }
    paragraphs
}

/// A sentence that was taken for a heading because it stands alone is text again.
fn heading(line: &str) -> Option<Paragraph> {
    let (marks, words) = line.split_once(' ')?;
    let level = Some(marks.len()).filter(|n| (1..=6).contains(n) && marks == "#".repeat(*n))?;
    let is_sentence = level > 1 && words.ends_with(['.', ',', ';', '。']);
    Some(Paragraph { level: (!is_sentence).then_some(level as u8), span: Span::words(words) })
}

/// A table's row as `a | b`, or nothing for the rule below its first row.
fn cells(line: &str) -> Option<String> {
    let row = line.strip_prefix('|')?.strip_suffix('|')?;
    let is_rule = row.split('|').all(|cell| cell == "---");
    Some(if is_rule { String::new() } else { Span::words(&row.replace('|', " | ")).text })
}

fn without_links(markdown: &str, written: &str) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[(https?://[^\s\]]+)\]\((https?://[^\s)]+)\)").expect("the pattern is valid")
    });
    let address = |link: &Captures| {
        link[usize::from(link[1] == link[2] && !written.contains(&link[0]))].to_owned()
    };
    LINK.replace_all(markdown, address).into_owned()
}

fn without_tags(markdown: &str, written: &str) -> String {
    TAGS.iter().fold(markdown.to_owned(), |text, (open, opening, close, closing)| {
        let kept = |inside: &str| written.contains(&format!("{open}{inside}{close}"));
        let mut pieces = text.split(open);
        let mut plain = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once(close).filter(|(inside, _)| !kept(inside)) {
                Some((inside, rest)) => plain.extend([opening, inside, closing, rest]),
                None => plain.extend([open, piece]),
            }
        }
        plain
    })
}

/// Keeps the stars that stand between the same letters as one of the author's does.
fn without_emphasis(markdown: &str, written: &str) -> String {
    if markdown.matches('*').count() <= written.matches('*').count() {
        return markdown.to_owned();
    }
    let (runs, mut authors) = (star_runs(markdown), star_runs(written));
    let mut kept = HashMap::new();
    // The reader may have moved a line or a cell, and then only one side is the same.
    let likenesses: [fn(&Stars, &Stars) -> bool; 4] = [
        |a, b| a.before == b.before && a.after == b.after && a.count == b.count,
        |a, b| a.before == b.before && a.after == b.after,
        |a, b| a.before == b.before,
        |a, b| a.after == b.after,
    ];
    for is_like in likenesses {
        authors.retain(|own| {
            let is_free = |run: &&Stars| !kept.contains_key(&run.at) && run.count >= own.count;
            let run = runs.iter().filter(|run| is_like(run, own)).find(is_free);
            run.map(|run| kept.insert(run.at, own.count)).is_none()
        });
    }
    let (mut plain, mut copied) = (String::new(), 0);
    for run in runs {
        plain += &markdown[copied..run.at + kept.get(&run.at).unwrap_or(&0)];
        copied = run.at + run.count;
    }
    plain + &markdown[copied..]
}

struct Stars {
    at: usize,
    count: usize,
    before: String,
    after: String,
}

fn star_runs(text: &str) -> Vec<Stars> {
    let starts = text.match_indices('*').map(|(at, _)| at).filter(|&at| !text[..at].ends_with('*'));
    let letters = |side: &mut dyn Iterator<Item = char>| {
        side.take(80).filter(|c| c.is_alphanumeric()).take(CONTEXT).collect()
    };
    let run = |at: usize| Stars {
        at,
        count: text[at..].bytes().take_while(|&byte| byte == b'*').count(),
        before: letters(&mut text[..at].chars().rev()),
        after: letters(&mut text[at..].chars()),
    };
    starts.map(run).collect()
}

/// The reader closes up `London - Paris` as if it were one word.
fn with_dashes(text: String, written: &str) -> String {
    let words: Vec<_> = written.split_whitespace().collect();
    words.windows(3).filter(|three| three[1] == "-").fold(text, |text, three| {
        let closed = three.concat();
        if written.contains(&closed) { text } else { text.replacen(&closed, &three.join(" "), 1) }
    })
}
