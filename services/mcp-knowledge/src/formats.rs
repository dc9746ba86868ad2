//! Reading a file's bytes as a document.

mod child;
mod delimited;
mod draft;
mod front_matter;
mod html;
mod json;
mod mail;
mod markdown;
mod marks;
mod notebook;
mod ocr;
mod office;
mod pages;
mod parser;
mod pdf;
mod picture;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

use std::path::Path;

use serde::{Deserialize, Serialize};
use toolyard_tools::{ErrorKind, ToolError};

pub use child::parse_if_asked;
pub(crate) use parser::Parser;

/// Raise it when any file is read differently, so that unchanged files are read again.
const VERSION: u32 = 1;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parsed {
    /// The title that the content itself states.
    pub title: Option<String>,
    pub tags: Vec<String>,
    /// The whole document as one reads it, which `get_document` returns.
    pub text: String,
    /// What is searched.
    pub blocks: Vec<Block>,
    /// Sentences about the parts that could not be read.
    pub warnings: Vec<String>,
}

/// A stretch of text, of any length, under one heading and on one page. No chunk spans two blocks.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    /// The headings above it, outermost first.
    pub section: Vec<String>,
    pub page: Option<u32>,
    pub text: String,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    /// As the document writes it, such as `../setup.md#ports`.
    pub target: String,
    /// The byte of the block's text at which it starts.
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Format {
    Plain,
    Markdown,
    /// Markdown that came as text rather than as a file, and is kept exactly as it is.
    MarkdownText,
    Html,
    Csv,
    Tsv,
    Json,
    Pdf,
    Picture,
    Office,
    Mail,
    Notebook,
    Workbook,
}

/// What a file's own bytes give.
#[derive(Serialize, Deserialize)]
enum Reading {
    Whole(Parsed),
    Paged(pages::Pages),
}

/// Why a file cannot be read, as its owner is told.
#[derive(Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
enum Unreadable {
    #[error("The file is empty.")]
    Empty,
    #[error("The file's type is unsupported: {0}.")]
    Unsupported(String),
    #[error("The file is encrypted. Save a copy without a password.")]
    Encrypted,
    #[error("The file has no text that can be read. {0}")]
    NoText(String),
    #[error("The file is corrupt: {0:.300}.")]
    Corrupt(String),
    #[error("The text's encoding is unknown: line {line} is not {tried}. Save it as UTF-8.")]
    Encoding { line: usize, tried: String },
    #[error(
        "Line {line} holds a NUL byte, so the file is unsupported: it is binary, or its encoding \
         is UTF-32, or UTF-16 with no byte-order mark. If it is text, save it as UTF-8."
    )]
    Binary { line: usize },
    #[error("The document is over the limit of {0}.")]
    TooLarge(String),
}

type Result<T> = std::result::Result<T, Unreadable>;

/// Whether the text that is read from such a file is Markdown. Any other is shown as it is written.
pub(crate) fn is_markdown(file_name: &str) -> bool {
    matches!(Format::of(file_name), Ok(Format::Markdown | Format::Notebook))
}

impl Format {
    /// Source code has too many extensions to list, so any that is not known is tried as text.
    fn of(file_name: &str) -> Result<Self> {
        let extension = Path::new(file_name).extension().unwrap_or_default();
        let extension = extension.to_string_lossy().to_lowercase();
        let unsupported = |why| Err(Unreadable::Unsupported(format!(".{extension} {why}")));
        Ok(match extension.as_str() {
            "md" | "markdown" | "mdx" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "pdf" => Self::Pdf,
            "docx" | "docm" | "doc" | "odt" | "rtf" | "epub" => Self::Office,
            "pptx" | "pptm" | "ppsx" | "ppt" | "pps" | "odp" => Self::Office,
            "xlsx" | "xlsm" | "xls" | "xlsb" | "ods" => Self::Workbook,
            "eml" => Self::Mail,
            "ipynb" => Self::Notebook,
            "pages" => return unsupported("must be saved as .docx"),
            "numbers" => return unsupported("must be saved as .xlsx"),
            "msg" => return unsupported("must be saved as .eml"),
            "ps" | "mht" | "mhtml" => return unsupported("must be saved as .pdf"),
            "png" | "jpg" | "jpeg" | "gif" | "webp" | "tif" | "tiff" | "bmp" => Self::Picture,
            "heic" | "heif" | "avif" | "ico" | "svg" | "eps" => {
                return unsupported("must be saved as .png");
            }
            "mp3" | "wav" | "m4a" | "mp4" | "mov" | "mkv" => return unsupported("is a recording"),
            "zip" | "gz" | "tgz" | "tar" | "7z" | "rar" => return unsupported("must be unpacked"),
            "exe" | "dll" | "so" | "bin" => return unsupported("is not a document"),
            "pem" | "key" => return unsupported("may hold a private key"),
            _ => Self::Plain,
        })
    }

    /// Whether reading takes little time and memory, whatever the file holds. Markdown can take 75
    /// times its size.
    fn is_safe_in_process(self, size: usize) -> bool {
        self == Self::Plain
            || (matches!(self, Self::Markdown | Self::MarkdownText) && size <= 1 << 20)
    }

    /// Without OCR.
    fn parse(self, bytes: &[u8]) -> Result<Parsed> {
        match self.read(bytes)? {
            Reading::Whole(parsed) => Ok(parsed),
            Reading::Paged(pages) => pages.finish(ocr::ADVICE),
        }
    }

    fn read(self, bytes: &[u8]) -> Result<Reading> {
        if bytes.is_empty() && self != Self::MarkdownText {
            return Err(Unreadable::Empty);
        }
        let parsed = match self {
            Self::Plain => text::parse(bytes),
            Self::Markdown => front_matter::parse(text::read(bytes)?),
            Self::MarkdownText => markdown::parse(text::decode(bytes, encoding_rs::UTF_8)?, 0),
            Self::Html => html::parse(bytes),
            Self::Csv => delimited::parse(&text::read(bytes)?, b','),
            Self::Tsv => delimited::parse(&text::read(bytes)?, b'\t'),
            Self::Json => json::parse(&text::read(bytes)?),
            Self::Pdf => return pdf::read(bytes).map(Reading::Paged),
            Self::Picture => return picture::read(bytes).map(Reading::Paged),
            Self::Office => office::parse(bytes),
            Self::Mail => mail::parse(bytes),
            Self::Notebook => notebook::parse(&text::read(bytes)?),
            Self::Workbook => workbook::parse(bytes),
        };
        parsed.map(Reading::Whole)
    }
}

impl Unreadable {
    fn corrupt(cause: impl std::fmt::Display) -> Self {
        Self::Corrupt(cause.to_string())
    }
}

impl From<Unreadable> for ToolError {
    fn from(cause: Unreadable) -> Self {
        match cause {
            Unreadable::TooLarge(_) => Self::new(ErrorKind::TooLarge, cause.to_string()),
            _ => Self::invalid(cause.to_string()),
        }
    }
}
