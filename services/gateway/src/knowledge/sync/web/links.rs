//! A page's links, and what it asks of robots.

use std::cell::RefCell;

use html5ever::{
    tendril::StrTendril,
    tokenizer::{
        BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, states::RawKind,
    },
};
use indexmap::IndexSet;
use url::Url;

use crate::knowledge::sync::feed::File;

const MOST_LINKS: usize = 20_000;

pub(super) struct Found {
    /// Each once, without its fragment.
    pub(super) links: Vec<Url>,
    pub(super) may_index: bool,
}

#[derive(Default)]
struct Tags {
    base: Option<String>,
    targets: IndexSet<String>,
    robots: String,
}

struct Sink(RefCell<Tags>);

pub(super) fn of(file: &File, url: &Url) -> Found {
    let tokenizer = Tokenizer::new(Sink(RefCell::default()), Default::default());
    if file.name.ends_with(".html") {
        let input = BufferQueue::default();
        input.push_back(StrTendril::from_slice(&String::from_utf8_lossy(&file.content)));
        let _ = tokenizer.feed(&input);
    }
    let Tags { base, targets, robots } = tokenizer.sink.0.take();
    let base = base.and_then(|base| url.join(&base).ok()).unwrap_or_else(|| url.clone());
    let links =
        targets.iter().filter(|_| allows(&robots, "nofollow")).filter_map(|it| base.join(it).ok());
    Found { links: links.collect(), may_index: allows(&robots, "noindex") }
}

/// Whether a list such as `noindex, follow` lacks the rule.
pub(super) fn allows(rules: &str, rule: &str) -> bool {
    !rules
        .split([',', ' '])
        .any(|it| it.eq_ignore_ascii_case(rule) || it.eq_ignore_ascii_case("none"))
}

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let Token::TagToken(Tag { kind: TagKind::StartTag, name, attrs, .. }) = token else {
            return TokenSinkResult::Continue;
        };
        let value =
            |wanted: &str| attrs.iter().find(|it| &*it.name.local == wanted).map(|it| &*it.value);
        let mut tags = self.0.borrow_mut();
        match &*name {
            "script" => return TokenSinkResult::RawData(RawKind::ScriptData),
            "style" | "textarea" => return TokenSinkResult::RawData(RawKind::Rawtext),
            "base" if tags.base.is_none() => tags.base = value("href").map(str::to_owned),
            "meta" if value("name").is_some_and(|it| it.eq_ignore_ascii_case("robots")) => {
                tags.robots.extend([value("content").unwrap_or_default(), ","]);
            }
            "a" | "area"
                if tags.targets.len() < MOST_LINKS
                    && allows(value("rel").unwrap_or_default(), "nofollow") =>
            {
                let target = value("href").and_then(|it| it.split('#').next());
                tags.targets.extend(target.filter(|it| !it.is_empty()).map(str::to_owned));
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(html: &str) -> (Vec<String>, bool) {
        let file = File { name: "a.html".into(), content: html.into(), ..File::default() };
        let found = of(&file, &"http://a.test/docs/a".parse().unwrap());
        (found.links.iter().map(|it| it.path().to_owned()).collect(), found.may_index)
    }

    #[test]
    fn only_links_that_a_robot_may_follow_are_found() {
        let page = "<A HREF=b#x>b</A><a href='b'></a><script>'<a href=no>'</script><!-- <a href=no> -->\
                    <a rel=nofollow href=no></a><a href=#top></a><a href=\"/c&amp;d\">";
        assert_eq!(found(page), (vec!["/docs/b".into(), "/c&d".into()], true));
        assert_eq!(
            found("<base href=/e/><meta name=ROBOTS content=NOINDEX><a href=f>"),
            (vec!["/e/f".into()], false)
        );
        assert_eq!(found("<meta name=robots content='index,nofollow'><a href=f>"), (vec![], true));
    }
}
