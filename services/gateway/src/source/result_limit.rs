//! Bounds what an MCP server's result may put before a model.

use bytesize::ByteSize;
use serde_json::Value;
use toolyard_tools::{Content, ToolOutput};

/// Keeps a result within `limit`, but for images and sounds, as part of one is useless.
pub(crate) fn cut(mut output: ToolOutput, limit: usize) -> ToolOutput {
    let (mut room, mut is_cut) = (limit, false);
    if let Some(text) = output.structured.as_ref().map(Value::to_string)
        && text.len() > limit
    {
        (output.structured, is_cut) = (None, true);
        if output.content.is_empty() {
            output.content.push(Content::Text(text));
        }
    }
    output.content.retain_mut(|content| {
        let text = match content {
            Content::Text(text) => text,
            Content::Block(block) if block["type"] == "image" || block["type"] == "audio" => {
                return true;
            }
            // Only a resource's text can be cut. The rest of a block fits, or it is left out.
            Content::Block(block) => {
                let text = block.pointer("/resource/text").filter(|text| text.is_string());
                let rest = block.to_string().len() - text.map_or(0, |text| text.to_string().len());
                let Some(left) = room.checked_sub(rest) else {
                    is_cut = true;
                    return false;
                };
                room = left;
                let Some(Value::String(text)) = block.pointer_mut("/resource/text") else {
                    return true;
                };
                text
            }
        };
        let fits = text.len() <= room;
        text.truncate(text.floor_char_boundary(room));
        room = if fits { room - text.len() } else { 0 };
        is_cut |= !fits;
        fits || !text.is_empty()
    });
    if is_cut {
        let limit = ByteSize::b(limit as u64);
        output.content.push(Content::Text(format!(
            "[The result was cut at the limit of {limit} (TOOLYARD_MAX_RESULT_SIZE). Ask for less.]"
        )));
    }
    output
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn long_text_is_cut_with_a_notice_and_an_image_is_not() {
        let image = Content::Block(json!({"type": "image", "data": "A".repeat(99)}));
        let text = |text: &str| Content::Text(text.to_owned());
        let content = vec![text("abc"), text("éééé"), image.clone(), text("z")];
        let output = ToolOutput { content, structured: Some(json!(["abc", "éééé"])) };
        assert_eq!(cut(output.clone(), 99), output);

        let ToolOutput { content, structured } = cut(output, 8);
        assert_eq!(content[..3], [text("abc"), text("éé"), image]);
        assert!(matches!(&content[3..], [Content::Text(notice)] if notice.contains("8 B")));
        assert_eq!(structured, None);
    }

    #[test]
    fn an_embedded_resource_counts_towards_the_limit() {
        for (field, blocks) in [("text", 2), ("blob", 1)] {
            let resource = json!({"type": "resource", "resource": {field: "A".repeat(5000)}});
            let output = ToolOutput { content: vec![Content::Block(resource)], structured: None };
            assert_eq!(cut(output.clone(), 6000), output);

            let output = cut(output, 1000);
            assert_eq!(output.content.len(), blocks);
            let shown = output.into_json().to_string();
            assert!(shown.len() < 1200 && shown.contains("was cut at the limit"), "{shown}");
        }
    }
}
