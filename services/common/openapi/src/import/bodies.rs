//! A request body of one media type, and the `body` argument that it becomes.

use std::collections::BTreeMap;

use reqwest::header::HeaderValue;
use serde_json::{Value, json};
use toolyard_tools::JsonObject;

use super::{
    Version,
    files::Node,
    offers::Offer,
    operations::Reader,
    parameters::Declared,
    relations::{alternatives_of, family},
};
use crate::{
    media::{BYTES, FORM, JSON, MULTIPART, Media, essence},
    model::{Encoding, Style},
};

pub(super) type Fields = BTreeMap<String, Encoding>;

/// How far to look for a file through lists and alternatives.
const DEEPEST_FILE: usize = 3;

/// Whether a field takes one file, or may take several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Upload {
    One,
    Several,
}

impl<'a> Reader<'a> {
    /// `content` holds the schema and the encoding.
    pub(super) fn offer(&mut self, stated: &str, content: Node<'a>) -> Result<Offer, String> {
        let written = content.get("schema");
        let is_file =
            !written.value.is_null() && self.upload(written, false, 0) == Some(Upload::One);
        let media_type = concrete(stated, is_file)?;
        let mut fields = Fields::new();
        let schema = match Media::of(&media_type) {
            Media::JsonLines if written.value.is_null() => {
                json!({"type": "array", "items": self.schemas.convert(content.get("itemSchema"))?})
            }
            Media::Json | Media::JsonLines | Media::Yaml => self.schemas.convert(written)?,
            Media::Form | Media::Multipart if !is_file => {
                self.form(content, &media_type, &mut fields)?
            }
            Media::Text if !is_file => match self.schemas.inline(written)? {
                text if text["type"] == "string" => text,
                _ => {
                    json!({"type": "string", "description": format!("The body, as {media_type} text.")})
                }
            },
            _ => file_schema(Upload::One, ""),
        };
        Ok(Offer { media_type, fields, schema })
    }

    fn form(
        &mut self,
        content: Node<'a>,
        media_type: &str,
        fields: &mut Fields,
    ) -> Result<Value, String> {
        for (name, encoding) in content.get("encoding").members() {
            if ["style", "explode", "allowReserved"].iter().any(|key| encoding.find(key).is_some())
            {
                fields.insert(name.into(), Encoding::Styled(self.styling(encoding, Style::Form)?));
            } else if let Some(stated) = encoding.value["contentType"].as_str() {
                fields.insert(name.into(), Encoding::Content(concrete(stated, true)?));
            }
        }
        let mut schema = self.schemas.inline(content.get("schema"))?;
        if Media::of(media_type) != Media::Multipart {
            return Ok(schema);
        }
        let (written, mut files) = (content.get("schema"), JsonObject::new());
        let forms = family(self.files, vec![written]);
        for (name, field) in forms.iter().flat_map(|form| form.get("properties").members()) {
            let Some(upload) = self.upload(field, self.version >= Version::OpenApi31, 0) else {
                continue;
            };
            let stated = &content.value["encoding"][name]["contentType"];
            let stated = stated.as_str().or(field.value["contentMediaType"].as_str());
            fields.insert(name.into(), Encoding::File(concrete(stated.unwrap_or(BYTES), true)?));
            files.insert(name.into(), file_schema(upload, &field.text("description")));
        }
        if !files.is_empty() {
            self.offer_files(written, &mut schema, &files, 0)?;
        }
        Ok(schema)
    }

    /// Gives the file fields of a form their schemas, in its alternatives too.
    fn offer_files(
        &mut self,
        written: Node<'a>,
        schema: &mut Value,
        files: &JsonObject,
        depth: usize,
    ) -> Result<(), String> {
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, property) in properties.into_iter().flatten() {
            if let Some(file) = files.get(name) {
                property.clone_from(file);
            }
        }
        let choices: Vec<_> =
            self.schemas.parts(written)?.into_iter().flat_map(alternatives_of).collect();
        let converted = schema.get_mut("anyOf").and_then(Value::as_array_mut);
        let converted = converted.filter(|all| all.len() == choices.len() && depth < DEEPEST_FILE);
        for (choice, schema) in choices.into_iter().zip(converted.into_iter().flatten()) {
            // What a reference points to is shared with bodies that are not forms.
            if schema.get("$ref").is_some() {
                *schema = self.schemas.inline(choice)?;
            }
            self.offer_files(choice, schema, files, depth + 1)?;
        }
        Ok(())
    }

    pub(super) fn swagger_form(
        &mut self,
        declared: &[&Declared<'a>],
        consumes: Node<'a>,
    ) -> Result<Offer, String> {
        let (mut properties, mut required, mut fields) =
            (JsonObject::new(), Vec::new(), Fields::new());
        for field in declared {
            let (node, name) = (field.node, field.node.text("name").into_owned());
            let written = node.find("schema").unwrap_or(node);
            let schema = match self.upload(written, false, 0) {
                Some(upload) => {
                    fields.insert(name.clone(), Encoding::File(BYTES.into()));
                    file_schema(upload, &node.text("description"))
                }
                None => {
                    if node.text("type") == "array" {
                        let styling =
                            self.styling(node, Style::Form).map_err(|e| field.fault(e))?;
                        fields.insert(name.clone(), Encoding::Styled(styling));
                    }
                    self.schemas.convert(written).map_err(|problem| field.fault(problem))?
                }
            };
            if node.flag("required") == Some(true) {
                required.push(name.clone());
            }
            properties.insert(name, schema);
        }
        let takes = |media| consumes.strings().any(|name| Media::of(name) == media);
        let has_file = fields.values().any(|field| matches!(field, Encoding::File(_)));
        let is_multipart = has_file || (takes(Media::Multipart) && !takes(Media::Form));
        Ok(Offer {
            media_type: if is_multipart { MULTIPART } else { FORM }.into(),
            fields,
            schema: json!({"type": "object", "properties": properties, "required": required}),
        })
    }

    /// Whether a schema describes raw bytes. Since 3.1, one with no type does, in a multipart form.
    pub(super) fn upload(
        &self,
        schema: Node<'a>,
        untyped_is_file: bool,
        depth: usize,
    ) -> Option<Upload> {
        let schema = self.files.resolve(schema).ok().filter(|_| depth < DEEPEST_FILE)?;
        let is_untyped = schema.members().all(|(key, _)| matches!(key, "description" | "title"));
        let has_media_type = schema
            .find("contentMediaType")
            .is_some_and(|name| schema.find("contentEncoding").is_none() && name.value != JSON);
        if schema.text("type") == "file"
            || schema.text("format") == "binary"
            || has_media_type
            || (is_untyped && untyped_is_file)
        {
            return Some(if schema.text("type") == "array" {
                Upload::Several
            } else {
                Upload::One
            });
        }
        let item =
            schema.find("items").and_then(|item| self.upload(item, untyped_is_file, depth + 1));
        let parts = alternatives_of(schema).chain(schema.get("allOf").items());
        item.map(|_| Upload::Several)
            .or_else(|| parts.filter_map(|part| self.upload(part, false, depth + 1)).max())
    }
}

/// The media type to send, where the document may state a range or a list.
fn concrete(stated: &str, is_file: bool) -> Result<String, String> {
    let first = stated.split(',').next().unwrap_or_default().trim();
    let media_type = match (essence(first).as_str(), Media::of(first)) {
        (name, _) if name.contains('/') && !name.contains('*') => first,
        (_, Media::Text) => "text/plain",
        (_, Media::Multipart) => MULTIPART,
        (_, Media::Json) => JSON,
        ("*/*" | "application/*" | "", _) if !is_file => JSON,
        _ => BYTES,
    };
    HeaderValue::from_str(media_type).map_err(|_| "the media type has a control character")?;
    Ok(media_type.to_owned())
}

/// Arguments are JSON, so bytes need a form of their own.
fn file_schema(upload: Upload, description: &str) -> Value {
    let mut forms = vec![
        json!({"type": "string", "description": "The content, sent as it is written."}),
        json!({
            "type": "object",
            "description": "A file, with its content in either `text` or `base64`.",
            "properties": {
                "text": {"type": "string"},
                "base64": {"type": "string"},
                "filename": {"type": "string"},
                "content_type": {"type": "string"},
            },
            "additionalProperties": false,
        }),
    ];
    if upload == Upload::Several {
        forms.insert(0, json!({"type": "array", "items": file_schema(Upload::One, "")}));
    }
    let mut schema = json!({"anyOf": forms});
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    schema
}
