//! Telling a page's content from what surrounds it, is hidden in it, or is struck out.

use htmd::node::Node;

use super::{is_in, is_one_of};

const TAGS: &[&str] = &[
    "head", "script", "style", "noscript", "template", "nav", "svg", "canvas", "iframe", "select",
    "dialog", "del", "s", "strike",
];
const ROLES: &[&str] = &["navigation", "banner", "contentinfo", "search", "menu", "menubar"];
/// Ids and classes, for pages that use neither those tags nor roles.
const NAMES: &[&str] = &[
    "nav",
    "navbar",
    "navigation",
    "navheader",
    "navfooter",
    "breadcrumb",
    "breadcrumbs",
    "headerlink",
    "skip-link",
    "cookie-banner",
];

pub(super) fn is_furniture(node: &Node) -> bool {
    let has = |attribute, words: &[&str]| {
        node.attr(attribute).is_some_and(|all| all.split(' ').any(|word| words.contains(&word)))
    };
    // What holds the page's main heading or its main content is not around it, whatever its name.
    let holds_content =
        || node.find(|inner| is_one_of(inner, &["h1", "main", "article"])).is_some();
    let is_outermost = || !is_in(node, &["main", "article", "section", "blockquote"]);
    // A section about navigation has that word as its id.
    let has_heading = || node.find(|inner| is_one_of(inner, &["h2", "h3", "h4"])).is_some();
    // The questions of a list that unfolds its answers are buttons.
    let labels_content = || {
        is_in(node, &["h1", "h2", "h3", "h4", "h5", "h6"])
            || (node.attr("aria-expanded").is_some() && !is_outermost())
            || node.find(|inner| inner.text().is_some_and(|text| text.contains('?'))).is_some()
    };

    // A tab or a fold is one click away.
    let surrounds = (is_hidden(node) && !has("role", &["tabpanel", "region"]))
        || has("role", ROLES)
        || has("class", NAMES)
        || (has("id", NAMES) && !has_heading())
        || (is_one_of(node, &["header", "footer", "aside"]) && is_outermost())
        || (is_one_of(node, &["button"]) && !labels_content());
    is_one_of(node, TAGS) || (surrounds && !is_one_of(node, &["html", "body"]) && !holds_content())
}

fn is_hidden(node: &Node) -> bool {
    let style = node.attr("style").map(|it| it.to_lowercase().replace(' ', "")).unwrap_or_default();
    node.attr("hidden").is_some_and(|how| how != "until-found")
        || ["display:none", "visibility:hidden"].iter().any(|rule| style.contains(rule))
}
