//! A PDF or a picture as a row of pages, some of which may still wait for OCR.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::draft::{Draft, Span};
use super::{Parsed, Result, Unreadable};

const MAX_PAGES_NAMED: usize = 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Pages {
    pub title: Option<String>,
    pub pages: Vec<Page>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Page {
    /// From 1. A lone picture has none.
    pub number: Option<u32>,
    pub paragraphs: Vec<Paragraph>,
    pub flaw: Option<Flaw>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Paragraph {
    /// Its level, if it is a heading.
    pub level: Option<u8>,
    pub span: Span,
}

/// In the order in which they explain a file that has no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Flaw {
    OverOcrLimit,
    OcrFailed,
    Unmapped,
    Garbled,
    Scanned,
    /// A few words on a large picture, such as a stamp on a scan.
    MostlyPicture,
    Illegible,
    Doubtful,
    Turned,
    DirectionUnknown,
    ScriptsAdrift,
}

impl Pages {
    /// `ocr_advice` says how to get OCR, if it is missing.
    pub(super) fn finish(self, ocr_advice: &str) -> Result<Parsed> {
        let mut draft = Draft::with_guessed_headings();
        let mut flaws: BTreeMap<Flaw, Vec<u32>> = BTreeMap::new();
        let mut has_sound_page = false;
        for Page { number, paragraphs, flaw } in self.pages {
            has_sound_page |= !paragraphs.is_empty() && flaw != Some(Flaw::Garbled);
            flaw.into_iter().for_each(|flaw| flaws.entry(flaw).or_default().extend(number));
            draft.page = number;
            for Paragraph { level, span } in paragraphs {
                match level {
                    Some(level) => draft.heading(level, span)?,
                    None => draft.paragraph(span)?,
                }
            }
        }
        let advised = |flaw: Flaw, sentence: String| {
            let advice = if flaw.calls_for_ocr() { ocr_advice } else { "" };
            format!("{sentence} {advice}").trim_end().to_owned()
        };
        if !has_sound_page {
            let cause = flaws.keys().next().map(|&flaw| advised(flaw, flaw.refusal().to_owned()));
            return Err(Unreadable::NoText(cause.unwrap_or("Its pages are blank.".to_owned())));
        }
        let warnings = flaws.iter().map(|(&flaw, pages)| advised(flaw, flaw.warning(pages)));
        let parsed = draft.finish()?;
        Ok(Parsed { title: self.title.or(parsed.title), warnings: warnings.collect(), ..parsed })
    }
}

impl Page {
    pub(super) fn calls_for_ocr(&self) -> bool {
        self.flaw.is_some_and(Flaw::calls_for_ocr)
    }

    pub(super) fn letters(&self) -> usize {
        let letters = self.paragraphs.iter().flat_map(|paragraph| paragraph.span.text.chars());
        letters.filter(|letter| letter.is_alphanumeric()).count()
    }
}

impl Flaw {
    fn calls_for_ocr(self) -> bool {
        matches!(self, Self::Unmapped | Self::Garbled | Self::Scanned | Self::MostlyPicture)
    }

    fn refusal(self) -> &'static str {
        match self {
            Self::OverOcrLimit => "OCR took too long (TOOLYARD_OCR_TIMEOUT).",
            Self::OcrFailed => {
                "OCR failed on it: it is corrupt, or needs more memory (TOOLYARD_PARSE_MEMORY)."
            }
            Self::Unmapped | Self::Garbled => "Its fonts cannot be mapped to letters.",
            Self::Scanned | Self::MostlyPicture => "It is scanned, or a picture.",
            _ => "OCR found none that is legible in its languages (TOOLYARD_OCR_LANGUAGES).",
        }
    }

    fn warning(self, pages: &[u32]) -> String {
        let fate = match self {
            Self::OverOcrLimit => {
                "were not read by OCR, which ran out of time (TOOLYARD_OCR_TIMEOUT)"
            }
            Self::OcrFailed => "were not read by OCR, which failed on them",
            Self::Unmapped => "were left out, as their fonts cannot be mapped to letters",
            Self::Garbled => "may be garbled",
            Self::Scanned => "were left out, as they are scans or pictures",
            Self::MostlyPicture => "are mostly a picture, whose words were not read",
            Self::Illegible => "were left out, as OCR found no legible text on them",
            Self::Doubtful if pages.is_empty() => {
                return "OCR was unsure of some words, so they may be wrong or missing.".to_owned();
            }
            Self::Doubtful => "may have wrong or missing words, as OCR was unsure of them",
            Self::Turned => {
                "stored right-to-left text backwards, so it was turned round and the order of its \
                 words may be wrong"
            }
            Self::DirectionUnknown => "have right-to-left text whose letters may be reversed",
            Self::ScriptsAdrift => "have raised or lowered numbers that were read out of place",
        };
        let mut named: Vec<_> = pages.iter().take(MAX_PAGES_NAMED).map(u32::to_string).collect();
        if pages.len() > MAX_PAGES_NAMED {
            named.push(format!("and {} more", pages.len() - MAX_PAGES_NAMED));
        }
        format!("These pages {fate}: {}.", named.join(", "))
    }
}
