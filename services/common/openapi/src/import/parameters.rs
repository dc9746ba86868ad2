//! An operation's parameters, and the arguments that they become.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use reqwest::header::HeaderName;
use serde_json::json;

use super::{
    Version,
    files::Node,
    operations::{Entry, Reader, pointer_to},
};
use crate::model::{BODY, Encoding, Parameter, Place, Style, Styling, template_pieces};

/// These route or frame a request, so no argument may set them.
const TRANSPORT_HEADERS: [&str; 9] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// OpenAPI 3 describes these in other ways, and says to ignore parameters of these names.
const IGNORED_SINCE_3: [&str; 3] = ["accept", "authorization", "content-type"];

/// A parameter as the document gives it.
pub(super) struct Declared<'a> {
    pub(super) node: Node<'a>,
    /// Its `in`, in lower case.
    pub(super) place: String,
    /// A JSON pointer to it.
    location: String,
}

impl Declared<'_> {
    pub(super) fn fault(&self, problem: String) -> String {
        format!("{problem} (at {})", self.location)
    }
}

impl<'a> Reader<'a> {
    /// The parameters of the path, and those of the operation, which replace them.
    pub(super) fn declared_parameters(
        &self,
        entry: Entry<'a>,
    ) -> Result<Vec<Declared<'a>>, String> {
        let path = pointer_to(entry.path);
        let operation = format!("{path}/{}", entry.method);
        let mut declared = IndexMap::new();
        for (owner, pointer) in [(entry.path_item, path), (entry.operation, operation)] {
            let fault = |problem| format!("{problem} (at {pointer}/parameters)");
            let list = self.files.resolve(owner.get("parameters")).map_err(fault)?;
            // Some generators write an empty list as `{}`.
            if !(list.value.is_array() || list.value.is_null() || *list.value == json!({})) {
                return Err(fault("`parameters` is not a list".into()));
            }
            for (index, item) in list.items().enumerate().filter(|(_, item)| !item.value.is_null())
            {
                let location = format!("{pointer}/parameters/{index}");
                let node = self.files.resolve(item).map_err(|e| format!("{e} (at {location})"))?;
                let (place, name) = (node.text("in").to_ascii_lowercase(), node.text("name"));
                let name = if place == "header" { name.to_ascii_lowercase().into() } else { name };
                declared.insert((place.clone(), name), Declared { node, place, location });
            }
        }
        Ok(declared.into_values().collect())
    }

    pub(super) fn parameters(
        &mut self,
        entry: Entry<'a>,
        declared: &[Declared<'a>],
        has_body: bool,
    ) -> Result<Vec<Parameter>, String> {
        let mut variables: IndexSet<&str> =
            template_pieces(entry.path).filter_map(|p| p.1).collect();
        let mut parameters = Vec::new();
        for declared in declared {
            if !self.known_parameters.contains_key(&declared.node.id()) {
                let parameter = self.parameter(declared).map_err(|e| declared.fault(e))?;
                self.known_parameters.insert(declared.node.id(), parameter);
            }
            // A path parameter that the path does not use has nowhere to go.
            let parameter =
                self.known_parameters[&declared.node.id()].as_ref().filter(|parameter| {
                    parameter.place != Place::Path
                        || variables.shift_remove(parameter.name.as_str())
                });
            parameters.extend(parameter.cloned());
        }
        parameters.extend(variables.into_iter().map(|undeclared| Parameter {
            name: undeclared.to_owned(),
            alias: None,
            place: Place::Path,
            required: true,
            encoding: Encoding::Styled(Styling::usual(Style::Simple)),
            schema: self.schemas.keep(json!({"type": ["string", "number"]}), ""),
        }));
        rename_clashes(&mut parameters, has_body);
        Ok(parameters)
    }

    /// `None` for one that is not an argument of its own.
    fn parameter(&mut self, declared: &Declared<'a>) -> Result<Option<Parameter>, String> {
        let (node, name) = (declared.node, declared.node.text("name"));
        let (place, usual_style) = match declared.place.as_str() {
            "body" | "formdata" => return Ok(None),
            _ if name.is_empty() => return Err("the parameter has no `name`".into()),
            "path" => (Place::Path, Style::Simple),
            "query" => (Place::Query, Style::Form),
            "querystring" => (Place::QueryString, Style::Form),
            "header" => (Place::Header, Style::Simple),
            "cookie" => (Place::Cookie, Style::Form),
            "" => return Err(format!("the parameter `{name:.64}` has no `in`")),
            other => {
                return Err(format!(
                    "the parameter `{name:.64}` is in `{other:.64}`, which is unknown"
                ));
            }
        };
        if place == Place::Header && self.is_ignored_header(&name)? {
            return Ok(None);
        }
        let (encoding, schema) = match node.get("content").members().next() {
            Some((media_type, content)) => (
                Encoding::Content(media_type.to_owned()),
                self.files.resolve(content)?.get("schema"),
            ),
            // In Swagger a parameter is its own schema.
            None => (
                Encoding::Styled(self.styling(node, usual_style)?),
                node.find("schema").unwrap_or(node),
            ),
        };
        let schema = self.schemas.convert(schema)?;
        Ok(Some(Parameter {
            name: name.into_owned(),
            alias: None,
            place,
            required: place == Place::Path || node.flag("required") == Some(true),
            encoding,
            schema: self.schemas.keep(schema, &node.text("description")),
        }))
    }

    fn is_ignored_header(&self, name: &str) -> Result<bool, String> {
        let header = HeaderName::try_from(name).map_err(|_| {
            format!("`{}` cannot name a header", format!("{name:.64}").escape_debug())
        })?;
        Ok(TRANSPORT_HEADERS.contains(&header.as_str())
            || (self.version > Version::Swagger2 && IGNORED_SINCE_3.contains(&header.as_str())))
    }

    /// Reads `style` and `explode`, or Swagger's `collectionFormat`.
    pub(super) fn styling(&self, node: Node<'a>, usual: Style) -> Result<Styling, String> {
        let is_swagger_list = self.version == Version::Swagger2 && node.text("type") == "array";
        let (style, explode) = match (node.find("style"), &*node.text("collectionFormat")) {
            (Some(style), _) => {
                let unknown = |_| format!("the style `{:.64}` is unknown", node.text("style"));
                (serde_json::from_value(style.value.clone()).map_err(unknown)?, None)
            }
            (None, "ssv") => (Style::SpaceDelimited, None),
            (None, "tsv") => (Style::TabDelimited, None),
            (None, "pipes") => (Style::PipeDelimited, None),
            (None, "multi" | "brackets") => (usual, Some(true)),
            (None, format) => (usual, (format == "csv" || is_swagger_list).then_some(false)),
        };
        Ok(Styling {
            style,
            explode: node.flag("explode").or(explode).unwrap_or(Styling::usual(style).explode),
            allow_reserved: node.flag("allowReserved") == Some(true),
        })
    }
}

/// Gives parameters that share a name their place as a prefix: `path_name`, `query_name`.
fn rename_clashes(parameters: &mut [Parameter], has_body: bool) {
    let mut uses = HashMap::from([(BODY.to_owned(), usize::from(has_body))]);
    for parameter in &*parameters {
        *uses.entry(parameter.name.clone()).or_default() += 1;
    }
    let mut taken: HashSet<String> = uses.keys().cloned().collect();
    for parameter in parameters.iter_mut().filter(|parameter| uses[&parameter.name] > 1) {
        let mut alias = format!("{}_{}", parameter.place.name(), parameter.name);
        while !taken.insert(alias.clone()) {
            alias.push('_');
        }
        parameter.alias = Some(alias);
    }
}
