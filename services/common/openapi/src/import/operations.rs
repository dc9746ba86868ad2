//! Walks a document's paths, and reads each operation or says why it cannot.

use std::collections::{BTreeSet, HashMap};

use reqwest::{Method, header::HeaderValue};
use toolyard_tools::ToolError;
use url::Url;

use super::{
    Allowance, Version,
    choice::Chooser,
    files::{Files, Node},
    replies::Replies,
    schemas::Converter,
    security,
    servers::Servers,
};
use crate::{
    media::{JSON, Media, essence},
    model::{Body, ImportedApi, Operation, Parameter, Skipped},
    schema_graph::SchemaGraph,
};

const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

pub(super) struct Reader<'a> {
    pub(super) files: &'a Files,
    pub(super) version: Version,
    pub(super) schemas: Converter<'a>,
    /// What has been read, by node, as many operations may refer to the same one.
    pub(super) known_parameters: HashMap<usize, Option<Parameter>>,
    pub(super) known_bodies: HashMap<usize, Option<Body>>,
    servers: Servers<'a>,
}

/// An operation as the document gives it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) path: &'a str,
    pub(super) path_item: Node<'a>,
    pub(super) method: &'a str,
    pub(super) operation: Node<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        files: &'a Files,
        version: Version,
        base_url: Option<&'a Url>,
        allowance: Allowance,
    ) -> Self {
        Self {
            files,
            version,
            schemas: Converter::new(files, allowance),
            known_parameters: HashMap::new(),
            known_bodies: HashMap::new(),
            servers: Servers { root: files.root(), home: files.home.as_ref(), base_url },
        }
    }

    pub(super) fn read(mut self, mut chooser: Chooser) -> Result<ImportedApi, ToolError> {
        let root = self.files.root();
        let (mut operations, mut skipped) = (Vec::new(), Vec::new());
        let mut dropped_path = None;
        let mut replies = Replies::default();
        for (path, path_item) in self.paths()? {
            let entries = self.entries(path, path_item).unwrap_or_else(|problem| {
                let reason = format!("{problem} (at {})", pointer_to(path));
                skipped.push(Skipped { operation: path.to_owned(), reason });
                Vec::new()
            });
            for entry in entries {
                let operation = self.files.resolve(entry.operation).unwrap_or(entry.operation);
                let names = [&id_of(Entry { operation, ..entry }), path, &entry.label()];
                if !chooser.takes(&operation.get("tags").strings().collect::<Vec<_>>(), &names) {
                    self.schemas.allowance.check()?;
                    continue;
                }
                dropped_path =
                    dropped_path.or_else(|| self.servers.dropped_path(operation, entry.path_item));
                let outcome = self.operation(entry);
                let size = serde_json::to_vec(&outcome).map_err(ToolError::internal)?.len();
                self.schemas.allowance.spend(size + path.len());
                self.schemas.allowance.check()?;
                match outcome {
                    Ok(operation) => {
                        replies.add(&self, entry.operation, operation.label());
                        operations.push(operation);
                    }
                    Err(reason) => skipped.push(Skipped { operation: entry.label(), reason }),
                }
            }
        }
        let (schemas, faults) = self.schemas.finish()?;
        let graph = SchemaGraph::new(schemas);
        skipped.extend(remove_faulty(&mut operations, &graph, &faults));
        Ok(ImportedApi {
            title: root.get("info").text("title").into(),
            description: root.get("info").text("description").into(),
            skipped,
            warnings: dropped_path.into_iter().chain(chooser.finish()?).collect(),
            proposed_auth: security::propose(self.files, &operations),
            operations,
            replies: replies.by_shape,
            schemas: graph.into_schemas(),
        })
    }

    fn paths(&self) -> Result<Vec<(&'a str, Node<'a>)>, ToolError> {
        let unreadable = |cause| ToolError::invalid(format!("`paths` cannot be read: {cause}."));
        let paths = self.files.resolve(self.files.root().get("paths")).map_err(unreadable)?;
        if !paths.value.is_object() && !paths.value.is_null() {
            return Err(unreadable("it is not an object".into()));
        }
        Ok(paths.members().filter(|(path, _)| !path.starts_with("x-")).collect())
    }

    fn entries(&self, path: &'a str, written: Node<'a>) -> Result<Vec<Entry<'a>>, String> {
        let target = self.files.resolve(written)?;
        if !target.value.is_object() && !target.value.is_null() {
            return Err("the path item is not an object".into());
        }
        let mut entries: Vec<Entry<'a>> = Vec::new();
        // Operations may stand beside a `$ref` as well as behind it.
        for owner in [written, target] {
            let usual = owner.members().filter(|(key, _)| METHODS.contains(&&*key.to_lowercase()));
            for (method, operation) in usual.chain(owner.get("additionalOperations").members()) {
                if !entries.iter().any(|entry| entry.method.eq_ignore_ascii_case(method)) {
                    entries.push(Entry { path, path_item: target, method, operation });
                }
            }
        }
        Ok(entries)
    }

    fn operation(&mut self, mut entry: Entry<'a>) -> Result<Operation, String> {
        entry.operation = self.files.resolve(entry.operation).map_err(entry.fault_at(""))?;
        let (node, method) = (entry.operation, entry.method.to_ascii_uppercase());
        if !node.value.is_object() {
            return Err(entry.fault_at("")("the operation is not an object".into()));
        }
        if method == "CONNECT" || Method::from_bytes(method.as_bytes()).is_err() {
            return Err(entry.fault_at("")("the method cannot be sent".into()));
        }
        let declared = self.declared_parameters(entry)?;
        let body = self.body(entry, &declared)?;
        Ok(Operation {
            id: id_of(entry),
            method,
            path: entry.path.to_owned(),
            server: self.servers.of(node, entry.path_item),
            description: description_of(entry),
            tags: node.get("tags").strings().map(str::to_owned).collect(),
            parameters: self.parameters(entry, &declared, body.is_some())?,
            body,
            accept: self.accept(node),
            reply_headers: self.reply_headers(node),
        })
    }

    fn reply_headers(&self, operation: Node<'a>) -> BTreeSet<String> {
        let responses = operation.get("responses").members();
        let responses = responses.filter_map(|(_, response)| self.files.resolve(response).ok());
        let headers = responses.flat_map(|response| response.get("headers").members());
        headers.map(|(name, _)| name.to_ascii_lowercase()).collect()
    }

    /// Asks for JSON where the operation offers it, and otherwise for whatever it offers.
    fn accept(&self, operation: Node<'a>) -> Option<String> {
        let produces = operation.find("produces").unwrap_or(self.files.root().get("produces"));
        let successes =
            operation.get("responses").members().filter(|(code, _)| code.starts_with('2'));
        let responses = successes.filter_map(|(_, response)| self.files.resolve(response).ok());
        let contents = responses.flat_map(|response| response.get("content").members());
        let offered: Vec<&str> = produces.strings().chain(contents.map(|(name, _)| name)).collect();
        let json =
            offered.iter().filter(|name| Media::of(name) == Media::Json && !name.contains('*'));
        let json = json.min_by_key(|name| essence(name) != JSON);
        let accept = json.map_or_else(|| offered.join(", "), |&name| name.to_owned());
        (accept.contains('/') && HeaderValue::from_str(&accept).is_ok()).then_some(accept)
    }
}

impl Entry<'_> {
    /// Adds to a problem where it is: in the operation, or in that `part` of it.
    pub(super) fn fault_at(self, part: &str) -> impl Fn(String) -> String {
        move |problem| format!("{problem} (at {}/{}{part})", pointer_to(self.path), self.method)
    }

    fn label(self) -> String {
        format!("{} {}", self.method.to_ascii_uppercase(), self.path)
    }
}

pub(super) fn pointer_to(path: &str) -> String {
    format!("#/paths/{}", path.replace('~', "~0").replace('/', "~1"))
}

/// An operation with no usable id is named after its method and path: `get_pets_petId`.
fn id_of(entry: Entry<'_>) -> String {
    let stated = entry.operation.text("operationId");
    if stated.contains(|c: char| c.is_ascii_alphanumeric()) {
        return stated.trim().to_owned();
    }
    let method = entry.method.to_ascii_lowercase();
    let words = entry.path.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let words: Vec<_> =
        [&*method].into_iter().chain(words.filter(|word| !word.is_empty())).collect();
    words.join("_")
}

fn description_of(entry: Entry<'_>) -> String {
    let written = |node: Node<'_>| {
        let (summary, description) = (node.text("summary"), node.text("description"));
        match (summary.trim(), description.trim()) {
            ("", "") => None,
            (_, "") => Some(summary.to_string()),
            (start, whole) if whole.starts_with(start) => Some(description.to_string()),
            _ => Some(format!("{summary}\n\n{description}")),
        }
    };
    written(entry.operation).or_else(|| written(entry.path_item)).unwrap_or_else(|| entry.label())
}

/// Takes out the operations that need, however indirectly, a schema that could not be read.
fn remove_faulty(
    operations: &mut Vec<Operation>,
    graph: &SchemaGraph,
    faults: &[(String, String)],
) -> Vec<Skipped> {
    let fault_of = graph.spread_to_users(faults.iter().map(|(name, fault)| (name.as_str(), fault)));
    let mut skipped = Vec::new();
    operations.retain(|operation| {
        let fault = operation.arguments().find_map(|argument| fault_of(argument.schema));
        skipped.extend(
            fault.map(|fault| Skipped { operation: operation.label(), reason: fault.clone() }),
        );
        fault.is_none()
    });
    skipped
}
