//! PDF, DOCX and XLSX, on the smallest files that their readers accept.

use std::io::{Cursor, Write};

use lopdf::{Document, EncryptionVersion, Object, Permissions, Stream, dictionary};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{links, outline, read, refusal};

pub(super) const PICTURE: &str = "q 612 0 0 792 0 0 cm /Scan Do Q";
pub(super) const SCHEMAS: &str = "http://schemas.openxmlformats.org";

pub(super) fn line(size: u32, height: u32, text: &str) -> String {
    format!("BT /Font {size} Tf 72 {height} Td ({text}) Tj ET\n")
}

pub(super) fn pdf(pages: &[&str]) -> Document {
    let mut pdf = Document::with_version("1.4");
    let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica"};
    let scan = dictionary! {
        "Subtype" => "Image", "Width" => 1000, "Height" => 1000,
        "ColorSpace" => "DeviceGray", "BitsPerComponent" => 1,
    };
    let (tree, font) = (pdf.new_object_id(), pdf.add_object(font));
    let scan = pdf.add_object(Stream::new(scan, vec![0x55; 125_000]));
    let page = |content: &&str| -> Object {
        let mut resources = dictionary! {"Font" => dictionary! {"Font" => font}};
        if content.contains(PICTURE) {
            resources.set("XObject", dictionary! {"Scan" => scan});
        }
        let content = pdf.add_object(Stream::new(dictionary! {}, content.as_bytes().to_vec()));
        let page = dictionary! {
            "Type" => "Page", "Parent" => tree, "Contents" => content, "Resources" => resources,
            "MediaBox" => [0, 0, 612, 792].map(Object::from).to_vec(),
        };
        pdf.add_object(page).into()
    };
    let kids: Vec<_> = pages.iter().map(page).collect();
    pdf.set_object(
        tree,
        dictionary! {"Type" => "Pages", "Count" => kids.len() as u32, "Kids" => kids},
    );
    let catalog = pdf.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
    pdf.trailer.set("Root", catalog);
    pdf.trailer.set("ID", vec![Object::string_literal("id"); 2]);
    pdf
}

pub(super) fn saved(mut pdf: Document) -> Vec<u8> {
    let mut bytes = Vec::new();
    pdf.save_to(&mut bytes).unwrap();
    bytes
}

pub(super) fn package(main: &str, parts: &[(&str, String)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let root = [("_rels/.rels", relationships(&[("officeDocument", main)]))];
    for (name, xml) in root.iter().chain(parts) {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each has its type as its id.
pub(super) fn relationships(targets: &[(&str, &str)]) -> String {
    let each = targets.iter().map(|(kind, target)| {
        let mode = if *kind == "hyperlink" { "External" } else { "Internal" };
        format!(
            r#"<Relationship Id="{kind}" Target="{target}" TargetMode="{mode}"
                Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}"/>"#
        )
    });
    let each: String = each.collect();
    format!(r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{each}</Relationships>"#)
}

#[test]
fn a_pdf_has_page_numbers_and_a_section_runs_across_pages() {
    let first = line(24, 700, "Leave policy") + &line(11, 650, "Everyone has thirty days a year.");
    let last = line(11, 700, "Unused days lapse at the end of March.");
    let parsed = read("a.PDF", saved(pdf(&[&first, "", PICTURE, &last])));

    assert_eq!(parsed.title.as_deref(), Some("Leave policy"));
    assert_eq!(
        outline(&parsed),
        [
            "[Leave policy] Leave policy\n\nEveryone has thirty days a year.",
            "[Leave policy] Unused days lapse at the end of March."
        ]
    );
    assert_eq!((parsed.blocks[0].page, parsed.blocks[1].page), (Some(1), Some(4)));
    assert!(
        parsed.warnings[0].contains("scans or pictures: 3. To read scans"),
        "{:?}",
        parsed.warnings
    );
}

#[test]
fn a_font_that_names_a_predefined_cmap_is_read() {
    for (cmap, encoding, sentence) in [
        ("GBK-EUC-H", encoding_rs::GBK, "食堂在 B2 层，十二点开门。"),
        ("ETen-B5-H", encoding_rs::BIG5, "餐廳在 B2 層，十二點開門。"),
        ("90ms-RKSJ-H", encoding_rs::SHIFT_JIS, "食堂は B2 階にあります。"),
        ("KSCms-UHC-H", encoding_rs::EUC_KR, "식당은 B2 층에 있습니다."),
    ] {
        let codes = hex::encode(encoding.encode(sentence).0);
        let mut pdf = pdf(&[&format!("BT /Font 11 Tf 72 700 Td [<{codes}>] TJ ET")]);
        let mut objects = pdf.objects.values_mut().filter_map(|it| it.as_dict_mut().ok());
        let glyphs = dictionary! {"Type" => "Font", "Subtype" => "CIDFontType0", "DW" => 1000};
        *objects.find(|it| it.has(b"BaseFont")).unwrap() = dictionary! {
            "Type" => "Font", "Subtype" => "Type0", "BaseFont" => "Song", "Encoding" => cmap,
            "DescendantFonts" => vec![glyphs.into()],
        };
        assert_eq!(read("a.pdf", saved(pdf)).text, sentence);
    }
}

#[test]
fn text_on_a_picture_is_read_whether_or_not_it_is_visible() {
    for mode in ["0 Tr", "3 Tr"] {
        let page = format!("{PICTURE} {mode} {}", line(11, 700, "The boiler is serviced in May."));
        assert!(read("a.pdf", saved(pdf(&[&page]))).text.contains("boiler is serviced"), "{mode}");
    }
}

#[test]
fn a_pdf_that_cannot_be_read_says_why() {
    let with_password = |user_password| {
        let mut document = pdf(&[&line(11, 700, "The code is on the door.")]);
        let version = EncryptionVersion::V2 {
            document: &document,
            owner_password: "owner",
            user_password,
            key_length: 128,
            permissions: Permissions::PRINTABLE,
        };
        let state = version.try_into().unwrap();
        document.encrypt(&state).unwrap();
        saved(document)
    };
    assert!(refusal("a.pdf", with_password("secret")).contains("encrypted"));
    assert!(read("a.pdf", with_password("")).text.contains("on the door"));
    assert!(refusal("a.pdf", saved(pdf(&[PICTURE]))).contains("scanned"));
    for name in ["a.pdf", "a.docx", "a.xlsx"] {
        assert!(refusal(name, &saved(pdf(&[""]))[..200]).contains("corrupt"), "{name}");
    }
}

#[test]
fn a_word_file_keeps_its_headings_links_and_column_names() {
    let run = |text| format!(r#"<r><t xml:space="preserve">{text}</t></r>"#);
    let heading =
        |level, text| format!(r#"<p><pPr><outlineLvl w:val="{level}"/></pPr>{}</p>"#, run(text));
    let row = |a, b| format!("<tr><tc><p>{}</p></tc><tc><p>{}</p></tc></tr>", run(a), run(b));
    let document = format!(
        r#"<document xmlns="{SCHEMAS}/wordprocessingml/2006/main"
            xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"
            xmlns:r="{SCHEMAS}/officeDocument/2006/relationships"><body>
        {}<p>{}<hyperlink r:id="hyperlink">{}</hyperlink></p>{}
        <tbl>{}{}</tbl><p/><tbl>{}{}</tbl><p/><tbl>{}{}</tbl></body></document>"#,
        heading(0, "Travel"),
        run("For ERR_4012 see "),
        run("rates"),
        heading(1, "Limits"),
        row("City", "Night"),
        row("Oslo", "140"),
        row("Owner", "Ann"),
        row("Status", "Draft"),
        row("Bern", "95"),
        row("Rome", "10^2"),
    );
    let parts = [
        ("word/document.xml", document),
        ("word/_rels/document.xml.rels", relationships(&[("hyperlink", "rates.xlsx")])),
    ];
    let parsed = read("a.docx", package("word/document.xml", &parts));

    assert_eq!(parsed.title.as_deref(), Some("Travel"));
    assert_eq!(
        outline(&parsed),
        [
            "[Travel] For ERR_4012 see rates",
            "[Travel/Limits] City: Oslo\nNight: 140\n\nOwner | Ann\n\nStatus | Draft\n\n\
             Bern | 95\n\nRome | 10^2"
        ]
    );
    assert_eq!(links(&parsed), [("rates.xlsx", "rates")]);
}

#[test]
fn a_sheet_keeps_its_column_names_dates_percentages_and_filtered_rows() {
    let text = |at, text| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let number = |at, style, value| format!(r#"<c r="{at}" s="{style}"><v>{value}</v></c>"#);
    let sheet = format!(
        r#"<worksheet><sheetData><row r="1">{}</row><row r="3">{}</row><row r="4">{}</row>
        <row r="5" hidden="1">{}</row></sheetData>
        <mergeCells><mergeCell ref="B4:B5"/></mergeCells></worksheet>"#,
        text("A1", "Discounts"),
        text("B3", "shop") + &text("C3", "from") + &text("D3", "off"),
        text("B4", "Köln") + &number("C4", 1, "45352") + &number("D4", 2, "0.07"),
        number("C5", 1, "45352.75") + &number("D5", 0, "0.30000000000000004"),
    );
    let workbook = format!(
        r#"<workbook xmlns:r="{SCHEMAS}/officeDocument/2006/relationships"><sheets>
        <sheet name="Spring" sheetId="1" r:id="worksheet"/>
        <sheet name="Secret" sheetId="2" r:id="worksheet" state="hidden"/></sheets></workbook>"#
    );
    let styles = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/>
        </cellXfs></styleSheet>"#;
    let parts = [
        ("xl/workbook.xml", workbook),
        ("xl/_rels/workbook.xml.rels", relationships(&[("worksheet", "worksheets/sheet1.xml")])),
        ("xl/worksheets/sheet1.xml", sheet),
        ("xl/styles.xml", styles.to_owned()),
    ];
    assert_eq!(
        outline(&read("a.xlsx", package("xl/workbook.xml", &parts))),
        ["[Spring/Discounts] shop: Köln\nfrom: 2024-03-01\noff: 7%\n\n\
          shop: Köln\nfrom: 2024-03-01 18:00:00\noff: 0.3"]
    );
}
