//! Finds the login in a browser's recording, and drafts it as `upstream.auth.login`.

use indexmap::{IndexMap, IndexSet};
use outrigger_crds::{self as crds, Effect, Location};
use outrigger_formats::html::ControlKind;
use outrigger_rest::{LoginPlan, UpstreamSettings};
use serde_json::{Value, json};

use super::{
    fields::Key,
    history::{History, Session, Visit},
    jq,
    outcome::{ANY_ORIGIN, REFUSALS, expect_redirect, page_errors},
    page::Token,
    secrets::{Secrets, is_csrf, is_password, is_sensitive},
    selector::Selector,
    tool::{Context, Findings, ToolDraft},
    verbs,
    words::{is_among, mentions, unaccented, words},
};
use crate::{
    names,
    recording::{Body, Request},
};

const LOGS_IN: &str = "login logon signin signon authenticate securitycheck connexion anmeld";
const LOGS_OUT: &str = "logout logoff signout deconnexion abmeld";
/// The last word of a path at which an API opens sessions.
const SESSIONS: &str = "auth session sessions token tokens jwt";
/// The last words of the fields whose recorded values a login copies. Any other becomes a Secret's key.
const HARMLESS: &str = "user username uname userid login log email mail account name identifier identity next redirect \
    return to url remember rememberme me lang language locale domain db database tenant realm type scope submit id";

#[derive(Debug)]
pub struct Login {
    /// The value of `upstream.auth.login`.
    pub settings: Value,
    /// The names in `upstream.secrets` that it reads.
    pub secrets: Vec<String>,
}

impl Login {
    pub(super) fn session(&self) -> Session {
        Session {
            headers: self.settings["headers"]
                .as_object()
                .into_iter()
                .flat_map(|it| it.keys().cloned())
                .collect(),
        }
    }
}

/// Drafts the recorded login, if there is one, and marks the visits that belong to it.
pub(super) fn draft(history: &mut History<'_>, secrets: &Secrets, findings: &mut Findings) -> Option<Login> {
    let attempts =
        Vec::from_iter((0..history.visits.len()).filter(|place| is_attempt(history, *place, secrets)));
    let is_last_try = |place: usize| attempts.binary_search(&(place + 1)).is_err();
    let place = *attempts.iter().find(|it| has_succeeded(&history.visits[**it]) && is_last_try(**it))?;
    let page = login_page(history, place);
    let page_route = page.map(|page| route(&history.visits[page], secrets));
    let is_named = page_route.as_ref().is_some_and(|route| mentions(LOGS_IN, route));
    let own_route = route(&history.visits[place], secrets);
    for (at, visit) in history.visits.iter_mut().enumerate() {
        let route = route(visit, secrets);
        let is_the_page = Some(&route) == page_route.as_ref() && (is_named || at < place);
        let ends_session =
            mentions(LOGS_OUT, &route) || (route == own_route && visit.request.method == "DELETE");
        visit.is_of_login = is_the_page || ends_session || attempts.binary_search(&at).is_ok();
    }
    findings.notes.insert("The login is under upstream.auth. Logging in and out are not tools.".into());

    let (visit, page) = (&history.visits[place], page.map(|page| &history.visits[page]));
    let context = Context { history, session: Some(&Session::default()), secrets };
    let mut request = ToolDraft::new(&context, place, &visit.request.body, &mut Findings::default());
    let mut values = Values { secrets, used: IndexSet::new() };
    request.compute_all(|key| recorded(visit, key).map(|it| values.of(&key.1, &it)));

    let tokens = session_headers(history, place);
    let has_cookies = history.visits[place..].iter().any(|it| it.request.cookies().next().is_some());
    if tokens.is_empty() && !has_cookies && page.is_none() {
        let note = "The recording does not show how the session is sent. Export it with sensitive data, or set login.headers.";
        findings.notes.insert(note.into());
    }
    let back_to_login = page.filter(|_| is_named).map(|page| redirects_to(page, secrets));
    let mut settings =
        json!({"steps": request.steps("login", response(visit, &tokens, back_to_login.as_deref()))});
    for (name, SessionHeader { scheme, .. }) in &tokens {
        let token = jq::member("$steps.login", name);
        settings["headers"][name] =
            if scheme.is_empty() { token } else { format!("{} + {token}", jq::string(scheme)) }.into();
    }
    if let Some(expired) = back_to_login.or_else(|| shows_form(history, place, secrets)) {
        settings["expiredWhen"] = format!("$status == 401 or ({expired})").into();
    }
    Some(Login { settings, secrets: values.used.into_iter().collect() })
}

/// Keeps `login` if it compiles, and gives the settings against which tools are checked.
pub(super) fn checked(login: Option<Login>, findings: &mut Findings) -> (Option<Login>, UpstreamSettings) {
    let compile = |login: Option<&Login>| {
        let secrets = login
            .iter()
            .flat_map(|it| &it.secrets)
            .map(|name| (name.clone(), json!({"name": "a", "key": "a"})));
        let auth = login.map(|it| json!({"login": it.settings}));
        let stand_in = json!({"url": "http://localhost", "auth": auth, "secrets": Value::from_iter(secrets)});
        let spec: crds::Upstream = serde_json::from_value(stand_in).map_err(|error| error.to_string())?;
        let settings = outrigger_spec::checked("", |at| {
            let settings = UpstreamSettings::compile(&spec, at)?;
            spec.auth
                .iter()
                .flat_map(|auth| &auth.login)
                .for_each(|login| _ = LoginPlan::compile(login, &settings, at));
            Some(settings)
        });
        settings.map_err(|problems| Vec::from_iter(problems.iter().map(ToString::to_string)).join("; "))
    };
    match compile(login.as_ref()) {
        Ok(settings) => (login, settings),
        Err(why) => {
            findings.notes.insert(format!("The login is left out: {why}."));
            (None, compile(None).expect("the stand-in is valid"))
        }
    }
}

/// The path and the selectors of a request, which together name what it does.
fn route(visit: &Visit<'_>, secrets: &Secrets) -> String {
    let (pairs, members) = (visit.request.parameters(), visit.request.body.string_members());
    let in_pairs = pairs.filter_map(|it| Selector::of_pair(it, secrets)).map(|it| it.label().to_owned());
    let in_json = members.filter_map(|(name, value)| Selector::of_member(name, value, secrets));
    in_pairs
        .chain(in_json.map(|it| it.value))
        .fold(visit.address.path.clone(), |route, word| route + " " + &word)
}

/// Whether the request at `place` sends one password in order to log in. Changing a password takes two.
fn is_attempt(history: &History<'_>, place: usize, secrets: &Secrets) -> bool {
    let Visit { request, .. } = &history.visits[place];
    if request.method != "POST" || request.answer.is_none() {
        return false;
    }
    let form = history.form(place);
    let is_typed_unseen = |name: &str| form.is_some_and(|form| form.has(name, ControlKind::Password));
    let passwords = match &request.body {
        Body::Json(value) => count_passwords(value),
        body => body
            .fields()
            .iter()
            .filter(|it| !it.value.is_empty() && (is_password(&it.name) || is_typed_unseen(&it.name)))
            .count(),
    };
    let route = route(&history.visits[place], secrets);
    let is_named = mentions(LOGS_IN, &route) || words(&route).last().is_some_and(|it| is_among(SESSIONS, it));
    let opens_the_recording = || {
        let is_first = history.visits[..place]
            .iter()
            .rev()
            .all(|it| it.request.method != "POST" || it.request.url == request.url);
        form.is_some() && is_first && verbs::of_action(&route) <= Some(Effect::Read)
    };
    passwords == 1 && (is_named || opens_the_recording())
}

fn count_passwords(value: &Value) -> usize {
    let count = |(name, it): (&String, &Value)| {
        usize::from(is_password(name) && it.is_string()) + count_passwords(it)
    };
    value.as_object().into_iter().flatten().map(count).sum()
}

fn has_succeeded(attempt: &Visit<'_>) -> bool {
    attempt.request.answer.as_ref().is_some_and(|answer| match answer.redirect() {
        Some(location) if mentions(REFUSALS, location) => false,
        Some(location) => !mentions(
            LOGS_IN,
            &Request::new("GET", location).url.rsplit_terminator('/').take(1).collect::<String>(),
        ),
        None => answer.is_ok() && !attempt.page.asks_for_password(),
    })
}

/// The place of the page on which the password was typed.
fn login_page(history: &History<'_>, place: usize) -> Option<usize> {
    let url = &history.visits[place].request.url;
    let is_it =
        |it: &Visit<'_>| it.page.asks_for_password() || (it.page.is_unsaved && it.request.url == *url);
    history.before(place).find(|(_, it)| it.only_reads && is_it(it)).map(|(place, _)| place)
}

/// The value that the login sent for a field. It is null for a literal of a GraphQL query.
fn recorded(visit: &Visit<'_>, (location, name): &Key) -> Option<Value> {
    let pairs = match (location, &visit.request.body) {
        (Location::Path, _) => {
            return visit.address.placeholders.iter().find(|it| it.name == *name).map(|it| json!(it.value));
        }
        (Location::Body, Body::Json(value)) => return value.get(name).filter(|it| !it.is_null()).cloned(),
        (Location::None, Body::Json(value)) => return Some(value["variables"][name].clone()),
        (Location::Query, _) => &visit.request.query,
        (Location::Header, _) => &visit.request.headers,
        (_, body) => body.fields(),
    };
    pairs.iter().find(|it| it.name == *name).map(|it| json!(it.value))
}

/// Writes the login's values, and collects the Secrets' keys that they read.
struct Values<'s> {
    secrets: &'s Secrets,
    used: IndexSet<String>,
}

impl Values<'_> {
    fn of(&mut self, name: &str, recorded: &Value) -> String {
        let is_harmless =
            !is_sensitive(name) && words(name).last().is_some_and(|word| is_among(HARMLESS, word));
        match recorded {
            Value::Object(members) => {
                jq::object(members.iter().map(|(name, it)| (&**name, self.of(name, it))))
            }
            Value::Array(items) if items.is_empty() => "[]".into(),
            Value::Bool(_) => recorded.to_string(),
            Value::Number(_) if is_harmless => recorded.to_string(),
            Value::String(text) if matches!(&**text, "" | "on" | "true" | "false") => jq::string(text),
            Value::String(text) if is_harmless && !self.secrets.are_in(text) => jq::string(text),
            Value::Null | Value::String(_) => self.secret(name),
            _ => format!("{} | fromjson", self.secret(name)),
        }
    }

    fn secret(&mut self, name: &str) -> String {
        let key = names::words(&unaccented(name), |c| c.is_ascii_alphanumeric());
        let key = if is_password(name) || !jq::is_identifier(&key) {
            "password".into()
        } else {
            format!("{key:.50}")
        };
        let key = if self.used.contains(&key) { format!("{key}{}", self.used.len() + 1) } else { key };
        self.used.insert(key.clone());
        format!("$secrets.{key}")
    }
}

/// A header that later requests filled with a token from the login's answer.
struct SessionHeader {
    /// What comes before the token, such as `Bearer `.
    scheme: String,
    /// An expression over the answer.
    token: String,
}

fn session_headers(history: &History<'_>, place: usize) -> IndexMap<String, SessionHeader> {
    let mut found = IndexMap::new();
    let later = history.visits[place + 1..].iter().flat_map(|visit| &visit.request.headers);
    for header in later.filter(|it| is_sensitive(&it.name) || is_csrf(&it.name)) {
        let (scheme, value) = header.value.split_at(header.value.rfind(' ').map_or(0, |at| at + 1));
        if let Some(Token::InAnswer(token)) = history.visits[place].page.token(value)
            && scheme.trim().chars().all(char::is_alphabetic)
        {
            found
                .entry(header.name.to_ascii_lowercase())
                .or_insert(SessionHeader { scheme: scheme.into(), token: token.clone() });
        }
    }
    found
}

/// Tells a good login from a bad one, which many services answer with 200 too.
fn response(
    visit: &Visit<'_>,
    tokens: &IndexMap<String, SessionHeader>,
    back_to_login: Option<&str>,
) -> Value {
    let mut response = match (&visit.request.answer, tokens.values().next()) {
        (Some(answer), _) if answer.redirect().is_some() => expect_redirect(&match back_to_login {
            Some(is_back) => format!(r#"select({is_back}) | "It redirected to the login page.""#),
            None => format!(
                r#"select($headers.location | test("{}"; "i")) | "It redirected to an error.""#,
                REFUSALS.replace(' ', "|")
            ),
        }),
        (_, Some(first)) => {
            json!({"errorWhen": format!(r#"select([({})?][0] == null) | "It gave no token.""#, first.token)})
        }
        (Some(answer), None) if answer.is_page() => {
            let asks_again = r#"select(css("input[type=password]") | length > 0)"#;
            json!({"errorWhen": format!(r#"{asks_again} | ({}) // "It asked for the password again.""#, page_errors(0))})
        }
        _ => Value::Null,
    };
    if !tokens.is_empty() {
        response["transform"] =
            jq::object(tokens.iter().map(|(name, it)| (&**name, it.token.clone()))).into();
    }
    response
}

/// An expression for whether an answer redirects to `page`.
fn redirects_to(page: &Visit<'_>, secrets: &Secrets) -> String {
    let segment = |it: &str| if it.contains('{') { "[^/]+".into() } else { jq::literally(it) };
    let segments = Vec::from_iter(page.address.path.split('/').map(segment));
    let relative =
        segments.last().filter(|it| !it.is_empty()).map(|it| format!("|^{it}")).unwrap_or_default();
    let selectors = page.request.query.iter().filter(|it| Selector::of_pair(it, secrets).is_some());
    let query = String::from_iter(
        selectors.map(|it| format!(".*{}", jq::literally(if it.is_flag { &it.name } else { &it.value }))),
    );
    let pattern = format!("({ANY_ORIGIN}{}{relative})([?;#]|$){query}", segments.join("/"));
    format!(r#"$headers.location // "" | test({})"#, jq::string(&pattern))
}

/// An expression for whether an answer is the login's form, unless a page of the session has those fields too.
fn shows_form(history: &History<'_>, place: usize, secrets: &Secrets) -> Option<String> {
    let form = history.form(place)?;
    let typed = Vec::from_iter(
        form.controls
            .keys()
            .filter(|it| form.has(it, ControlKind::Password) || form.has(it, ControlKind::Other)),
    );
    let session =
        history.visits[place + 1..].iter().take_while(|it| !mentions(LOGS_OUT, &route(it, secrets)));
    let mut others = session.filter(|it| !it.is_of_login).flat_map(|it| &it.page.forms);
    let is_distinct = !others.any(|other| typed.iter().all(|name| other.controls.contains_key(*name)));
    let selector =
        String::from_iter(typed.iter().map(|name| format!(":has({})", jq::attribute_is("name", name))));
    (is_distinct && !typed.is_empty())
        .then(|| format!("strings | {} | length > 0", jq::css(&format!("form{selector}"))))
}
