//! Writes a request's body: JSON, a form, multipart, text or raw bytes.

use std::{borrow::Cow, collections::BTreeMap};

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use serde_json::Value;
use url::form_urlencoded::byte_serialize;
use uuid::Uuid;

use super::style::{self, Escape, items, members};
use crate::{
    media::{JSON, Media},
    model::{BODY, Body, Encoding, FileForm},
};

/// Returns the content type and the bytes.
pub(super) fn encode(body: &Body, value: &Value) -> Result<(String, Vec<u8>), String> {
    if let Some(form) = body.file_form.as_ref().filter(|form| has_file(form, value)) {
        return multipart(&form.media_type, &form.fields, value);
    }
    let text = match (Media::of(&body.media_type), value) {
        (Media::Json, _) => value.to_string(),
        (Media::Form, Value::Object(_)) => form(value, &body.fields),
        (Media::Multipart, Value::Object(_) | Value::Array(_)) => {
            return multipart(&body.media_type, &body.fields, value);
        }
        (Media::Multipart, _) | (Media::Form, Value::Array(_)) => {
            return Err(format!("`{BODY}` must be an object of the form's fields"));
        }
        (Media::JsonLines, Value::Array(lines)) => {
            lines.iter().map(|line| format!("{line}\n")).collect()
        }
        (Media::Text | Media::Binary, _) => {
            let file = Part::file(BODY, value, &body.media_type)?;
            return Ok((file.media_type.unwrap_or(&body.media_type).to_owned(), file.bytes));
        }
        // JSON is also YAML.
        _ => style::text(value).into_owned(),
    };
    Ok((body.media_type.clone(), text.into_bytes()))
}

/// An object as `application/x-www-form-urlencoded`.
pub(super) fn form(value: &Value, fields: &BTreeMap<String, Encoding>) -> String {
    let escape = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
    let pairs = members(value).flat_map(|(name, field)| match fields.get(name) {
        Some(&Encoding::Styled(styling)) => {
            let escape =
                if styling.allow_reserved { Escape::ReservedInQuery } else { Escape::Strict };
            style::pairs(name, field, styling, escape)
        }
        Some(Encoding::Content(media_type)) => {
            items(field).map(|item| (escape(name), escape(&content(media_type, item)))).collect()
        }
        _ => items(field).map(|item| (escape(name), escape(&style::text(item)))).collect(),
    });
    pairs.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
}

/// A value as a small document of that media type.
pub(super) fn content<'a>(media_type: &str, value: &'a Value) -> Cow<'a, str> {
    if Media::of(media_type) == Media::Json { value.to_string().into() } else { style::text(value) }
}

fn has_file(form: &FileForm, value: &Value) -> bool {
    members(value).any(|(name, field)| {
        let is_file = |item: &Value| match form.also_text.contains(name) {
            true => item["text"].is_string() || item["base64"].is_string(),
            false => !item.is_null(),
        };
        matches!(form.fields.get(name), Some(Encoding::File(_))) && items(field).any(is_file)
    })
}

fn multipart(
    media_type: &str,
    fields: &BTreeMap<String, Encoding>,
    value: &Value,
) -> Result<(String, Vec<u8>), String> {
    let boundary = Uuid::new_v4().simple().to_string();
    let mut bytes = Vec::new();
    let mut write = |name: Option<&str>, part: Part<'_>| part.write(name, &boundary, &mut bytes);
    for item in value.as_array().into_iter().flatten() {
        write(None, Part::field(item, None));
    }
    for (name, field) in members(value) {
        match fields.get(name) {
            Some(Encoding::File(media_type)) => {
                for item in items(field) {
                    let mut file = Part::file(&format!("{BODY}.{name}"), item, media_type)?;
                    // Without a file name, most servers take the part for a text field.
                    file.filename.get_or_insert(name);
                    write(Some(name), file);
                }
            }
            Some(&Encoding::Styled(styling)) => {
                for (name, text) in style::pairs(name, field, styling, Escape::None) {
                    write(Some(&name), Part::field(&text.into(), None));
                }
            }
            Some(Encoding::Content(media_type)) => {
                items(field)
                    .for_each(|item| write(Some(name), Part::field(item, Some(media_type))));
            }
            None => items(field).for_each(|item| write(Some(name), Part::field(item, None))),
        }
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("{media_type}; boundary={boundary}"), bytes))
}

/// Written here, because the HTTP client's multipart is a stream that a redirect cannot resend.
struct Part<'a> {
    filename: Option<&'a str>,
    /// `None` for plain text, which is the default.
    media_type: Option<&'a str>,
    bytes: Vec<u8>,
}

impl<'a> Part<'a> {
    fn field(value: &Value, media_type: Option<&'a str>) -> Self {
        let media_type = media_type.or((value.is_object() || value.is_array()).then_some(JSON));
        let text = content(media_type.unwrap_or_default(), value);
        Self { filename: None, media_type, bytes: text.into_owned().into_bytes() }
    }

    /// Reads a file argument: its text, or `{text or base64, filename?, content_type?}`.
    fn file(argument: &str, value: &'a Value, media_type: &'a str) -> Result<Self, String> {
        let bytes = match (value.as_str().or(value["text"].as_str()), value["base64"].as_str()) {
            (Some(text), None) => text.into(),
            (None, Some(encoded)) => STANDARD_PAD_INDIFFERENT
                .decode(encoded.split_ascii_whitespace().collect::<String>())
                .map_err(|_| format!("`{argument}.base64` is not valid base64"))?,
            _ => return Err(format!("`{argument}` needs either `text` or `base64`")),
        };
        let media_type = match value["content_type"].as_str() {
            Some(chosen)
                if chosen.parse::<mime::Mime>().is_err() || chosen.contains(char::is_control) =>
            {
                return Err(format!("`{argument}.content_type` is not a media type"));
            }
            chosen => chosen.unwrap_or(media_type),
        };
        Ok(Self { filename: value["filename"].as_str(), media_type: Some(media_type), bytes })
    }

    fn write(self, name: Option<&str>, boundary: &str, out: &mut Vec<u8>) {
        let mut head = format!("--{boundary}\r\n");
        if let Some(name) = name {
            let filename = self.filename.map(|filename| format!("; filename={}", quoted(filename)));
            head += &format!(
                "Content-Disposition: form-data; name={}{}\r\n",
                quoted(name),
                filename.unwrap_or_default()
            );
        }
        if let Some(media_type) = self.media_type {
            head += &format!("Content-Type: {media_type}\r\n");
        }
        for piece in [head.as_bytes(), b"\r\n", &self.bytes, b"\r\n"] {
            out.extend_from_slice(piece);
        }
    }
}

/// Escapes as browsers do, and the backslash too, so that a name cannot end its header.
fn quoted(name: &str) -> String {
    let name = name.replace('"', "%22").replace('\\', "%5C");
    format!("\"{}\"", name.replace('\r', "%0D").replace('\n', "%0A"))
}
