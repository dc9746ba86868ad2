//! Cutting text into [`Token`]s.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    notation, numerals,
    token::{Kind, Token},
};

/// The most tokens that are read of any text. A quotation counts as one.
pub(crate) const MOST_TOKENS: usize = 200;
/// No word is longer; what is, is data.
const LONGEST_WORD: usize = 100;

const QUOTES: [(char, &[char]); 7] = [
    ('"', &['"', '”']),
    ('“', &['”', '"']),
    ('„', &['“', '”']),
    ('\'', &['\'', '’']),
    ('‘', &['’', '\'']),
    ('`', &['`']),
    ('«', &['»']),
];

struct Patterns {
    /// A URL, an email address, a date, a time or padded Base64.
    code: Regex,
    /// Letters and digits, with the punctuation that may stand inside a word or an id.
    chunk: Regex,
    /// A chunk that is numbers, operators and a unit, rather than an id.
    numeric: Regex,
    /// A chunk that only looks so: a hexadecimal number, a date, or "24/7".
    lookalike: Regex,
    number: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let regex = |pattern| Regex::new(pattern).expect("the pattern is valid");
    Patterns {
        code: regex(
            r#"(?x)^(?: (https?://[^\s"<>]*[^\s"<>.,;:!?)'])
                | (\w[\w.+'-]*@[\w-]+(?:\.[\w-]+)*)
                | ([0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9:.+-]*[0-9]Z?)?)
                | ((?:[A-Za-z]+[+-])?[0-9]{1,2}:[0-9]{2})
                | ((?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)(?:$|[\s.,?!)]) )"#,
        ),
        chunk: regex(r"^\w+(?:[-./+'’]\w+)*"),
        numeric: regex(
            r"^[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?(?:[-+/x][0-9]+(?:\.[0-9]+)?)*(?:[-'’]?[A-Za-z]+(?:-old)?)?$",
        ),
        lookalike: regex(
            r"(?x)^(?: 0x
                | [0-9]{1,2}/[0-9]{1,2}/(?:[0-9]{2}){1,2}$
                | [0-9]{1,2}-[0-9]{1,2}-[0-9]{4}$
                | [0-9]{4}(?:/[0-9]{1,2}){2}$
                | 24/7(?:/365)?$ )",
        ),
        number: regex(
            r"^[-−]?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?:(?:st|nd|rd|th)\b)?",
        ),
    }
});

/// The tokens of `text`, and whether they cover all of it.
pub(crate) fn tokens(text: &str) -> (Vec<Token>, bool) {
    let mut tokens: Vec<Token> = Vec::new();
    let mut position = 0;
    loop {
        position = text.len() - text[position..].trim_start().len();
        if position == text.len() {
            return (notation::interpret(text, tokens), true);
        }
        if tokens.len() == MOST_TOKENS {
            let is_whole = quote_after_colon(text, &mut tokens);
            return (notation::interpret(text, tokens), is_whole);
        }
        let token = next_token(text, position, tokens.last());
        position = token.span.end;
        tokens.push(token);
    }
}

/// A long text after a colon is a value, however many words it has.
fn quote_after_colon(text: &str, tokens: &mut Vec<Token>) -> bool {
    let Some(colon) = tokens.iter().position(|token| token.word == ":") else { return false };
    let start = tokens[colon].span.end;
    tokens.truncate(colon + 1);
    tokens.push(Token::new(Kind::Quoted, start..text.len(), text[start..].trim()));
    true
}

fn next_token(text: &str, start: usize, previous: Option<&Token>) -> Token {
    let rest = &text[start..];
    let token = |kind, length: usize| {
        let kind = if length > LONGEST_WORD { Kind::Quoted } else { kind };
        Token::new(kind, start..start + length, &rest[..length])
    };
    let touches_previous = text[..start].ends_with(|c: char| c.is_alphanumeric() || c == ')');
    let after_number = previous.is_some_and(|token| touches_previous && token.is_operand());

    if let Some((inside, length)) = quotation(rest).filter(|_| !touches_previous) {
        return Token::new(Kind::Quoted, start..start + length, inside);
    }
    if let Some(code) = PATTERNS.code.captures(rest).and_then(|c| c.iter().skip(1).flatten().next())
        // "5+7=" is good Base64, but a better sum.
        && !code.as_str().strip_suffix('=').is_some_and(|sum| PATTERNS.numeric.is_match(sum))
    {
        return token(Kind::Code, code.len());
    }
    let chunk = PATTERNS.chunk.find(rest).map_or("", |chunk| chunk.as_str());
    let unsigned = rest.strip_prefix(['-', '−']).unwrap_or(rest);
    if let Some(chunk) = PATTERNS.chunk.find(unsigned)
        && PATTERNS.lookalike.is_match(chunk.as_str())
    {
        return token(Kind::Code, rest.len() - unsigned.len() + chunk.len());
    }
    let may_be_number =
        if chunk.is_empty() { !touches_previous } else { PATTERNS.numeric.is_match(chunk) };
    if may_be_number
        && let Some(digits) = PATTERNS.number.find(rest).map(|digits| digits.as_str())
        && let Some(number) = numerals::from_digits(digits.trim_end_matches(char::is_alphabetic))
    {
        return token(Kind::Number(number), digits.len());
    }
    if after_number && chunk.strip_prefix('x').is_some_and(|rest| PATTERNS.numeric.is_match(rest)) {
        return token(Kind::Word, 1);
    }
    if chunk.is_empty() {
        let length = rest.chars().next().map_or(0, char::len_utf8);
        return token(Kind::Mark, if rest.starts_with("**") { 2 } else { length });
    }
    let mut word = ["'s", "’s"].iter().find_map(|end| chunk.strip_suffix(end)).unwrap_or(chunk);
    // In "five-day" and "30-year-old" the parts are words of their own.
    if let Some((first, _)) = word.split_once('-') {
        let is_number = |word: &str| numerals::from_words(&[&word.to_lowercase()]).is_some();
        if word == "year-old" || is_number(first) && !is_number(word) {
            word = first;
        }
    }
    let is_word = !word.contains(|c: char| c.is_ascii_digit() || "-./+_".contains(c));
    token(if is_word { Kind::Word } else { Kind::Code }, word.len())
}

/// The inside of the quotation that `text` starts with, and the length of the whole.
fn quotation(text: &str) -> Option<(&str, usize)> {
    let (opener, closers) = QUOTES.iter().find(|(opener, _)| text.starts_with(*opener))?;
    let inside = &text[opener.len_utf8()..];
    // An apostrophe inside a word closes nothing.
    let (end, closer) = inside
        .match_indices(*closers)
        .find(|(end, closer)| !inside[end + closer.len()..].starts_with(char::is_alphanumeric))?;
    Some((&inside[..end], opener.len_utf8() + end + closer.len()))
}
