//! Drafts one tool from a recorded request's URL, query, headers and body.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use outrigger_crds::{Effect, Location};
use outrigger_formats::html::ControlKind;
use outrigger_rest::effect_of;
use serde_json::{Map, Value, json};

use super::{
    address::target,
    body::{self, BodyDraft},
    fields::{self, Field, Key, Source, present},
    form, graphql,
    headers::{self, Role},
    history::{History, Needs, PageStep, STEP, Session, Visit, named_effect},
    jq,
    outcome::Outcome,
    secrets::{Secrets, has_token, is_csrf, is_sensitive},
    selector::{Selector, is_action},
    verbs,
    words::{decoded, unaccented},
};
use crate::{
    MAX_ARGUMENTS, names,
    openapi::Credential,
    recording::{Body, Pair},
};

const NOISY_QUERY: [&str; 6] = ["_", "_t", "_ts", "_dc", "gclid", "fbclid"];

/// What is known of the whole recording.
#[derive(Clone, Copy)]
pub(super) struct Context<'c> {
    pub history: &'c History<'c>,
    pub session: Option<&'c Session>,
    pub secrets: &'c Secrets,
}

/// The credentials and notes that are collected while requests are drafted.
#[derive(Default)]
pub(super) struct Findings {
    pub credentials: Vec<Credential>,
    pub notes: IndexSet<String>,
}

#[derive(Default)]
pub(super) struct ToolDraft {
    identity: String,
    title: Option<String>,
    description: Option<String>,
    method: String,
    /// The path, with the query that is always sent.
    target: String,
    headers: IndexMap<String, String>,
    content_type: Option<String>,
    /// The expression that makes the body.
    expression: Option<String>,
    fields: Vec<Field>,
    selectors: Vec<Selector>,
    /// The fields whose mere presence says what to do, as in `?delete=4`.
    commands: BTreeSet<String>,
    /// `None` if the method says it.
    effect: Option<Effect>,
    outcome: Outcome,
    /// The request that comes first, for a fresh token.
    step: Option<PageStep>,
}

impl ToolDraft {
    /// Drafts the visit at `place`. Its `body` is the recorded one, or one call of a batch.
    pub fn new(context: &Context<'_>, place: usize, body: &Body, findings: &mut Findings) -> Self {
        let (Context { history, session, secrets }, visit) = (*context, &context.history.visits[place]);
        let (request, form, needs) =
            (visit.request, history.form(place), history.needs(place, session, secrets));
        // A button whose value is an id, as in a list's rows, cannot be fixed.
        let is_pressed = |it: &Pair| form.is_some_and(|form| form.has(&it.name, ControlKind::Button));
        let is_label =
            |it: &Pair| is_pressed(it) && !it.value.contains(char::is_numeric) && !secrets.are_in(&it.value);
        let in_query = body::of_graphql_pairs(&request.query, Location::Query, secrets);
        let is_graphql = in_query.is_some();
        let body = in_query.unwrap_or_else(|| body::draft(request, body, is_label, secrets));
        let BodyDraft { content_type, type_header, fields, selectors, expression, effect, error_when } = body;

        // Postman uses the URL as the title of an unnamed request, so ignore such a title.
        let title = request.title.as_deref().filter(|it| !it.contains("://") && !it.contains(['?', '=']));
        let mut draft = Self {
            title: prose(title, secrets),
            description: prose(request.description.as_deref(), secrets),
            method: request.method.clone(),
            headers: type_header.map(|it| ("Content-Type".into(), it)).into_iter().collect(),
            content_type,
            expression,
            ..Self::default()
        };
        let is_in_body = |it: &Pair| is_graphql && graphql::MEMBERS.contains(&&*it.name);
        draft.add_url(visit, request.query.iter().filter(|it| !is_in_body(it)), &needs, secrets, findings);
        draft.add_headers(visit, context, findings);
        draft.fields.extend(fields);
        draft.selectors.extend(selectors);

        let names = draft
            .fields
            .iter()
            .filter(|it| it.location != Location::Path && it.default.is_none())
            .map(Field::name);
        let pressed =
            request.body.fields().iter().filter(|it| is_pressed(it) && !is_label(it)).map(|it| &*it.name);
        let commands = Vec::from_iter(
            names.filter(|name| verbs::of_parameter(name).is_some()).chain(pressed).map(String::from),
        );
        draft.commands = commands.into_iter().filter(|name| !has_token(name)).collect();
        draft.identity = draft.identify(form.and_then(|it| it.selector.as_deref()));

        let by_method = effect_of_method(&request.method);
        let effect = effect.unwrap_or_else(|| draft.likely_effect(visit, secrets));
        draft.effect = Some(effect).filter(|it| *it != by_method);
        // The body may be one that could not be read, such as a file that curl was given.
        let error_when = error_when.or(visit.address.path.ends_with("/graphql").then_some(graphql::ERRORS));
        draft.outcome =
            error_when.map_or_else(|| Outcome::of(request, effect == Effect::Read, secrets), Outcome::Data);
        draft.add_needs(visit, needs, secrets, findings);
        draft.review_fields(findings);
        if draft.step.is_some() && session.is_none() {
            let note =
                "A CSRF token may be good only with its session's cookies, which upstream.auth.login keeps.";
            findings.notes.insert(note.into());
        }
        draft
    }

    fn add_url<'p>(
        &mut self,
        visit: &Visit<'_>,
        query: impl Iterator<Item = &'p Pair>,
        needs: &Needs<'_>,
        secrets: &Secrets,
        findings: &mut Findings,
    ) {
        findings.credentials.extend(visit.address.has_user.then_some(Credential::Basic));
        self.fields.extend(visit.address.placeholders.iter().map(|it| Field {
            description: prose(it.description.as_deref(), secrets),
            default: it.default.as_deref().map(Value::from),
            allow_reserved: it.has_slashes,
            ..Field::new(Some(&it.name), Location::Path, json!({"type": "string"}))
        }));
        let (mut fixed, mut open) = (Vec::new(), Vec::new());
        for pair in query.filter(|it| !NOISY_QUERY.contains(&&*it.name) && !it.name.starts_with("utm_")) {
            let is_fetched = matches!(needs.tokens.get(&(Location::Query, pair.name.clone())), Some(Some(_)));
            if let Some(selector) =
                Selector::of_pair(pair, secrets).filter(|_| !is_sensitive(&pair.name) || pair.is_flag)
            {
                self.selectors.push(selector);
                fixed.push(pair);
            } else if is_sensitive(&pair.name) && !is_fetched && !visit.is_of_login {
                let credential = Credential::Query(pair.name.clone());
                findings
                    .credentials
                    .extend((!pair.is_disabled && !has_token(&pair.name)).then_some(credential));
            } else {
                open.push(pair);
            }
        }
        self.target = target(&visit.address.path, &fixed);
        self.fields.extend(fields::of_pairs(open.into_iter(), Location::Query, secrets));
    }

    fn add_headers(&mut self, visit: &Visit<'_>, context: &Context<'_>, findings: &mut Findings) {
        let mut open = Vec::new();
        for header in visit
            .request
            .headers
            .iter()
            .filter(|it| context.session.is_none_or(|own| !own.sets_header(&it.name)))
        {
            match headers::role(header, visit.request, context.secrets) {
                Role::Cookie if context.session.is_none() => {
                    let note = "Requests carry a browser's session, which is left out; set upstream.auth, or record the login too.";
                    findings.notes.insert(note.into());
                }
                Role::Cookie | Role::Noise => {}
                Role::Credential(credential) => findings.credentials.push(credential),
                Role::Selector => {
                    self.selectors.push(Selector::new(&header.name.to_ascii_lowercase(), &header.value));
                    self.headers.insert(header.name.clone(), header.value.clone());
                }
                Role::Constant(value) => _ = self.headers.insert(header.name.clone(), value.into()),
                Role::Argument => open.push(header),
            }
        }
        self.fields.extend(fields::of_pairs(open.into_iter(), Location::Header, context.secrets));
    }

    /// Takes the tokens, and the fields that the model leaves unset, from the page that the request came from.
    fn add_needs(&mut self, visit: &Visit<'_>, needs: Needs<'_>, secrets: &Secrets, findings: &mut Findings) {
        let Needs { step, tokens, form } = needs;
        // Over HTTPS, Django refuses a token that comes with no `Referer` or `Origin`.
        if !tokens.is_empty()
            && visit.address.origin.starts_with("https:")
            && visit.request.header("referer").is_some()
        {
            self.headers.insert("Referer".into(), format!("{}/", visit.address.origin));
        }
        self.fields.retain(|field| !matches!(tokens.get(&field.key()), Some(Some(_))));
        for ((location, name), expression) in tokens {
            match expression {
                Some(it) => {
                    self.fields.push(Field { is_required: true, ..Field::computed(&name, location, it) })
                }
                None => {
                    _ = findings.notes.insert(format!(
                        "The recording does not show where {name:.64} comes from; add a step that fetches it."
                    ))
                }
            }
        }
        if let Some(step) = &step {
            let is_shared = |field: &&mut Field| step.shared.iter().any(|(_, key)| *key == field.key());
            self.fields.iter_mut().filter(is_shared).for_each(|field| field.is_required = true);
            form.inspect(|form| {
                form::complete(&mut self.fields, form, visit.request.body.fields(), step, secrets)
            });
        }
        self.step = step;
    }

    fn review_fields(&mut self, findings: &mut Findings) {
        self.fields.retain(|field| {
            let name = field.name();
            // A long name such as `SalesOrderIDAndItemNo` can look random, but has no digits.
            let looks_random = has_token(name) && name.contains(char::is_numeric);
            let is_usable = !name.is_empty() && !looks_random;
            if !is_usable {
                findings
                    .notes
                    .insert("A field whose name is empty or looks like a token is left out.".into());
            } else if is_sensitive(name) && !is_csrf(name) && field.expression().is_none() {
                findings.notes.insert(format!(
                    "The argument {name:.64} takes a credential, which the model would see."
                ));
            }
            is_usable
        });
    }

    /// The method that the service acts on, which a header or a field may override.
    fn meant_method(&self) -> String {
        self.selectors.iter().find_map(Selector::method).unwrap_or_else(|| self.method.clone())
    }

    /// A verb can make a request count as more than its method says, and never as less.
    fn likely_effect(&self, visit: &Visit<'_>, secrets: &Secrets) -> Effect {
        let by_method = effect_of_method(&self.meant_method());
        let of_field = |field: &Field| match field.location {
            Location::Header if is_action(field.name()) => Some(Effect::Write),
            Location::Body => verbs::of_parameter(field.name()),
            _ => None,
        };
        let named = (self.selectors.iter().filter_map(Selector::effect))
            .chain(self.fields.iter().filter_map(of_field))
            .chain(named_effect(visit.request, &visit.address, secrets))
            .chain(self.title.as_deref().and_then(verbs::of_command));
        named.filter(|_| !visit.is_confirmation).fold(by_method, Effect::max)
    }

    /// `form` is the selector of the form that was sent, since a page may post several to one URL.
    fn identify(&self, form: Option<&str>) -> String {
        let headers =
            BTreeMap::from_iter(self.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value)));
        let computed = Vec::from_iter(self.fields.iter().filter_map(Field::expression));
        let is_whole = self.fields.iter().any(|field| field.wire_name.is_none());
        let path = self.target.split('?').next();
        let body = json!([self.content_type, self.expression, computed, is_whole]);
        json!([
            self.title,
            self.method,
            path,
            BTreeSet::from_iter(&self.selectors),
            self.commands,
            headers,
            body,
            form
        ])
        .to_string()
    }

    /// Requests with the same identity are one operation, and become one tool.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Makes this tool able to send `other` too.
    pub fn merge(&mut self, other: Self) {
        let positions: HashMap<Key, usize> = self.fields.iter().map(Field::key).zip(0..).collect();
        let is_form = matches!(self.content_type.as_deref(), Some("form" | "multipart"));
        let step_of = |draft: &Self| draft.step.as_ref().map(|it| it.transform.clone());
        let has_same_step = step_of(self) == step_of(&other);
        for field in other.fields {
            let is_json = matches!(field.location, Location::Body | Location::None) && !is_form;
            match (positions.get(&field.key()), &field.source) {
                (Some(&position), _) => self.fields[position].merge(field, is_json),
                _ if self.fields.len() > MAX_ARGUMENTS => {}
                (None, Source::Model) => self.fields.push(field),
                // The expressions of the others read a page that this tool may not fetch.
                _ if has_same_step => self.fields.push(field),
                (None, Source::ModelOr(_)) => self.fields.push(Field { source: Source::Model, ..field }),
                (None, Source::Expression(_)) => {}
            }
        }
        self.effect = self.effect.max(other.effect);
        self.outcome.merge(other.outcome);
    }

    /// Gives an expression to each field that would be the model's to set, and drops those that get none.
    pub fn compute_all(&mut self, mut expression: impl FnMut(&Key) -> Option<String>) {
        self.fields.retain_mut(|field| {
            if field.expression().is_none() {
                let fixed = field.default.as_ref().map(Value::to_string);
                field.source =
                    fixed.or_else(|| expression(&field.key())).map_or(Source::Model, Source::Expression);
            }
            field.expression().is_some()
        });
    }

    pub fn wanted_name(&self) -> String {
        let snake = |text: &str| names::words(&unaccented(text), |c| c.is_ascii_alphanumeric());
        let by_title =
            self.title.as_deref().map(|title| snake(title).to_lowercase()).filter(|it| !it.is_empty());
        by_title.unwrap_or_else(|| {
            let labels = self.selectors.iter().filter(|it| it.method().is_none()).map(Selector::label);
            let labels = labels.chain(self.commands.iter().map(String::as_str));
            let labels = IndexSet::<&str>::from_iter(labels.filter(|it| !it.starts_with(char::is_numeric)));
            let path = decoded(self.target.split('?').next().unwrap_or_default());
            snake(&format!(
                "{} {path} {}",
                self.meant_method().to_lowercase(),
                Vec::from_iter(labels).join(" ")
            ))
        })
    }

    /// The tool as an entry of `spec.tools`.
    pub fn to_value(&self, name: &str) -> Value {
        let description = self.description.as_deref().or(self.title.as_deref());
        let (mut tool, names) =
            (present([("name", name.into()), ("description", description.into())]), self.argument_names());
        let fields = self.fields.iter().zip(&names);
        tool.extend(match self.step {
            None => {
                self.exchange(list(fields.map(|(field, name)| field.to_value(name))), self.outcome.to_value())
            }
            Some(_) => present([
                ("arguments", list(fields.filter_map(|(field, name)| field.to_tool_argument(name)))),
                ("steps", self.steps("send", self.outcome.to_value())),
            ]),
        });
        tool.into()
    }

    /// The request as a step with this `name` and `response`, after the step that it needs.
    pub fn steps(&self, name: &str, response: Value) -> Value {
        let names = self.argument_names();
        let name_of =
            |key: &Key| self.fields.iter().position(|it| it.key() == *key).map(|place| &names[place]);
        let page = self.step.as_ref().map(|step| {
            let shared = Vec::from_iter(step.shared.iter().filter_map(|((location, own), key)| {
                Some(Field::computed(own, *location, jq::member("$args", name_of(key)?)))
            }));
            let arguments =
                shared.iter().zip(argument_names(&shared)).map(|(field, name)| field.to_value(&name));
            Value::from(present([
                ("name", STEP.into()),
                ("request", step.request.clone()),
                ("arguments", list(arguments)),
                ("response", json!({"transform": step.transform})),
            ]))
        });
        let arguments = self.fields.iter().zip(&names).map(|(field, name)| field.to_step_argument(name));
        let own =
            present([("name", name.into())]).into_iter().chain(self.exchange(list(arguments), response));
        page.into_iter().chain([own.collect()]).collect()
    }

    fn exchange(&self, arguments: Value, response: Value) -> Map<String, Value> {
        let headers: Value = self.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
        let request = present([
            ("method", self.method.clone().into()),
            ("path", self.target.clone().into()),
            ("headers", (!self.headers.is_empty()).then_some(headers).into()),
            ("contentType", self.content_type.clone().into()),
            ("body", self.expression.clone().into()),
        ]);
        let effect = self.effect.map(|it| it.as_str());
        present([
            ("request", request.into()),
            ("effect", effect.into()),
            ("arguments", arguments),
            ("response", response),
        ])
    }

    fn argument_names(&self) -> Vec<String> {
        argument_names(&self.fields)
    }
}

fn argument_names(fields: &[Field]) -> Vec<String> {
    // An expression reads an argument that is sent nowhere by its recorded name, so those choose first.
    let mut order = Vec::from_iter(0..fields.len());
    order.sort_by_key(|place| fields[*place].location != Location::None);
    let wanted = Vec::from_iter(
        order.iter().map(|place| (unaccented(fields[*place].name()), fields[*place].location.as_str())),
    );
    let names =
        names::of_arguments(&Vec::from_iter(wanted.iter().map(|(name, location)| (&**name, *location))));
    BTreeMap::from_iter(order.into_iter().zip(names)).into_values().collect()
}

fn effect_of_method(method: &str) -> Effect {
    method.parse().map_or(Effect::Write, effect_of)
}

fn prose(text: Option<&str>, secrets: &Secrets) -> Option<String> {
    text.map(|text| secrets.prose(text)).filter(|it| !it.is_empty())
}

/// An array of `items`, or null if there are none.
fn list(items: impl Iterator<Item = Value>) -> Value {
    Some(Vec::from_iter(items)).filter(|it| !it.is_empty()).into()
}
