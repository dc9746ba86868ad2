//! Requests to one site: one at a time, with a pause between them, and as its `robots.txt` asks.

use std::time::Duration;

use encoding_rs::Encoding;
use jiff::fmt::rfc2822;
use mime::Mime;
use percent_encoding::percent_decode_str;
use reqwest::{
    Method, Request, Response, StatusCode,
    header::{self, HeaderMap, HeaderName},
};
use serde::{Deserialize, Serialize};
use texting_robots::Robot;
use tokio::time::{Instant, sleep_until, timeout};
use toolyard_base::outbound::{Outbound, asked_delay, explain, read_within};
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

use crate::knowledge::sync::feed::{File, too_large};

const AGENT: &str = "toolyard";
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(60);
const LARGEST_ROBOTS: usize = 512 << 10;
/// Types that name no format, so that the address has to.
const VAGUE_TYPES: [&str; 2] = ["text/plain", "application/octet-stream"];
const DOCUMENT_EXTENSIONS: &str = "html htm xhtml md markdown txt rst adoc pdf docx doc odt rtf epub \
    pptx ppt odp xlsx xls ods csv tsv eml ipynb";

pub(super) struct Visitor {
    outbound: Outbound,
    headers: HeaderMap,
    file_limit: usize,
    robots: Option<Robot>,
    pause: Duration,
    free_at: Instant,
}

/// What a server takes to tell that a page has not changed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Validators {
    tag: Option<String>,
    modified: Option<String>,
}

pub(super) enum Answer {
    Document { file: File, validators: Validators, may_index: bool },
    NoDocument,
    Unchanged,
    Moved { to: Url, is_for_good: bool },
    Gone,
}

impl Visitor {
    pub(super) fn new(outbound: Outbound, headers: HeaderMap, file_limit: usize) -> Self {
        Self {
            outbound,
            headers,
            file_limit,
            robots: None,
            pause: SHORTEST_PAUSE,
            free_at: Instant::now(),
        }
    }

    /// Returns the sitemaps that it names. By RFC 9309, a site whose rules are down allows nothing.
    pub(super) async fn read_robots(&mut self, site: &Url) -> Result<Vec<Url>, ToolError> {
        let url = site.join("/robots.txt").map_err(ToolError::internal)?;
        let Some(text) = self.download(&url, LARGEST_ROBOTS).await? else { return Ok(Vec::new()) };
        let robots = Robot::new(AGENT, &text).map_err(|error| {
            ToolError::invalid(format!("The site's robots.txt cannot be read: {error}."))
        })?;
        let delay = robots.delay.and_then(|seconds| Duration::try_from_secs_f32(seconds).ok());
        self.pause = delay.unwrap_or_default().clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.free_at = Instant::now() + self.pause;
        Ok(self.robots.insert(robots).sitemaps.iter().filter_map(|it| site.join(it).ok()).collect())
    }

    pub(super) fn may_visit(&self, url: &Url) -> bool {
        self.robots.as_ref().is_none_or(|robots| robots.allowed(url.as_str()))
    }

    /// A file that is about the site. `None` if there is none to be had.
    pub(super) async fn download(
        &mut self,
        url: &Url,
        limit: usize,
    ) -> Result<Option<Vec<u8>>, ToolError> {
        let downloading = async {
            let response = self.send(url, self.headers.clone(), true).await?;
            match response.status() {
                status if status.is_success() => body(response, limit).await.map(Some),
                status if is_outage(status) => Err(refusal(status)),
                _ => Ok(None),
            }
        };
        downloading
            .await
            .map_err(|error| ToolError::unavailable(format!("{url} could not be read. {error}")))
    }

    pub(super) async fn visit(
        &mut self,
        url: &Url,
        known: Option<&Validators>,
    ) -> Result<Answer, ToolError> {
        let mut headers = self.headers.clone();
        let Validators { tag, modified } = known.cloned().unwrap_or_default();
        let conditions = [(header::IF_NONE_MATCH, tag), (header::IF_MODIFIED_SINCE, modified)];
        headers.extend(
            conditions.into_iter().filter_map(|(name, value)| Some((name, value?.parse().ok()?))),
        );
        let response = self.send(url, headers, false).await?;
        let location =
            text_of(&response, header::LOCATION).and_then(|to| response.url().join(&to).ok());
        match (response.status(), location) {
            // The client has followed a 307 or a 308. A sign-in page is told where to return to.
            _ if response.url() != url => Ok(Answer::Moved {
                to: response.url().clone(),
                is_for_good: response.url().query().is_none(),
            }),
            (StatusCode::NOT_MODIFIED, _) if known.is_some() => Ok(Answer::Unchanged),
            (StatusCode::NOT_FOUND | StatusCode::GONE, _) => Ok(Answer::Gone),
            (status, Some(to)) if status.is_redirection() => {
                Ok(Answer::Moved { to, is_for_good: matches!(status.as_u16(), 301 | 308) })
            }
            (StatusCode::OK, _) => self.read(response).await,
            (status, _) => Err(refusal(status)),
        }
    }

    async fn read(&self, response: Response) -> Result<Answer, ToolError> {
        let kind: Option<Mime> =
            text_of(&response, header::CONTENT_TYPE).and_then(|it| it.parse().ok());
        let Some(name) = file_name(response.url(), kind.as_ref()) else {
            return Ok(Answer::NoDocument);
        };
        let time = |name| rfc2822::parse(&text_of(&response, name)?).ok().map(|it| it.timestamp());
        let (changed_at, sent_at) = (time(header::LAST_MODIFIED), time(header::DATE));
        // A date has whole seconds, so it cannot tell this version from another of the same second.
        let is_settled = changed_at.zip(sent_at).is_some_and(|(changed, sent)| changed < sent);
        let modified = text_of(&response, header::LAST_MODIFIED).filter(|_| is_settled);
        let validators = Validators { tag: text_of(&response, header::ETAG), modified };
        let robots =
            text_of(&response, HeaderName::from_static("x-robots-tag")).unwrap_or_default();
        let mut content = body(response, self.file_limit).await?;
        let charset = kind
            .as_ref()
            .filter(|it| it.type_() == mime::TEXT)
            .and_then(|it| it.get_param(mime::CHARSET));
        if let Some(encoding) =
            charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes()))
        {
            // The header's encoding counts before a page's own tag, and so does this mark.
            content = format!("\u{feff}{}", encoding.decode(&content).0).into_bytes();
        }
        let file = File {
            name,
            content,
            changed_at: changed_at.map(|it| it.as_millisecond()),
            ..File::default()
        };
        Ok(Answer::Document {
            file,
            validators,
            may_index: super::links::allows(&robots, "noindex"),
        })
    }

    /// A site that asks for a pause gets it, and the request once more.
    async fn send(
        &mut self,
        url: &Url,
        headers: HeaderMap,
        follows_redirects: bool,
    ) -> Result<Response, ToolError> {
        let mut is_repeat = false;
        loop {
            sleep_until(self.free_at).await;
            let mut request = Request::new(Method::GET, url.clone());
            *request.headers_mut() = headers.clone();
            let sending = async {
                match follows_redirects {
                    true => self.outbound.send(request).await,
                    false => self
                        .outbound
                        .client_for(url)?
                        .execute(request)
                        .await
                        .map_err(|it| explain(url, &it)),
                }
            };
            let response = timeout(PATIENCE, sending).await.map_err(too_slow).flatten();
            self.free_at = Instant::now() + self.pause;
            let response = response.map_err(|error| ToolError::unavailable(error.message))?;
            let asked = asked_delay(response.headers());
            match asked.filter(|_| is_outage(response.status()) && !is_repeat) {
                Some(delay) => self.free_at += delay.min(LONGEST_PAUSE),
                None => return Ok(response),
            }
            is_repeat = true;
        }
    }
}

/// With an extension for its format. `None` if it is of no kind that people read.
fn file_name(url: &Url, kind: Option<&Mime>) -> Option<String> {
    let last = url.path().trim_end_matches('/').rsplit('/').next().filter(|it| !it.is_empty());
    let name = percent_decode_str(last.unwrap_or("index")).decode_utf8_lossy();
    let is_known =
        |end: &str| DOCUMENT_EXTENSIONS.split_whitespace().any(|it| it.eq_ignore_ascii_case(end));
    let own = name.rsplit_once('.').filter(|(_, end)| is_known(end));
    let extension = match kind.map(Mime::essence_str) {
        Some("text/html" | "application/xhtml+xml") => "html",
        Some("text/plain") if own.is_none() => "txt",
        Some(stated) if !VAGUE_TYPES.contains(&stated) => {
            let of_type = mime_guess::get_mime_extensions_str(stated).unwrap_or_default();
            own.map(|(_, end)| end).or_else(|| of_type.iter().copied().find(|end| is_known(end)))?
        }
        _ => own?.1,
    };
    Some(format!("{}.{extension}", own.map_or(&*name, |(stem, _)| stem)))
}

async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, ToolError> {
    let read = timeout(PATIENCE, read_within(&mut response, limit)).await.map_err(too_slow)?;
    read.map_err(|error| explain(response.url(), &error))?.ok_or_else(|| too_large(limit))
}

fn text_of(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

fn is_outage(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

fn refusal(status: StatusCode) -> ToolError {
    let kind = if is_outage(status) { ErrorKind::Unavailable } else { ErrorKind::Denied };
    ToolError::new(kind, format!("The site answered {status}."))
}

fn too_slow(_: tokio::time::error::Elapsed) -> ToolError {
    ToolError::unavailable("The site took over a minute to answer.")
}
