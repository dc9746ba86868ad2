//! One source's credentials: whose a call uses, and what its caller is told when that fails.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::json;
use toolyard_tools::{CallContext, Caller, CredentialFault, Effect, ErrorKind, ToolError};
use url::Url;

use super::{
    Auth, AuthKind, Connections, Proof, Secret,
    table::{Connection, Held},
};
use crate::{secrets::hash, store::now};

/// The holder of a connection that serves every caller.
pub(super) const SHARED: &str = "shared";
/// The one user where nobody signs in. Once people do, this one's connections serve none of them.
const ANYONE: &str = "anyone";

pub(crate) struct Access {
    pub(crate) source: String,
    pub(crate) terms: Terms,
    /// What every call carries, whoever makes it.
    fixed: Proof,
    /// Differs when the terms would send a credential elsewhere, or in another way.
    pub(super) binding: String,
    pub(super) connections: Connections,
}

/// What an admin has set.
pub(crate) struct Terms {
    pub(crate) auth: Auth,
    pub(crate) secret: Option<Secret>,
    /// Where calls went when `auth` was given.
    pub(crate) origins: BTreeSet<String>,
    /// An MCP server's URL, without its query.
    pub(crate) server: Option<Url>,
}

/// A proof, and the connection that it was made of.
pub(crate) struct Ticket {
    pub(crate) proof: Proof,
    pub(crate) holder: String,
    pub(crate) version: String,
    can_be_renewed: bool,
    was_refused: bool,
}

/// The name under which a caller's own connections are kept.
pub(crate) fn holder_of(caller: Option<&Caller>) -> &str {
    caller.map_or(ANYONE, |caller| &caller.id)
}

impl Terms {
    /// `proof` with the secret that serves every call, if there is one.
    pub(crate) fn add_secret(
        auth: &Auth,
        secret: Option<&Secret>,
        proof: Proof,
    ) -> Result<Proof, ToolError> {
        match secret.filter(|_| auth.kind.sends_secret()) {
            Some(secret) => proof.with(auth, &secret.0),
            None => Ok(proof),
        }
    }
}

impl Access {
    pub(crate) fn new(
        source: &str,
        terms: Terms,
        proof: Proof,
        connections: Connections,
    ) -> Result<Arc<Self>, ToolError> {
        let Terms { auth, secret, origins, server } = &terms;
        let fixed = Terms::add_secret(auth, secret.as_ref(), proof)?;
        // A person's token keeps the scopes that they agreed to, so new ones do not end it.
        let scopes = (auth.kind == AuthKind::ClientCredentials).then_some(&auth.scopes);
        let Auth { kind, name, token_url, client_id, per_person, .. } = auth;
        let binding =
            json!([kind, name, token_url, client_id, scopes, per_person, origins, server]);
        let binding = hash(&binding.to_string());
        Ok(Arc::new(Self { source: source.to_owned(), terms, fixed, binding, connections }))
    }

    /// What every call carries, if no connection adds to it.
    pub(crate) fn unchanging(&self) -> Option<&Proof> {
        let Terms { auth, secret, .. } = &self.terms;
        let has_secret = auth.kind.sends_secret() && secret.is_some();
        (auth.kind == AuthKind::None || has_secret).then_some(&self.fixed)
    }

    pub(crate) fn is_per_person(&self) -> bool {
        self.terms.auth.per_person
    }

    /// Whether someone has to paste a secret, or to authorize Toolyard.
    pub(crate) fn takes_connections(&self) -> bool {
        self.unchanging().is_none() && self.terms.auth.kind != AuthKind::ClientCredentials
    }

    /// Whose connection a caller uses.
    pub(crate) fn holder<'a>(&self, caller: Option<&'a Caller>) -> Result<&'a str, ToolError> {
        let who = match caller {
            _ if !self.is_per_person() => return Ok(SHARED),
            Some(it) if it.person().is_some() => return Ok(holder_of(caller)),
            None if !self.connections.has_people => return Ok(ANYONE),
            Some(it) if it.id.starts_with("sync:") => {
                "a sync is no person. Add the source again under another name, with a shared \
                 credential for the sync"
            }
            _ => "this credential is no person's. Sign in, or use a key that belongs to a person",
        };
        Err(ToolError::denied(format!(
            "{} is called with each person's own account, and {who}.",
            self.source
        )))
    }

    pub(crate) async fn connection(&self, holder: &str) -> Result<Option<Connection>, ToolError> {
        Ok(self.read(holder).await?.filter(|connection| connection.held.is_some()))
    }

    pub(crate) async fn connect(&self, holder: &str, secret: Secret) -> Result<(), ToolError> {
        let auth = &self.terms.auth;
        if !auth.kind.sends_secret() {
            return Err(ToolError::invalid(format!(
                "{} uses OAuth, so it takes no secret. Open {} to connect.",
                self.source,
                self.link(holder)
            )));
        }
        auth.check_secret(&secret).map_err(|problem| ToolError::invalid(format!("{problem}.")))?;
        self.save(holder, &Held { secret: secret.0, ..Held::default() }).await
    }

    /// The page where `holder` connects. It gives no right: the page acts for whoever is signed in,
    /// and the tag lets it refuse a link that was meant for another.
    pub(crate) fn link(&self, holder: &str) -> String {
        format!("{}/#/connections/{}/{}", self.connections.page, self.source, self.tag(holder))
    }

    pub(crate) fn tag(&self, holder: &str) -> String {
        format!("{:.12}", hash(&format!("{}\n{holder}", self.source)))
    }

    /// Runs `send` with the caller's credential. It is run again, with a new token, only after a
    /// 401, which shows that the first request did nothing.
    pub(crate) async fn with_ticket<T, Sending: Future<Output = Result<T, ToolError>>>(
        self: &Arc<Self>,
        context: &CallContext,
        send: impl Fn(Arc<Ticket>) -> Sending,
    ) -> Result<T, ToolError> {
        let mut ticket = Arc::new(self.ticket(context).await?);
        let mut outcome = send(ticket.clone()).await;
        let is_refusal = |outcome: &Result<T, ToolError>| {
            outcome
                .as_ref()
                .is_err_and(|error| error.refuses_credential() && error.effect.is_none())
        };
        if is_refusal(&outcome) && ticket.can_be_renewed {
            let renewed =
                before_sending(context, self.renew(&ticket.holder, &ticket.version)).await?;
            ticket = Arc::new(self.ticket_of(&ticket.holder, renewed)?);
            outcome = send(ticket.clone()).await;
        }
        if let Err(error) = &outcome
            && let Some(CredentialFault::LacksScopes(scopes)) = error.credential.as_deref()
            && self.terms.auth.kind == AuthKind::Oauth
            && !scopes.trim().is_empty()
        {
            self.want_scopes(&ticket.holder, scopes).await?;
            let cause = ticket.proof.secrets().hide_in_error(error.clone()).message;
            return Err(self.asking(&ticket.holder, &cause, "grant them"));
        }
        let is_refused = is_refusal(&outcome);
        if is_refused != ticket.was_refused && (is_refused || outcome.is_ok()) {
            // Only the status that is shown depends on this, and the call's outcome must not.
            let _ = self.mark(&ticket.holder, &ticket.version, is_refused).await;
        }
        outcome.map_err(|error| {
            let error = ticket.proof.secrets().hide_in_error(error);
            if is_refused { self.refused(&ticket.holder, &error.message) } else { error }
        })
    }

    pub(crate) async fn ticket(
        self: &Arc<Self>,
        context: &CallContext,
    ) -> Result<Ticket, ToolError> {
        let holder = self.holder(context.caller.as_deref())?;
        let reading = async {
            let mut connection = self.read(holder).await?;
            if connection.is_none() && self.terms.auth.kind == AuthKind::ClientCredentials {
                self.reserve(holder).await?;
                connection = self.read(holder).await?;
            }
            let connection = connection.ok_or_else(|| self.not_connected(holder))?;
            let is_due = |held: &Held| held.renew_at.is_some_and(|time| time <= now());
            if !self.can_renew(&connection) || !connection.held.as_ref().is_none_or(is_due) {
                return Ok(connection);
            }
            match self.renew(holder, &connection.version).await {
                // The old token may have a little time left.
                Err(error) if error.kind == ErrorKind::Unavailable && connection.held.is_some() => {
                    Ok(connection)
                }
                renewed => renewed,
            }
        };
        self.ticket_of(holder, before_sending(context, reading).await?)
    }

    fn ticket_of(&self, holder: &str, connection: Connection) -> Result<Ticket, ToolError> {
        let held = connection.held.as_ref().ok_or_else(|| self.not_connected(holder))?;
        Ok(Ticket {
            proof: self.fixed.clone().with(&self.terms.auth, &held.secret)?,
            holder: holder.to_owned(),
            can_be_renewed: self.can_renew(&connection),
            was_refused: connection.is_refused,
            version: connection.version,
        })
    }

    fn can_renew(&self, connection: &Connection) -> bool {
        self.terms.auth.kind == AuthKind::ClientCredentials
            || connection.held.as_ref().is_some_and(|held| held.refresh_token.is_some())
    }

    fn not_connected(&self, holder: &str) -> ToolError {
        let whose = if self.is_per_person() {
            "You have not connected your"
        } else {
            "Nobody has connected an"
        };
        self.asking(holder, &format!("{whose} account at {}.", self.source), "connect")
    }

    pub(super) fn ended(&self, holder: &str) -> ToolError {
        let cause = format!("The connection to {} was revoked, or has expired.", self.source);
        self.asking(holder, &cause, "connect again")
    }

    pub(super) fn refused(&self, holder: &str, answer: &str) -> ToolError {
        let answer = answer.trim_end_matches('.');
        let cause = format!(
            "{} refused the credential, which may be revoked or expired. {answer:.300}.",
            self.source
        );
        self.asking(holder, &cause, "connect again")
    }

    fn asking(&self, holder: &str, cause: &str, remedy: &str) -> ToolError {
        let link = self.link(holder);
        if self.is_per_person() {
            let message = format!("{cause} Open <{link}> to {remedy}, then repeat the request.");
            ToolError::denied(message).with_credential(CredentialFault::Wanted { link })
        } else if self.takes_connections() {
            ToolError::new(
                ErrorKind::Upstream,
                format!("{cause} An admin can open <{link}> to {remedy}."),
            )
        } else {
            ToolError::new(ErrorKind::Upstream, format!("{cause} An admin can correct its `auth`."))
        }
    }
}

async fn before_sending<T>(
    context: &CallContext,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    context.bound(work).await.map_err(|error| error.with_effect(Effect::None))
}
