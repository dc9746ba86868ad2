//! Who may come in: credentials, the rule for each route, and rate limits.
//!
//! What a caller may then do with each tool is the gateway's decision.

mod address;
mod cookies;
mod credentials;
mod gate;
mod identity;
mod metadata;
mod oidc;
mod oidc_config;
mod rate;
mod refusals;
mod rules;
mod scopes;
mod tokens;

use std::net::IpAddr;

pub use self::{
    address::PublicAddress,
    cookies::{PrivateCookie, SESSION_PREFIX},
    credentials::{Doorkeeper, KeyCheck},
    identity::Identity,
    oidc::Oidc,
    oidc_config::OidcConfig,
    rules::Audience,
    scopes::scope_named,
    tokens::mint_token,
};
pub(crate) use self::{
    gate::{Gate, Vouched, admit},
    metadata::routes as metadata_routes,
    rules::Rules,
    tokens::Tokens,
};
use crate::{Settings, TOOL_REQUEST_HEADER};

#[derive(Clone)]
pub(crate) struct AccessConfig {
    pub(crate) is_required: bool,
    oidc: Option<OidcConfig>,
    scopes: scopes::AdvertisedScopes,
    requests_a_minute: usize,
}

impl AccessConfig {
    pub(crate) fn read(settings: &Settings, host: IpAddr) -> Self {
        let is_required = match settings.text("TOOLYARD_AUTH") {
            None | Some("none") => false,
            Some("required") => true,
            Some(other) => {
                settings.reject("TOOLYARD_AUTH", format!("{other:?} is not none or required"));
                true
            }
        };
        if !settings.flag("TOOLYARD_ALLOW_UNAUTHENTICATED") && !is_required && !host.is_loopback() {
            let problem = format!(
                "anyone who can reach {host} could call every tool; set TOOLYARD_AUTH=required, \
                 or TOOLYARD_ALLOW_UNAUTHENTICATED=true if that is meant"
            );
            settings.reject("TOOLYARD_HOST", problem);
        }
        Self {
            is_required,
            oidc: OidcConfig::read(settings),
            scopes: scopes::AdvertisedScopes::read(settings),
            requests_a_minute: settings.count("TOOLYARD_RATE_LIMIT", 600_000),
        }
    }
}

fn now() -> i64 {
    jsonwebtoken::get_current_timestamp().cast_signed()
}
