//! Which of an operation's media types its body is sent as.

use serde_json::{Value, json};

use super::{
    bodies::Fields,
    files::Node,
    operations::{Entry, Reader},
    parameters::Declared,
    relations::family,
};
use crate::{
    media::{JSON, Media, essence},
    model::{Body, Encoding, FileForm},
};

/// One of the media types that an operation takes.
pub(super) struct Offer {
    pub(super) media_type: String,
    pub(super) fields: Fields,
    pub(super) schema: Value,
}

impl<'a> Reader<'a> {
    pub(super) fn body(
        &mut self,
        entry: Entry<'a>,
        declared: &[Declared<'a>],
    ) -> Result<Option<Body>, String> {
        if let Some(node) = entry.operation.find("requestBody") {
            return self.request_body(node).map_err(entry.fault_at("/requestBody"));
        }
        let consumes =
            entry.operation.find("consumes").unwrap_or(self.files.root().get("consumes"));
        let fields: Vec<_> =
            declared.iter().filter(|declared| declared.place == "formdata").collect();
        let Some(body) = declared.iter().rfind(|declared| declared.place == "body") else {
            if fields.is_empty() {
                return Ok(None);
            }
            let form = self.swagger_form(&fields, consumes)?;
            let required = fields.iter().any(|field| field.node.flag("required") == Some(true));
            return Ok(Some(self.keep_body(form, required, "")));
        };
        let media_type = consumes.strings().min_by_key(|name| preference(name)).unwrap_or(JSON);
        let usual = self.offer(media_type, body.node).map_err(|problem| body.fault(problem))?;
        let form = match fields.is_empty() {
            true => {
                consumes.strings().find(|it| is_multipart(it)).map(|it| self.offer(it, body.node))
            }
            false => Some(self.swagger_form(&fields, consumes)),
        };
        let form = form.and_then(Result::ok).map(|form| (form, fields.is_empty()));
        Ok(Some(self.either(body.node, (usual, body.node), form)))
    }

    fn request_body(&mut self, node: Node<'a>) -> Result<Option<Body>, String> {
        let node = self.files.resolve(node)?;
        if let Some(known) = self.known_bodies.get(&node.id()) {
            return Ok(known.clone());
        }
        if !node.value.is_object() {
            return Err("the request body is not an object".into());
        }
        let offers = || node.get("content").members();
        let body = match offers().min_by_key(|(name, _)| preference(name)) {
            Some((name, content)) => {
                let content = self.files.resolve(content)?;
                let usual = self.offer(name, content)?;
                let other = offers().find(|(other, _)| *other != name && is_multipart(other));
                let form = other.and_then(|(name, form)| {
                    let form = self.files.resolve(form).ok()?;
                    let is_alike = form.get("schema").value == content.get("schema").value;
                    Some((self.offer(name, form).ok()?, is_alike))
                });
                Some(self.either(node, (usual, content), form))
            }
            None => None,
        };
        self.known_bodies.insert(node.id(), body.clone());
        Ok(body)
    }

    /// The usual body, which gives way to `form` in a call that has a file. The flag beside the form
    /// says that the document gives both the same schema.
    fn either(
        &mut self,
        body: Node<'a>,
        (usual, content): (Offer, Node<'a>),
        form: Option<(Offer, bool)>,
    ) -> Body {
        let (required, description) =
            (body.flag("required") == Some(true), body.text("description"));
        let takes_no_file = Media::of(&usual.media_type) < Media::Multipart;
        let Some((mut form, is_alike)) =
            form.filter(|(form, _)| takes_no_file && !form.file_names().is_empty())
        else {
            return self.keep_body(usual, required, &description);
        };
        let files = form.file_names();
        let parts = family(self.files, vec![content.get("schema")]);
        let also_text = (parts.iter().flat_map(|part| part.get("properties").members()))
            .filter(|&(_, field)| self.upload(field, false, 0).is_none())
            .map(|(name, _)| name.to_owned())
            .filter(|name| files.contains(name))
            .collect();
        let schema = if is_alike {
            // JSON can clear a file.
            for name in &files {
                let field = form.schema.get_mut("properties").and_then(|all| all.get_mut(name));
                if let Some(Value::Array(forms)) = field.and_then(|it| it.get_mut("anyOf")) {
                    forms.push(json!({"type": "null"}));
                }
            }
            form.schema
        } else {
            // The form is only for a call with a file, and must not let a faulty usual body pass.
            if let Some(schema) = form.schema.as_object_mut() {
                let with_each = files.iter().map(|name| json!({"required": [name]}));
                schema.entry("anyOf").or_insert_with(|| with_each.collect());
            }
            json!({"anyOf": [usual.schema, form.schema]})
        };
        let file_form = FileForm { media_type: form.media_type, fields: form.fields, also_text };
        let body = self.keep_body(Offer { schema, ..usual }, required, &description);
        Body { file_form: Some(file_form), ..body }
    }

    fn keep_body(&mut self, offer: Offer, required: bool, description: &str) -> Body {
        let Offer { media_type, fields, schema } = offer;
        let schema = self.schemas.keep(schema, description);
        Body { media_type, required, fields, schema, file_form: None }
    }
}

impl Offer {
    fn file_names(&self) -> Vec<String> {
        let files = self.fields.iter().filter(|(_, field)| matches!(field, Encoding::File(_)));
        files.map(|(name, _)| name.clone()).collect()
    }
}

fn is_multipart(media_type: &str) -> bool {
    Media::of(media_type) == Media::Multipart
}

/// Lower is better. A JSON Patch comes last of JSON, as documents give it the others' schema.
fn preference(media_type: &str) -> (Media, u8) {
    match essence(media_type).as_str() {
        JSON => (Media::Json, 0),
        "application/json-patch+json" => (Media::Json, 2),
        "*/*" | "application/*" => (Media::Json, 3),
        other => (Media::of(other), 1),
    }
}
