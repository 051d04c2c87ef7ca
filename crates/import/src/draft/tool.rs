//! Drafts one tool from a recorded request's URL, query, headers and body.

use std::collections::HashMap;

use indexmap::IndexMap;
use outrigger_crds::Location;
use outrigger_spec::header;
use serde_json::{Value, json};

use super::{
    Findings,
    address::Address,
    body::{self, BodyDraft},
    fields::{self, Field},
    secrets::{Secrets, folded, has_token, is_sensitive},
};
use crate::{
    MAX_ARGUMENTS, names,
    openapi::Credential,
    recording::{Pair, Request},
};

/// Name prefixes of the headers that browsers, HTTP clients and tracers add. These headers are dropped.
const NOISY_HEADERS: &str = ": sec- user-agent referer origin accept-language accept-charset cache-control pragma dnt \
    priority upgrade- if-none-match if-modified-since postman-token trace baggage sentry- newrelic x-request-id \
    x-correlation-id x-b3- x-datadog- x-forwarded- x-client-data content-type host";
const NOISY_QUERY: [&str; 6] = ["_", "_t", "_ts", "_dc", "gclid", "fbclid"];
/// Name suffixes of the headers whose recorded value is kept as a constant.
const FIXED_HEADERS: &str =
    "accept soapaction version requestedwith prefer methodoverride amztarget depth tenant";

pub(super) struct ToolDraft {
    title: Option<String>,
    description: Option<String>,
    method: String,
    path: String,
    /// The constant query parameters, each as `name=value`.
    fixed_query: Vec<String>,
    headers: IndexMap<String, String>,
    /// `body.fields` holds all the tool's arguments, including those in the path, query and headers.
    body: BodyDraft,
}

impl ToolDraft {
    pub fn new(request: &Request, address: Address, secrets: &Secrets, findings: &mut Findings) -> Self {
        // Postman uses the URL as the title of an unnamed request, so ignore such a title.
        let title = request.title.as_deref().filter(|it| !it.contains("://") && !it.contains(['?', '=']));
        let prose = |text: &str| Some(secrets.prose(text)).filter(|it| !it.is_empty());
        let mut draft = Self {
            title: title.and_then(prose),
            description: request.description.as_deref().and_then(prose),
            method: request.method.clone(),
            path: address.path,
            fixed_query: Vec::new(),
            headers: IndexMap::new(),
            body: body::draft(request, secrets),
        };
        findings.credentials.extend(address.has_user.then_some(Credential::Basic));
        let in_path = address.placeholders.into_iter().map(|it| Field {
            description: it.description.as_deref().and_then(prose),
            default: it.default.map(Value::from),
            allow_reserved: it.has_slashes,
            ..Field::new(Some(&it.name), Location::Path, json!({"type": "string"}))
        });
        let mut fields: Vec<Field> = in_path.collect();
        let query = request.query.iter().filter(|it| draft.query_becomes_argument(it, secrets, findings));
        fields.extend(fields::of_pairs(query, Location::Query, secrets));
        let headers =
            request.headers.iter().filter(|it| draft.header_becomes_argument(it, secrets, findings));
        fields.extend(fields::of_pairs(headers, Location::Header, secrets));
        fields.append(&mut draft.body.fields);

        let notes = &mut findings.notes;
        for field in fields {
            let name = field.wire_name.as_deref().unwrap_or("body");
            if has_token(name) || name.is_empty() {
                notes.insert("A field whose name is empty or looks like a token is left out.".into());
                continue;
            }
            if is_sensitive(name) {
                notes.insert(format!(
                    "The argument {name:.64} takes a credential, which the model would see."
                ));
            }
            draft.body.fields.push(field);
        }
        draft
    }

    /// Whether a query parameter becomes an argument. If not, it is a credential, a constant or noise.
    fn query_becomes_argument(&mut self, pair: &Pair, secrets: &Secrets, findings: &mut Findings) -> bool {
        if is_sensitive(&pair.name) {
            let credential = Credential::Query(pair.name.clone());
            findings.credentials.extend((!pair.is_disabled && !has_token(&pair.name)).then_some(credential));
        } else if !pair.is_disabled && fields::is_routing(&pair.name, &pair.value, secrets) {
            let name: String = form_urlencoded::byte_serialize(pair.name.as_bytes()).collect();
            self.fixed_query.push(format!("{name}={}", pair.value));
        } else {
            return !NOISY_QUERY.contains(&&*pair.name) && !pair.name.starts_with("utm_");
        }
        false
    }

    /// Whether a header becomes an argument. If not, it is noted as a credential or a constant, or dropped.
    fn header_becomes_argument(&mut self, pair: &Pair, secrets: &Secrets, findings: &mut Findings) -> bool {
        let (name, folded) = (pair.name.to_ascii_lowercase(), folded(&pair.name));
        let value =
            if name == "accept" { pair.value.split(',').next().unwrap_or_default() } else { &pair.value };
        let is_plain = value.len() <= 200 && !value.contains(['{', '}', '*']) && !secrets.are_in(value);
        if pair.is_disabled || NOISY_HEADERS.split_whitespace().any(|start| name.starts_with(start)) {
            return false;
        }
        if name == "cookie" || name.contains("csrf") || name.contains("xsrf") {
            let note = "Requests carry a browser's session, which is left out; set upstream.auth.";
            findings.notes.insert(note.into());
        } else if is_sensitive(&name) {
            let scheme = value.split(' ').next().unwrap_or_default().to_lowercase();
            findings.credentials.push(match (&*name, &*scheme) {
                ("authorization", "bearer") => Credential::Bearer,
                ("authorization", "basic") => Credential::Basic,
                _ => Credential::Header(pair.name.clone()),
            });
        } else if is_plain && FIXED_HEADERS.split_whitespace().any(|end| folded.ends_with(end)) {
            self.headers.insert(pair.name.clone(), value.into());
        } else {
            return name != "accept"
                && header::configurable(&name).and_then(header::allow_from_caller).is_ok();
        }
        false
    }

    fn target(&self) -> String {
        match &*self.fixed_query.join("&") {
            "" => self.path.clone(),
            query => format!("{}?{query}", self.path),
        }
    }

    /// The header and body values that distinguish operations at the same URL, such as a SOAP action.
    fn route(&self) -> impl Iterator<Item = &str> {
        let named =
            self.headers.iter().filter(|(name, _)| matches!(&*folded(name), "soapaction" | "xamztarget"));
        let actions = named.filter_map(|(_, value)| value.trim_matches('"').rsplit(['/', '#', ':']).next());
        actions.chain(self.body.route.iter().map(String::as_str))
    }

    /// The deduplication key: requests with the same key are merged into one tool.
    pub fn identity(&self) -> String {
        let (route, body) = (self.route().collect::<Vec<_>>(), &self.body);
        let is_whole = body.fields.iter().any(|field| field.wire_name.is_none());
        json!([self.title, self.method, self.target(), route, body.content_type, body.expression, is_whole])
            .to_string()
    }

    /// Adds the arguments that only `other` has.
    pub fn merge(&mut self, other: Self) {
        let key = |field: &Field| (field.location, field.wire_name.clone());
        let positions: HashMap<_, _> = self.body.fields.iter().map(key).zip(0..).collect();
        for field in other.body.fields {
            let has_room = self.body.fields.len() <= MAX_ARGUMENTS;
            let is_list = field.schema.get("type").is_some_and(|it| it == "array");
            match positions.get(&key(&field)).map(|&position: &usize| &mut self.body.fields[position]) {
                Some(known) if known.schema.is_empty() => known.schema = field.schema,
                Some(known) if known.location == Location::Query && is_list => known.schema = field.schema,
                None if has_room => self.body.fields.push(field),
                _ => {}
            }
        }
    }

    pub fn wanted_name(&self) -> String {
        let snake = |text: &str| names::words(text, |c| c.is_ascii_alphanumeric());
        let by_title =
            self.title.as_deref().map(|title| snake(title).to_lowercase()).filter(|it| !it.is_empty());
        by_title.unwrap_or_else(|| {
            let actions = self.fixed_query.iter().filter_map(|pair| Some(pair.split_once('=')?.1));
            let actions = actions.filter(|it| it.starts_with(char::is_alphabetic)).chain(self.route());
            let actions = actions.collect::<Vec<_>>().join(" ");
            snake(&format!("{} {} {actions}", self.method.to_lowercase(), self.path))
        })
    }

    /// The tool as an entry of `spec.tools`.
    pub fn to_value(&self, name: &str) -> Value {
        let fields = &self.body.fields;
        let wanted =
            fields.iter().map(|it| (it.wire_name.as_deref().unwrap_or("body"), it.location.as_str()));
        let names = names::of_arguments(&wanted.collect::<Vec<_>>());
        let arguments: Value = fields.iter().zip(&names).map(|(field, name)| field.to_value(name)).collect();
        let headers: Value = self.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
        let mut request = json!({
            "method": self.method,
            "path": self.target(),
            "headers": (!self.headers.is_empty()).then_some(headers),
            "contentType": self.body.content_type,
            "body": self.body.expression,
        });
        drop_nulls(&mut request);
        let mut tool = json!({
            "name": name,
            "description": self.description.as_ref().or(self.title.as_ref()),
            "request": request,
            "effect": self.body.is_read.then_some("read"),
            "arguments": (!fields.is_empty()).then_some(arguments),
        });
        drop_nulls(&mut tool);
        tool
    }
}

fn drop_nulls(object: &mut Value) {
    if let Value::Object(members) = object {
        members.retain(|_, value| !value.is_null());
    }
}
