//! Choosing some of a source's files by their paths.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

/// Folders, files and patterns in the syntax of `.gitignore`. With none, every path is chosen.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(super) struct Patterns(Option<Box<Gitignore>>);

impl TryFrom<Vec<String>> for Patterns {
    type Error = ignore::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut builder = GitignoreBuilder::new(".");
        if patterns.iter().all(|pattern| pattern.starts_with('!')) {
            builder.add_line(None, "*")?;
        }
        for pattern in &patterns {
            let (not, path) =
                pattern.strip_prefix('!').map_or(("", &**pattern), |path| ("!", path));
            let path = path.trim_start_matches("./").trim_end_matches('/');
            // A plain name is the one at the top, and not each of that name.
            let root = if path.contains(['*', '?', '[', '/']) { "" } else { "/" };
            let path = if matches!(path, "" | ".") { "*" } else { path };
            builder.add_line(None, &format!("{not}{root}{path}"))?;
            builder.add_line(
                None,
                &format!(
                    "{not}{}{path}/**",
                    if root.is_empty() && !path.contains('/') { "**/" } else { root }
                ),
            )?;
        }
        Ok(Self(Some(builder.build()?.into())))
    }
}

impl Patterns {
    pub(super) fn choose(&self, path: &str) -> bool {
        let path = path.trim_start_matches('/');
        self.0.as_ref().is_none_or(|patterns| patterns.matched(path, false).is_ignore())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_files_and_patterns_choose_what_they_say() {
        let all = ["README.md", "a.txt", "docs/a.md", "docs/old/b.md", "src/docs/c.rs"];
        for (patterns, expected) in [
            (&[][..], &all[..]),
            (&["."], &all),
            (&["docs"], &["docs/a.md", "docs/old/b.md"]),
            (&["./docs/", "README.md"], &["README.md", "docs/a.md", "docs/old/b.md"]),
            (&["*.md", "!docs/old"], &["README.md", "docs/a.md"]),
            (&["docs/*.md"], &["docs/a.md"]),
            (&["/docs/**/*.md"], &["docs/a.md", "docs/old/b.md"]),
            (&["!docs", "!*.rs"], &["README.md", "a.txt"]),
        ] {
            let chosen =
                Patterns::try_from(Vec::from_iter(patterns.iter().map(|it| it.to_string())))
                    .unwrap();
            assert_eq!(
                Vec::from_iter(all.into_iter().filter(|it| chosen.choose(it))),
                expected,
                "{patterns:?}"
            );
        }
    }
}
