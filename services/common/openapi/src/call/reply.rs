//! Turns any HTTP reply into something that a model can use. It is never checked against a schema.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use bytesize::ByteSize;
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use quick_xml::events::Event;
use reqwest::{
    Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, SET_COOKIE},
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use toolyard_base::outbound::{AfterSeeOther, explain};
use toolyard_tools::{CallContext, Content, Effect, ErrorKind, JsonObject, ToolError, ToolOutput};

use crate::{
    media::{BYTES, Media},
    model::Operation,
};

const LONGEST_ERROR: usize = 4 << 10;
/// A stream is left this long before the deadline, so that what it has sent is not lost.
const TIME_TO_ANSWER: Duration = Duration::from_millis(500);
/// Headers that say where a result is, or how to go on, have one of these words in their names.
const TELLING_WORDS: [&str; 15] = [
    "continuation",
    "count",
    "cursor",
    "hasmore",
    "link",
    "location",
    "more",
    "next",
    "page",
    "pagecount",
    "pages",
    "pagination",
    "paging",
    "perpage",
    "total",
];
const OTHER_TELLING_HEADERS: [&str; 2] = ["retry-after", "content-range"];

pub(super) async fn read(
    operation: &Operation,
    response: Response,
    limit: usize,
    context: &CallContext,
) -> Result<ToolOutput, ToolError> {
    let limit = context.whole_result.unwrap_or(limit);
    let status = response.status();
    let is_success = status.is_success() || status == StatusCode::NOT_MODIFIED;
    let limit = if is_success { limit } else { limit.min(LONGEST_ERROR) };
    let headers = shown_headers(operation, response.headers());
    let effect = effect_of(&response);
    let body = match Body::read(
        response,
        limit,
        context.whole_json.filter(|_| is_success),
        context.deadline,
    )
    .await
    {
        Ok(body) if is_success && body.end != End::Whole && context.whole_result.is_some() => {
            return Err(ToolError::not_whole(limit));
        }
        Ok(body) if is_success => body,
        Ok(body) => return Err(failure(operation, status, &headers, &body).with_effect(effect)),
        Err(error) => return Err(error.with_effect(effect)),
    };
    if body.bytes.is_empty() && body.end == End::Whole {
        let mut result = json!({"status": status.as_u16()});
        if !headers.is_empty() {
            result["headers"] = headers.into();
        }
        return ToolOutput::json(result);
    }
    let output = match body.text() {
        Some(text) => textual(text, &body, limit),
        None => binary(operation, &body, limit),
    };
    Ok(output.with_headers(headers))
}

/// What a write has changed, if this reply ends in an error. Only a refusal shows that it is nothing:
/// a server may fail after its commit, and a proxy after passing the request on.
fn effect_of(response: &Response) -> Effect {
    match response.status().as_u16() {
        _ if response.extensions().get::<AfterSeeOther>().is_some() => Effect::Unknown,
        301 | 307 | 308 | 400..=499 | 501 | 505 => Effect::None,
        _ => Effect::Unknown,
    }
}

/// As much of a reply's body as the limits allow.
struct Body {
    media_type: Option<Mime>,
    bytes: Vec<u8>,
    end: End,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Whole,
    TooLarge,
    StillOpen,
}

impl Body {
    async fn read(
        mut response: Response,
        limit: usize,
        json_limit: Option<usize>,
        deadline: Instant,
    ) -> Result<Self, ToolError> {
        let media_type: Option<Mime> =
            response.headers().get(CONTENT_TYPE).and_then(|v| v.to_str().ok()?.parse().ok());
        let is_json =
            media_type.as_ref().is_some_and(|it| Media::of(it.essence_str()) == Media::Json);
        let limit = json_limit.filter(|_| is_json).map_or(limit, |most| most.max(limit));
        let mut bytes = Vec::new();
        let end = loop {
            let stop = if bytes.is_empty() {
                deadline + TIME_TO_ANSWER
            } else {
                deadline - TIME_TO_ANSWER
            };
            let Ok(chunk) = timeout_at(stop, response.chunk()).await else { break End::StillOpen };
            let Some(chunk) = chunk.map_err(|error| explain(response.url(), &error))? else {
                break End::Whole;
            };
            bytes.extend_from_slice(&chunk);
            if bytes.len() > limit {
                bytes.truncate(limit);
                break End::TooLarge;
            }
        };
        Ok(Self { media_type, bytes, end })
    }

    fn essence(&self) -> &str {
        self.media_type.as_ref().map_or(BYTES, Mime::essence_str)
    }

    /// `None` for bytes that are not text. Servers send text under many vague types.
    fn text(&self) -> Option<String> {
        let charset = self.media_type.as_ref().and_then(|name| name.get_param(mime::CHARSET));
        let encoding = charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
        let encoding = encoding.or_else(|| declared_encoding(&self.bytes));
        let text = encoding.unwrap_or(UTF_8).decode(&self.bytes).0;
        // A cut may fall within a character.
        let text = if self.end == End::Whole { &*text } else { text.trim_end_matches('\u{fffd}') };
        let is_odd = |c: char| c == '\u{fffd}' || (c.is_control() && !c.is_ascii_whitespace());
        let is_media = ["image/", "audio/", "video/", "application/pdf"]
            .iter()
            .any(|start| self.essence().starts_with(start));
        let is_text =
            Media::of(self.essence()) != Media::Binary || !(is_media || text.contains(is_odd));
        is_text.then(|| text.to_owned())
    }
}

/// The encoding that an XML declaration names.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let mut xml = quick_xml::Reader::from_reader(bytes.starts_with(b"<?xml").then_some(bytes)?);
    let Ok(Event::Decl(declaration)) = xml.read_event() else { return None };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

fn textual(mut text: String, body: &Body, limit: usize) -> ToolOutput {
    let may_be_json = Media::of(body.essence()) == Media::Json || text.starts_with(['{', '[']);
    // Decoding can make text longer than its bytes were, unless more than the limit was read on purpose.
    let is_within = text.len() <= limit;
    let may_stay_whole = body.end == End::Whole && (is_within || body.bytes.len() > limit);
    if let Some(value) =
        (may_be_json && may_stay_whole).then(|| text.parse::<Value>().ok()).flatten()
    {
        // MCP's structured result is an object.
        let structured = Some(if value.is_object() { value } else { json!({"result": value}) });
        return ToolOutput { content: vec![Content::Text(text)], structured };
    }
    let notice = match if is_within { body.end } else { End::TooLarge } {
        End::Whole => return ToolOutput::text(text),
        End::TooLarge => format!(
            "The reply was cut at the limit of {} (TOOLYARD_MAX_RESULT_SIZE). Ask for less, with \
             the operation's filters or paging.",
            ByteSize(limit as u64)
        ),
        End::StillOpen => {
            "The reply was cut, as it was still arriving at the call's time limit.".into()
        }
    };
    let notice = format!("\n\n[{notice}]");
    text.truncate(text.floor_char_boundary(limit.saturating_sub(notice.len())));
    ToolOutput::text(text + &notice)
}

fn binary(operation: &Operation, body: &Body, limit: usize) -> ToolOutput {
    let media_type = body.essence();
    let data = STANDARD.encode(&body.bytes);
    if body.end != End::Whole || data.len() > limit {
        let cause = match body.end {
            End::StillOpen => "it was still arriving at the call's time limit".to_owned(),
            _ => format!(
                "in base64 it passes the limit of {} (TOOLYARD_MAX_RESULT_SIZE)",
                ByteSize(limit as u64)
            ),
        };
        return ToolOutput::text(format!(
            "The call succeeded, but its reply of {media_type} was cut out: {cause}."
        ));
    }
    let block = match media_type.split('/').next() {
        Some(kind @ ("image" | "audio")) => {
            json!({"type": kind, "data": data, "mimeType": media_type})
        }
        _ => {
            let uri =
                format!("toolyard://replies/{}", super::style::Escape::Strict.apply(&operation.id));
            json!({"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": data}})
        }
    };
    let summary = format!("The reply is {} bytes of {media_type}.", body.bytes.len());
    ToolOutput { content: vec![Content::Text(summary), Content::Block(block)], structured: None }
}

fn failure(
    operation: &Operation,
    status: StatusCode,
    headers: &JsonObject,
    body: &Body,
) -> ToolError {
    let mut message = format!("{} answered {status}", operation.label());
    if !headers.is_empty() {
        message += &format!(" with the headers {}", json!(headers));
    }
    match body.text().as_deref().map(str::trim) {
        None | Some("") => message.push('.'),
        Some(text) if body.end == End::Whole => message += &format!(": {text}"),
        Some(text) => message += &format!(": {text} [cut]"),
    }
    let kind = match status.as_u16() {
        400 | 422 => ErrorKind::InvalidArguments,
        404 | 410 => ErrorKind::NotFound,
        409 => ErrorKind::Conflict,
        _ => ErrorKind::Upstream,
    };
    ToolError::new(kind, message)
}

fn shown_headers(operation: &Operation, headers: &HeaderMap) -> JsonObject {
    // The headers are all that these methods return.
    let shows_all = matches!(&*operation.method, "HEAD" | "OPTIONS");
    let is_wanted = |name: &str| {
        operation.reply_headers.contains(name)
            || OTHER_TELLING_HEADERS.contains(&name)
            || name.split('-').any(|word| TELLING_WORDS.contains(&word))
    };
    let shown = headers
        .keys()
        .filter(|name| *name != SET_COOKIE && (shows_all || is_wanted(name.as_str())));
    let shown = shown.map(|name| {
        let values: Vec<_> =
            headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).collect();
        (name.to_string(), format!("{:.LONGEST_ERROR$}", values.join(", ")).into())
    });
    shown.collect()
}
