//! JSON Schemas, kept as text until a call needs them.

use std::sync::OnceLock;

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

/// How many faults of one value the model is told about.
const MAX_FAULTS: usize = 5;
const MAX_FAULT_CHARS: usize = 400;

/// A large API has tens of thousands of schemas and uses few. As trees they would fill the sidecar.
#[derive(Debug)]
pub struct Schema {
    text: Box<str>,
    assert_formats: bool,
    validator: OnceLock<Box<Result<Validator, String>>>,
}

impl Schema {
    pub fn new(schema: &Value, assert_formats: bool) -> Self {
        Self { text: schema.to_string().into(), assert_formats, validator: OnceLock::new() }
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// The length of its JSON text.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// Whether it is a schema at all.
    pub fn check(&self) -> Result<(), &str> {
        self.validator().map(drop)
    }

    /// What is wrong with `value`, each fault starting with its place under `name`.
    pub fn faults(&self, name: &str, value: &Value) -> Vec<String> {
        match self.validator() {
            Ok(validator) if validator.is_valid(value) => Vec::new(),
            Ok(validator) => {
                validator.iter_errors(value).take(MAX_FAULTS).map(|error| fault(name, &error)).collect()
            }
            Err(error) => vec![format!("{name} cannot be checked, because its schema is invalid: {error}")],
        }
    }

    fn validator(&self) -> Result<&Validator, &str> {
        let build = || {
            let options = jsonschema::options().offline().should_validate_formats(self.assert_formats);
            Box::new(options.build(&self.to_value()).map_err(|error| fault("schema", &error)))
        };
        self.validator.get_or_init(build).as_ref().as_ref().map_err(String::as_str)
    }
}

fn fault(name: &str, error: &ValidationError<'_>) -> String {
    let place = format!("{name}{}", error.instance_path());
    let text = match error.kind() {
        // The library's message names only the first few.
        ValidationErrorKind::Enum { options } => format!("{place}: the value is not one of {options}"),
        _ => format!("{place}: {}", error.masked_with("the value")),
    };
    crate::excerpt(&text, MAX_FAULT_CHARS).into_owned()
}
