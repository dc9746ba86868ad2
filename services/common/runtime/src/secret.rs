use std::{fs, io::Write, path::Path};

use anyhow::Context;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use secrecy::SecretString;
pub(crate) use toolyard_base::read_secret as read;

/// Where `TOOLYARD_SECRET` is kept in the data folder, if it is not set.
pub(crate) const FILE: &str = "secret";

/// Reads the secret kept at `path`, generating it on first use. Only its owner can read the file.
pub(crate) fn load_or_generate(path: &Path) -> anyhow::Result<SecretString> {
    if !path.exists() {
        generate(path).with_context(|| format!("cannot create {}", path.display()))?;
    }
    read(path).with_context(|| {
        format!(
            "cannot read {}; if it is damaged, delete it to have a new one made",
            path.display()
        )
    })
}

fn generate(path: &Path) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        // Another process that started at the same moment won; its secret serves both.
        Err(failure) if failure.error.kind() != std::io::ErrorKind::AlreadyExists => {
            Err(failure.error)
        }
        _ => Ok(()),
    }
}
