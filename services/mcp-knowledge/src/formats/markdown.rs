//! Cutting Markdown into blocks at its headings.

mod tables;

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use self::tables::{Table, Tables};
use super::draft::{Draft, MAX_HEADING_BYTES, Span};
use super::text::without_base64;
use super::{Link, Parsed, Result};

struct Heading {
    level: u8,
    text: String,
    range: Range<usize>,
}

/// Parses `text` from the byte `start`, before which stands any front matter.
pub(super) fn parse(text: String, start: usize) -> Result<Parsed> {
    let mut draft = Draft::default();
    let title = write(&without_base64(&text[start..]), &mut draft)?;
    Ok(Parsed { title, text, ..draft.finish()? })
}

/// Adds `text` to a draft, and returns its first heading if that is of the top level. Blocks keep
/// their Markdown, since lists and code read best as written.
fn write(text: &str, draft: &mut Draft) -> Result<Option<String>> {
    let mut links = Vec::new();
    let (headings, tables) = outline(text, &mut links);
    let mut tables = tables.into_iter().peekable();
    let title = headings.first().filter(|first| first.level == 1).map(|first| first.text.clone());

    links.sort_by_key(|link| link.offset);
    let mut links = links.into_iter().peekable();
    let mut body = |range: Range<usize>| {
        let body = text[range.clone()].trim_start_matches(['\r', '\n']);
        let start = range.end - body.len();
        let within = std::iter::from_fn(|| links.next_if(|link| link.offset < range.end));
        let links = within.map(|link| Link { offset: link.offset.saturating_sub(start), ..link });
        Span { text: body.to_owned(), links: links.collect() }
    };

    let mut start = 0;
    for heading in headings.into_iter().map(Some).chain([None]) {
        let end = heading.as_ref().map_or(text.len(), |heading| heading.range.start.max(start));
        while let Some(table) = tables.next_if(|table| table.range.start < end) {
            if start <= table.range.start && table.range.end <= end {
                draft.paragraph(body(start..table.range.start))?;
                start = table.range.end;
                table.write(text, &mut body, draft)?;
            }
        }
        draft.paragraph(body(start..end))?;
        let Some(heading) = heading else { break };
        start = heading.range.end;
        draft.heading(heading.level, Span { text: heading.text, ..body(heading.range) })?;
    }
    Ok(title)
}

fn outline(text: &str, links: &mut Vec<Link>) -> (Vec<Heading>, Vec<Table>) {
    let (mut headings, mut tables) = (Vec::new(), Tables::default());
    let mut open: Option<Heading> = None;
    let options = Options::ENABLE_TABLES | Options::ENABLE_WIKILINKS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        tables.note(text, &event, range.clone());
        match (event, &mut open) {
            (Event::Start(Tag::Link { dest_url, .. }), _) => {
                links.push(Link { target: dest_url.into_string(), offset: range.start });
            }
            (Event::Start(Tag::Heading { level, .. }), _) => {
                open = Some(Heading { level: level as u8, text: String::new(), range });
            }
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.text += &words,
            (Event::InlineHtml(tag), Some(heading)) if is_placeholder(&tag) => heading.text += &tag,
            (Event::SoftBreak | Event::HardBreak, Some(heading)) => heading.text.push(' '),
            (Event::End(TagEnd::Heading(_)), _) => {
                let trimmed = open.take().map(|h| Heading { text: h.text.trim().to_owned(), ..h });
                headings
                    .extend(trimmed.filter(|h| (1..=MAX_HEADING_BYTES).contains(&h.text.len())));
            }
            _ => {}
        }
    }
    (headings, tables.found)
}

/// Whether what Markdown takes for a tag is meant as text, as in `/users/<id>` or `Vec<u8>`.
fn is_placeholder(tag: &str) -> bool {
    const INLINE_TAGS: &str = "a abbr b big br cite code del em font i img ins kbd mark s samp small \
                               span strong sub sup tt u var wbr";
    let name = tag.trim_matches(['<', '>']);
    !name.contains(['/', '=', '!']) && !INLINE_TAGS.split(' ').any(|inline| inline == name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn blocks_follow_headings_and_keep_their_links() {
        let text = "# Guide\n## Set `up`\nSee [ports][p].\n```\n# not a heading\n```\n\
                    ### Empty\n## Run\nGo.\n\n[p]: ports.md\n";
        let parsed = parse(text.into(), 0).unwrap();
        let sections: Vec<_> = parsed.blocks.iter().map(|block| block.section.join("/")).collect();

        assert_eq!(parsed.title.as_deref(), Some("Guide"));
        assert_eq!(sections, ["Guide/Set up", "Guide/Set up/Empty", "Guide/Run"]);
        assert_eq!(parsed.blocks[0].links, [Link { target: "ports.md".into(), offset: 4 }]);
    }

    #[test]
    fn each_row_of_a_table_carries_its_column_names() {
        let rows = "Before.\n\nPlan: Team\nSeats: 5\n\nPlan: [Pro](pro.md)\n\nAfter.";
        for (table, expected) in [
            ("| Plan | Seats |\n|---|--:|\n| Team | 5 |\n| [Pro](pro.md) |", rows.to_owned()),
            (
                "<TABLE><tr><th>Plan<th>Seats\n\n<tr><td><b>Team</b><td>5\n\
                 <tr><td><a href=pro.md>Pro</a></table>",
                rows.replace("[Pro](pro.md)", "Pro"),
            ),
        ] {
            let text = format!("Before.\n\n{table}\n\nAfter.");
            let Parsed { blocks, text: whole, .. } = parse(text.clone(), 0).unwrap();
            assert_eq!((&blocks[0].text, whole), (&expected, text));
            assert_eq!(blocks[0].links[0].target, "pro.md");
        }
        let text_of = |text: &str| parse(text.into(), 0).unwrap().blocks.remove(0).text;
        assert_eq!(text_of("| | |\n|-|-|\n| Owner | Ann |"), "Owner | Ann");
        for as_written in ["```\n| a |\n|-|\n| b |\n```", "<table><tr><td>never closed"] {
            assert_eq!(text_of(as_written), as_written);
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn no_cell_is_lost(
            text in r"((> |- )?\| é \| b \|\n(> |  )?\|-\|-\|\n|(\|| |é|\\|# |<table><td>é</table>){0,6}\n){0,8}",
        ) {
            let blocks = parse(text.clone(), 0).unwrap().blocks;
            let kept = blocks.iter().map(|block| block.section.concat() + &block.text);
            // A name is left out only with a column that has no values.
            let in_cells = text.replace("| é | b |", "").matches('é').count();
            prop_assert!(kept.collect::<String>().matches('é').count() >= in_cells);
        }

        #[test]
        fn no_word_is_lost(text in r"(#{0,3} ?(word|é|\[word\]\(a\)|> |- |---|===|```| ){0,3}\n){0,12}") {
            let blocks = parse(text.clone(), 0).unwrap().blocks;
            let kept = blocks.iter().map(|block| block.section.concat() + &block.text);
            prop_assert!(kept.collect::<String>().matches('é').count() >= text.matches('é').count());
        }
    }
}
