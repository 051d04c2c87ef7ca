//! A request's path and fixed query, with `{placeholders}` for arguments.

use outrigger_crds::Location;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use super::{encode, style};
use crate::{
    problem::Field,
    tool::{Argument, Arguments, InvalidArguments},
};

/// What cannot stand in a request target. The author's own `%` escapes and delimiters stay.
const ILLEGAL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'^');

#[derive(Debug)]
pub struct PathTemplate(Vec<Part>);

#[derive(Debug)]
enum Part {
    Literal(String),
    Placeholder(String),
}

/// Checks a path that starts at the upstream's origin, such as a health path.
pub fn origin_target(text: &str) -> Result<String, String> {
    check(text)?;
    Ok(format!("/{}", utf8_percent_encode(text.trim().trim_start_matches('/'), ILLEGAL)))
}

fn check(text: &str) -> Result<(), String> {
    let path = text.split('?').next().unwrap_or(text).trim();
    if path.contains("://") {
        Err("must be a path; the host comes from upstream.url".into())
    } else if text.contains('#') {
        Err("must not contain '#'; write it as %23".into())
    } else if path.split('/').any(is_dots) {
        Err("must not have a '.' or '..' segment".into())
    } else {
        Ok(())
    }
}

fn is_dots(segment: &str) -> bool {
    matches!(segment, "." | "..")
}

impl PathTemplate {
    /// Parses `text` as it continues `base`, whose path and query are kept.
    pub fn parse(text: &str, base: &Url) -> Result<Self, String> {
        check(text)?;
        let text = text.trim();
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        let mut parts = vec![Part::Literal(match path {
            "" => base.path().to_owned(),
            _ => format!("{}/", base.path().trim_end_matches('/')),
        })];
        split(path.trim_start_matches('/'), &mut parts)?;
        let mut separator = '?';
        if let Some(fixed) = base.query().filter(|fixed| !fixed.is_empty()) {
            parts.push(Part::Literal(format!("?{fixed}")));
            separator = '&';
        }
        if !query.is_empty() {
            split(&format!("{separator}{query}"), &mut parts)?;
        }
        Ok(Self(parts))
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Placeholder(name) => Some(name.as_str()),
            Part::Literal(_) => None,
        })
    }

    /// Its text without the placeholders.
    pub fn literal(&self) -> String {
        let literals = self.0.iter().map(|part| match part {
            Part::Literal(text) => text.as_str(),
            Part::Placeholder(_) => "",
        });
        literals.collect()
    }

    /// The names in the fixed query.
    pub fn query_names(&self) -> Vec<String> {
        let text = self.literal();
        let query = text.split_once('?').map_or("", |(_, query)| query);
        form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name.into_owned()).collect()
    }

    /// Renames each placeholder to the argument that fills it, and reports what is left over on
    /// either side.
    pub fn bind(mut self, arguments: &[Argument], at: &Field<'_>) -> Self {
        let in_path = || arguments.iter().filter(|argument| argument.location == Location::Path);
        for part in &mut self.0 {
            let Part::Placeholder(name) = part else { continue };
            match in_path().find(|a| a.wire_name() == name).or_else(|| in_path().find(|a| *a.name == **name))
            {
                Some(argument) => *name = argument.name.to_string(),
                None => at.field("request.path").report(format_args!("{{{name}}} is not a path argument")),
            }
        }
        for (at, argument) in at.items("arguments", arguments) {
            let is_used = argument.location != Location::Path
                || self.placeholders().any(|name| *name == *argument.name);
            at.field("in").require(is_used, format_args!("request.path has no {{{}}}", argument.wire_name()));
        }
        self
    }

    pub fn expand(&self, arguments: &[Argument], values: &Arguments) -> Result<String, InvalidArguments> {
        let mut target = String::with_capacity(128);
        let mut last = "";
        for part in &self.0 {
            match part {
                Part::Literal(text) => target.push_str(text),
                Part::Placeholder(name) => {
                    let argument = arguments.iter().find(|argument| *argument.name == **name);
                    let text = (argument.zip(values.get(name)))
                        .map(|(argument, value)| {
                            style::joined(argument, value, |text| encode(text).to_string())
                        })
                        .unwrap_or_default();
                    if (text.is_empty() || is_dots(&text)) && !target.contains('?') {
                        return Err(unroutable(name));
                    }
                    target.push_str(&text);
                    last = name;
                }
            }
        }
        // A value can also make dots together with the text around it.
        let path = target.split('?').next().unwrap_or_default();
        if path.split('/').any(is_dots) { Err(unroutable(last)) } else { Ok(target) }
    }
}

fn unroutable(name: &str) -> InvalidArguments {
    InvalidArguments::one(name, r#"goes in the path, so it must not be empty, "." or "..""#)
}

fn split(mut text: &str, parts: &mut Vec<Part>) -> Result<(), String> {
    const UNBALANCED: &str = "has a brace that is not part of a {placeholder}";
    while !text.is_empty() {
        let (literal, rest) = text.split_at(text.find('{').unwrap_or(text.len()));
        if literal.contains('}') {
            return Err(UNBALANCED.into());
        }
        parts.push(Part::Literal(utf8_percent_encode(literal, ILLEGAL).to_string()));
        let Some(rest) = rest.strip_prefix('{') else { break };
        let (name, rest) = rest.split_once('}').filter(|(name, _)| !name.contains('{')).ok_or(UNBALANCED)?;
        parts.push(Part::Placeholder(name.trim().to_owned()));
        text = rest;
    }
    Ok(())
}
