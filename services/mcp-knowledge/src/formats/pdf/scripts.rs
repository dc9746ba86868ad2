//! Raised and lowered text that the layout reader did not know for that. It would put it on a line
//! of its own, so that ten cubed would read as ten.

use pdf_inspector::TextItem;
use pdf_inspector::types::ItemType;

use crate::formats::marks::{LOWERED, RAISED, joins_number};

const LONGEST_SCRIPT_BYTES: usize = 8;

/// Makes each part of the text before it, if any of them changes a number. Says whether it did.
pub(super) fn attach(items: &mut Vec<TextItem>) -> bool {
    let mut by_end: Vec<_> = (0..items.len()).filter(|&at| is_text(&items[at])).collect();
    by_end.sort_by(|&a, &b| end(&items[a]).total_cmp(&end(&items[b])));
    let with_base = |&at: &usize| {
        let script = &items[at];
        let reach = script.font_size / 4.0;
        let near =
            by_end[by_end.partition_point(|&it| end(&items[it]) < script.x - reach)..].iter();
        let mut near = near.take_while(|&&it| end(&items[it]) <= script.x + reach);
        near.find(|&&base| is_shifted(script, &items[base])).map(|&base| (at, base))
    };
    let short = by_end.iter().filter(|&&at| items[at].text.len() <= LONGEST_SCRIPT_BYTES);
    let pairs: Vec<_> = short.filter_map(with_base).collect();
    let joins = |script: &TextItem, base: &TextItem| joins_number(&base.text, script.text.trim());
    let is_missed = |&(script, base): &(usize, usize)| {
        let (script, base) = (&items[script], &items[base]);
        script.baseline_shift == 0.0 && joins(script, base)
    };
    if !pairs.iter().any(is_missed) {
        return false;
    }
    for &(script, base) in pairs.iter().rev() {
        let sign = if items[script].y > items[base].y { RAISED } else { LOWERED };
        let sign = joins(&items[script], &items[base]).then_some(sign);
        let (text, width) = (std::mem::take(&mut items[script].text), items[script].width);
        items[base].text.extend(sign.into_iter().chain(text.chars()));
        items[base].width += width;
    }
    items.retain(|item| !is_text(item) || !item.text.is_empty());
    true
}

fn is_shifted(script: &TextItem, base: &TextItem) -> bool {
    let rise = (script.y - base.y) / base.font_size;
    script.font_size < 0.9 * base.font_size && (-0.4..0.8).contains(&rise) && rise.abs() > 0.08
}

fn is_text(item: &TextItem) -> bool {
    matches!(item.item_type, ItemType::Text)
}

fn end(item: &TextItem) -> f32 {
    item.x + item.width
}
