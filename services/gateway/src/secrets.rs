//! The secrets that the gateway hands out. Only their hashes are stored; with 256 random bits, a
//! fast hash is enough.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
pub(crate) use toolyard_runtime::people::SESSION_PREFIX as SESSION;

// How each kind starts, so that secret scanners, and the audit trail, can tell one.
pub(crate) const KEY: &str = "tyk_";
pub(crate) const INVITATION: &str = "tyi_";
pub(crate) const CODE: &str = "tyc_";
pub(crate) const ACCESS_TOKEN: &str = "tya_";
pub(crate) const REFRESH_TOKEN: &str = "tyr_";
pub(crate) const CLIENT_SECRET: &str = "tyx_";
pub(crate) const PREFIXES: [&str; 7] =
    [KEY, INVITATION, SESSION, CODE, ACCESS_TOKEN, REFRESH_TOKEN, CLIENT_SECRET];
/// The characters of a secret after its prefix.
pub(crate) const LENGTH: usize = 43;

pub(crate) fn generate(prefix: &str) -> String {
    format!("{prefix}{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
}

pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// What a key or a grant goes by in public.
pub(crate) fn new_id() -> String {
    hex::encode(rand::random::<[u8; 6]>())
}
