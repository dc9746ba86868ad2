//! Who the backend's callers are, and how a person signs in at an issuer.

pub(crate) mod callers;
pub(crate) mod issuer;
