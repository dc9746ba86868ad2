//! Telling a follow-up, which leans on the question before it, from a new question.

use toolyard_retrieval::text;

/// Below 1, so that what is asked now always counts for more.
const CONTINUING: f32 = 0.7;
const REFERRING: f32 = 0.5;
/// A question with more words of its own than this stands alone.
const MAX_TELLING_WORDS: usize = 5;

const OPENINGS: &str = "and,or,but,also,then,same,even,only,what about,how about,what if,\
    what else,anything else,why not,und,et,y,а,и,那";
/// These open a fragment only if it is asked: "in Germany?", but not "on call rota".
const PREPOSITIONS: &str = "for in on at with without after before during since until from by";
const REFERENCES: &str = "it its they them their those these that this he she him her his too \
    instead afterwards";

/// How much the question before counts beside `question`; 0 if that stands alone.
pub(super) fn weight_of_context(question: &str) -> f32 {
    let question = question.to_lowercase();
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let telling = |words: &[String]| {
        words.iter().filter(|word| !text::is_stop_word(word) && !is_in(REFERENCES, word)).count()
    };
    let words = text::words(&question);
    if telling(&words) > MAX_TELLING_WORDS {
        return 0.0;
    }
    let spaced = words.join(" ") + " ";
    let opens_with = |opening: &str| spaced.starts_with(&format!("{opening} "));
    let is_fragment = question.trim_end().ends_with('?') && PREPOSITIONS.split(' ').any(opens_with);
    if OPENINGS.split(',').any(opens_with) || is_fragment || telling(&words) == 0 {
        return CONTINUING;
    }

    // Later in a question, "it" is something that the question itself has named.
    let clause = text::words(question.split([',', '.', ';', ':']).next().unwrap_or_default());
    let refers_back = clause.iter().enumerate().any(|(at, word)| {
        // As in "is it safe to deploy".
        let is_empty_subject = word == "it" && clause[at..].iter().take(3).any(|next| next == "to");
        is_in(REFERENCES, word) && !is_empty_subject && telling(&clause[..at]) <= 3
    });
    if refers_back { REFERRING } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_question_that_cannot_stand_alone_takes_context() {
        for follow_up in [
            "and dental?",
            "What about interns",
            "in Germany?",
            "who approves it?",
            "why?",
            "Und im Mai?",
        ] {
            assert!(weight_of_context(follow_up) > 0.0, "{follow_up}");
        }
        for new in [
            "parking",
            "on call rota",
            "android builds",
            "is it safe to deploy on fridays",
            "my laptop broke, who fixes it",
            "and how do new contractors request access to the billing database",
        ] {
            assert!(weight_of_context(new) == 0.0, "{new}");
        }
    }
}
