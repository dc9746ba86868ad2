//! Scans and pictures on a real stack, with tesseract and without.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::harness::{Site, Stack};

const NOTICE: &str = "BT /Font 14 Tf 20 TL 40 560 Td (The boiler is serviced every autumn.)' \
    (Ask the caretaker for the cellar key before you go down.)' \
    (Visitors must sign the book that lies at the front desk.)' \
    (Bicycles belong in the yard and never in the hall.)' \
    (The garden stays open until sunset on working days.)' ET";
const TYPED: &str = "BT /Font 14 Tf 40 560 Td (Parcels wait in the lobby.) Tj ET";
const SCANNED: &str = "q 600 0 0 600 0 0 cm /Scan Do Q";
const UPSIDE_DOWN: &str = "q -600 0 0 -600 600 600 cm /Scan Do Q";
/// Of a scan of the square page at 150 dpi.
const SIDE: usize = 1250;

/// `scan` is a JPEG that the pages may draw.
fn pdf(pages: &[&str], scan: &[u8]) -> Vec<u8> {
    let stream = |entries: &str, data: &[u8]| {
        let head = format!("<<{entries}/Length {}>>stream\n", data.len());
        [head.as_bytes(), data, b"\nendstream"].concat()
    };
    let kids: Vec<_> = (0..pages.len()).map(|page| format!("{} 0 R", 5 + 2 * page)).collect();
    let picture = format!(
        "/Subtype/Image/Width {SIDE}/Height {SIDE}/ColorSpace/DeviceRGB/BitsPerComponent 8\
         /Filter/DCTDecode"
    );
    let mut objects: Vec<Vec<u8>> = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Count {}/Kids[{}]>>", kids.len(), kids.join(" ")).into(),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".into(),
        stream(&picture, scan),
    ];
    for content in pages {
        let scan = if content.contains("/Scan") { "/XObject<</Scan 4 0 R>>" } else { "" };
        let page = format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 600]/Contents {} 0 R\
             /Resources<</Font<</Font 3 0 R>>{scan}>>>>",
            objects.len() + 2
        );
        objects.extend([page.into(), stream("", content.as_bytes())]);
    }
    let (mut file, size) = (b"%PDF-1.4\n".to_vec(), objects.len() + 1);
    let mut index = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), &object, b"\nendobj\n"].concat());
    }
    let end = format!("trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len());
    [file, index.into(), end.into()].concat()
}

/// A picture of a page, in one of pdftoppm's formats.
fn scan(site: &Site, content: &str, format: &str) -> Vec<u8> {
    let original = site.path().join("original.pdf");
    fs::write(&original, pdf(&[content], b"")).unwrap();
    let drawn = Command::new("pdftoppm").args(["-r", "150", format]).arg(original).output();
    drawn.expect("pdftoppm is not installed").stdout
}

/// Each page is `SIDE` squared bytes of grey.
fn tiff(pages: &[&[u8]]) -> Vec<u8> {
    let (mut file, side) = (b"II*\0".to_vec(), SIDE as u32);
    for pixels in pages {
        let start = file.len() as u32 + 4;
        file.extend((start + side * side).to_le_bytes());
        file.extend(*pixels);
        let tags = [(256, side), (257, side), (258, 8), (262, 1), (273, start), (279, side * side)];
        file.extend((tags.len() as u16).to_le_bytes());
        for (tag, value) in tags {
            file.extend([tag | 4 << 16, 1, value].into_iter().flat_map(u32::to_le_bytes));
        }
    }
    [file, vec![0; 4]].concat()
}

fn site_with_ocr() -> Site {
    Site::new().with("PATH", std::env::var("PATH").unwrap())
}

/// What the command reports of the file, which is tagged with its name.
async fn ingest(stack: &Stack, name: &str, bytes: impl AsRef<[u8]>) -> Value {
    fs::write(stack.path().join(name), bytes).unwrap();
    let finished = stack.toolyard(&["ingest", "--json", name, "--tag", name]).run().await;
    serde_json::from_str::<Value>(&finished.stdout).expect(&finished.stderr)["documents"][0].take()
}

async fn pages_about_the_cellar(stack: &Stack, name: &str) -> Value {
    let query = json!({"question": "who has the cellar key", "tags": [name]});
    let found = stack.backend.call("query_knowledge_base", query).await.ok();
    let passages = found["passages"].as_array().unwrap().iter();
    let right = passages.filter(|it| it["text"].as_str().unwrap().contains("for the cellar key"));
    let mut pages: Vec<_> = right.map(|passage| passage["page"].as_u64()).collect();
    pages.sort_unstable();
    json!(pages)
}

fn says(report: &Value, field: &str, words: &str) -> bool {
    report[field].to_string().contains(words)
}

#[tokio::test]
async fn a_scan_is_found_by_its_words_on_its_page() {
    let stack = site_with_ocr().up().await;
    let stamped = format!("{SCANNED} BT /Font 9 Tf 40 20 Td (Scanned at the front desk) Tj ET");
    let mixed = pdf(&[TYPED, SCANNED, UPSIDE_DOWN, &stamped], &scan(&stack, NOTICE, "-jpeg"));
    let pixels = |content| {
        let grey = scan(&stack, content, "-gray");
        grey[grey.len() - SIDE * SIDE..].to_vec()
    };
    for (name, file, pages) in [
        ("mixed.pdf", mixed, json!([2, 3, 4])),
        ("notice.png", scan(&stack, NOTICE, "-png"), json!([null])),
        ("fax.tif", tiff(&[&pixels(TYPED), &pixels(NOTICE)]), json!([2])),
    ] {
        let report = ingest(&stack, name, file).await;
        assert!(report["status"] == "created" && !says(&report, "warnings", "OCR"), "{report}");
        assert_eq!(pages_about_the_cellar(&stack, name).await, pages, "{name}");
    }
}

#[tokio::test]
async fn a_picture_with_no_text_and_a_list_of_files_are_refused() {
    let stack = site_with_ocr().up().await;
    let shapes = "0.5 g 50 50 300 200 re f 0 g 100 300 m 300 550 l 500 320 l f";
    let report = ingest(&stack, "hill.jpg", scan(&stack, shapes, "-jpeg")).await;
    assert!(says(&report, "error", "OCR found none that is legible"), "{report}");

    let elsewhere = stack.path().join("elsewhere.png");
    fs::write(&elsewhere, scan(&stack, NOTICE, "-png")).unwrap();
    let report = ingest(&stack, "list.png", format!("{}\n", elsewhere.display())).await;
    assert!(says(&report, "error", "not a whole png"), "{report}");
    let report = ingest(&stack, "cut.png", &fs::read(elsewhere).unwrap()[..500]).await;
    assert!(says(&report, "error", "OCR failed"), "{report}");
}

#[tokio::test]
async fn what_keeps_a_scan_from_being_read_is_named() {
    for (site, cause) in [
        (Site::new(), "apt install tesseract-ocr"),
        (site_with_ocr().with("TOOLYARD_OCR_TIMEOUT", "1ms"), "TOOLYARD_OCR_TIMEOUT"),
    ] {
        let stack = site.up().await;
        let notice = scan(&stack, NOTICE, "-jpeg");
        let report = ingest(&stack, "scan.pdf", pdf(&[SCANNED], &notice)).await;
        assert!(says(&report, "error", cause), "{report}");
        let report = ingest(&stack, "mixed.pdf", pdf(&[TYPED, SCANNED], &notice)).await;
        assert!(says(&report, "warnings", cause) && says(&report, "warnings", ": 2."), "{report}");
    }
    let stack = site_with_ocr().with("TOOLYARD_OCR_LANGUAGES", "eng,elvish").up().await;
    let report = ingest(&stack, "notice.png", scan(&stack, NOTICE, "-png")).await;
    assert!(says(&report, "error", "no data for the language elvish"), "{report}");
}
