//! The template for a request's path and fixed query, with `{placeholders}` for arguments.

use outrigger_crds::{Location, Style};
use outrigger_spec::{
    Field,
    target::{ILLEGAL, check, is_dots},
};
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use url::Url;

use super::{RESERVED, RESERVED_IN_PATH, RESERVED_IN_QUERY, literal, reserved::ReservedNames, style};
use crate::input::{Argument, Arguments, InvalidArguments};

#[derive(Debug)]
pub struct PathTemplate {
    parts: Vec<Part>,
    /// The names of the matrix parameters.
    reserved: ReservedNames,
}

#[derive(Debug)]
enum Part {
    Literal(String),
    /// `{name}`, or `{+name}`, which allows reserved characters.
    Placeholder {
        name: String,
        allow_reserved: bool,
        /// Whether it is between single quotes, where a value's own quotes are doubled.
        quoted: bool,
    },
}

impl PathTemplate {
    /// Parses `text` and appends it to `base`, whose path and query are kept.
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
        let flags = parts.iter_mut().filter_map(|part| match part {
            Part::Placeholder { quoted, .. } => Some(quoted),
            Part::Literal(_) => None,
        });
        flags.zip(literal::quoted_placeholders(text)).for_each(|(flag, quoted)| *flag = quoted);
        Ok(Self { parts, reserved: ReservedNames::default() })
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Placeholder { name, .. } => Some(name.as_str()),
            Part::Literal(_) => None,
        })
    }

    /// The template's text, including the placeholders.
    pub fn text(&self) -> String {
        let parts = self.parts.iter().map(|part| match part {
            Part::Literal(text) => text.clone(),
            Part::Placeholder { name, .. } => format!("{{{name}}}"),
        });
        parts.collect()
    }

    /// The names in the fixed query.
    pub fn query_names(&self) -> Vec<String> {
        let literals = self.parts.iter().map(|part| match part {
            Part::Literal(text) => text.as_str(),
            Part::Placeholder { .. } => "",
        });
        let text: String = literals.collect();
        let query = text.split_once('?').map_or("", |(_, query)| query);
        form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name.into_owned()).collect()
    }

    /// Renames each placeholder to the argument that fills it. Reports placeholders with no argument, and
    /// path arguments with no placeholder.
    pub fn bind(mut self, arguments: &[Argument], at: &Field<'_>) -> Self {
        let in_path = || arguments.iter().filter(|argument| argument.location == Location::Path);
        for part in &mut self.parts {
            let Part::Placeholder { name, .. } = part else { continue };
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
        Self { reserved: ReservedNames::new(arguments, Location::Path), ..self }
    }

    pub fn expand(&self, arguments: &[Argument], values: &Arguments) -> Result<String, InvalidArguments> {
        let mut target = String::with_capacity(128);
        let mut last = "";
        for part in &self.parts {
            match part {
                Part::Literal(text) => target.push_str(text),
                Part::Placeholder { name, allow_reserved, quoted } => {
                    let argument = arguments.iter().find(|argument| *argument.name == **name);
                    if let Some((argument, value)) = argument.zip(values.get(name)) {
                        let allow_reserved = *allow_reserved || argument.allow_reserved;
                        self.fill(&mut target, argument, value, allow_reserved, *quoted)?;
                    }
                    last = name;
                }
            }
        }
        // A value can also form a `.` or `..` segment together with the text around it.
        let path = target.split('?').next().unwrap_or_default();
        if path.split('/').any(is_dots) { Err(unroutable(last)) } else { Ok(target) }
    }

    fn fill(
        &self,
        target: &mut String,
        argument: &Argument,
        value: &Value,
        allow_reserved: bool,
        quoted: bool,
    ) -> Result<(), InvalidArguments> {
        let spreads = argument.style == Style::Matrix && argument.explode;
        if spreads && let Some(fields) = value.as_object() {
            fields.keys().try_for_each(|name| self.reserved.check(argument, name))?;
        }
        let in_query = target.contains('?');
        let escaped = match (allow_reserved, in_query) {
            (false, _) => RESERVED,
            (true, false) => RESERVED_IN_PATH,
            (true, true) => RESERVED_IN_QUERY,
        };
        let text = style::joined(argument, value, |text| match quoted {
            true => utf8_percent_encode(&text.replace('\'', "''"), escaped).to_string(),
            false => utf8_percent_encode(text, escaped).to_string(),
        });
        // A path that starts with two slashes would read as a host.
        let text = if !in_query && target.ends_with('/') { text.trim_start_matches('/') } else { &text };
        // Windows servers also split at a backslash.
        let climbs = || match allow_reserved {
            true => text.split('/').flat_map(|segment| segment.split("%5C")).any(is_dots),
            false => is_dots(text),
        };
        // The empty string is a key like any other, as in `Stock(Plant='',Item='7')`.
        let vanishes = text.is_empty() && !(quoted && literal::ends_with_quote(target));
        if !in_query && (vanishes || climbs()) {
            return Err(unroutable(&argument.name));
        }
        target.push_str(text);
        Ok(())
    }
}

fn unroutable(name: &str) -> InvalidArguments {
    let fault = r#"goes in the path, so it must not be empty, "." or "..", nor have such a segment"#;
    InvalidArguments::one(name, fault)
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
        let bare = name.trim().strip_prefix('+');
        let name = bare.unwrap_or(name).trim().into();
        parts.push(Part::Placeholder { name, allow_reserved: bare.is_some(), quoted: false });
        text = rest;
    }
    Ok(())
}
