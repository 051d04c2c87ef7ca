//! Puts an [`Outcome`] in MCP's terms.

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_catalog::response::{Content, Outcome};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

/// A tool's result. Notes are blocks of their own, so that the first block can still be parsed.
pub fn blocks(outcome: Outcome, tool: &str) -> CallToolResult {
    let first = match outcome.content {
        Content::Text { text, .. } => ContentBlock::text(text),
        Content::Binary { bytes, mime } => {
            let data = BASE64_STANDARD.encode(bytes);
            match mime.split('/').next() {
                Some("image") => ContentBlock::image(data, mime),
                Some("audio") => ContentBlock::audio(data, mime),
                _ => ContentBlock::resource(
                    ResourceContents::blob(data, format!("outrigger://results/{tool}")).with_mime_type(mime),
                ),
            }
        }
    };
    let content = [first].into_iter().chain(outcome.notes.into_iter().map(ContentBlock::text)).collect();
    let mut result =
        if outcome.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = outcome.structured;
    result
}

/// A resource's contents. Its declared type wins over the upstream's.
pub fn contents(outcome: Outcome, uri: &str, declared: Option<&str>) -> Vec<ResourceContents> {
    let first = match outcome.content {
        Content::Text { text, mime } => {
            ResourceContents::text(text, uri).with_mime_type(declared.unwrap_or(&mime))
        }
        Content::Binary { bytes, mime } => ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri)
            .with_mime_type(declared.unwrap_or(&mime)),
    };
    let notes =
        outcome.notes.into_iter().map(|note| ResourceContents::text(note, uri).with_mime_type("text/plain"));
    [first].into_iter().chain(notes).collect()
}
