//! The links between documents.
//!
//! A chunk never points at a document, but at a [`Name`] that documents are known by: an address or
//! a title. So a link is right before its target arrives, and after the target is replaced.

mod addresses;
mod neighbours;
mod titles;

use std::collections::BTreeSet;

pub(crate) use addresses::address_within;
pub(crate) use neighbours::Neighbour;
pub(crate) use titles::{Titles, title_key};

use crate::document::Document;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    /// What an explicit link leads to.
    Address(String),
    /// What a mention leads to.
    Title(String),
}

impl Name {
    pub(crate) const TITLE_PREFIX: &str = "title:";
    pub(crate) const ADDRESS_PREFIX: &str = "address:";

    pub(crate) fn of_document(Document { id, title, origin, .. }: &Document) -> Vec<Self> {
        let addresses =
            [id].into_iter().chain(&origin.url).flat_map(|it| addresses::of_document(it));
        let names: BTreeSet<_> =
            addresses.map(Self::Address).chain(title_key(title).map(Self::Title)).collect();
        names.into_iter().collect()
    }

    /// The name as the stores keep it.
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Address(address) => format!("{}{address}", Self::ADDRESS_PREFIX),
            Self::Title(title) => format!("{}{title}", Self::TITLE_PREFIX),
        }
    }

    pub(crate) fn from_key(key: &str) -> Self {
        match key.strip_prefix(Self::TITLE_PREFIX) {
            Some(title) => Self::Title(title.to_owned()),
            None => Self::Address(key.strip_prefix(Self::ADDRESS_PREFIX).unwrap_or(key).to_owned()),
        }
    }
}
