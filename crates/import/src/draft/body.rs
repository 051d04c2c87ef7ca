//! Derives tool arguments from a recorded request body.

use outrigger_crds::Location;
use quick_xml::{Reader, events::Event};
use serde_json::{Map, Value, json};

use super::{
    fields::{self, Field},
    secrets::Secrets,
};
use crate::recording::{Body, Pair, Request};

const MAX_OUTLINE_BYTES: usize = 1500;

#[derive(Default)]
pub(super) struct BodyDraft {
    pub content_type: Option<String>,
    pub fields: Vec<Field>,
    /// Body values, such as an RPC method name, that distinguish this operation from others at the same URL.
    pub route: Vec<String>,
    pub expression: Option<String>,
    pub is_read: bool,
}

pub(super) fn draft(request: &Request, secrets: &Secrets) -> BodyDraft {
    let declared = request.media_type().filter(|it| it.parse::<mime::Mime>().is_ok());
    let raw = declared.clone().filter(|it| !it.ends_with("urlencoded"));
    let whole = |content_type: String, field| BodyDraft {
        content_type: Some(content_type),
        fields: vec![field],
        ..BodyDraft::default()
    };
    match &request.body {
        Body::None => BodyDraft::default(),
        Body::Form(pairs) => of_form("form", pairs, secrets),
        Body::Multipart(pairs) => of_form("multipart", pairs, secrets),
        Body::Json(value) => {
            let content_type = declared.filter(|it| it.ends_with("json") && it != "application/json");
            BodyDraft { content_type, ..of_json(value, secrets) }
        }
        Body::File => {
            let field = Field::new(None, Location::Body, json!({"type": "string", "format": "binary"}));
            whole(raw.unwrap_or("application/octet-stream".into()), field)
        }
        Body::Text(text) => {
            let outline = outline(text).filter(|it| !it.is_empty());
            let content_type = raw.unwrap_or(if outline.is_some() { "xml" } else { "text" }.into());
            let description = outline.map(|it| format!("XML in the form {}", secrets.prose(&it)));
            let field = Field::new(None, Location::Body, json!({"type": "string"}));
            whole(content_type, Field { description, ..field })
        }
    }
}

fn of_form(content_type: &str, pairs: &[Pair], secrets: &Secrets) -> BodyDraft {
    let (fixed, open): (Vec<&Pair>, Vec<&Pair>) =
        pairs.iter().partition(|it| !it.is_disabled && fields::is_routing(&it.name, &it.value, secrets));
    let mut fields: Vec<Field> = fixed.iter().map(|it| Field::fixed(&it.name, &it.value)).collect();
    fields.extend(fields::of_pairs(open.into_iter(), Location::Body, secrets));
    let route = fixed.iter().map(|it| it.value.clone()).collect();
    BodyDraft { content_type: Some(content_type.into()), fields, route, ..BodyDraft::default() }
}

fn of_json(value: &Value, secrets: &Secrets) -> BodyDraft {
    let Some(members) = value.as_object().filter(|it| !it.is_empty()) else {
        let field = Field::new(None, Location::Body, fields::of_json("", value, 0, secrets));
        let default = value.is_object().then(|| json!({}));
        let field = Field { is_required: default.is_none(), default, ..field };
        return BodyDraft { fields: vec![field], ..BodyDraft::default() };
    };
    if let Some(draft) = of_graphql(members, secrets) {
        return draft;
    }
    let mut draft = BodyDraft::default();
    for (name, member) in members {
        if let Some(text) = member.as_str().filter(|text| fields::is_routing(name, text, secrets)) {
            draft.fields.push(Field::fixed(name, text));
            draft.route.extend((name != "jsonrpc").then(|| text.into()));
        } else {
            let schema = fields::of_json(name, member, 0, secrets);
            draft.fields.push(Field::new(Some(name), Location::Body, schema));
        }
    }
    draft
}

/// Drafts a GraphQL request as a fixed query whose variables are the arguments. Returns `None` for other
/// bodies, and for a query that contains a string literal, a comment, a `{{variable}}` or a secret.
fn of_graphql(members: &Map<String, Value>, secrets: &Secrets) -> Option<BodyDraft> {
    let query = members.get("query")?.as_str()?.trim();
    let words: Vec<&str> =
        query.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
    let is_named = matches!(words.first(), Some(&("query" | "mutation")));
    let is_graphql = (is_named || query.starts_with('{')) && query.ends_with('}');
    let is_plain =
        !query.contains(['"', '#']) && !query.contains("{{") && !words.iter().any(|it| secrets.is(it));
    let no_variables = Map::new();
    let variables = members.get("variables").and_then(Value::as_object).unwrap_or(&no_variables);
    let field = |(name, value): (&String, _)| {
        Field::new(Some(name), Location::None, fields::of_json(name, value, 0, secrets))
    };
    let on_one_line = || query.split_whitespace().collect::<Vec<_>>().join(" ");
    (is_graphql && is_plain).then(|| BodyDraft {
        content_type: None,
        fields: variables.iter().map(field).collect(),
        route: words.get(usize::from(is_named)).map(|it| (*it).into()).into_iter().collect(),
        expression: Some(format!("{{query: {}, variables: $args}}", json!(on_one_line()))),
        is_read: !words.contains(&"mutation"),
    })
}

/// The tags of an XML document, without text content or attribute values (except for namespaces).
fn outline(text: &str) -> Option<String> {
    let (mut reader, mut outline) = (Reader::from_str(text), String::new());
    while outline.len() < MAX_OUTLINE_BYTES {
        let event = reader.read_event().ok()?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                outline += &format!("<{}", tag.name().as_ref());
                for attribute in tag.attributes().flatten().take(20) {
                    let name = attribute.key.as_ref();
                    let value = if name.starts_with("xmlns") { &*attribute.value } else { "…" };
                    outline += &format!(" {name}=\"{value}\"");
                }
                outline += if matches!(event, Event::Empty(_)) { "/>" } else { ">" };
            }
            Event::End(tag) => outline += &format!("</{}>", tag.name().as_ref()),
            Event::Eof => break,
            _ => {}
        }
    }
    Some(outline)
}
