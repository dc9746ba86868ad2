//! Meanings that a token has only among its neighbours: phrases, number words and operators.

use super::{
    english::{self, PHRASES, PRONOUNS, RESULT_WORDS, Words},
    numerals,
    token::{Kind, Token},
};

/// Symbols and words that are operators only between two numbers.
const INFIXES: [(Words, &str); 5] = [
    (Words("+"), "plus"),
    (Words("- − –"), "minus"),
    (Words("* × x ·"), "multiply"),
    (Words("/ ÷ over"), "divide"),
    (Words("^ **"), "power"),
];

pub(super) fn interpret(text: &str, mut tokens: Vec<Token>) -> Vec<Token> {
    // These hyphens only join, as in "5-day".
    tokens.retain(|token| {
        let (before, after) = (&text[..token.span.start], &text[token.span.end..]);
        let joins =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphabetic);
        !(token.word == "-" && joins)
    });
    for rule in [number_words, phrase, spelled_email, sign, percentage, operator, count] {
        let mut index = 0;
        while index < tokens.len() {
            if let Some((length, token)) = rule(text, &tokens, index) {
                tokens.splice(index..index + length, [token]);
            }
            index += 1;
        }
    }
    for index in (0..tokens.len()).rev() {
        if let Some((length, negation)) = negated_power(text, &tokens[index..]) {
            tokens.splice(index..index + length, negation);
        }
    }
    tokens
}

/// A power binds tighter than a minus sign, so "-2^2" is "(-1 * 2^2)".
fn negated_power(text: &str, tokens: &[Token]) -> Option<(usize, Vec<Token>)> {
    let [base, power, ..] = tokens else { return None };
    if !base.is_operand() || !Words("^ ** ² ³").contains(&power.text) {
        return None;
    }
    let digits = base.text.strip_prefix(['-', '−'])?;
    let (start, middle) = (base.span.start, base.span.end - digits.len());
    let mut depth = 0;
    let is_inside = |token: &&Token| {
        let is_inside =
            depth > 0 || token.is_operand() || token.means("power") || token.word == "(";
        depth += i32::from(token.word == "(") - i32::from(token.word == ")");
        is_inside
    };
    let length = tokens.iter().take_while(is_inside).count();
    let end = tokens[length - 1].span.end;
    let mut negation = vec![
        Token::new(Kind::Mark, start..start, "("),
        Token::new(Kind::Number((-1).into()), start..middle, "-1"),
        word_for("multiply", text, &[Token::new(Kind::Mark, middle..middle, "")]),
        Token::new(Kind::Number(numerals::from_digits(digits)?), middle..base.span.end, digits),
    ];
    negation.extend_from_slice(&tokens[1..length]);
    negation.push(Token::new(Kind::Mark, end..end, ")"));
    Some((length, negation))
}

/// How many tokens from an index on are replaced, and by what.
type Rewrite = Option<(usize, Token)>;

fn number_words(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let words: Vec<&str> = tokens[index..].iter().take(16).map(|t| t.word.as_str()).collect();
    let (number, length) = numerals::from_words(&words)?;
    let mut token = joined(Kind::Number(number), text, &tokens[index..index + length]);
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
    let mut token = word_for(word, text, &rest[..length]);
    if *word == "goes-into" {
        token.terms.push("divide".into());
    }
    Some((length, token))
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
    let subtracts =
        index > 0 && (ends_operand(&tokens[index - 1]) || tokens[index - 1].word == "then");
    if sign.word != "negative" && (sign.word != "minus" || subtracts) {
        return None;
    }
    let negated = numerals::from_digits(&format!("-{number}"))?;
    Some((2, joined(Kind::Number(negated), text, &tokens[index..index + 2])))
}

/// "15% of" is "0.15 times"; [`operator`] then reads the "of".
fn percentage(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let [Token { kind: Kind::Number(number), .. }, percent, of, ..] = &tokens[index..] else {
        return None;
    };
    let share = numerals::from_float(number.as_f64()? / 100.0)?;
    (percent.is(Words("% percent")) && of.word == "of")
        .then(|| (2, joined(Kind::Number(share), text, &tokens[index..index + 2])))
}

fn operator(text: &str, tokens: &[Token], index: usize) -> Rewrite {
    let token = &tokens[index];
    let (previous, next) = (tokens[..index].last(), tokens.get(index + 1));
    let is_infix = previous.is_some_and(ends_operand)
        && next.is_some_and(|next| {
            next.is_operand()
                || next.is(Words("( √"))
                || tokens.get(index + 2).is_some_and(|t| t.word == "(")
        });
    let after_percentage = previous
        .is_some_and(|t| t.is_operand() && (t.word.ends_with('%') || t.word.ends_with("percent")));
    let ahead = |offset: usize, words| tokens.get(index + offset).is_some_and(|t| t.is(words));
    let (length, word) = match token.word.as_str() {
        "√" => (1, "sqrt"),
        "²" => (1, "squared"),
        "³" => (1, "cubed"),
        "°" => (1, "degrees"),
        "of" if after_percentage => (1, "multiply"),
        "take" if next?.is_operand() && ahead(2, Words("from away off")) => (1, "subtract"),
        "away" | "off" if previous?.is_operand() => {
            (1 + usize::from(ahead(1, Words("from"))), "from")
        }
        "up" if ahead(1, Words("to")) && tokens.get(index + 2)?.is_operand() => (2, "max"),
        // "she's 28"
        "he" | "she" if ahead(1, Words("is")) && tokens.get(index + 2)?.is_operand() => (2, "age"),
        "he" | "she" if ahead(2, Words("s")) && tokens.get(index + 3)?.is_operand() => (3, "age"),
        "to" if ends_operand(previous?)
            && ahead(1, Words("the"))
            && numerals::is_ordinal(&tokens.get(index + 2)?.word) =>
        {
            (2, "power")
        }
        "square" if ahead(1, Words("root roots")) => {
            return Some((
                1,
                Token { terms: english::terms("square"), implied: None, ..token.clone() },
            ));
        }
        _ => (1, INFIXES.iter().find(|(symbols, _)| is_infix && token.is(*symbols))?.1),
    };
    Some((length, word_for(word, text, &tokens[index..index + length])))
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

fn ends_operand(token: &Token) -> bool {
    token.is_operand()
        || token.implied.is_some()
        || token.is(Words(") ² ³"))
        || token.is(PRONOUNS)
        || token.is(RESULT_WORDS)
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
