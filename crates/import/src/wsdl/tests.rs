mod answers;
mod attachments;
mod documents;
mod fuzz;
mod references;
mod requests;
mod schemas;

use std::sync::Arc;

use futures::FutureExt;
use http::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use indexmap::IndexMap;
use outrigger_crds::report::Skipped;
use outrigger_jq::InProcess;
use outrigger_rest::{Content, Outgoing, Reply, Tool};
use outrigger_spec::Problem;
use serde_json::{Value, json};

use crate::testing::importer;

const SHOP: &str = include_str!("tests/shop.wsdl");
const ENCODED: &str = include_str!("tests/encoded.wsdl");

struct Offer {
    tools: IndexMap<String, Arc<Tool>>,
    skipped: Vec<Skipped>,
    warnings: Vec<Problem>,
}

fn try_import(document: impl AsRef<[u8]>, settings: &str) -> Result<Offer, String> {
    let (importer, upstream) = importer(&format!("wsdl: {{path: /doc, {settings}}}")).unwrap();
    let mut tools = IndexMap::new();
    let admit = &mut |_: &str, _: &_| outrigger_lock::Admission::AsOffered;
    let imported = importer.import(document.as_ref(), &upstream, &mut tools, &[], usize::MAX, admit);
    let imported = imported.map_err(|error| error.to_string())?;
    Ok(Offer { tools, skipped: imported.report.skipped, warnings: imported.warnings })
}

fn imported(document: impl AsRef<[u8]>) -> Offer {
    try_import(document, "include: [{}]").unwrap()
}

fn request(offer: &Offer, arguments: Value) -> Result<Outgoing, String> {
    let operation = &offer.tools[0].operation;
    let arguments =
        operation.input.validate(arguments.as_object().unwrap().clone()).map_err(|it| it.to_string())?;
    let request = operation.plan.main().request.build(&operation.input, &arguments, &InProcess);
    request.now_or_never().unwrap().map_err(|error| error.to_string())
}

/// The request's envelope from the end of its start tag.
fn sent(offer: &Offer, arguments: Value) -> String {
    let text = String::from_utf8(request(offer, arguments).unwrap().body.into()).unwrap();
    text.splitn(3, '>').nth(2).unwrap().replace("</soap:Envelope>", "")
}

fn envelope(body: &str) -> String {
    format!(
        "<e:Envelope xmlns:e='http://schemas.xmlsoap.org/soap/envelope/' xmlns:c='urn:common' \
         xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><e:Body>{body}</e:Body></e:Envelope>"
    )
}

fn result(offer: &Offer, content_type: &str, body: impl Into<Vec<u8>>) -> Result<String, String> {
    with_notices(offer, content_type, body).map(|(text, _)| text)
}

fn with_notices(
    offer: &Offer,
    content_type: &str,
    body: impl Into<Vec<u8>>,
) -> Result<(String, Vec<String>), String> {
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]);
    let reply = Reply { status: StatusCode::OK, headers, body: body.into().into(), ..Reply::default() };
    let shaping = &offer.tools[0].operation.plan.main().shaping;
    let outcome = shaping.shape(&reply, &Default::default(), &InProcess).now_or_never().unwrap();
    let Content::Text { text, .. } = outcome.content else { panic!("the result is binary") };
    let notices = outcome.summary.notices.into_iter().map(|it| it.text).collect();
    if outcome.summary.cause.is_some() { Err(text) } else { Ok((text, notices)) }
}

fn read(document: &str, body: &str) -> Result<String, String> {
    result(&imported(document), "text/xml", envelope(body))
}

/// [`SHOP`] with more `types`, and more `fields` in its request and in its answer.
fn shop_with(types: &str, fields: &str) -> String {
    let before = |name: &str| format!(r#"<x:element name="{name}""#);
    SHOP.replace(&before("order"), &format!("{types}{}", before("order")))
        .replace(&before("note"), &format!("{fields}{}", before("note")))
        .replace(&before("code"), &format!("{fields}{}", before("code")))
}

#[track_caller]
fn assert_fails<T>(result: Result<T, String>, part: &str) {
    let error = result.err().unwrap_or_else(|| panic!("there is no error with {part:?}"));
    assert!(error.contains(part), "{error}");
}
