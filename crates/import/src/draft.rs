//! Drafts hand-mapped tools from recorded requests (Postman, HAR or curl), for a person to edit.
//!
//! A recording can hold credentials and personal data under any name. So a draft copies names and types, and
//! copies a value only if its field is known to be harmless, such as `action` or `Accept`.

mod address;
mod body;
mod fields;
mod secrets;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use outrigger_crds as crds;
use outrigger_formats::excerpt;
use outrigger_rest::{Source, UpstreamSettings};
use outrigger_spec::checked;
use serde_json::Value;
use url::Url;

pub use self::secrets::is_sensitive;
use self::{address::Address, secrets::Secrets, tool::ToolDraft};
pub use super::recording::Error;
use super::{
    candidate::Candidate, compile_tool, curl, har, names, openapi::Credential, postman, recording::Request,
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
    /// Entries for `spec.tools`. Each has been checked to compile.
    pub tools: Vec<Value>,
    /// Messages for the user about what was left out or remains to be done.
    pub notes: Vec<String>,
}

/// The credentials and notes that are collected while requests are drafted.
#[derive(Default)]
struct Findings {
    credentials: Vec<Credential>,
    notes: IndexSet<String>,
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
    let located = recording.requests.iter().map(|it| (Address::new(it, &recording.variables, &secrets), it));
    let (chosen, requests) = of_one_host(located.collect(), host, &mut findings.notes);

    let mut drafts = IndexMap::<String, ToolDraft>::new();
    for (address, request) in requests {
        let draft = ToolDraft::new(request, address, &secrets, &mut findings);
        match drafts.get_mut(&draft.identity()) {
            Some(known) => known.merge(draft),
            None => drop(drafts.insert(draft.identity(), draft)),
        }
    }
    let tools = tools(&drafts, &mut findings.notes);

    let Findings { mut credentials, mut notes } = findings;
    credentials.sort();
    credentials.dedup();
    for other in credentials.iter().skip(1) {
        notes.insert(format!("Requests also sign in with {}, which is left out.", described(other)));
    }
    let more = notes.len().checked_sub(MAX_NOTES + 1).map(|more| format!("And {} more notes.", more + 1));
    let notes = notes.iter().take(MAX_NOTES).map(|note| secrets.prose(note)).chain(more).collect();
    if tools.is_empty() {
        return Err(Error::NoTools(notes));
    }
    Ok(Draft {
        title: recording.title.as_deref().map(|title| secrets.prose(title)),
        origin: address::origin(&chosen),
        credential: credentials.into_iter().next(),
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

fn tools(drafts: &IndexMap<String, ToolDraft>, notes: &mut IndexSet<String>) -> Vec<Value> {
    let wanted: HashMap<&String, String> =
        drafts.iter().map(|(key, draft)| (key, draft.wanted_name())).collect();
    let candidate =
        |key| Candidate { path: String::as_str(key), id: Some(&wanted[key]), ..Candidate::default() };
    let mut candidates: Vec<Candidate<'_>> = drafts.keys().map(candidate).collect();
    names::name_tools(candidates.iter_mut().collect());

    let stand_in = crds::Upstream { url: "http://localhost".into(), ..Default::default() };
    let upstream = checked("", |at| UpstreamSettings::compile(&stand_in, at)).expect("the stand-in is valid");
    let mut tools = Vec::new();
    for (draft, candidate) in drafts.values().zip(candidates) {
        let tool = draft.to_value(&candidate.name);
        let spec = serde_json::from_value(tool.clone()).map_err(|error| error.to_string());
        match spec.and_then(|spec| compile_tool(&spec, Source::Manifest, &upstream)) {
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
