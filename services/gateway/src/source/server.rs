//! Another MCP server's tools, under the gateway's names for them.

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::{OnceCell, watch};
use tokio_util::task::AbortOnDropHandle;
use toolyard_openapi::tool_names;
use toolyard_runtime::McpToolset;
use toolyard_tools::{
    Annotations, ArgumentValidator, CallContext, Entries, Errand, ErrorKind, JsonObject, Relay,
    Secrets, Shelf, ToolError, ToolList, ToolOutput, ToolSpec, Toolset, shape, unknown_tool,
};

use super::{Program, SourceTools, client::Client, result_limit::cut};

const UNTRUSTED: Annotations = Annotations { open_world: true, ..Annotations::DESTRUCTIVE };
const LISTING_TIME: Duration = Duration::from_secs(30);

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
    /// The most bytes of an error.
    pub(crate) result_limit: usize,
    /// What the server is sent beside its headers, and may quote.
    pub(crate) secrets: Secrets,
    /// Told whenever the list changes.
    pub(crate) changed: watch::Sender<()>,
}

struct Link {
    options: ServerOptions,
    client: Client,
    program: Option<Program>,
    /// Set once the server has been woken, or its lists have been recalled.
    begun: OnceCell<()>,
    /// The listing is that of the client that there is now.
    is_current: AtomicBool,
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
        program: Option<Program>,
        connect: impl Fn() -> McpToolset + Send + Sync + 'static,
    ) -> Self {
        let link = Arc::new(Link {
            options,
            client: Client::new(connect),
            program,
            begun: OnceCell::new(),
            is_current: AtomicBool::new(false),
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
        self.link.begin().await;
        if let Some(client) = self.link.client.if_awake() {
            self.link.refresh(&client, context).await?;
        }
        Ok(self.specs())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let (theirs, arguments) = self.checked(name, arguments)?;
        let (client, options) = (self.link.client.wake(), &self.link.options);
        let context = &self.link.discreet(context);
        // The client would send again what the server claims is a read.
        let outcome = match options.trust_annotations {
            true => client.call(&theirs, arguments, context).await,
            false => client.call_once(&theirs, arguments, context).await,
        };
        options.secrets.hide_in(outcome).map_err(|mut error| {
            if error.kind == ErrorKind::UnknownTool {
                error.message =
                    format!("The MCP server {} no longer has the tool {name}.", options.name);
            }
            error.message.truncate(error.message.floor_char_boundary(options.result_limit));
            error.output = error.output.map(|output| cut(*output, options.result_limit).into());
            error
        })
    }

    fn relay(&self) -> Option<&dyn Relay> {
        Some(self)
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

    fn reply_shape(&self, tool: &str) -> Option<String> {
        let listing = self.link.listing.load();
        let schema =
            listing.theirs[*listing.position_by_name.get(tool)?].output_schema.as_deref()?;
        // A selection sees a wrapped result bare.
        let schema = Value::Object(schema.clone());
        let fields = schema["properties"].as_object().filter(|fields| fields.len() == 1);
        let shape = shape::of_schema(&schema);
        let bare =
            fields.and(shape.strip_prefix("{result: ")).and_then(|rest| rest.strip_suffix('}'));
        Some(bare.unwrap_or(&shape).to_owned())
    }

    fn may_be_outdated(&self) -> bool {
        self.link.program.is_some() && !self.link.is_current.load(Relaxed)
    }

    async fn list_own(&self, context: &CallContext) -> Result<(), ToolError> {
        self.link.begin().await;
        self.link.refresh(&self.link.client.wake(), context).await
    }
}

#[async_trait]
impl Relay for Server {
    async fn browse(
        &self,
        shelf: Shelf,
        _: Option<String>,
        context: &CallContext,
    ) -> Result<Entries, ToolError> {
        self.link.begin().await;
        let (link, secrets) = (&self.link, &self.link.options.secrets);
        let mut entries = match link.client.if_awake() {
            Some(client) => {
                client.browse(shelf, None, context).await.map_err(|it| secrets.hide_in_error(it))?
            }
            None => {
                let lists = link.program.as_ref().and_then(|program| program.lists.load_full());
                Entries {
                    items: lists.and_then(|it| it.shelves.get(&shelf).cloned()),
                    next_cursor: None,
                }
            }
        };
        entries.items.iter_mut().flatten().for_each(|entry| secrets.hide_in_json(entry));
        Ok(entries)
    }

    async fn fetch(
        &self,
        errand: Errand,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let (client, secrets) = (self.link.client.wake(), &self.link.options.secrets);
        let result = client.fetch(errand, params, &self.link.discreet(context)).await;
        let mut result = result.map_err(|error| secrets.hide_in_error(error))?;
        secrets.hide_in_json(&mut result);
        Ok(result)
    }
}

impl Link {
    /// A program whose lists are remembered waits for its first use. Any other server is asked now.
    async fn begin(&self) {
        let beginning = async || match async { self.program.as_ref()?.recall().await }.await {
            Some(lists) => self.adopt(lists.tools.clone()),
            None => drop(self.client.wake()),
        };
        self.begun.get_or_init(beginning).await;
    }

    async fn follow(self: Arc<Self>) {
        self.begin().await;
        while let Some(client) = self.client.once_awake().await {
            let resting = async {
                let Some(program) = &self.program else { return std::future::pending().await };
                // One that is failing stays awake, so that its outage shows.
                let is_well = || self.is_current.load(Relaxed) && program.lists.load().is_some();
                self.client.put_away_after(program.idle_time, is_well).await;
            };
            tokio::select! {
                _ = self.follow_lists(&client) => return,
                () = resting => self.is_current.store(false, Relaxed),
            }
        }
    }

    async fn follow_lists(&self, client: &McpToolset) -> Option<()> {
        let (mut tools, mut prompts) = (client.changes()?, client.prompt_changes()?);
        loop {
            let context = CallContext::new(LISTING_TIME);
            // A failure means that the server is down or slow, and its return is a change.
            if let (Ok(()), Some(program)) = (self.refresh(client, &context).await, &self.program) {
                // Without the store, the program is only run once more after a restart.
                let _ = program
                    .remember(self.listing.load_full().theirs.clone(), client, &context)
                    .await;
            }
            tokio::select! {
                changed = tools.changed() => changed.ok()?,
                Ok(()) = prompts.changed() => self.options.changed.send_replace(()),
            }
        }
    }

    async fn refresh(&self, client: &McpToolset, context: &CallContext) -> Result<(), ToolError> {
        let listed = client.list(context).await.map(|theirs| self.adopt(theirs));
        self.is_current.store(listed.is_ok(), Relaxed);
        listed.map_err(|error| {
            if error.kind != ErrorKind::Timeout {
                return self.options.secrets.hide_in_error(error);
            }
            ToolError::unavailable(format!(
                "The MCP server {} has not answered yet.",
                self.options.name
            ))
        })
    }

    fn adopt(&self, theirs: ToolList) {
        let known = &self.listing.load().theirs;
        if !Arc::ptr_eq(known, &theirs) && *known != theirs {
            self.listing.store(Arc::new(Listing::of(theirs, &self.options)));
            self.options.changed.send_replace(());
        }
    }

    /// A server may quote its credential in a question, too.
    fn discreet(&self, context: &CallContext) -> CallContext {
        let mut context = context.clone();
        context.asker = context.asker.hiding(&self.options.secrets);
        context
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
