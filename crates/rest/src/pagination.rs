//! Follows a list's pages and joins their items, so that a model gets one answer.
//!
//! Stopping before the last page always adds a notice. If any page fails, the call fails, since totals over
//! part of a list would look right and be wrong.

mod items;
mod link;
mod position;
mod query;
#[cfg(test)]
mod tests;
mod walk;

use http::StatusCode;
use outrigger_crds::{self as crds, Location, PaginationType};
use outrigger_formats::json;
use outrigger_jq::Expression;
use outrigger_policy::RecordCounts;
use outrigger_spec::Field;
use serde_json::{Map, Value};
use url::Url;

use self::walk::{Page, Stop, Walk};
use crate::{
    masking::Masking,
    response::{Cause, Content, Failure, Fetched, Notice, Outcome, Reply, Scope, Shaping},
};

const DEFAULT_PAGES: u16 = 10;
const MAX_PAGES: u16 = 100;

#[derive(Clone, Debug)]
pub struct Pagination {
    kind: PaginationType,
    parameter: String,
    in_body: bool,
    items: Option<Expression>,
    next: Option<Expression>,
    start: u32,
    max_pages: u16,
}

impl Pagination {
    /// `at` is the `pagination` field.
    pub fn compile(spec: &crds::Pagination, at: &Field) -> Self {
        let (name, start) = match spec.kind {
            PaginationType::Link => ("", None),
            PaginationType::Cursor => ("cursor", None),
            PaginationType::Page => ("page", Some(1)),
            PaginationType::Offset => ("offset", Some(0)),
        };
        if let Some(parameter) = &spec.parameter {
            at.field("parameter").require(!parameter.is_empty(), "must not be empty");
            at.field("parameter")
                .require(spec.kind != PaginationType::Link, "does not apply to the type link");
        }
        at.field("start")
            .require(spec.start.is_none() || start.is_some(), "applies only to the types page and offset");
        at.field("next").require(
            spec.next.is_some() || spec.kind != PaginationType::Cursor,
            "is required for the type cursor, as in `.nextCursor`",
        );
        let in_body = spec.location == Some(Location::Body) && spec.kind != PaginationType::Link;
        at.field("in").require(
            in_body || matches!(spec.location, None | Some(Location::Query)),
            "must be query, or body with a type other than link",
        );
        Self {
            in_body,
            kind: spec.kind,
            parameter: spec.parameter.as_deref().unwrap_or(name).into(),
            items: Expression::in_field(at, "pagination", "items", spec.items.as_deref()),
            next: Expression::in_field(at, "pagination", "next", spec.next.as_deref()),
            start: spec.start.or(start).unwrap_or(0),
            max_pages: at.field("maxPages").within(spec.max_pages, 1..=MAX_PAGES).unwrap_or(DEFAULT_PAGES),
        }
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.items.iter().chain(&self.next)
    }

    /// Fetches pages from `first` on, while their items fit in `byte_limit`, and shapes the joined list.
    /// `fetch` also gets the number of bytes that the earlier pages hold in memory.
    pub(crate) async fn collect<F: Future<Output = Result<Reply, Outcome>> + Send>(
        &self,
        shaping: &Shaping,
        first: Url,
        args: &Map<String, Value>,
        evaluator: &impl Masking,
        byte_limit: usize,
        fetch: impl Fn(Url, usize) -> F + Send + Sync,
    ) -> Fetched {
        let mut walk = Walk::new(self.begin(first), self.max_pages, byte_limit, shaping.is_step_value);
        let mut notices = Vec::new();
        let mut members = Vec::new();
        let (mut last, mut records) = (None, RecordCounts::default());
        while let Some(url) = walk.next.take() {
            let page = match fetch(url.clone(), walk.bytes()).await {
                // Some services answer 404 for the page after the last.
                Ok(reply) if walk.pages > 0 && self.guesses() && is_missing(&reply) => break,
                Ok(reply) => {
                    records = records + reply.records();
                    let scope = Scope { reply: last.insert(reply), args, evaluator };
                    self.read(shaping, &scope, &url, &mut members, &mut notices).await.map_err(Outcome::from)
                }
                Err(outcome) => Err(outcome),
            };
            match page {
                Ok(page) => walk.add(url, page),
                Err(outcome) => return on_page(walk.pages + 1, outcome).into(),
            }
        }
        let Some(reply) = &last else {
            return Outcome::error(Cause::BadRequest, "No page was fetched.").into();
        };
        notices.dedup();
        notices.extend(self.explain(&walk));
        let scope = Scope { reply, args, evaluator };
        let list = walk.items + "]";
        let differs = walk.intact.is_some();
        let intact_list =
            shaping.is_step_value.then(|| walk.intact.map_or_else(|| list.clone(), |items| items + "]"));
        let mut outcome = shaping.finish(&scope, list).await.unwrap_or_else(Outcome::from);
        outcome.summary.notices = notices;
        let mut intact = None;
        if let Some(list) = intact_list.filter(|_| !outcome.is_error())
            && let Some(evaluator) = evaluator.revealing(differs)
        {
            let Ok(real) = shaping.finish(&scope.with(&evaluator), list).await else {
                return Outcome::from(reply.unusable("response.transform failed on a hidden value")).into();
            };
            intact = real.into_json();
        }
        Fetched { intact, records, ..outcome.into() }
    }

    /// Whether pages are requested by page number or offset.
    fn counts(&self) -> bool {
        matches!(self.kind, PaginationType::Page | PaginationType::Offset)
    }

    /// Whether the only way to find out if another page exists is to request it.
    fn guesses(&self) -> bool {
        self.counts() && self.next.is_none()
    }

    fn begin(&self, url: Url) -> Url {
        if self.counts() && query::get(&url, &self.parameter).is_none() {
            return query::with(&url, &self.parameter, &self.start.to_string());
        }
        url
    }

    /// Parses one page. `members` remembers the member names of the first page that had items.
    async fn read(
        &self,
        shaping: &Shaping,
        scope: &Scope<'_, impl Masking>,
        url: &Url,
        members: &mut Vec<String>,
        notices: &mut Vec<Notice>,
    ) -> Result<Page, Failure> {
        let reply = scope.reply;
        let Some(json) = shaping.page(reply, self.items.as_ref(), notices)? else {
            return Ok(Page { items: String::new(), intact: None, count: 0, next: None });
        };
        let whole = reply.screened.as_ref().and_then(|it| it.whole.as_deref());
        let next = self.next.as_ref().filter(|_| whole.is_none());
        let expressions: Vec<_> = self.items.iter().chain(next).collect();
        let mut values = scope.run(shaping.error_when.as_ref(), &expressions, &json).await?;
        let mut said = next.and_then(|_| values.pop());
        // Compute the cursor from the unfiltered page, since rules may have dropped its last record.
        if let Some((next, evaluator)) = self.next.as_ref().zip(scope.evaluator.revealing(whole.is_some())) {
            let values = scope.with(&evaluator).run(None, &[next], whole.unwrap_or(&json)).await;
            said = values.map_err(|_| reply.unusable("pagination.next failed"))?.pop();
        }
        let list = values.pop();
        match (&self.items, list.as_deref()) {
            (Some(items), Some("null")) => items::check_null(items, &json, members, scope).await?,
            (Some(_), _) if members.is_empty() => *members = items::members(&json),
            _ => {}
        }
        let (items, count) = items::split(list.as_deref().unwrap_or(&json)).ok_or_else(|| {
            reply.unusable("the page's items are not an array; pagination.items must say where they are")
        })?;
        let next = self
            .follow(url, reply, said.as_deref(), count + reply.records().dropped)
            .map_err(|why| reply.unusable(why))?;
        let intact = self.intact_items(scope, &json).await?;
        Ok(Page { items: items.into(), intact, count, next })
    }

    /// A page's unfiltered items, or `None` if nothing was hidden. `shown` is the filtered page.
    async fn intact_items(
        &self,
        scope: &Scope<'_, impl Masking>,
        shown: &str,
    ) -> Result<Option<String>, Failure> {
        let intact = scope.reply.screened.as_ref().and_then(|it| it.intact.as_deref());
        let Some(evaluator) = scope.evaluator.revealing(intact.is_some()) else { return Ok(None) };
        let (scope, page) = (scope.with(&evaluator), intact.unwrap_or(shown));
        let list = scope.run(None, self.items.as_ref().as_slice(), page).await.map(|mut values| values.pop());
        let items =
            list.ok().and_then(|list| Some(items::split(list.as_deref().unwrap_or(page))?.0.to_owned()));
        items.map(Some).ok_or_else(|| scope.reply.unusable("pagination.items failed"))
    }

    /// The URL of the page after `url`, which had `count` items. `said` is the value of `next`, as JSON.
    fn follow(
        &self,
        url: &Url,
        reply: &Reply,
        said: Option<&str>,
        count: usize,
    ) -> Result<Option<Url>, String> {
        if matches!(said, Some("null" | "false" | r#""""#)) {
            return Ok(None);
        }
        let target = match (self.kind, said) {
            (PaginationType::Page | PaginationType::Offset, _) if count == 0 => return Ok(None),
            (PaginationType::Page, _) => return self.advance(url, 1).map(Some),
            (PaginationType::Offset, _) => return self.advance(url, count).map(Some),
            (_, None) => link::next(&reply.headers),
            // In a body, a cursor may be any value, and keeps its type.
            (_, Some(json)) if self.in_body => Some(json.into()),
            (_, Some(json)) => match json::parse(json) {
                Ok(Value::String(text)) => Some(text),
                Ok(Value::Number(_)) if self.kind == PaginationType::Cursor => Some(json.into()),
                _ => return Err("pagination.next gave neither a cursor, a URL nor null".into()),
            },
        };
        let resolve = |target: String| match self.kind {
            PaginationType::Cursor => Ok(query::with(url, &self.parameter, &target)),
            _ => {
                url.join(&target).map_err(|error| format!("the link to the next page is not a URL: {error}"))
            }
        };
        target.map(resolve).transpose()
    }

    fn advance(&self, url: &Url, step: usize) -> Result<Url, String> {
        let position = query::get(url, &self.parameter).and_then(|text| text.parse::<usize>().ok());
        let next = position.and_then(|position| position.checked_add(step)).ok_or_else(|| {
            format!("{} must be a whole number for the next page to be found", self.parameter)
        })?;
        Ok(query::with(url, &self.parameter, &next.to_string()))
    }

    fn explain(&self, walk: &Walk) -> Option<Notice> {
        let text = |why: &str| {
            format!("This result covers {} item(s) from {} page(s). {why}", walk.count, walk.pages)
        };
        let next = match walk.stop.as_ref()? {
            Stop::Limit { next } => next,
            Stop::Repeated => {
                return Some(text("The upstream then repeated a page, so more may remain.").into());
            }
            Stop::OtherOrigin => {
                let why = "More remain, but the next page is on another origin and was not fetched. Narrow the call.";
                return Some(text(why).into());
            }
        };
        let remain = if self.guesses() { "More may remain" } else { "More remain" };
        let (narrow, changes) =
            (text(&format!("{remain}: narrow the call to see them.")), query::changes(&walk.first, next));
        let resume =
            text(&format!("{remain}: call again with {changes} if the tool takes that, or narrow the call."));
        Some(match self.kind {
            _ if changes.is_empty() => narrow.into(),
            PaginationType::Page | PaginationType::Offset => resume.into(),
            // A cursor often contains fields of the last record, so it counts as quoted data.
            PaginationType::Link | PaginationType::Cursor => Notice::quoting(resume, narrow),
        })
    }
}

/// Whether the upstream itself answered 404. A 404 made by an access rule does not mean that the list ended.
fn is_missing(reply: &Reply) -> bool {
    reply.status == StatusCode::NOT_FOUND && !reply.is_redirected() && reply.screened.is_none()
}

fn on_page(number: u16, mut outcome: Outcome) -> Outcome {
    if let (2.., Content::Text { text, .. }) = (number, &mut outcome.content) {
        text.insert_str(0, &format!("Page {number} of the list failed. "));
    }
    outcome
}
