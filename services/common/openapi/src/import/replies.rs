//! The shape of each operation's reply, by which a model can select from it without a trial call.

use std::collections::{BTreeMap, HashMap};

use toolyard_tools::shape::{self, Level};

use super::{files::Node, operations::Reader};
use crate::media::Media;

/// Past this, further operations go without.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Replies {
    /// The operations that have each shape, by method and path.
    pub(super) by_shape: BTreeMap<String, Vec<String>>,
    by_node: HashMap<usize, String>,
    bytes: usize,
}

impl Replies {
    pub(super) fn add<'a>(&mut self, reader: &Reader<'a>, operation: Node<'a>, label: String) {
        let Some(schema) = reader.reply_schema(operation).filter(|_| self.bytes < MOST_BYTES)
        else {
            return;
        };
        let shape = self.by_node.entry(schema.id()).or_insert_with(|| {
            let shape = shape::describe(schema, &|node| reader.level(node));
            self.bytes += shape.len();
            shape
        });
        self.by_shape.entry(shape.clone()).or_default().push(label);
    }
}

impl<'a> Reader<'a> {
    fn reply_schema(&self, operation: Node<'a>) -> Option<Node<'a>> {
        let responses = self.files.resolve(operation).ok()?.get("responses").members();
        let mut successes = responses.filter(|(code, _)| code.starts_with('2'));
        successes.find_map(|(_, response)| {
            let response = self.files.resolve(response).ok()?;
            let json = response
                .get("content")
                .members()
                .find(|(name, _)| Media::of(name) == Media::Json || *name == "*/*");
            self.files.resolve(json.map_or(response, |(_, media)| media).find("schema")?).ok()
        })
    }

    fn level(&self, schema: Node<'a>) -> Level<Node<'a>> {
        let parts = self.schemas.parts(schema).unwrap_or_default();
        let find = |keyword| parts.iter().find_map(|part| part.find(keyword));
        let fields = parts.iter().flat_map(|part| part.get("properties").members());
        let fields = fields.filter(|(_, field)| field.value["writeOnly"] != true);
        let fields: Vec<_> = fields.map(|(name, field)| (name.to_owned(), field)).collect();
        match (find("items"), find("oneOf").or_else(|| find("anyOf"))) {
            _ if !fields.is_empty() => Level::Object(fields),
            (Some(items), _) => Level::List(items),
            (None, Some(choices)) => Level::Either(choices.items().collect()),
            (None, None) => {
                let typed = parts.iter().find(|part| part.find("type").is_some());
                Level::Plain(shape::type_of(typed.unwrap_or(&schema).value))
            }
        }
    }
}
