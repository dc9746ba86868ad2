//! Texts that nothing in the message marks as values.

use std::ops::Range;

use super::{Binding, Role, texts::PLACE_PREPOSITIONS};
use crate::{
    catalogue::parameter::Style,
    language::{
        english::{self, ARTICLES, FUNCTION_WORDS, PRONOUNS, QUESTION_WORDS, RESULT_WORDS, Words},
        token::{Kind, Token},
    },
};

/// Words that lead up to a text without being part of it.
const OPENERS: Words = Words(
    ", : ' s about anything as calculate can change convert could do does express find following \
     for from get give how i i'd in into is it just kindly like look make me need now of on please \
     print put return run say show some something spell take tell that this to transform turn up \
     us version want what whats will with would write you",
);
const CLOSERS: Words = Words(
    ", . ? ' s all and as for from in into is it look me please say says spelled thanks to using \
     with written",
);
const PREPOSITIONS: Words = Words("as from in into to using with");

impl Binding<'_> {
    /// Gives the words that nothing else explains to the texts that are still open.
    pub(super) fn remaining_texts(&mut self) {
        let mut open = self.open();
        let is_imported = self.tool.is_imported();
        if is_imported {
            open.retain(|(_, parameter)| parameter.required);
            open.truncate(if open.len() == 1 { 1 } else { 0 });
        }
        open.sort_by_key(|(_, p)| (p.style() == Some(Style::Prose), !p.required));
        for (slot, parameter) in open {
            let Some(style) = parameter.style() else { continue };
            let found = match style {
                Style::Place if parameter.required || self.tool.read_only => self.place(),
                _ if !parameter.required => None,
                Style::Id => self.bare_id(),
                Style::Name => self.bare_name(),
                Style::Prose => self.dictated_prose().or_else(|| self.bare_prose()),
                Style::Base64 => self.bare_prose(),
                _ => None,
            };
            if let Some((source, role)) = found {
                let is_literal =
                    matches!(&self.clause.tokens[source.clone()], [t] if t.is_literal());
                if is_imported && (!is_literal || self.identifies_another(source.start, parameter))
                {
                    continue;
                }
                self.assign(slot, self.text(source.clone(), style), source, role);
            }
        }
    }

    fn place(&self) -> Option<(Range<usize>, Role)> {
        let candidates = (0..self.clause.tokens.len()).filter_map(|start| {
            let end = self.name_end(start, Style::Place, false)?;
            let is_proper = start > 0 && self.clause.tokens[start].is_capitalised();
            let is_pointed_at = self.clause.follows(start, PLACE_PREPOSITIONS);
            // "lisbon weather", "weather lisbon": a terse request with nothing else in it.
            let is_terse = self.clause.tokens.iter().enumerate().all(|(index, token)| {
                (start..end).contains(&index) || !token.is(FUNCTION_WORDS) || token.word == "please"
            });
            let role = if is_proper { Role::Value } else { Role::Guess };
            (is_proper || is_pointed_at || is_terse)
                .then_some(((!is_proper, !is_pointed_at), (start..end, role)))
        });
        candidates.min_by_key(|(doubts, _)| *doubts).map(|(_, found)| found)
    }

    fn bare_id(&self) -> Option<(Range<usize>, Role)> {
        let mut unknown = self.free_tokens();
        unknown.retain(|(_, token)| token.weight > 0.0 && !self.tool.knows(token));
        if let Some(&(index, _)) = unknown
            .iter()
            .find(|(_, t)| t.kind == Kind::Code && Style::of(&t.text) != Some(Style::Email))
        {
            return Some((index..index + 1, Role::Value));
        }
        let &[(index, token)] = &unknown[..] else { return None };
        // "delete document wifi"
        let follows_noun = self.clause.tokens[..index].last().is_some_and(|noun| {
            noun.is_in(&self.tool.named)
                && !noun.is_in(&self.tool.actions)
                && !english::is_plural(&noun.word)
        });
        if follows_noun && token.kind == Kind::Word && token.implied.is_none() {
            return Some((index..index + 1, Role::Guess));
        }
        // "open the handbook document"
        let noun = self.clause.tokens.get(index + 1)?;
        let is_its_name = noun.is_in(&self.tool.named) && !english::is_plural(&noun.word);
        let is_asked_for = self.clause.tokens[..index].iter().any(|token| token.means("get"));
        (self.tool.read_only && token.kind == Kind::Word && is_its_name && is_asked_for)
            .then_some((index..index + 1, Role::Guess))
    }

    fn bare_name(&self) -> Option<(Range<usize>, Role)> {
        let candidates = (0..self.clause.tokens.len()).filter_map(|start| {
            let end = self.name_end(start, Style::Name, false)?;
            let before = self.clause.tokens[..start].iter().rfind(|token| token.kind != Kind::Mark);
            let is_plain = start > 0 && self.clause.tokens[start].is_capitalised()
                || before.is_some_and(|noun| {
                    noun.is_in(&self.tool.named) && !noun.is_in(&self.tool.actions)
                });
            Some((start..end, if is_plain { Role::Value } else { Role::Guess }))
        });
        candidates.min_by_key(|(source, role)| {
            (*role == Role::Guess, !self.clause.tokens[source.start].is_capitalised())
        })
    }

    /// All that follows an order to work on a text, small words too: "reverse I am here".
    fn dictated_prose(&self) -> Option<(Range<usize>, Role)> {
        let (clause, tool) = (self.clause, self.tool);
        let tokens = clause.tokens;
        let searches = ["get", "list", "search"].iter().any(|verb| tool.actions.contains(*verb));
        let is_own = |index: usize| {
            tokens
                .get(index)
                .is_some_and(|token| self.roles[index] == Role::Choice || token.is_in(&tool.named))
        };
        let order = (0..tokens.len()).find(|&i| is_own(i) || tokens[i].is_in(&tool.actions))?;
        let preamble = clause.part(0..order);
        if !tool.read_only
            || searches
            || tool.returns_passages
            || preamble.weight() > 0.0
            || preamble.asks_for_advice()
            || preamble.tokens.iter().any(|token| token.is(QUESTION_WORDS) || token.is(ARTICLES))
        {
            return None;
        }

        let announces = |index: usize| is_own(index) || clause.has(index, Words("following"));
        let leads = |index: usize| {
            let links =
                clause.has(index, Words("the these this")) || clause.has(index, PREPOSITIONS);
            announces(index)
                || links && announces(index + 1)
                || clause.has(index, Words(", : of"))
                || clause.has(index, Words("in")) && tokens[index - 1].means("text")
        };
        let start = (order + 1..tokens.len()).find(|&index| !leads(index))?;
        let mut end = (start..).find(|&index| self.free(index).is_none())?;
        while end > start {
            let last = &tokens[end - 1];
            let is_courtesy = last.is(Words(", ; . ? please pls thanks"));
            let points_on = end < tokens.len()
                && (last.is(PREPOSITIONS) || last.word == "all")
                && (is_own(end) || tokens[end].word == "all");
            if last.word == "me" && clause.follows(end - 1, Words("for")) && end - 1 > start {
                end -= 2;
            } else if is_courtesy || points_on || is_own(end - 1) && !last.means("text") {
                end -= 1;
            } else {
                break;
            }
        }
        // "reverse that again" dictates nothing.
        let text = clause.part(start..end);
        let refers = text.weight() == 0.0
            && text.tokens.iter().any(|token| token.is(PRONOUNS) || token.is(RESULT_WORDS));
        (start < end && !refers).then_some((start..end, Role::Guess))
    }

    /// The weightiest run of free words, without the request that is wrapped around it.
    fn bare_prose(&self) -> Option<(Range<usize>, Role)> {
        let tokens = self.clause.tokens;
        let mut runs = Vec::new();
        let mut position = 0;
        for roles in self.roles.chunk_by(|a, b| (*a == Role::Free) == (*b == Role::Free)) {
            let mut run = position..position + roles.len();
            position = run.end;
            let opens = |index: usize| {
                tokens.get(index).is_some_and(|t| t.is(OPENERS) || self.tool.knows(t))
            };
            while !run.is_empty()
                && (opens(run.start)
                    || tokens[run.start].is(ARTICLES) && (run.len() == 1 || opens(run.start + 1))
                    || run.start == 0 && self.clause.has(0, Words("hey hi ok")) && opens(1))
            {
                run.start += 1;
            }
            let closes = |token: &Token| token.is(CLOSERS) || token.is_in(&self.tool.named);
            while !run.is_empty() && closes(&tokens[run.end - 1]) {
                run.end -= 1;
            }
            // In "the upper limit" a word of the tool's is only an adjective.
            let is_noun_phrase = run.start > 1
                && self.roles[run.start - 1] == Role::Choice
                && self.clause.follows(run.start - 1, ARTICLES);
            if roles[0] == Role::Free && !run.is_empty() && !is_noun_phrase {
                runs.push(run);
            }
        }
        let size =
            |run: &Range<usize>| self.clause.part(run.clone()).weight() + 0.01 * run.end as f32;
        let run = runs.into_iter().max_by(|a, b| size(a).total_cmp(&size(b)))?;
        (!self.clause.asks_for_advice()).then_some((run, Role::Guess))
    }
}
