//! The tools that a message is read against.

pub(crate) mod parameter;
pub(crate) mod profile;

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use toolyard_tools::{ToolSpec, name_words};

use self::profile::Profile;
use crate::{
    language::{
        english,
        token::{Clause, Token},
    },
    reading::arithmetic,
};

const MOST_CANDIDATES: usize = 64;
const MOST_PROFILES: usize = 1024;

/// The profiles of the tools that have been candidates, by name.
#[derive(Default)]
pub(super) struct Profiles(Mutex<HashMap<String, (ToolSpec, Arc<Profile>)>>);

impl Profiles {
    pub(super) fn of(&self, tool: &ToolSpec) -> Arc<Profile> {
        if let Some((_, profile)) = self.0.lock().get(&tool.name).filter(|(spec, _)| spec == tool) {
            return profile.clone();
        }
        let profile = Arc::new(Profile::new(tool));
        let mut profiles = self.0.lock();
        if profiles.len() >= MOST_PROFILES {
            profiles.clear();
        }
        profiles.insert(tool.name.clone(), (tool.clone(), profile.clone()));
        profile
    }
}

/// The gateway offers a few tools, best first, and all are kept in that order. A longer list, such as
/// a whole server's, is cut to those that have most of the message's words.
pub(super) fn shortlist(message: Clause<'_>, tools: &[ToolSpec]) -> Vec<ToolSpec> {
    let mut tools: Vec<&ToolSpec> = tools.iter().collect();
    if tools.len() > MOST_CANDIDATES {
        let telling = message.tokens.iter().filter(|token| token.weight > 0.0);
        let words: Vec<Vec<&str>> = telling
            .map(|token| match token.is_operand() {
                true => arithmetic::tool_words().collect(),
                false => token.terms.iter().flat_map(|t| english::with_synonyms(t)).collect(),
            })
            .collect();
        tools.sort_by_cached_key(|tool| {
            let (source, name) = tool.name.rsplit_once("__").unwrap_or(("", &tool.name));
            let text =
                format!("{} {}", tool.name, tool.description.lines().next().unwrap_or_default());
            let text = text.to_lowercase();
            let shared = words.iter().filter(|forms| forms.iter().any(|form| text.contains(form)));
            let is_said = |word: &String| {
                let begins = |token: &Token| word.len() > 2 && token.word.starts_with(word);
                word == "get"
                    || message.tokens.iter().any(begins)
                    || words.iter().flatten().any(|form| form == word)
            };
            let unsaid = name_words(name).iter().filter(|word| !is_said(word)).count();
            let is_named = message.text().contains(&tool.name);
            (!is_named && !source.is_empty(), unsaid as isize - 2 * shared.count() as isize)
        });
    }
    tools.into_iter().take(MOST_CANDIDATES).cloned().collect()
}
