//! A starting manifest for a SOAP service.

use std::error::Error;

use bytes::Bytes;
use outrigger_import::wsdl::{
    Outline,
    bundle::{Bundle, ENDINGS},
    outline,
};
use url::Url;

use super::{
    Source, fetch,
    manifest::{Frame, Origin, quoted},
    read_referred,
};

const OPERATIONS_SHOWN: usize = 50;
/// The first operation that starts with one of these verbs is used in the example `effect: read` override.
const READING_VERBS: [&str; 6] = ["get", "list", "find", "search", "read", "query"];

pub async fn write(source: &str, embed: bool) -> Result<String, Box<dyn Error>> {
    let source = Source::parse(source)?;
    let document = with_imports(source.location()?, &source.read().await?, embed).await?;
    let outline = outline(&document)?;
    for location in &outline.unread {
        eprintln!(
            "warning: the import {location:?} was not read; save it beside the document, and pass --embed"
        );
    }
    let frame = Frame::new(outline.title.as_deref());
    let origin = Origin { url: source.url.as_ref(), embedded: embed.then_some(&document) };
    Ok(frame.importing("wsdl", &origin, &settings(&frame.name, &outline), &outline.address, None)?)
}

async fn with_imports(location: Url, document: &[u8], embed: bool) -> Result<Bytes, Box<dyn Error>> {
    let mut bundle = Bundle::new(location);
    bundle.add(Some(document))?;
    while let Some(url) = bundle.wanted() {
        let saved = |ending: &&str| {
            let url = format!("{url}{ending}").parse::<Url>().ok()?;
            Some((read_referred(&url).ok()?, url))
        };
        let file = match url.scheme() {
            "file" => ENDINGS.iter().find_map(saved),
            _ => fetch(url).await.ok().map(|bytes| (bytes.into(), url.clone())),
        };
        // The files end up in a ConfigMap, so whoever applies it should know which they are.
        if let Some((_, url)) = file.as_ref().filter(|_| embed) {
            eprintln!("bundled {:?}", url.as_str());
        }
        bundle.add(file.as_ref().map(|(bytes, _)| &bytes[..]))?;
    }
    Ok(bundle.finish().into())
}

fn settings(name: &str, Outline { operations, .. }: &Outline) -> String {
    let mut text = format!(
        "    # If the service takes a password in a WS-Security header:
    # usernameToken: {{username: outrigger, passwordRef: {{name: {name}-api, key: password}}}}
    # Any of its {} operations may write, so none is offered until it is listed. `include: [{{}}]` takes them all.
    # include:
    #   - operationIds:
",
        operations.len()
    );
    for operation in operations.iter().take(OPERATIONS_SHOWN) {
        text += &format!("    #       - {}\n", quoted(operation));
    }
    let reads = |it: &&String| READING_VERBS.iter().any(|verb| it.to_ascii_lowercase().starts_with(verb));
    if let Some(operation) = operations.iter().take(OPERATIONS_SHOWN).find(reads) {
        text += "    # Each counts as a write, unless an override says that it only reads:\n";
        text += &format!("    # overrides:\n    #   {}: {{effect: read}}\n", quoted(operation));
    }
    text
}
