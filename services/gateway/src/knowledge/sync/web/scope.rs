//! Which addresses belong to a site, and the path that each page is stored under.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::knowledge::sync::feed::LONGEST_PATH;

/// The folder that the source's URL names, or that its file is in.
pub(super) struct Scope(pub(super) Url);

impl Scope {
    pub(super) fn of(start: &Url) -> Self {
        let mut folder = start.clone();
        let (parent, last) = start.path().rsplit_once('/').unwrap_or_default();
        // The dot in `/docs/v1.2` starts no extension.
        let is_file =
            last.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let path = if is_file || last.is_empty() { parent } else { start.path() };
        folder.set_path(&format!("{path}/"));
        folder.set_query(None);
        Self(folder)
    }

    /// From the site's root, so that links between pages lead to their documents. `None` for an
    /// address outside the scope, or one that is clearly no document's.
    pub(super) fn path_of(&self, url: &Url) -> Option<String> {
        let is_within = url.origin() == self.0.origin()
            && format!("{}/", url.path()).starts_with(self.0.path());
        if !is_within
            || !url.username().is_empty()
            || url.password().is_some()
            || is_media(url.path())
        {
            return None;
        }
        let mut path =
            percent_decode_str(url.path()).decode_utf8_lossy().trim_start_matches('/').to_owned();
        if path.split(['/', '\\']).any(|name| name == "..") {
            return None;
        }
        if path.is_empty() || path.ends_with('/') {
            path += "index.html";
        }
        path.extend(url.query().into_iter().flat_map(|query| ["?", query]));
        (path.len() <= LONGEST_PATH && !path.contains(char::is_control)).then_some(path)
    }
}

fn is_media(path: &str) -> bool {
    mime_guess::from_path(path).first().is_some_and(|kind| {
        ["image", "audio", "video", "font"].contains(&kind.type_().as_str())
            || ["css", "javascript", "zip", "gzip", "x-tar"].contains(&kind.subtype().as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_the_folder_of_its_address() {
        for start in
            ["http://a.test/docs", "http://a.test/docs/", "http://a.test/docs/start.html?x"]
        {
            let start = Url::parse(start).unwrap();
            let path = |link| Scope::of(&start).path_of(&start.join(link).unwrap());
            assert_eq!(path("/docs/").unwrap(), "docs/index.html");
            assert_eq!(path("/docs/caf%C3%A9?p=2").unwrap(), "docs/café?p=2");
            for outside in
                ["/", "/docs-old/a", "/docs/../a", "/docs/..%2Fa", "//b.test/docs/", "/docs/a.png"]
            {
                assert_eq!(path(outside), None, "{outside}");
            }
        }
    }
}
