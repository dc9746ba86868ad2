//! `/apis` and `/servers`.

use std::collections::BTreeMap;

use axum::extract::{FromRequest, Request, State};
use serde::Serialize;
use toolyard_runtime::http::{Json, Problem, read_json};
use toolyard_tools::{JsonObject, ToolError};
use utoipa::ToSchema;

use super::{
    Admin, NameInPath,
    entries::{Entry, require, show},
};
use crate::{
    catalogue::{Kind, Snapshot},
    definitions::{ApiDefinition, ServerDefinition},
    registry::Write,
    source::{ApiDetails, Details, ServerDetails, Source, source_of},
};

#[derive(Serialize, ToSchema)]
pub(super) struct ApiView {
    #[serde(flatten)]
    state: SourceState,
    #[serde(flatten)]
    details: ApiDetails,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ServerView {
    #[serde(flatten)]
    state: SourceState,
    #[serde(flatten)]
    details: ServerDetails,
}

#[derive(Serialize, ToSchema)]
struct SourceState {
    name: String,
    tool_count: usize,
    /// Its tools that were deleted. They stay so until they are restored.
    deleted_tools: Vec<String>,
    /// Why it cannot be used now, or what the recent calls of an API met.
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SyncReport {
    #[serde(flatten)]
    api: ApiView,
    added: Vec<String>,
    removed: Vec<String>,
    changed: Vec<String>,
    /// The skills that name tools of this API that are gone.
    broken_skills: Vec<BrokenSkill>,
}

#[derive(Serialize, ToSchema)]
struct BrokenSkill {
    name: String,
    missing_tools: Vec<String>,
}

impl Entry for ApiView {
    const NOUN: &str = "API";
    const PLURAL: &str = "apis";
    const DERIVED: &[&str] = &[
        "tool_count",
        "deleted_tools",
        "error",
        "header_names",
        "origins",
        "title",
        "skipped",
        "warnings",
        "proposed_auth",
    ];
    const KIND: Kind = Kind::Source;
    type Definition = ApiDefinition;

    fn keys(snapshot: &Snapshot) -> Vec<&str> {
        names_where(snapshot, Source::is_api)
    }

    async fn show(snapshot: &Snapshot, name: &str) -> Option<Self> {
        let source = snapshot.contents.sources.get(name)?;
        let Details::Api(details) = &source.details else { return None };
        Some(Self {
            state: SourceState::of(snapshot, name, source).await,
            details: *details.clone(),
        })
    }

    async fn put(admin: &Admin, api: ApiDefinition, write: Write) -> Result<String, ToolError> {
        let name = api.name.to_string();
        admin.registry.put_api(api, write).await.map(|()| name)
    }

    async fn read_fields(admin: &Admin, request: Request) -> Result<JsonObject, Problem> {
        let body = read_json(request, admin.document_limit, "TOOLYARD_MAX_SPEC_SIZE").await?;
        let parsing = tokio::task::spawn_blocking(move || Json::parse(&body));
        Ok(parsing.await.map_err(ToolError::internal)??.0)
    }
}

impl Entry for ServerView {
    const NOUN: &str = "server";
    const PLURAL: &str = "servers";
    const DERIVED: &[&str] = &["tool_count", "deleted_tools", "error", "header_names"];
    const KIND: Kind = Kind::Source;
    type Definition = ServerDefinition;

    fn keys(snapshot: &Snapshot) -> Vec<&str> {
        names_where(snapshot, |source| !source.is_api())
    }

    async fn show(snapshot: &Snapshot, name: &str) -> Option<Self> {
        let source = snapshot.contents.sources.get(name)?;
        let Details::Server(details) = &source.details else { return None };
        Some(Self {
            details: *details.clone(),
            state: SourceState::of(snapshot, name, source).await,
        })
    }

    async fn put(
        admin: &Admin,
        server: ServerDefinition,
        write: Write,
    ) -> Result<String, ToolError> {
        let name = server.name.to_string();
        admin.registry.put_server(server, write).await.map(|()| name)
    }

    async fn read_fields(_: &Admin, request: Request) -> Result<JsonObject, Problem> {
        let Json::<JsonObject>(fields) = Json::from_request(request, &()).await?;
        if fields.contains_key("command") {
            return Err(Problem::bad_request(
                "A server with a `command` runs a program, so only the config file can declare one.",
            ));
        }
        Ok(fields)
    }
}

/// Read an API's document again
///
/// All its tools change at once. If the sync fails, they stay as they are.
#[utoipa::path(post, path = "/apis/{name}/sync", tag = "apis", params(("name" = String, Path)), responses(
    (status = 200, description = "The API, and what changed", body = SyncReport),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn sync_api(
    State(admin): State<Admin>,
    name: NameInPath,
) -> Result<Json<SyncReport>, Problem> {
    let name = name?.0;
    require::<ApiView>(&admin, &name).await?;
    let before = fingerprints(&*admin.registry.current().await?, &name);
    admin.registry.sync_api(&name).await?;
    let snapshot = admin.registry.current().await?;
    let after = fingerprints(&snapshot, &name);
    let differs = |tool: &&String| before.get(*tool).is_some_and(|old| *old != after[*tool]);
    Ok(Json(SyncReport {
        added: after.keys().filter(|tool| !before.contains_key(*tool)).cloned().collect(),
        removed: before.keys().filter(|tool| !after.contains_key(*tool)).cloned().collect(),
        changed: after.keys().filter(differs).cloned().collect(),
        broken_skills: broken_skills(&snapshot, &name),
        api: show(&admin, &name).await?,
    }))
}

impl SourceState {
    async fn of(snapshot: &Snapshot, name: &str, source: &Source) -> Self {
        let error = source.ailment().await;
        let deleted = &snapshot.contents.deleted_tools;
        let specs = source.tools.as_ref().map(|tools| snapshot.contents.kept(&**tools));
        Self {
            name: name.to_owned(),
            tool_count: specs.map_or(0, |specs| specs.len()),
            deleted_tools: deleted
                .keys()
                .filter(|it| source_of(it) == Some(name))
                .cloned()
                .collect(),
            error,
        }
    }
}

fn names_where(snapshot: &Snapshot, is_wanted: impl Fn(&Source) -> bool) -> Vec<&str> {
    let wanted = snapshot.contents.sources.iter().filter(|(_, source)| is_wanted(source));
    wanted.map(|(name, _)| name.as_str()).collect()
}

fn fingerprints(snapshot: &Snapshot, name: &str) -> BTreeMap<String, Option<u64>> {
    let tools = snapshot.contents.sources.get(name).map(|source| &source.tools);
    let Some(Ok(tools)) = tools else { return BTreeMap::new() };
    let kept = snapshot.contents.kept(&**tools);
    kept.iter().map(|spec| (spec.name.clone(), tools.fingerprint(&spec.name))).collect()
}

fn broken_skills(snapshot: &Snapshot, api: &str) -> Vec<BrokenSkill> {
    let skills = snapshot.contents.skills.iter().map(|(name, skill)| {
        let missing = snapshot.missing_tools(skill).filter(|tool| source_of(tool) == Some(api));
        BrokenSkill { name: name.clone(), missing_tools: missing.cloned().collect() }
    });
    skills.filter(|skill| !skill.missing_tools.is_empty()).collect()
}
