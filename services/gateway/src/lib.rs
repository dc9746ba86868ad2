//! Puts every tool behind one MCP endpoint.
//!
//! The `registry` keeps what users add and publishes it to the `catalogue`. Every door calls through
//! the `checkpoint`, which judges and records each call. `discovery` puts a few tools in front of
//! that, and `admin` changes it. `access` knows who is calling. `connections` holds the
//! credentials with which each `source` is called. `knowledge` leads documents to the knowledge base.

mod access;
mod admin;
mod approvals;
mod audit;
mod catalogue;
mod checkpoint;
mod config_file;
mod connections;
mod decider;
mod definitions;
mod discovery;
mod knowledge;
mod paging;
mod registry;
mod relay;
mod results;
mod sandbox;
mod scripts;
mod secrets;
mod source;
mod store;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::watch;
use toolyard_base::{
    Samples,
    outbound::{AddressGuard, Outbound},
};
use toolyard_openapi::ApiLimits;
use toolyard_proto::current::{
    approval_service_server::ApprovalServiceServer, key_service_server::KeyServiceServer,
    knowledge_service_server::KnowledgeServiceServer, people_service_server::PeopleServiceServer,
    turn_service_server::TurnServiceServer,
};
use toolyard_retrieval::Embedder;
use toolyard_runtime::{App, Audience, Host, Service, Settings};
use toolyard_sql::Database;
use toolyard_tools::Scope;

#[doc(hidden)]
pub use crate::sandbox::sandbox_if_asked;
use crate::{
    access::{
        callers::Callers,
        grants::Grants,
        keys::Keys,
        oauth::{self, Authority, Documents},
        people::{IssuerRules, People},
    },
    admin::Admin,
    approvals::Approvals,
    audit::Audit,
    catalogue::{Catalogue, Search},
    checkpoint::{Checkpoint, shares::Shares},
    config_file::{ConfigFile, ConfigWatcher, samples},
    connections::Connections,
    decider::Decider,
    discovery::{CatalogueDoor, Discovery, Guide, offers::Offers},
    knowledge::{
        Knowledge,
        collections::Collections,
        sync::{Ledger, Syncs},
        uploads::Uploads,
    },
    registry::{Registry, Sources, Store},
    results::{KeptResults, ResultLimits},
    sandbox::Sandbox,
    source::{BuiltinTools, Peer},
    store::{mailboxes::StoredMailboxes, vault::Vault},
};

const SHORTEST_KEY: usize = 16;
const HOUR: Duration = Duration::from_secs(60 * 60);

/// The gateway service.
pub struct Gateway {
    peers: Vec<Peer>,
    database: Database,
    key: Option<SecretString>,
    config: ConfigFile,
    watcher: Arc<ConfigWatcher>,
    samples: Samples,
    guard: AddressGuard,
    limits: ApiLimits,
    result_limits: ResultLimits,
    script_time: Duration,
    reply_limit: usize,
    file_limit: usize,
    embedder: Embedder,
    approval_timeout: Duration,
    audit_retention: Duration,
    issuer_rules: IssuerRules,
    sign_in_life: Duration,
    token_life: Duration,
    takes_client_documents: bool,
}

impl Service for Gateway {
    const NAME: &str = "gateway";
    const ABOUT: &str = "Puts documents, REST APIs and MCP servers behind one MCP endpoint.";
    const PORT: u16 = 8080;

    fn configure(settings: &Settings) -> Self {
        let key = settings.secret("TOOLYARD_GATEWAY_KEY");
        if key.as_ref().is_some_and(|key| key.expose_secret().len() < SHORTEST_KEY) {
            let problem = format!("needs {SHORTEST_KEY} characters or more");
            settings.reject("TOOLYARD_GATEWAY_KEY", problem);
        }
        let (watcher, config) = ConfigWatcher::open(settings);
        let limits = ApiLimits::read(settings);
        Self {
            peers: Peer::read_all(settings),
            database: Database::configure(settings),
            key,
            config,
            watcher,
            samples: Samples::read(settings),
            guard: AddressGuard::read(settings),
            limits,
            result_limits: ResultLimits::read(settings, limits.result),
            script_time: settings.duration("TOOLYARD_SCRIPT_TIMEOUT", Duration::from_secs(60)),
            reply_limit: discovery::read_reply_limit(settings),
            file_limit: settings.bytes("TOOLYARD_MAX_DOCUMENT_SIZE", 64 << 20),
            embedder: Embedder::from_settings(settings),
            approval_timeout: settings.duration("TOOLYARD_APPROVAL_TIMEOUT", HOUR),
            audit_retention: settings.duration("TOOLYARD_AUDIT_RETENTION", 90 * 24 * HOUR),
            issuer_rules: IssuerRules::read(settings),
            sign_in_life: settings.duration("TOOLYARD_SIGN_IN_LIFETIME", 30 * 24 * HOUR),
            token_life: settings.duration("TOOLYARD_ACCESS_TOKEN_LIFETIME", HOUR / 4),
            takes_client_documents: !settings.flag("TOOLYARD_NO_CLIENT_DOCUMENTS"),
        }
    }

    async fn start(mut self, host: &Host) -> anyhow::Result<App> {
        let kept_key =
            || host.kept_secret("gateway-key").context("TOOLYARD_GATEWAY_KEY is not set");
        let changed = watch::Sender::default();
        let vault = Vault::new(&self.key.map_or_else(kept_key, Ok)?)?;
        let outbound = Outbound::new(self.guard.clone())?;
        let declared = std::mem::take(&mut self.config.collections);
        let pool = store::open(&self.database).await?;
        let sources = Sources {
            connections: Connections {
                pool: pool.clone(),
                vault: vault.clone(),
                outbound: outbound.clone(),
                page: host.address().page(&Default::default()),
                has_people: host.requires_credentials(),
            },
            outbound: outbound.clone(),
            limits: self.limits,
            longest_call: host.limits().longest_call,
            vault: vault.clone(),
            changed: changed.clone(),
        };
        let builtin = BuiltinTools::connect(host, self.peers, changed.clone()).await;
        let catalogue =
            Arc::new(Catalogue::new(builtin.clone(), changed, host.limits().tool_timeout));
        let registry = Registry::start(
            Store(pool.clone()),
            sources,
            catalogue.clone(),
            self.config,
            host.stopping(),
        )
        .await?;
        if self.samples.are_due(toolyard_sql::had_samples(&pool)).await? {
            samples::add(&registry).await?;
            toolyard_sql::note_samples(&pool).await?;
        }

        let audit = Audit::start(host, pool.clone(), self.audit_retention);
        tokio::spawn(
            host.stopping().run_until_cancelled_owned(registry.clone().watch_tools(audit.clone())),
        );
        let callers = Callers {
            people: People { pool: pool.clone(), rules: Arc::new(self.issuer_rules) },
            keys: Keys(pool.clone()),
            grants: Grants(pool.clone()),
            audit: audit.clone(),
            sign_in_life: self.sign_in_life,
            second_looks: Arc::default(),
        };
        let kept = KeptResults { pool: pool.clone(), vault: vault.clone() };
        tokio::spawn(host.stopping().run_until_cancelled_owned(kept.clone().keep_pruning()));
        let checkpoint = Arc::new(Checkpoint {
            catalogue: catalogue.clone(),
            callers: callers.clone(),
            approvals: Approvals {
                pool: pool.clone(),
                vault: vault.clone(),
                timeout: self.approval_timeout,
            },
            audit: audit.clone(),
            shares: Shares::of(host.limits().requests),
            sandbox: Sandbox::start(host.stopping()),
            kept,
            limits: self.result_limits,
            script_time: self.script_time,
        });
        let search = Search::start(self.embedder, catalogue.clone(), host.stopping());
        let guide = Guide::new(catalogue.clone(), search.clone(), self.reply_limit);
        let discovery =
            Arc::new(Discovery::new(guide, host.observe(checkpoint.clone()), audit.clone()));
        let offers = Offers {
            catalogue,
            search: search.clone(),
            discovery: discovery.specs().clone(),
            time: host.limits().tool_timeout,
        };
        let knowledge = Knowledge(builtin.channel_of(source::KNOWLEDGE));
        let syncs = Arc::new(Syncs {
            ledger: Ledger(pool.clone()),
            checkpoint: checkpoint.clone(),
            knowledge: knowledge.clone(),
            outbound,
            vault: vault.clone(),
            file_limit: self.file_limit,
            declared: Default::default(),
            requested: Default::default(),
        });
        let syncing = tokio::spawn(syncs.clone().keep_running(host.stopping()));
        let collections = Arc::new(Collections {
            knowledge: knowledge.clone(),
            people: callers.people.clone(),
            syncs,
            declared: watch::Sender::new(declared),
        });
        tokio::spawn(
            host.stopping().run_until_cancelled_owned(collections.clone().follow_declared()),
        );
        let reloading = self.watcher.clone().follow(registry.clone(), collections.clone());
        tokio::spawn(host.stopping().run_until_cancelled_owned(reloading));
        let admin = Admin {
            collections,
            config: self.watcher.clone(),
            registry: registry.clone(),
            search: search.clone(),
            checkpoint: checkpoint.clone(),
            address: host.address().clone(),
            document_limit: self.limits.document,
        };
        let uploads = Uploads { checkpoint: checkpoint.clone(), knowledge };
        let decider = Decider {
            checkpoint: checkpoint.clone(),
            uploads: uploads.clone(),
            call_time: host.limits().longest_call,
        };
        let mailboxes = Arc::new(StoredMailboxes { pool: pool.clone(), vault: vault.clone() });
        let mut app = App::new(discovery.clone()).timing_own_calls().with_mailboxes(mailboxes);
        if host.requires_credentials() {
            callers.invite_first_admin(host.address()).await?;
            let documents = || Documents::new(&self.guard, host.address().is_on_loopback());
            app = app.with_routes(oauth::routes(Authority {
                callers: callers.clone(),
                address: host.address().clone(),
                vault,
                documents: self.takes_client_documents.then(documents).transpose()?,
                token_life: self.token_life,
            }));
        }
        Ok(app
            .with_mcp_endpoint("/mcp/all", checkpoint.clone())
            .with_mcp_endpoint("/mcp/agents/{id}", checkpoint.clone())
            .with_catalogue(Arc::new(CatalogueDoor { catalogue: checkpoint, discovery }))
            .with_routes(admin::routes(admin))
            .with_routes(admin::approvals::routes(decider.clone()))
            .with_audience(Audience::Callers(Scope::Read), admin::approvals::ROUTES)
            .with_audience(Audience::Callers(Scope::Read), admin::FOR_CALLERS)
            .with_audience(Audience::People, &[admin::FOR_PEOPLE, oauth::FOR_PEOPLE].concat())
            .with_audience(Audience::Anyone, oauth::OPEN)
            .with_keys(Arc::new(callers.clone()))
            .with_people(Arc::new(callers.clone()))
            .with_relay()
            .with_grpc(ApprovalServiceServer::new(decider))
            .with_grpc(TurnServiceServer::new(offers))
            .with_grpc(KeyServiceServer::new(callers.clone()))
            .with_grpc(PeopleServiceServer::new(callers))
            .with_grpc(KnowledgeServiceServer::new(uploads))
            // A failure is in the log.
            .with_last_work(move || async move {
                _ = syncing.await;
                _ = audit.flush().await;
            })
            .with_health(toolyard_sql::health_check(&pool))
            .with_closing(|| toolyard_sql::close(pool))
            .with_health(builtin)
            .with_health(registry)
            .with_health(self.watcher)
            .with_health(search.health_check()))
    }
}
