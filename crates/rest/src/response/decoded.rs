//! A response as expressions read it, for a test that compares it with a recorded one.

use outrigger_formats::json;

use super::{Body, Reply, Shaping};
use crate::binding::Binding;

pub struct Decoded {
    pub json: String,
    /// Whether it was XML with no schema, in which one element cannot be told from a list of one.
    pub is_untyped: bool,
}

impl Shaping {
    /// `None` for an error, or for a body that has no value.
    pub(crate) fn decoded(&self, reply: &Reply) -> Option<Decoded> {
        let json = match self.accept(reply, &mut Vec::new()).ok()? {
            Body::Json(json) => json,
            Body::Page(text) | Body::Text { text, .. } | Body::Malformed { text, .. } => json::string(&text),
            Body::Empty | Body::Fault { .. } | Body::Binary { .. } => return None,
        };
        let has_types = self.binding.as_ref().and_then(Binding::answer).is_some();
        Some(Decoded { json, is_untyped: !has_types && self.decoder.reads_xml(reply) })
    }
}
