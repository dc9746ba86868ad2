//! The marks of RTF.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{LOWERED, RAISED, Tail};

/// A control word with its number, an escaped byte, a control symbol, a brace, or text.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s-u)\\([a-zA-Z]+)(-?[0-9]+)? ?|\\'..|\\.|[{}]|[^\\{}\r\n]+")
        .expect("the pattern is valid")
});

#[derive(Clone, Copy, Default)]
struct Group {
    sign: Option<char>,
    is_hidden: bool,
    is_deleted: bool,
    is_struck: bool,
}

/// Hidden and deleted text is struck out, which the reader does report.
pub(in crate::formats) fn written_out(rtf: &[u8]) -> Vec<u8> {
    let escaped = with_escapes(rtf);
    let rtf = escaped.as_ref().map_or(rtf, String::as_bytes);
    let (mut written, mut at) = (Vec::with_capacity(rtf.len()), 0);
    let (mut group, mut outer, mut tail) = (Group::default(), Vec::new(), Tail::default());
    while let Some(token) = TOKEN.captures_at(rtf, at) {
        let (whole, mut end) = (&token[0], token.get_match().end());
        let word = token.get(1).map_or(&[][..], |word| word.as_bytes());
        let number = token.get(2).and_then(|it| str::from_utf8(it.as_bytes()).ok()?.parse().ok());
        let is_on = number != Some(0_i64);
        let mut text = None;
        match (word, whole) {
            (_, b"{") => outer.push(group),
            (_, b"}") => group = outer.pop().unwrap_or_default(),
            (b"super" | b"up", _) => group.sign = is_on.then_some(RAISED),
            (b"sub" | b"dn", _) => group.sign = is_on.then_some(LOWERED),
            (b"nosupersub", _) => group.sign = None,
            (b"v", _) => group.is_hidden = is_on,
            (b"deleted", _) => group.is_deleted = is_on,
            (b"strike" | b"striked", _) => group.is_struck = is_on,
            (b"plain", _) => group = Group::default(),
            (b"par" | b"line" | b"cell" | b"tab", _) => tail = Tail::default(),
            (b"bin", _) => {
                let length = number.and_then(|it| usize::try_from(it).ok()).unwrap_or(0);
                end = end.saturating_add(length).min(rtf.len());
            }
            (b"u", _) => {
                let letter = number.and_then(|code| char::from_u32((code as u16).into()));
                text = letter.map(|letter| letter.to_string().into());
            }
            (b"endash", _) | (_, br"\_") => text = Some("-".into()),
            (_, [b'\\', b'\'' | b'~', ..]) => text = Some("?".into()),
            (_, [first, ..]) if *first != b'\\' => text = Some(String::from_utf8_lossy(whole)),
            _ => {}
        }
        let is_left_out = group.is_hidden || group.is_deleted || group.is_struck;
        let sign = text.filter(|_| !is_left_out).and_then(|text| tail.push(&text, group.sign));
        // In a group of its own, the sign cannot become part of a control word.
        written.extend(sign.iter().flat_map(|sign| format!("{{{sign}}}").into_bytes()));
        written.extend(&rtf[at..end]);
        if matches!(word, b"v" | b"deleted" | b"strike" | b"striked") {
            written.extend(format!(r"\strike{} ", u8::from(is_left_out)).bytes());
        }
        at = end;
    }
    written.extend(&rtf[at..]);
    written
}

/// Scripts write UTF-8 into RTF, which the reader would take for the file's code page.
fn with_escapes(rtf: &[u8]) -> Option<String> {
    let text =
        str::from_utf8(rtf).ok().filter(|text| !text.is_ascii() && !text.contains(r"\bin"))?;
    let mut escaped = String::new();
    for unit in text.trim_start_matches('\u{feff}').encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!(r"{{\uc0\u{} }}", unit as i16),
        }
    }
    Some(escaped)
}
