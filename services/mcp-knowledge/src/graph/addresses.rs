//! Reducing links and document ids to a form in which they can be compared.

use percent_encoding::percent_decode_str;
use toolyard_tools::documents;
use unicode_normalization::UnicodeNormalization;

const MAX_LINK_BYTES: usize = 2048;
/// Sites and wikis link to a page with any of these or with none.
const PAGE_EXTENSIONS: [&str; 6] = [".md", ".markdown", ".mdx", ".html", ".htm", ".txt"];
const FOLDER_PAGES: [&str; 2] = ["/readme", "/index"];

/// `root` is the folder in `from_id` that a link such as `/guide.md` starts from.
pub(crate) fn address_within(root: &str, from_id: &str, target: &str) -> Option<String> {
    match target.starts_with('/') {
        true => address_of_link(from_id, &format!("/{root}{target}")),
        false => address_of_link(from_id, target),
    }
}

/// Where a link in the document `from_id` leads; `None` if it stays within the document.
fn address_of_link(from_id: &str, target: &str) -> Option<String> {
    let path = target.split(['#', '?']).next().filter(|path| path.len() <= MAX_LINK_BYTES)?;
    let path = percent_decode_str(path).decode_utf8_lossy();
    if path.is_empty() || path.starts_with("mailto:") || path.contains(char::is_control) {
        return None;
    }
    Some(match (path.strip_prefix(documents::URI), from_id.rsplit_once('/')) {
        (Some(id), _) => normal(id),
        (None, Some((folder, _))) if !path.starts_with('/') && !path.contains("://") => {
            normal(&format!("{folder}/{path}"))
        }
        (None, _) => normal(&path),
    })
}

pub(super) fn of_document(id: &str) -> Vec<String> {
    let address = normal(id);
    let folder = FOLDER_PAGES.iter().find_map(|page| address.strip_suffix(page)).map(str::to_owned);
    folder.into_iter().chain([address]).collect()
}

fn normal(path: &str) -> String {
    let path = path.nfc().collect::<String>().to_lowercase();
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let path = segments.join("/");
    PAGE_EXTENSIONS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(&path).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_reach_the_documents_that_they_mean() {
        for (target, id) in [
            ("b.md#ports", "team/ops/b.md"),
            ("./b", "team/ops/b.md"),
            ("../hr/Time%20off.html", "team/hr/Time off.md"),
            ("caf\u{e9}.md", "team/ops/cafe\u{301}.md"),
            ("../hr/", "team/hr/README.md"),
            ("/team/plan.pdf", "team/plan.pdf"),
            ("toolyard://documents/x%2Fy", "x/y"),
            ("https://example.com/page?from=a", "https://example.com/page"),
        ] {
            let address = address_of_link("team/ops/a.md", target).unwrap();
            assert!(of_document(id).contains(&address), "{target} led to {address}");
        }
    }

    #[test]
    fn links_do_not_reach_a_namesake_elsewhere() {
        assert_eq!(address_of_link("one/a.md", "b.md").unwrap(), "one/b");
        assert_eq!(address_of_link("a.md", "../b.md").unwrap(), "../b");
        assert_eq!(address_of_link("a.md", "#b"), None);
    }
}
