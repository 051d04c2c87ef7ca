//! `outrigger tools`.

use clap::Args;
use outrigger_catalog::{Catalog, access::Caller, excerpt, tool::Tool};
use outrigger_crds::report::Skipped;
use serde::{Serialize, Serializer};

use super::{Failure, Manifest, print};

/// Close enough, for English and JSON, to warn of a list that fills a context.
pub const BYTES_PER_TOKEN: usize = 4;

#[derive(Args)]
pub struct Tools {
    #[command(flatten)]
    manifest: Manifest,
    /// Print {"tools": [...], "skipped": [...]}, with each tool as tools/list has it
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing<'a> {
    #[serde(serialize_with = "definitions")]
    tools: &'a Catalog,
    skipped: &'a [Skipped],
}

impl Tools {
    pub async fn run(self) -> Result<(), Failure> {
        let (sidecar, offer) = self.manifest.load().await?;
        if offer.catalog.is_relayed() {
            return super::relayed::tools(&sidecar, &offer, self.json).await;
        }
        let catalog = &*offer.catalog;
        let listing =
            Listing { tools: catalog, skipped: catalog.import.as_ref().map_or(&[], |it| &it.skipped) };
        print(if self.json { serde_json::to_string_pretty(&listing)? } else { table(&listing) })
    }
}

fn shown(catalog: &Catalog) -> impl Iterator<Item = &Tool> {
    let caller = Caller::local();
    catalog.listed().map(|tool| &**tool).filter(move |tool| catalog.shows(tool, &caller))
}

fn definitions<S: Serializer>(catalog: &Catalog, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(shown(catalog).map(|tool| tool.definition()))
}

fn table(Listing { tools: catalog, skipped }: &Listing<'_>) -> String {
    let width = shown(catalog).map(|tool| tool.name.len()).max().unwrap_or(0).max("TOOL".len());
    let mut lines = vec![format!("{:width$}  {:11}  {:>6}  DESCRIPTION", "TOOL", "EFFECT", "BYTES")];
    let mut total = 0;
    for tool in shown(catalog) {
        let size = tool.definition().to_string().len();
        total += size;
        let summary = tool.description.split(char::is_control).next().unwrap_or_default();
        lines.push(format!("{:width$}  {:11}  {size:>6}  {}", tool.name, tool.effect, excerpt(summary, 60)));
    }
    let (count, tokens) = (shown(catalog).count(), total / BYTES_PER_TOKEN);
    lines.push(format!("\ntotal: {count} tools, {total} bytes, about {tokens} tokens"));
    if shown(catalog).any(|tool| !catalog.tools.contains_key(&tool.name)) {
        lines.push(format!("search_tools finds {} tools", catalog.tools.len()));
    }
    lines.extend(
        catalog.resources.iter().map(|resource| format!("resource {}: {}", resource.name, resource.uri)),
    );
    lines.extend(skipped.iter().map(|it| format!("skipped {}: {}", it.operation.escape_debug(), it.reason)));
    lines.join("\n")
}
