//! Who is calling: `people`, and the `keys` and `grants` that act for them.
//!
//! `callers` turns any credential into its caller. `oauth` and `sign_in` hand credentials out.

pub(crate) mod callers;
pub(crate) mod grants;
pub(crate) mod keys;
pub(crate) mod oauth;
pub(crate) mod people;
mod sign_in;
