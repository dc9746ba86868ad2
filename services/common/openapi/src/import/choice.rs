//! Taking only some of a document's operations.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};
use toolyard_tools::ToolError;

const MOST_PATTERNS: usize = 1000;
const LONGEST_PATTERN: usize = 512;
const MOST_NAMED_TAGS: usize = 50;

/// The operations to import. With no pattern but those that start with `!`, it is all the others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choice {
    /// Only operations with one of these tags are tools, beside those that `operations` names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Patterns for an operation's id, its path, or its method and path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<String>,
}

pub(super) struct Chooser {
    patterns: Vec<Pattern>,
    has_taken: bool,
    /// Some of the document's, to show to someone who named none of them.
    known_tags: BTreeSet<String>,
}

struct Pattern {
    written: String,
    is_for_tags: bool,
    excludes: bool,
    glob: GlobMatcher,
    has_matched: bool,
}

impl Chooser {
    pub(super) fn new(choice: &Choice) -> Result<Self, ToolError> {
        if choice.tags.len() + choice.operations.len() > MOST_PATTERNS {
            let message = format!("`tags` and `operations` take up to {MOST_PATTERNS} patterns.");
            return Err(ToolError::invalid(message));
        }
        let tags = choice.tags.iter().map(|tag| Pattern::new(tag, true));
        let patterns = tags.chain(choice.operations.iter().map(|it| Pattern::new(it, false)));
        let patterns = patterns.collect::<Result<_, _>>()?;
        Ok(Self { patterns, has_taken: false, known_tags: BTreeSet::new() })
    }

    /// Whether the operation with these tags, and these names, is wanted.
    pub(super) fn takes(&mut self, tags: &[&str], names: &[&str]) -> bool {
        let room = MOST_NAMED_TAGS - self.known_tags.len();
        self.known_tags.extend(tags.iter().take(room).map(|tag| format!("{tag:.64}")));
        let (mut is_named, mut is_excluded) = (self.patterns.iter().all(|it| it.excludes), false);
        for pattern in &mut self.patterns {
            let candidates = if pattern.is_for_tags { tags } else { names };
            if candidates.iter().any(|candidate| pattern.glob.is_match(candidate)) {
                pattern.has_matched = true;
                *(if pattern.excludes { &mut is_excluded } else { &mut is_named }) = true;
            }
        }
        self.has_taken |= is_named && !is_excluded;
        is_named && !is_excluded
    }

    /// A warning for each pattern that matched nothing. Fails if the choice left no operation.
    pub(super) fn finish(self) -> Result<Vec<String>, ToolError> {
        if !self.has_taken && !self.patterns.is_empty() {
            let tags = Vec::from_iter(self.known_tags).join(", ");
            return Err(ToolError::invalid(format!(
                "`tags` and `operations` leave none of the document's operations. {}",
                if tags.is_empty() {
                    "It has no tags.".into()
                } else {
                    format!("Its tags include: {tags}.")
                }
            )));
        }
        let idle = self.patterns.iter().filter(|pattern| !pattern.has_matched);
        let warn = |it: &Pattern| {
            format!("`{}`: {:?} matches no operation.", field(it.is_for_tags), it.written)
        };
        Ok(idle.map(warn).collect())
    }
}

impl Pattern {
    fn new(written: &str, is_for_tags: bool) -> Result<Self, ToolError> {
        let written = written.trim();
        let text = written.strip_prefix('!').unwrap_or(written);
        let invalid = || {
            let field = field(is_for_tags);
            ToolError::invalid(format!(
                "`{field}`: expected patterns of 1 to {LONGEST_PATTERN} bytes."
            ))
        };
        if !(1..=LONGEST_PATTERN).contains(&text.len()) {
            return Err(invalid());
        }
        // Only `*` is special, as paths are full of braces.
        let glob = text.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
        let glob = GlobBuilder::new(&glob).case_insensitive(true).backslash_escape(false).build();
        Ok(Self {
            written: written.to_owned(),
            is_for_tags,
            excludes: written.starts_with('!'),
            glob: glob.map_err(|_| invalid())?.compile_matcher(),
            has_matched: false,
        })
    }
}

fn field(is_for_tags: bool) -> &'static str {
    if is_for_tags { "tags" } else { "operations" }
}
