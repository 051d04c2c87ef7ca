//! Detects an upstream that has lost its session or negotiated protocol version, as after a restart.

use http::StatusCode;
use outrigger_formats::json;
use serde_json::Value;

use super::{code, era::Era};

/// A 400 or 404 that may mean a lost handshake. If a harmless probe gets an equal rejection, the original
/// request was not the cause, and is safe to retry.
#[derive(Debug, PartialEq)]
pub struct Rejection {
    pub status: StatusCode,
    words: String,
}

impl Rejection {
    pub fn of(era: Era, status: StatusCode, body: &[u8]) -> Option<Self> {
        let code = json::parse(body).ok().and_then(|answer: Value| answer["error"]["code"].as_i64());
        let text = String::from_utf8_lossy(body).to_lowercase();
        let words = match (era, code) {
            (_, Some(code::METHOD_NOT_FOUND | code::MISSING_CAPABILITY)) => return None,
            (Era::Modern, Some(code::HEADER_MISMATCH | code::INVALID_PARAMS)) => return None,
            // The specification defines these codes, so the message text does not matter.
            (_, Some(code @ (code::UNSUPPORTED_VERSION | code::HEADER_MISMATCH))) => code.to_string(),
            _ if status == StatusCode::NOT_FOUND => String::new(),
            // Many servers answer 400 with a message of their own, so look for keywords.
            (Era::Legacy, _) if !["session", "initializ", "_meta"].iter().any(|it| text.contains(it)) => {
                return None;
            }
            _ => text,
        };
        Some(Self { status, words })
    }
}
