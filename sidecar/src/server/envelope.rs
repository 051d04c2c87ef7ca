//! Reads just enough of a JSON-RPC message to admit it, since a refusal needs an HTTP status and the
//! protocol's service would answer 200. Headers such as `Mcp-Name` play no part.

use std::borrow::Cow;

use http::{HeaderMap, header};
use outrigger_catalog::{Catalog, access::Kind, tree};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{admission::Refusal, telemetry::Subject};

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 50_000;

/// A repeated key is an error here, so that no later reader can take the other one.
#[derive(Default, Deserialize)]
pub struct Envelope<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    #[serde(borrow, default)]
    pub method: Cow<'a, str>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    /// Of the whole message.
    #[serde(skip)]
    pub size: tree::Size,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Params<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    uri: Cow<'a, str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    /// What a `notifications/cancelled` cancels.
    #[serde(borrow)]
    pub request_id: Option<&'a RawValue>,
}

impl Params<'_> {
    /// A call through a search's tool is admitted as a call of the tool that it names.
    pub fn behind_search(mut self, catalog: Option<&Catalog>) -> Self {
        let arguments = self.arguments.filter(|_| catalog.is_some_and(|it| it.takes_a_name(&self.name)));
        if let Some(Ok(Named { name })) = arguments.map(|arguments| serde_json::from_str(arguments.get())) {
            self.name = name.into();
        }
        self
    }
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl<'a> Envelope<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Refusal> {
        let size = check_size(body)?;
        if body.trim_ascii_start().starts_with(b"[") {
            return Err(Refusal::Invalid("batches are not supported; send one message per request".into()));
        }
        Ok(Self { size, ..serde_json::from_slice(body).map_err(malformed)? })
    }

    /// The parameters, for the methods that admission looks into.
    pub fn params(&self) -> Result<Params<'a>, Refusal> {
        match self.params {
            Some(params) if self.kind().is_some() || self.method == "notifications/cancelled" => {
                if !params.get().starts_with('{') {
                    return Err(Refusal::Invalid("params must be an object".into()));
                }
                serde_json::from_str(params.get()).map_err(malformed)
            }
            _ => Ok(Params::default()),
        }
    }

    pub fn subject<'p>(&self, params: &'p Params<'a>) -> Option<Subject<'p>> {
        self.kind().map(|kind| Subject {
            kind,
            name: if kind == Kind::Resource { &params.uri } else { &params.name },
        })
    }

    fn kind(&self) -> Option<Kind> {
        match &*self.method {
            "tools/call" => Some(Kind::Tool),
            "resources/read" | "resources/subscribe" => Some(Kind::Resource),
            "prompts/get" => Some(Kind::Prompt),
            _ => None,
        }
    }
}

fn malformed(error: serde_json::Error) -> Refusal {
    let message =
        outrigger_catalog::excerpt(&error.to_string(), crate::admission::MAX_NAME_CHARS).into_owned();
    if error.is_data() { Refusal::Invalid(message) } else { Refusal::NotJson(message) }
}

pub fn takes_streams(headers: &HeaderMap) -> bool {
    let accepted = headers.get_all(header::ACCEPT).iter().filter_map(|accept| accept.to_str().ok());
    accepted.map(str::to_ascii_lowercase).any(|accept| accept.contains("text/event-stream"))
}

fn check_size(body: &[u8]) -> Result<tree::Size, Refusal> {
    match tree::Size::of(body) {
        size if size.depth > MAX_DEPTH => {
            Err(Refusal::Invalid(format!("it is nested more than {MAX_DEPTH} deep")))
        }
        size if size.values > MAX_VALUES => {
            Err(Refusal::TooLarge(format!("it has more than {MAX_VALUES} values")))
        }
        size => Ok(size),
    }
}
