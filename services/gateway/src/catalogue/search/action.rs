//! What a query wants done, and what a tool does.

/// The usual English verbs of each action. A query in other words is ranked by its meaning alone.
const VERBS: [(Action, &str); 4] = [
    (
        Action::Read,
        "are check count did display does download fetch find get how is list look read search see \
         show view what when where which who",
    ),
    (Action::Create, "add create file invite make new open post register start submit upload"),
    (Action::Delete, "delete destroy drop erase remove revoke"),
    (
        Action::Edit,
        "change close disable edit enable mark modify move rename reopen replace set turn update",
    ),
];
/// A verb further in says what the thing is for, as in "the job that deletes old files".
const LEADING_WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Read,
    Create,
    Delete,
    Edit,
}

impl Action {
    /// `words` are in lower case.
    pub(super) fn of_words(words: &[String]) -> Option<Self> {
        words.iter().take(LEADING_WORDS).find_map(|word| Self::of_verb(word))
    }

    pub(super) fn of_verb(word: &str) -> Option<Self> {
        let known = VERBS.iter().find(|(_, verbs)| verbs.split(' ').any(|verb| verb == word));
        known.map(|&(action, _)| action)
    }

    pub(super) fn of_method(method: &str) -> Self {
        match method {
            "POST" => Self::Create,
            "PUT" | "PATCH" => Self::Edit,
            "DELETE" => Self::Delete,
            _ => Self::Read,
        }
    }
}
