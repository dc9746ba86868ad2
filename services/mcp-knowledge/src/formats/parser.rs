//! Parsing files in child processes, so that a panic, a hang or a zip bomb costs only that file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use tokio::process::Child;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use toolyard_base::child::{self, Output};
use toolyard_runtime::Settings;
use toolyard_tools::ToolError;

use super::child::{FLAG, Job, Reply, Task};
use super::draft::MAX_TEXT_BYTES;
use super::ocr::Ocr;
use super::{Format, Parsed, Reading, Unreadable};

/// A reply holds the text twice, whole and in blocks.
const MAX_REPLY_BYTES: usize = 3 * MAX_TEXT_BYTES;
/// A file waits its turn for this many times as long as it may take to parse.
const TURNS_TO_WAIT: u32 = 3;

#[derive(Clone)]
pub(crate) struct Parser {
    program: Option<PathBuf>,
    memory: usize,
    timeout: Duration,
    turns: Arc<Semaphore>,
    ocr: Ocr,
}

impl Parser {
    pub(crate) fn from_settings(settings: &Settings) -> Self {
        Self {
            program: settings
                .optional("TOOLYARD_PARSER")
                .or_else(|| child::own_program("mcp-knowledge")),
            memory: settings.bytes("TOOLYARD_PARSE_MEMORY", 1 << 30),
            timeout: settings.duration("TOOLYARD_PARSE_TIMEOUT", Duration::from_secs(60)),
            turns: Arc::new(Semaphore::new(settings.count("TOOLYARD_MAX_PARSERS", 2))),
            ocr: Ocr::from_settings(settings),
        }
    }

    /// It also rises when OCR is installed, so that scanned pages which were left out get read.
    pub(crate) fn version(&self) -> u32 {
        2 * super::VERSION + u32::from(self.ocr.is_installed())
    }

    /// Parses a file in the format that its name's extension stands for.
    pub(crate) async fn parse(&self, file_name: &str, bytes: Vec<u8>) -> Result<Parsed, ToolError> {
        self.parse_as(Format::of(file_name)?, bytes).await
    }

    /// Parses Markdown that came as text rather than as a file.
    pub(crate) async fn parse_text(&self, bytes: Vec<u8>) -> Result<Parsed, ToolError> {
        self.parse_as(Format::MarkdownText, bytes).await
    }

    async fn parse_as(&self, format: Format, bytes: Vec<u8>) -> Result<Parsed, ToolError> {
        if format.is_safe_in_process(bytes.len()) {
            let parsing = spawn_blocking(move || format.parse(&bytes));
            return Ok(parsing.await.map_err(ToolError::internal)??);
        }
        let may_need_ocr = matches!(format, Format::Pdf | Format::Picture);
        let file = if may_need_ocr { bytes.clone() } else { Vec::new() };
        match self.read_in_child(format, bytes).await? {
            Reading::Whole(parsed) => Ok(parsed),
            Reading::Paged(pages) => {
                self.ocr.finish(pages, (format, &file), (self.program()?, self.memory)).await
            }
        }
    }

    async fn read_in_child(&self, format: Format, bytes: Vec<u8>) -> Result<Reading, ToolError> {
        let waiting = timeout(self.timeout * TURNS_TO_WAIT, self.turns.acquire());
        let _turn = waiting.await.map_err(|_| {
            ToolError::unavailable(
                "Every parser is busy (TOOLYARD_MAX_PARSERS); send the file again later.",
            )
        })?;
        let parsing = child::converse(self.start(format)?, bytes, MAX_REPLY_BYTES);
        let output = timeout(self.timeout, parsing).await;
        let output = output.map_err(|_| {
            Unreadable::TooLarge(format!("{:?} to parse (TOOLYARD_PARSE_TIMEOUT)", self.timeout))
        })?;
        self.interpret(output.map_err(ToolError::internal)?).await
    }

    fn program(&self) -> Result<&Path, ToolError> {
        self.program.as_deref().ok_or_else(|| {
            ToolError::unavailable(
                "This format is parsed in a child process, and the knowledge base runs inside \
                 another program. Set TOOLYARD_PARSER to the path of `toolyard` or `mcp-knowledge`.",
            )
        })
    }

    fn start(&self, format: Format) -> Result<Child, ToolError> {
        let job = Job { task: Task::Parse(format), memory: self.memory, timeout: self.timeout };
        let job = serde_json::to_string(&job).map_err(ToolError::internal)?;
        child::command(self.program()?).arg(FLAG).arg(job).spawn().map_err(|error| {
            ToolError::unavailable(format!("The parser (TOOLYARD_PARSER) cannot start: {error}."))
        })
    }

    async fn interpret(&self, output: Output) -> Result<Reading, ToolError> {
        let is_starved = output.ran_out_of_memory();
        let Output { status, reply, complaint } = output;
        if reply.len() > MAX_REPLY_BYTES {
            let limit = ByteSize(MAX_REPLY_BYTES as u64);
            return Err(Unreadable::TooLarge(format!("{limit} once parsed")).into());
        }
        if status.success() {
            let reply = spawn_blocking(move || serde_json::from_slice::<Reply>(&reply));
            return Ok(reply.await.map_err(ToolError::internal)?.map_err(|_| {
                ToolError::unavailable("TOOLYARD_PARSER does not name this version of Toolyard.")
            })??);
        }
        if is_starved {
            let limit = ByteSize(self.memory as u64);
            let limit = format!("{limit} of memory to parse (TOOLYARD_PARSE_MEMORY)");
            return Err(Unreadable::TooLarge(limit).into());
        }
        tracing::warn!(%status, complaint, "a parser failed");
        Err(Unreadable::corrupt(format!("the parser failed on it ({status})")).into())
    }
}

impl Default for Parser {
    fn default() -> Self {
        Self::from_settings(&Settings::default())
    }
}
