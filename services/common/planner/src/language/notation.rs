//! Meanings that a token has only among its neighbours: phrases, number words and signs.

use super::{
    english::{PHRASES, PRONOUNS, RESULT_WORDS, Words},
    numerals,
    token::{Kind, Token},
};

/// Signs that change the number beside them.
const SIGNS: Words = Words("% + * ** / ^ × ÷ · √ ² ³ <");

pub(crate) fn interpret(text: &str, mut tokens: Vec<Token>) -> Vec<Token> {
    // These hyphens only join, as in "5-day".
    tokens.retain(|token| {
        let (before, after) = (&text[..token.span.start], &text[token.span.end..]);
        let joins =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphabetic);
        !(token.word == "-" && joins)
    });
    for rule in [number_words, phrase, spelled_email, sign, count] {
        let mut index = 0;
        while index < tokens.len() {
            if let Some((length, token)) = rule(text, &tokens, index) {
                tokens.splice(index..index + length, [token]);
            }
            index += 1;
        }
    }
    for index in 0..tokens.len() {
        let near = &tokens[index.saturating_sub(1)..tokens.len().min(index + 2)];
        if tokens[index].is(SIGNS) && near.iter().any(Token::is_operand) {
            tokens[index].weight = 1.0;
        }
    }
    tokens
}

/// How many tokens from an index on are replaced, and by what.
type Rewrite = Option<(usize, Token)>;

fn number_words(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let words: Vec<&str> = tokens[index..].iter().take(16).map(|t| t.word.as_str()).collect();
    let (number, length) = numerals::from_words(&words)?;
    // The half of "a million and a half" may be of one or of a million, so it is no number.
    let is_unclear = matches!(words[..length], [.., last, "and", "a", "half"] if numerals::scale(last).is_some());
    let kind = if is_unclear { Kind::Word } else { Kind::Number(number) };
    let mut token = joined(kind, text, &tokens[index..index + length]);
    if token.word == "one" {
        token.weight = 0.0;
    }
    Some((length, token))
}

fn phrase(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let rest = &tokens[index..];
    let (phrase, word) = PHRASES.iter().find(|(phrase, _)| {
        let mut words = rest.iter().map(|token| token.word.as_str());
        phrase.split(' ').all(|word| words.next() == Some(word))
    })?;
    let length = phrase.split(' ').count();
    Some((length, word_for(word, text, &rest[..length])))
}

/// "dana at example.com".
fn spelled_email(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let [name, at, domain, ..] = &tokens[index..] else { return None };
    let is_domain = domain.kind == Kind::Code
        && !domain.text.contains(['@', '/'])
        && domain
            .text
            .rsplit_once('.')
            .is_some_and(|(_, end)| end.chars().all(char::is_alphabetic));
    (name.is_wordlike() && name.weight > 0.0 && at.word == "at" && is_domain).then(|| {
        let address = format!("{}@{}", name.text, domain.text);
        (3, Token { text: address, ..joined(Kind::Code, text, &tokens[index..index + 3]) })
    })
}

/// "negative 5", and "minus 5" where there is nothing to take it from.
fn sign(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let [sign, Token { kind: Kind::Number(number), .. }, ..] = &tokens[index..] else {
        return None;
    };
    let has_number =
        |token: &Token| token.is_operand() || token.is(PRONOUNS) || token.is(RESULT_WORDS);
    let before = &tokens[..index];
    let subtracts = before.iter().any(has_number) && before.last().is_some_and(|t| t.word != "to");
    if sign.word != "negative" && (sign.word != "minus" || subtracts) {
        return None;
    }
    let negated = numerals::from_digits(&format!("-{number}"))?;
    Some((2, joined(Kind::Number(negated), text, &tokens[index..index + 2])))
}

/// In "add two numbers 5 and 10", "two" only counts what follows.
fn count(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let [Token { kind: Kind::Number(number), .. }, noun, rest @ ..] = &tokens[index..] else {
        return None;
    };
    let following = rest.iter().filter(|token| token.is_operand()).count() as u64;
    let counts = number.as_u64().is_some_and(|n| n > 1 && (n <= following || n == 2));
    (counts && noun.is(Words("numbers values integers")))
        .then(|| (1, word_for("the", text, &tokens[index..=index])))
}

fn word_for(word: &str, text: &str, tokens: &[Token]) -> Token {
    let mut token = joined(Kind::Word, text, tokens);
    token.read_as(word);
    token
}

fn joined(kind: Kind, text: &str, tokens: &[Token]) -> Token {
    let span = tokens[0].span.start..tokens[tokens.len() - 1].span.end;
    Token::new(kind, span.clone(), &text[span])
}
