//! Tells a model what stands behind the discovery tools, as far as its caller may use it.

use toolyard_tools::RUN_SCRIPT;

use super::lists::one_line;
use crate::{
    catalogue::View,
    source::{DOCUMENT_SEARCH, Details},
};

pub(super) const MOST_SOURCES: usize = 40;
const LONGEST_TITLE: usize = 60;

pub(crate) fn instructions(view: &View<'_>) -> String {
    let mut sentences = Vec::new();
    if view.shown(DOCUMENT_SEARCH).is_some() {
        sentences.push(format!("{DOCUMENT_SEARCH} answers questions from the team's documents."));
    }
    let mut sources = view.sources().map(|(name, source)| match &source.details {
        Details::Api(api) if !api.title.trim().is_empty() => {
            format!("{name} ({:?})", one_line(&api.title, LONGEST_TITLE))
        }
        _ => name.clone(),
    });
    let named: Vec<String> = sources.by_ref().take(MOST_SOURCES).collect();
    if !named.is_empty() {
        let more = if sources.next().is_some() { " and others" } else { "" };
        sentences.push(format!("There are tools for these sources: {}{more}.", named.join(", ")));
    }
    sentences.push("Find a tool with list_tools, and run it with execute.".to_owned());
    sentences.push("To keep a result small, give a jq filter as `select`.".to_owned());
    if view.admit_by_policy(RUN_SCRIPT).is_ok() {
        sentences.push(format!("For many calls, use {RUN_SCRIPT}."));
    }
    sentences.join(" ")
}
