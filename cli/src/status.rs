//! `outrigger status`: lists a cluster's connections and gateways, with their problems and suggested fixes.

use std::sync::Arc;

use clap::Args;
use outrigger_commands::print;
use outrigger_crds::Phase;
use outrigger_formats::printable;
use outrigger_sidecar::Failure;
use serde_json::json;

use crate::{
    cluster::{DefaultScope, Options},
    inventory::{Entry, Environment},
    table::table,
};

#[derive(Args)]
pub struct Status {
    /// Only the connection or gateway of this name
    name: Option<String>,
    #[command(flatten)]
    cluster: Options,
    /// Print {"connections": [...], "notices": [...]}
    #[arg(long)]
    json: bool,
    /// Exit with 1 unless every one is active or switched off
    #[arg(long)]
    check: bool,
}

impl Status {
    pub async fn run(self) -> Result<(), Failure> {
        let cluster = self.cluster.connect(DefaultScope::OwnNamespace).await?;
        let (mut entries, notices) = cluster.entries().await?;
        entries.retain(|entry| self.name.as_ref().is_none_or(|name| entry.name == *name));
        notices.iter().for_each(|notice| eprintln!("warning: {notice}"));
        let scope = match &cluster.namespace {
            Some(name) => format!("the namespace {name}; -A looks in all"),
            None => "this cluster".into(),
        };
        match &self.name {
            Some(name) if entries.is_empty() => {
                return Err(Failure::new(format!("no connection or gateway is named {name:?} in {scope}")));
            }
            _ if self.json => {
                print(format_args!("{:#}", json!({"connections": entries, "notices": notices})))?
            }
            _ if entries.is_empty() => eprintln!("There is no connection or gateway in {scope}."),
            _ => print(describe(&entries))?,
        }
        let is_well = notices.is_empty()
            && entries.iter().all(|it| matches!(it.phase, Phase::Active | Phase::Inactive));
        if self.check && !is_well { Err(Failure(Vec::new())) } else { Ok(()) }
    }
}

fn describe(entries: &[Arc<Entry>]) -> String {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    let rows = entries.iter().map(|it| {
        [
            it.namespace.clone(),
            it.name.clone(),
            it.kind.into(),
            it.phase.as_str().into(),
            or_dash(it.tools.map(|count| count.to_string())),
            or_dash(it.pods.clone()),
            or_dash(it.endpoint.clone()),
        ]
    });
    let mut text = table(["NAMESPACE", "NAME", "KIND", "PHASE", "TOOLS", "PODS", "ENDPOINT"], rows);
    for entry in entries.iter().filter(|it| !it.problems.is_empty() || !it.warnings.is_empty()) {
        text += &format!("\n\n{} {}", entry.kind, entry.id());
        text.extend(entry.problems.iter().map(|problem| format!("\n{problem}").replace('\n', "\n  ")));
        text.extend(entry.warnings.iter().map(|warning| format!("\n  warning: {}", printable(warning))));
    }
    text
}
