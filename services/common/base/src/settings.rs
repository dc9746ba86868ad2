use std::{
    any::Any,
    collections::{BTreeMap, HashMap},
    fmt::{self, Display},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use anyhow::ensure;
use bytesize::ByteSize;
use parking_lot::Mutex;
use secrecy::SecretString;
use url::Url;

/// Far enough for any timeout, and near enough that adding it to a clock cannot overflow.
const LONGEST_DURATION: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
const LARGEST_SECRET: usize = 64 << 10;

/// Named values to configure services from. An empty value counts as unset.
///
/// Reading never fails: a bad value is noted and the default returned, so that
/// [`finish`](Self::finish) can report every bad value together.
#[derive(Default)]
pub struct Settings {
    values: HashMap<String, String>,
    problems: Mutex<BTreeMap<String, String>>,
    shared: Mutex<Vec<Box<dyn Any + Send>>>,
}

/// Every bad setting, with what is wrong with it.
#[derive(Debug, thiserror::Error)]
pub struct SettingsError(BTreeMap<String, String>);

impl Settings {
    pub fn from_env() -> Self {
        std::env::vars_os().fold(Self::default(), |settings, (name, value)| {
            settings.with(&name.to_string_lossy(), value.to_string_lossy())
        })
    }

    /// Sets one value, replacing any earlier one.
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.values.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// A value that will not print, and that no error quotes. If it is unset, it is read from the
    /// file that `{name}_FILE` names.
    pub fn secret(&self, name: &str) -> Option<SecretString> {
        self.text(name).map(SecretString::from).or_else(|| {
            let name = format!("{name}_FILE");
            // The path is not quoted, in case the secret itself was put there by mistake.
            let secret = read_secret(self.text(&name)?.as_ref());
            secret.map_err(|error| self.reject(&name, format!("cannot be read: {error}"))).ok()
        })
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Option<T> {
        self.read(name, T::from_str)
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str, default: T) -> T {
        self.optional(name).unwrap_or(default)
    }

    /// Comma-separated values.
    pub fn list<T: FromStr<Err: Display>>(&self, name: &str) -> Option<Vec<T>> {
        self.read(name, |text| {
            text.split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .map(T::from_str)
                .collect()
        })
    }

    pub fn flag(&self, name: &str) -> bool {
        let flag = self.read(name, |text| match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("expected true or false"),
        });
        flag.unwrap_or(false)
    }

    /// A whole number of at least 1.
    pub fn count(&self, name: &str, default: usize) -> usize {
        self.optional::<std::num::NonZeroU32>(name).map_or(default, |count| count.get() as usize)
    }

    /// A time such as `30s`, `5m` or `2h`.
    pub fn duration(&self, name: &str, default: Duration) -> Duration {
        let duration = self.read(name, |text| match humantime::parse_duration(text) {
            Ok(duration) if !duration.is_zero() && duration <= LONGEST_DURATION => Ok(duration),
            _ => Err("expected a time such as 500ms, 30s or 2h, above zero and at most 10 years"),
        });
        duration.unwrap_or(default)
    }

    /// A size such as `4MiB`, or a plain number of bytes.
    pub fn bytes(&self, name: &str, default: usize) -> usize {
        let size = self.read(name, |text| {
            let size = text.parse::<ByteSize>().ok().and_then(|size| size.0.try_into().ok());
            size.filter(|&size| size > 0).ok_or("expected a size such as 512KiB or 4MiB")
        });
        size.unwrap_or(default)
    }

    /// An `http` or `https` URL. It may hold a password, so a bad one is not quoted.
    pub fn url(&self, name: &str) -> Option<Url> {
        let url = Url::parse(self.text(name)?).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        if url.is_none() {
            self.reject(name, "expected a URL that starts with http:// or https://");
        }
        url
    }

    /// Where stores and generated secrets are kept.
    pub fn data_dir(&self) -> PathBuf {
        let platform = || Some(directories::BaseDirs::new()?.data_local_dir().join("toolyard"));
        self.optional("TOOLYARD_DATA_DIR").or_else(platform).unwrap_or_else(|| {
            self.reject("TOOLYARD_DATA_DIR", "must be set, as this user has no home folder");
            PathBuf::new()
        })
    }

    /// A service's usual port, moved by `TOOLYARD_PORT_OFFSET`.
    pub fn port(&self, usual: u16) -> u16 {
        usual.checked_add(self.parse("TOOLYARD_PORT_OFFSET", 0)).unwrap_or_else(|| {
            self.reject("TOOLYARD_PORT_OFFSET", "moves a port past 65535");
            usual
        })
    }

    /// The one `T` of these settings, made on first use. Services that are configured together
    /// share something costly this way, such as a loaded model. `make` must not call this.
    pub fn shared<T: Clone + Send + 'static>(&self, make: impl FnOnce() -> T) -> T {
        let mut shared = self.shared.lock();
        shared.iter().find_map(|value| value.downcast_ref().cloned()).unwrap_or_else(|| {
            let value = make();
            shared.push(Box::new(value.clone()));
            value
        })
    }

    /// Notes a problem that the caller found with a setting.
    pub fn reject(&self, name: &str, problem: impl Display) {
        self.problems.lock().entry(name.to_owned()).or_insert_with(|| problem.to_string());
    }

    /// Fails if any value read so far was bad.
    pub fn finish(&self) -> Result<(), SettingsError> {
        let problems = self.problems.lock().clone();
        if problems.is_empty() { Ok(()) } else { Err(SettingsError(problems)) }
    }

    fn read<T, E: Display>(&self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Option<T> {
        let text = self.text(name)?;
        parse(text)
            .map_err(|error| self.reject(name, format!("{text:?} is not valid: {error}")))
            .ok()
    }
}

impl Display for SettingsError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("bad settings:")?;
        self.0.iter().try_for_each(|(name, problem)| write!(formatter, "\n  {name}: {problem}"))
    }
}

/// Reads a file that holds one secret, without the space around it.
#[doc(hidden)]
pub fn read_secret(path: &Path) -> anyhow::Result<SecretString> {
    let mut text = String::new();
    File::open(path)?.take(LARGEST_SECRET as u64 + 1).read_to_string(&mut text)?;
    ensure!(text.len() <= LARGEST_SECRET, "the file is over {} KiB", LARGEST_SECRET >> 10);
    ensure!(!text.trim().is_empty(), "the file is empty");
    Ok(text.trim().into())
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn values_are_read_with_their_units() {
        let settings = Settings::default()
            .with("SIZE", "4MiB")
            .with("TIME", " 2h ")
            .with("LIST", "a, b,")
            .with("EMPTY", "");
        assert_eq!(settings.bytes("SIZE", 1), 4 << 20);
        assert_eq!(settings.duration("TIME", Duration::ZERO), Duration::from_secs(7200));
        assert_eq!(settings.list::<String>("LIST").unwrap(), ["a", "b"]);
        assert_eq!(settings.count("EMPTY", 7), 7);
        settings.finish().unwrap();
    }

    #[test]
    fn a_secret_that_is_unset_comes_from_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).display().to_string()
        };
        let settings = Settings::default()
            .with("KEPT_FILE", file("kept", "from the file\n"))
            .with("GIVEN", "given")
            .with("GIVEN_FILE", file("given", "unused"))
            .with("EMPTY_FILE", file("empty", "\n"))
            .with("HUGE_FILE", file("huge", &"x".repeat(1 << 20)))
            .with("MISSING_FILE", "hunter2");
        let secret = |name| settings.secret(name).map(|secret| secret.expose_secret().to_owned());
        assert_eq!(secret("KEPT").unwrap(), "from the file");
        assert_eq!(secret("GIVEN").unwrap(), "given");
        settings.finish().unwrap();

        assert_eq!(["EMPTY", "HUGE", "MISSING"].map(secret), [None, None, None]);
        let report = settings.finish().unwrap_err().to_string();
        assert!(report.contains("EMPTY_FILE: cannot be read: the file is empty"), "{report}");
        assert!(report.contains("HUGE_FILE: cannot be read: the file is over 64 KiB"), "{report}");
        assert!(report.contains("MISSING_FILE") && !report.contains("hunter2"), "{report}");
    }

    #[test]
    fn all_bad_values_are_reported_together_without_passwords() {
        let settings =
            Settings::default().with("COUNT", "0").with("TIME", "soon").with("URL", "u:hunter2@x");
        settings.count("COUNT", 1);
        settings.duration("TIME", Duration::ZERO);
        settings.url("URL");
        let report = settings.finish().unwrap_err().to_string();
        assert_eq!(report.lines().count(), 4, "{report}");
        assert!(report.contains(r#"TIME: "soon" is not valid"#), "{report}");
        assert!(!report.contains("hunter2"), "{report}");
    }
}
