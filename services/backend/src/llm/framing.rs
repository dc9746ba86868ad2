//! Cuts a reply's body into JSON objects, in linear time and bounded memory.
//!
//! It goes by the content, as servers ignore `stream` and mislabel what they send. Server-sent
//! events, one object a line, a list of objects and a single object all come out alike.

use serde_json::Value;

use super::{
    failure::Failure,
    limits::{JsonGauge, Limit},
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq)]
pub(super) enum Frame {
    Object(Value),
    /// The `[DONE]` of Chat Completions.
    Done,
}

pub(super) type OnFrame<'a> = &'a mut dyn FnMut(Frame) -> Result<(), Failure>;

#[derive(Default)]
pub(super) struct Framer {
    line: Vec<u8>,
    object: Vec<u8>,
    gauge: JsonGauge,
}

impl Framer {
    pub(super) fn push(&mut self, bytes: &[u8], on_frame: OnFrame<'_>) -> Result<(), Failure> {
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for piece in bytes.split_inclusive(is_break) {
            Limit::Event.check(self.line.len() + piece.len())?;
            self.line.extend_from_slice(piece);
            if piece.last().is_some_and(is_break) {
                self.end_line(on_frame)?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self, on_frame: OnFrame<'_>) -> Result<(), Failure> {
        self.end_line(on_frame)?;
        if self.object.is_empty() { Ok(()) } else { Err(Failure::BrokeOff) }
    }

    fn end_line(&mut self, on_frame: OnFrame<'_>) -> Result<(), Failure> {
        let line = std::mem::take(&mut self.line);
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line);
        // No line of JSON can start so, as its strings hold no line breaks.
        let data = line.strip_prefix(b"data:").unwrap_or(line);
        if self.object.is_empty() && data.trim_ascii() == b"[DONE]" {
            return on_frame(Frame::Done);
        }
        for &byte in data {
            match byte {
                _ if !self.object.is_empty() => {}
                b'{' => {}
                b'[' | b']' | b',' | b' ' | b'\t' => continue,
                // A comment, an event's name or id, or no JSON at all.
                _ => break,
            }
            self.object.push(byte);
            self.gauge.advance(byte);
            Limit::Event.check(self.gauge.weight())?;
            if self.gauge.is_whole() {
                let object = serde_json::from_slice(&self.object).or(Err(Failure::Unreadable))?;
                self.object.clear();
                self.gauge = JsonGauge::default();
                on_frame(Frame::Object(object))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn frames(body: &[u8], piece: usize) -> Result<Vec<Frame>, Failure> {
        let (mut framer, mut frames) = (Framer::default(), Vec::new());
        let mut keep = |frame| {
            frames.push(frame);
            Ok(())
        };
        body.chunks(piece).try_for_each(|piece| framer.push(piece, &mut keep))?;
        framer.finish(&mut keep)?;
        Ok(frames)
    }

    #[test]
    fn what_is_too_large_is_refused_before_it_is_parsed() {
        let long_line = format!(": {}", "x".repeat(5 << 20));
        let many_lines =
            format!("{{\"a\": [{}", format!("\"{}\",\n", "x".repeat(999)).repeat(5000));
        let many_values = format!("{{\"a\": [{}1]}}", "1,".repeat(200_000));
        for body in [long_line, many_lines, many_values] {
            assert!(matches!(frames(body.as_bytes(), 4096), Err(Failure::TooLarge(Limit::Event))));
        }
    }

    #[test]
    fn half_an_object_is_a_break_and_a_page_holds_nothing() {
        assert!(matches!(frames(b"data: {\"a\": \"}", 3), Err(Failure::BrokeOff)));
        assert_eq!(frames(b"<p>Hello {you}</p>\n", 3).ok(), Some(Vec::new()));
        assert_eq!(frames(b"data: [DONE]", 3).ok(), Some(vec![Frame::Done]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_framing_gives_the_same_objects_however_it_is_cut(
            texts in prop::collection::vec(r#"(data:|[\[\]{}",\\\n\ré🎉 a]){0,12}"#, 1..5),
            piece in 1..40_usize,
        ) {
            let objects: Vec<_> = texts.iter().map(|text| json!({text: [text, {"n": 1}]})).collect();
            let each = |write: fn(&Value) -> String| objects.iter().map(write).collect::<String>();
            let expected: Vec<_> = objects.iter().cloned().map(Frame::Object).collect();
            for body in [
                each(|it| format!(": {{ping\r\nevent: a\r\nid: 1\r\ndata: {it}\r\n\r\n")),
                each(|it| format!("data:{it}\r")),
                each(|it| format!("data: {it:#}").replace('\n', "\ndata: ") + "\n\n"),
                each(|it| format!("{it}\n")),
                format!("\u{feff} \n{:#}", json!(objects)),
                json!(objects).to_string(),
            ] {
                let found = frames(body.as_bytes(), piece).ok();
                prop_assert_eq!(found.as_ref(), Some(&expected), "{}", body);
            }
        }

        #[test]
        fn any_bytes_give_only_objects(body in r#"(data:|[\[\]{}":,\\\n1]){0,40}"#) {
            for frame in frames(body.as_bytes(), 7).unwrap_or_default() {
                prop_assert!(matches!(frame, Frame::Object(Value::Object(_))));
            }
        }
    }
}
