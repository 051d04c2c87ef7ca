//! Reads YAML or JSON text into JSON values.

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Every document in `bytes` that is not empty.
pub fn parse(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    let mut documents = Vec::new();
    for document in serde_yaml::Deserializer::from_str(&text) {
        let mut yaml = serde_yaml::Value::deserialize(document).map_err(|error| Error(error.to_string()))?;
        yaml.apply_merge().map_err(|error| Error(error.to_string()))?;
        if !yaml.is_null() {
            documents.push(serde_json::to_value(yaml).map_err(|error| Error(error.to_string()))?);
        }
    }
    Ok(documents)
}
