//! Derives tool arguments from a recorded request body.

use mime::Mime;
use outrigger_crds::{Effect, Location};
use serde_json::{Map, Value, json};

use super::{
    fields::{self, Field},
    graphql, jq,
    secrets::{Secrets, is_sensitive},
    selector::{Selector, is_action},
    verbs,
    words::is_among,
    xml,
};
use crate::recording::{self, Body, Pair, Request, parse_xml};

/// Old servers leave out the members by which a JSON-RPC error is recognized with no `errorWhen`.
const RPC_ERROR: &str = ".error?";
const MAX_BATCH: usize = 50;

/// What a request carries besides its path and headers.
#[derive(Default)]
pub(super) struct BodyDraft {
    pub content_type: Option<String>,
    /// The recorded `Content-Type`, if `content_type` cannot say it.
    pub type_header: Option<String>,
    pub fields: Vec<Field>,
    pub selectors: Vec<Selector>,
    pub expression: Option<String>,
    /// The effect, if the protocol states it.
    pub effect: Option<Effect>,
    pub error_when: Option<&'static str>,
}

/// The calls of a JSON-RPC or GraphQL batch, each of which is an operation of its own.
pub(super) fn batch<'b>(body: &'b Body, secrets: &Secrets) -> Option<&'b [Value]> {
    let Body::Json(Value::Array(calls)) = body else { return None };
    let is_call = |call: &Value| {
        call.get("jsonrpc").is_some()
            || call.as_object().is_some_and(|it| graphql::draft(it, secrets).is_some())
    };
    ((1..=MAX_BATCH).contains(&calls.len()) && calls.iter().all(is_call)).then_some(calls)
}

/// `is_button` says whether a form field is the button that was pressed.
pub(super) fn draft(
    request: &Request,
    body: &Body,
    is_button: impl Fn(&Pair) -> bool,
    secrets: &Secrets,
) -> BodyDraft {
    let declared = request.header("content-type").and_then(media_type);
    match body {
        Body::None => BodyDraft::default(),
        Body::Form(pairs) => of_form("form", pairs, is_button, secrets),
        Body::Multipart(pairs) => of_form("multipart", pairs, is_button, secrets),
        Body::Json(value) => {
            let is_json =
                request.media_type().is_some_and(|it| it.ends_with("/json") || it.ends_with("+json"));
            let declared = declared.filter(|it| it != "application/json");
            let (content_type, type_header) = if is_json { (declared, None) } else { (None, declared) };
            BodyDraft { content_type, type_header, ..of_json(value, secrets) }
        }
        Body::File => BodyDraft {
            content_type: declared.or(Some("application/octet-stream".into())),
            fields: vec![Field::new(None, Location::Body, json!({"type": "string", "format": "binary"}))],
            ..BodyDraft::default()
        },
        Body::Text(text) => of_text(text, declared, secrets),
    }
}

/// Drafts the JSON that a field holds, as in `request={"action":"delete"}` or GraphQL's upload form.
pub(super) fn within(pair: &Pair, secrets: &Secrets) -> Option<BodyDraft> {
    let is_object = pair.value.starts_with('{') && !graphql::MEMBERS.contains(&&*pair.name);
    is_object.then(|| recording::json(&pair.value)).flatten().map(|value| of_json(&value, secrets))
}

/// The recorded media type with its parameters, such as SOAP 1.2's `action` or a batch's `boundary`. Bodies are
/// sent as UTF-8, so any other charset is dropped.
fn media_type(header: &str) -> Option<String> {
    let is_kept = |piece: &&str| {
        let piece = piece.trim().to_ascii_lowercase().replace('"', "");
        let is_credential = piece.split_once('=').is_some_and(|(name, _)| is_sensitive(name));
        !piece.is_empty()
            && !is_credential
            && piece.strip_prefix("charset=").is_none_or(|charset| charset == "utf-8")
    };
    let kept = Vec::from_iter(header.split(';').filter(is_kept)).join(";");
    let essence = header.split(';').next().unwrap_or_default().trim();
    [&*kept, essence].into_iter().find(|it| !it.contains('{') && it.parse::<Mime>().is_ok()).map(String::from)
}

fn of_text(text: &str, declared: Option<String>, secrets: &Secrets) -> BodyDraft {
    let media = declared.as_ref().and_then(|it| it.parse::<Mime>().ok());
    let as_request = Map::from_iter([("query".into(), text.into())]);
    let is_graphql = media.as_ref().is_some_and(|it| it.subtype() == "graphql");
    if let Some(mut operation) = is_graphql.then(|| graphql::draft(&as_request, secrets)).flatten() {
        let expression = operation.members.shift_remove("query");
        return BodyDraft { content_type: declared, expression, ..of_graphql(operation) };
    }
    let root = parse_xml(text);
    if let Some((method, samples)) = root.as_ref().and_then(xml::rpc_call) {
        let type_header = declared.filter(|it| it != "text/xml");
        return BodyDraft { type_header, ..of_xml_rpc(method, &samples, secrets) };
    }
    let parameter = |name| media.as_ref()?.get_param(name).map(|it| it.as_str());
    let in_body = root.map(|root| xml::selectors(&root, secrets)).unwrap_or_default();
    let description = match parameter("boundary") {
        Some(boundary) => {
            Some(format!("Parts that are separated by --{boundary}, in lines that end with CRLF"))
        }
        None => xml::outline(text, &in_body).map(|it| format!("XML in the form {}", secrets.prose(&it))),
    };
    let selectors =
        parameter("action").map(|it| Selector::new("action", it)).into_iter().chain(in_body).collect();
    BodyDraft {
        content_type: declared.or(Some(if description.is_some() { "xml" } else { "text" }.into())),
        fields: vec![Field { description, ..Field::new(None, Location::Body, json!({"type": "string"})) }],
        selectors,
        ..BodyDraft::default()
    }
}

fn of_xml_rpc(method: &str, samples: &[Value], secrets: &Secrets) -> BodyDraft {
    let (mut fields, mut parameters) = (Vec::new(), Vec::new());
    for (number, sample) in (1..).zip(samples) {
        let name = format!("param{number}");
        let argument = jq::member("$args", &name);
        // The tool adds the wrapper that chooses a type which JSON lacks.
        let wrapper =
            sample.as_object().and_then(|it| it.iter().next()).filter(|(key, _)| key.starts_with('$'));
        let schema = fields::of_json(&name, wrapper.map_or(sample, |(_, inner)| inner), 0, secrets);
        fields.push(Field {
            is_required: !sample.is_null(),
            ..Field::new(Some(&name), Location::None, schema)
        });
        parameters.push(match wrapper {
            Some((key, _)) => jq::object([(&**key, argument)].into_iter()),
            None => argument,
        });
    }
    BodyDraft {
        content_type: Some("xmlrpc".into()),
        fields,
        selectors: vec![Selector::new("methodName", method)],
        expression: Some(format!(
            "{{methodName: {}, params: [{}]}}",
            jq::string(method),
            parameters.join(", ")
        )),
        ..BodyDraft::default()
    }
}

fn of_form(
    content_type: &str,
    pairs: &[Pair],
    is_button: impl Fn(&Pair) -> bool,
    secrets: &Secrets,
) -> BodyDraft {
    let content_type = Some(content_type.into());
    if let Some(draft) = of_graphql_pairs(pairs, Location::Body, secrets) {
        return BodyDraft { content_type, ..draft };
    }
    let (mut draft, mut open) = (BodyDraft { content_type, ..BodyDraft::default() }, Vec::new());
    for pair in pairs {
        let button = || is_button(pair).then(|| Selector::new(&pair.name, &pair.value));
        match Selector::of_pair(pair, secrets).or_else(button) {
            Some(selector) => draft.selectors.push(selector),
            None => open.push(pair),
        }
    }
    draft.fields = fields::fixed_pairs(&draft.selectors);
    draft.fields.extend(fields::of_pairs(open.into_iter(), Location::Body, secrets));
    draft
}

/// Drafts GraphQL that is sent as query parameters or form fields.
pub(super) fn of_graphql_pairs(pairs: &[Pair], location: Location, secrets: &Secrets) -> Option<BodyDraft> {
    let own = pairs.iter().filter(|it| !it.is_disabled && graphql::MEMBERS.contains(&&*it.name));
    let request = Map::from_iter(own.map(|it| (it.name.clone(), it.value.clone().into())));
    let mut operation = graphql::draft(&request, secrets)
        .filter(|_| location == Location::Query || request.len() == pairs.len())?;
    for (name, expression) in std::mem::take(&mut operation.members) {
        let is_text = name == "query" || name == "operationName";
        let value = if is_text { expression } else { format!("{expression} | tojson") };
        operation.arguments.push(Field::computed(&name, location, value));
    }
    Some(of_graphql(operation))
}

fn of_graphql(operation: graphql::Operation) -> BodyDraft {
    let members = operation.members.iter().map(|(name, value)| (&**name, value.clone()));
    BodyDraft {
        expression: (members.len() > 0).then(|| jq::object(members)),
        selectors: vec![Selector::new("operationName", &operation.name)],
        fields: operation.arguments,
        effect: operation.effect,
        error_when: Some(graphql::ERRORS),
        ..BodyDraft::default()
    }
}

fn of_json(value: &Value, secrets: &Secrets) -> BodyDraft {
    let Some(members) = value.as_object().filter(|it| !it.is_empty()) else {
        let field = Field::new(None, Location::Body, fields::of_json("", value, 0, secrets));
        let default = value.is_object().then(|| json!({}));
        let field = Field { is_required: default.is_none(), default, ..field };
        return BodyDraft { fields: vec![field], ..BodyDraft::default() };
    };
    if let Some(operation) = graphql::draft(members, secrets) {
        return of_graphql(operation);
    }
    let has = |name| members.contains_key(name);
    let is_rpc = value["method"].is_string() && (has("jsonrpc") || (has("params") && has("id")));
    let mut draft = BodyDraft { error_when: is_rpc.then_some(RPC_ERROR), ..BodyDraft::default() };
    for (name, member) in members {
        let mut field = Field::new(Some(name), Location::Body, fields::of_json(name, member, 0, secrets));
        if let Some(selector) = json_selector(name, member, secrets) {
            field = Field::fixed(name, member.clone());
            draft.selectors.extend((name != "jsonrpc").then_some(selector));
        } else if is_rpc && name == "id" {
            // A call with no id is a notification, which gets no answer.
            field.default = Some(if member.is_string() { json!("1") } else { json!(1) });
        } else if let Some(inner) = member.as_object() {
            if members.len() == 1 && verbs::of_action(name).is_some() {
                draft.selectors.push(Selector::new("", name));
                field.is_required = true;
            }
            // Other objects are data, in which `method` may well be a way to pay.
            let may_select = |value: &Value| {
                let has_verb = value.as_str().and_then(verbs::of_action).is_some();
                is_among("params request header", name) || (has_verb && is_among("data payload body", name))
            };
            for (key, value) in inner.iter().filter(|(_, value)| may_select(value)) {
                let selector = json_selector(key, value, secrets).filter(|_| is_action(key));
                selector.iter().for_each(|_| field.fix_property(key, value));
                draft.selectors.extend(selector);
            }
        }
        draft.fields.push(field);
    }
    draft
}

fn json_selector(name: &str, value: &Value, secrets: &Secrets) -> Option<Selector> {
    match value {
        Value::String(text) => Selector::of_member(name, text, secrets),
        Value::Number(number) if is_action(name) => Selector::of_member(name, number.as_str(), secrets),
        _ => None,
    }
}
