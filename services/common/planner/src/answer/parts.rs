//! Which stretches of an answer are Markdown, for whoever shows it.

/// A stretch of an answer. Joined, the stretches are the answer again.
#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    /// The planner's own words and what tools returned, which are plain text.
    Own(&'a str),
    /// A quotation from Markdown.
    Markdown(&'a str),
    /// A quotation in which every character stands for itself.
    Text(&'a str),
}

/// `sources` has the `title` and the `format` of each passage that the answer cites.
pub fn parts<'a, 'b>(
    answer: &'a str,
    sources: impl IntoIterator<Item = (&'b str, Option<&'b str>)>,
) -> Vec<Part<'a>> {
    let (mut parts, mut rest) = (Vec::new(), answer);
    for (number, (title, format)) in (1..).zip(sources) {
        // A quotation is a paragraph whose last line is its citation.
        let Some(end) = rest.find(&format!("\n[{number}] {title}")) else { break };
        let start = rest[..end].rfind("\n\n").map_or(0, |gap| gap + 2);
        let quoted = if format == Some("text") { Part::Text } else { Part::Markdown };
        parts.extend([Part::Own(&rest[..start]), quoted(&rest[start..end])]);
        rest = &rest[end..];
    }
    parts.push(Part::Own(rest));
    parts
}
