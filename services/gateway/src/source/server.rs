//! Another MCP server's tools, under the gateway's names for them.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    sync::{Arc, OnceLock},
};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use lru::LruCache;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use toolyard_openapi::tool_names;
use toolyard_runtime::McpToolset;
use toolyard_tools::{
    Annotations, ArgumentValidator, CallContext, ErrorKind, JsonObject, Secrets, ToolError,
    ToolList, ToolOutput, ToolSpec, Toolset, unknown_tool,
};

use super::{
    PROBE_TIMEOUT, SourceTools,
    credentials::Credentials,
    result_limit::{cut, whole},
};

const UNTRUSTED: Annotations = Annotations { open_world: true, ..Annotations::DESTRUCTIVE };
const MOST_CONNECTIONS: NonZeroUsize = NonZeroUsize::new(64).expect("it is not zero");

pub(crate) struct Server {
    link: Arc<Link>,
    _following: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub(crate) struct ServerOptions {
    pub(crate) name: String,
    /// Its URL, or its command line.
    pub(crate) address: String,
    pub(crate) trust_annotations: bool,
    /// The most bytes of a result, besides its images and sounds.
    pub(crate) result_limit: usize,
    /// What the server is sent beside its headers, and may quote.
    pub(crate) secrets: Secrets,
    /// Told whenever the list changes.
    pub(crate) changed: watch::Sender<()>,
}

struct Link {
    options: ServerOptions,
    credentials: Box<dyn Credentials>,
    connect: Box<dyn Fn(&HeaderMap) -> McpToolset + Send + Sync>,
    /// A session belongs to the headers that opened it, so it is found by them.
    connections: Mutex<LruCache<Vec<Vec<u8>>, Arc<McpToolset>>>,
    listing: ArcSwap<Listing>,
}

/// The server's tools as it lists them and as we do, in the same order.
#[derive(Default)]
struct Listing {
    theirs: ToolList,
    ours: ToolList,
    position_by_name: HashMap<String, usize>,
    /// Compiled at a tool's first call. A schema that does not compile is left to the server.
    validators: Vec<OnceLock<Option<ArgumentValidator>>>,
}

impl Server {
    pub(crate) fn follow(
        options: ServerOptions,
        credentials: impl Credentials,
        connect: impl Fn(&HeaderMap) -> McpToolset + Send + Sync + 'static,
    ) -> Self {
        let link = Arc::new(Link {
            options,
            credentials: Box::new(credentials),
            connect: Box::new(connect),
            connections: Mutex::new(LruCache::sparse(MOST_CONNECTIONS)),
            listing: ArcSwap::default(),
        });
        let following = AbortOnDropHandle::new(tokio::spawn(link.clone().follow()));
        Self { link, _following: following }
    }

    /// The server's name for a tool, and the arguments if they fit its schema.
    fn checked(
        &self,
        name: &str,
        arguments: JsonObject,
    ) -> Result<(String, JsonObject), ToolError> {
        let listing = self.link.listing.load();
        let unknown = || unknown_tool(name, listing.ours.iter().map(|spec| spec.name.as_str()));
        let position = *listing.position_by_name.get(name).ok_or_else(unknown)?;
        let (spec, mut given) = (&listing.theirs[position], Value::Object(arguments));
        let compile = || ArgumentValidator::new(&spec.input_schema).ok();
        if let Some(validator) = listing.validators[position].get_or_init(compile) {
            validator.check(name, &given)?;
        }
        Ok((spec.name.clone(), given.as_object_mut().map(std::mem::take).unwrap_or_default()))
    }
}

#[async_trait]
impl Toolset for Server {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        self.link.refresh(context).await.map(|()| self.specs())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let (theirs, arguments) = self.checked(name, arguments)?;
        let (client, options) = (self.link.connection(context).await?, &self.link.options);
        // The client would send again what the server claims is a read.
        let outcome = match options.trust_annotations {
            true => client.call(&theirs, arguments, context).await,
            false => client.call_once(&theirs, arguments, context).await,
        };
        let bounded =
            options.secrets.hide_in(outcome).and_then(|output| match context.whole_result {
                Some(limit) => whole(output, limit),
                None => Ok(cut(output, options.result_limit)),
            });
        bounded.map_err(|mut error| {
            if error.kind == ErrorKind::UnknownTool {
                error.message =
                    format!("The MCP server {} no longer has the tool {name}.", options.name);
            }
            error.message.truncate(error.message.floor_char_boundary(options.result_limit));
            error.output = error.output.map(|output| cut(*output, options.result_limit).into());
            error
        })
    }
}

#[async_trait]
impl SourceTools for Server {
    fn specs(&self) -> ToolList {
        self.link.listing.load().ours.clone()
    }

    fn identity(&self, tool: &str) -> Option<String> {
        let listing = self.link.listing.load();
        Some(listing.theirs[*listing.position_by_name.get(tool)?].name.clone())
    }

    fn address(&self, _: &str) -> String {
        self.link.options.address.clone()
    }

    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        _: &CallContext,
    ) -> Result<(), ToolError> {
        self.checked(tool, arguments.clone()).map(drop)
    }
}

impl Link {
    async fn connection(&self, context: &CallContext) -> Result<Arc<McpToolset>, ToolError> {
        let headers = self.credentials.resolve(context).await?;
        let key = headers.values().map(|value| value.as_bytes().to_vec()).collect();
        Ok(self.connections.lock().get_or_insert(key, || (self.connect)(&headers).into()).clone())
    }

    async fn follow(self: Arc<Self>) {
        let context = || CallContext::new(PROBE_TIMEOUT);
        let Ok(Some(mut changes)) = self.connection(&context()).await.map(|it| it.changes()) else {
            return;
        };
        loop {
            // A failure means that the server is down or slow, and its return is a change.
            let _ = self.refresh(&context()).await;
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    async fn refresh(&self, context: &CallContext) -> Result<(), ToolError> {
        let theirs = self.connection(context).await?.list(context).await.map_err(|error| {
            if error.kind != ErrorKind::Timeout {
                return self.options.secrets.hide_in_error(error);
            }
            ToolError::unavailable(format!(
                "The MCP server {} has not answered yet.",
                self.options.name
            ))
        })?;
        if self.listing.load().theirs != theirs {
            self.listing.store(Arc::new(Listing::of(theirs, &self.options)));
            self.options.changed.send_replace(());
        }
        Ok(())
    }
}

impl Listing {
    fn of(theirs: ToolList, options: &ServerOptions) -> Self {
        let names = tool_names(&options.name, theirs.iter().map(|spec| (&spec.name, &spec.name)));
        let ours = names.iter().zip(theirs.iter()).map(|(name, spec)| ToolSpec {
            name: name.clone(),
            input_schema: as_object_schema(&spec.input_schema),
            // A result that had to be cut would break it.
            output_schema: None,
            annotations: if options.trust_annotations { spec.annotations } else { UNTRUSTED },
            ..spec.clone()
        });
        Self {
            ours: ours.collect(),
            validators: names.iter().map(|_| OnceLock::new()).collect(),
            position_by_name: names.into_iter().zip(0..).collect(),
            theirs,
        }
    }
}

/// Strict clients refuse a whole list over one schema that does not say that it is an object's.
fn as_object_schema(schema: &Arc<JsonObject>) -> Arc<JsonObject> {
    let mut schema = schema.clone();
    if schema.get("type").is_none_or(|kind| kind != "object") {
        Arc::make_mut(&mut schema).insert("type".into(), "object".into());
    }
    schema
}
