//! What the readers of office files pass over, written into the file before they read it: hidden
//! text is cut, and raised and lowered numbers get a sign.

pub(super) mod doc;
mod docx;
pub(super) mod rtf;
mod styled;

use std::io::{Cursor, Read, Write};
use std::ops::Range;

use roxmltree::Node;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

pub(super) const RAISED: char = '^';
pub(super) const LOWERED: char = '_';
/// As the reader's own limit on a part.
const LARGEST_PART: u64 = 128 << 20;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;
/// A stretch of XML, and what replaces it.
type Edit = (Range<usize>, String);

/// Whether raised or lowered `text` would join the number before it, as ten cubed would read 103.
pub(super) fn joins_number(before: &str, text: &str) -> bool {
    let before = before.strip_suffix(['.', ',']).unwrap_or(before);
    let is_exponent = text.starts_with(|c: char| c.is_ascii_digit() || "-−–+".contains(c))
        || ["k", "n", "x"].contains(&text);
    before.ends_with(|c: char| c.is_ascii_digit()) && is_exponent
}

/// Any format that is zipped XML. `None` if there is nothing to change, or the file is damaged,
/// which its reader will explain.
pub(super) fn written_out(package: &[u8]) -> Option<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(package)).ok()?;
    let hidden = docx::hidden_styles(&part(&mut archive, "word/styles.xml").unwrap_or_default());
    let styles = styled::Styles::of(&mut archive);

    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    let packed = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
    let mut is_changed = false;
    for index in 0..archive.len() {
        let name = archive.name_for_index(index)?.to_owned();
        let is_docx = docx::holds_text(&name);
        let xml = (is_docx || styled::holds_text(&name)).then(|| part(&mut archive, &name));
        let changed = xml.flatten().and_then(|xml| {
            let edits = if is_docx { docx::edits(&xml, &hidden) } else { styles.edits(&xml) };
            edited(&xml, edits?)
        });
        match changed {
            Some(xml) => {
                copy.start_file(name, packed.compression_level(Some(1))).ok()?;
                copy.write_all(xml.as_bytes()).ok()?;
                is_changed = true;
            }
            None => copy.raw_copy_file(archive.by_index_raw(index).ok()?).ok()?,
        }
    }
    is_changed.then_some(copy.finish().ok()?.into_inner())
}

/// The end of a paragraph so far.
#[derive(Default)]
struct Tail {
    text: String,
    sign: Option<char>,
}

impl Tail {
    /// Takes the next piece of text, and gives the sign that must stand before it.
    fn push(&mut self, text: &str, sign: Option<char>) -> Option<char> {
        let needed = sign.filter(|_| sign != self.sign && joins_number(&self.text, text));
        self.sign = sign;
        self.text += text;
        self.text.drain(..self.text.floor_char_boundary(self.text.len().saturating_sub(2)));
        needed
    }
}

fn part(archive: &mut Archive, name: &str) -> Option<String> {
    let mut xml = String::new();
    archive.by_name(name).ok()?.take(LARGEST_PART).read_to_string(&mut xml).ok().map(|_| xml)
}

fn edited(xml: &str, mut edits: Vec<Edit>) -> Option<String> {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut changed, mut copied) = (String::new(), 0);
    for (range, text) in &edits {
        // An edit inside hidden text has gone with it.
        if let Some(unchanged) = xml.get(copied..range.start) {
            changed.extend([unchanged, text]);
            copied = range.end;
        }
    }
    (!edits.is_empty()).then(|| changed + &xml[copied..])
}

/// In whichever namespace.
fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|it| it.name() == name).map(|it| it.value())
}
