//! The chat API: a tool loop between a model and the gateway.
//!
//! A request comes in through `api`. `chat` admits it and runs its `turn`, which asks a `model`
//! (`llm`, or the planner) and calls `tools`. `conversations`, `open_turns` and `usage` keep the record.

mod access;
mod api;
mod chat;
mod config;
mod conversations;
mod gateway;
mod llm;
mod model;
mod open_turns;
mod reply;
mod tools;
mod turn;
mod usage;

use std::sync::Arc;

use toolyard_planner::Planner;
#[doc(hidden)]
pub use toolyard_planner::{Part as AnswerPart, parts as answer_parts};
use toolyard_retrieval::{Embedder, Reranker};
use toolyard_runtime::{
    App, Audience, HealthCheck, Host, McpToolset, Service, Settings, grpc::RemoteToolset,
};
use toolyard_sql::Database;
use toolyard_tools::{Scope, Toolset};

use crate::{
    access::{callers::Callers, issuer::Issuer},
    chat::Chat,
    config::Config,
    gateway::Gateway,
    llm::LanguageModel,
    model::Model,
    open_turns::OpenTurns,
    tools::{approver::Approver, cautious::Cautious, timed::Timed},
};

/// The backend service.
pub struct Backend {
    config: Config,
    database: Database,
    embedder: Embedder,
    reranker: Reranker,
}

impl Service for Backend {
    const NAME: &str = "backend";
    const ABOUT: &str = "Chat that answers from your tools and documents.";
    const PORT: u16 = 8000;

    fn configure(settings: &Settings) -> Self {
        Self {
            config: Config::read(settings),
            database: Database::configure(settings),
            embedder: Embedder::from_settings(settings),
            reranker: Reranker::from_settings(settings),
        }
    }

    async fn start(self, host: &Host) -> anyhow::Result<App> {
        let Self { config, database, embedder, reranker } = self;
        let gateway = Arc::new(RemoteToolset::new(host, "gateway", &config.gateway));
        let (tools, tools_health): (Arc<dyn Toolset>, Arc<dyn HealthCheck>) =
            match &config.mcp_server {
                Some(url) => {
                    let server = Arc::new(McpToolset::over_http("MCP_SERVER_URL", url)?);
                    (Arc::new(Cautious(server.clone())), server)
                }
                None => {
                    let usual_time = host.limits().tool_timeout;
                    (Arc::new(Timed { gateway: gateway.clone(), usual_time }), gateway.clone())
                }
            };
        let (address, has_gateway) = (host.address(), config.mcp_server.is_none());
        let builtin_planner = config.llm.is_none();
        let model: Box<dyn Model> = match config.llm {
            Some(llm) => Box::new(LanguageModel::new(host, llm, config.chat.result)?),
            None => Box::new(Planner::new(Some(embedder), reranker)),
        };
        tracing::info!(model = model.name(), "chat is ready");
        let about =
            api::about::routes(model.name(), builtin_planner, config.links, address.clone());

        let store = conversations::open_store(&database).await?;
        let store_health = toolyard_sql::health_check(&store);
        let open = OpenTurns { pool: store.clone(), timeout: config.approval_timeout };
        let (observed, call_time) = (host.observe(tools.clone()), host.limits().tool_timeout);
        let approver = match config.mcp_server {
            Some(_) => Approver::Backend { tools: observed.clone(), call_time },
            None => Approver::Gateway(Gateway(gateway.channel())),
        };
        let chat = Arc::new(Chat::new(model, observed, approver, open, config.chat, call_time));
        tokio::spawn(host.stopping().run_until_cancelled_owned(chat.clone().keep_tidying()));
        tokio::spawn(
            host.stopping().run_until_cancelled_owned(chat.ledger.clone().keep_flushing()),
        );
        let rpc = Gateway(gateway.channel());
        let callers = Arc::new(Callers {
            gateway: rpc.clone(),
            pool: store.clone(),
            asks_about_subjects: has_gateway,
        });
        let mut app = App::new(Arc::new(chat::tool::toolset(chat.clone())));
        if has_gateway {
            app = app.timing_own_calls();
        }
        if host.requires_credentials() {
            let issuer = config.issuer.map(Issuer::new).transpose()?;
            let door =
                api::sign_in::Door { gateway: rpc.clone(), address: address.clone(), issuer };
            app = app.with_routes(api::sign_in::routes(door));
        }
        let openai = api::openai::Door {
            chat: chat.clone(),
            gateway: has_gateway.then(|| (rpc.clone(), gateway.clone())),
            address: address.clone(),
        };
        let relay = api::relay::Relay { gateway: rpc.clone(), body_limit: config.upload_bytes };
        Ok(app
            .with_mcp_timeout(config.chat.time + call_time)
            .with_catalogue(tools)
            .with_routes(api::page::routes(host.requires_credentials()).merge(about))
            .with_routes(api::markdown::routes())
            .with_routes(api::chat::routes(chat.clone(), has_gateway))
            .with_routes(api::openai::routes(openai))
            .with_outer_layer(api::openai::with_its_errors)
            .with_routes(api::usage::routes(chat.ledger.clone(), rpc.clone()))
            .with_routes(api::conversations::routes(chat.clone(), store.clone()))
            .with_routes(api::documents::routes(gateway.clone(), call_time))
            .with_routes(api::upload::routes(gateway.channel(), config.upload_bytes))
            .with_routes(api::status::routes(
                host,
                vec![store_health.clone(), tools_health.clone()],
            ))
            .with_routes(api::collections::routes(relay.clone()))
            .with_routes(api::connections::routes(relay.clone()))
            .with_routes(api::access::routes(relay))
            .with_audience(Audience::People, api::connections::FOR_PEOPLE)
            .with_audience(Audience::Anyone, &[api::connections::CALLBACK])
            .with_audience(Audience::Callers(Scope::Read), api::FOR_CALLERS)
            .with_audience(Audience::Anyone, &["/", "/assets/{*path}"])
            .with_audience(Audience::Anyone, api::sign_in::OPEN)
            .with_keys(callers.clone())
            .with_people(callers)
            .with_closing(|| toolyard_sql::close(store))
            .with_last_work(move || async move { chat.stop().await })
            .with_health(store_health)
            .with_health(tools_health))
    }
}
