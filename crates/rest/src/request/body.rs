//! Encodes a request's body.

use http::HeaderValue;
use outrigger_crds::{self as crds, Location};
use outrigger_formats::{number, xml};
use outrigger_jq::{Evaluate, Expression};
use outrigger_spec::Field;
use serde_json::{Map, Value};

use super::{BuildError, encoded::Body, multipart, reserved::ReservedNames, style};
use crate::{
    binding::Binding,
    input::{Argument, Arguments, Encoding, File, InvalidArguments, media_type, unset},
};

#[derive(Debug)]
pub struct BodyTemplate {
    encoding: Encoding,
    content_type: HeaderValue,
    source: Source,
    reserved: ReservedNames,
}

#[derive(Debug)]
enum Source {
    Nothing,
    /// An object of the body arguments.
    Fields,
    /// The only body argument is the whole body.
    Whole,
    Expression(Expression),
    /// The body is written according to the XML types of an imported document.
    Bound(Binding),
}

impl BodyTemplate {
    pub fn compile(spec: &crds::Request, arguments: &[Argument], at: &Field<'_>) -> Option<Self> {
        let in_body: Vec<_> =
            arguments.iter().filter(|argument| argument.location == Location::Body).collect();
        let source = match &spec.body {
            Some(body) => at
                .field("request.body")
                .check(Expression::named("request.body", body))
                .map(Source::Expression),
            None if in_body.is_empty() => Some(Source::Nothing),
            None if in_body.iter().all(|argument| !argument.whole_body) => Some(Source::Fields),
            None => {
                at.field("arguments")
                    .require(in_body.len() == 1, "an argument with wholeBody must be alone in the body");
                Some(Source::Whole)
            }
        };
        let at = at.field("request.contentType");
        let (encoding, content_type) = at.check(media_type(spec))?;
        let source = match (source?, encoding) {
            (Source::Fields, Encoding::Raw) if in_body.len() == 1 => Source::Whole,
            (Source::Fields, Encoding::Raw | Encoding::Xml) if in_body.len() > 1 => {
                return at.check(Err("needs request.body, to say how several arguments make one body"));
            }
            (Source::Nothing | Source::Fields | Source::Whole, Encoding::XmlRpc) => {
                return at.check(Err(r#"needs request.body, as in {methodName: "a.b", params: [$args.id]}"#));
            }
            (source, _) => source,
        };
        Some(Self { encoding, content_type, source, reserved: ReservedNames::new(arguments, Location::Body) })
    }

    pub fn bind(&mut self, binding: Binding) {
        self.source = Source::Bound(binding);
    }

    pub fn expression(&self) -> Option<&Expression> {
        if let Source::Expression(expression) = &self.source { Some(expression) } else { None }
    }

    /// The body, unless there is none to send.
    pub async fn build(
        &self,
        arguments: &[Argument],
        all: &Arguments,
        evaluator: &impl Evaluate,
    ) -> Result<Option<Body>, BuildError> {
        let given = || arguments.iter().filter_map(|argument| Some((argument, all.get(&*argument.name)?)));
        let in_body: Vec<_> = given().filter(|(argument, _)| argument.location == Location::Body).collect();
        let body = match (&self.source, in_body.first()) {
            (Source::Nothing, _) | (Source::Whole, None) => return Ok(None),
            (Source::Bound(binding), _) => {
                let text = binding.body(all).map_err(failed)?;
                return Ok(text.map(|text| Body::new(self.content_type.clone(), text.into_bytes())));
            }
            (Source::Fields, _) => self.of_fields(&in_body)?,
            (Source::Whole, Some((argument, value))) => self.of_whole(argument, value)?,
            (Source::Expression(expression), _) => {
                let mut value = expression.value(all, evaluator).await.map_err(failed)?;
                if self.encoding == Encoding::Xml {
                    unset::leave_out(&mut value, expression, all, evaluator).await.map_err(failed)?;
                }
                number::normalize(&mut value).map_err(failed)?;
                self.of_computed(&value, &given().filter(|(it, _)| it.upload.is_some()).collect::<Vec<_>>())?
            }
        };
        Ok(Some(body))
    }

    fn of_fields(&self, given: &[(&Argument, &Value)]) -> Result<Body, BuildError> {
        match self.encoding {
            Encoding::Form => {
                let mut pairs = Vec::new();
                for (argument, value) in given {
                    pairs.extend(self.reserved.pairs(argument, value, form_escape)?);
                }
                Ok(self.form(pairs.into_iter()))
            }
            Encoding::Multipart => Ok(multipart::of_arguments(given, &self.reserved)?),
            Encoding::Json if given.iter().any(|(argument, value)| holds_a_file(argument, value)) => {
                // A form represents null as an empty field.
                let empty = Value::from("");
                let given =
                    given.iter().map(|&(it, value)| (it, if value.is_null() { &empty } else { value }));
                Ok(multipart::of_arguments(&given.collect::<Vec<_>>(), &self.reserved)?)
            }
            Encoding::Json | Encoding::Xml | Encoding::XmlRpc | Encoding::Raw => {
                let fields =
                    given.iter().map(|(argument, value)| (argument.wire_name().into(), (*value).clone()));
                self.of_value(&fields.collect::<Map<_, _>>().into())
            }
        }
    }

    fn of_whole(&self, argument: &Argument, value: &Value) -> Result<Body, BuildError> {
        match (&argument.upload, value, self.encoding) {
            (_, Value::Object(fields), Encoding::Multipart) => {
                Ok(multipart::of_object(fields, |name, _| {
                    argument.file_fields.iter().find(|(field, _)| field == name).map(|(_, upload)| upload)
                })?)
            }
            (Some(upload), Value::String(_) | Value::Object(_), _) => {
                Ok(self.of_file(&argument.name, upload.read(&argument.name, value)?)?)
            }
            (_, Value::String(text), encoding) if encoding != Encoding::Json => {
                Ok(Body::new(self.content_type.clone(), text.as_bytes().into()))
            }
            _ => self.of_value(value),
        }
    }

    /// A file argument that an expression passes on unchanged is still a file.
    fn of_computed(&self, value: &Value, files: &[(&Argument, &Value)]) -> Result<Body, BuildError> {
        match (value, self.encoding) {
            (Value::Object(fields), Encoding::Multipart) => {
                Ok(multipart::of_object(fields, |name, field| {
                    // A text field may equal a file's text by chance, so for strings the name must match too.
                    let is_passed = |argument: &Argument| !field.is_string() || argument.wire_name() == name;
                    let (argument, _) = files.iter().find(|(it, file)| *file == field && is_passed(it))?;
                    argument.upload.as_ref()
                })?)
            }
            _ => match files.iter().find(|(_, file)| *file == value) {
                Some((argument, _)) => self.of_whole(argument, value),
                None => self.of_value(value),
            },
        }
    }

    fn of_file(&self, name: &str, file: File) -> Result<Body, InvalidArguments> {
        let declared = self.content_type.to_str().unwrap_or_default();
        let content_type = match file.media_type {
            Some(chosen) if may_replace(declared, &chosen) => HeaderValue::from_str(chosen.as_ref()).ok(),
            Some(_) => {
                return Err(InvalidArguments::one(name, format_args!("contentType must be {declared}")));
            }
            None => None,
        };
        let disposition =
            file.name.map(|name| format!("attachment; filename=\"{}\"", multipart::quoted(&name)));
        Ok(Body {
            content_type: content_type.unwrap_or_else(|| self.content_type.clone()),
            disposition: disposition.and_then(|text| HeaderValue::from_bytes(text.as_bytes()).ok()),
            bytes: file.content,
        })
    }

    fn of_value(&self, value: &Value) -> Result<Body, BuildError> {
        let fields = || value.as_object().ok_or_else(|| failed("a form must be made from an object"));
        let text = match self.encoding {
            Encoding::Json => value.to_string(),
            Encoding::Xml => xml::write(value).map_err(failed)?,
            Encoding::XmlRpc => xml::rpc::call(value).map_err(failed)?,
            Encoding::Raw => style::text(value).into_owned(),
            Encoding::Multipart => return Ok(multipart::of_object(fields()?, |_, _| None)?),
            Encoding::Form => {
                style::check_names("body", style::names_in(0, fields()?))?;
                let pairs =
                    fields()?.iter().flat_map(|(name, value)| style::repeated(name, value, &form_escape));
                return Ok(self.form(pairs));
            }
        };
        Ok(Body::new(self.content_type.clone(), text.into_bytes()))
    }

    fn form(&self, pairs: impl Iterator<Item = (String, String)>) -> Body {
        let pairs: Vec<_> = pairs.map(|(name, value)| format!("{}={value}", form_escape(&name))).collect();
        Body::new(self.content_type.clone(), pairs.join("&").into_bytes())
    }
}

fn holds_a_file(argument: &Argument, value: &Value) -> bool {
    argument.upload.as_ref().is_some_and(|upload| style::items(value).any(|item| upload.is_file(item)))
}

/// A caller may choose a file's media type, but not a form type, which would let it set parameters.
fn may_replace(declared: &str, chosen: &mime::Mime) -> bool {
    let Ok(declared) = declared.parse::<mime::Mime>() else { return false };
    let is_form = chosen.type_() == mime::MULTIPART || chosen.subtype() == mime::WWW_FORM_URLENCODED;
    let is_akin = declared.type_() == chosen.type_() && declared.type_() != mime::APPLICATION;
    declared.essence_str() == chosen.essence_str()
        || (!is_form && (is_akin || declared.subtype() == mime::OCTET_STREAM))
}

fn failed(error: impl std::fmt::Display) -> BuildError {
    BuildError::Body(error.to_string())
}

fn form_escape(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
