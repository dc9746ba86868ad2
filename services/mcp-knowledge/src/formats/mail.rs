//! One mail: who wrote to whom and when, and what it says.

use mail_parser::{Addr, Address, Message, MessageParser, MimeHeaders, PartType};

use super::draft::{Draft, Span};
use super::{Parsed, Result, Unreadable, html, text};

const MAX_ATTACHMENTS_NAMED: usize = 20;

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // With a lone CR at each line's end, the whole mail would be its first header.
    let has_lone_returns = !bytes.trim_ascii_end().contains(&b'\n');
    let line_end = |&byte: &u8| if has_lone_returns && byte == b'\r' { b'\n' } else { byte };
    let bytes: Vec<_> = bytes.iter().map(line_end).collect();
    let mail = MessageParser::default().parse(&bytes);
    let mail = mail.filter(|it| it.from().is_some() || it.subject().is_some());
    let mail = mail.ok_or_else(|| Unreadable::corrupt("the mail has no sender and no subject"))?;
    if mail.is_content_type("multipart", "encrypted") {
        return Err(Unreadable::Encrypted);
    }
    let mut draft = Draft::default();
    draft.heading(1, Span::words(mail.subject().unwrap_or_default()))?;
    draft.paragraph(envelope(&mail))?;
    for part in mail.text_bodies() {
        let body = match &part.body {
            PartType::Html(page) => html::parse(page.as_bytes())?.text,
            PartType::Text(body) => text::normalize(body.to_string()),
            _ => continue,
        };
        draft.paragraph(Span::verbatim(&text::without_base64(body.trim())))?;
    }
    let parsed = draft.finish()?;
    let is_garbled = parsed.text.contains(char::REPLACEMENT_CHARACTER)
        || is_utf8_read_as_latin(&parsed.text)
        || mail.text_bodies().any(|part| part.is_encoding_problem);
    let garbled = "Some text may be garbled, as it is not in the encoding that the mail declares.";
    let warnings = is_garbled.then(|| garbled.to_owned()).into_iter().chain(left_out(&mail));
    Ok(Parsed { warnings: warnings.collect(), ..parsed })
}

/// As when `é` reads `Ã©`. Other short runs, such as `ß“`, pass for UTF-8 by chance.
fn is_utf8_read_as_latin(text: &str) -> bool {
    let is_telling = |run: &&str| run.starts_with(['Â', 'Ã', 'â']) || run.chars().count() > 3;
    text.split(|c: char| c.is_ascii()).filter(is_telling).any(|run| {
        let (bytes, _, is_other_script) = encoding_rs::WINDOWS_1252.encode(run);
        !is_other_script && str::from_utf8(&bytes).is_ok()
    })
}

fn envelope(mail: &Message) -> Span {
    let person = |it: &Addr| match (it.name(), it.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    };
    let people = |all: &Address| all.iter().map(person).collect::<Vec<_>>().join(", ");
    let fields = [
        ("From", mail.from().map(people)),
        ("To", mail.to().map(people)),
        ("Cc", mail.cc().map(people)),
        ("Date", mail.date().map(|date| date.to_rfc3339())),
    ];
    let mut lines = Span::default();
    for (name, value) in fields {
        lines.join("\n", value.map(|it| Span::words(&format!("{name}: {it}"))).unwrap_or_default());
    }
    lines
}

fn left_out(mail: &Message) -> Option<String> {
    let named = mail.attachments().take(MAX_ATTACHMENTS_NAMED);
    let names =
        named.map(|part| format!("{:.100}", part.attachment_name().unwrap_or("one with no name")));
    let names = Span::words(&names.collect::<Vec<_>>().join(", ")).text;
    (!names.is_empty()).then(|| format!("Attachments were left out: {names}."))
}
