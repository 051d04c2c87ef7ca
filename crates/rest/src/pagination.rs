//! Follows a list's pages and joins their items, so that a model gets one answer.
//!
//! Stopping before the last page always adds a notice. If any page fails, the call fails, since totals over
//! part of a list would look right and be wrong.

mod advice;
mod follower;
mod items;
mod position;
mod query;
mod target;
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

use self::{
    advice::MORE_REMAIN,
    position::Place,
    walk::{Page, Stop, Walk},
};
pub(crate) use self::{
    advice::{Advice, partial_record, shortfall},
    follower::Follower,
    position::Position,
};
use crate::{
    audience::{Part, Sink},
    input::Argument,
    masking::Masking,
    more::More,
    response::{Cause, Content, Failure, Fetched, Notice, Outcome, Reply, Scope, Shaping},
};

const DEFAULT_PAGES: u16 = 10;
const MAX_PAGES: u16 = 100;

#[derive(Clone, Debug)]
pub struct Pagination {
    kind: PaginationType,
    parameter: String,
    place: Place,
    /// `upstream.url`, whose query goes with every page.
    base: Url,
    items: Option<Expression>,
    next: Option<Expression>,
    start: u32,
    max_pages: u16,
}

/// How much of a list one call takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent<'a> {
    /// In place of `maxPages`.
    pub pages: Option<u16>,
    /// The most that the joined items may take.
    pub bytes: usize,
    /// Takes each page's items, which are then not joined.
    pub sink: Option<&'a dyn Sink>,
}

/// What the pages so far have shown, beside their items.
#[derive(Default)]
struct Seen {
    /// The member names of the first page that had items.
    members: Vec<String>,
    notices: Vec<Notice>,
    has_partial_record: bool,
    /// The last page, if it had items and led to no other, with what it said of further pages.
    end: Option<(Url, More)>,
}

impl Pagination {
    /// `at` is the `pagination` field.
    pub fn compile(
        spec: &crds::Pagination,
        base: &Url,
        arguments: &[Argument],
        has_json_body: bool,
        at: &Field,
    ) -> Self {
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
        let parameter = spec.parameter.as_deref().unwrap_or(name);
        let place = match spec.kind {
            PaginationType::Link => {
                spec.location.is_none_or(|it| it == Location::Query).then_some(Place::Query)
            }
            _ => Place::of(parameter, spec.location, arguments, has_json_body),
        };
        let rule = "must be query, or body, which needs a JSON body or an argument there, and a type other than link";
        Self {
            place: at.field("in").check(place.ok_or(rule)).unwrap_or(Place::Query),
            base: base.clone(),
            kind: spec.kind,
            parameter: parameter.into(),
            items: Expression::in_field(at, "pagination", "items", spec.items.as_deref()),
            next: Expression::in_field(at, "pagination", "next", spec.next.as_deref()),
            start: spec.start.or(start).unwrap_or(0),
            max_pages: at.field("maxPages").within(spec.max_pages, 1..=MAX_PAGES).unwrap_or(DEFAULT_PAGES),
        }
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.items.iter().chain(&self.next)
    }

    /// Fetches pages from `advice.first` on, within `extent`, and shapes the joined list.
    /// `fetch` also gets the number of bytes that the earlier pages hold in memory.
    pub(crate) async fn collect<F: Future<Output = Result<Reply, Outcome>> + Send>(
        &self,
        shaping: &Shaping,
        advice: &Advice<'_>,
        args: &Map<String, Value>,
        evaluator: &impl Masking,
        extent: Extent<'_>,
        fetch: impl Fn(Url, usize) -> F + Send + Sync,
    ) -> Fetched {
        let max_pages = extent.pages.unwrap_or(self.max_pages);
        let mut walk = Walk::new(advice.first.clone(), max_pages, extent.bytes, shaping.is_step_value);
        let mut seen = Seen::default();
        let (mut last, mut records) = (None, RecordCounts::default());
        while let Some(url) = walk.next.take() {
            let page = match fetch(url.clone(), walk.bytes()).await {
                // Some services answer 404 for the page after the last.
                Ok(reply) if walk.pages > 0 && self.guesses() && is_missing(&reply) => break,
                Ok(reply) => {
                    records = records + reply.records();
                    let scope = Scope { reply: last.insert(reply), args, evaluator };
                    self.read(shaping, &scope, &url, &mut seen).await.map_err(Outcome::from)
                }
                Err(outcome) => Err(outcome),
            };
            match page {
                Ok(page) => walk.add(url, page),
                Err(outcome) => return on_page(walk.pages + 1, outcome).into(),
            }
            if let Some(sink) = extent.sink {
                let part =
                    Part { notices: std::mem::take(&mut seen.notices), ..Part::whole(walk.take_items()) };
                if let Err(outcome) = sink.send(part).await {
                    return outcome.into();
                }
            }
        }
        let Some(reply) = &last else {
            return Outcome::error(Cause::BadRequest, "No page was fetched.").into();
        };
        let mut notices = seen.notices;
        notices.dedup();
        notices.extend(self.explain(&walk, seen.end, advice));
        notices.extend(seen.has_partial_record.then(partial_record));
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

    async fn read(
        &self,
        shaping: &Shaping,
        scope: &Scope<'_, impl Masking>,
        url: &Url,
        seen: &mut Seen,
    ) -> Result<Page, Failure> {
        let reply = scope.reply;
        let Some(json) = shaping.page(reply, self.items.as_ref(), &mut seen.notices)? else {
            // Only a page that may not exist, or a bare list, can be empty without saying so with a 204.
            if reply.status != StatusCode::NO_CONTENT && !self.guesses() && self.items.is_some() {
                return Err(reply.unusable("it has no body, where a page of the list is expected"));
            }
            return Ok(Page::default());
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
            (Some(items), Some("null")) => items::check_null(items, &json, &seen.members, scope).await?,
            (Some(_), _) if seen.members.is_empty() => seen.members = items::members(&json),
            _ => {}
        }
        let (items, count) = items::split(list.as_deref().unwrap_or(&json)).ok_or_else(|| {
            reply.unusable("the page's items are not an array; pagination.items must say where they are")
        })?;
        let (more, sent) = (reply.more(&json), count + reply.records().dropped);
        let next = self.follow(url, &more, said.as_deref(), sent).map_err(|why| reply.unusable(why))?;
        seen.has_partial_record |= more.has_partial_record;
        seen.end = (next.is_none() && sent > 0).then(|| (url.clone(), more));
        let intact = self.intact_items(scope, &json).await?;
        Ok(Page { items: items.into(), intact, count, next, is_linked: self.kind == PaginationType::Link })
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
        more: &More,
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
            (_, None) => more.link().map(String::from),
            // In a body, a cursor may be any value, and keeps its type.
            (_, Some(json)) if self.place != Place::Query => Some(json.into()),
            (_, Some(json)) => match json::parse(json) {
                Ok(Value::String(text)) => Some(text),
                Ok(Value::Number(_)) if self.kind == PaginationType::Cursor => Some(json.into()),
                _ => return Err("pagination.next gave neither a cursor, a URL nor null".into()),
            },
        };
        let resolve = |target: String| match self.kind {
            PaginationType::Cursor => Ok(query::with(url, &self.parameter, &target)),
            _ => target::resolve(&self.base, url, &target),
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

    fn explain(&self, walk: &Walk, end: Option<(Url, More)>, advice: &Advice) -> Option<Notice> {
        let covers = format!("This result covers {} item(s) from {} page(s).", walk.count, walk.pages);
        match &walk.stop {
            // The settings may have missed a next page that the answer names.
            None => end.and_then(|(url, more)| advice.on_unfollowed(&covers, &url, &more)),
            Some(Stop::Repeated) => {
                Some(format!("{covers} The upstream then repeated a page, so more may remain.").into())
            }
            Some(Stop::Limit { next }) => {
                let remain = if self.guesses() { "More may remain" } else { MORE_REMAIN };
                let notice = advice.resuming(&format!("{covers} {remain}"), next);
                // A page number or an offset is counted here, so it quotes no record.
                Some(if self.counts() { notice.text.into() } else { notice })
            }
        }
    }
}

/// Whether the upstream itself answered 404. A 404 made by an access rule does not mean that the list ended.
fn is_missing(reply: &Reply) -> bool {
    reply.status == StatusCode::NOT_FOUND && !reply.is_redirected() && reply.screened.is_none()
}

pub(crate) fn on_page(number: u16, mut outcome: Outcome) -> Outcome {
    if let (2.., true, Content::Text { text, .. }) = (number, outcome.is_error(), &mut outcome.content) {
        text.insert_str(0, &format!("Page {number} of the list failed. "));
    }
    outcome
}
