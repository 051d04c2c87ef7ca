//! Filters a response by the caller's access rules, before any of the tool's expressions see it.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use outrigger_jq::Evaluate;
use outrigger_policy::{MASKED, Screen, Screened, Withheld};
use serde_json::{Map, Value};

use super::{Body, Cause, Notice, Outcome, Reply, Shaping, Summary, gaps_notice};
use crate::reply::Screening;

/// Why no part of a response can be shown to the caller.
pub enum Unshown {
    /// The response is a protocol fault. Holds the description that the caller may see.
    Fault(String),
    Withheld(Withheld),
}

impl Unshown {
    /// The error to return for a read whose response had `status`.
    pub fn into_error(self, status: StatusCode) -> Outcome {
        let status = Reply { status, ..Reply::default() }.status_line();
        match self {
            Self::Fault(what) => {
                Outcome::error(Cause::UpstreamError, format!("The upstream answered {status} with {what}"))
            }
            Self::Withheld(why) => Outcome::error(
                Cause::Withheld,
                format!("The upstream answered {status}, but its answer is withheld, since {why}."),
            ),
        }
    }
}

impl Shaping {
    /// Returns `reply` with its body reduced to what the rules in `screen` could parse and allow.
    pub(crate) async fn screen(
        &self,
        mut reply: Reply,
        is_page: bool,
        screen: &Screen<'_>,
        args: &Map<String, Value>,
        evaluator: &impl Evaluate,
    ) -> Result<Reply, Unshown> {
        let unreadable = |why| Unshown::Withheld(Withheld::Unreadable(why));
        let is_accepted = self.statuses.accepts(reply.status);
        // A redirect URL can reveal a record's name or a masked value.
        reply.redirects.iter_mut().for_each(|redirect| redirect.to = MASKED.into());
        let mut notices = Vec::new();
        let body = self.decode(&reply, true, &mut notices);
        Notice::allow_rules(&notices).map_err(Unshown::Withheld)?;
        let json = match body.map_err(|_| unreadable("it is not the expected envelope"))? {
            // Another caller's record must be indistinguishable from a record that does not exist.
            _ if reply.status == StatusCode::NOT_FOUND && screen.drops_records() => {
                return Ok(not_found(reply, None));
            }
            Body::Empty => return Ok(reply),
            Body::Fault { kind, json } => {
                let shown = screen.apply_to_error(&json);
                let detail = shown.map_or(", which is withheld.".into(), |it| format!(": {it}"));
                return Err(Unshown::Fault(format!("{kind}{detail}")));
            }
            Body::Json(json) if !is_accepted => {
                return Ok(with_body(reply, screen.apply_to_error(&json), Screening::default()));
            }
            Body::Json(json) => json,
            _ if !is_accepted || reply.location().is_some() => {
                return Ok(with_body(reply, None, Screening::default()));
            }
            Body::Malformed { .. } => {
                return Err(unreadable("it is not JSON, XML or CSV that can be read safely"));
            }
            _ => return Err(unreadable("it is not JSON, XML or CSV")),
        };
        match screen.apply(&json, args, evaluator).await {
            Ok(Screened { shown, intact, records }) => {
                notices.extend(gaps_notice(records));
                let more = reply.more(&json);
                let whole = ((is_page || records.has_gaps) && shown != json).then_some(json);
                Ok(with_body(reply, Some(shown), Screening { records, intact, whole, notices, more }))
            }
            // A write has already happened, so it must not be reported as a 404.
            Err(Withheld::NotKept) if !self.is_write => Ok(not_found(reply, Some(Box::default()))),
            Err(why) => Err(Unshown::Withheld(why)),
        }
    }

    /// The result of a successful write whose response is withheld.
    pub(crate) fn withheld_write(&self, summary: Summary, why: &Withheld) -> Outcome {
        let mut outcome = Outcome::of_withheld_write(summary, why);
        match self.structured("{}") {
            Ok(structured) => outcome.structured = structured,
            // Clients refuse a success that does not fit the tool's outputSchema.
            Err(_) => outcome.summary.cause = Some(Cause::Withheld),
        }
        outcome
    }
}

fn not_found(reply: Reply, screened: Option<Box<Screening>>) -> Reply {
    Reply { status: StatusCode::NOT_FOUND, headers: HeaderMap::new(), body: Bytes::new(), screened, ..reply }
}

fn with_body(mut reply: Reply, body: Option<String>, screening: Screening) -> Reply {
    reply.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Reply { body: body.unwrap_or_default().into(), screened: Some(screening.into()), ..reply }
}
