mod binary;
mod kinds;
mod marks;
mod markup;
mod pages;
mod tables;

use proptest::prelude::*;

use super::*;

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Parsed {
    Format::of(name).and_then(|format| format.parse(bytes.as_ref())).unwrap()
}

fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    Format::of(name).and_then(|format| format.parse(bytes.as_ref())).unwrap_err().to_string()
}

/// Each block as `[section/path] text`.
fn outline(parsed: &Parsed) -> Vec<String> {
    parsed.blocks.iter().map(|b| format!("[{}] {}", b.section.join("/"), b.text)).collect()
}

/// Each link's target, with the word at which it starts.
fn links(parsed: &Parsed) -> Vec<(&str, &str)> {
    let links = parsed.blocks.iter().flat_map(|b| b.links.iter().map(move |link| (link, &b.text)));
    links
        .map(|(link, text)| (&*link.target, text[link.offset..].split(' ').next().unwrap()))
        .collect()
}

const TEXT_FILES: [(&str, &str); 6] = [
    ("a.txt", "Zoë\n\nsecond\n"),
    ("a.md", "---\ntitle: Zoë\n---\n## One\nline\nline\n"),
    ("a.html", "<h1>Zoë</h1>\n<pre>one\ntwo</pre>\n"),
    ("a.csv", "name,note\nZoë,\"one\ntwo\"\n"),
    ("a.json", "{\n\"name\": \"Zoë\"\n}\n"),
    ("a.jsonl", "{\"name\": \"Zoë\"}\n{\"name\": \"Bo\"}\n"),
];

#[test]
fn text_reads_the_same_whichever_system_saved_it() {
    for (name, clean) in TEXT_FILES {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let saved: [Vec<u8>; 5] = [
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            windows.into(),
            clean.replace('\n', "\r").into(),
            clean.replace('ë', "e\u{308}").into(),
        ];
        for bytes in saved {
            assert_eq!(read(&name.to_uppercase(), bytes), read(name, clean), "{name}");
        }
    }
}

#[test]
fn an_encoding_that_cannot_be_known_is_named_and_never_guessed() {
    for (name, clean) in TEXT_FILES {
        let legacy = refusal(name, encoding_rs::WINDOWS_1252.encode(clean).0);
        assert!(legacy.contains("encoding is unknown: line"), "{legacy}");
        let unmarked: Vec<u8> = clean.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(refusal(name, unmarked).contains("UTF-16 with no byte-order mark"));
    }
}

#[test]
fn source_code_is_text_and_other_types_are_unsupported() {
    assert_eq!(outline(&read("main.py", "# not a heading\n")), ["[] # not a heading\n"]);
    assert!(refusal("photo.HEIC", "x").contains("unsupported: .heic must be saved as .png"));
    assert!(refusal("data.xyz", b"\x01\x00\x02").contains("unsupported"));
    assert_eq!(refusal("a.pdf", ""), "The file is empty.");
}

#[test]
fn colour_codes_do_not_stick_to_words() {
    assert_eq!(read("a.log", "\u{1b}[31mERR_1\u{1b}[0m\té\n").text, "ERR_1\té\n");
    assert_eq!(read("a.json", r#"["\u001b[31mERR_1\u001b[0m"]"#).text, "ERR_1");
}

#[tokio::test]
async fn a_program_that_embeds_the_service_is_told_what_to_set() {
    let parser = Parser::default();
    assert_eq!(parser.parse("a.md", "text".into()).await.unwrap().text, "text");
    let error = parser.parse("a.pdf", "%PDF".into()).await.unwrap_err();
    assert!(error.message.contains("Set TOOLYARD_PARSER"), "{error:?}");
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn no_text_makes_a_parser_panic(
        text in r#"(---\n|\+\+\+\n|sep=|[,;"\n\r{}\[\]:#é1 ]|<t[dhr]>|<table>|<td rowspan=2>|<a href=x>|<h1>|<li>|\[a\]\(b\)){0,24}"#,
    ) {
        for (name, _) in TEXT_FILES {
            let parsed = Format::of(name).unwrap().parse(text.as_bytes()).unwrap_or_default();
            for block in parsed.blocks {
                prop_assert!(block.links.iter().all(|link| link.offset < block.text.len()));
            }
        }
    }
}

#[test]
fn text_that_looks_like_markup_or_a_number_is_kept() {
    assert!(read("a.sh", "\x1b[1mbind\x1b[0m \"\x1b_\" yank\nnext").text.ends_with("yank\nnext"));
    let parsed =
        read("a.md", "---\ntitle: 1.10\ntags: [007]\n---\n## GET /users/<id> <b>new</b>\nx");
    assert_eq!(
        (parsed.title.as_deref(), &parsed.tags[..]),
        (Some("1.10"), &["007".to_owned()][..])
    );
    assert_eq!(outline(&parsed), ["[GET /users/<id> new] x"]);
    assert_eq!(
        read("a.html", "<button>Copy</button><div><button>Why?</button></div>So.").text,
        "Why?\n\nSo."
    );
    let japanese = encoding_rs::ISO_2022_JP.encode("<meta charset=iso-2022-jp><p>東京").0;
    assert_eq!(read("a.html", japanese).text, "東京");
}
