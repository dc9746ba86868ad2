//! How much text a model reads at once.

use std::sync::Arc;

use tokenizers::Tokenizer;

/// No token counts for more bytes than this, which bounds the size of a text that fits, and lets a
/// huge one be ruled out without reading it.
const MAX_BYTES_PER_TOKEN: usize = 12;

/// Measures texts against what a model can read.
#[derive(Clone)]
pub struct Window(Option<Arc<Tokenizer>>);

impl Window {
    /// The local model reads 256 tokens, two of which mark the start and the end.
    pub const TOKENS: usize = 254;

    /// For a model whose tokenizer is unknown.
    pub fn estimated() -> Self {
        Self(None)
    }

    pub(super) fn exact(tokenizer: Arc<Tokenizer>) -> Self {
        Self(Some(tokenizer))
    }

    /// How many tokens a text takes. Past [`Self::TOKENS`] the count is only a lower bound.
    pub fn count(&self, text: &str) -> usize {
        let at_least = text.len().div_ceil(MAX_BYTES_PER_TOKEN);
        if at_least > Self::TOKENS {
            return at_least;
        }
        let encoded = self.0.as_ref().and_then(|tokenizer| tokenizer.encode_fast(text, false).ok());
        encoded.map_or_else(|| estimate(text), |tokens| tokens.len()).max(at_least)
    }
}

/// The start of a text, long enough to hold all of it that could fit.
pub(crate) fn readable(text: &str) -> &str {
    &text[..text.floor_char_boundary(Window::TOKENS * MAX_BYTES_PER_TOKEN)]
}

/// About four letters make a token, and any other visible character is one.
fn estimate(text: &str) -> usize {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    let visible = text.chars().filter(|c| !c.is_whitespace()).count();
    letters.div_ceil(4) + visible - letters
}
