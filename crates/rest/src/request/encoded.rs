//! A body that is ready to send.

use http::HeaderValue;

pub struct Body {
    pub content_type: HeaderValue,
    /// The `Content-Disposition` header with the filename, when the whole body is a file.
    pub disposition: Option<HeaderValue>,
    pub bytes: Vec<u8>,
}

impl Body {
    pub fn new(content_type: HeaderValue, bytes: Vec<u8>) -> Self {
        Self { content_type, disposition: None, bytes }
    }
}
