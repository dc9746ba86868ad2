//! The one model that every version of OpenAPI is imported into. It is also the stored format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_tools::{Annotations, ToolError};
use url::Url;

/// Raise this when an older release would misread what is stored.
const FORMAT: u32 = 2;
/// Serves every API in which no body has a [`FileForm`].
const FIRST_FORMAT: u32 = 1;

/// The argument that holds a request's body.
pub(crate) const BODY: &str = "body";

/// JSON Schemas by name, each held once however many operations use it.
pub(crate) type Schemas = IndexMap<String, Value>;

/// All that is needed to list and call an API's operations, except the configured headers.
#[derive(Debug, Serialize, Deserialize)]
pub struct ImportedApi {
    pub title: String,
    pub description: String,
    pub skipped: Vec<Skipped>,
    /// An `auth`, less its secrets, for each of the document's security schemes that has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposed_auth: Vec<Value>,
    /// What imported, but may not be what its user meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub(crate) operations: Vec<Operation>,
    /// The operations whose replies have each shape, by method and path.
    #[serde(default)]
    pub(crate) replies: BTreeMap<String, Vec<String>>,
    pub(crate) schemas: Schemas,
}

/// An operation that could not be imported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Skipped {
    /// Its method and path, such as `GET /pets`.
    pub operation: String,
    /// What is wrong, and where in the document.
    pub reason: String,
}

#[derive(Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub(crate) id: String,
    pub(crate) method: String,
    /// A template such as `/pets/{id}`.
    pub(crate) path: String,
    /// `None` if neither the document nor its user said where the API is.
    pub(crate) server: Option<Url>,
    pub(crate) description: String,
    pub(crate) tags: Vec<String>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<Body>,
    pub(crate) accept: Option<String>,
    /// The headers that the document declares for its replies, in lower case.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) reply_headers: BTreeSet<String>,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Parameter {
    /// Its name on the wire.
    pub(crate) name: String,
    /// Its name as an argument, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) alias: Option<String>,
    pub(crate) place: Place,
    pub(crate) required: bool,
    pub(crate) encoding: Encoding,
    /// A key of [`Schemas`].
    pub(crate) schema: String,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Place {
    Path,
    Query,
    /// The whole query string, as one value.
    QueryString,
    Header,
    Cookie,
}

/// How a parameter or a form's field is written.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Styled(Styling),
    /// As a document of this media type.
    Content(String),
    /// As an upload, by default of this media type.
    File(String),
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Styling {
    pub(crate) style: Style,
    pub(crate) explode: bool,
    pub(crate) allow_reserved: bool,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
    Cookie,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Body {
    pub(crate) media_type: String,
    pub(crate) required: bool,
    /// The fields of a form that are not written in the default way.
    pub(crate) fields: BTreeMap<String, Encoding>,
    /// A key of [`Schemas`].
    pub(crate) schema: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file_form: Option<FileForm>,
}

/// The multipart form that an operation also takes, and that a call with a file is sent as.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct FileForm {
    pub(crate) media_type: String,
    pub(crate) fields: BTreeMap<String, Encoding>,
    /// The file fields in which the usual body takes a string of its own, such as a URL.
    pub(crate) also_text: BTreeSet<String>,
}

/// One top-level argument of a tool.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Argument<'a> {
    pub(crate) name: &'a str,
    pub(crate) required: bool,
    pub(crate) schema: &'a str,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    api: T,
}

impl ImportedApi {
    /// The form to store: JSON that carries the version of its format.
    pub fn to_stored(&self) -> Result<String, ToolError> {
        let mut bodies = self.operations.iter().filter_map(|operation| operation.body.as_ref());
        let format = if bodies.any(|it| it.file_form.is_some()) { FORMAT } else { FIRST_FORMAT };
        serde_json::to_string(&Stored { format, api: self }).map_err(ToolError::internal)
    }

    /// Fails with the cause if a newer release stored it.
    pub fn from_stored(stored: &str) -> anyhow::Result<Self> {
        let Stored::<&serde_json::value::RawValue> { format, api } = serde_json::from_str(stored)?;
        ensure!(
            format <= FORMAT,
            "a newer release stored this API, in format {format}; this one reads up to {FORMAT}"
        );
        Ok(serde_json::from_str(api.get())?)
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Makes a key in the query part of every server's URL, so that no argument can set it.
    pub fn reserve_query_key(&mut self, name: &str, placeholder: &str) {
        for server in self.operations.iter_mut().filter_map(|it| it.server.as_mut()) {
            if server.query_pairs().all(|(known, _)| known != name) {
                server.query_pairs_mut().append_pair(name, placeholder);
            }
        }
    }

    /// Every origin that calls, and so the configured headers, go to: `https://host:port`.
    pub fn origins(&self) -> BTreeSet<String> {
        let servers = self.operations.iter().filter_map(|operation| operation.server.as_ref());
        servers.map(|server| server.origin().ascii_serialization()).collect()
    }
}

impl Operation {
    /// Its method and path, which no other operation of the API has.
    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// These methods ask for the request back, which would show the secrets to the caller.
    pub(crate) fn takes_secrets(&self) -> bool {
        !matches!(self.method.as_str(), "TRACE" | "TRACK")
    }

    /// The template's path and its fixed query. Documents tell operations apart with a `#suffix`.
    pub(crate) fn path_and_query(&self) -> (&str, &str) {
        let template = self.path.split('#').next().unwrap_or_default();
        template.split_once('?').unwrap_or((template, ""))
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let parameters = self.parameters.iter().map(|parameter| Argument {
            name: parameter.argument(),
            required: parameter.required,
            schema: &parameter.schema,
        });
        parameters.chain(self.body.iter().map(|body| Argument {
            name: BODY,
            required: body.required,
            schema: &body.schema,
        }))
    }

    pub(crate) fn annotations(&self) -> Annotations {
        let annotations = match self.method.as_str() {
            "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => Annotations::READ_ONLY,
            "POST" => Annotations::ADDITIVE,
            "PUT" | "DELETE" => Annotations { idempotent: true, ..Annotations::DESTRUCTIVE },
            _ => Annotations::DESTRUCTIVE,
        };
        Annotations { open_world: true, ..annotations }
    }
}

impl Parameter {
    pub(crate) fn argument(&self) -> &str {
        self.alias.as_ref().unwrap_or(&self.name)
    }
}

impl Styling {
    /// What a style means when the document says no more.
    pub(crate) fn usual(style: Style) -> Self {
        Self { style, explode: matches!(style, Style::Form | Style::Cookie), allow_reserved: false }
    }
}

impl Place {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::QueryString => "querystring",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

/// Splits a path template into pieces: some text, then the name of the variable after it, if any.
pub(crate) fn template_pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    template.split_inclusive('}').map(|piece| {
        match piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{')) {
            // Google's and Amazon's documents mark greedy variables as `{+name}` and `{name+}`.
            Some((text, name)) => (text, Some(name.trim_matches(['+', '*']))),
            None => (piece, None),
        }
    })
}
