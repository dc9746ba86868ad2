//! The settings of an OpenID Connect issuer, and the groups in its claims.

use serde_json::Value;
use toolyard_tools::ToolError;
use url::Url;

use crate::Settings;

const ISSUER: &str = "TOOLYARD_OIDC_ISSUER";
const AUDIENCE: &str = "TOOLYARD_OIDC_AUDIENCE";
const CLIENT_ID: &str = "TOOLYARD_OIDC_CLIENT_ID";
/// A caller travels in a gRPC header. Entra ID's 200 groups fit.
const MOST_BYTES_OF_GROUPS: usize = 8 << 10;

#[derive(Clone)]
pub struct OidcConfig {
    /// As written, since a token's `iss` must equal it exactly.
    pub issuer: String,
    /// Set if people sign in there.
    pub client_id: Option<String>,
    /// Empty if its access tokens are not taken.
    pub(super) audiences: Vec<String>,
    pub(super) jwks_url: Option<Url>,
    groups_claim: Option<String>,
}

impl OidcConfig {
    pub fn read(settings: &Settings) -> Option<Self> {
        let text = |name| settings.text(name).map(str::to_owned);
        let client_id = text(CLIENT_ID);
        if client_id.is_some() && text(ISSUER).is_none() {
            settings.reject(ISSUER, format!("must be set with {CLIENT_ID}"));
        }
        settings.url(ISSUER)?;
        if settings.text("TOOLYARD_AUTH") != Some("required") {
            settings.reject(ISSUER, "has no effect unless TOOLYARD_AUTH=required");
        }
        let audiences: Vec<String> = settings.list(AUDIENCE).unwrap_or_default();
        if audiences.is_empty() && client_id.is_none() {
            settings.reject(AUDIENCE, format!("this or {CLIENT_ID} must be set with {ISSUER}"));
        }
        let usual_claim = client_id.as_ref().map(|_| "groups".to_owned());
        Some(Self {
            issuer: text(ISSUER)?,
            client_id,
            audiences,
            jwks_url: settings.url("TOOLYARD_OIDC_JWKS_URL"),
            groups_claim: text("TOOLYARD_OIDC_GROUPS_CLAIM").or(usual_claim),
        })
    }

    /// `None` if the claims say nothing of groups. No group is ever left out, as a policy may deny it.
    pub fn groups(&self, claims: &Value) -> Result<Option<Vec<String>>, ToolError> {
        let Some(claim) = &self.groups_claim else { return Ok(None) };
        let nested = || claim.split('.').try_fold(claims, |within, name| within.get(name));
        let listed = match claims.get(claim).or_else(nested) {
            None if claims["_claim_names"].get(claim).is_some() => return Err(too_many_groups()),
            None | Some(Value::Null) => return Ok(None),
            Some(Value::Array(items)) => items.as_slice(),
            Some(one) => std::slice::from_ref(one),
        };
        let name = |item: &Value| match item {
            Value::String(name) if !name.contains(char::is_control) => Ok(name.clone()),
            Value::Number(id) => Ok(id.to_string()),
            _ => Err(ToolError::denied(format!(
                "The claim `{claim}` is not a list of groups' names."
            ))),
        };
        let groups: Vec<String> = listed.iter().map(name).collect::<Result<_, _>>()?;
        match groups.iter().map(|group| group.len() + 3).sum::<usize>() {
            ..=MOST_BYTES_OF_GROUPS => Ok(Some(groups)),
            _ => Err(too_many_groups()),
        }
    }
}

fn too_many_groups() -> ToolError {
    ToolError::denied(
        "You are in more groups than a token can list. Have the issuer send only Toolyard's.",
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn groups(claim: &str, claims: Value) -> Result<Option<Vec<String>>, ToolError> {
        let settings = Settings::default().with(ISSUER, "https://login.example.com");
        let settings = settings.with("TOOLYARD_OIDC_GROUPS_CLAIM", claim);
        OidcConfig::read(&settings).unwrap().groups(&claims)
    }

    #[test]
    fn groups_are_read_as_issuers_write_them_or_refused() {
        for (claim, claims) in [
            ("groups", json!({"groups": ["on call"]})),
            ("groups", json!({"groups": "on call"})),
            ("realm_access.roles", json!({"realm_access": {"roles": ["on call"]}})),
            ("https://example.com/groups", json!({"https://example.com/groups": ["on call"]})),
        ] {
            assert_eq!(groups(claim, claims), Ok(Some(vec!["on call".to_owned()])));
        }
        assert_eq!(groups("groups", json!({})), Ok(None));
        for claims in [
            json!({"_claim_names": {"groups": "src1"}}),
            json!({"groups": vec!["a group"; 1000]}),
            json!({"groups": [{"name": "staff"}]}),
        ] {
            assert!(groups("groups", claims).is_err());
        }
    }
}
