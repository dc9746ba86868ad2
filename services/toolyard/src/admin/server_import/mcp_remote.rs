//! `mcp-remote` only lets a stdio client reach a URL, which the gateway can do by itself.

use std::collections::BTreeMap;

use super::entry::program_name;

/// The words that may come before it.
const LAUNCHERS: [&str; 10] =
    ["npx", "bunx", "pnpx", "pnpm", "yarn", "dlx", "npm", "exec", "cmd", "c"];

/// The URL and the headers. With a flag that would be lost, the command stays a program.
pub(super) fn unwrap(words: &[String]) -> Option<(&str, BTreeMap<String, String>)> {
    let is_it = |word: &str| program_name(word).split('@').next() == Some("mcp-remote");
    let is_launcher = |word: &str| word.starts_with('-') || LAUNCHERS.contains(&program_name(word));
    let start = words.iter().rposition(|word| is_it(word))?;
    if !words[..start].iter().all(|word| is_launcher(word) || is_it(word)) {
        return None;
    }
    let (mut rest, mut url, mut headers) = (words[start + 1..].iter(), None, BTreeMap::new());
    while let Some(word) = rest.next() {
        match word.as_str() {
            "--header" => {
                let (name, value) = rest.next()?.split_once(':')?;
                headers.insert(name.trim().to_owned(), value.trim().to_owned());
            }
            "--transport" | "--host" | "--auth-timeout" => _ = rest.next(),
            "--allow-http" | "--debug" | "--silent" => {}
            // Where it waits for OAuth's answer.
            port if url.is_some() && port.parse::<u16>().is_ok() => {}
            word if url.is_none() && !word.starts_with('-') => url = Some(word),
            _ => return None,
        }
    }
    Some((url?, headers))
}
