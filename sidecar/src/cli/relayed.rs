//! `outrigger tools` and `outrigger call`, for an upstream that speaks MCP itself.

use outrigger_catalog::{excerpt, relay::listing::Tool};
use serde_json::{Value, json};

use super::{Failure, call::parse_arguments, print, tools::BYTES_PER_TOKEN};
use crate::{admission::Refusal, offer::Offer, relay, state::Sidecar};

pub async fn tools(sidecar: &Sidecar, offer: &Offer, as_json: bool) -> Result<(), Failure> {
    let tools = offered(sidecar, offer).await;
    sidecar.directory.close().await;
    let tools = tools?;
    print(if as_json { format!("{:#}", json!({"tools": tools, "skipped": []})) } else { table(&tools) })
}

pub async fn call(
    sidecar: &Sidecar,
    offer: &Offer,
    name: &str,
    words: &[String],
    dry_run: bool,
) -> Result<(), Failure> {
    let call = async {
        let tools = offered(sidecar, offer).await?;
        let unknown = || Failure::new(format!("no tool is named {name:?}; `outrigger tools` lists them"));
        let definition = tools.iter().find(|tool| tool["name"] == name).ok_or_else(unknown)?;
        let (_, tool) = Tool::read(definition).ok_or_else(unknown)?;
        let arguments = parse_arguments(&definition["inputSchema"], words)?.into();
        tool.validate(&arguments)?;
        if dry_run {
            return print(json!({"method": "tools/call", "params": {"name": name, "arguments": arguments}}));
        }
        if !sidecar.state().enabled {
            return Err(Refusal::Disabled.into());
        }
        show(&sidecar.directory.call(offer, name, &tool, arguments).await.map_err(|it| failure(offer, &it))?)
    };
    let done = call.await;
    sidecar.directory.close().await;
    done
}

async fn offered(sidecar: &Sidecar, offer: &Offer) -> Result<Vec<Value>, Failure> {
    let mut tools = sidecar.directory.definitions(offer).await.map_err(|error| failure(offer, &error))?;
    let filter = &offer.catalog.filter;
    let warnings = filter.warnings(&tools.iter().filter_map(Tool::read).collect());
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    tools.retain(|tool| tool["name"].as_str().is_some_and(|name| filter.shows(name)));
    Ok(tools)
}

fn failure(offer: &Offer, error: &relay::Error) -> Failure {
    Failure::new(offer.upstream.redactor().display(format!("the upstream failed: {error}")))
}

fn table(tools: &[Value]) -> String {
    let name = |tool: &Value| tool["name"].as_str().unwrap_or_default().escape_debug().to_string();
    let width = tools.iter().map(|tool| name(tool).len()).max().unwrap_or(0).clamp("TOOL".len(), 128);
    let (mut lines, mut total) = (vec![format!("{:width$}  {:>6}  DESCRIPTION", "TOOL", "BYTES")], 0);
    for tool in tools {
        let size = tool.to_string().len();
        total += size;
        let summary = tool["description"].as_str().and_then(|it| it.trim().split(char::is_control).next());
        lines.push(format!("{:width$}  {size:>6}  {}", name(tool), excerpt(summary.unwrap_or_default(), 60)));
    }
    lines.push(format!(
        "\ntotal: {} tools, {total} bytes, about {} tokens",
        tools.len(),
        total / BYTES_PER_TOKEN
    ));
    lines.join("\n")
}

/// Text is printed as it is, and any other block as JSON.
fn show(result: &Value) -> Result<(), Failure> {
    if result["resultType"] == "input_required" {
        return Err(Failure::new("the tool asks for more input, which only an MCP client can give"));
    }
    let blocks = result["content"].as_array().into_iter().flatten();
    let lines = blocks.map(|block| block["text"].as_str().map_or_else(|| block.to_string(), String::from));
    let text = Vec::from_iter(lines).join("\n");
    if result["isError"] == true { Err(Failure::new(text)) } else { print(text) }
}
