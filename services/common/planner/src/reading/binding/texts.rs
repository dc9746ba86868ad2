//! Text values: where one starts and ends, and which parameter an unlabelled one is for.

use std::ops::Range;

use super::{Binding, Role};
use crate::{
    catalogue::parameter::Style,
    language::{
        english::{PARTICLES, PAST_WORDS, Words},
        token::{Kind, Token},
    },
    plan::Argument,
};

pub(super) const PLACE_PREPOSITIONS: Words = Words("in at for of to near around");

impl Binding<'_> {
    /// "Reverse this: any words at all".
    pub(super) fn text_after_colon(&mut self) {
        let tokens = self.clause.tokens;
        let open = self.open();
        let Some(&(slot, prose)) =
            open.iter().find(|(_, p)| p.required && p.style() == Some(Style::Prose))
        else {
            return;
        };
        let labels_another =
            |token: &Token| self.tool.has_label(token) && !token.is_in(&prose.labels);
        let colon = (1..tokens.len().saturating_sub(1))
            .find(|&index| tokens[index].word == ":" && !labels_another(&tokens[index - 1]));
        let Some(start) = colon.map(|colon| colon + 1) else { return };
        let is_quoted = tokens[..=start].last().is_some_and(|token| token.kind == Kind::Quoted)
            || self.tool.read_only && tokens[..start].iter().any(|t| t.kind == Kind::Quoted);
        if is_quoted || open.len() > 1 && !self.tool.read_only && labels_another(&tokens[start]) {
            return;
        }
        let is_asked = tokens[..start].iter().any(|token| token.word == "you");
        let closers = if is_asked { Words(", ; ?") } else { Words(", ;") };
        let end = tokens.len() - usize::from(self.clause.has(tokens.len() - 1, closers));
        if start < end {
            self.assign(slot, self.text(start..end, Style::Prose), start..end, Role::Value);
        }
    }

    /// Addresses, dates and the like, which show what they are.
    pub(super) fn evident_texts(&mut self) {
        for (index, token) in self.free_tokens() {
            let Some(style) = Style::of(&token.text) else { continue };
            let mut open = self.open();
            open.retain(|(_, p)| {
                p.style() == Some(style)
                    || style == Style::Email && p.described.contains("email") && p.style().is_some()
            });
            if let Some(&(slot, _)) = open.iter().min_by_key(|(_, parameter)| !parameter.required) {
                self.assign(
                    slot,
                    self.text(index..index + 1, style),
                    index..index + 1,
                    Role::Value,
                );
            }
        }
    }

    /// Quotations and references fill the required texts in order; a place may be optional.
    pub(super) fn quotations(&mut self) {
        let mut tokens = self.free_tokens();
        tokens.retain(|(_, token)| matches!(token.kind, Kind::Quoted | Kind::Reference(_)));
        tokens.sort_by_key(|(_, token)| token.weight == 0.0);
        for (index, token) in tokens {
            let may_be_optional = self.tool.read_only && token.kind == Kind::Quoted;
            let mut open = self.open();
            open.retain(|(_, p)| match p.style() {
                Some(Style::Place | Style::Prose) => p.required || may_be_optional,
                style => p.required && style.is_some(),
            });
            let Some(&(slot, _)) = open.iter().min_by_key(|(_, p)| !p.required) else { return };
            if self.tool.is_imported() && open.iter().filter(|(_, p)| p.required).count() > 1 {
                return;
            }
            let value = match &token.kind {
                Kind::Reference(result) => result.clone(),
                _ => Argument::Given(token.text.clone().into()),
            };
            self.assign(slot, value, index..index + 1, Role::Value);
        }
    }

    pub(super) fn text(&self, source: Range<usize>, style: Style) -> Argument {
        Argument::Given(match &self.clause.tokens[source.clone()] {
            // "user two" has the id "2", but "user 007" keeps its zeros.
            [Token { kind: Kind::Number(number), text, .. }]
                if style == Style::Id && text.contains(char::is_alphabetic) =>
            {
                number.to_string().into()
            }
            _ => self.clause.part(source).text().into(),
        })
    }

    /// Where a text that starts at `start` ends. `is_sure` says that a label promised one.
    pub(super) fn text_end(&self, start: usize, style: Style, is_sure: bool) -> Option<usize> {
        let token = self.free(start)?;
        let is_unknown = token.weight > 0.0 && !self.tool.knows(token);
        match (style, &token.kind) {
            (_, Kind::Quoted) => Some(start + 1),
            (_, Kind::Mark | Kind::Reference(_)) => None,
            (Style::Prose, _) => self.prose_end(start).filter(|_| is_sure),
            (Style::Name | Style::Place, Kind::Number(_)) => is_sure.then(|| self.chunk_end(start)),
            (Style::Name | Style::Place, _) => self.name_end(start, style, is_sure),
            (Style::Id, Kind::Number(_)) => Some(self.chunk_end(start)),
            (Style::Id, Kind::Code) => {
                (Style::of(&token.text) != Some(Style::Email)).then_some(start + 1)
            }
            (Style::Id, _) => (is_unknown && (is_sure || self.tool.read_only)).then_some(start + 1),
            _ => (Style::of(&token.text) == Some(style)
                || is_sure && is_unknown && token.kind == Kind::Code)
                .then_some(start + 1),
        }
    }

    /// The end of what is written without a space, such as `555-0100` or `12b`.
    fn chunk_end(&self, start: usize) -> usize {
        let tokens = self.clause.tokens;
        let continues = |&index: &usize| {
            let between =
                &self.clause.message[tokens[index - 1].span.end..tokens[index].span.start];
            self.free(index).is_some_and(|token| token.kind != Kind::Mark)
                && matches!(between, "" | "-")
        };
        start + 1 + (start + 1..tokens.len()).take_while(continues).count()
    }

    pub(super) fn name_end(&self, start: usize, style: Style, is_sure: bool) -> Option<usize> {
        let first = self.free(start)?;
        let is_proper = first.is_capitalised() && (start > 0 || first.weight > 0.0);
        let belongs = |index: usize| {
            self.free(index).is_some_and(|token| {
                let is_plain = token.is_wordlike()
                    && token.weight > 0.0
                    && token.implied.is_none()
                    && !token.is_negation()
                    && !token.is(Words("then because since"))
                    && (style != Style::Place || !token.is(PAST_WORDS))
                    && !self.tool.knows(token);
                // A description may give a value as an example, so its words can be values.
                let is_announced = index > start
                    || style == Style::Place && self.clause.follows(start, PLACE_PREPOSITIONS);
                let fits = if is_proper && token.is_capitalised() {
                    is_announced && !self.tool.has_label(token) && !token.is_in(&self.tool.named)
                        || is_sure && index == start
                        || is_plain
                } else {
                    is_plain && (is_sure || !is_proper)
                };
                fits && Style::of(&token.text).is_none_or(|style| style == Style::Base64)
            })
        };
        let mut end = start;
        while belongs(end) {
            end += 1;
            let is_initial = is_proper && self.clause.tokens[end - 1].text.len() <= 2;
            let bridges = is_proper && self.clause.has(end, PARTICLES)
                || is_initial && self.clause.has(end, Words("."))
                || style == Style::Place && self.clause.has(end, Words(","));
            if bridges
                && belongs(end + 1)
                && self.clause.tokens[end + 1].is_capitalised() == is_proper
            {
                end += 1;
            }
        }
        (end > start).then_some(end)
    }

    /// A labelled text runs to the end, or to the next label that is joined on.
    fn prose_end(&self, start: usize) -> Option<usize> {
        let stops = |index: usize| {
            self.free(index).is_none()
                || self.clause.has(index, Words(", and with"))
                    && self.free(index + 1).is_some_and(|next| {
                        self.open()
                            .iter()
                            .any(|(_, p)| p.style() != Some(Style::Prose) && next.is_in(&p.labels))
                    })
        };
        (start..).find(|&index| stops(index)).filter(|&end| end > start)
    }
}
