//! PDF as plain text in reading order, and the checks on a picture.

use lopdf::{Stream, dictionary};

use super::binary::{PICTURE, line, pdf, saved};
use super::{Parsed, read, refusal};

/// A page that draws `text` from left to right, one code for each of its characters.
fn drawn(text: &str, is_layer: bool) -> Parsed {
    let codes: String = (33..).zip(text.chars()).map(|(code, _)| format!("{code:02x}")).collect();
    let under = if is_layer { format!("{PICTURE} 3 Tr") } else { String::new() };
    let mut pdf = pdf(&[&format!("{under} BT /Font 11 Tf 72 700 Td <{codes}> Tj ET")]);
    let pairs =
        (33..).zip(text.chars()).map(|(code, c)| format!("<{code:02x}> <{:04x}>\n", c as u32));
    let map = format!(
        "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n/CMapName /Map def\n\
         /CMapType 2 def\n1 begincodespacerange\n<00> <ff>\nendcodespacerange\n{} beginbfchar\n\
         {}endbfchar\nendcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n",
        text.chars().count(),
        pairs.collect::<String>()
    );
    let map = pdf.add_object(Stream::new(dictionary! {}, map.into_bytes()));
    let mut objects = pdf.objects.values_mut().filter_map(|it| it.as_dict_mut().ok());
    objects.find(|it| it.has(b"BaseFont")).unwrap().set("ToUnicode", map);
    read("a.pdf", saved(pdf))
}

/// As a line of right-to-left words, numbers and Latin words is seen from the left.
fn as_seen(text: &str) -> String {
    let turned =
        |word: &str| if word.is_ascii() { word.into() } else { word.chars().rev().collect() };
    text.split(' ').rev().map(turned).collect::<Vec<String>>().join(" ")
}

#[test]
fn right_to_left_text_is_read_forwards_however_it_is_stored() {
    for text in
        ["الإجازة السنوية 30 يوما في شركة Acme الكبيرة", "חופשה של 30 ימים בחברת Acme לכל העובדים"]
    {
        for (stored, is_layer, is_turned) in [
            (as_seen(text), false, false),
            (text.to_owned(), false, true),
            (text.to_owned(), true, false),
            (as_seen(text), true, true),
        ] {
            let parsed = drawn(&stored, is_layer);
            assert_eq!(parsed.text, text, "{is_layer} {is_turned}");
            assert_eq!(parsed.warnings.concat().contains("turned round"), is_turned);
        }
    }
    let shaped = as_seen("ﺍﻟﺴﻼﻡ ﻓﻲ ﺍﻟﻤﻜﺘﺐ");
    assert_eq!(drawn(&shaped, true).text, "السلام في المكتب");
    let bracketed = "הימים (שלא נוצלו) אינם עוברים";
    assert_eq!(drawn(&as_seen(bracketed), false).text, bracketed);
    assert!(drawn("ספר גדול חדש טוב", false).warnings[0].contains("may be reversed"));
}

#[test]
fn a_pdf_has_the_authors_marks_and_no_others() {
    let lines = [
        "It costs 6*2.5*40 euros, see __init__.py or https://example.com/a_b today.",
        "# is a sign, and so are **two stars**, <u>tags</u> and [text](url).",
        "The train Oslo - Bergen is free*",
    ];
    let mut page: String = (0..).zip(lines).map(|(n, it)| line(11, 700 - 60 * n, it)).collect();
    page += "BT /Font 11 Tf 72 500 Td (Children are ) Tj /Bold 11 Tf (free) Tj /Font 11 Tf ( too.) Tj ET";
    let mut pdf = pdf(&[&page]);
    let bold = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica-Bold"};
    let bold = pdf.add_object(bold);
    let page = pdf.page_iter().next().unwrap();
    let resources = pdf.get_dictionary_mut(page).unwrap().get_mut(b"Resources").unwrap();
    let fonts = resources.as_dict_mut().unwrap().get_mut(b"Font").unwrap();
    fonts.as_dict_mut().unwrap().set("Bold", bold);

    let text = read("a.pdf", saved(pdf)).text;
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words, lines.join(" ") + " Children are free too.");
}

#[test]
fn a_picture_is_checked_before_ocr_sees_it() {
    let png = |side: u32| {
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &side.to_be_bytes(), &side.to_be_bytes(), &[8; 9]]
            .concat()
    };
    assert!(refusal("a.png", png(100)).contains("install tesseract"));
    assert!(refusal("a.png", png(9000)).contains("64 million pixels"));
    assert!(refusal("a.png", "other.png\nanother.png\n").contains("corrupt"));
    let endless = [0x2_0008, 0x3_0100, 1, 9, 0x3_0101, 1, 9, 8].map(u32::to_le_bytes).concat();
    let endless = [b"II*\0\x08\0\0\0", &endless[2..]].concat();
    assert!(refusal("a.tif", endless).contains("1000 pages"));
}

#[test]
fn a_raised_number_stays_with_its_base_or_the_page_is_named() {
    let raised_to = |height: f32| {
        let page = format!(
            "BT /Font 12 Tf 72 700 Td (The tank holds 10) Tj ET BT /Font 7 Tf 167.5 {height} Td \
             (3) Tj ET BT /Font 12 Tf 171.4 700 Td ( litres of water.) Tj ET"
        );
        read("a.pdf", saved(pdf(&[&page])))
    };
    let usual = raised_to(704.0);
    assert_eq!((&*usual.text, usual.warnings.len()), ("The tank holds 10^3 litres of water.", 0));
    assert!(raised_to(708.5).warnings[0].ends_with("read out of place: 1."));
}
