//! Proposes an `auth` for each of a document's security schemes.

use serde_json::{Value, json};
use url::Url;

use super::files::{Files, Node};
use crate::model::Operation;

const MOST_SCHEMES: usize = 16;
const LONGEST_PROPOSAL: usize = 4 << 10;

pub(super) fn propose(files: &Files, operations: &[Operation]) -> Vec<Value> {
    let root = files.root();
    let schemes = root.find("securityDefinitions");
    let schemes = schemes.unwrap_or(root.get("components").get("securitySchemes"));
    let server = operations.iter().find_map(|operation| operation.server.as_ref());
    let schemes = schemes.members().take(MOST_SCHEMES);
    let schemes = schemes.filter_map(|(_, scheme)| files.resolve(scheme).ok());
    let proposals = schemes.flat_map(|scheme| match &*scheme.text("type") {
        "oauth2" => by_oauth(scheme, server),
        _ => by_secret(scheme).into_iter().collect(),
    });
    proposals.filter(|proposal| proposal.to_string().len() <= LONGEST_PROPOSAL).collect()
}

fn by_secret(scheme: Node<'_>) -> Option<Value> {
    let (name, http) = (scheme.text("name"), scheme.text("scheme").to_lowercase());
    Some(match (&*scheme.text("type"), &*scheme.text("in"), &*http) {
        ("apiKey", place @ ("header" | "query"), _) => json!({"type": place, "name": name}),
        ("apiKey", "cookie", _) => {
            json!({"type": "header", "name": "Cookie", "prefix": format!("{name}=")})
        }
        ("basic", ..) | ("http", _, "basic") => json!({"type": "basic"}),
        ("http", _, "bearer") => {
            json!({"type": "header", "name": "Authorization", "prefix": "Bearer"})
        }
        _ => return None,
    })
}

/// Scopes are left to the admin, as a document lists all that there are.
fn by_oauth(scheme: Node<'_>, server: Option<&Url>) -> Vec<Value> {
    let flow = |name: &str, in_swagger: &str| {
        scheme.get("flows").find(name).or((scheme.text("flow") == in_swagger).then_some(scheme))
    };
    let url = |flow: Node<'_>, field: &str| {
        Url::options().base_url(server).parse(flow.get(field).value.as_str()?).ok()
    };
    let for_people = flow("authorizationCode", "accessCode").and_then(|flow| {
        let (start, token) = (url(flow, "authorizationUrl")?, url(flow, "tokenUrl")?);
        Some(json!({"type": "oauth", "authorization_url": start, "token_url": token}))
    });
    let for_programs = flow("clientCredentials", "application").and_then(|flow| {
        Some(json!({"type": "client_credentials", "token_url": url(flow, "tokenUrl")?}))
    });
    for_people.into_iter().chain(for_programs).collect()
}
