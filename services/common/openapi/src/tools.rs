//! An imported API's operations as tools.

use std::{collections::HashMap, num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;
use reqwest::{
    Request, StatusCode,
    header::{COOKIE, HeaderMap},
};
use serde_json::Value;
use toolyard_tools::{
    ArgumentValidator, CallContext, JsonObject, Secrets, ToolError, ToolList, ToolOutput, ToolSpec,
    unknown_tool,
};
use url::Url;

use super::{
    ApiClient, call,
    model::{Argument, BODY, ImportedApi, Operation, Parameter, Place},
    outline,
    schema_graph::{SchemaGraph, digest},
    tool_names,
};

/// A validator holds every schema that its tool reaches, so only those in use are kept.
const KEPT_VALIDATORS: NonZeroUsize = NonZeroUsize::new(128).expect("it is not zero");
const MOST_NAMED_ARGUMENTS: usize = 50;

/// An API's operations as tools, under their full names.
pub struct ApiTools {
    client: ApiClient,
    schemas: SchemaGraph,
    specs: ToolList,
    by_name: HashMap<String, Tool>,
    /// By method and path.
    reply_shapes: HashMap<String, Arc<str>>,
    validators: Mutex<LruCache<usize, Arc<ArgumentValidator>>>,
}

/// Where an operation stands in its API.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub method: &'a str,
    /// A template such as `/pets/{id}`.
    pub path: &'a str,
    pub tags: &'a [String],
}

/// A call whose arguments are sound, and which has not been sent.
pub struct Call<'a> {
    client: &'a ApiClient,
    operation: &'a Operation,
    request: Request,
    secrets: Secrets,
}

struct Tool {
    operation: Operation,
    input: Input,
}

/// The arguments of a tool. Tools that take the same ones share it.
#[derive(Clone)]
struct Input {
    id: usize,
    listed: Arc<JsonObject>,
    is_whole: bool,
}

impl ApiTools {
    pub(crate) fn new(
        client: ApiClient,
        source: &str,
        api: ImportedApi,
        headers: &HeaderMap,
    ) -> Self {
        let (mut operations, schemas) = (api.operations, SchemaGraph::new(api.schemas));
        for operation in &mut operations {
            let server = operation.server.as_ref();
            operation.parameters.retain(|parameter| !is_configured(parameter, server, headers));
        }
        let names = tool_names(source, operations.iter().map(|o| (&o.id, o.label())));
        let inputs = inputs_of(&operations, &schemas);

        let mut specs = Vec::with_capacity(names.len());
        let mut by_name = HashMap::with_capacity(names.len());
        for ((name, operation), input) in names.into_iter().zip(operations).zip(inputs) {
            specs.push(ToolSpec {
                name: name.clone(),
                description: operation.description.clone(),
                input_schema: input.listed.clone(),
                output_schema: None,
                annotations: operation.annotations(),
            });
            by_name.insert(name, Tool { operation, input });
        }
        let validators = Mutex::new(LruCache::new(KEPT_VALIDATORS));
        let reply_shapes = api.replies.into_iter().flat_map(|(shape, labels)| {
            labels.into_iter().zip(std::iter::repeat(Arc::<str>::from(shape)))
        });
        let reply_shapes = reply_shapes.collect();
        Self { client, schemas, specs: specs.into(), by_name, reply_shapes, validators }
    }

    /// Each input schema is bounded in size: deep parts are stubs that point to `get_details`.
    pub fn specs(&self) -> &ToolList {
        &self.specs
    }

    /// A tool's whole input schema, built on demand. Shared and recursive parts are under `$defs`,
    /// and every `$ref` is `#/$defs/{name}`, with a name that needs no escaping.
    pub fn full_schema(&self, tool: &str) -> Option<JsonObject> {
        self.by_name.get(tool).map(|tool| self.schema_of(tool))
    }

    /// The shape of a tool's reply, if its document gives one.
    #[doc(hidden)]
    pub fn reply_shape(&self, tool: &str) -> Option<&str> {
        self.reply_shapes.get(&self.label(tool)?).map(|shape| &**shape)
    }

    /// A tool's method and path.
    pub fn label(&self, tool: &str) -> Option<String> {
        Some(self.by_name.get(tool)?.operation.label())
    }

    /// Where a tool's path starts.
    pub fn server(&self, tool: &str) -> Option<&Url> {
        self.by_name.get(tool)?.operation.server.as_ref()
    }

    pub fn route(&self, tool: &str) -> Option<Route<'_>> {
        let operation = &self.by_name.get(tool)?.operation;
        let (method, path) = (&operation.method, operation.path_and_query().0);
        Some(Route { method, path, tags: &operation.tags })
    }

    /// Differs between two imports when the tool does, in its deep parts too. Not for storing.
    pub fn fingerprint(&self, tool: &str) -> Option<u64> {
        let operation = &self.by_name.get(tool)?.operation;
        let roots = operation.arguments().map(|argument| argument.schema);
        Some(digest((operation, self.schemas.digest_of_used(roots))))
    }

    /// Checks the arguments, and builds the request with the credentials in `headers`.
    pub async fn prepare(
        &self,
        name: &str,
        arguments: JsonObject,
        headers: &HeaderMap,
    ) -> Result<Call<'_>, ToolError> {
        let Some(tool) = self.by_name.get(name) else {
            return Err(unknown_tool(name, self.specs.iter().map(|spec| spec.name.as_str())));
        };
        let invalid =
            |problem| ToolError::invalid(format!("Invalid arguments for {name}: {problem}."));
        let arguments = Value::Object(without_unset(&tool.operation, arguments).map_err(invalid)?);
        self.validator(tool).await?.check(name, &arguments)?;
        let Some(server) = &tool.operation.server else {
            return Err(ToolError::unavailable(format!(
                "{name} cannot be called: its document names no server. Give the API a `base_url`."
            )));
        };
        let request = call::request(server, &tool.operation, &arguments, headers);
        let request = request.map_err(invalid)?;
        let all = self.by_name.values().map(|tool| &tool.operation);
        call::refuse_detour(request.url(), &tool.operation, &arguments, all).map_err(invalid)?;
        let readable =
            headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let secrets = Secrets::of_headers(readable);
        Ok(Call { client: &self.client, operation: &tool.operation, request, secrets })
    }

    fn schema_of(&self, tool: &Tool) -> JsonObject {
        if tool.input.is_whole {
            return JsonObject::clone(&tool.input.listed);
        }
        outline::whole(&self.schemas, &tool.operation.arguments().collect::<Vec<_>>())
    }

    async fn validator(&self, tool: &Tool) -> Result<Arc<ArgumentValidator>, ToolError> {
        if let Some(validator) = self.validators.lock().get(&tool.input.id) {
            return Ok(validator.clone());
        }
        let schema = self.schema_of(tool);
        let compiled = tokio::task::spawn_blocking(|| compile(schema)).await;
        let validator = Arc::new(compiled.map_err(ToolError::internal)??);
        self.validators.lock().put(tool.input.id, validator.clone());
        Ok(validator)
    }
}

impl Call<'_> {
    /// Where the call goes, for a key to be put in its query. `None` if it may carry no secret.
    pub fn url_for_keys(&mut self) -> Option<&mut Url> {
        self.operation.takes_secrets().then(|| self.request.url_mut())
    }

    pub async fn send(self, context: &CallContext) -> Result<ToolOutput, ToolError> {
        self.exchange(context).await.1
    }

    /// Sends the call, and also gives the status of the API's answer, if one came.
    pub async fn exchange(
        self,
        context: &CallContext,
    ) -> (Option<StatusCode>, Result<ToolOutput, ToolError>) {
        let mut status = None;
        let sent =
            call::send(self.client, self.operation, self.request, context, &mut status).await;
        (status, self.secrets.hide_in(sent))
    }
}

/// A caller can neither see nor replace what the configured headers and the server's query supply.
fn is_configured(parameter: &Parameter, server: Option<&Url>, headers: &HeaderMap) -> bool {
    match parameter.place {
        Place::Header => headers.contains_key(&parameter.name),
        Place::Query => (server.into_iter().flat_map(Url::query_pairs))
            .any(|(key, _)| key.eq_ignore_ascii_case(&parameter.name)),
        Place::Cookie => (headers.get_all(COOKIE).iter())
            .flat_map(|cookies| cookies.to_str().unwrap_or_default().split(';'))
            .any(|cookie| cookie.trim().split('=').next() == Some(parameter.name.as_str())),
        _ => false,
    }
}

fn inputs_of(operations: &[Operation], schemas: &SchemaGraph) -> Vec<Input> {
    let mut known = HashMap::<Vec<Argument<'_>>, Input>::new();
    let inputs = operations.iter().enumerate().map(|(id, operation)| {
        let input = known.entry(operation.arguments().collect()).or_insert_with_key(|arguments| {
            let outline = outline::outline(schemas, arguments);
            Input { id, listed: Arc::new(outline.schema), is_whole: outline.is_whole }
        });
        input.clone()
    });
    inputs.collect()
}

/// Drops the `null` that models write for "not given", and refuses an argument that is unknown.
fn without_unset(operation: &Operation, mut arguments: JsonObject) -> Result<JsonObject, String> {
    let is_known = |name: &str| operation.arguments().any(|argument| argument.name == name);
    let is_required = |name: &str| operation.arguments().any(|a| a.required && a.name == name);
    arguments.retain(|name, value| !value.is_null() || is_required(name));
    let Some(unknown) = arguments.keys().find(|name| !is_known(name)) else { return Ok(arguments) };
    let known: Vec<_> = operation.arguments().take(MOST_NAMED_ARGUMENTS).map(|a| a.name).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    let hint =
        operation.body.as_ref().map(|_| format!(". The request's fields go inside `{BODY}`"));
    let hint = hint.unwrap_or_default();
    Err(format!("there is no argument `{unknown:.64}`. Its arguments are: {known}{hint}"))
}

fn compile(mut schema: JsonObject) -> Result<ArgumentValidator, ToolError> {
    let validator = ArgumentValidator::new(&schema).or_else(|_| {
        // A sound pattern can be too large for the regex engine. The API will still check it.
        schema.values_mut().for_each(remove_patterns);
        ArgumentValidator::new(&schema)
    });
    validator.map_err(ToolError::internal)
}

fn remove_patterns(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(remove_patterns),
        Value::Object(keywords) => {
            keywords.retain(|keyword, value| !(keyword == "pattern" && value.is_string()));
            if keywords.shift_remove("patternProperties").is_some() {
                keywords.shift_remove("additionalProperties");
            }
            keywords.values_mut().for_each(remove_patterns);
        }
        _ => {}
    }
}
