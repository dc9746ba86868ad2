//! Chinese, Japanese and Korean fonts that name a predefined CMap. Their strings are in a known
//! encoding, so they are rewritten as Unicode, which the layout reader can map.

use std::collections::BTreeMap;

use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GB18030, SHIFT_JIS, UTF_8, UTF_16BE};
use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object, Stream, StringFormat, dictionary};

/// By a part of the CMap's name. The first that fits holds.
static ENCODINGS: [(&str, &Encoding); 12] = [
    ("-UCS2-", UTF_16BE),
    ("-UTF16-", UTF_16BE),
    ("-UTF8-", UTF_8),
    ("-RKSJ-", SHIFT_JIS),
    ("GB-EUC-", GB18030),
    ("GBpc-EUC-", GB18030),
    ("GBK", GB18030),
    ("B5-", BIG5),
    ("B5pc-", BIG5),
    ("KSC-EUC-", EUC_KR),
    ("KSCms-UHC-", EUC_KR),
    ("KSCpc-EUC-", EUC_KR),
];

/// By the name that a content stream knows the font by.
type Fonts = BTreeMap<Vec<u8>, &'static Encoding>;

/// `None` if there is no such font, or the file cannot be rewritten.
pub(super) fn in_unicode(original: &Document) -> Option<Vec<u8>> {
    let is_predefined = |object: &Object| object.as_dict().ok().and_then(encoding_of).is_some();
    let mut pdf = original.objects.values().any(is_predefined).then(|| original.clone())?;
    for page in original.page_iter() {
        let fonts = predefined(original.get_page_fonts(page).ok()?);
        if !fonts.is_empty() {
            let content = transcoded(&original.get_page_content(page), &fonts)?;
            let content = pdf.add_object(Stream::new(dictionary! {}, content));
            pdf.get_dictionary_mut(page).ok()?.set("Contents", content);
        }
    }
    let unicode = pdf.add_object(Stream::new(dictionary! {}, identity_map().into_bytes()));
    for object in pdf.objects.values_mut() {
        match object {
            Object::Dictionary(font) if encoding_of(font).is_some() => {
                font.set("Encoding", "Identity-H");
                font.set("ToUnicode", unicode);
            }
            Object::Stream(form) => {
                if let Some(fonts) = fonts_of_form(&form.dict, original) {
                    form.set_plain_content(transcoded(&form.get_plain_content().ok()?, &fonts)?);
                }
            }
            _ => {}
        }
    }
    let mut bytes = Vec::new();
    pdf.save_to(&mut bytes).ok().map(|()| bytes)
}

fn encoding_of(font: &Dictionary) -> Option<&'static Encoding> {
    let name = font.get(b"Encoding").ok()?.as_name().ok().filter(|_| !font.has(b"ToUnicode"))?;
    match str::from_utf8(name).ok()? {
        "EUC-H" | "EUC-V" => Some(EUC_JP),
        name => ENCODINGS.iter().find(|(part, _)| name.contains(part)).map(|(_, it)| *it),
    }
}

fn predefined<'a>(fonts: impl IntoIterator<Item = (Vec<u8>, &'a Dictionary)>) -> Fonts {
    fonts.into_iter().filter_map(|(name, font)| Some((name, encoding_of(font)?))).collect()
}

fn fonts_of_form(form: &Dictionary, pdf: &Document) -> Option<Fonts> {
    let resources = form.get_deref(b"Resources", pdf).ok()?.as_dict().ok()?;
    let fonts = resources.get_deref(b"Font", pdf).ok()?.as_dict().ok()?;
    let fonts = fonts.iter().filter_map(|(name, font)| {
        Some((name.clone(), pdf.dereference(font).ok()?.1.as_dict().ok()?))
    });
    Some(predefined(fonts)).filter(|fonts| !fonts.is_empty())
}

fn transcoded(content: &[u8], fonts: &Fonts) -> Option<Vec<u8>> {
    let mut content = Content::decode(content).ok()?;
    let (mut current, mut saved) = (None, Vec::new());
    for operation in &mut content.operations {
        match (operation.operator.as_str(), current) {
            ("q", _) => saved.push(current),
            ("Q", _) => current = saved.pop().flatten(),
            ("Tf", _) => current = fonts.get(operation.operands.first()?.as_name().ok()?).copied(),
            ("Tj" | "TJ" | "'" | "\"", Some(from)) => transcode(&mut operation.operands, from),
            _ => {}
        }
    }
    content.encode().ok()
}

fn transcode(operands: &mut [Object], from: &'static Encoding) {
    for operand in operands {
        match operand {
            Object::Array(parts) => transcode(parts, from),
            Object::String(bytes, format) => {
                let text = from.decode_without_bom_handling(bytes).0;
                // A code has two bytes, so a rarer letter is marked as one that cannot be mapped.
                let codes = text.chars().map(|it| u16::try_from(it).unwrap_or(0xfffd));
                (*bytes, *format) =
                    (codes.flat_map(u16::to_be_bytes).collect(), StringFormat::Hexadecimal);
            }
            _ => {}
        }
    }
}

fn identity_map() -> String {
    let ranges = (0..=0xff).filter(|high| !(0xd8..=0xdf).contains(high)).map(|high| {
        format!("1 beginbfrange\n<{high:02X}00> <{high:02X}FF> <{high:02X}00>\nendbfrange\n")
    });
    let ranges: String = ranges.collect();
    format!("begincmap\n1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n{ranges}endcmap\n")
}
