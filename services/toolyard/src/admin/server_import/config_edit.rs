//! Adds programs to the config file, and leaves the rest of it as it was written.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, value};

use super::{Outcome, entry::Program};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct ConfigEdit {
    pub(super) path: PathBuf,
    original: String,
    document: DocumentMut,
    has_changed: bool,
}

impl ConfigEdit {
    pub(super) fn open(path: PathBuf) -> anyhow::Result<Self> {
        // A link to the file stays a link.
        let path = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path))?;
        let original = read(&path)?;
        // The library's own report would quote the line, which may hold a key.
        let document = original.parse().map_err(|error: toml_edit::TomlError| {
            anyhow!("{} is not valid TOML: {}", path.display(), error.message())
        })?;
        Ok(Self { path, original, document, has_changed: false })
    }

    /// An entry of that name keeps the fields that an import does not write.
    pub(super) fn put(
        &mut self,
        name: &str,
        program: &Program,
        may_replace: bool,
    ) -> anyhow::Result<Outcome> {
        let servers = self.document.entry("servers").or_insert(ArrayOfTables::new().into());
        let is_it = |entry: &dyn TableLike| entry.get("name").and_then(Item::as_str) == Some(name);
        let existing: Option<&mut dyn TableLike> = match servers {
            Item::ArrayOfTables(all) => all.iter_mut().find(|it| is_it(*it)).map(|it| it as _),
            Item::Value(toml_edit::Value::Array(all)) => {
                let mut all = all.iter_mut().filter_map(|it| it.as_inline_table_mut());
                all.find(|it| is_it(*it)).map(|it| it as _)
            }
            _ => bail!("In {}, `servers` must be in double brackets.", self.path.display()),
        };
        if let Some(existing) = existing {
            ensure!(
                existing.contains_key("command"),
                "The config file has a server of this name, with a URL."
            );
            let mut differing = fields_of(program).into_iter().collect::<Vec<_>>();
            differing.retain(|(field, new)| meaning(existing.get(field)) != meaning(new.as_ref()));
            if differing.is_empty() {
                return Ok(Outcome::Unchanged);
            }
            ensure!(
                may_replace,
                "The config file has another program of this name. Pass --replace to change it."
            );
            for (field, new) in differing {
                match (new, existing.get_mut(field)) {
                    (Some(new), Some(old)) if old.is_value() => *old = new,
                    (Some(new), _) => drop(existing.insert(field, new)),
                    (None, _) => drop(existing.remove(field)),
                }
            }
            self.has_changed = true;
            return Ok(Outcome::Replaced);
        }
        let given = fields_of(program).into_iter().filter_map(|(field, it)| Some((field, it?)));
        let mut entry: Table = [("name", value(name))].into_iter().chain(given).collect();
        if let Some(all) = servers.as_array_mut() {
            all.push(entry.into_inline_table());
        } else {
            // It goes at the end, and the comments there stay above it.
            let above = self.document.trailing().as_str().unwrap_or_default().to_owned();
            let gap = if self.original.is_empty() && !self.has_changed { "" } else { "\n" };
            entry.decor_mut().set_prefix(above + gap);
            entry.set_position(Some(isize::MAX));
            self.document.set_trailing("");
            if let Some(all) = self.document["servers"].as_array_of_tables_mut() {
                all.push(entry);
            }
        }
        self.has_changed = true;
        Ok(Outcome::Added)
    }

    /// The gateway sees the old file or the new one, never a part. A new file is its owner's alone.
    pub(super) fn save(self) -> anyhow::Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let mut text = self.document.to_string();
        if self.original.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if self.original.starts_with(BYTE_ORDER_MARK) && !text.starts_with(BYTE_ORDER_MARK) {
            text.insert_str(0, BYTE_ORDER_MARK);
        }
        let write = || {
            let folder = self.path.parent().unwrap_or(&self.path);
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            if let Ok(old) = fs::metadata(&self.path) {
                file.as_file().set_permissions(old.permissions())?;
                #[cfg(unix)]
                {
                    use std::os::unix::fs::{MetadataExt, fchown};
                    // After `sudo`, the gateway's user must still be able to read it.
                    let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
                }
            }
            file.as_file().sync_all()?;
            // Imports take turns where a folder can be locked.
            let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
            ensure!(read(&self.path)? == self.original, "it has changed meanwhile; import again");
            Ok(file.persist(&self.path).map(drop)?)
        };
        write().with_context(|| format!("cannot write the programs to {}", self.path.display()))
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read {}", path.display())),
    }
}

fn fields_of(program: &Program) -> [(&'static str, Option<Item>); 5] {
    let Program { command, args, env, env_file, cwd } = program;
    let variables = env.iter().map(|(name, text)| (name.as_str(), on_one_line(text)));
    [
        ("command", Some(value(command))),
        (
            "args",
            (!args.is_empty())
                .then(|| value(Array::from_iter(args.iter().map(|it| on_one_line(it))))),
        ),
        ("env", (!env.is_empty()).then(|| value(InlineTable::from_iter(variables)))),
        ("env_file", env_file.as_ref().map(value)),
        ("cwd", cwd.as_ref().map(value)),
    ]
}

/// A line break that is written as one would change with the file's line ends.
fn on_one_line(text: &str) -> toml_edit::Value {
    let escaped = text.contains('\n').then(|| serde_json::json!(text).to_string().parse().ok());
    escaped.flatten().unwrap_or_else(|| text.into())
}

/// A field's strings, each with its key if it has one, however they are quoted and laid out.
fn meaning(field: Option<&Item>) -> Vec<(&str, Option<&str>)> {
    let Some(field) = field else { return Vec::new() };
    if let Some(table) = field.as_table_like() {
        let mut pairs: Vec<_> = table.iter().map(|(key, it)| (key, it.as_str())).collect();
        pairs.sort_unstable();
        return pairs;
    }
    match field.as_array() {
        Some(list) => list.iter().map(|it| ("", it.as_str())).collect(),
        None => vec![("", field.as_str())],
    }
}
