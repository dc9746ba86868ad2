//! Turning bytes into text. An encoding is never guessed, since a wrong guess garbles in silence.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::{Captures, Regex};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Block, Parsed, Result, Unreadable};

/// Plain text and source code.
pub(super) fn parse(bytes: &[u8]) -> Result<Parsed> {
    let text = read(bytes)?;
    let blocks = vec![Block { text: without_base64(&text).into_owned(), ..Block::default() }];
    Ok(Parsed { text, blocks, ..Parsed::default() })
}

/// A file's text, the same whichever system saved it.
pub(super) fn read(bytes: &[u8]) -> Result<String> {
    decode(bytes, UTF_8).map(normalize)
}

/// A byte-order mark overrules `encoding`.
pub(super) fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String> {
    let (text, used, is_malformed) = encoding.decode(bytes);
    let line_of = |bad| text.find(bad).map(|at| text[..at].matches('\n').count() + 1);
    if let Some(line) = line_of('\0') {
        return Err(Unreadable::Binary { line });
    }
    if is_malformed {
        let line = line_of(char::REPLACEMENT_CHARACTER).unwrap_or(1);
        return Err(Unreadable::Encoding { line, tried: used.name().to_owned() });
    }
    Ok(text.into_owned())
}

/// Gives text one kind of line end, and composes the accents that macOS keeps apart. Files that
/// were joined have byte-order marks inside, and those from DOS end in a Ctrl-Z.
pub(super) fn normalize(text: String) -> String {
    let text = if is_nfc(&text) { text } else { text.nfc().collect() };
    without_colours(&text)
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(['\u{feff}', '\u{1a}'], "")
}

/// Logs, and exports made from them, keep a terminal's escape codes, which would stick to words.
pub(super) fn without_colours(text: &str) -> Cow<'_, str> {
    // Only whole codes go: to a terminal, a stray escape can begin one that takes all that follows.
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(\[[0-9;:?]*[A-Za-z]|\(B)").expect("the pattern is valid")
    });
    CODE.replace_all(text, "")
}

/// Puts `…` for each picture or file that is written into text, on one line or wrapped.
pub(super) fn without_base64(text: &str) -> Cow<'_, str> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?:B{60,}\r?\n[ \t]*){4,}(?:B{4})*(?:B{2}==|B{3}=)?(?-u:\b{end-half})|B{256,}=*";
        Regex::new(&pattern.replace('B', "[A-Za-z0-9+/]")).expect("the pattern is valid")
    });
    RUN.replace_all(text, |run: &Captures| {
        // Checksums, long numbers and gene sequences have one letter case at most.
        let kinds = [u8::is_ascii_uppercase, u8::is_ascii_lowercase];
        let is_base64 = kinds.iter().all(|kind| run[0].as_bytes().iter().any(kind));
        let gap = &run[0][run[0].trim_end().len()..];
        if is_base64 { format!("…{gap}") } else { run[0].to_owned() }
    })
}
