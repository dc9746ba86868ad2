//! The marks of Word's binary format. Its text cannot grow, so a raised number is only noticed.
//! The offsets and codes are those of the specification, MS-DOC.

use std::io::{Cursor, Read, Write};

use cfb::CompoundFile;

use super::joins_number;

const STREAM: &str = "WordDocument";
const PAGE_BYTES: usize = 512;
const DELETED: usize = 0x0800;
const STRUCK: usize = 0x0837;
const HIDDEN: usize = 0x083c;
const DOUBLY_STRUCK: usize = 0x2a53;
const SHIFTED: usize = 0x2a48;

pub(in crate::formats) struct Marked {
    /// The file with its hidden and deleted text struck out, which the reader does report.
    pub file: Vec<u8>,
    pub has_joined_numbers: bool,
}

/// `None` if the file is damaged, which its reader will explain.
pub(in crate::formats) fn written_out(doc: &[u8]) -> Option<Marked> {
    let mut file = CompoundFile::open(Cursor::new(doc.to_vec())).ok()?;
    let mut read = |name| {
        let mut bytes = Vec::new();
        file.open_stream(name).ok()?.read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    let text = read(STREAM)?;
    let table = read(if number(&text, 0x0a, 2)? & 0x0200 == 0 { "0Table" } else { "1Table" })?;
    // An index lists the pages that hold the formatting of runs, after where their text starts.
    let index = table.get(number(&text, 0xfa, 4)?..)?.get(..number(&text, 0xfe, 4)?)?;
    let pages = index.get(4 + index.len() / 8 * 4..)?.chunks_exact(4);

    let (mut changed, mut has_joined_numbers) = (text.clone(), false);
    for page in pages {
        let start = (number(page, 0, 4)? & 0x3f_ffff) * PAGE_BYTES;
        let page = text.get(start..)?.get(..PAGE_BYTES)?;
        let runs = usize::from(page[PAGE_BYTES - 1]);
        for run in 0..runs {
            for (at, code, value) in properties(page, 2 * number(page, 4 * (runs + 1) + run, 1)?) {
                if [HIDDEN, DELETED, DOUBLY_STRUCK].contains(&code) && value & 1 == 1 {
                    let [low, high] = (STRUCK as u16).to_le_bytes();
                    changed[start + at..][..3].copy_from_slice(&[low, high, 1]);
                } else if code == SHIFTED && value != 0 {
                    has_joined_numbers |= follows_number(&text, number(page, 4 * run, 4)?);
                }
            }
        }
    }
    file.open_stream(STREAM).and_then(|mut it| it.write_all(&changed).and(it.flush())).ok()?;
    Some(Marked { file: file.into_inner().into_inner(), has_joined_numbers })
}

/// Each property's offset in the page, its code, and the first byte of its value.
fn properties(page: &[u8], start: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    let length = number(page, start, 1).filter(|_| start > 0).unwrap_or(0);
    let mut next = start + 1;
    std::iter::from_fn(move || {
        let at = Some(next).filter(|at| at + 2 <= start + length)?;
        let (code, value) = (number(page, at, 2)?, number(page, at + 2, 1)?);
        next += 2 + [1, 1, 2, 4, 2, 2, value + 1, 3][code >> 13];
        Some((at, code, value))
    })
}

/// A letter takes one byte or two, of which the second is zero for a digit.
fn follows_number(text: &[u8], at: usize) -> bool {
    let before = text.get(at.saturating_sub(4)..at).unwrap_or_default();
    let first = match text.get(at..at + 2) {
        Some([0x12, 0x22] | [0x13, 0x20]) => '-',
        letter => letter.map_or(' ', |bytes| bytes[0].into()),
    };
    joins_number(&String::from_utf8_lossy(before).replace('\0', ""), &first.to_string())
}

fn number(bytes: &[u8], at: usize, length: usize) -> Option<usize> {
    let bytes = bytes.get(at..)?.get(..length)?;
    Some(bytes.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}
