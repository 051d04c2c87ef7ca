//! Compiles a subschema's keywords, with one method for each group of keywords.

use std::cmp::Ordering;

use outrigger_formats::excerpt;
use serde_json::Value;

use super::{Compiler, Result, subschema::Subschema};
use crate::{
    decimal::{Decimal, MAX_DIVISOR_DIGITS},
    draft::Draft,
    format,
    keyword::{Keyword, Measure, Properties, Types, Values},
};

impl<'s> Compiler<'s> {
    pub(super) fn kind(&mut self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        let types = "null, boolean, integer, number, string, array or object, or a list of these";
        node.extend(at.get("type", types, Types::parse)?.map(Keyword::Type));
        let listed = at.get("enum", "a list", |list| Values::new(list.as_array()?).ok())?;
        let only = at.get("const", "a value", |value| Values::new(std::slice::from_ref(value)).ok())?;
        node.extend([listed, only].into_iter().flatten().map(|values| Keyword::Enum(values.into())));
        let is_tag = |schema: &Value| {
            schema.get("const").is_some() || schema["enum"].as_array().is_some_and(|it| it.len() == 1)
        };
        for (name, schema) in at.members("properties")?.filter(|(_, schema)| is_tag(schema)) {
            node.push(Keyword::Tag(name.as_str().into(), self.member(at, "properties", name, schema)?));
        }
        Ok(())
    }

    pub(super) fn limits(&self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        let number = |keyword| {
            let short = |value: &Value| value.as_number().filter(|it| it.as_str().len() <= 400).cloned();
            at.get(keyword, "a number of at most 400 digits", short)
        };
        for (inclusive, exclusive, refuses) in [
            ("minimum", "exclusiveMinimum", Ordering::Less),
            ("maximum", "exclusiveMaximum", Ordering::Greater),
        ] {
            let bound = |limit, is_exclusive| Keyword::Bound { limit, refuses, is_exclusive };
            if self.draft == Draft::V4 {
                let is_exclusive = at.get(exclusive, "true or false", Value::as_bool)? == Some(true);
                node.extend(number(inclusive)?.map(|limit| bound(limit, is_exclusive)));
            } else {
                node.extend(number(inclusive)?.map(|limit| bound(limit, false)));
                node.extend(number(exclusive)?.map(|limit| bound(limit, true)));
            }
        }
        if let Some(divisor) = number("multipleOf")? {
            let decimal = Decimal::of(&divisor);
            if decimal.sign() <= 0 || decimal.precision() > MAX_DIVISOR_DIGITS {
                let fault = format_args!("must be more than 0, with at most {MAX_DIVISOR_DIGITS} digits");
                return Err(at.fault("multipleOf", fault));
            }
            node.push(Keyword::MultipleOf(divisor));
        }
        for (min, max, of) in [
            ("minLength", "maxLength", Measure::Characters),
            ("minItems", "maxItems", Measure::Items),
            ("minProperties", "maxProperties", Measure::Properties),
        ] {
            node.extend(at.count(min)?.map(|limit| Keyword::Size { of, limit, refuses: Ordering::Less }));
            node.extend(at.count(max)?.map(|limit| Keyword::Size { of, limit, refuses: Ordering::Greater }));
        }
        Ok(())
    }

    pub(super) fn strings(&mut self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        if let Some(name) = at.get("format", "a string", Value::as_str)?.filter(|_| self.asserts_formats) {
            node.extend(format::check(name).map(|check| Keyword::Format(name.into(), check)));
        }
        if let Some(text) = at.get("pattern", "a string", Value::as_str)? {
            node.extend(self.pattern(at, "pattern", text)?.map(|pattern| Keyword::Pattern(pattern.into())));
        }
        Ok(())
    }

    pub(super) fn objects(&mut self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        let required = at.get("required", "a list of property names", names)?;
        node.extend(required.map(|names| Keyword::Required { names, given: None }));
        let mut properties =
            Properties { others: self.child(at, "additionalProperties")?, ..Default::default() };
        for (name, schema) in at.members("properties")? {
            properties.named.insert(name.clone(), self.member(at, "properties", name, schema)?);
        }
        for (text, schema) in at.members("patternProperties")? {
            let schema = self.member(at, "patternProperties", text, schema)?;
            properties.patterns.extend(self.pattern(at, "patternProperties", text)?.map(|it| (it, schema)));
        }
        if properties.others.is_some() || !properties.named.is_empty() || !properties.patterns.is_empty() {
            node.push(Keyword::Properties(properties.into()));
        }
        node.extend(self.child(at, "propertyNames")?.map(Keyword::PropertyNames));
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (given, demand) in at.members(keyword)? {
                node.push(match names(demand) {
                    Some(names) => Keyword::Required { names, given: Some(given.as_str().into()) },
                    None => {
                        Keyword::Dependent(given.as_str().into(), self.member(at, keyword, given, demand)?)
                    }
                });
            }
        }
        Ok(())
    }

    pub(super) fn arrays(&mut self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        let (prefix, rest) = match self.draft {
            Draft::V2020 => (self.children(at, "prefixItems")?, self.child(at, "items")?),
            _ if at.schema["items"].is_array() => {
                (self.children(at, "items")?, self.child(at, "additionalItems")?)
            }
            _ => (None, self.child(at, "items")?),
        };
        if prefix.is_some() || rest.is_some() {
            node.push(Keyword::Items { prefix: prefix.unwrap_or_default(), rest });
        }
        if let Some(schema) = self.child(at, "contains")? {
            let (min, max) = (at.count("minContains")?, at.count("maxContains")?);
            node.push(Keyword::Contains { schema, min: min.unwrap_or(1), max: max.unwrap_or(usize::MAX) });
        }
        if at.get("uniqueItems", "true or false", Value::as_bool)? == Some(true) {
            node.push(Keyword::UniqueItems);
        }
        Ok(())
    }

    pub(super) fn references(&mut self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = at.get(keyword, "a string", Value::as_str)? else { continue };
            let target = match keyword {
                "$ref" => self.references.resolve(&at.base, reference),
                _ => self.references.resolve_dynamic(&at.base, &at.scope, reference),
            };
            node.push(match target {
                Some((schema, base)) => {
                    let path = format_args!("schema{}", reference.trim_matches('#'));
                    Keyword::Ref(self.id(schema, &base, &at.scope, path)?)
                }
                // A meta-schema reference: check only the type, and leave the rest to the receiver.
                None if reference.contains("://json-schema.org/") && !reference.contains("#/") => {
                    Keyword::Type(Types::SCHEMA)
                }
                None => {
                    let fault = format_args!("{:?} is not in this schema", excerpt(reference, 200));
                    return Err(at.fault(keyword, fault));
                }
            });
        }
        Ok(())
    }

    pub(super) fn combinations(&mut self, at: &Subschema<'s>, node: &mut Vec<Keyword>) -> Result {
        node.extend(self.children(at, "allOf")?.map(Keyword::AllOf));
        for (keyword, is_exclusive) in [("anyOf", false), ("oneOf", true)] {
            let branches = self.children(at, keyword)?;
            node.extend(branches.map(|branches| Keyword::Choice { branches, is_exclusive }));
        }
        node.extend(self.child(at, "not")?.map(Keyword::Not));
        if let Some(condition) = self.child(at, "if")? {
            let (then, otherwise) = (self.child(at, "then")?, self.child(at, "else")?);
            node.push(Keyword::If { condition, then, otherwise });
        }
        if self.draft >= Draft::V2019 {
            for (keyword, of) in
                [("unevaluatedProperties", Types::OBJECT), ("unevaluatedItems", Types::ARRAY)]
            {
                node.extend(self.child(at, keyword)?.map(|schema| Keyword::Unevaluated(of, schema)));
            }
        }
        Ok(())
    }
}

fn names(list: &Value) -> Option<Box<[String]>> {
    list.as_array()?.iter().map(|name| name.as_str().map(String::from)).collect()
}
