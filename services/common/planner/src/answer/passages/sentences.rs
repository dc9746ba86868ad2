//! Cutting a passage into the pieces that can be quoted alone: sentences, items, rows and commands.

use std::sync::LazyLock;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

/// A table's row, or a block of code, that is no longer than this is quoted whole.
const LONGEST_WHOLE: usize = 300;
/// A shorter sentence, such as "1." or "Yes.", is kept with the next.
const SHORTEST_SENTENCE: usize = 20;

#[derive(Debug, PartialEq)]
pub(super) struct Piece {
    pub(super) text: String,
    /// Whether it goes on in the line of the piece before.
    pub(super) runs_on: bool,
    /// The earlier pieces that it must not be quoted without: those that name its row and column.
    pub(super) labels: Vec<usize>,
}

struct Patterns {
    /// Images, comments, the addresses of links, and the tags of HTML.
    markup: Regex,
    item: Regex,
    /// `Column: value`, as the knowledge base writes a table's cell.
    cell: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let regex = |pattern| Regex::new(pattern).expect("the pattern is valid");
    Patterns {
        markup: regex(
            r"(?sx) (?<code>`[^`\n]+`) | !\[[^\]]*\]\([^)]*\) | <!--.*?-->
              | \[(?<link>[^\[\]]*)\]\([^)\s]*\) | \{:[^}\n]*\}
              | </?(?:a|b|br|div|em|i|img|input|label|li|ol|p|span|strong|t[dhr]|table|tbody|thead|ul)(?:\s[^<>]*)?/?>",
        ),
        item: regex(r"^(?:[-*+]\s|[0-9]{1,3}[.)]\s|[|#]|!!!)"),
        cell: regex(r"^[^:.]{1,40}: "),
    }
});

pub(super) fn pieces(passage: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (index, part) in passage.split("```").enumerate() {
        if index % 2 == 1 {
            // The fence's own line names the language.
            code(part.split_once('\n').map_or(part, |(_, code)| code), &mut pieces);
            continue;
        }
        let text = PATTERNS.markup.replace_all(part, "$code$link");
        let lines: Vec<_> = text.lines().map(|line| line.trim_start_matches("> ").trim()).collect();
        for paragraph in lines.split(|line| line.is_empty() || *line == ">") {
            match paragraph {
                [names, rule, rows @ ..] if names.contains('|') && is_rule(rule) => {
                    rows.iter().for_each(|cells| row(&labelled(names, cells), ' ', &mut pieces));
                }
                _ => row_or_prose(paragraph, ' ', &mut pieces),
            }
        }
    }
    pieces
}

/// The pieces of a passage that has no markup, so that nothing is taken out and its lines are kept.
pub(super) fn pieces_as_written(passage: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let lines: Vec<_> = passage.lines().map(str::trim_end).collect();
    for paragraph in lines.split(|line| line.is_empty()) {
        row_or_prose(paragraph, '\n', &mut pieces);
    }
    pieces
}

/// `line_end` is what a line break within a sentence is quoted as.
fn row_or_prose(lines: &[&str], line_end: char, pieces: &mut Vec<Piece>) {
    match lines {
        [first, rest @ ..] if is_cell(first) && rest.iter().any(|line| is_cell(line)) => {
            row(lines, line_end, pieces);
        }
        _ => prose(lines, line_end, pieces),
    }
}

fn code(block: &str, pieces: &mut Vec<Piece>) {
    let lines = block.lines().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<_> = lines.map(|line| format!("`{}`", line.trim_end())).collect();
    if block.len() <= LONGEST_WHOLE {
        lines = vec![lines.join("\n")];
    }
    lines.into_iter().for_each(|line| add(line, false, pieces));
}

fn prose(lines: &[impl AsRef<str>], line_end: char, pieces: &mut Vec<Piece>) {
    let lines: Vec<&str> = lines.iter().map(AsRef::as_ref).collect();
    for item in lines.chunk_by(|_, next| !PATTERNS.item.is_match(next)) {
        let (text, mut sentence, mut runs_on) = (item.join(" "), String::new(), false);
        // A line break would end a sentence, so the bounds are found without them.
        let quoted = item.join(&line_end.to_string());
        for (start, part) in text.split_sentence_bound_indices() {
            sentence.push_str(&quoted[start..start + part.len()]);
            let last_word = sentence.split_whitespace().last().unwrap_or_default();
            let is_abbreviation = ["e.g.", "i.e.", "vs.", "Dr.", "Mr.", "Ms."]
                .iter()
                .any(|short| last_word.ends_with(short));
            // Neither a row whose header is elsewhere, nor a command or an address, may be cut.
            let is_open = text.starts_with('|')
                || sentence.matches('`').count() % 2 == 1
                || part.ends_with(|c: char| c.is_ascii_graphic());
            if sentence.len() >= SHORTEST_SENTENCE && !is_abbreviation && !is_open {
                let ends_line = sentence[sentence.trim_end().len()..].contains('\n');
                add(std::mem::take(&mut sentence), runs_on, pieces);
                runs_on = !ends_line;
            }
        }
        add(sentence, runs_on, pieces);
    }
}

fn row(lines: &[impl AsRef<str>], line_end: char, pieces: &mut Vec<Piece>) {
    let lines: Vec<&str> = lines.iter().map(AsRef::as_ref).collect();
    let whole = lines.join("\n");
    if whole.len() <= LONGEST_WHOLE {
        return add(whole, false, pieces);
    }
    let key = pieces.len();
    for cell in lines.chunk_by(|_, next| !is_cell(next)) {
        let name = pieces.len();
        prose(cell, line_end, pieces);
        for (index, piece) in pieces.iter_mut().enumerate().skip(name) {
            piece.labels = [key, name].into_iter().filter(|&label| label < index).collect();
        }
    }
}

/// The cells of a Markdown table's row, each after the name of its column.
fn labelled(names: &str, row: &str) -> Vec<String> {
    let cells = |line: &str| -> Vec<String> {
        let line = line.replace("\\|", "¦");
        let inner = line.strip_prefix('|').unwrap_or(&line);
        inner.split('|').map(|cell| cell.trim().replace('¦', "|")).collect()
    };
    let names = cells(names).into_iter().chain(std::iter::repeat(String::new()));
    let filled = names.zip(cells(row)).filter(|(_, cell)| !cell.is_empty());
    filled
        .map(|(name, cell)| if name.is_empty() { cell } else { format!("{name}: {cell}") })
        .collect()
}

fn add(text: String, runs_on: bool, pieces: &mut Vec<Piece>) {
    if text.contains(char::is_alphanumeric) {
        pieces.push(Piece { text: text.trim().to_owned(), runs_on, labels: Vec::new() });
    }
}

fn is_cell(line: &str) -> bool {
    PATTERNS.cell.is_match(line) && !PATTERNS.item.is_match(line)
}

fn is_rule(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| "|-: ".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(passage: &str) -> Vec<String> {
        pieces(passage).into_iter().map(|piece| piece.text).collect()
    }

    #[test]
    fn a_passage_is_cut_where_a_quotation_may_end() {
        assert_eq!(
            texts(
                "Ask a lead, e.g. Ann, or\nsee [the rota](rota.md). Yes. Then call `/users/<a>`.\n\n\
                 - one ![icon](a.png)\n- <b>two</b>\n\n```sh\nmake\n\nmake test\n```\n\
                 | Plan | Seats | Note |\n|---|---|---|\n| Team | | a\\|b |"
            ),
            [
                "Ask a lead, e.g. Ann, or see the rota.",
                "Yes. Then call `/users/<a>`.",
                "- one",
                "- two",
                "`make`\n`make test`",
                "Plan: Team\nNote: a|b",
            ]
        );
    }

    #[test]
    fn text_that_is_no_markdown_loses_no_character() {
        let lines =
            ["Wrap it in <b> or [a](b) ```first```.", "> 8*1.5*20\n  is <!-- not --> 81.520"];
        let pieces = pieces_as_written(&lines.join("\n\n"));
        assert_eq!(pieces.into_iter().map(|piece| piece.text).collect::<Vec<_>>(), lines);
    }

    #[test]
    fn a_part_of_a_long_row_keeps_the_names_of_its_row_and_column() {
        let row =
            format!("Plan: Team\nTerms: {}", "This sentence is one of its terms. ".repeat(12));
        assert_eq!(pieces(&row)[5].labels, [0, 1]);
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn no_word_is_lost(text in r"((- |> |Key: |\| )?(word|é|\.| |\? A|`){0,40}\n{1,2}){0,8}") {
            prop_assume!(!text.contains("```"));
            prop_assert_eq!(texts(&text).concat().matches("word").count(), text.matches("word").count());
        }
    }
}
