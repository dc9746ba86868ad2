//! Keys that a user has written into the query of a URL.

use url::{Url, form_urlencoded};

/// Stands for a key wherever a URL is shown or stored.
pub(crate) const HIDDEN: &str = "[hidden]";
/// The names of keys end in one of these.
const ENDINGS: [&str; 13] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "pwd",
    "pass",
    "auth",
    "sig",
    "signature",
    "credential",
    "code",
    "appid",
];
/// Under any name, so long a word of letters and digits is taken for a key.
const SHORTEST_UNNAMED: usize = 20;

/// The URL with each key replaced by [`HIDDEN`].
pub(crate) fn hide(url: &Url) -> Url {
    let pieces = pieces(url).map(|piece| match piece.split_once('=') {
        Some((name, _)) if is_key(piece) => format!("{name}={HIDDEN}"),
        _ => piece.to_owned(),
    });
    let mut hidden = url.clone();
    hidden.set_query(url.query().map(|_| pieces.collect::<Vec<_>>().join("&")).as_deref());
    hidden
}

pub(crate) fn has_hidden(url: &Url) -> bool {
    url.query_pairs().any(|(_, value)| value == HIDDEN)
}

/// Each `name=value` that is a key, as it is written.
pub(super) fn keys(url: &Url) -> impl Iterator<Item = &str> {
    pieces(url).filter(|piece| is_key(piece))
}

/// Puts each key in the place of the pair of its name, or else at the end.
pub(super) fn put(url: &mut Url, keys: &[String]) {
    if keys.is_empty() {
        return;
    }
    let mut left: Vec<&str> = keys.iter().map(String::as_str).collect();
    let mut query = Vec::new();
    for piece in pieces(url) {
        let own = left.iter().position(|key| decode(key).0 == decode(piece).0);
        query.push(own.map_or(piece, |at| left.remove(at)));
    }
    let query = [query, left].concat().join("&");
    url.set_query(Some(&query));
}

pub(super) fn decode(piece: &str) -> (String, String) {
    form_urlencoded::parse(piece.as_bytes()).into_owned().next().unwrap_or_default()
}

fn pieces(url: &Url) -> impl Iterator<Item = &str> {
    url.query().into_iter().flat_map(|query| query.split('&'))
}

/// Hiding every value would garble results, as `toolsets=issues` would hide the word in them.
fn is_key(piece: &str) -> bool {
    let (name, value) = decode(piece);
    let name = name.to_lowercase().replace(['_', '-'], "");
    let is_random = |word: &str| {
        word.len() >= SHORTEST_UNNAMED
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(|c: char| c.is_ascii_alphabetic())
    };
    let is_named = ENDINGS.iter().any(|ending| name.ends_with(ending));
    !value.is_empty() && (is_named || value.split([',', ' ', '.']).any(is_random))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_hidden_and_put_back_and_other_values_stay() {
        let url = "http://a.test/?api-version=2024-01-01&Api_Key=a%2Fb&u=0123456789abcdef01234&raw";
        let url = Url::parse(url).unwrap();
        let mut hidden = hide(&url);
        assert_eq!(hidden.query(), Some("api-version=2024-01-01&Api_Key=[hidden]&u=[hidden]&raw"));
        assert!(has_hidden(&hidden) && !has_hidden(&url));
        put(&mut hidden, &keys(&url).map(str::to_owned).collect::<Vec<_>>());
        assert_eq!(hidden, url);
    }
}
