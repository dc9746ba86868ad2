//! Reading scanned pages and pictures with tesseract. pdftoppm draws a PDF's pages for it.

mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout, timeout_at};
use toolyard_base::child;
use toolyard_runtime::Settings;
use toolyard_tools::ToolError;

use self::words::Words;
use super::child::{FLAG, Job, Task};
use super::pages::{Flaw, Page, Pages};
use super::{Format, Parsed};

pub(super) const ADVICE: &str = "To read scans and pictures, install tesseract and pdftoppm where the \
    knowledge base runs (on Debian: apt install tesseract-ocr poppler-utils).";
/// The longer side of a drawn page, which is 300 dpi for A4.
const PAGE_PIXELS: &str = "3500";
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// tesseract's modes of finding text: as the page lies, and after turning it upright.
const AS_IT_LIES: &str = "3";
const TURNED_UPRIGHT: &str = "1";

#[derive(Clone)]
pub(super) struct Ocr {
    folders: Vec<PathBuf>,
    language_folder: Option<String>,
    languages: String,
    timeout: Duration,
    turns: Arc<Semaphore>,
}

/// The reading of one file.
struct Run<'a> {
    ocr: &'a Ocr,
    /// The parser, which sets the limits of the program that it then becomes.
    launcher: &'a Path,
    memory: usize,
    tesseract: PathBuf,
    /// Only for a PDF.
    pdftoppm: Option<PathBuf>,
    file: &'a [u8],
}

impl Ocr {
    pub(super) fn from_settings(settings: &Settings) -> Self {
        const LANGUAGES: &str = "TOOLYARD_OCR_LANGUAGES";
        let languages = settings.list::<String>(LANGUAGES).map(|codes| codes.join("+"));
        let languages = languages.unwrap_or_else(|| "eng".to_owned());
        if !languages.chars().all(|c| c.is_ascii_alphanumeric() || "_+".contains(c)) {
            settings.reject(LANGUAGES, "must be tesseract's language codes, such as eng,deu");
        }
        let folders = std::env::split_paths(settings.text("PATH").unwrap_or_default());
        Self {
            folders: folders.filter(|folder| folder.is_absolute()).collect(),
            language_folder: settings.optional("TESSDATA_PREFIX"),
            languages,
            timeout: settings.duration("TOOLYARD_OCR_TIMEOUT", Duration::from_secs(240)),
            turns: Arc::new(Semaphore::new(settings.count("TOOLYARD_MAX_OCR_FILES", 1))),
        }
    }

    pub(super) fn is_installed(&self) -> bool {
        self.find("tesseract").is_some()
    }

    /// Reads those pages of `file` that call for it, and makes a document of them all.
    pub(super) async fn finish(
        &self,
        mut pages: Pages,
        (format, file): (Format, &[u8]),
        (launcher, memory): (&Path, usize),
    ) -> Result<Parsed, ToolError> {
        let is_pdf = format == Format::Pdf;
        let pdftoppm = self.find("pdftoppm").filter(|_| is_pdf);
        let tesseract = self.find("tesseract").filter(|_| !is_pdf || pdftoppm.is_some());
        let advice = if tesseract.is_some() { "" } else { ADVICE };
        if let Some(tesseract) = tesseract.filter(|_| pages.pages.iter().any(Page::calls_for_ocr)) {
            let _turn = timeout(self.timeout, self.turns.acquire()).await.map_err(|_| {
                ToolError::unavailable(
                    "OCR is busy (TOOLYARD_MAX_OCR_FILES); send the file again later.",
                )
            })?;
            let run = Run { ocr: self, launcher, memory, tesseract, pdftoppm, file };
            run.read_all(&mut pages.pages).await?;
        }
        Ok(spawn_blocking(move || pages.finish(advice)).await.map_err(ToolError::internal)??)
    }

    fn find(&self, program: &str) -> Option<PathBuf> {
        let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
        self.folders.iter().map(|folder| folder.join(&name)).find(|path| path.is_file())
    }
}

impl Run<'_> {
    async fn read_all(&self, pages: &mut [Page]) -> Result<(), ToolError> {
        let deadline = Instant::now() + self.ocr.timeout;
        let mut waiting: Vec<_> = pages.iter_mut().filter(|page| page.calls_for_ocr()).collect();
        // If time runs out, it has gone to the pages that have no text at all.
        waiting.sort_by_key(|page| !page.paragraphs.is_empty());
        for page in waiting {
            page.flaw = if Instant::now() >= deadline {
                Some(Flaw::OverOcrLimit)
            } else {
                match timeout_at(deadline, self.read(page.number.unwrap_or(1))).await {
                    Ok(words) => words?.map_or(Some(Flaw::OcrFailed), |words| words.fill(page)),
                    Err(_) => Some(Flaw::OverOcrLimit),
                }
            };
        }
        Ok(())
    }

    /// `None` if a program failed on the page.
    async fn read(&self, number: u32) -> Result<Option<Words>, ToolError> {
        let (drawn, page) = (self.pdftoppm.as_ref(), number.to_string());
        let arguments = ["-f", &page, "-l", &page, "-gray", "-scale-to", PAGE_PIXELS, "-"];
        let (picture, index) = match drawn {
            Some(pdftoppm) => match self.output(pdftoppm, &arguments, self.file).await? {
                Some(grey) if grey.starts_with(b"P5\n") && grey.len() > 12 => (grey, 0),
                _ => return Ok(None),
            },
            None => (self.file.to_vec(), number - 1),
        };
        let Some(words) = self.recognize(&picture, index, AS_IT_LIES).await? else {
            return Ok(None);
        };
        if words.are_sure() {
            return Ok(Some(words));
        }
        let turned = self.recognize(&picture, index, TURNED_UPRIGHT).await?;
        Ok(turned.filter(|turned| turned.sure_letters() > words.sure_letters()).or(Some(words)))
    }

    async fn recognize(
        &self,
        picture: &[u8],
        index: u32,
        mode: &str,
    ) -> Result<Option<Words>, ToolError> {
        let (page, table) = (format!("tessedit_page_number={index}"), "tessedit_create_tsv=1");
        let languages = &self.ocr.languages;
        let arguments = ["-", "-", "-l", languages, "--psm", mode, "-c", &page, "-c", table];
        let table = self.output(&self.tesseract, &arguments, picture).await?;
        Ok(table.and_then(|table| Words::from_table(&String::from_utf8_lossy(&table))))
    }

    async fn output(
        &self,
        program: &Path,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Option<Vec<u8>>, ToolError> {
        let job = Job { task: Task::Become, memory: self.memory, timeout: self.ocr.timeout };
        let mut command = child::command(self.launcher);
        command.arg(FLAG).arg(serde_json::to_string(&job).map_err(ToolError::internal)?);
        command.arg(program).args(arguments).env("OMP_THREAD_LIMIT", "1");
        command.envs(self.ocr.language_folder.iter().map(|folder| ("TESSDATA_PREFIX", folder)));
        let running = command.spawn().map_err(ToolError::internal)?;
        let output = child::converse(running, input.to_vec(), MAX_OUTPUT_BYTES).await;
        let child::Output { status, reply, complaint } = output.map_err(ToolError::internal)?;
        // With one language of two missing, tesseract would go on and misread the other.
        let is_missing = |code: &&str| complaint.contains(&format!("loading language '{code}'"));
        if let Some(code) = self.ocr.languages.split('+').find(is_missing) {
            return Err(ToolError::invalid(format!(
                "tesseract has no data for the language {code} (TOOLYARD_OCR_LANGUAGES). On Debian: \
                 apt install tesseract-ocr-{}",
                code.replace('_', "-")
            )));
        }
        if !status.success() || reply.len() > MAX_OUTPUT_BYTES {
            tracing::warn!(%status, complaint, program = %program.display(), "OCR failed on a page");
            return Ok(None);
        }
        Ok(Some(reply))
    }
}
