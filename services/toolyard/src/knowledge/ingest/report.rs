//! Telling the user what became of each file.

use std::{collections::HashMap, io, path::Path};

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::output::{printable, say};

pub(super) struct Report {
    is_json: bool,
    entries: Vec<Entry>,
    /// For each warning, the first file that it was printed for.
    first_warned: HashMap<String, String>,
    /// Drawn only on a terminal.
    progress: ProgressBar,
}

/// One file: the backend's status for it, and its path.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    pub(super) path: String,
    pub(super) status: Status,
    pub(super) document_id: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) title: String,
    pub(super) chunks: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
    #[serde(skip_serializing)]
    pub(super) pending_approval: Option<Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Created,
    Replaced,
    Unchanged,
    Removed,
    Skipped,
    #[default]
    Failed,
}

impl Report {
    pub(super) fn new(is_json: bool) -> Self {
        Self {
            is_json,
            entries: Vec::new(),
            first_warned: HashMap::new(),
            progress: ProgressBar::hidden(),
        }
    }

    pub(super) fn start(&mut self, files: usize) -> ProgressBar {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} files  {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        self.progress = ProgressBar::new(files as u64).with_style(style);
        self.progress.clone()
    }

    pub(super) fn add(&mut self, entry: Entry) -> io::Result<()> {
        if !self.is_json && (entry.status != Status::Unchanged || !entry.warnings.is_empty()) {
            self.progress.suspend(|| entry.print(&mut self.first_warned))?;
        }
        self.entries.push(entry);
        Ok(())
    }

    pub(super) fn removed_ids(&self) -> impl Iterator<Item = &str> {
        let removed = self.entries.iter().filter(|entry| entry.status == Status::Removed);
        removed.filter_map(|entry| entry.document_id.as_deref())
    }

    /// Ends one round of a watch, which is silent if nothing happened.
    pub(super) fn finish_round(mut self) -> io::Result<()> {
        self.progress.finish_and_clear();
        match self.entries.len() {
            0 => Ok(()),
            _ if self.is_json => say(self.json().to_string()),
            1 => Ok(()),
            _ => say(self.totals()),
        }
    }

    /// Prints the totals, and fails if any file did.
    pub(super) fn finish(mut self) -> anyhow::Result<()> {
        self.progress.finish_and_clear();
        if self.is_json {
            say(format!("{:#}", self.json()))?;
        } else if self.entries.is_empty() {
            say("No files were found. Hidden files and those in .gitignore are passed over.")?;
        } else {
            say(self.totals())?;
        }
        match self.count(Status::Failed) {
            0 => Ok(()),
            1 => bail!("1 file failed. If it is not wanted, name it in its folder's .ignore file"),
            failed => {
                bail!("{failed} files failed. Name any that are not wanted in a .ignore file")
            }
        }
    }

    fn count(&self, status: Status) -> usize {
        self.entries.iter().filter(|entry| entry.status == status).count()
    }

    fn totals(&self) -> String {
        let counts = Status::ALL.map(|status| (status.name(), self.count(status)));
        let counts = counts.iter().filter(|(_, count)| *count > 0);
        counts.map(|(name, n)| format!("{n} {name}")).collect::<Vec<_>>().join(", ")
    }

    fn json(&mut self) -> Value {
        self.entries.sort_by(|a, b| a.path.cmp(&b.path));
        let counts =
            Status::ALL.map(|status| (status.name().to_owned(), self.count(status).into()));
        let mut report = Map::from_iter(counts);
        report.insert("documents".to_owned(), json!(self.entries));
        report.into()
    }
}

impl Entry {
    pub(super) fn new(path: &Path, status: Status) -> Self {
        Self { path: path.display().to_string(), status, ..Self::default() }
    }

    pub(super) fn failed(path: &Path, error: &anyhow::Error) -> Self {
        Self { error: Some(format!("{error:#}")), ..Self::new(path, Status::Failed) }
    }

    fn print(&self, first_warned: &mut HashMap<String, String>) -> io::Result<()> {
        let line = |label: &str| format!("{label:<9}{}", self.path.replace('\n', "\\n"));
        let complain =
            |label, cause: &str| eprintln!("{}", printable(&format!("{}: {cause}", line(label))));
        match &self.error {
            Some(error) => complain(self.status.name(), error),
            None => say(line(self.status.name()))?,
        }
        for warning in &self.warnings {
            match first_warned.entry(warning.clone()).or_insert_with(|| self.path.clone()) {
                first if *first == self.path => complain("warning", warning),
                first => complain("warning", &format!("as for {first}")),
            }
        }
        Ok(())
    }
}

impl Status {
    const ALL: [Self; 6] = [
        Self::Created,
        Self::Replaced,
        Self::Unchanged,
        Self::Removed,
        Self::Skipped,
        Self::Failed,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Replaced => "replaced",
            Self::Unchanged => "unchanged",
            Self::Removed => "removed",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
        }
    }
}
