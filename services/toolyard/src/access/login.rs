//! `toolyard login` and `toolyard logout`.

use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use reqwest::Method;
use toolyard_runtime::{Settings, run_program};
use url::Url;

use super::{saved_login::SavedLogin, sign_in::SignIn};
use crate::{
    client::{Client, GATEWAY_PORT},
    output::{cell, say},
};

#[derive(Args)]
pub(crate) struct LoginArgs {
    /// Toolyard's address [default: that of the last login, or localhost]
    address: Option<Url>,
    /// The same as the argument
    #[arg(long, conflicts_with = "address", hide = true)]
    url: Option<Url>,
    /// Print the address to open, and start no browser
    #[arg(long)]
    no_browser: bool,
}

pub(crate) fn login(args: LoginArgs) -> ExitCode {
    run_program("toolyard", Ok(Settings::from_env()), async |settings| {
        let earlier = SavedLogin::load().ok().flatten();
        let address = (args.address.or(args.url).map(String::from))
            .or(earlier.map(|login| login.gateway))
            .unwrap_or(format!("http://localhost:{}", settings.port(GATEWAY_PORT)));
        settings.finish()?;
        let sign_in = SignIn::begin(&Client::new(&address)?).await?;
        eprintln!("Open this in your browser:\n\n  {}\n", sign_in.url);
        eprintln!(
            "If the browser is on another computer, paste here the address at which it ends."
        );
        if !args.no_browser {
            sign_in.open_browser();
        }
        sign_in.take_pasted_answers();
        let login = sign_in.finish().await?;
        let backend = Client::new(&login.backend)?.with_login(login);
        let me = backend.json(backend.request(Method::GET, &["api", "me"])).await?;
        Ok(say(format!("Signed in to {} as {}.", backend.address(), cell(&me["caller"])))?)
    })
}

pub(crate) fn logout() -> ExitCode {
    run_program("toolyard", Ok(Settings::default()), async |_| {
        let Some(login) = SavedLogin::load()? else { return Ok(say("You are not signed in.")?) };
        SavedLogin::forget()?;
        login.revoke().await.context("the login is gone from here, but Toolyard could not be told. Revoke it on the web page")?;
        Ok(say(format!("Signed out of {}.", login.backend))?)
    })
}
