//! Encodes a request's body.

use bytes::Bytes;
use http::HeaderValue;
use outrigger_crds::{self as crds, Location};
use serde_json::{Map, Value};

use super::{BuildError, multipart, style};
use crate::{
    expression::{Evaluate, Expression},
    number,
    problem::Field,
    tool::{Argument, Arguments},
    xml,
};

#[derive(Debug)]
pub struct BodyTemplate {
    encoding: Encoding,
    content_type: HeaderValue,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Json,
    Form,
    Multipart,
    Xml,
    Text,
}

#[derive(Debug)]
enum Source {
    Nothing,
    /// An object of the body arguments.
    Fields,
    /// The one body argument.
    Whole,
    Expression(Expression),
}

impl BodyTemplate {
    pub fn compile(spec: &crds::Request, arguments: &[Argument], at: &Field<'_>) -> Option<Self> {
        let in_body: Vec<_> =
            arguments.iter().filter(|argument| argument.location == Location::Body).collect();
        let source = match &spec.body {
            Some(body) => at.field("request.body").check(Expression::compile(body)).map(Source::Expression),
            None if in_body.is_empty() => Some(Source::Nothing),
            None if in_body.iter().all(|argument| !argument.whole_body) => Some(Source::Fields),
            None => {
                at.field("arguments")
                    .require(in_body.len() == 1, "an argument with wholeBody must be alone in the body");
                Some(Source::Whole)
            }
        };
        let at = at.field("request.contentType");
        let (encoding, content_type) =
            at.check(media_type(spec.content_type.as_deref().unwrap_or("json")))?;
        let source = match (source?, encoding) {
            (Source::Fields, Encoding::Text) if in_body.len() == 1 => Source::Whole,
            (Source::Fields, Encoding::Text | Encoding::Xml) if in_body.len() > 1 => {
                return at.check(Err("needs request.body, to say how several arguments make one body"));
            }
            (source, _) => source,
        };
        Some(Self { encoding, content_type, source })
    }

    /// The body and its media type, unless there is none to send.
    pub async fn build(
        &self,
        given: Vec<(&Argument, &Value)>,
        all: &Arguments,
        evaluator: &impl Evaluate,
    ) -> Result<Option<(HeaderValue, Bytes)>, BuildError> {
        let encoded = match (&self.source, given.first()) {
            (Source::Nothing, _) | (Source::Whole, None) => return Ok(None),
            (Source::Fields, _) => self.of_fields(&given)?,
            (Source::Whole, Some((argument, Value::String(text)))) if self.encoding != Encoding::Json => {
                (self.content_type.clone(), multipart::file_content(argument, text)?)
            }
            (Source::Whole, Some((_, value))) => self.of_value(value)?,
            (Source::Expression(expression), _) => {
                let mut value = expression.value(all, evaluator).await.map_err(failed)?;
                number::normalize(&mut value).map_err(failed)?;
                self.of_value(&value)?
            }
        };
        Ok(Some((encoded.0, encoded.1.into())))
    }

    fn of_fields(&self, given: &[(&Argument, &Value)]) -> Result<(HeaderValue, Vec<u8>), BuildError> {
        match self.encoding {
            Encoding::Form => {
                Ok(self.form(given.iter().flat_map(|(a, value)| style::pairs(a, value, form_escape))))
            }
            Encoding::Multipart => Ok(multipart::of_arguments(given)?),
            Encoding::Json | Encoding::Xml | Encoding::Text => {
                let fields =
                    given.iter().map(|(argument, value)| (argument.wire_name().into(), (*value).clone()));
                self.of_value(&fields.collect::<Map<_, _>>().into())
            }
        }
    }

    fn of_value(&self, value: &Value) -> Result<(HeaderValue, Vec<u8>), BuildError> {
        let fields = || value.as_object().ok_or_else(|| failed("a form must be made from an object"));
        let text = match self.encoding {
            Encoding::Json => value.to_string(),
            Encoding::Xml => xml::write(value).map_err(failed)?,
            Encoding::Text => style::text(value).into_owned(),
            Encoding::Multipart => return Ok(multipart::of_object(fields()?)),
            Encoding::Form => {
                let pairs =
                    fields()?.iter().flat_map(|(name, value)| style::repeated(name, value, &form_escape));
                return Ok(self.form(pairs));
            }
        };
        Ok((self.content_type.clone(), text.into_bytes()))
    }

    fn form(&self, pairs: impl Iterator<Item = (String, String)>) -> (HeaderValue, Vec<u8>) {
        let pairs: Vec<_> = pairs.map(|(name, value)| format!("{}={value}", form_escape(&name))).collect();
        (self.content_type.clone(), pairs.join("&").into_bytes())
    }
}

fn failed(error: impl std::fmt::Display) -> BuildError {
    BuildError::Body(error.to_string())
}

fn form_escape(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn media_type(text: &str) -> Result<(Encoding, HeaderValue), String> {
    let full = match text.trim().to_ascii_lowercase().as_str() {
        "json" => "application/json",
        "form" => "application/x-www-form-urlencoded",
        "multipart" => "multipart/form-data",
        "xml" => "application/xml; charset=utf-8",
        "text" => "text/plain; charset=utf-8",
        _ => text.trim(),
    };
    let unknown = || format!("{text:?} is not json, form, multipart, xml, text or a media type");
    let mime: mime::Mime = full.parse().map_err(|_| unknown())?;
    if mime.get_param(mime::CHARSET).is_some_and(|charset| charset != mime::UTF_8) {
        return Err("bodies are sent as UTF-8, so no other charset can be declared".into());
    }
    let encoding = match mime.suffix().unwrap_or(mime.subtype()).as_str() {
        "json" => Encoding::Json,
        "xml" => Encoding::Xml,
        "x-www-form-urlencoded" => Encoding::Form,
        "form-data" => Encoding::Multipart,
        _ => Encoding::Text,
    };
    Ok((encoding, HeaderValue::from_str(full).map_err(|_| unknown())?))
}
