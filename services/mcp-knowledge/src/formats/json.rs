//! JSON and JSON Lines, written as `path: value` lines with a paragraph to each record.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::draft::{Draft, Span};
use super::text::without_base64;
use super::{Parsed, Result, Unreadable};

const MAX_DEPTH: usize = 64;

pub(super) fn parse(text: &str) -> Result<Parsed> {
    let mut writer = Writer::default();
    let mut values = 0;
    // Values stay raw until they are written, so that a long number keeps every digit.
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        writer.write("", value?, 0)?;
        writer.end_record()?;
        values += 1;
    }
    Ok(Parsed { title: writer.title.filter(|_| values == 1), ..writer.draft.finish()? })
}

#[derive(Default)]
struct Writer {
    draft: Draft,
    record: Span,
    title: Option<String>,
}

impl Writer {
    fn write(&mut self, path: &str, value: &RawValue, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Unreadable::TooLarge(format!("{MAX_DEPTH} levels of nesting")));
        }
        let source = value.get();
        if source.starts_with('{') {
            for (key, value) in serde_json::from_str::<Fields>(source)?.0 {
                let path = if path.is_empty() { key } else { format!("{path}.{key}") };
                if depth == 0 && path == "title" {
                    self.title = serde_json::from_str(value.get())
                        .ok()
                        .map(|t: String| Span::words(&t).text);
                }
                self.write(&path, value, depth + 1)?;
            }
        } else if source.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(source)?;
            if !items.iter().any(|item| item.get().starts_with(['{', '['])) {
                return self.write_line(path, &items);
            }
            for item in items {
                self.end_record()?;
                self.write(path, item, depth + 1)?;
            }
            self.end_record()?;
        } else {
            self.write_line(path, &[value])?;
        }
        Ok(())
    }

    fn write_line(&mut self, path: &str, scalars: &[&RawValue]) -> Result<()> {
        let mut values = Span::default();
        for source in scalars.iter().map(|scalar| scalar.get()).filter(|&text| text != "null") {
            let mut value = Span::default();
            if source.starts_with('"') {
                let text: String = serde_json::from_str(source)?;
                without_base64(&text).lines().for_each(|line| value.join("\n", Span::words(line)));
            } else {
                value.text += source;
            }
            values.join(", ", value);
        }
        if !values.is_empty() {
            let mut line = Span::words(path);
            line.join(": ", values);
            self.record.join("\n", line);
        }
        Ok(())
    }

    fn end_record(&mut self) -> Result<()> {
        self.draft.paragraph(std::mem::take(&mut self.record))
    }
}

/// An object's fields in their order, repeated keys included.
#[derive(Default)]
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        Self::corrupt(format!("it is not strict JSON ({error})"))
    }
}
