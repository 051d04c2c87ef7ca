//! Extracts the text by which a tool is indexed for search.

use std::collections::VecDeque;

use indexmap::IndexSet;
use outrigger_rest::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::words::words;

const NAME_CHARS: usize = 128;
const LINE_CHARS: usize = 300;
const TEXT_CHARS: usize = 1000;
/// How much of an argument's description is kept.
const ARGUMENT_CHARS: usize = 120;
const MAX_ITEMS: usize = 16;
const MAX_FIELDS: usize = 64;
const MAX_SCHEMAS: usize = 300;

/// The usual names of a free-text search argument.
const TEXT_ARGUMENTS: [&str; 8] =
    ["q", "query", "search", "keyword", "term", "search term", "search query", "search text"];

/// A tool's searchable text. It may come from another process, so it is truncated when it is indexed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// The tool's name in its own service, without a gateway's prefix.
    pub(super) name: String,
    /// Its title and the first sentence of its description.
    pub(super) summary: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) details: String,
    /// Such as `GET /orders/{id}`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) route: String,
    /// The names, values and descriptions of its arguments.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) inputs: String,
    /// The names of the fields of its answer, with spaces between them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) outputs: String,
    /// What `describe_tool` says of its answer. It is not indexed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) answer: String,
    /// The names of the required arguments that have no `enum`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) required: Vec<String>,
    /// The `enum` values of the other required arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) choices: Vec<String>,
    /// Whether the tool has a free-text search argument.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) takes_text: bool,
}

impl Entry {
    pub fn of_tool(tool: &Tool) -> Self {
        let mut entry = Self::of_definition(&tool.definition());
        let request = &tool.operation.plan.main().request;
        entry.route = format!("{} {}", request.method().as_str(), request.path_template());
        if entry.outputs.is_empty() {
            entry.outputs = tool.answer_fields.to_string();
        }
        entry.answer = tool.answer.to_string();
        entry.bounded()
    }

    /// Builds the entry for a tool that is known only by its definition in `tools/list`.
    pub fn of_definition(definition: &Value) -> Self {
        let description = ["MODIFIES: ", "IRREVERSIBLE: ", "Deprecated. "]
            .iter()
            .fold(text(&definition["description"]).trim(), |rest, mark| rest.trim_start_matches(mark));
        let (first, details) =
            description.split_at(description.find(['\n', '.']).unwrap_or(description.len()));
        let title = definition["title"].as_str().unwrap_or(text(&definition["annotations"]["title"]));
        let outputs: IndexSet<_> = fields(&definition["outputSchema"]).map(|(name, _)| name).collect();
        let mut entry = Self {
            name: text(&definition["name"]).into(),
            summary: format!("{title} {first}").trim().into(),
            details: details.trim_start_matches(['.', '\n', ' ']).into(),
            outputs: Vec::from_iter(outputs).join(" "),
            ..Self::default()
        };
        entry.read_arguments(&definition["inputSchema"]);
        entry.bounded()
    }

    fn read_arguments(&mut self, schema: &Value) {
        for name in items(&schema["required"]).filter_map(Value::as_str).take(MAX_ITEMS) {
            let values = Vec::from_iter(values(&schema["properties"][name]).map(String::from));
            self.required.extend(values.is_empty().then(|| name.into()));
            self.choices.extend(values);
        }
        let mut names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
        self.takes_text = names.any(|name| TEXT_ARGUMENTS.contains(&&*Vec::from_iter(words(name)).join(" ")));

        // Names come first, so that truncation cuts the descriptions.
        let fields = Vec::from_iter(fields(schema));
        let names = fields.iter().map(|(name, _)| *name);
        let values = fields.iter().flat_map(|(_, schema)| values(schema));
        let prose = fields
            .iter()
            .flat_map(|(_, schema)| start(text(&schema["description"]), ARGUMENT_CHARS).split_whitespace());
        let all: IndexSet<_> = names.chain(values).chain(prose).collect();
        self.inputs = Vec::from_iter(all).join(" ");
    }

    pub(super) fn bounded(self) -> Self {
        let list =
            |list: &[String]| list.iter().take(MAX_ITEMS).map(|it| start(it, NAME_CHARS).into()).collect();
        Self {
            name: start(&self.name, NAME_CHARS).into(),
            summary: start(&self.summary, LINE_CHARS).into(),
            details: start(&self.details, TEXT_CHARS).into(),
            route: start(&self.route, LINE_CHARS).into(),
            inputs: start(&self.inputs, TEXT_CHARS).into(),
            outputs: start(&self.outputs, TEXT_CHARS).into(),
            answer: start(&self.answer, 2 * TEXT_CHARS).into(),
            required: list(&self.required),
            choices: list(&self.choices),
            takes_text: self.takes_text,
        }
    }

    /// Both are empty if it has no route.
    pub(super) fn method_and_path(&self) -> (&str, &str) {
        self.route.split_once(' ').unwrap_or_default()
    }

    /// The segments of its path that have no placeholder.
    pub(super) fn literal_segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.method_and_path().1.split('/').filter(|segment| !segment.is_empty() && !segment.contains('{'))
    }
}

fn start(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The string `enum` values of `schema` or of its items.
fn values(schema: &Value) -> impl Iterator<Item = &str> {
    items(&schema["enum"]).chain(items(&schema["items"]["enum"])).filter_map(Value::as_str).take(MAX_ITEMS)
}

/// The properties in `schema` and in its definitions, the outermost first.
fn fields(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let (mut found, mut queue) = (Vec::new(), VecDeque::from([schema]));
    for _ in 0..MAX_SCHEMAS {
        let Some(schema) = queue.pop_front().filter(|_| found.len() < MAX_FIELDS) else { break };
        let members = |key: &str| schema[key].as_object().into_iter().flatten().take(MAX_FIELDS);
        found.extend(members("properties").map(|(name, schema)| (name.as_str(), schema)));
        queue.extend(members("properties").chain(members("$defs")).map(|(_, schema)| schema));
        queue.extend(schema.get("items"));
        queue.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|key| items(&schema[key]).take(MAX_ITEMS)));
    }
    found.into_iter().take(MAX_FIELDS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_a_definition_and_travels_as_json() {
        let entry = Entry::of_definition(&json!({
            "name": "find",
            "description": "Deprecated. Finds things. It is slow.",
            "inputSchema": {
                "required": ["searchTerm", "kind"],
                "properties": {"searchTerm": {"description": "Any text"}, "kind": {"enum": ["order", 7]}},
            },
            "outputSchema": {"properties": {"hits": {"items": {"properties": {"id": {}}}}}},
        }));
        let sent = json!({
            "name": "find",
            "summary": "Finds things",
            "details": "It is slow.",
            "inputs": "searchTerm kind order Any text",
            "outputs": "hits id",
            "required": ["searchTerm"],
            "choices": ["order"],
            "takesText": true,
        });
        assert_eq!(json!(entry), sent);
        assert_eq!(serde_json::from_value::<Entry>(sent).unwrap(), entry);
    }

    #[test]
    fn takes_any_json_and_stays_small() {
        for odd in
            [json!(null), json!([1]), json!({"name": 1, "inputSchema": {"required": 2, "properties": []}})]
        {
            assert_eq!(Entry::of_definition(&odd), Entry::default());
        }
        let long = "é".repeat(5000);
        let sent =
            json!({"name": long, "route": long, "inputs": long, "required": vec![&long; 100], "newer": 1});
        let entry = serde_json::from_value::<Entry>(sent).unwrap().bounded();
        assert!(json!(entry).to_string().len() < 8000);
    }
}
