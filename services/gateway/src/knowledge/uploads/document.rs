//! An uploaded document, as gRPC sends it and as an approval keeps it.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tonic::{Status, Streaming};
use toolyard_proto::current::{FileHeader, IngestRequest, TextHeader, ingest_request::Part};
use toolyard_tools::{ErrorKind, JsonObject, ToolError, documents::id_within};

const LARGEST_HELD: usize = 2 << 20;
const LONGEST_STALL: Duration = Duration::from_secs(120);

/// All of a document but its content.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) document_id: String,
    #[serde(flatten)]
    source: Source,
    tags: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    collection: String,
    /// Whether it may take the place of a document with its id.
    pub(super) replace: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Title(String),
    FileName(String),
}

impl Header {
    pub(super) fn read(first: IngestRequest) -> Result<Self, Status> {
        let (document_id, source, tags, collection, keep_existing) = match first.part {
            Some(Part::Text(it)) => {
                (it.document_id, Source::Title(it.title), it.tags, it.collection, it.keep_existing)
            }
            Some(Part::File(it)) => {
                let id = Some(it.document_id).filter(|id| !id.is_empty());
                let id = id.unwrap_or_else(|| id_within(&it.collection, &it.name));
                (id, Source::FileName(it.name), it.tags, it.collection, it.keep_existing)
            }
            _ => return Err(Status::invalid_argument("A document must begin with a header.")),
        };
        Ok(Self { document_id, source, tags, collection, replace: !keep_existing })
    }

    pub(super) fn to_part(&self) -> Part {
        let Self { document_id, source, tags, collection, replace } = self.clone();
        let keep_existing = !replace;
        match source {
            Source::Title(title) => {
                Part::Text(TextHeader { document_id, title, tags, keep_existing, collection })
            }
            Source::FileName(name) => Part::File(FileHeader {
                name,
                document_id,
                tags,
                keep_existing,
                collection,
                synced: None,
            }),
        }
    }

    pub(super) fn to_arguments(&self) -> JsonObject {
        serde_json::from_value(json!(self)).unwrap_or_default()
    }

    /// With the content as text where it is text, so that the approver can read it.
    pub(super) fn with_content(&self, content: Vec<u8>) -> Result<JsonObject, ToolError> {
        if content.len() > LARGEST_HELD {
            let message = "The document needs approval, and is over the limit of 2 MiB for that.";
            return Err(ToolError::new(ErrorKind::TooLarge, message));
        }
        let mut arguments = self.to_arguments();
        match String::from_utf8(content) {
            Ok(text) => arguments.insert("text".into(), text.into()),
            Err(binary) => {
                arguments.insert("base64".into(), STANDARD.encode(binary.as_bytes()).into())
            }
        };
        Ok(arguments)
    }

    /// The reverse of [`with_content`](Self::with_content).
    pub(super) fn from_arguments(arguments: JsonObject) -> Result<(Self, Vec<u8>), ToolError> {
        let arguments = Value::Object(arguments);
        let content = match (arguments["text"].as_str(), arguments["base64"].as_str()) {
            (Some(text), _) => text.into(),
            (_, encoded) => {
                STANDARD.decode(encoded.unwrap_or_default()).map_err(ToolError::internal)?
            }
        };
        Ok((Self::deserialize(&arguments).map_err(ToolError::internal)?, content))
    }
}

/// The content of the document whose header was read last. It must be read to its end, since other
/// documents may follow.
pub(super) struct Content<'a> {
    parts: &'a mut Streaming<IngestRequest>,
    /// Set once the content has been read: whether the stream can go on.
    ending: Option<Result<(), Status>>,
}

impl<'a> Content<'a> {
    pub(super) fn new(parts: &'a mut Streaming<IngestRequest>) -> Self {
        Self { parts, ending: None }
    }

    pub(super) async fn read_to_keep(&mut self) -> Result<Vec<u8>, ToolError> {
        let read = self.pass_on(None, true).await;
        self.ending = Some(read.as_ref().map(drop).map_err(Clone::clone));
        read.map(Option::unwrap_or_default).map_err(|status| ToolError::invalid(status.message()))
    }

    pub(super) async fn skip(mut self) -> Result<(), Status> {
        match self.ending.take() {
            Some(ending) => ending,
            None => self.pass_on(None, false).await.map(drop),
        }
    }

    /// Reads on even if nobody takes the parts. With `keep`, returns the content, cut just past what
    /// an approval can hold.
    pub(super) async fn pass_on(
        &mut self,
        onward: Option<mpsc::Sender<Part>>,
        keep: bool,
    ) -> Result<Option<Vec<u8>>, Status> {
        let mut kept = keep.then(Vec::new);
        loop {
            let stalled = |_| Status::deadline_exceeded("A document stalled for over 2 minutes.");
            let request = tokio::time::timeout(LONGEST_STALL, self.parts.message())
                .await
                .map_err(stalled)??;
            let Some(part @ (Part::Content(_) | Part::End(_))) = request.and_then(|it| it.part)
            else {
                return Err(Status::invalid_argument("A document broke off before its end."));
            };
            let is_end = matches!(part, Part::End(_));
            if let (Part::Content(piece), Some(kept)) = (&part, &mut kept)
                && kept.len() <= LARGEST_HELD
            {
                kept.extend_from_slice(piece);
            }
            if let Some(onward) = &onward {
                let _ = onward.send(part).await;
            }
            if is_end {
                return Ok(kept);
            }
        }
    }
}
