//! An upstream's HTTP response, with its redirects and what access rules did to its body.

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use outrigger_formats::json::read;
use outrigger_policy::RecordCounts;

use crate::{more::More, notice::Notice};

/// An upstream's response, decompressed and within its size limit.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The redirects that led to this response. If it is itself a redirect, it is the last entry.
    pub redirects: Vec<Redirect>,
    /// Set once the caller's access rules have filtered the body, which is then JSON.
    pub screened: Option<Box<Screening>>,
}

/// How access rules filtered a body. `intact` and `whole` must never reach the caller.
#[derive(Clone, Debug, Default)]
pub struct Screening {
    pub records: RecordCounts,
    /// The kept records before `mask` and `only` were applied. `None` if that is the same as the body.
    pub intact: Option<String>,
    /// The unfiltered response, for a page of a list or if `has_gaps`. `None` if the same as the body.
    pub whole: Option<String>,
    pub notices: Vec<Notice>,
    /// What the unfiltered response said of further pages, since a rule may hide that.
    pub more: More,
}

/// What the model is told if `keep` removed more than records.
pub fn gaps_notice(records: RecordCounts) -> Option<Notice> {
    records.has_gaps.then(|| "An access rule has taken out a part of the answer beside its records.".into())
}

impl Screening {
    /// The text for `errorWhen` to check, with the upstream's error details intact. `None` means the body.
    pub(crate) fn for_error_check(&self) -> Option<&str> {
        if self.records.has_gaps { &self.whole } else { &self.intact }.as_deref()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirect {
    pub status: StatusCode,
    /// A path and query, or a URL if it is on another origin.
    pub to: String,
}

impl Redirect {
    /// Whether `status` sends the client to the URL in `Location`.
    pub fn is_status(status: StatusCode) -> bool {
        matches!(status.as_u16(), 301..=303 | 307 | 308)
    }

    /// Describes the chain of `redirects`, as in `to /login (302 Found), then to /form (302 Found)`.
    pub(crate) fn route(redirects: &[Self]) -> String {
        let hops = redirects.iter().map(|Self { status, to }| format!("to {to} ({status})"));
        hops.collect::<Vec<_>>().join(", then ")
    }

    /// The leading notice for a redirected write. A redirect is ambiguous: applications send one both after
    /// making a change and when they want a login first.
    pub fn write_notice(redirects: &[Self]) -> Notice {
        let notice =
            |route: &str| Notice::unconfirmed(&format!("The upstream redirected this write{route}."));
        Notice { without_data: Some(notice("").text), ..notice(&format!(" {}", Self::route(redirects))) }
    }
}

impl Reply {
    /// A copy of the status, headers and redirects, without the body.
    pub(crate) fn head(&self) -> Self {
        Self {
            status: self.status,
            headers: self.headers.clone(),
            redirects: self.redirects.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn records(&self) -> RecordCounts {
        self.screened.as_ref().map(|it| it.records).unwrap_or_default()
    }

    /// How many records the upstream sent, if the body is a bare JSON list or is empty.
    pub(crate) fn count(&self) -> Option<usize> {
        let text = str::from_utf8(&self.body).ok()?.trim_start_matches('\u{feff}').trim_ascii();
        let items = read::items(if text.is_empty() || text == "null" { "[]" } else { text })?;
        Some(items.filter(|item| !item.trim_ascii().is_empty()).count() + self.records().dropped)
    }

    /// What this response says that it has left out. `json` is its decoded body, or is empty.
    pub(crate) fn more(&self, json: &str) -> More {
        match &self.screened {
            _ if !self.status.is_success() => More::default(),
            Some(screening) => screening.more.clone(),
            None => More::of(&self.headers, json),
        }
    }

    /// This response with the fields that rules hid restored, or `None` if they hid none.
    pub(crate) fn intact(&self) -> Option<Self> {
        let body = self.screened.as_ref()?.intact.clone()?.into();
        Some(Self { body, screened: Some(Box::default()), ..self.head() })
    }

    pub(crate) fn is_redirected(&self) -> bool {
        !self.redirects.is_empty()
    }

    /// The target of this response, if it is a redirect that was not followed.
    pub(crate) fn location(&self) -> Option<&str> {
        let points = Redirect::is_status(self.status) && self.headers.contains_key(http::header::LOCATION);
        self.redirects.last().filter(|_| points).map(|redirect| &*redirect.to)
    }

    pub(crate) fn status_line(&self) -> String {
        match self.status.canonical_reason() {
            Some(reason) => format!("{} {reason}", self.status.as_u16()),
            None => self.status.as_u16().to_string(),
        }
    }
}
