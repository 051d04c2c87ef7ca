//! Finds the next page of a tool that has no `pagination`, from what each answer states.
//!
//! Nobody has said that these links can be trusted, and a stored document can hold one too. So a link is followed
//! only while it asks for the same list as the call that the caller's grants and rules allowed.

use std::{borrow::Cow, collections::HashSet};

use outrigger_crds::Location;
use url::Url;

use super::{Advice, query, target};
use crate::{
    input::Argument,
    more::{More, Next},
};

const PAGE: &str = "page";
/// The usual names, in letters alone, of a place in a list and of a page's size. Any other may be a filter.
const POSITIONS: &str = "p page pageno pagenum pagenumber pageindex offset pageoffset skip start startat startindex \
                         cursor pagecursor pagetoken skiptoken after pageafter marker limit pagelimit top size \
                         pagesize perpage count maxresults";

const OTHER_LIST: &str = "the link to its next page has another path or filter, which only a tool with \
                          `pagination` follows";
const UNFOLLOWED: &str = "more remain, but the tool has no `pagination`, and the answer has no link to them";
const REPEATED: &str = "the upstream repeated a page";

pub(crate) struct Follower<'a> {
    advice: &'a Advice<'a>,
    base: &'a Url,
    url: Url,
    visited: HashSet<Url>,
    /// A digest of each page's body.
    contents: HashSet<u64>,
    /// Whether this page was asked for by a parameter, which the service may have ignored.
    is_inferred: bool,
}

impl<'a> Follower<'a> {
    /// `base` is `upstream.url`.
    pub fn new(advice: &'a Advice<'a>, base: &'a Url) -> Self {
        let (visited, contents) = Default::default();
        Self { advice, base, url: advice.first.clone(), visited, contents, is_inferred: false }
    }

    /// Notes that the page has come, and returns its number.
    pub fn arrive(&mut self, digest: u64) -> Result<u16, &'static str> {
        self.visited.insert(self.url.clone());
        let is_new = self.contents.insert(digest);
        if self.is_inferred && !is_new { Err(REPEATED) } else { Ok(self.visited.len() as u16) }
    }

    /// The page after this one. `count` is the number of records so far, if it is known and this page added to it.
    pub fn next(&mut self, more: &More, count: Option<usize>) -> Result<Option<&Url>, &'static str> {
        let is_short = more.total.zip(count).is_some_and(|(total, count)| (count as u64) < total);
        let next = match &more.next {
            Some(Next::Link(link)) => self.linked(link)?,
            Some(Next::Cursor(name, value)) => Some(query::with(&self.url, self.parameter(name)?, value)),
            Some(Next::Unnamed) => return Err(UNFOLLOWED),
            // The total then shows whether counting pages has found every record.
            None if is_short && (self.is_inferred || self.visited.len() == 1) => self.counted(),
            None => None,
        };
        let Some(next) = next else { return Ok(None) };
        if self.visited.contains(&next) {
            return Err(REPEATED);
        }
        (self.url, self.is_inferred) = (next, more.link().is_none());
        Ok(Some(&self.url))
    }

    fn linked(&self, link: &str) -> Result<Option<Url>, &'static str> {
        let next = target::resolve(self.base, &self.url, link).map_err(|_| UNFOLLOWED)?;
        // Some services make the last page its own next page.
        if next.path() == self.url.path() && query::is_same(&self.url, &next) {
            return Ok(None);
        }
        let first = &self.advice.first;
        let below = next.path().strip_prefix(first.path().trim_end_matches('/'));
        let keeps = |(name, value): (Cow<'_, str>, Cow<'_, str>)| {
            let mut given = first.query_pairs().filter(|(given, _)| *given == name).peekable();
            given.peek().is_none() || given.any(|(_, it)| it == value) || is_position(&name)
        };
        let is_same_list =
            below.is_some_and(|it| it.is_empty() || it.starts_with('/')) && next.query_pairs().all(keeps);
        if is_same_list { Ok(Some(next)) } else { Err(OTHER_LIST) }
    }

    /// The query parameter for a cursor, such as `pageToken` for `nextPageToken`.
    fn parameter(&self, cursor: &str) -> Result<&'a str, &'static str> {
        let cursor = letters(cursor);
        let own = cursor.trim_start_matches('x').trim_start_matches("next");
        self.parameters().find(|name| [&*cursor, own].contains(&&*letters(name))).ok_or(UNFOLLOWED)
    }

    fn counted(&self) -> Option<Url> {
        self.parameters().find(|name| *name == PAGE)?;
        let page = query::get(&self.url, PAGE).map_or(Some(1), |page| page.parse::<u32>().ok())?;
        Some(query::with(&self.url, PAGE, &page.checked_add(1)?.to_string()))
    }

    /// The query parameters that the caller could set.
    fn parameters(&self) -> impl Iterator<Item = &'a str> {
        let is_open = |it: &&Argument| it.location == Location::Query && it.value.is_none();
        self.advice.arguments.into_iter().flatten().filter(is_open).map(Argument::wire_name)
    }
}

fn is_position(parameter: &str) -> bool {
    POSITIONS.split(' ').any(|known| known == letters(parameter))
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}
