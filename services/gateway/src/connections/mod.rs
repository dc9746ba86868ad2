//! The credentials with which APIs and MCP servers are called: shared ones, and each person's own.
//!
//! A source has an [`Access`], which gives each call its [`Proof`]. What people have connected is in
//! the `table`. `authorization` gets OAuth's first tokens, and `renewal` the later ones.

mod access;
mod auth;
mod authorization;
mod discovery;
mod proof;
mod provider;
mod renewal;
mod table;
pub(crate) mod url_keys;

use sqlx::AnyPool;
use toolyard_base::outbound::Outbound;

pub(crate) use self::{
    access::{Access, Terms, Ticket, holder_of},
    auth::{Auth, AuthKind, GivenAuth, Secret},
    authorization::Answer,
    proof::Proof,
    table::{ListedVersion, forget_holder, forget_source},
};
use crate::store::vault::Vault;

/// What the access to every source needs. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Connections {
    pub(crate) pool: AnyPool,
    pub(crate) vault: Vault,
    pub(crate) outbound: Outbound,
    /// Where people reach the web page.
    pub(crate) page: String,
    /// False with `TOOLYARD_AUTH=none`.
    pub(crate) has_people: bool,
}
