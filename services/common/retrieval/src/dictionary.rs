//! Telling a word of English from a slip of the fingers.

use std::sync::Arc;

use tokenizers::Tokenizer;

/// The twenty thousand or so words that an English model's tokenizer keeps whole.
#[doc(hidden)]
#[derive(Clone)]
pub struct Dictionary(pub(crate) Arc<Tokenizer>);

impl Dictionary {
    /// Whether it has a lower-case word, or one that the word is a regular form of.
    pub fn has(&self, word: &str) -> bool {
        const ENDINGS: [(&str, &str); 8] = [
            ("", ""),
            ("s", ""),
            ("ies", "y"),
            ("ed", ""),
            ("ed", "e"),
            ("ing", ""),
            ("ing", "e"),
            ("able", ""),
        ];
        ENDINGS.iter().any(|(ending, plain)| {
            let base = word.strip_suffix(ending).map(|base| format!("{base}{plain}"));
            base.is_some_and(|base| self.0.token_to_id(&base).is_some())
        })
    }
}
