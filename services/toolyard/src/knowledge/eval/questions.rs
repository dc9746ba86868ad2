//! The file of questions, and what counts as an answer to one.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Question {
    #[serde(skip)]
    pub line: usize,
    pub question: String,
    /// The question before it, if it is a follow-up.
    pub after: Option<String>,
    pub kind: Option<String>,
    /// Empty if the documents do not answer it.
    pub answers: Vec<Answer>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(expecting = r#"an answer such as {"phrase": "words of the answer"}"#)]
pub(super) struct Answer {
    pub phrase: String,
    /// Only shown with a miss: a document's id depends on where it was ingested from.
    pub path: Option<String>,
}

impl Question {
    pub(super) fn is_answered_by(&self, text: &str) -> bool {
        let text = letters(text);
        self.answers.iter().any(|answer| text.contains(&letters(&answer.phrase)))
    }

    fn checked(value: Value, line: usize) -> anyhow::Result<Self> {
        ensure!(value.is_object(), r#"it must be an object with "question" and "answers""#);
        let mut question: Self = serde_path_to_error::deserialize(value)?;
        ensure!(!question.question.trim().is_empty(), "its question is empty");
        for Answer { phrase, .. } in &question.answers {
            ensure!(!letters(phrase).is_empty(), "the phrase {phrase:?} has no letter or digit");
        }
        question.after.take_if(|after| after.trim().is_empty());
        Ok(Self { line, ..question })
    }
}

pub(super) fn read(path: &Path) -> anyhow::Result<Vec<Question>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over the limit of 16 MiB");
    parse(&bytes)
}

/// An object may span lines, as an editor that formats JSON leaves it.
fn parse(bytes: &[u8]) -> anyhow::Result<Vec<Question>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.with_context(|| format!("it is not {}; save it as UTF-8", encoding.name()))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");

    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let (mut questions, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let Some(value) = values.next() else { break };
        let value = value.map_err(|error| anyhow!("it is not JSON Lines: {error}"))?;
        questions.push(Question::checked(value, line).with_context(|| format!("line {line}"))?);
    }
    ensure!(!questions.is_empty(), "it has no questions");
    Ok(questions)
}

/// So that Markdown, line breaks and letter case do not hide a phrase.
fn letters(text: &str) -> String {
    let kept = text.nfkc().filter(|c| c.is_alphanumeric() || is_combining_mark(*c));
    kept.flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"question": "Où?", "answers": [{"phrase": "Café 2, north"}]}"#;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = format!("{LINE}\n\n{LINE}");
        let expected = parse(clean.as_bytes()).unwrap();
        assert_eq!([expected[0].line, expected[1].line], [1, 3]);
        let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [windows.as_bytes(), &utf16, clean.replace('\n', "\r").as_bytes()] {
            assert_eq!(parse(bytes).unwrap(), expected);
        }
    }

    #[test]
    fn a_phrase_is_compared_by_its_letters_and_digits() {
        let question = parse(LINE.as_bytes()).unwrap().remove(0);
        assert!(question.is_answered_by("At **CAFE\u{301}-2**\nNorth."));
        assert!(!question.is_answered_by("Café 3, north"));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_line_and_cause() {
        for (second, cause) in [
            (r#"{"question": "a"}"#, "line 2: missing field `answers`"),
            (r#"{"question": " ", "answers": []}"#, "line 2: its question is empty"),
            (r#"{"question": "a", "answers": ["b"]}"#, "line 2: answers[0]: invalid type"),
            (r#"{"question": "a", "answers": [{"phrase": "?"}]}"#, "no letter or digit"),
            ("[]", "line 2: it must be an object"),
            ("{oops", "at line 2"),
        ] {
            let error = format!("{:#}", parse(format!("{LINE}\n{second}").as_bytes()).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
        assert_eq!(parse(b" \n").unwrap_err().to_string(), "it has no questions");
        assert!(parse(b"\xe9").unwrap_err().to_string().contains("save it as UTF-8"));
    }
}
