//! `outrigger check`. It contacts nothing, so it suits CI.

use clap::Args;
use outrigger_catalog::{Catalog, import::DocumentSource, manifest::Connection, mounts::Mounts};

use super::{Failure, Manifest, print};
use crate::config::Files;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    manifest: Manifest,
}

impl Check {
    pub fn run(self) -> Result<(), Failure> {
        let mut files = self.manifest.files();
        let mut problems: Vec<String> = files.load().iter().map(ToString::to_string).collect();
        let connections = match files.selected() {
            Ok(connections) => connections,
            Err(none) if problems.is_empty() => return Err(none.into()),
            Err(_) => Vec::new(),
        };
        for (id, object) in &connections {
            let label = if connections.len() > 1 { format!("{id}: ") } else { String::new() };
            let mut warn = |warning: String| eprintln!("warning: {label}{warning}");
            match check(&Connection::read(object), &files, &mut warn) {
                Ok(summary) => print(format_args!("{id} is valid: {summary}"))?,
                Err(found) => problems.extend(found.iter().map(|problem| format!("{label}{problem}"))),
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(Failure(problems)) }
    }
}

fn check(
    connection: &Connection,
    files: &Files,
    warn: &mut impl FnMut(String),
) -> Result<String, Vec<String>> {
    let references = connection.references();
    let (mounts, mut problems) = files.bundle().mounts(&connection.namespace, &references);
    // In a cluster they are usually applied from elsewhere.
    let absent =
        references.iter().filter(|it| !mounts.has(it) && problems.iter().all(|known| known.path != it.path));
    absent.for_each(|reference| warn(format!("not in these files: {reference}")));
    let catalog = connection.catalog().map_err(|found| problems.extend(found));
    problems.extend(connection.policy().err().unwrap_or_default());
    match catalog {
        Ok(catalog) if problems.is_empty() => summarize(catalog, &mounts, warn),
        _ => Err(problems.iter().map(ToString::to_string).collect()),
    }
}

fn summarize(
    mut catalog: Catalog,
    mounts: &Mounts,
    warn: &mut impl FnMut(String),
) -> Result<String, Vec<String>> {
    if catalog.is_relayed() {
        return Ok("it relays an MCP server, whose tools `outrigger tools` shows".into());
    }
    let mut unseen = "";
    if let Some(importer) = catalog.importer.clone() {
        match &importer.source {
            DocumentSource::ConfigMap(key) if let Some(document) = mounts.config(key) => {
                catalog = catalog
                    .with_document(document)
                    .map_err(|error| vec![format!("spec.openapi: {error}")])?;
            }
            _ => unseen = ", and whatever its OpenAPI document adds; `outrigger tools` shows that",
        }
    }
    catalog.warnings.iter().for_each(|warning| warn(warning.to_string()));
    for skipped in catalog.import.iter().flat_map(|import| &import.skipped) {
        warn(format!("skipped {}: {}", skipped.operation, skipped.reason));
    }
    Ok(format!("{} tools, {} resources{unseen}", catalog.tools.len(), catalog.resources.len()))
}
