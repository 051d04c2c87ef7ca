//! Converts the schema keywords that have no subschemas (`enum`, `minimum`, …) to JSON Schema 2020-12.
//!
//! Only known keywords with valid values are copied, so the result compiles whatever the document contains.

use std::collections::{HashMap, HashSet};

use outrigger_formats::document::Node;
use outrigger_schema::{pattern, pattern::Dialect};
use serde_json::{Map, Number, Value, json};

use super::merged::MergedSchema;

const MAX_ENUM_VALUES: usize = 2000;
const MAX_ENUM_BYTES: usize = 32 << 10;
const MAX_PATTERN_BYTES: usize = 1000;
const MAX_PATTERNS: usize = 2000;
const MAX_SAMPLE_BYTES: usize = 200;

/// Caches whether each regex pattern compiles, since compiling is slow.
#[derive(Default)]
pub(super) struct Patterns(HashMap<String, bool>);

impl Patterns {
    fn repair<'p>(&mut self, pattern: &'p str) -> Option<&'p str> {
        // Ruby, PHP and JavaScript generators write `/^a$/`, perhaps with flags.
        let pattern = match pattern.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
            Some((inner, "")) if !inner.is_empty() => inner,
            Some((_, flags)) if flags.chars().all(|flag| "gimsux".contains(flag)) => return None,
            _ => pattern,
        };
        if pattern.len() <= MAX_PATTERN_BYTES && self.0.len() < MAX_PATTERNS && !self.0.contains_key(pattern)
        {
            self.0.insert(pattern.into(), pattern::is_readable(pattern, Dialect::Any));
        }
        self.0.get(pattern).is_some_and(|compiles| *compiles).then_some(pattern)
    }
}

/// The validation keywords of `merged` that apply to `types`, other than the type itself and subschemas.
pub(super) fn constraints(
    merged: &MergedSchema<'_>,
    types: &[&str],
    patterns: &mut Patterns,
) -> Map<String, Value> {
    let mut schema = Map::new();
    let allows = |name| types.is_empty() || types.contains(&name);
    if let Some(values) = enumeration(merged, types) {
        schema.insert("enum".into(), values.into());
    }
    if let Some(format) = merged.get("format").text().filter(|format| (1..=40).contains(&format.len())) {
        schema.insert("format".into(), format.into());
    }
    if allows("string") {
        schema.extend(counts(merged, "minLength", "maxLength"));
        let pattern = merged.get("pattern").text().and_then(|pattern| patterns.repair(pattern));
        schema.extend(pattern.map(|pattern| ("pattern".into(), pattern.into())));
    }
    if allows("number") || allows("integer") {
        schema.extend(bound(merged, "minimum", "exclusiveMinimum"));
        schema.extend(bound(merged, "maximum", "exclusiveMaximum"));
        let step = number(merged.get("multipleOf")).filter(|step| step.as_f64() > Some(0.0));
        schema.extend(step.map(|step| ("multipleOf".into(), step.into())));
    }
    if allows("array") {
        schema.extend(counts(merged, "minItems", "maxItems"));
        if merged.get("uniqueItems").is_true() {
            schema.insert("uniqueItems".into(), true.into());
        }
    }
    schema
}

/// The default and an example, if they are short and of the right type.
pub(super) fn samples(
    merged: &MergedSchema<'_>,
    types: &[&str],
) -> impl Iterator<Item = (String, Value)> + use<> {
    let sample = |node: &Node| {
        if node.one_or_many().iter().take(20).filter_map(Node::text).any(|text| text.len() > MAX_SAMPLE_BYTES)
        {
            return None;
        }
        let value = match node {
            Node::List(items) if types.contains(&"array") && items.len() <= 20 => {
                items.iter().map(|item| scalar(item, &[])).collect::<Option<Value>>()
            }
            _ => scalar(node, types),
        };
        value.filter(|value| value.to_string().len() <= MAX_SAMPLE_BYTES)
    };
    let example = sample(merged.get("example")).or_else(|| sample(merged.get("examples").items().first()?));
    let default = sample(merged.get("default")).map(|value| ("default".into(), value));
    default.into_iter().chain(example.map(|value| ("examples".into(), json!([value]))))
}

/// The schema's default, unless it is empty or fails validation, as generators' placeholder values do.
pub(super) fn usable_default(schema: &Map<String, Value>) -> Option<Value> {
    let default = schema.get("default").filter(|default| *default != "")?;
    let schema = outrigger_schema::Schema::new(&schema.clone().into(), false);
    schema.faults_of_default(default).is_empty().then(|| default.clone())
}

/// Lists `values` in the schema `property`. Other values are rejected only if the list is `complete`.
pub(super) fn show_values(property: &mut Map<String, Value>, values: &[&str], complete: bool) {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    if let Some(Value::Array(own)) = property.get_mut("enum") {
        let shared: Vec<Value> = own.iter().filter(|it| values.contains(&&*as_text(it))).cloned().collect();
        if shared.len() == values.len() && (complete || values.len() == 1) && !shared.is_empty() {
            *own = shared;
        }
        return;
    }
    let kind = property.get("type").map(|kind| kind.get(0).unwrap_or(kind)).and_then(Value::as_str);
    let kind = kind.unwrap_or("string").to_owned();
    let typed = values.iter().map(|value| scalar(&Node::Text((*value).into()), &[&kind]));
    let Some(values) = typed.collect::<Option<Vec<Value>>>().filter(|values| !values.is_empty()) else {
        return;
    };
    if complete {
        property.entry("type").or_insert(kind.into());
        property.insert("enum".into(), values.into());
    } else if !property.contains_key("anyOf") {
        let others = property.shift_remove("type").unwrap_or_else(|| kind.clone().into());
        property.insert("anyOf".into(), json!([{"type": kind, "enum": values}, {"type": others}]));
    }
}

/// The `enum` or `const` values of `merged`, if all of them can be coerced to one of `types`.
pub(super) fn enumeration(merged: &MergedSchema<'_>, types: &[&str]) -> Option<Vec<Value>> {
    let constant = merged.get("const");
    let listed = if constant.is_null() { merged.get("enum").items() } else { std::slice::from_ref(constant) };
    let bytes = || listed.iter().filter_map(Node::text).map(str::len).sum::<usize>();
    if !(1..=MAX_ENUM_VALUES).contains(&listed.len()) || bytes() > MAX_ENUM_BYTES {
        return None;
    }
    let value = |node: &Node| if node.is_null() { Some(Value::Null) } else { scalar(node, types) };
    let mut values: Vec<Value> = listed.iter().map(value).collect::<Option<_>>()?;
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    Some(values)
}

/// Coerces `node` to one of `types`. Generators write `"1"` for an integer, and people `1` for a string.
fn scalar(node: &Node, types: &[&str]) -> Option<Value> {
    let allows = |name| types.is_empty() || types.contains(&name);
    let numeric = || {
        let fits = |number: &Number| allows("number") || (allows("integer") && is_whole(number));
        number(node).filter(fits).map(Value::Number)
    };
    let boolean = || node.flag().filter(|_| allows("boolean")).map(Value::Bool);
    let string = |text: &str| allows("string").then(|| text.into());
    match node {
        Node::Bool(flag) => boolean().or_else(|| string(&flag.to_string())),
        Node::Number(text) => numeric().or_else(|| string(text)),
        Node::Text(text) => string(text).or_else(numeric).or_else(boolean),
        _ => None,
    }
}

fn is_whole(number: &Number) -> bool {
    number.as_f64().is_some_and(|number| number.fract() == 0.0)
}

/// Parses a number. Rejects extremes such as `1e999999` and `1e-999999`, which exact arithmetic would expand.
fn number(node: &Node) -> Option<Number> {
    let text = node.text().filter(|text| text.len() <= 64)?;
    let exponent = text.split_once(['e', 'E']).map_or(Ok(0), |(_, exponent)| exponent.parse::<i32>());
    exponent.ok().filter(|exponent| (-300..=300).contains(exponent))?;
    text.parse().ok().filter(|number: &Number| number.as_f64().is_some())
}

/// Reads a minimum or maximum. The `exclusive` keyword is a flag in Draft 4, and a number in later drafts.
fn bound(merged: &MergedSchema<'_>, inclusive: &str, exclusive: &str) -> Option<(String, Value)> {
    let keyword = if merged.get(exclusive).is_true() { exclusive } else { inclusive };
    let modern = number(merged.get(exclusive)).map(|limit| (exclusive.into(), limit.into()));
    modern.or_else(|| Some((keyword.into(), number(merged.get(inclusive))?.into())))
}

/// Reads length or item limits, ignoring the 0 and 2147483647 that Java generators write for no limit.
fn counts(merged: &MergedSchema<'_>, least: &str, most: &str) -> Vec<(String, Value)> {
    let count = |keyword: &str| {
        let count = number(merged.get(keyword)).filter(is_whole)?.as_f64()?;
        let limits =
            count < f64::from(i32::MAX) && (count > 0.0 || (count == 0.0 && keyword.starts_with("max")));
        limits.then(|| (keyword.into(), (count as u32).into()))
    };
    [least, most].into_iter().filter_map(count).collect()
}
