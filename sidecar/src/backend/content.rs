//! Converts an outcome to MCP's result for a tool or a resource.

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_rest::{Content, Outcome, Summary};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject, ReadResourceResult, ResourceContents};

/// Builds a tool result. Notices go in separate blocks, so that the content can still be parsed.
pub fn blocks(outcome: Outcome, tool: &str) -> CallToolResult {
    let first = match outcome.content {
        Content::Text { text, .. } => ContentBlock::text(text),
        Content::Binary { bytes, mime } => {
            let data = BASE64_STANDARD.encode(bytes);
            match mime.split('/').next() {
                _ if Content::is_image(&mime) => ContentBlock::image(data, mime),
                Some("audio") => ContentBlock::audio(data, mime),
                _ => ContentBlock::resource(
                    ResourceContents::blob(data, format!("outrigger://results/{tool}")).with_mime_type(mime),
                ),
            }
        }
    };
    let Outcome { summary, mut structured, .. } = outcome;
    let notices = |leading| summary.texts(leading).map(ContentBlock::text);
    let content = notices(true).chain([first]).chain(notices(false)).collect();
    let build = if summary.cause.is_some() { CallToolResult::error } else { CallToolResult::success };
    let mut result = build(content);
    structured.iter_mut().for_each(|structured| summary.mark(structured));
    (result.structured_content, result.meta) = (structured, meta(&summary));
    result
}

pub fn contents(outcome: Outcome, uri: &str) -> ReadResourceResult {
    let first = match outcome.content {
        Content::Text { text, mime } => ResourceContents::text(text, uri).with_mime_type(mime),
        Content::Binary { bytes, mime } => {
            ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri).with_mime_type(mime)
        }
    };
    let notice = |text| ResourceContents::text(text, uri).with_mime_type("text/plain");
    let notices = outcome.summary.all_texts().map(notice);
    let mut result = ReadResourceResult::new([first].into_iter().chain(notices).collect());
    result.meta = meta(&outcome.summary);
    result
}

fn meta(summary: &Summary) -> Option<MetaObject> {
    Some(summary.meta()).filter(|meta| !meta.is_empty()).map(MetaObject)
}
