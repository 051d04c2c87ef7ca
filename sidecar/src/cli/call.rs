//! `outrigger call`. Whoever runs it can read the Secrets, so it needs no grant and asks no confirmation.

use std::{ffi::OsString, io::Write, path::Path};

use clap::Args;
use http::HeaderMap;
use outrigger_catalog::{
    Resolved,
    access::Caller,
    request::Outgoing,
    response::{Content, Outcome},
    upstream::{Auth, HeaderSource, Upstream},
};
use serde_json::{Map, Value};

use super::{Failure, Manifest, print};
use crate::{admission::Refusal, call::Call};

const MASK: &str = "********";

#[derive(Args)]
#[command(mut_arg("files", |files| files.num_args(1)))]
pub struct CallTool {
    #[command(flatten)]
    manifest: Manifest,
    /// The tool's name
    tool: String,
    /// Its arguments. A value is JSON, unless the argument is a string
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// Show the request, with secrets masked, and send nothing
    #[arg(long)]
    dry_run: bool,
}

/// Lets `call -f a.yaml b.yaml TOOL` name several files, as the other commands do. No tool's name has
/// a dot or a slash in it.
pub fn separate_files(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut all: Vec<OsString> = Vec::new();
    for word in words {
        let follows_file = matches!(&all[..], [_, command, .., flag, _] if command == "call" && (flag == "-f" || flag == "--file"));
        if follows_file && word.to_string_lossy().contains(['.', '/']) && Path::new(&word).exists() {
            all.push("-f".into());
        }
        all.push(word);
    }
    all
}

impl CallTool {
    pub async fn run(self) -> Result<(), Failure> {
        let (sidecar, offer) = self.manifest.load().await?;
        if offer.catalog.is_relayed() {
            return super::relayed::call(&sidecar, &offer, &self.tool, &self.arguments, self.dry_run).await;
        }
        let unknown =
            || Failure::new(format!("no tool is named {:?}; `outrigger tools` lists them", self.tool));
        let named = offer.catalog.tool(&self.tool).ok_or_else(unknown)?;
        let mut given = parse_arguments(&named.operation.input.schema().into(), &self.arguments)?;
        let tool = match offer.catalog.resolve(named, &Caller::local(), &mut given) {
            Resolved::Call(tool) => tool,
            Resolved::Answer(outcome) => return show(outcome),
            Resolved::Denied(name) => return Err(Refusal::NotGranted(name).into()),
        };
        let call = Call {
            offer: &offer,
            sandbox: &sidecar.sandbox,
            name: &tool.name,
            operation: &tool.operation,
            arguments: &tool.operation.input.validate(given)?,
            caller_headers: &HeaderMap::new(),
            correlation: &[],
        };
        if self.dry_run {
            return match call.request().await {
                Ok(request) => print(describe(&request, &offer.upstream.settings)),
                Err(failed) => show(failed),
            };
        }
        if !sidecar.state().enabled {
            return Err(Refusal::Disabled.into());
        }
        show(call.run().await)
    }
}

pub fn parse_arguments(schema: &Value, words: &[String]) -> Result<Map<String, Value>, Failure> {
    let mut arguments = Map::new();
    for word in words {
        let (name, text) =
            word.split_once('=').ok_or_else(|| Failure::new(format!("{word:?} is not NAME=VALUE")))?;
        let types = &schema["properties"][name]["type"];
        let takes_text =
            types == "string" || types.as_array().is_some_and(|types| types.contains(&"string".into()));
        let parsed = serde_json::from_str(text)
            .ok()
            .filter(|value: &Value| !takes_text || (value.is_null() && types.is_array()));
        if arguments.insert(name.into(), parsed.unwrap_or_else(|| text.into())).is_some() {
            return Err(Failure::new(format!(
                "{name} is given twice; write a list as {name}='[\"a\",\"b\"]'"
            )));
        }
    }
    Ok(arguments)
}

fn show(outcome: Outcome) -> Result<(), Failure> {
    outcome.notes.iter().for_each(|note| eprintln!("note: {note}"));
    match outcome.content {
        Content::Text { text, .. } if outcome.is_error => Err(Failure::new(text)),
        Content::Text { text, .. } => print(text),
        Content::Binary { bytes, .. } => Ok(std::io::stdout().write_all(&bytes)?),
    }
}

/// The request as HTTP text. It is made from the settings alone, so no Secret is read for it.
fn describe(request: &Outgoing, upstream: &Upstream) -> String {
    let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let mut url = format!("{}{}", &upstream.url[..url::Position::BeforePath], request.target);
    let mut headers: Vec<_> =
        request.headers.iter().map(|(name, value)| format!("{name}: {}", text(value))).collect();
    headers.extend(upstream.headers.iter().map(|(name, source)| match source {
        HeaderSource::Fixed(value) => format!("{name}: {}", text(value)),
        HeaderSource::Secret(_) => format!("{name}: {MASK}"),
    }));
    match &upstream.auth {
        None => {}
        Some(Auth::Bearer(_) | Auth::OAuth2(..)) => headers.push(format!("authorization: Bearer {MASK}")),
        Some(Auth::Basic(_)) => headers.push(format!("authorization: Basic {MASK}")),
        Some(Auth::Header(name, _)) => headers.push(format!("{name}: {MASK}")),
        Some(Auth::Query(name, _)) => {
            url += &format!("{}{name}={MASK}", if url.contains('?') { '&' } else { '?' })
        }
    }
    let head: String = headers.iter().map(|header| format!("\n{header}")).collect();
    format!("{} {url}{head}\n\n{}", request.method, String::from_utf8_lossy(&request.body))
        .trim_end()
        .to_owned()
}
