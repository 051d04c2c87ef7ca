//! Drafts a GraphQL request as a fixed operation, whose variables and literals are the arguments.

use indexmap::{IndexMap, IndexSet};
use outrigger_crds::{Effect, Location};
use serde_json::{Map, Value, json};

use super::{
    fields::{self, Field},
    jq,
    secrets::{Secrets, is_sensitive},
    verbs,
    words::is_among,
};
use crate::recording;

/// The members of a request. In a query or a form, `variables` and `extensions` are JSON text.
pub(super) const MEMBERS: [&str; 4] = ["query", "operationName", "variables", "extensions"];
/// An answer reports its errors with a status of 200.
pub(super) const ERRORS: &str = ".errors? | select(length > 0)";
const MAX_NAME_BYTES: usize = 50;

pub(super) struct Operation {
    pub name: String,
    /// `None` for a persisted query, whose text is not sent.
    pub effect: Option<Effect>,
    pub arguments: Vec<Field>,
    /// The expression for each member of the request.
    pub members: IndexMap<String, String>,
}

/// Whether `path` ends as `/graphql`, `/gql/` or `/graphql.json` does.
pub(super) fn is_endpoint(path: &str) -> bool {
    let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    last.split('.').next().is_some_and(|name| is_among("graphql gql", name))
}

/// Returns `None` if `request` is not GraphQL.
pub(super) fn draft(request: &Map<String, Value>, secrets: &Secrets) -> Option<Operation> {
    let parsed = |name| match request.get(name) {
        Some(Value::String(text)) => recording::json(text).unwrap_or_default(),
        other => other.cloned().unwrap_or_default(),
    };
    let (variables, extensions) = (parsed("variables"), parsed("extensions"));
    let persisted = &extensions["persistedQuery"];
    let mut document = Document::default();
    document.names.extend(variables.as_object().into_iter().flat_map(Map::keys).cloned());
    match request.get("query").and_then(Value::as_str) {
        Some(query) => document.read(query.trim(), secrets)?,
        None => persisted["sha256Hash"].as_str().map(drop)?,
    }
    let names = Vec::from_iter(document.names.iter().filter(|name| !document.literals.contains_key(*name)));
    if !names.iter().all(|name| jq::is_identifier(name) && name.len() <= MAX_NAME_BYTES) {
        return None;
    }
    let variable = |name: &&String| {
        Field::new(Some(name), Location::None, fields::of_json(name, &variables[*name], 0, secrets))
    };
    let mut arguments = Vec::from_iter(names.iter().map(variable));

    let chosen = request.get("operationName").and_then(Value::as_str).filter(|it| jq::is_identifier(it));
    let mut members = IndexMap::new();
    for (name, value) in request {
        let expression = match (&**name, value) {
            (_, Value::Null) => "null".into(),
            ("query", _) => format!("\"{}\"", document.text),
            ("operationName", _) => chosen.map_or("null".into(), jq::string),
            ("variables", _) => "{}".into(),
            ("extensions", _) if persisted.is_object() => json!({"persistedQuery": persisted}).to_string(),
            _ if jq::is_identifier(name) && !document.names.contains(name) => {
                arguments.push(Field::new(
                    Some(name),
                    Location::None,
                    fields::of_json(name, value, 0, secrets),
                ));
                jq::member("$args", name)
            }
            _ => return None,
        };
        members.insert(name.clone(), expression);
    }
    if !names.is_empty() {
        // An unset variable must stay unset, since null may clear a field.
        let names = Vec::from_iter(names.iter().map(|name| jq::string(name))).join(", ");
        members.insert("variables".into(), format!("$args | with_entries(select(.key | IN({names})))"));
    }
    arguments.extend(document.literals.into_values());

    let mut operations = document.definitions.iter().filter(|it| it.kind != "fragment");
    let operation = operations.clone().find(|it| it.name.as_deref() == chosen).or(operations.next());
    let name = chosen.or(operation.and_then(|it| it.name.as_deref().or(it.fields.first().map(|it| &**it))));
    Some(Operation {
        name: name.unwrap_or_default().into(),
        effect: operation.map(Definition::effect),
        arguments,
        members,
    })
}

#[derive(Default)]
struct Document {
    /// The inside of a jq string that gives the document, on one line and without its comments.
    text: String,
    definitions: Vec<Definition>,
    /// The names of the variables and of the literals' arguments.
    names: IndexSet<String>,
    literals: IndexMap<String, Field>,
}

#[derive(Default)]
struct Definition {
    kind: String,
    name: Option<String>,
    /// The names at the top level of its selection.
    fields: Vec<String>,
}

impl Definition {
    fn effect(&self) -> Effect {
        let named = self.fields.iter().filter_map(|field| verbs::of_action(field));
        if self.kind == "mutation" { named.fold(Effect::Write, Effect::max) } else { Effect::Read }
    }
}

impl Document {
    fn read(&mut self, query: &str, secrets: &Secrets) -> Option<()> {
        let tokens = tokens(query)?;
        let declared = tokens.windows(2).filter(|pair| pair[0] == "$").map(|pair| pair[1].into());
        self.names.extend(declared);
        let (mut depth, mut is_open, mut previous, mut label) = (0_usize, false, "", "value");
        for token in tokens {
            if token == " " {
                self.text.push(' ');
                continue;
            }
            // A variable's default belongs to the operation, and is no recorded value.
            let is_default = previous == "=" && !is_sensitive(label) && !secrets.are_in(token);
            if is_default && !token.starts_with("{{") {
                let quoted = jq::string(token);
                self.text += &quoted[1..quoted.len() - 1];
            } else if let Some(schema) = literal_schema(token) {
                // A literal is only ever an argument's value, which rules out JSON and other languages.
                (depth > 0 && previous != "{").then(|| self.add_literal(label, token, schema))?;
            } else if secrets.are_in_name(token) {
                return None;
            } else {
                self.text += token;
            }
            if !is_open {
                let kind = if token == "{" { "query" } else { token };
                ["query", "mutation", "subscription", "fragment"].contains(&kind).then_some(())?;
                self.definitions.push(Definition { kind: kind.into(), ..Definition::default() });
            }
            let definition = self.definitions.last_mut()?;
            match token {
                "{" | "(" => depth += 1,
                "}" | ")" => depth = depth.checked_sub(1)?,
                ":" => label = previous,
                _ if !jq::is_identifier(token) => {}
                _ if depth == 0 && previous == definition.kind => definition.name = Some(token.into()),
                _ if depth == 1 && !matches!(previous, "$" | "@") => definition.fields.push(token.into()),
                _ => {}
            }
            if token == "{" && depth == 1 {
                definition.fields.clear();
            }
            (is_open, previous) = (depth > 0 || token != "}", token);
        }
        (!is_open && !self.definitions.is_empty()).then_some(())
    }

    /// A literal may be a password or one record's id, so an argument takes its place.
    fn add_literal(&mut self, label: &str, token: &str, schema: Value) {
        let label =
            if jq::is_identifier(label) { format!("{label:.MAX_NAME_BYTES$}") } else { "value".into() };
        let mut name = label.clone();
        for number in self.names.len() + 1.. {
            if self.names.insert(name.clone()) {
                break;
            }
            name = format!("{label}{number}");
        }
        let is_count = fields::is_count(&label) || is_among("first last", &label);
        let default = token.parse::<u32>().ok().filter(|_| is_count).map(Value::from);
        // A JSON string or number is also a GraphQL one, so a value cannot become a part of the query.
        self.text += &format!("\\({} | tojson)", jq::member("$args", &name));
        let field = Field::new(Some(&name), Location::None, schema);
        self.literals.insert(name, Field { is_required: default.is_none(), default, ..field });
    }
}

fn literal_schema(token: &str) -> Option<Value> {
    match token.chars().next()? {
        '"' => Some(json!({"type": "string"})),
        '-' | '0'..='9' => Some(json!({"type": "number"})),
        _ => token.starts_with("{{").then(|| json!({"type": "number"})),
    }
}

/// Splits a document into tokens. White space and comments between two tokens become one space.
fn tokens(mut text: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = |is_in: fn(char) -> bool| text.find(|c| !is_in(c)).unwrap_or(text.len());
        let length = match first {
            '#' => run(|c| c != '\n'),
            '"' => string_length(text)?,
            '{' if text.starts_with("{{") => text.find("}}")? + 2,
            '-' | '0'..='9' => run(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)),
            'a'..='z' | 'A'..='Z' | '_' => run(|c| c.is_ascii_alphanumeric() || c == '_'),
            _ if first.is_whitespace() || "!$&().,:=@[]{|}".contains(first) => first.len_utf8(),
            _ => return None,
        };
        let (token, rest) = text.split_at(length);
        if first != '#' && !first.is_whitespace() {
            tokens.push(token);
        } else if tokens.last().is_some_and(|last| *last != " ") {
            tokens.push(" ");
        }
        text = rest;
    }
    Some(tokens)
}

fn string_length(text: &str) -> Option<usize> {
    let quote: &[u8] = if text.starts_with(r#"""""#) { br#"""""# } else { b"\"" };
    let mut end = quote.len();
    loop {
        let rest = text.as_bytes().get(end..)?;
        if rest.starts_with(quote) {
            return Some(end + quote.len());
        }
        end += if rest.starts_with(b"\\") { 2 } else { 1 };
    }
}
