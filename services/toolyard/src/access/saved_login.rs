//! The tokens that `toolyard login` has got, in a file that only its owner can read.

use std::{
    fmt,
    fs::{self, File},
    io::{ErrorKind, Write},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail};
use oauth2::{TokenResponse, basic::BasicTokenResponse};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::client::Client;

pub(crate) const CLIENT_ID: &str = "toolyard-cli";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedLogin {
    pub(crate) backend: String,
    pub(crate) gateway: String,
    access_token: String,
    refresh_token: String,
    /// Half way through the access token's life, so that it outlasts a slow request.
    refresh_at: SystemTime,
}

/// The login cannot be renewed, and only a new one will do.
#[derive(Debug)]
pub(crate) struct Ended(String);

impl fmt::Display for Ended {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} Run `toolyard login`", self.0)
    }
}

impl std::error::Error for Ended {}

impl SavedLogin {
    pub(crate) fn load() -> anyhow::Result<Option<Self>> {
        let Ok(path) = path() else { return Ok(None) };
        let read = match fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            read => read.map_err(anyhow::Error::from),
        };
        read.and_then(|json| Ok(serde_json::from_slice(&json)?)).with_context(|| {
            format!("cannot read {}; delete it, and run `toolyard login`", path.display())
        })
    }

    /// Asks the gateway for tokens with `grant`, and saves them.
    pub(crate) async fn obtain(
        backend: String,
        gateway: String,
        grant: &[(&str, &str)],
    ) -> anyhow::Result<Self> {
        let client = Client::new(&gateway)?;
        let request = client.request(Method::POST, &["oauth", "token"]);
        let response =
            client.send_as_is(request.form(&[grant, &[("client_id", CLIENT_ID)]].concat())).await?;
        if response.status() == StatusCode::NOT_FOUND {
            bail!("{gateway} no longer signs anyone in. Run `toolyard logout`");
        }
        let reply: Value = client.read_json(response).await?;
        if let Some(cause) = reply["error_description"].as_str() {
            let refusal =
                format!("{gateway} did not sign you in. {}", crate::output::printable(cause));
            if reply["error"] == "invalid_grant" {
                bail!(Ended(refusal));
            }
            bail!("{refusal} Try again");
        }
        let tokens = BasicTokenResponse::deserialize(reply).context("the reply has no tokens")?;
        let login = Self {
            backend,
            gateway,
            access_token: tokens.access_token().secret().clone(),
            refresh_token: tokens
                .refresh_token()
                .context("the reply has no refresh token")?
                .secret()
                .clone(),
            refresh_at: SystemTime::now()
                + tokens.expires_in().unwrap_or_default().min(Duration::from_secs(86_400)) / 2,
        };
        let path = path()?;
        let mut file = tempfile::NamedTempFile::new_in(folder()?)?;
        file.write_all(&serde_json::to_vec(&login)?)?;
        file.as_file().sync_all()?;
        file.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(login)
    }

    /// A fresh token for the Toolyard of this login.
    pub(crate) async fn access_token(&self) -> anyhow::Result<String> {
        // A refresh token that is used twice ends the login, so commands take turns.
        let lock = File::create(folder()?.join("login.lock"))?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        let login = Self::load()?.filter(|login| login.gateway == self.gateway);
        let login = login.ok_or_else(|| Ended("you have signed out meanwhile.".into()))?;
        if SystemTime::now() < login.refresh_at {
            return Ok(login.access_token);
        }
        let grant = [("grant_type", "refresh_token"), ("refresh_token", &login.refresh_token)];
        Ok(Self::obtain(login.backend, login.gateway, &grant).await?.access_token)
    }

    pub(crate) async fn revoke(&self) -> anyhow::Result<()> {
        let gateway = Client::new(&self.gateway)?;
        let form = [("client_id", CLIENT_ID), ("token", &self.refresh_token)];
        gateway
            .send(gateway.request(Method::POST, &["oauth", "revoke"]).form(&form))
            .await
            .map(drop)
    }

    pub(crate) fn forget() -> anyhow::Result<()> {
        Ok(fs::remove_file(path()?)?)
    }
}

fn path() -> anyhow::Result<PathBuf> {
    let folders = directories::BaseDirs::new().context("this user has no home folder")?;
    Ok(folders.config_dir().join("toolyard").join("login.json"))
}

/// The file's folder, which exists afterwards.
fn folder() -> anyhow::Result<PathBuf> {
    let folder = path()?.with_file_name("");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}
