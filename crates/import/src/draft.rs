//! Drafts hand-mapped tools from recorded requests (Postman, HAR or curl), for a person to edit.
//!
//! A recording can hold credentials and personal data under any name. So a draft copies names and types, and
//! copies a value only if its field is known to be harmless, such as `action` or `Accept`.

mod address;
mod body;
mod fields;
mod form;
mod graphql;
mod handshake;
mod headers;
mod history;
mod jq;
mod login;
mod odata;
mod outcome;
mod page;
mod secrets;
mod selector;
#[cfg(test)]
mod tests;
mod tool;
mod verbs;
mod words;
mod xml;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use outrigger_formats::excerpt;
use outrigger_rest::{Source, UpstreamSettings};
use serde_json::Value;
use url::Url;

use self::{
    address::Address,
    history::History,
    secrets::Secrets,
    tool::{Context, Findings, ToolDraft},
};
pub use self::{login::Login, secrets::is_sensitive, words::unaccented};
pub use super::recording::Error;
use super::{
    candidate::Candidate,
    compile_tool, curl, har, names,
    openapi::Credential,
    postman,
    recording::{Body, Request},
};

const MAX_TOOLS: usize = 5000;
const MAX_NOTES: usize = 50;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Postman,
    Har,
    Curl,
}

#[derive(Debug)]
pub struct Draft {
    pub title: Option<String>,
    /// `None` if the host is a variable with no value.
    pub origin: Option<Url>,
    /// How the recorded requests authenticated.
    pub credential: Option<Credential>,
    pub login: Option<Login>,
    /// Entries for `spec.tools`. Each has been checked to compile.
    pub tools: Vec<Value>,
    /// Messages for the user about what was left out or remains to be done.
    pub notes: Vec<String>,
}

/// Drafts tools from the requests to `host` or, by default, to the host with the most distinct routes.
pub fn draft(format: Format, bytes: &[u8], host: Option<&str>) -> Result<Draft, Error> {
    let mut recording = match format {
        Format::Postman => postman::read(bytes),
        Format::Har => har::read(bytes),
        Format::Curl => curl::read(bytes),
    }?;
    let secrets = Secrets::of(&recording)?;
    let mut findings = Findings {
        credentials: std::mem::take(&mut recording.credentials),
        notes: recording.notes.drain(..).collect(),
    };
    let addresses =
        Vec::from_iter(recording.requests.iter().map(|it| Address::new(it, &recording.variables, &secrets)));
    selector::mark(&mut recording, &addresses, &secrets);
    let located = addresses.into_iter().zip(&recording.requests);
    let (chosen, requests) = of_one_host(located.collect(), host, &mut findings.notes);

    let mut history = History::new(requests, &secrets);
    let login = login::draft(&mut history, &secrets, &mut findings);
    let login = login.or_else(|| handshake::draft(&history, &secrets, &mut findings));
    let (login, upstream) = login::checked(login, &mut findings);
    let session = login.as_ref().map(Login::session);
    let drafts =
        drafts(&Context { history: &history, session: session.as_ref(), secrets: &secrets }, &mut findings);
    let tools = tools(&drafts, &upstream, &mut findings.notes);

    let Findings { mut credentials, mut notes } = findings;
    credentials.sort();
    credentials.dedup();
    // A connection has one `auth`.
    let mut credentials = credentials.into_iter();
    let credential = if login.is_some() { None } else { credentials.next() };
    for other in credentials {
        notes.insert(format!("Requests also sign in with {}, which is left out.", described(&other)));
    }
    let more = notes.len().checked_sub(MAX_NOTES + 1).map(|more| format!("And {} more notes.", more + 1));
    let notes = notes.iter().take(MAX_NOTES).map(|note| secrets.prose(note)).chain(more).collect();
    if tools.is_empty() {
        return Err(Error::NoTools(notes));
    }
    Ok(Draft {
        title: recording.title.as_deref().map(|title| secrets.prose(title)),
        origin: address::origin(&chosen),
        credential,
        login,
        tools,
        notes,
    })
}

type Located<'r> = (Address, &'r Request);

/// Keeps only the requests to one origin, since a connection has one upstream.
fn of_one_host<'r>(
    mut requests: Vec<Located<'r>>,
    wanted: Option<&str>,
    notes: &mut IndexSet<String>,
) -> (String, Vec<Located<'r>>) {
    let mut hosts = IndexMap::<String, IndexSet<(&str, String)>>::new();
    for (address, request) in &requests {
        hosts.entry(address.origin.clone()).or_default().insert((&request.method, address.path.clone()));
    }
    let is_wanted = |origin: &str| wanted.is_none_or(|wanted| address::is_at(origin, wanted));
    let best =
        hosts.iter().rev().filter(|(origin, _)| is_wanted(origin)).max_by_key(|(_, routes)| routes.len());
    let chosen = best.map(|(origin, _)| origin.clone());
    for origin in hosts.keys().filter(|origin| Some(*origin) != chosen.as_ref()) {
        notes.insert(format!("The requests to {} are left out; --host chooses them.", excerpt(origin, 100)));
    }
    requests.retain(|(address, _)| Some(&address.origin) == chosen.as_ref());
    (chosen.unwrap_or_default(), requests)
}

/// One draft for each operation, by its identity.
fn drafts(context: &Context<'_>, findings: &mut Findings) -> IndexMap<String, ToolDraft> {
    let mut drafts = IndexMap::<String, ToolDraft>::new();
    for (place, visit) in context.history.visits.iter().enumerate().filter(|(_, visit)| !visit.is_of_login) {
        let calls = Vec::from_iter(
            body::batch(&visit.request.body, context.secrets).into_iter().flatten().cloned().map(Body::Json),
        );
        let bodies = if calls.is_empty() { std::slice::from_ref(&visit.request.body) } else { &calls };
        for body in bodies {
            let draft = ToolDraft::new(context, place, body, findings);
            match drafts.get_mut(draft.identity()) {
                Some(known) => known.merge(draft),
                None => drop(drafts.insert(draft.identity().into(), draft)),
            }
        }
    }
    drafts
}

fn tools(
    drafts: &IndexMap<String, ToolDraft>,
    upstream: &UpstreamSettings,
    notes: &mut IndexSet<String>,
) -> Vec<Value> {
    let wanted: HashMap<&String, String> =
        drafts.iter().map(|(key, draft)| (key, draft.wanted_name())).collect();
    let candidate =
        |key| Candidate { path: String::as_str(key), id: Some(&wanted[key]), ..Candidate::default() };
    let mut candidates: Vec<Candidate<'_>> = drafts.keys().map(candidate).collect();
    names::name_tools(candidates.iter_mut().collect());

    let mut tools = Vec::new();
    for (draft, candidate) in drafts.values().zip(candidates) {
        let tool = draft.to_value(&candidate.name);
        let spec = serde_json::from_value(tool.clone()).map_err(|error| error.to_string());
        match spec.and_then(|spec| compile_tool(&spec, Source::Manifest, upstream)) {
            Ok(_) if tools.len() < MAX_TOOLS => tools.push(tool),
            Ok(_) => _ = notes.insert(format!("The requests past the first {MAX_TOOLS} tools are left out.")),
            Err(why) => _ = notes.insert(format!("{} is left out: {why}.", candidate.name)),
        }
    }
    tools
}

fn described(credential: &Credential) -> String {
    match credential {
        Credential::Header(name) => format!("the header {}", excerpt(name, 100)),
        Credential::Query(name) => format!("the query parameter {}", excerpt(name, 100)),
        Credential::Basic => "a user and password".into(),
        Credential::Bearer | Credential::ClientCredentials { .. } | Credential::UserToken => {
            "a bearer token".into()
        }
    }
}
