//! Front ends draw an answer as Markdown, so text that is none is escaped for them.

use toolyard_planner::{Part, parts};

use crate::reply::ChatReply;

/// The planner's answer, with what it quotes of plain text escaped. Its own words stay as they are,
/// since it reads them again in the next request's history.
pub(super) fn planners_answer(reply: &ChatReply) -> String {
    let sources = reply.sources.iter().map(|it| (it.title.as_str(), it.label("format")));
    let stretches = parts(&reply.response, sources).into_iter().map(|part| match part {
        Part::Own(text) | Part::Markdown(text) => text.to_owned(),
        Part::Text(text) => escaped(text),
    });
    stretches.collect()
}

/// Markdown that reads as `text` does. Little is escaped, for the clients that show it raw.
pub(super) fn escaped(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("  \n")
}

fn line(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let digits = characters.iter().take_while(|it| it.is_ascii_digit()).count();
    let mut markdown = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let (before, after) = (characters[..at].last(), characters.get(at + 1));
        let is_markup = match character {
            '\\' | '*' | '`' | '[' | ']' | '<' | '~' | '|' => true,
            '&' => after.is_some_and(|next| !next.is_whitespace()),
            '_' => ![before, after].iter().all(|it| it.is_some_and(|it| it.is_alphanumeric())),
            '#' | '-' | '+' | '>' | '=' => at == 0,
            '.' | ')' => at > 0 && at == digits && after.is_none_or(|next| next.is_whitespace()),
            ' ' | '\t' if at == 0 => {
                markdown += &format!("&#{};", u32::from(character));
                continue;
            }
            _ => false,
        };
        markdown.extend(is_markup.then_some('\\'));
        markdown.push(character);
    }
    markdown
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::escaped;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn escaped_text_reads_as_it_was_written(
            lines in prop::collection::vec(r"([ -~é\t]|[-_*#1. ]|&amp;){0,12}[!-~]", 1..4),
        ) {
            let (text, mut shown) = (lines.join("\n"), String::new());
            let markdown = escaped(&text);
            for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
                match event {
                    Event::Text(piece) => shown += &piece,
                    Event::HardBreak => shown.push('\n'),
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    markup => prop_assert!(false, "{markdown:?} has {markup:?}"),
                }
            }
            prop_assert_eq!(shown, text);
        }
    }
}
