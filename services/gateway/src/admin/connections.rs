//! `/connections`: a person's own accounts at APIs and servers, and for an admin the shared ones.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, Scope, ToolError};
use utoipa::{IntoParams, ToSchema};

use super::{Admin, InQuery, NameInPath, PageQuery, require_as_strong};
use crate::{
    catalogue::{Snapshot, no_such},
    connections::{Access, Answer, AuthKind, Secret, holder_of},
    paging::Page,
    source::SourceTools,
    store::show_time,
};

/// How long a new connection waits for its server's tools.
const FIRST_LIST: Duration = Duration::from_secs(10);

#[derive(Serialize, ToSchema)]
pub(super) struct ConnectionPage {
    connections: Vec<ConnectionView>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub(super) struct ConnectionView {
    source: String,
    #[serde(rename = "type")]
    #[schema(inline)]
    kind: AuthKind,
    /// False for a connection that serves everyone, which only an admin sees.
    per_person: bool,
    #[schema(inline)]
    status: Status,
    /// Where the credential goes.
    origins: Vec<String>,
    /// The page on which you connect.
    link: String,
    connected_at: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    NotConnected,
    Connected,
    Refused,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Link {
    /// The last part of the link that led here. Another person's is refused.
    tag: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Departure {
    /// Where the browser must go.
    url: String,
}

/// One caller's connection to one source, whether or not it has been made.
struct Place {
    tools: Arc<dyn SourceTools>,
    access: Arc<Access>,
    holder: String,
}

/// List the sources that take an account of yours, and whether you have connected one
#[utoipa::path(get, path = "/connections", tag = "connections", params(PageQuery), responses(
    (status = 200, description = "A page", body = ConnectionPage),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn list_connections(
    State(admin): State<Admin>,
    by: Identity,
    query: InQuery<PageQuery>,
) -> Result<Json<ConnectionPage>, Problem> {
    let (snapshot, context) = (admin.registry.current().await?, by.context(Duration::ZERO));
    let usable: Vec<_> = snapshot.seen_by(&context)?.sources().map(|(name, _)| name).collect();
    let mut views = Vec::new();
    for name in snapshot.contents.sources.keys() {
        let Ok(place) = Place::of(&snapshot, name, &by) else { continue };
        let view = place.view().await?;
        if by.has(Scope::Admin) || usable.contains(&name) || view.connected_at.is_some() {
            views.push(view);
        }
    }
    let Page { items, total, next_cursor } = query?.paging().take(&views, ConnectionView::clone)?;
    Ok(Json(ConnectionPage { connections: items, total, next_cursor }))
}

/// Read one of your connections
#[utoipa::path(get, path = "/connections/{source}", tag = "connections", params(("source" = String, Path), Link), responses(
    (status = 200, description = "The connection", body = ConnectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn read_connection(
    State(admin): State<Admin>,
    by: Identity,
    source: NameInPath,
    link: InQuery<Link>,
) -> Result<Json<ConnectionView>, Problem> {
    let place = Place::of(&*admin.registry.current().await?, &source?, &by)?;
    if link?.0.tag.is_some_and(|tag| tag != place.access.tag(&place.holder)) {
        return Err(ToolError::denied("This link was made for another person. Your own connections are on your account's page.").into());
    }
    Ok(Json(place.view().await?))
}

/// Connect with a secret
///
/// The body is `{"secret": "..."}`. The secret is never shown again.
#[utoipa::path(put, path = "/connections/{source}", tag = "connections", params(("source" = String, Path)), request_body = Object, responses(
    (status = 200, description = "The connection", body = ConnectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn put_connection(
    State(admin): State<Admin>,
    by: Identity,
    source: NameInPath,
    Json(mut body): Json<JsonObject>,
) -> Result<Json<ConnectionView>, Problem> {
    let place = Place::for_change(&admin, &source?, &by).await?;
    let secret = Secret::try_from(body.shift_remove("secret").unwrap_or_default());
    let secret = secret.map_err(|problem| Problem::bad_request(format!("{problem}.")))?;
    place.access.connect(&place.holder, secret).await?;
    Ok(Json(place.after_change(&by).await?))
}

/// End a connection
#[utoipa::path(delete, path = "/connections/{source}", tag = "connections", params(("source" = String, Path)), responses(
    (status = 204, description = "Its secret or its tokens are deleted"),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn end_connection(
    State(admin): State<Admin>,
    by: Identity,
    source: NameInPath,
) -> Result<StatusCode, Problem> {
    let place = Place::for_change(&admin, &source?, &by).await?;
    if !place.access.disconnect(&place.holder).await? {
        return Err(no_such("connection to", &place.access.source).into());
    }
    place.list_tools(&by).await;
    Ok(StatusCode::NO_CONTENT)
}

/// Start OAuth
#[utoipa::path(get, path = "/connections/{source}/authorize", tag = "connections", params(("source" = String, Path)), responses(
    (status = 200, description = "The authorization server's page", body = Departure),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn begin_authorization(
    State(admin): State<Admin>,
    by: Identity,
    source: NameInPath,
) -> Result<Json<Departure>, Problem> {
    let place = Place::for_change(&admin, &source?, &by).await?;
    Ok(Json(Departure { url: place.access.begin(holder_of(by.caller())).await?.into() }))
}

/// Finish OAuth
///
/// Only the caller who started it can, and only once.
#[utoipa::path(post, path = "/connections/{source}/authorize", tag = "connections", params(("source" = String, Path)), request_body = inline(Answer), responses(
    (status = 200, description = "The connection", body = ConnectionView),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn finish_authorization(
    State(admin): State<Admin>,
    by: Identity,
    source: NameInPath,
    Json(answer): Json<Answer>,
) -> Result<Json<ConnectionView>, Problem> {
    let place = Place::for_change(&admin, &source?, &by).await?;
    place.access.finish(holder_of(by.caller()), &place.holder, answer).await?;
    Ok(Json(place.after_change(&by).await?))
}

impl Place {
    fn of(snapshot: &Snapshot, name: &str, by: &Identity) -> Result<Self, ToolError> {
        let missing = || no_such("API or server that takes connections, and is named", name);
        let tools = snapshot.contents.sources.get(name).ok_or_else(missing)?.tools.clone()?;
        let access =
            tools.access().filter(|it| it.takes_connections()).ok_or_else(missing)?.clone();
        if !access.is_per_person() {
            by.require(Scope::Admin)?;
        }
        Ok(Self { holder: access.holder(by.caller())?.to_owned(), tools, access })
    }

    /// A key that only reads must not choose the account under which its person writes.
    async fn for_change(admin: &Admin, name: &str, by: &Identity) -> Result<Self, ToolError> {
        if by.caller().is_some_and(|caller| caller.person().is_some()) {
            let most = admin.checkpoint.callers.people.owning(by.owner()).await?.scopes();
            require_as_strong(
                by,
                &[if Scope::Write.is_given_by(&most) { Scope::Write } else { Scope::Read }],
            )?;
        }
        Self::of(&*admin.registry.current().await?, name, by)
    }

    async fn after_change(&self, by: &Identity) -> Result<ConnectionView, ToolError> {
        self.list_tools(by).await;
        self.view().await
    }

    /// A server that is down costs nobody their connection. Its tools are asked for again later.
    async fn list_tools(&self, by: &Identity) {
        let _ = self.tools.list_own(&by.context(FIRST_LIST)).await;
    }

    async fn view(&self) -> Result<ConnectionView, ToolError> {
        let (access, connection) = (&self.access, self.access.connection(&self.holder).await?);
        Ok(ConnectionView {
            source: access.source.clone(),
            kind: access.terms.auth.kind,
            per_person: access.is_per_person(),
            status: match &connection {
                Some(connection) if connection.is_refused => Status::Refused,
                Some(_) => Status::Connected,
                None => Status::NotConnected,
            },
            origins: access.terms.origins.iter().cloned().collect(),
            link: access.link(&self.holder),
            connected_at: connection.map(|connection| show_time(connection.created_at)),
        })
    }
}
