//! Finds the next page among the members that stand around a list, in JSON or in XML that was read as JSON.
//!
//! Records are never looked into, so a field of theirs that is called `next` means nothing.

use memchr::memmem;
use outrigger_formats::json::{for_each_member, read};

use super::{Next, link};

/// The deepest that an envelope goes is `meta.pagination.links`.
const MAX_DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Envelope<'a> {
    pub has_partial_record: bool,
    link: Option<&'a str>,
    /// A link called `next`. It is a page only beside a list, since a record may link to the next record.
    plain_link: Option<&'a str>,
    has_list: bool,
    cursor: Option<(&'a str, &'a str)>,
    has_more: Option<bool>,
    /// SCIM's `startIndex`, `totalResults` and `Resources`.
    scim: (Option<usize>, Option<usize>, Option<&'a str>),
    dialect: Dialect,
}

/// The protocols in which a list goes on at any depth.
#[derive(Clone, Copy, Default, PartialEq)]
enum Dialect {
    #[default]
    Other,
    OData4,
    OData2,
    GraphQl,
}

impl<'a> Envelope<'a> {
    pub fn of(json: &'a str) -> Self {
        let mut envelope = Self::default();
        if !json.starts_with('{') {
            return envelope;
        }
        envelope.read(json, 0);
        let mark = match envelope.dialect {
            Dialect::Other => return envelope,
            Dialect::OData4 => r#"@odata.nextLink":""#,
            Dialect::OData2 => r#""__next":""#,
            Dialect::GraphQl => r#""hasNextPage":true"#,
        };
        let marks = memmem::find_iter(json.as_bytes(), mark).take(2).count();
        if envelope.dialect == Dialect::GraphQl && marks > 0 {
            envelope.has_more = Some(true);
        }
        let is_one_its_own = envelope.link.is_some() || envelope.dialect == Dialect::GraphQl;
        envelope.has_partial_record = marks > usize::from(is_one_its_own);
        envelope
    }

    pub fn next(&self) -> Option<Next> {
        // Some services still give a link or a cursor on the last page.
        if self.has_more == Some(false) {
            return None;
        }
        let link = self.link.or(self.plain_link.filter(|_| self.has_list)).and_then(read::text);
        let cursor = self.cursor.map(|(name, value)| {
            Next::Cursor(name.into(), read::text(value).unwrap_or(value.into()).into_owned())
        });
        let unnamed = || (self.has_more.is_some() || self.scim_goes_on()).then_some(Next::Unnamed);
        link.map(|link| Next::Link(link.into())).or(cursor).or_else(unnamed)
    }

    fn scim_goes_on(&self) -> bool {
        let (Some(start), Some(total), Some(resources)) = self.scim else { return false };
        read::items(resources).is_some_and(|items| start.max(1).saturating_add(items.count()) <= total)
    }

    fn read(&mut self, object: &'a str, depth: usize) {
        if depth <= MAX_DEPTH {
            for_each_member(object, &mut |name, value| self.read_member(name, value, depth));
        }
    }

    fn read_member(&mut self, name: &'a str, value: &'a str, depth: usize) {
        if depth == 0 && (name == "value" || name.contains("@odata.")) {
            self.dialect = Dialect::OData4;
        }
        match name {
            // OData 4, 4.01, 3 and 2.
            "@odata.nextLink" | "@nextLink" | "odata.nextLink" | "__next"
            // Hydra, Azure, Salesforce, Laravel and JSON Feed.
            | "hydra:next" | "hydra:nextPage" | "nextLink" | "nextRecordsUrl" | "next_page_url" | "next_url" => {
                self.link = self.link.or(target(value));
            }
            // JSON:API, HAL, Hydra without its prefix, Django REST framework, Jira and Zendesk.
            "next" | "nextPage" | "next_page" => self.plain_link = self.plain_link.or(target(value).filter(|it| is_url(it))),
            "link" | "links" | "_links" => {
                self.read(value, depth + 1);
                match read::items(value) {
                    Some(links) => links.for_each(|link| self.read_typed_link(link)),
                    None => self.read_typed_link(value),
                }
            }
            "nextPageToken" | "next_page_token" | "nextCursor" | "next_cursor" | "nextToken" | "NextToken"
            | "NextContinuationToken" | "NextMarker" => {
                let is_set = !matches!(value, r#""""# | r#""0""# | "0") && value.starts_with(starts_a_cursor);
                self.cursor = self.cursor.or(is_set.then_some((name, value)));
            }
            "hasMore" | "has_more" | "hasNextPage" | "IsTruncated" => {
                self.has_more = value.trim_matches('"').parse().ok();
            }
            "startIndex" => self.scim.0 = value.parse().ok(),
            "totalResults" => self.scim.1 = value.parse().ok(),
            "Resources" => self.scim.2 = Some(value),
            "_embedded" => self.has_list = true,
            _ if value.starts_with('[') => self.has_list = true,
            "data" if depth == 0 && self.dialect == Dialect::Other && value.starts_with('{') => self.dialect = Dialect::GraphQl,
            "d" if depth == 0 && value.starts_with('{') => {
                self.dialect = Dialect::OData2;
                self.read(value, depth + 1);
            }
            // The roots of Atom, RSS, FHIR, Collection+JSON and S3, and the usual homes of paging details.
            "feed" | "rss" | "channel" | "Bundle" | "collection" | "ListBucketResult" | "hydra:view" | "view"
            | "meta" | "paging" | "pagination" | "pageInfo" | "response_metadata" => self.read(value, depth + 1),
            _ => {}
        }
    }

    /// Reads a link that names its relation in a member, as those of Atom, FHIR, Siren and OGC APIs do.
    fn read_typed_link(&mut self, link: &'a str) {
        let relation = |key| read::member(link, key).filter(|relation| names_next(relation));
        if relation(r#""@rel""#).or_else(|| relation(r#""relation""#)).is_some() {
            self.link = self.link.or(target(link));
        } else if relation(r#""rel""#).is_some() {
            self.plain_link = self.plain_link.or(target(link));
        }
    }
}

/// Whether a relation is `next`. Siren has an array of them, and FHIR's XML has each text in an attribute.
fn names_next(relation: &str) -> bool {
    relation.split('"').any(link::is_next)
}

/// The URL of a link, as a JSON string that is not empty.
fn target(link: &str) -> Option<&str> {
    const KEYS: [&str; 5] = [r#""href""#, r#""@href""#, r#""url""#, r#""@value""#, r#""@id""#];
    let inner = |value| KEYS.iter().find_map(|key| read::member(value, key)).unwrap_or(value);
    let link = read::items(link).and_then(|mut links| links.next()).unwrap_or(link);
    Some(inner(inner(link))).filter(|url| url.starts_with('"') && url.len() > 2)
}

fn is_url(text: &str) -> bool {
    text.contains(['/', '?'])
}

fn starts_a_cursor(first: char) -> bool {
    first == '"' || first.is_ascii_digit()
}
