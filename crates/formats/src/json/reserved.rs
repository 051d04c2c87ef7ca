//! Keeps from serde_json the keys that it takes for its own.
//!
//! It reads `{"$serde_json::private::RawValue": "[1]"}` as `[1]`. A string could then carry any number of
//! values past a limit, and what was sent would not be what is read.

use memchr::memmem;
use serde::{Deserialize, de::Error};

const PREFIX: &str = "$serde_json::private::";

/// How an object begins, in compact JSON, that serde_json will not even keep as text. In lower case it can be
/// kept, and is still reserved. No string can hold this, since its quote is not escaped.
pub const RAW_VALUE_START: &str = r#"{"$serde_json::private::R"#;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{}", Self::REASON)]
pub struct ReservedKey;

impl ReservedKey {
    pub const REASON: &str = "a key begins with $serde_json::private::, which is reserved";
}

/// The way to make a `Value`, or anything that holds one, of JSON that others have had a hand in.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a (impl AsRef<[u8]> + ?Sized)) -> serde_json::Result<T> {
    check_keys(json.as_ref()).map_err(Error::custom)?;
    serde_json::from_slice(json.as_ref())
}

/// Only an object's first key is misread, but any key can come to be the first.
pub fn check_keys(json: &[u8]) -> Result<(), ReservedKey> {
    let starts = [r#""$"#, r#""\u0024"#].into_iter().flat_map(|start| memmem::find_iter(json, start));
    for at in starts.filter(|&at| !json[..at].ends_with(b"\\")) {
        let mut strings = serde_json::Deserializer::from_slice(&json[at..]).into_iter::<String>();
        if let Some(Ok(text)) = strings.next()
            && super::is_key(&json[at + strings.byte_offset()..])
        {
            check_key(&text)?;
        }
    }
    Ok(())
}

pub fn check_key(key: &str) -> Result<(), ReservedKey> {
    if key.starts_with(PREFIX) { Err(ReservedKey) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn refuses_every_spelling_that_serde_misreads() {
        for text in [
            r#"{"$serde_json::private::RawValue":"1"}"#,
            r#"{"$serde_json::private::Number":"1"}"#,
            r#"{ "\u0024serde_json::private::RawValue" : "1"}"#,
            "{\n\"$serde\\u005Fjson:\\u003aprivate::Number\"\r\n:\"1\"}",
        ] {
            assert_eq!(serde_json::from_str::<Value>(text).unwrap(), json!(1));
            assert_eq!(parse::<Value>(text).unwrap_err().to_string(), ReservedKey.to_string());
            let within = format!(r#"["\\",{{"$ref":"\"$","a":{text}}}]"#);
            assert_eq!(check_keys(within.as_bytes()), Err(ReservedKey), "{within}");
        }
    }

    #[test]
    fn text_may_speak_of_them() {
        let key = "$serde_json::private::RawValue";
        let value = json!({"$ref": key, "quoted": json!({key: "1"}).to_string(), format!("a\"{key}"): [key]});
        assert_eq!(parse::<Value>(&value.to_string()).unwrap(), value);
    }
}
