//! Reads the documents of an upload, from a multipart form or from JSON.

use axum::{
    extract::{FromRequest, Multipart, Query, Request, multipart::MultipartError},
    http::header::CONTENT_TYPE,
};
use serde::Deserialize;
use toolyard_proto::current::{FileHeader, TextHeader};
use toolyard_runtime::http::{Json, Problem, read_body, read_json};
use toolyard_tools::documents::no_such_collection;
use utoipa::ToSchema;

use crate::gateway::ingest::{Document, Header};

/// A form's tags are copied for each of its files, so both need a bound.
const LONGEST_TAGS: usize = 1024;
const LONGEST_COLLECTION: usize = 128;
const MOST_FILES: usize = 10_000;

#[derive(Deserialize, ToSchema)]
pub(super) struct DocumentBatch {
    documents: Vec<TextDocument>,
    /// For those that name none; by default `default`.
    collection: Option<String>,
    /// With `false`, a document fails rather than replace one that differs.
    replace: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
struct TextDocument {
    /// An id that exists is replaced. Left out, it is made from the title.
    document_id: Option<String>,
    title: String,
    /// Markdown or plain text.
    text: String,
    tags: Option<Vec<String>>,
    collection: Option<String>,
}

#[derive(Default, ToSchema)]
pub(super) struct FileForm {
    /// One part for each file. A file's name is its id.
    #[schema(value_type = Vec<String>, format = Binary)]
    file: Vec<(String, bytes::Bytes)>,
    /// Comma-separated tags for every file.
    #[schema(value_type = Option<String>)]
    tags: Vec<String>,
    /// Another id than its name, for a single file.
    document_id: Option<String>,
    /// For every file; by default `default`. In another, an id begins with its name and a slash.
    collection: Option<String>,
    /// With `false`, a file fails rather than replace a document that differs.
    replace: Option<bool>,
}

/// Were it ignored here, a private document would go where everyone may read it.
#[derive(Deserialize)]
struct InQuery {
    collection: Option<String>,
}

pub(super) async fn read(request: Request, limit: usize) -> Result<Vec<Document>, Problem> {
    const SETTING: &str = "TOOLYARD_MAX_DOCUMENT_SIZE";
    let (parts, body) = request.into_parts();
    let request = Request::from_parts(parts.clone(), body);
    let content_type = parts.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let Query(InQuery { collection: in_query }) = Query::try_from_uri(&parts.uri)?;
    let documents =
        if content_type.is_some_and(|name| name.to_lowercase().starts_with("multipart/")) {
            let body = read_body(request, limit, SETTING).await?;
            let form = Multipart::from_request(Request::from_parts(parts, body.into()), &()).await;
            let form = form.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
            FileForm::read(form).await?.into_documents(in_query)?
        } else {
            let body = read_json(request, limit, SETTING).await?;
            let Json(DocumentBatch { documents, collection, replace }) = Json::parse(&body)?;
            let collection = checked_collection(collection.or(in_query))?;
            documents.into_iter().map(|text| text.into_document(&collection, replace)).collect()
        };
    if documents.is_empty() {
        let detail = "The upload is empty. Send a multipart field `file`, or JSON `documents`.";
        return Err(Problem::bad_request(detail));
    }
    Ok(documents)
}

pub(super) fn split_tags(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
}

/// It is copied for each document.
fn checked_collection(name: Option<String>) -> Result<String, Problem> {
    match name.unwrap_or_default() {
        name if name.len() > LONGEST_COLLECTION => Err(no_such_collection(&name).into()),
        name => Ok(name),
    }
}

impl FileForm {
    async fn read(mut multipart: Multipart) -> Result<Self, Problem> {
        let broken = |error: MultipartError| {
            Problem::bad_request(format!("The multipart body is broken: {}.", error.body_text()))
        };
        let mut form = Self::default();
        while let Some(field) = multipart.next_field().await.map_err(broken)? {
            let file_name = field.file_name().filter(|name| !name.is_empty()).map(str::to_owned);
            match (field.name().unwrap_or_default(), file_name) {
                ("file", _) if form.file.len() == MOST_FILES => {
                    let detail =
                        format!("A form may hold {MOST_FILES} files; send the rest apart.");
                    return Err(Problem::bad_request(detail));
                }
                ("file", Some(name)) => {
                    form.file.push((name, field.bytes().await.map_err(broken)?))
                }
                ("file", None) => {
                    let detail =
                        "The field `file` has no file name. With curl, send -F file=@PATH.";
                    return Err(Problem::bad_request(detail));
                }
                ("tags", _) => form.tags.extend(split_tags(&field.text().await.map_err(broken)?)),
                ("document_id", _) => {
                    let id = field.text().await.map_err(broken)?;
                    form.document_id = Some(id).filter(|id| !id.is_empty());
                }
                ("collection", _) => form.collection = Some(field.text().await.map_err(broken)?),
                ("replace", _) => {
                    let given = field.text().await.map_err(broken)?.parse();
                    let detail = "The field `replace` must be true or false.";
                    form.replace = Some(given.map_err(|_| Problem::bad_request(detail))?);
                }
                (other, _) => {
                    return Err(Problem::bad_request(format!(
                        "The form has a field \"{other:.64}\"; it takes `file`, `tags`, \
                         `collection`, `document_id` and `replace`."
                    )));
                }
            }
        }
        Ok(form)
    }

    fn into_documents(self, in_query: Option<String>) -> Result<Vec<Document>, Problem> {
        let Self { file: files, tags, document_id, collection, replace } = self;
        let collection = checked_collection(collection.or(in_query))?;
        if tags.iter().map(|tag| tag.len() + 1).sum::<usize>() > LONGEST_TAGS {
            let detail = format!("`tags` is longer than the limit of {LONGEST_TAGS} bytes.");
            return Err(Problem::bad_request(detail));
        }
        if document_id.is_some() && files.len() > 1 {
            return Err(Problem::bad_request("`document_id` can name only a single file."));
        }
        let document_id = document_id.unwrap_or_default();
        let document = |(name, content)| {
            let header = FileHeader {
                name,
                document_id: document_id.clone(),
                tags: tags.clone(),
                collection: collection.clone(),
                keep_existing: replace == Some(false),
                ..FileHeader::default()
            };
            Document { header: Header::File(header), content }
        };
        Ok(files.into_iter().map(document).collect())
    }
}

impl TextDocument {
    fn into_document(self, of_batch: &str, replace: Option<bool>) -> Document {
        let Self { document_id, title, text, tags, collection } = self;
        let collection = collection.unwrap_or_else(|| of_batch.to_owned());
        let (document_id, tags) = (document_id.unwrap_or_default(), tags.unwrap_or_default());
        Document {
            header: Header::Text(TextHeader {
                document_id,
                title,
                tags,
                collection,
                keep_existing: replace == Some(false),
            }),
            content: text.into(),
        }
    }
}
