//! The scores of a run, and its misses.

use std::io;

use serde::Serialize;

use super::trial::{Chatted, PASSAGES, Searched, Stance, Trial};
use crate::output::{say, table};

const EXCERPT_CHARS: usize = 160;

#[derive(Serialize)]
pub(super) struct Report {
    search: SearchScores,
    #[serde(skip_serializing_if = "Option::is_none")]
    chat: Option<ChatScores>,
    misses: Vec<Miss>,
}

#[derive(Serialize)]
struct SearchScores {
    first: Share,
    first_five: Share,
    follow_ups_first: Share,
    follow_ups_first_five: Share,
    reranked: Share,
}

#[derive(Serialize)]
struct ChatScores {
    answer_shown: Share,
    /// In characters.
    median_length: usize,
    sent_to_another_tool: Share,
    unanswerable_declined_or_weak: Share,
    unmarked_right: Share,
}

#[derive(Serialize)]
struct Share {
    count: usize,
    of: usize,
}

#[derive(Serialize)]
struct Miss {
    line: usize,
    question: String,
    after: Option<String>,
    kind: Option<String>,
    expected: Vec<String>,
    /// What went wrong with the search, if anything did.
    search: Option<String>,
    chat: Option<String>,
}

impl Report {
    pub(super) fn of(trials: &[Trial]) -> Self {
        let searches = |are_follow_ups: bool| {
            let trials =
                trials.iter().filter(move |it| it.question.after.is_some() == are_follow_ups);
            trials.filter_map(|trial| trial.search.as_ref())
        };
        let within = |are_follow_ups, depth| {
            Share::of(searches(are_follow_ups), |it| it.rank.is_some_and(|rank| rank <= depth))
        };
        let search = SearchScores {
            first: within(false, 1),
            first_five: within(false, PASSAGES),
            follow_ups_first: within(true, 1),
            follow_ups_first_five: within(true, PASSAGES),
            reranked: Share::of(searches(false).chain(searches(true)), |it| it.is_reranked),
        };
        let misses = trials.iter().filter_map(Miss::of).collect();
        Self { search, chat: ChatScores::of(trials), misses }
    }

    pub(super) fn print(&self) -> io::Result<()> {
        self.misses.iter().try_for_each(Miss::print)?;
        let SearchScores { first, first_five, follow_ups_first, follow_ups_first_five, reranked } =
            &self.search;
        let mut rows = vec![
            first.row("Search: the answer is in the first passage"),
            first_five.row("Search: in the first five"),
            follow_ups_first.row("Search, follow-ups: in the first passage"),
            follow_ups_first_five.row("Search, follow-ups: in the first five"),
            reranked.row("Search: reranked"),
        ];
        if let Some(chat) = &self.chat {
            let length = ["Chat: median characters", &chat.median_length.to_string(), ""];
            rows.extend([
                chat.answer_shown.row("Chat: shows the answer"),
                Some(length.map(str::to_owned).into()),
                chat.sent_to_another_tool.row("Chat: sent to another tool than document search"),
                chat.unanswerable_declined_or_weak.row("Chat: unanswerable, and declined or weak"),
                chat.unmarked_right.row("Chat: neither declined nor weak, and right"),
            ]);
        }
        table(&rows.into_iter().flatten().collect::<Vec<_>>())
    }
}

impl ChatScores {
    fn of(trials: &[Trial]) -> Option<Self> {
        let all = || trials.iter().filter_map(|trial| trial.chat.as_ref());
        let those = |are_answerable: bool| {
            let trials =
                trials.iter().filter(move |it| it.question.answers.is_empty() != are_answerable);
            trials.filter_map(|trial| trial.chat.as_ref())
        };
        let mut lengths: Vec<_> = all().map(|chat| chat.response.chars().count()).collect();
        lengths.sort_unstable();
        let is_sure = |chat: &&Chatted| chat.stance == Stance::Sure;
        Some(Self {
            median_length: *lengths.get(lengths.len() / 2)?,
            answer_shown: Share::of(those(true), |chat| chat.shows_answer),
            sent_to_another_tool: Share::of(all(), |chat| !chat.other_tools.is_empty()),
            unanswerable_declined_or_weak: Share::of(those(false), |chat| !is_sure(chat)),
            unmarked_right: Share::of(all().filter(is_sure), |chat| chat.shows_answer),
        })
    }
}

impl Share {
    fn of<T>(items: impl Iterator<Item = T>, counts: impl Fn(&T) -> bool) -> Self {
        let counted: Vec<bool> = items.map(|item| counts(&item)).collect();
        Self { count: counted.iter().filter(|it| **it).count(), of: counted.len() }
    }

    fn row(&self, label: &str) -> Option<Vec<String>> {
        let Self { count, of } = *self;
        let share = format!("{:.2}", count as f64 / of as f64);
        (of > 0).then(|| vec![label.to_owned(), share, format!("{count} of {of}")])
    }
}

impl Miss {
    fn of(Trial { question, search, chat }: &Trial) -> Option<Self> {
        let is_answerable = !question.answers.is_empty();
        let search = search.as_ref().and_then(search_fault);
        let chat = chat.as_ref().and_then(|chat| chat_fault(chat, is_answerable));
        let expected = question.answers.iter().map(|answer| match &answer.path {
            Some(path) => format!("\"{}\" in {path}", answer.phrase),
            None => format!("\"{}\"", answer.phrase),
        });
        (search.is_some() || chat.is_some()).then(|| Self {
            line: question.line,
            question: question.question.clone(),
            after: question.after.clone(),
            kind: question.kind.clone(),
            expected: expected.collect(),
            search,
            chat,
        })
    }

    fn print(&self) -> io::Result<()> {
        let kind = self.kind.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        say(format!("line {}{kind}: {}", self.line, self.question))?;
        let details = (self.after.iter().map(|text| ("after", text)))
            .chain(self.expected.iter().map(|text| ("expected", text)))
            .chain(self.search.iter().map(|text| ("search", text)))
            .chain(self.chat.iter().map(|text| ("chat", text)));
        for (label, text) in details {
            say(format!("  {label:<10}{text}"))?;
        }
        say("")
    }
}

fn search_fault(Searched { rank, first, .. }: &Searched) -> Option<String> {
    Some(match (rank, first) {
        (Some(1), _) => return None,
        (_, None) => "found no passage".to_owned(),
        (Some(rank), Some(first)) => format!("in passage {rank}; the first was {first}"),
        (None, Some(first)) => format!("not in the first five; the first was {first}"),
    })
}

fn chat_fault(chat: &Chatted, is_answerable: bool) -> Option<String> {
    let fault = match chat.stance {
        _ if !chat.other_tools.is_empty() => format!("called {}", chat.other_tools.join(", ")),
        _ if chat.shows_answer => return None,
        Stance::Weak | Stance::Declined if !is_answerable => return None,
        Stance::Declined => "declined".to_owned(),
        _ if is_answerable => "does not show the answer".to_owned(),
        _ => "answered, though the documents do not".to_owned(),
    };
    let words = chat.response.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(format!("{fault}: {words:.EXCERPT_CHARS$}"))
}
