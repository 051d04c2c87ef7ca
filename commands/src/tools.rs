//! `outrigger tools`: lists the tools as an agent will see them.

use clap::Args;
use outrigger_catalog::{Catalog, relay::listing::tokens};
use outrigger_crds::{Effect, report::Skipped};
use outrigger_formats::excerpt;
use serde_json::{Value, json};

use super::{Failure, Impersonation, Manifest, print};

#[derive(Args)]
pub struct Tools {
    #[command(flatten)]
    manifest: Manifest,
    #[command(flatten)]
    caller: Impersonation,
    /// Print {"tools": [...], "skipped": [...]}, with each tool as tools/list has it
    #[arg(long)]
    json: bool,
}

impl Tools {
    pub async fn run(self) -> Result<(), Failure> {
        let local = self.manifest.load(false).await?.dry_client(None, &self.caller.act_as()).await?;
        let (catalog, report) = (local.catalog().clone(), local.report().await);
        report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        let tools = match report.waiting {
            Some(why) => Err(Failure::new(why)),
            None => local.list().await.map_err(Failure::from),
        };
        local.close().await;
        let (tools, catalog) = (tools?, &*catalog);
        let skipped = catalog.import.as_ref().map_or(&[][..], |it| &it.skipped);
        if self.json {
            let listing = Value::from_iter([("tools", tools.into()), ("skipped", json!(skipped))]);
            return print(format_args!("{listing:#}"));
        }
        print(table(&tools, catalog, skipped))
    }
}

fn table(tools: &[Value], catalog: &Catalog, skipped: &[Skipped]) -> String {
    let name = |tool: &Value| tool["name"].as_str().unwrap_or_default().escape_debug().to_string();
    let width = tools.iter().map(|tool| name(tool).len()).max().unwrap_or(0).clamp("TOOL".len(), 128);
    let (mut lines, mut total) =
        (vec![format!("{:width$}  {:11}  {:>6}  DESCRIPTION", "TOOL", "EFFECT", "BYTES")], 0);
    for tool in tools {
        let (name, size) = (name(tool), tool.to_string().len());
        total += size;
        // An MCP upstream's tools have only hints and no known effect, so they show `-`.
        let of_query = (catalog.has_query() && name == outrigger_query::TOOL).then_some(Effect::Read);
        let effect = of_query.or_else(|| Some(catalog.tool(&name)?.effect)).map_or("-", Effect::as_str);
        let summary = tool["description"].as_str().and_then(|it| it.trim().split(char::is_control).next());
        let summary = excerpt(summary.unwrap_or_default(), 60);
        lines.push(format!("{name:width$}  {effect:11}  {size:>6}  {summary}"));
    }
    lines.push(format!("\ntotal: {} tools, {total} bytes, about {} tokens", tools.len(), tokens(total)));
    if tools.iter().any(|tool| catalog.search_tool(&name(tool)).is_some()) {
        lines.push(format!("search_tools finds {} tools", catalog.tools.len()));
    }
    lines.extend(catalog.resources.iter().map(|it| format!("resource {}: {}", it.name, it.uri)));
    lines.extend(skipped.iter().map(|it| format!("skipped {}: {}", it.operation.escape_debug(), it.reason)));
    lines.join("\n")
}
