//! Cutting blocks into chunks that the embedder can read whole.

mod earlier;

use std::collections::BTreeSet;

use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};
use toolyard_retrieval::Window;
use toolyard_tools::{ErrorKind, ToolError};

pub(crate) use self::earlier::Earlier;
use crate::document::Chunk;
use crate::formats::Block;
use crate::graph::address_within;

/// Bounds the memory that one document's vectors take.
const MAX_CHUNKS: usize = 200_000;
/// The most of the window that a chunk's title and headings may take.
const MAX_CONTEXT_TOKENS: usize = 80;
/// The splitter scans all the text that is left for every chunk, so it is shown this much at a time.
const SLAB_BYTES: usize = 16 * 1024;

pub(crate) struct Chunker<'a> {
    pub document_id: &'a str,
    /// The folder in its id that a link such as `/guide.md` starts from.
    pub root: &'a str,
    pub earlier: &'a Earlier<'a>,
    pub title: &'a str,
    pub window: &'a Window,
}

impl Chunker<'_> {
    pub(crate) fn chunks(&self, blocks: Vec<Block>) -> Result<Vec<Chunk>, ToolError> {
        let mut chunks = Vec::new();
        for mut block in blocks {
            let repeats_title = block.section.first().is_some_and(|first| first == self.title);
            let section = block.section[usize::from(repeats_title)..].join(" > ");
            block.links.sort_by_key(|link| link.offset);
            let mut links = block.links.iter().peekable();
            for (start, text) in self.split_steadily(&section, &block.text) {
                let within =
                    std::iter::from_fn(|| links.next_if(|l| l.offset < start + text.len()));
                let addresses: BTreeSet<_> =
                    within.filter_map(|l| self.address(&l.target)).collect();
                chunks.push(Chunk {
                    section: section.clone(),
                    page: block.page,
                    text: text.to_owned(),
                    links: addresses.into_iter().collect(),
                    vector: Vec::new(),
                });
            }
            check_count(chunks.len())?;
        }
        Ok(chunks)
    }

    /// Cuts again those chunks, made for another model, that are too long for this one.
    pub(crate) fn refit(&self, chunks: Vec<Chunk>) -> Result<Vec<Chunk>, ToolError> {
        let mut fitting = Vec::new();
        for chunk in chunks {
            let pieces = self.split(&chunk.section, &chunk.text).into_iter();
            fitting
                .extend(pieces.map(|(_, text)| Chunk { text: text.to_owned(), ..chunk.clone() }));
        }
        check_count(fitting.len()).map(|()| fitting)
    }

    /// What is embedded for a chunk: its text, led by what it is about.
    pub(crate) fn embedded_text(&self, chunk: &Chunk) -> String {
        format!("{}\n{}", self.context(&chunk.section), chunk.text)
    }

    fn address(&self, target: &str) -> Option<String> {
        address_within(self.root, self.document_id, target)
    }

    fn context(&self, section: &str) -> String {
        let mut context = format!("{}\n{section}", self.title);
        while self.window.count(&context) > MAX_CONTEXT_TOKENS {
            context.truncate(context.floor_char_boundary(context.len() * 7 / 8));
        }
        context
    }

    /// A longer paragraph can move every cut after it, so an edited text keeps the cuts that it had.
    fn split_steadily<'t>(&self, section: &str, text: &'t str) -> Vec<(usize, &'t str)> {
        let fresh = self.split(section, text);
        let kept = self.earlier.kept_in(section, text);
        if kept.is_empty() {
            return fresh;
        }
        let (mut steady, mut start) = (Vec::new(), 0);
        for chunk in kept.into_iter().chain(std::iter::once(text.len()..text.len())) {
            let between = self.split(section, &text[start..chunk.start]).into_iter();
            steady.extend(between.map(|(offset, piece)| (start + offset, piece)));
            steady.extend((!chunk.is_empty()).then(|| (chunk.start, &text[chunk.clone()])));
            start = chunk.end;
        }
        let new_in = |pieces| self.earlier.count_new(section, pieces);
        if new_in(&steady) < new_in(&fresh) { steady } else { fresh }
    }

    /// The pieces of `text` with their offsets, cut at the largest natural breaks that will do.
    fn split<'t>(&self, section: &str, text: &'t str) -> Vec<(usize, &'t str)> {
        let room = Window::TOKENS - 1 - self.window.count(&self.context(section));
        let splitter = TextSplitter::new(ChunkConfig::new(room).with_sizer(Sizer(self.window)));
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < text.len() {
            let end = text.floor_char_boundary(start + SLAB_BYTES);
            let slab = splitter.chunk_indices(&text[start..end]);
            let mut cut: Vec<_> = slab.map(|(offset, piece)| (start + offset, piece)).collect();
            // The slab's edge is no natural break, so its last piece is cut again with what follows.
            let unfinished = cut.pop_if(|(offset, _)| end < text.len() && *offset > start);
            start = unfinished.map_or(end, |(offset, _)| offset);
            pieces.extend(cut);
        }
        pieces
    }
}

pub(crate) fn check_count(chunks: usize) -> Result<(), ToolError> {
    if chunks > MAX_CHUNKS {
        let message = format!("The document is over the limit of {MAX_CHUNKS} passages.");
        return Err(ToolError::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}

struct Sizer<'a>(&'a Window);

impl ChunkSizer for Sizer<'_> {
    fn size(&self, text: &str) -> usize {
        self.0.count(text)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;

    use super::*;
    use crate::formats::Link;

    static NONE: LazyLock<Earlier> = LazyLock::new(Earlier::default);

    fn chunker<'a>(title: &'a str, window: &'a Window) -> Chunker<'a> {
        Chunker { document_id: "guide/a.md", root: "", earlier: &NONE, title, window }
    }

    #[test]
    fn a_link_belongs_to_the_chunk_that_holds_it() {
        let text = "A long sentence. ".repeat(50) + "\n\n" + &"Another sentence. ".repeat(40);
        let links = vec![Link { target: "b.md".into(), offset: text.len() - 10 }];
        let section = vec!["Guide".into(), "Setup".into(), "Ports".into()];
        let block = Block { section, page: Some(3), text, links };
        let chunks = chunker("Guide", &Window::estimated()).chunks(vec![block]).unwrap();

        let links: Vec<_> = chunks.iter().map(|chunk| chunk.links.concat()).collect();
        assert_eq!(links, ["", "guide/b"]);
        assert_eq!((chunks[1].section.as_str(), chunks[1].page), ("Setup > Ports", Some(3)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::tests::seeded() })]

        #[test]
        fn an_edit_of_one_paragraph_changes_only_the_chunks_around_it(
            lengths in prop::collection::vec(1..12usize, 20..40),
            edited in 0..20usize,
            new_length in 0..20usize,
        ) {
            let window = Window::estimated();
            let cut = |lengths: &[usize], earlier: &Earlier| {
                let sentence = |at, n| format!("Paragraph {at} has its sentence number {n}.");
                let paragraph = |(at, &length)| Vec::from_iter((0..length).map(|n| sentence(at, n))).join(" ");
                let text = Vec::from_iter(lengths.iter().enumerate().map(paragraph)).join("\n\n");
                let chunker = Chunker { earlier, ..chunker("Guide", &window) };
                let chunks = chunker.chunks(vec![Block { text: text.clone(), ..Block::default() }]).unwrap();
                assert!(chunks.iter().flat_map(|it| it.text.split_whitespace()).eq(text.split_whitespace()));
                chunks
            };
            let (before, mut changed) = (cut(&lengths, &NONE), lengths.clone());
            changed[edited] = new_length;
            let after = cut(&changed, &Earlier::new(&before));
            let new = after.iter().filter(|chunk| !before.contains(chunk)).count();
            prop_assert!(new <= 4, "{new} of {}", after.len());
        }

        #[test]
        fn every_character_is_in_one_chunk_that_fits(
            title in "[a-z東 ]{1,400}",
            phrase in "(word |東京|🚀|x{90}|\\. |\n|\n\n| {50}){1,30}",
            repeats in 1..120usize,
        ) {
            let (text, window) = (phrase.repeat(repeats), Window::estimated());
            let chunker = chunker(&title, &window);
            let chunks = chunker.chunks(vec![Block { text: text.clone(), ..Block::default() }]).unwrap();

            let visible = |text: &str| text.split_whitespace().collect::<String>();
            let kept: String = chunks.iter().map(|chunk| visible(&chunk.text)).collect();
            prop_assert_eq!(kept, visible(&text));
            for chunk in &chunks {
                prop_assert!(window.count(&chunker.embedded_text(chunk)) <= Window::TOKENS);
            }
        }
    }
}
