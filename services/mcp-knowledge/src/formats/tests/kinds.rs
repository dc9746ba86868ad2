//! Office formats besides DOCX, mail and notebooks, and what no format may index.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::binary::{SCHEMAS, package, relationships};
use super::{links, outline, read, refusal};

fn picture() -> String {
    STANDARD.encode((0..6000_u32).map(|n| (n * n / 7) as u8).collect::<Vec<_>>())
}

#[test]
fn a_word_file_reads_as_it_is_printed() {
    let run = |marks: &str, text: &str| {
        format!(r#"<w:r><w:rPr>{marks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>"#)
    };
    let (raised, lowered) =
        (r#"<w:vertAlign w:val="superscript"/>"#, r#"<w:vertAlign w:val="subscript"/>"#);
    let runs = [
        run("", "The 1"),
        run(raised, "st"),
        run("", " tank: 10"),
        run(raised, "1"),
        run(raised, "2"),
        run("", " l, 101"),
        run(lowered, "2"),
        run("", ", XK"),
        "<w:r><w:noBreakHyphen/></w:r>".to_owned(),
        run(r#"<w:vanish w:val="0"/>"#, "7, at "),
        run("<w:dstrike/>", "five "),
        run("<w:vanish/>", "secret "),
        run(r#"<w:rStyle w:val="Aside"/>"#, "secret "),
        run("", "six."),
    ];
    let namespace = format!(r#"xmlns:w="{SCHEMAS}/wordprocessingml/2006/main""#);
    let body = format!("<w:body><w:p>{}</w:p></w:body>", runs.concat());
    let style = r#"<w:style w:styleId="Aside"><w:name/><w:rPr><w:vanish/></w:rPr></w:style>"#;
    let parts = [
        ("word/document.xml", format!("<w:document {namespace}>{body}</w:document>")),
        ("word/styles.xml", format!("<w:styles {namespace}>{style}</w:styles>")),
    ];
    let text = read("a.docx", package("word/document.xml", &parts)).text;
    assert_eq!(text, "The 1st tank: 10^12 l, 101_2, XK-7, at six.");
}

#[test]
fn a_page_reads_as_it_is_shown() {
    let page = r#"<body style="display:none"><h1>Fees</h1>
        <p>It is <del>9</del> <s>8</s> <ins>7</ins>.<p hidden>draft
        <p style="color: red; DISPLAY : none">draft<p style="visibility:hidden">draft
        <p hidden="until-found">Folded.<div role="tabpanel" hidden>Second tab.</div>"#;
    assert_eq!(outline(&read("a.html", page)), ["[Fees] It is 7.\n\nFolded.\n\nSecond tab."]);
}

#[test]
fn slides_and_rich_text_are_read() {
    let shape = |placeholder: &str, text: &str| {
        format!(
            "<p:sp><p:nvSpPr><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr>\
             <p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
        )
    };
    let namespaces = format!(
        r#"xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main"
           xmlns:r="{SCHEMAS}/officeDocument/2006/relationships""#
    );
    let shapes = shape(r#"<p:ph type="title"/>"#, "Plan") + &shape("", "Ship in May.");
    let list = r#"<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>"#;
    let slide = format!("<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>");
    let parts = [
        ("ppt/presentation.xml", format!("<p:presentation {namespaces}>{list}</p:presentation>")),
        ("ppt/_rels/presentation.xml.rels", relationships(&[("slide", "slide1.xml")])),
        ("ppt/slide1.xml", format!("<p:sld {namespaces}>{slide}</p:sld>")),
    ];
    let slides = read("a.pptx", package("ppt/presentation.xml", &parts));
    assert_eq!(outline(&slides), ["[Plan] Ship in May."]);
    assert_eq!(
        read("a.rtf", r"{\rtf1\ansi Cr\'e8me at {\strike two }three.}").text,
        "Crème at three."
    );
    for name in ["a.pptx", "a.odt", "a.epub", "a.doc", "a.rtf"] {
        assert!(refusal(name, "PK not a package").contains("corrupt"), "{name}");
    }
}

#[test]
fn a_mail_has_its_people_and_its_text_and_names_its_attachments() {
    let mail = "From: =?utf-8?q?B=C3=BCro?= <office@example.com>\nTo: all@example.com\n\
        Subject: Keys\nDate: Tue, 3 Mar 2026 09:00:00 +0100\n\
        Content-Type: multipart/mixed; boundary=b\n\n--b\n\
        Content-Type: text/html; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\n\
        <p>At the caf=E9.<p hidden>draft\n--b\nContent-Type: application/pdf\n\
        Content-Disposition: attachment; filename=map.pdf\n\n%PDF\n--b--\n";
    for saved in [
        mail.to_owned(),
        format!("\u{feff}{}", mail.replace('\n', "\r\n")),
        mail.replace('\n', "\r"),
    ] {
        let parsed = read("a.eml", saved);
        let text = "[Keys] From: Büro <office@example.com>\nTo: all@example.com\n\
                    Date: 2026-03-03T09:00:00+01:00\n\nAt the café.";
        assert_eq!(outline(&parsed), [text]);
        assert_eq!(parsed.warnings, ["Attachments were left out: map.pdf."]);
    }
    assert!(read("a.eml", b"Subject: x\n\ncaf\xe9").warnings[0].contains("garbled"));
    let mislabelled = "Subject: x\nContent-Type: text/plain; charset=iso-8859-1\n\ncafé";
    assert!(read("a.eml", mislabelled).warnings[0].contains("garbled"));
    assert!(refusal("a.eml", "Only words.").contains("no sender"));
}

#[test]
fn a_notebook_is_its_cells() {
    let notebook = json!({"cells": [
        {"cell_type": "markdown", "source": ["# Load\n", "It rose."]},
        {"cell_type": "code", "source": "# note\nshow('```')", "outputs": [{"data": picture()}]},
        {"cell_type": "code", "source": []},
    ]});
    let parsed = read("a.ipynb", notebook.to_string());
    assert_eq!(outline(&parsed), ["[Load] It rose.\n\n````\n# note\nshow('```')\n````"]);
    assert!(refusal("a.ipynb", "{}").contains("missing field `cells`"));
}

#[test]
fn base64_is_never_searched() {
    let picture = picture();
    let lines: Vec<_> = picture.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    for inline in [format!("data:image/png;base64,{picture}"), picture.clone(), lines.join("\n")] {
        for (name, file) in [
            ("a.md", format!("Before ![]({inline}) [after](b.md)")),
            ("a.txt", format!("Before \"{inline}\" after")),
            ("a.html", format!("<p>Before<pre>{inline}</pre>after")),
            ("a.json", json!(["Before", inline, "after"]).to_string()),
        ] {
            let parsed = read(name, file);
            let searched = outline(&parsed).concat();
            assert!(searched.len() < 80 && searched.contains("after"), "{name}: {searched}");
            assert!(links(&parsed).iter().all(|link| *link == ("b.md", "[after](b.md)")));
        }
    }
    let sums = format!("{}\n", "0123456789abcdef".repeat(4)).repeat(6);
    assert_eq!(read("sums.txt", &sums).blocks[0].text, sums);
}
