//! Reads the fields of an operation's response, for the tool search index and for a lock.

use std::collections::VecDeque;

use indexmap::IndexSet;
use outrigger_formats::document::Node;
use outrigger_lock::shape::Shape;

use super::description::Description;

const MAX_FIELDS: usize = 64;
const MAX_NAME_BYTES: usize = 64;
const MAX_DEPTH: usize = 3;
/// Limits on how many schemas are visited, and on how many members of any one list.
const MAX_SCHEMAS: usize = 200;
const MAX_MEMBERS: usize = 32;

/// The schema of the lowest 2xx response that has one, preferably in JSON. The document's order plays no part,
/// since a generator may change it from one run to the next.
pub(super) fn schema<'d>(description: &'d Description, operation: &'d Node) -> Option<&'d Node> {
    let answers = operation.get("responses").members().take(MAX_MEMBERS);
    let schemas = answers.filter(|(status, _)| status.starts_with('2')).flat_map(|(status, answer)| {
        let answer = description.resolve(answer).unwrap_or(&Node::Null);
        let media = answer.get("content").members().take(MAX_MEMBERS).chain([("", answer)]);
        media.map(move |(name, it)| ((status, !name.contains("json"), name), it.get("schema")))
    });
    schemas.filter(|(_, schema)| schema.is_map()).min_by_key(|(rank, _)| *rank).map(|(_, schema)| schema)
}

pub(super) fn shape(description: &Description, schema: Option<&Node>) -> Shape {
    Shape::of_schema(schema.unwrap_or(&Node::Null), |reference| description.target(reference).ok())
}

/// The response's field names, outermost first, separated by spaces.
pub(super) fn fields(description: &Description, schema: Option<&Node>) -> Box<str> {
    let (mut names, mut queue) = (IndexSet::new(), VecDeque::from_iter(schema.map(|schema| (schema, 1))));
    for _ in 0..MAX_SCHEMAS {
        let Some((schema, depth)) = queue.pop_front().filter(|_| names.len() < MAX_FIELDS) else { break };
        let Ok(schema) = description.resolve(schema) else { continue };
        for (name, field) in schema.get("properties").members().take(MAX_FIELDS) {
            names.extend((name.len() <= MAX_NAME_BYTES).then_some(name));
            queue.extend((depth < MAX_DEPTH).then_some((field, depth + 1)));
        }
        // These subschemas describe the same nesting level, so they are visited before nested fields.
        for key in ["items", "allOf", "anyOf", "oneOf"] {
            let parts = schema.get(key).one_or_many().iter().take(MAX_MEMBERS).rev();
            parts.filter(|part| part.is_map()).for_each(|part| queue.push_front((part, depth)));
        }
    }
    Vec::from_iter(names.into_iter().take(MAX_FIELDS)).join(" ").into()
}
