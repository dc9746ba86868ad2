//! Numbers as people write them: in digits, in words, or in both.

use serde_json::Number;

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
                     fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str = "third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
const SCALES: [(&str, f64); 5] =
    [("dozen", 12.0), ("hundred", 1e2), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9)];

/// Reads digits such as `-1,250.5`, and keeps every one that counts.
pub(crate) fn from_digits(digits: &str) -> Option<Number> {
    let plain = digits.replace(',', "").replace('−', "-");
    let rounded = from_float(plain.parse().ok()?)?;
    let (sign, size) = plain.strip_prefix('-').map_or(("", &*plain), |size| ("-", size));
    let (whole, fraction) = size.split_once('.').unwrap_or((size, ""));
    if plain.contains(['e', 'E']) || whole.len() + fraction.len() <= f64::DIGITS as usize {
        return Some(rounded);
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|w| !w.is_empty()).unwrap_or("0");
    format!("{sign}{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').parse().ok()
}

pub(crate) fn from_float(number: f64) -> Option<Number> {
    const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if number.fract() == 0.0 && number.abs() < FIRST_INEXACT {
        return Some((number as i64).into());
    }
    Number::from_f64(number)
}

/// Whether it has as many digits as floating point keeps, and is no plain whole number.
pub(crate) fn looks_rounded(number: &Number) -> bool {
    let text = number.to_string();
    let digits = text.split(['e', 'E']).next().unwrap_or_default().replace(['-', '.'], "");
    text.contains('.') && digits.trim_matches('0').len() >= f64::DIGITS as usize
}

/// The number that `words` begin with, and how many of them it takes.
pub(crate) fn from_words(words: &[&str]) -> Option<(Number, usize)> {
    if let Some(position) = position(ORDINALS, words.first()?) {
        return Some(((position + 3).into(), 1));
    }
    let (whole, mut taken) = whole_number(words)?;
    let mut digits = format!("{whole}.");
    if words.get(taken) == Some(&"point") {
        let decimals = words[taken + 1..].iter().map_while(|word| position(UNITS, word));
        let decimals: Vec<_> = decimals.map(|digit| digit.to_string()).collect();
        taken += decimals.len() + usize::from(!decimals.is_empty());
        digits.extend(decimals);
    } else if words[taken..].starts_with(&["and", "a", "half"]) {
        taken += 3;
        digits.push('5');
    }
    Some((from_digits(&digits)?, taken))
}

pub(crate) fn is_ordinal(word: &str) -> bool {
    let digits = word.trim_end_matches(char::is_alphabetic);
    position(ORDINALS, word).is_some() || digits != word && digits.parse::<u64>().is_ok()
}

fn whole_number(words: &[&str]) -> Option<(f64, usize)> {
    let (mut total, mut group, mut taken) = (0.0, 0.0, 0);
    // What is added next must be smaller: "twenty one" is one number, "one twenty" two.
    let mut room = f64::INFINITY;
    for (index, word) in words.iter().enumerate() {
        let scales_next = words.get(index + 1).is_some_and(|next| scale(next).is_some());
        let leading = (index == 0 && scales_next)
            .then(|| if *word == "a" { Some(1.0) } else { from_digits(word)?.as_f64() });
        if let Some(small) = leading.flatten().or_else(|| below_hundred(word)) {
            // "one hundred and two hundred" are two numbers.
            let starts_another = group >= 100.0 && words.get(index + 1) == Some(&"hundred");
            if small >= room || starts_another {
                break;
            }
            group += small;
            room = if small >= 20.0 && small % 10.0 == 0.0 { 10.0 } else { 0.0 };
        } else if let Some(scale) = scale(word).filter(|_| index == 0 || group != 0.0) {
            group = if index == 0 { scale } else { group * scale };
            if scale >= 1e3 {
                total += std::mem::take(&mut group);
            }
            room = scale;
        } else if *word == "and" && index > 0 && room >= 100.0 {
            continue;
        } else {
            break;
        }
        taken = index + 1;
    }
    (taken > 0).then_some((total + group, taken))
}

fn below_hundred(word: &str) -> Option<f64> {
    let tens = |word| position(TENS, word).map(|position| (position + 2) * 10);
    let number = match word.split_once('-') {
        Some((first, second)) => tens(first)? + position(UNITS, second)?,
        None => position(UNITS, word).or_else(|| tens(word))?,
    };
    Some(number as f64)
}

pub(crate) fn scale(word: &str) -> Option<f64> {
    SCALES.iter().find(|(name, _)| *name == word).map(|&(_, scale)| scale)
}

fn position(list: &str, word: &str) -> Option<usize> {
    list.split_ascii_whitespace().position(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_read_as_far_as_they_make_one_number() {
        for (text, expected) in [
            ("forty-two apples", Some(("42", 1))),
            ("two hundred and five and six", Some(("205", 4))),
            ("one hundred and two hundred", Some(("100", 2))),
            ("a thousand twenty four", Some(("1024", 4))),
            ("1.5 million", Some(("1500000", 2))),
            ("three point one four", Some(("3.14", 4))),
            ("two and a half", Some(("2.5", 4))),
            ("five and ten", Some(("5", 1))),
            ("a user", None),
        ] {
            let words: Vec<_> = text.split(' ').collect();
            let read = from_words(&words).map(|(number, taken)| (number.to_string(), taken));
            assert_eq!(read, expected.map(|(number, taken)| (number.into(), taken)), "{text}");
        }
    }

    #[test]
    fn long_numbers_stay_exact() {
        assert_eq!(from_digits("18,446,744,073,709,551,615"), Some(u64::MAX.into()));
        for digits in ["25000000000000000001", "-1234567890123456.78", "0.12345678901234567891"] {
            assert_eq!(from_digits(digits).unwrap().to_string(), digits);
        }
    }
}
