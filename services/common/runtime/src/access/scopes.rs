//! Scopes as OAuth writes them.

use toolyard_tools::Scope;

use crate::Settings;

/// The names that MCP clients are told to ask for. They ask for all, and have no use for `approve`
/// or `admin`.
#[derive(Clone)]
pub(super) struct AdvertisedScopes(pub(super) Vec<String>);

impl AdvertisedScopes {
    pub(super) fn read(settings: &Settings) -> Self {
        const SETTING: &str = "TOOLYARD_ADVERTISED_SCOPES";
        let names: Option<Vec<String>> = settings.list(SETTING);
        let is_legal = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
        if !names.iter().flatten().all(|name| name.chars().all(is_legal)) {
            settings
                .reject(SETTING, "expected scopes with commas between, and no spaces or quotes");
        }
        Self(names.unwrap_or_else(|| [Scope::Read, Scope::Write].map(|it| it.to_string()).into()))
    }

    /// An issuer's `https://other.example.com/admin` is no right here, so a long name must be listed.
    pub(super) fn meaning(&self, name: &str) -> Option<Scope> {
        let listed = || scope_named(name).filter(|_| self.0.iter().any(|own| own == name));
        name.parse().ok().or_else(listed)
    }

    pub(super) fn name_of(&self, scope: Scope) -> &str {
        let listed = self.0.iter().find(|name| scope_named(name) == Some(scope));
        listed.map_or(scope.as_str(), String::as_str)
    }
}

/// The scope that a name such as `read` or `api://toolyard/read` ends in.
pub fn scope_named(name: &str) -> Option<Scope> {
    name.rsplit(['/', ':', '.']).next()?.to_ascii_lowercase().parse().ok()
}
