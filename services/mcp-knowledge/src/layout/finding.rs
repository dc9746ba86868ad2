//! Finding passages in their document's text, as ranges of bytes.

use std::ops::Range;

use crate::document::Passage;

/// How far a passage of a paged document may stand from the one before it.
const MAX_GAP: usize = 16 << 10;
/// How far one cell of a table may stand from the next.
const MAX_CELL_GAP: usize = 1024;

/// Each page that has text, and where it begins.
pub(super) fn page_starts(text: &str, passages: &[Passage]) -> Vec<(u32, usize)> {
    let (mut starts, mut from) = (Vec::<(u32, usize)>::new(), 0);
    for Passage { page, text: wanted, .. } in passages {
        let Some(page) = *page else { continue };
        let Some(start) = find_near(text, wanted, from, MAX_GAP) else { continue };
        if starts.last().is_none_or(|(last, _)| *last != page) {
            starts.push((page, start));
        }
        from = start + wanted.len();
    }
    starts
}

pub(super) fn passage(text: &str, passages: &[Passage], position: usize) -> Option<Range<usize>> {
    let wanted = passages[position].text.as_str();
    // The same words may stand in several places, as a footer does.
    let earlier: usize =
        passages[..position].iter().map(|it| it.text.matches(wanted).count()).sum();
    match text.match_indices(wanted).take(earlier + 1).last() {
        Some((start, _)) => Some(start..start + wanted.len()),
        None => rewritten(text, wanted),
    }
}

/// A table in Markdown is searched as lines of `name: value`, so it is found by its values: first by
/// the one that is most telling, and from there by those around it.
fn rewritten(text: &str, wanted: &str) -> Option<Range<usize>> {
    let lines = wanted.lines().flat_map(|line| match line.split_once(": ") {
        _ if text.contains(line) => vec![line],
        Some((_, value)) => vec![value],
        None => line.split(" | ").collect(),
    });
    let pieces: Vec<_> = lines.map(str::trim).filter(|piece| !piece.is_empty()).collect();
    let found = pieces.iter().enumerate().filter_map(|(index, piece)| {
        let mut places = text.match_indices(piece);
        let (start, _) = places.next()?;
        Some((places.next().is_none(), piece.len(), index, start))
    });
    let (_, length, index, mut start) = found.max()?;
    let mut end = start + length;
    for piece in pieces[..index].iter().rev() {
        let from = text.ceil_char_boundary(start.saturating_sub(piece.len() + MAX_CELL_GAP));
        start = text[from..start].rfind(piece).map_or(start, |at| from + at);
    }
    for piece in &pieces[index + 1..] {
        end = find_near(text, piece, end, MAX_CELL_GAP).map_or(end, |at| at + piece.len());
    }
    Some(start..end)
}

fn find_near(text: &str, wanted: &str, from: usize, gap: usize) -> Option<usize> {
    let end = text.floor_char_boundary(from + gap + wanted.len());
    text[from..end].find(wanted).map(|at| from + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_pages(texts: &[(u32, &str)]) -> Vec<Passage> {
        let passage = |&(page, text): &(u32, &str)| Passage {
            page: Some(page),
            text: text.into(),
            ..Passage::default()
        };
        texts.iter().map(passage).collect()
    }

    #[test]
    fn words_that_repeat_are_found_in_their_own_place() {
        let passages = on_pages(&[(1, "Größe. Draft"), (1, "Draft"), (3, "Draft")]);
        let text = "Größe. Draft\n\nDraft\n\nDraft";
        assert_eq!(page_starts(text, &passages), [(1, 0), (3, 23)]);
        assert_eq!(passage(text, &passages, 1), Some(16..21));
    }

    #[test]
    fn rows_of_a_table_are_found_by_their_values() {
        let text =
            "5 plans.\n\n| Plan | Seats |\n|-|-|\n| Solo | 5 |\n| Team | 5 |\n| Büro | 9 |\n";
        let passages = on_pages(&[(1, "Plan: Team\nSeats: 5\n\nPlan: Büro\nSeats: 9")]);
        assert_eq!(&text[passage(text, &passages, 0).unwrap()], "Team | 5 |\n| Büro | 9");
    }
}
