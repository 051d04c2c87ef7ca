//! Looks back from a recorded request for the page that it came from, and drafts the step that fetches that
//! page again for a fresh CSRF token.

use std::collections::HashSet;

use indexmap::IndexMap;
use outrigger_crds::{Effect, Location};
use outrigger_formats::html::ControlKind;
use serde_json::{Value, json};

use super::{
    address::{Address, target},
    fields::Key,
    headers::{self, Role},
    jq,
    page::{Form, Page, Token},
    secrets::{Secrets, asks_for_token, has_token, is_csrf},
    selector::{Selector, is_action},
    verbs,
};
use crate::recording::{Answer, Pair, Request};

/// How many earlier answers are searched, of those that have a form or a token.
const MAX_LOOK_BACK: usize = 50;
/// The name of the step that fetches the page.
pub(super) const STEP: &str = "page";

pub(super) struct Visit<'r> {
    pub request: &'r Request,
    pub address: Address,
    pub page: Page,
    /// Whether it is a page that asks before it acts, as `/orders/7/delete` may with a form.
    pub is_confirmation: bool,
    /// Whether it is safe to make this request again.
    pub only_reads: bool,
    /// Whether it is a step of logging in or out, which no tool may repeat.
    pub is_of_login: bool,
}

pub(super) struct History<'r> {
    pub visits: Vec<Visit<'r>>,
    /// The places of the visits that have something to offer.
    offering: Vec<usize>,
}

/// What a login gives to each later request: its cookies, and these headers.
#[derive(Default)]
pub(super) struct Session {
    pub headers: Vec<String>,
}

/// What a request needs from an earlier answer.
#[derive(Default)]
pub(super) struct Needs<'h> {
    pub step: Option<PageStep>,
    /// The expression for each token, or `None` if its source is not known.
    pub tokens: IndexMap<Key, Option<String>>,
    /// The form whose fields the step gives, as the live page has them.
    pub form: Option<&'h Form>,
}

pub(super) struct PageStep {
    pub request: Value,
    /// Each parameter of the page, and the tool's argument that has its value.
    pub shared: Vec<(Key, Key)>,
    /// False if a parameter of the page is left out, so that the page may show another record.
    is_exact: bool,
    pub transform: String,
}

impl Session {
    pub fn sets_header(&self, name: &str) -> bool {
        self.headers.iter().any(|it| it.eq_ignore_ascii_case(name))
    }
}

impl<'r> History<'r> {
    pub fn new(requests: Vec<(Address, &'r Request)>, secrets: &Secrets) -> Self {
        // Going backwards, this has the addresses to which a form was posted later.
        let mut posted = HashSet::new();
        let visit = |(address, request): (Address, &'r Request)| {
            let url = (&request.url, Vec::from_iter(request.query.iter().map(|it| (&it.name, &it.value))));
            let page = Page::read(request);
            let is_confirmation = request.method == "GET" && !page.forms.is_empty() && posted.contains(&url);
            posted.extend((request.method == "POST").then_some(url));
            let only_reads = matches!(&*request.method, "GET" | "HEAD")
                && request.answer.as_ref().is_none_or(Answer::is_ok)
                && (is_confirmation || named_effect(request, &address, secrets) <= Some(Effect::Read));
            Visit { request, address, page, is_confirmation, only_reads, is_of_login: false }
        };
        let mut visits = Vec::from_iter(requests.into_iter().rev().map(visit));
        visits.reverse();
        Self {
            offering: (0..visits.len()).filter(|place| visits[*place].page.has_offers()).collect(),
            visits,
        }
    }

    /// The visits with something to offer before the one at `place`, the latest first.
    pub fn before(&self, place: usize) -> impl Iterator<Item = (usize, &Visit<'r>)> {
        let earlier = &self.offering[..self.offering.partition_point(|it| *it < place)];
        earlier.iter().rev().take(MAX_LOOK_BACK).map(|place| (*place, &self.visits[*place]))
    }

    /// How many elements that look like errors a page has even when the form at `place` is accepted. Bootstrap's
    /// messages are always in the markup, and Gitea styles its warnings as errors.
    pub fn standing_errors(&self, place: usize) -> usize {
        let visit = &self.visits[place];
        let is_redirected = visit.request.answer.as_ref().is_some_and(|it| it.redirect().is_some());
        let after = if is_redirected { self.visits.get(place + 1) } else { Some(visit) };
        let before =
            self.before(place).find(|(_, it)| it.only_reads && it.page.form_of(visit.request).is_some());
        before.zip(after).map_or(0, |((_, before), after)| before.page.errors.min(after.page.errors))
    }

    /// The form that the request at `place` submitted.
    pub fn form(&self, place: usize) -> Option<&Form> {
        let request = Some(self.visits[place].request).filter(|it| !it.body.fields().is_empty())?;
        self.before(place).find_map(|(_, visit)| visit.page.form_of(request))
    }

    /// What the request at `place` needs, besides what `session` supplies.
    pub fn needs(&self, place: usize, session: Option<&Session>, secrets: &Secrets) -> Needs<'_> {
        let visit = &self.visits[place];
        let mut tokens = self.tokens(place);
        tokens.retain(|(location, name), _| {
            *location != Location::Header || session.is_none_or(|it| !it.sets_header(name))
        });
        if tokens.is_empty() && !visit.is_of_login {
            return Needs::default();
        }
        let values = values(visit);
        let sources =
            self.before(place).filter(|(_, it)| it.only_reads && it.is_of_login <= visit.is_of_login);
        let ranked = sources.filter_map(|(place, source)| {
            let count = |test: fn(&Token) -> bool| {
                tokens
                    .iter()
                    .filter(|(key, value)| source.token(key, value).is_some_and(|it| test(&it)))
                    .count()
            };
            let (offered, has_form) = (count(|_| true), source.page.form_of(visit.request).is_some());
            let is_of_use = offered > 0 || (tokens.is_empty() && source.is_of_login);
            let step = is_of_use.then(|| source.step(&values, secrets))??;
            let rank =
                (!source.page.is_unsaved, offered, has_form, count(|it| matches!(it, Token::InAnswer(_))));
            Some(((rank, step.is_exact, place), source, step))
        });
        let (source, mut step) =
            ranked.max_by_key(|(rank, ..)| *rank).map(|(_, source, step)| (source, step)).unzip();

        let is_this_record = visit.is_of_login || step.as_ref().is_some_and(|it| it.is_exact);
        let form = source.filter(|_| is_this_record).and_then(|it| it.whole_form(visit));
        let (mut members, mut expressions) = (Vec::new(), IndexMap::new());
        for (key, value) in &tokens {
            let (location, name) = key;
            let from_step = jq::member(&format!("$steps.{STEP}"), name);
            let expression = match source
                .and_then(|it| it.token(key, value))
                .or_else(|| in_cookie(visit.request, value))
            {
                _ if *location == Location::Body && form.is_some_and(|it| it.controls.contains_key(name)) => {
                    Some(from_step)
                }
                Some(Token::InAnswer(expression)) => {
                    members.push((&**name, expression));
                    Some(from_step)
                }
                Some(Token::InCookie(expression)) => session.map(|_| expression),
                None => None,
            };
            expressions.insert(key.clone(), expression);
        }
        if members.is_empty() && form.is_none() && !visit.is_of_login {
            step = None;
        }
        if let Some(step) = &mut step {
            let of_form =
                form.and_then(|it| it.selector.as_ref()).map(|it| format!("{} | formdata", jq::css(it)));
            step.transform = match of_form {
                Some(of_form) if members.is_empty() => of_form,
                Some(of_form) => format!("({of_form}) + {}", jq::object(members.into_iter())),
                None => jq::object(members.into_iter()),
            };
        }
        Needs { step, tokens: expressions, form }
    }

    /// The values of the request at `place` that the service had issued for it.
    pub fn tokens(&self, place: usize) -> IndexMap<Key, &'r str> {
        let (request, form) = (self.visits[place].request, self.form(place));
        let is_hidden = |name: &str| form.is_some_and(|form| form.has(name, ControlKind::Hidden));
        // A hidden id can look random too, but is for the model to choose.
        let is_state = |name: &str, value: &str| {
            is_hidden(name) && has_token(value) && !name.to_lowercase().ends_with("id")
        };
        // Scripts send their header with every request, but only a write needs it.
        let headers = request.headers.iter().filter(|it| request.method != "GET" && !asks_for_token(it));
        let located = sent(Location::Query, request.query.iter()).chain(sent(Location::Header, headers));
        let all = located.chain(body_texts(request));
        all.filter(|((location, name), value)| {
            is_csrf(name) || (*location == Location::Body && is_state(name, value))
        })
        .collect()
    }
}

impl Visit<'_> {
    fn token(&self, (location, name): &Key, value: &str) -> Option<Token> {
        let known = self.page.token(value).or_else(|| self.page.token_named(name)).cloned();
        let is_field = self.page.is_unsaved && *location == Location::Body;
        known.or_else(|| is_field.then(|| Token::of_element("input", name, "value")))
    }

    /// The form of this page that `visit` submitted, unless it is one of a list's rows, whose number can change.
    fn whole_form(&self, visit: &Visit<'_>) -> Option<&Form> {
        let form = self.page.form_of(visit.request).filter(|form| form.selector.is_some())?;
        let is_seen = |kind| !matches!(kind, ControlKind::Hidden | ControlKind::Button);
        let is_filled_in = form.controls.values().flatten().any(|control| is_seen(control.kind));
        (is_filled_in || self.request.url == visit.request.url).then_some(form)
    }

    /// This request as a step, if `values` has all the ids in its path.
    pub fn step(&self, values: &IndexMap<Key, &str>, secrets: &Secrets) -> Option<PageStep> {
        let (mut shared, mut fixed, mut is_exact) = (Vec::<(Key, Key)>::new(), Vec::new(), true);
        let mut share = |own: Key, value: &str| {
            let equal = || values.iter().filter(|(_, it)| **it == value).map(|(key, _)| key);
            // An equal value under another name may be a coincidence, unless both are ids.
            let is_id =
                |(location, name): &Key| *location == Location::Path || name.eq_ignore_ascii_case("id");
            let key =
                equal().find(|key| key.1 == own.1).or_else(|| equal().find(|key| is_id(key) && is_id(&own)));
            let key = key.filter(|key| shared.iter().all(|(_, used)| used != *key))?;
            shared.push((own, key.clone()));
            Some(())
        };
        for placeholder in &self.address.placeholders {
            share((Location::Path, placeholder.name.clone()), &placeholder.value)?;
        }
        for pair in self.request.query.iter().filter(|it| !it.is_disabled) {
            match Selector::of_pair(pair, secrets) {
                Some(_) => fixed.push(pair),
                None => is_exact &= share((Location::Query, pair.name.clone()), &pair.value).is_some(),
            }
        }
        let mut request = json!({"method": self.request.method, "path": target(&self.address.path, &fixed)});
        for header in &self.request.headers {
            if let Role::Constant(value) = headers::role(header, self.request, secrets) {
                request["headers"][&header.name] = value.into();
            }
        }
        Some(PageStep { request, shared, is_exact, transform: "{}".into() })
    }
}

/// The strongest effect that the verbs in a request's URL name.
pub(super) fn named_effect(request: &Request, address: &Address, secrets: &Secrets) -> Option<Effect> {
    let of_pair = |pair: &Pair| match Selector::of_pair(pair, secrets) {
        Some(selector) => selector.effect(),
        // The model chooses this action, and may choose any.
        None if pair.selects || is_action(&pair.name) => {
            verbs::of_action(&pair.value).max(Some(Effect::Write))
        }
        None => verbs::of_parameter(&pair.name),
    };
    request.query.iter().filter_map(of_pair).chain(verbs::of_path(&address.path)).max()
}

/// The values that a tool's arguments had. A login has no arguments.
fn values<'v>(visit: &'v Visit<'_>) -> IndexMap<Key, &'v str> {
    let in_path = visit.address.placeholders.iter().map(|it| ((Location::Path, it.name.clone()), &*it.value));
    let all =
        in_path.chain(sent(Location::Query, visit.request.query.iter())).chain(body_texts(visit.request));
    all.filter(|((_, name), value)| !visit.is_of_login && !value.is_empty() && !is_csrf(name)).collect()
}

fn sent<'p>(
    location: Location,
    pairs: impl Iterator<Item = &'p Pair>,
) -> impl Iterator<Item = (Key, &'p str)> {
    pairs.filter(|it| !it.is_disabled).map(move |it| ((location, it.name.clone()), &*it.value))
}

fn body_texts(request: &Request) -> impl Iterator<Item = (Key, &str)> {
    let texts = request.body.string_members().map(|(name, value)| ((Location::Body, name.into()), value));
    sent(Location::Body, request.body.fields().iter()).chain(texts)
}

fn in_cookie(request: &Request, value: &str) -> Option<Token> {
    request
        .cookies()
        .flat_map(|(name, value)| Token::of_cookie(name, value))
        .find(|(it, _)| it == value)
        .map(|(_, token)| token)
}
