use serde::Serialize;
use serde_json::{Value, json};

use crate::{JsonObject, ToolError};

/// Where a block's `_meta` has the headers of an HTTP reply.
const HEADERS: &str = "toolyard/headers";

/// Where a result has the outline that a model with less room is shown in its place.
pub const OUTLINE: &str = "toolyard/outline";

/// What a tool returned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub content: Vec<Content>,
    pub structured: Option<Value>,
}

/// One piece of a result, as a person or a model reads it.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    /// An image, a sound or a resource, as the JSON of an MCP content block.
    Block(Value),
}

impl ToolOutput {
    /// A structured result, repeated as text for clients that read nothing else.
    pub fn json(result: impl Serialize) -> Result<Self, ToolError> {
        let value = serde_json::to_value(result).map_err(ToolError::internal)?;
        Ok(Self { content: vec![Content::Text(value.to_string())], structured: Some(value) })
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::Text(text.into())], structured: None }
    }

    /// Adds the headers of an HTTP reply, as a block that models read as text and programs as data.
    #[doc(hidden)]
    pub fn with_headers(mut self, headers: JsonObject) -> Self {
        if !headers.is_empty() {
            let text = format!("Response headers: {}", json!(headers));
            let block = json!({"type": "text", "text": text, "_meta": {HEADERS: headers}});
            self.content.push(Content::Block(block));
        }
        self
    }

    /// The result as its upstream sent it, and the headers of an HTTP reply. One with a link, an image
    /// or the like is `{"content": [...]}`.
    #[doc(hidden)]
    pub fn into_reply(self) -> (Value, Value) {
        let (mut texts, mut headers) = (Vec::new(), json!({}));
        let is_text = |content: &Content| match content {
            Content::Block(block) => {
                block["type"] == "text" || block["resource"]["text"].is_string()
            }
            Content::Text(_) => true,
        };
        if self.structured.is_none() && !self.content.iter().all(is_text) {
            return (self.into_json(), headers);
        }
        for content in self.content {
            match content {
                Content::Text(text) => texts.push(text),
                Content::Block(block) => match block["_meta"].get(HEADERS) {
                    Some(sent) => headers = sent.clone(),
                    None => texts.extend(
                        block["text"]
                            .as_str()
                            .or(block["resource"]["text"].as_str())
                            .map(str::to_owned),
                    ),
                },
            }
        }
        let text = texts.join("\n");
        let parsed = text.parse::<Value>().ok();
        let reply = match self.structured {
            // MCP's structured result is an object, so any other was wrapped in one.
            Some(Value::Object(mut fields))
                if fields.len() == 1
                    && parsed.as_ref().and_then(Value::as_object) != Some(&fields) =>
            {
                fields.remove("result").unwrap_or(fields.into())
            }
            Some(structured) => structured,
            None => parsed.filter(|it| it.is_object() || it.is_array()).unwrap_or(text.into()),
        };
        (reply, headers)
    }

    /// The whole result as one JSON value: the structured result, or else `{"content": [...]}`.
    ///
    /// What a structured result does not hold itself comes first in it, so that a cut spares it: a
    /// reply's headers as `_headers`, and any other content as `_content`.
    pub fn into_json(self) -> Value {
        let Self { mut content, structured } = self;
        let Some(structured) = structured else {
            return json!({ "content": Vec::from_iter(content.into_iter().map(Content::into_block)) });
        };
        content.retain(|piece| !piece.repeats(&structured));
        if content.is_empty() {
            return structured;
        }
        let (mut whole, mut others) = (JsonObject::new(), Vec::new());
        let fields = match structured {
            Value::Object(fields) => fields,
            other => JsonObject::from_iter([("result".to_owned(), other)]),
        };
        let free = |name: &str| {
            let mut name = name.to_owned();
            while fields.contains_key(&name) {
                name.insert(0, '_');
            }
            name
        };
        for block in content.into_iter().map(Content::into_block) {
            match block["_meta"].get(HEADERS) {
                Some(headers) if whole.is_empty() => {
                    drop(whole.insert(free("_headers"), headers.clone()))
                }
                _ => others.push(block),
            }
        }
        if !others.is_empty() {
            whole.insert(free("_content"), others.into());
        }
        whole.extend(fields);
        whole.into()
    }
}

impl Content {
    pub fn into_block(self) -> Value {
        match self {
            Self::Text(text) => json!({ "type": "text", "text": text }),
            Self::Block(block) => block,
        }
    }

    /// Servers repeat a structured result as text. One that they had to wrap as `{"result": ...}`
    /// they repeat bare, and a list item by item.
    fn repeats(&self, structured: &Value) -> bool {
        let Self::Text(text) = self else { return false };
        let parsed = text.parse::<Value>().ok();
        let wrapped = structured.as_object().filter(|fields| fields.len() == 1);
        let bare = wrapped.and_then(|fields| fields.values().next());
        let items = bare.unwrap_or(structured).as_array().into_iter().flatten();
        let mut forms = [structured].into_iter().chain(bare).chain(items);
        forms.any(|form| parsed.as_ref() == Some(form) || form.as_str() == Some(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(texts: &[&str], structured: Value) -> Value {
        let content = texts.iter().map(|text| Content::Text((*text).to_owned())).collect();
        ToolOutput { content, structured: Some(structured) }.into_json()
    }

    #[test]
    fn text_that_repeats_the_structured_result_is_left_out_and_other_content_is_not() {
        assert_eq!(whole(&["{ \"a\": 1 }"], json!({"a": 1})), json!({"a": 1}));
        assert_eq!(whole(&["hi"], json!({"result": "hi"})), json!({"result": "hi"}));
        assert_eq!(whole(&["1", "x"], json!({"result": [1, "x"]})), json!({"result": [1, "x"]}));
        let note = json!([{"type": "text", "text": "More may follow."}]);
        assert_eq!(
            whole(&["More may follow."], json!({"a": 1})),
            json!({"_content": note, "a": 1})
        );
    }

    #[test]
    fn headers_come_first_and_hide_no_field() {
        let headers = JsonObject::from_iter([("link".to_owned(), json!("<n>"))]);
        let text = |result| {
            ToolOutput::json(result).unwrap().with_headers(headers.clone()).into_json().to_string()
        };
        assert_eq!(text(json!({"a": 1})), r#"{"_headers":{"link":"<n>"},"a":1}"#);
        assert_eq!(text(json!({"_headers": 1})), r#"{"__headers":{"link":"<n>"},"_headers":1}"#);
    }
}
