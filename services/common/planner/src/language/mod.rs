//! English, and the tokens that a message is cut into.

pub(crate) mod english;
pub(crate) mod lexer;
mod notation;
pub(crate) mod numerals;
pub(crate) mod token;
