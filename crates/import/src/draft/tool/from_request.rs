//! Drafts one tool from a recorded request's URL, query, headers and body.

use outrigger_crds::{Effect, Location};
use outrigger_formats::html::ControlKind;
use outrigger_rest::effect_of;
use serde_json::{Value, json};

use super::{Context, Findings, ToolDraft};
use crate::{
    draft::{
        address::target,
        body::{self, BodyDraft},
        fields::{self, Field},
        form, graphql,
        headers::{self, Role},
        history::{Needs, Visit, named_effect},
        outcome::Outcome,
        secrets::{Secrets, has_token, is_csrf, is_sensitive},
        selector::{Selector, is_action},
        verbs,
    },
    openapi::Credential,
    recording::{Body, Pair},
};

const NOISY_QUERY: [&str; 6] = ["_", "_t", "_ts", "_dc", "gclid", "fbclid"];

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
        let (mut error_when, mut least) = (error_when, None);
        for mut inner in request.parameters().filter_map(|pair| body::within(pair, secrets)) {
            inner.selectors.retain(|it| is_action(&it.name) || it.effect() == Some(Effect::Destructive));
            // The model writes this JSON, and may choose any action in it.
            least = least.or((!inner.selectors.is_empty()).then_some(Effect::Write));
            error_when = error_when.or(inner.error_when);
            draft.selectors.extend(inner.selectors);
        }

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
        let effect = least.map_or(effect, |least| effect.max(least));
        draft.effect = Some(effect).filter(|it| *it != by_method);
        // The body may be one that could not be read, such as a file that curl was given.
        let error_when = error_when.or(graphql::is_endpoint(&visit.address.path).then_some(graphql::ERRORS));
        let recorded =
            || Outcome::of(request, effect == Effect::Read, history.standing_errors(place), secrets);
        draft.outcome = error_when.map_or_else(recorded, Outcome::Data);
        draft.add_needs(visit, needs, secrets, findings);
        draft.review_fields(findings);
        let mut pairs = request.parameters();
        if pairs.any(|it| [&it.name, &it.value].iter().any(|it| it.contains(char::REPLACEMENT_CHARACTER))) {
            let note = "A recorded field is not in UTF-8, which tools send. Check how its accents arrive.";
            findings.notes.insert(note.into());
        }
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
}

fn effect_of_method(method: &str) -> Effect {
    method.parse().map_or(Effect::Write, effect_of)
}

fn prose(text: Option<&str>, secrets: &Secrets) -> Option<String> {
    text.map(|text| secrets.prose(text)).filter(|it| !it.is_empty())
}
