//! The commands of access control.

pub(crate) mod approvals;
pub(crate) mod audit;
pub(crate) mod keys;
pub(crate) mod login;
pub(crate) mod people;
pub(crate) mod policy;
pub(crate) mod saved_login;
pub(crate) mod sign_in;
pub(crate) mod token;
