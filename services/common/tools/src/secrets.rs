use serde_json::Value;

use crate::{Content, ToolError, ToolOutput};

/// Hiding a value such as `2` would garble a message and protect nothing.
const SHORTEST_SECRET: usize = 6;
/// Their values are ordinary words, which results are full of.
const PLAIN_HEADERS: [&str; 4] = ["accept", "content-type", "user-agent", "version"];
const HIDDEN: &str = "[hidden]";

/// The credentials that go to an upstream server, which may quote them in what it sends back.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Takes each header's lower-case name and its value.
    pub fn of_headers<'a>(headers: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in headers {
            if name == "cookie" {
                secrets.extend(value.split(';').filter_map(|pair| Some(pair.split_once('=')?.1)));
            } else if !PLAIN_HEADERS.iter().any(|plain| name.contains(plain)) {
                // Of `Bearer abc`, a server may quote only the last word.
                secrets.extend(value.rsplit(' ').next());
            }
        }
        Self::of(secrets.into_iter().map(str::to_owned).collect())
    }

    #[doc(hidden)]
    pub fn of(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn hide_in(&self, outcome: Result<ToolOutput, ToolError>) -> Result<ToolOutput, ToolError> {
        let mut output = outcome.map_err(|error| self.hide_in_error(error))?;
        self.hide_in_output(&mut output);
        Ok(output)
    }

    pub fn hide_in_error(&self, mut error: ToolError) -> ToolError {
        self.hide_in_text(&mut error.message);
        error.output.iter_mut().for_each(|output| self.hide_in_output(output));
        error
    }

    fn hide_in_output(&self, output: &mut ToolOutput) {
        if self.0.is_empty() {
            return;
        }
        for content in &mut output.content {
            match content {
                Content::Text(text) => self.hide_in_text(text),
                Content::Block(block) => self.hide_in_json(block),
            }
        }
        output.structured.iter_mut().for_each(|value| self.hide_in_json(value));
    }

    #[doc(hidden)]
    pub fn hide_in_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_in_json(field)),
            _ => {}
        }
    }

    fn hide_in_text(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_hidden_and_ordinary_header_values_are_not() {
        let secrets = Secrets::of_headers([
            ("authorization", "Bearer abcdef"),
            ("cookie", "theme=dark; session=s3ss10n"),
            ("accept", "application/json"),
        ]);
        let echo = json!({"seen": ["Bearer abcdef", "s3ss10n", "dark", "application/json"]});
        let hidden = json!({"seen": ["Bearer [hidden]", "[hidden]", "dark", "application/json"]});
        assert_eq!(secrets.hide_in(ToolOutput::json(echo)), ToolOutput::json(hidden));
        let refusal = secrets.hide_in_error(ToolError::invalid("bad key abcdef"));
        assert_eq!(refusal.message, "bad key [hidden]");
    }
}
