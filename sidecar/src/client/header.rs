//! Header values that hold a secret.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use outrigger_spec::Secret;

pub fn basic_pair(user: &[u8], password: &[u8]) -> Secret {
    Secret::new(BASE64_STANDARD.encode([user, b":", password].concat()))
}

/// A header value that `Debug` does not show.
pub fn sensitive(scheme: &str, secret: &Secret) -> Option<HeaderValue> {
    let mut value =
        HeaderValue::from_bytes(&[scheme.as_bytes(), secret.expose().trim_ascii()].concat()).ok()?;
    value.set_sensitive(true);
    Some(value)
}
