//! The files of a document, and the `$ref`s within and between them.

use std::{borrow::Cow, collections::HashMap, sync::OnceLock};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

const MOST_HOPS: usize = 32;

pub(super) struct Files {
    pub(super) root: File,
    /// What relative servers are relative to.
    pub(super) home: Option<Url>,
    /// A file that is `NotFound` fails only the operations that need it.
    siblings: HashMap<Url, Result<File, ToolError>>,
    /// The first file that was needed, and failed in a way that may pass.
    fault: OnceLock<ToolError>,
}

pub(super) struct File {
    /// `None` for a document that was given inline.
    pub(super) url: Option<Url>,
    pub(super) content: Value,
}

/// A value in a file. One that is absent is `null`.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    file: &'a File,
    pub(super) value: &'a Value,
}

impl Files {
    pub(super) fn new(
        root: File,
        home: Option<Url>,
        siblings: HashMap<Url, Result<File, ToolError>>,
    ) -> Self {
        Self { root, home, siblings, fault: OnceLock::new() }
    }

    /// Going on after a passing fault would make a re-sync drop tools that still exist.
    pub(super) fn check_needed(&self) -> Result<(), ToolError> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node { file: &self.root, value: &self.root.content }
    }

    /// What `node` stands for: itself, or the end of its chain of `$ref`s.
    pub(super) fn resolve<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, String> {
        for _ in 0..MOST_HOPS {
            match self.target(node)? {
                Some(target) => node = target,
                None => return Ok(node),
            }
        }
        Err(format!("the reference `{:.200}` leads only to references", node.text("$ref")))
    }

    /// What the `$ref` of `node` points to, if it has one.
    pub(super) fn target<'a>(&'a self, node: Node<'a>) -> Result<Option<Node<'a>>, String> {
        let Some(reference) = node.reference() else { return Ok(None) };
        // Older generators write a model's bare name.
        if let Some(model) = self.root().get("definitions").find(reference) {
            return Ok(Some(model));
        }
        let (path, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let file = if path.is_empty() { node.file } else { self.open(node.file, path)? };
        let find = |pointer: &str| match pointer {
            "/" => Some(&file.content),
            _ if pointer.is_empty() || pointer.starts_with('/') => file.content.pointer(pointer),
            _ => file.content.pointer(&format!("/{pointer}")),
        };
        let value =
            find(&percent_decode_str(fragment).decode_utf8_lossy()).or_else(|| find(fragment));
        let value =
            value.ok_or_else(|| format!("the reference `{reference:.200}` points to nothing"))?;
        Ok(Some(Node { file, value }))
    }

    fn open<'a>(&'a self, from: &File, path: &str) -> Result<&'a File, String> {
        let found = from.locate(path).and_then(|url| match self.siblings.get(&url) {
            _ if self.root.url.as_ref() == Some(&url) => Ok(&self.root),
            Some(Ok(sibling)) => Ok(sibling),
            Some(Err(error)) => {
                if error.kind != ErrorKind::NotFound {
                    let cause = error.message.trim_end_matches('.');
                    let message = format!("The file {} cannot be read: {cause}.", url.path());
                    self.fault.get_or_init(|| ToolError::new(error.kind, message));
                }
                Err(error.message.as_str())
            }
            None => Err("it was not fetched"),
        });
        found.map_err(|cause| format!("the file `{path:.200}` is missing: {cause}"))
    }
}

impl File {
    /// The URL of a file that this one names, if it may be fetched.
    pub(super) fn locate(&self, path: &str) -> Result<Url, &'static str> {
        let own = self.url.as_ref().ok_or("a document in several files needs a `spec_url`")?;
        let url = own.join(path).map_err(|_| "its name is not a URL")?;
        if url.origin() == own.origin() {
            Ok(url)
        } else {
            Err("it is not on the document's own origin")
        }
    }
}

impl<'a> Node<'a> {
    pub(super) fn get(self, key: &str) -> Self {
        self.at(&self.value[key])
    }

    /// The member `key`, unless it is absent or `null`.
    pub(super) fn find(self, key: &str) -> Option<Self> {
        Some(self.get(key)).filter(|member| !member.value.is_null())
    }

    /// Another value of the same file.
    pub(super) fn at(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    pub(super) fn reference(self) -> Option<&'a str> {
        self.value["$ref"].as_str()
    }

    /// A member as text, which YAML may have read as a number; empty if there is none.
    pub(super) fn text(self, key: &str) -> Cow<'a, str> {
        scalar_text(&self.value[key]).unwrap_or_default()
    }

    pub(super) fn flag(self, key: &str) -> Option<bool> {
        let value = &self.value[key];
        value.as_bool().or_else(|| value.as_str()?.parse().ok())
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        self.value.as_array().into_iter().flatten().map(move |item| self.at(item))
    }

    /// The strings of a list, or the one string that stands in its place.
    pub(super) fn strings(self) -> impl Iterator<Item = &'a str> {
        self.items().chain([self]).filter_map(|item| item.value.as_str())
    }

    pub(super) fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let members = self.value.as_object().into_iter().flatten();
        members.map(move |(key, value)| (key.as_str(), self.at(value)))
    }

    /// The same for every way of reaching this value.
    pub(super) fn id(self) -> usize {
        std::ptr::from_ref(self.value).addr()
    }
}

pub(super) fn scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}
