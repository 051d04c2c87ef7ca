//! An approver's pages: the list of requests, and one request with its form.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use askama::Template;
use http::StatusCode;
use outrigger_formats::{excerpt, printable};
use outrigger_policy::approval::{Review, may_be_one_person};
use tokio::time::timeout;

use super::{
    Response,
    flow::{Flow, Purpose},
    page::{self, Frame, Message},
    redirect,
    visit::{Visit, Visitor},
};
use crate::{
    Error, People,
    approvals::{Calls, Listed, NotRun, Request, Row, Status, Verdict, rows},
};

const MAX_REASON_CHARS: usize = 1000;
/// How long the form waits for the call to end. The page that follows reloads itself until it has.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Template)]
#[template(path = "approvals.html")]
struct ListPage<'a> {
    frame: Frame<'a>,
    visitor: &'a Visitor,
    waiting: Vec<Listed>,
    has_more: bool,
    decided: Vec<Listed>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct RequestPage<'a> {
    frame: Frame<'a>,
    visitor: &'a Visitor,
    request: &'a Request,
    asker: String,
    client: String,
    /// Whether the visitor may decide it now.
    is_open: bool,
    details: Details,
}

#[derive(Default)]
struct Details {
    description: String,
    arguments: Vec<Row>,
    /// Each preview's tool, and its record's fields.
    records: Vec<(String, Vec<Row>)>,
    /// The sealed digest of what this page shows.
    seen: Option<String>,
    /// Why the call cannot be approved now.
    problem: Option<String>,
}

pub async fn list(visit: &Visit<'_>) -> Result<Response, Error> {
    let Some(visitor) = visit.visitor().await? else { return sign_in(visit, "/approvals".into()).await };
    let (people, person) = (visit.people, &visitor.identity);
    let ((waiting, has_more), decided) =
        (people.waiting_for(person).await?, people.decided_by(person).await?);
    let frame = Frame::new(people, "Approvals");
    Ok(page::show(StatusCode::OK, &ListPage { frame, visitor: &visitor, waiting, has_more, decided }))
}

pub async fn show(visit: &Visit<'_>, id: &str, calls: &dyn Calls) -> Result<Response, Error> {
    let Some(visitor) = visit.visitor().await? else {
        return sign_in(visit, format!("/approvals/{id}")).await;
    };
    let (people, person) = (visit.people, &visitor.identity);
    let Some(mut request) = people.request(id).await? else { return Ok(not_found(people)) };
    let may_decide = request.may_be_decided_by(person);
    if !may_decide && !may_be_one_person(&request.asker.claims, &person.claims) {
        return Ok(not_yours(people, &visitor, id));
    }
    let mut details = Details::default();
    if may_decide && request.status.is_pending() {
        match people.review(&mut request, person, calls).await? {
            Ok(review) => {
                let seen = visit.key.seal(&seen_by(id, &visitor), &review.digest, request.deadline());
                details = Details::new(review, seen);
            }
            Err(NotRun::NotAnApprover) => return Ok(not_yours(people, &visitor, id)),
            Err(NotRun::Unavailable(why)) => details.problem = Some(why),
            Err(NotRun::Stale(_)) => {}
        }
    } else if may_decide
        && request.status.is_final()
        && let Ok(review) = calls.review(&request, person).await
    {
        // Only the member can mask the arguments for this person. The record is no longer the one that was decided on.
        details.arguments = rows(&review.arguments, &[]);
    }
    let page = RequestPage {
        frame: Frame::new(people, &request.call.tool),
        visitor: &visitor,
        request: &request,
        asker: printable(request.asker.name()),
        client: printable(&request.asker.client),
        is_open: may_decide && request.status.is_pending(),
        details,
    };
    Ok(page::show(StatusCode::OK, &page))
}

pub async fn decide(visit: &Visit<'_>, id: &str, calls: Arc<dyn Calls>) -> Result<Response, Error> {
    let (people, visitor, form) = (visit.people, visit.sender().await?, &visit.parameters);
    let Some(request) = people.request(id).await? else { return Ok(not_found(people)) };
    if !request.may_be_decided_by(&visitor.identity) {
        return Ok(not_yours(people, &visitor, id));
    }
    if !request.status.is_pending() {
        return Ok(too_late(people, id));
    }
    let verdict = match form.require("decision")? {
        "approve" => {
            let seen = visit.key.open(&seen_by(id, &visitor), form.require("seen")?);
            Verdict::Approve(seen.ok_or_else(|| Error::invalid("this form is for another request"))?)
        }
        "reject" => {
            Verdict::Reject(excerpt(form.get("reason").unwrap_or_default().trim(), MAX_REASON_CHARS).into())
        }
        _ => return Err(Error::invalid("decision must be approve or reject")),
    };
    // A task of its own runs to its end, even if the browser leaves.
    let deciding = tokio::spawn({
        let people = people.clone();
        async move { people.decide(&request, &visitor.identity, verdict, &*calls).await }
    });
    match timeout(PATIENCE, deciding).await {
        Ok(Ok(Ok(false))) => Ok(too_late(people, id)),
        Ok(Ok(Err(error))) => Err(error),
        _ => Ok(redirect(&people.approval_url(id), None)),
    }
}

impl Details {
    fn new(Review { description, arguments, previews, .. }: Review, seen: String) -> Self {
        let records = Vec::from_iter(previews.iter().flatten().map(|preview| &preview.record));
        Self {
            description,
            arguments: rows(&arguments, &records),
            records: previews.iter().flatten().map(|it| (it.tool.clone(), rows(&it.record, &[]))).collect(),
            seen: previews.is_ok().then_some(seen),
            problem: previews.as_ref().err().map(|why| format!("The record cannot be shown. {why}")),
        }
    }
}

fn seen_by<'a>(id: &'a str, visitor: &'a Visitor) -> [&'a str; 3] {
    ["seen", id, &visitor.id.person]
}

async fn sign_in(visit: &Visit<'_>, path: String) -> Result<Response, Error> {
    Flow::new(Purpose::Page(path)).send_to_issuer(visit, &BTreeMap::new()).await
}

fn not_found(people: &People) -> Response {
    let (frame, text) =
        (Frame::new(people, "No such request"), "The link is incomplete, or the request is no longer kept.");
    page::show(StatusCode::NOT_FOUND, &Message { frame, text, link: ("/approvals", "All approvals") })
}

fn not_yours(people: &People, visitor: &Visitor, id: &str) -> Response {
    people.log("not an approver", visitor.identity.subject(), id);
    let frame = Frame::new(people, "You cannot decide this request");
    let text = &format!("You are signed in as {}, who is not among its approvers.", visitor.name());
    page::show(StatusCode::FORBIDDEN, &Message { frame, text, link: ("/approvals", "All approvals") })
}

fn too_late(people: &People, id: &str) -> Response {
    let (frame, path) = (Frame::new(people, "Your decision was not used"), format!("/approvals/{id}"));
    let text = "This request had already been decided, or had ended.";
    page::show(StatusCode::CONFLICT, &Message { frame, text, link: (&path, "See what became of it") })
}
