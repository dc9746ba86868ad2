//! Raised, lowered and hidden text in the office formats besides DOCX.

use std::io::{Cursor, Write};

use super::binary::{SCHEMAS, package, relationships};
use super::read;
use crate::formats::marks;

const SHOWN: &str = "The 1st tank: 10^12 l, 101_2.";

/// The sentence, with each piece set by the function for its look.
fn sentence(set: impl Fn(&str, &str) -> String) -> String {
    let pieces = [
        ("plain", "The 1"),
        ("up", "st"),
        ("plain", " tank: 10"),
        ("up", "1"),
        ("up", "2"),
        ("plain", " l, 101"),
        ("down", "2"),
        ("hidden", " secret"),
        ("plain", "."),
    ];
    pieces.map(|(look, text)| set(look, text)).concat()
}

#[test]
fn slides_keep_raised_numbers() {
    let runs = sentence(|look, text| {
        let height = match look {
            "hidden" => return String::new(),
            "up" => "30000",
            "down" => "-25%",
            _ => "0",
        };
        format!(r#"<a:r><a:rPr baseline="{height}"/><a:t>{text}</a:t></a:r>"#)
    });
    let namespaces = format!(
        r#"xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main"
           xmlns:r="{SCHEMAS}/officeDocument/2006/relationships""#
    );
    let list = r#"<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>"#;
    let shapes =
        format!("<p:spTree><p:sp><p:txBody><a:p>{runs}</a:p></p:txBody></p:sp></p:spTree>");
    let parts = [
        ("ppt/presentation.xml", format!("<p:presentation {namespaces}>{list}</p:presentation>")),
        ("ppt/_rels/presentation.xml.rels", relationships(&[("slide", "slides/1.xml")])),
        ("ppt/slides/1.xml", format!("<p:sld {namespaces}><p:cSld>{shapes}</p:cSld></p:sld>")),
    ];
    assert_eq!(read("a.pptx", package("ppt/presentation.xml", &parts)).text, SHOWN);
}

#[test]
fn open_document_keeps_raised_numbers_and_no_hidden_text() {
    let spans = sentence(|look, text| format!(r#"<t:span t:style-name="{look}">{text}</t:span>"#));
    let styles = r#"<s:style s:name="high"><s:text-properties s:text-position="33% 58%"/></s:style>
        <s:style s:name="up" s:parent-style-name="high"/>
        <s:style s:name="down"><s:text-properties s:text-position="sub 58%"/></s:style>
        <s:style s:name="hidden"><s:text-properties t:display="none"/></s:style>"#;
    let urn = "urn:oasis:names:tc:opendocument:xmlns";
    let content = format!(
        r#"<o:document-content xmlns:o="{urn}:office:1.0" xmlns:s="{urn}:style:1.0"
           xmlns:t="{urn}:text:1.0"><o:automatic-styles>{styles}</o:automatic-styles>
           <o:body><o:text><t:p>{spans}</t:p></o:text></o:body></o:document-content>"#
    );
    let kind = "application/vnd.oasis.opendocument.text".to_owned();
    assert_eq!(
        read("a.odt", package("", &[("mimetype", kind), ("content.xml", content)])).text,
        SHOWN
    );
}

#[test]
fn a_book_and_a_page_keep_raised_numbers_and_no_hidden_text() {
    let text = sentence(|look, text| match look {
        "up" => format!("<sup>{text}</sup>"),
        "down" => format!("<sub>{text}</sub>"),
        "hidden" => format!(r#"<span style="display:none">{text}</span>"#),
        _ => text.replace(" l", "&nbsp;l"),
    });
    let page = |text: &str| {
        format!(
            r#"<!DOCTYPE html><html xmlns="http://www.w3.org/1999/xhtml"><body><p>{text}</p></body></html>"#
        )
    };
    assert_eq!(read("a.html", page(&text)).text, SHOWN);
    let by_class = text.replace("<sub>", r#"<i class="low">"#).replace("</sub>", "</i>");
    let container = r#"<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
        <rootfiles><rootfile full-path="book.opf"/></rootfiles></container>"#;
    let book = r#"<package xmlns="http://www.idpf.org/2007/opf"><title>Unknown Title</title>
        <manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>
        <spine><itemref idref="a"/></spine></package>"#;
    let parts = [
        ("mimetype", "application/epub+zip".to_owned()),
        ("META-INF/container.xml", container.to_owned()),
        ("book.opf", book.to_owned()),
        ("a.css", "p { margin: 0 } i.low { vertical-align: sub }".to_owned()),
        ("a.xhtml", page(&by_class)),
    ];
    assert_eq!(read("a.epub", package("", &parts)).text, SHOWN);
}

#[test]
fn rich_text_keeps_raised_numbers_and_no_hidden_text() {
    let groups = sentence(|look, text| match look {
        "up" => format!(r"{{\super {text}}}"),
        "down" => format!(r"\sub {text}\nosupersub "),
        "hidden" => format!(r"\v {text}\v0 {{\deleted gone}}"),
        _ => text.to_owned(),
    });
    assert_eq!(read("a.rtf", format!(r"{{\rtf1\ansi {groups}}}")).text, SHOWN);
    assert_eq!(read("a.rtf", r"{\rtf1\ansi 10{\super\u8722?6}}").text, "10^−6");
    assert_eq!(read("a.rtf", r"{\rtf1\ansi Zoë 東京 🚀}").text, "Zoë 東京 🚀");
}

#[test]
fn an_old_word_file_has_its_hidden_text_struck_and_its_raised_numbers_noticed() {
    let marked = |text: &[u8; 3], property: [u8; 3]| {
        let mut stream = vec![0; 1536];
        stream[0xfe] = 12;
        stream[600..603].copy_from_slice(text);
        // One run, which is the text's last letter.
        stream[1024..1033].copy_from_slice(&[90, 2, 0, 0, 91, 2, 0, 0, 100]);
        stream[1224..1228].copy_from_slice(&[&[3], &property[..]].concat());
        stream[1535] = 1;
        let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
        let index = [602, 603, 2].map(u32::to_le_bytes).concat();
        for (name, bytes) in [("WordDocument", stream), ("0Table", index)] {
            file.create_stream(name).unwrap().write_all(&bytes).unwrap();
        }
        marks::doc::written_out(file.into_inner().get_ref()).unwrap()
    };
    let (raised, hidden, struck) = ([0x48, 0x2a, 1], [0x3c, 8, 1], [3, 0x37, 8, 1]);
    assert!(marked(b"103", raised).has_joined_numbers);
    assert!(!marked(b" m2", raised).has_joined_numbers);
    assert!(marked(b"abc", hidden).file.windows(4).any(|bytes| bytes == struck));
}

#[test]
fn a_numbered_list_keeps_its_numbers() {
    let list = "<ol start=3><li><p>Stop<ul><li>now</ul><li>Wait<li value=9>Go</ol>";
    assert_eq!(read("a.html", list).text, "3. Stop\n- now\n4. Wait\n9. Go");
}
