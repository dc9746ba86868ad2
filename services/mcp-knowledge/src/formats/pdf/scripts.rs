//! Raised and lowered numbers that the layout reader parts from their base, so that ten cubed reads
//! as a three and a ten. It has merged the line by then, so their place in it is lost.

use pdf_inspector::TextItem;
use pdf_inspector::types::ItemType;

use crate::formats::marks::joins_number;

const LONGEST_SCRIPT_BYTES: usize = 6;
/// Bounds the search on a page full of small numbers, such as a chart.
const MOST_SCRIPTS: usize = 500;
/// How many letters off a place in a line may be, when it is told from its distance.
const LEEWAY: usize = 3;

pub(super) fn are_adrift(markdown: &str, items: &[TextItem]) -> bool {
    let texts = || items.iter().filter(|item| matches!(item.item_type, ItemType::Text));
    let is_script = |item: &&TextItem| {
        item.text.len() <= LONGEST_SCRIPT_BYTES && joins_number("0", item.text.trim())
    };
    let is_in_place = |script: &TextItem| {
        ["<sup>", "<sub>"].iter().any(|tag| {
            let marked = format!("{tag}{}", script.text.trim());
            let mut before = markdown.match_indices(&marked).map(|(at, _)| &markdown[..at]);
            before.any(|text| text.ends_with(|last: char| !last.is_whitespace()))
        })
    };
    let mut scripts = texts().filter(is_script).take(MOST_SCRIPTS);
    scripts.any(|script| texts().any(|base| follows_digit(script, base)) && !is_in_place(script))
}

fn follows_digit(script: &TextItem, base: &TextItem) -> bool {
    let (rise, along) = ((script.y - base.y) / base.font_size, script.x - base.x);
    let is_shifted = (-0.4..0.8).contains(&rise) && rise.abs() > 0.08;
    let is_beside = along > 0.0 && along < base.width + script.font_size / 4.0;
    if !(is_shifted && is_beside && script.font_size < 0.8 * base.font_size) {
        return false;
    }
    let place = (base.text.chars().count() as f32 * along / base.width) as usize;
    let near = base.text.chars().skip(place.saturating_sub(LEEWAY + 1));
    near.take(2 * LEEWAY + 1).any(|letter| letter.is_ascii_digit())
}
