//! What an upstream answered.

use std::ops::Add;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use crate::notice::Notice;

/// An upstream's answer, decompressed and within its size limit.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The redirects that led here. If this answer is itself a redirect, it is the last of them.
    pub redirects: Vec<Redirect>,
    /// Present once a caller's rules have made JSON of the body.
    pub screened: Option<Box<Screening>>,
}

/// What a caller's rules did to a body. The texts here must never reach the caller.
#[derive(Clone, Debug, Default)]
pub struct Screening {
    pub records: Records,
    /// The records that were kept, with all their fields. Absent if that is the body.
    pub intact: Option<String>,
    /// The answer as the upstream sent it, if it is a page of a list or has gaps. Absent if that is the body.
    pub whole: Option<String>,
    pub notices: Vec<Notice>,
}

/// How the records of an answer fared under `keep`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Records {
    pub kept: usize,
    pub dropped: usize,
    /// Whether something was taken out beside the records at `at`.
    pub has_gaps: bool,
}

impl Screening {
    /// The answer in which `errorWhen` finds all that the upstream says of an error, unless that is the body.
    pub(crate) fn for_error_check(&self) -> Option<&str> {
        if self.records.has_gaps { &self.whole } else { &self.intact }.as_deref()
    }
}

impl Records {
    pub(crate) fn notice(self) -> Option<Notice> {
        self.has_gaps.then(|| "An access rule has taken out a part of the answer beside its records.".into())
    }
}

impl Add for Records {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (kept, dropped) = (self.kept + other.kept, self.dropped + other.dropped);
        Self { kept, dropped, has_gaps: self.has_gaps || other.has_gaps }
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

    /// Where `redirects` led, as in `to /login (302 Found), then to /form (302 Found)`.
    pub(crate) fn route(redirects: &[Self]) -> String {
        let hops = redirects.iter().map(|Self { status, to }| format!("to {to} ({status})"));
        hops.collect::<Vec<_>>().join(", then ")
    }

    /// What the result of a redirected write begins with. Applications answer with a redirect both
    /// when they have made a change and when they want a login first.
    pub fn write_notice(redirects: &[Self]) -> Notice {
        let notice =
            |route: &str| Notice::unconfirmed(&format!("The upstream redirected this write{route}."));
        Notice { without_data: Some(notice("").text), ..notice(&format!(" {}", Self::route(redirects))) }
    }
}

impl Reply {
    /// All but its body.
    pub(crate) fn head(&self) -> Self {
        Self {
            status: self.status,
            headers: self.headers.clone(),
            redirects: self.redirects.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn records(&self) -> Records {
        self.screened.as_ref().map(|it| it.records).unwrap_or_default()
    }

    /// This answer with the fields that rules have hidden, if they have hidden any.
    pub(crate) fn intact(&self) -> Option<Self> {
        let body = self.screened.as_ref()?.intact.clone()?.into();
        Some(Self { body, screened: Some(Box::default()), ..self.head() })
    }

    pub(crate) fn is_redirected(&self) -> bool {
        !self.redirects.is_empty()
    }

    /// Where this answer points, if it is a redirect that was not followed.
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
