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
        let environment = cluster
            .namespace
            .as_ref()
            .map_or("this cluster".into(), |name| format!("the namespace {name}; -A looks in all"));
        match &self.name {
            Some(name) if entries.is_empty() => {
                return Err(Failure::new(format!(
                    "no connection or gateway is named {name:?} in {environment}"
                )));
            }
            _ if self.json => {
                print(format_args!("{:#}", json!({"connections": entries, "notices": notices})))?
            }
            _ if entries.is_empty() => eprintln!("There is no connection or gateway in {environment}."),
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
        let (tools, pods, endpoint) =
            (it.tools.map(|count| count.to_string()), it.pods.clone(), it.endpoint.clone());
        [
            it.namespace.clone(),
            it.name.clone(),
            it.kind.into(),
            it.phase.as_str().into(),
            or_dash(tools),
            or_dash(pods),
            or_dash(endpoint),
        ]
    });
    let heading = ["NAMESPACE", "NAME", "KIND", "PHASE", "TOOLS", "PODS", "ENDPOINT"].map(String::from);
    let mut text = table([heading].into_iter().chain(rows));
    for entry in entries.iter().filter(|it| !it.problems.is_empty() || !it.warnings.is_empty()) {
        text += &format!("\n\n{} {}", entry.kind, entry.id());
        text.extend(entry.problems.iter().map(|problem| format!("\n{problem}").replace('\n', "\n  ")));
        text.extend(entry.warnings.iter().map(|warning| format!("\n  warning: {}", printable(warning))));
    }
    text
}
