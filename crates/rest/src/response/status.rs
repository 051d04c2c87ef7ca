//! Decides which HTTP statuses count as success, and whether redirects are followed.

use http::StatusCode;
use outrigger_crds as crds;
use outrigger_spec::Field;

use crate::reply::Redirect;

const MAX_ACCEPTED: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Statuses {
    accepted: Vec<StatusCode>,
    pub follows_redirects: bool,
}

impl Default for Statuses {
    fn default() -> Self {
        Self { accepted: Vec::new(), follows_redirects: true }
    }
}

impl Statuses {
    /// `at` is the `response` field.
    pub fn compile(spec: &crds::Response, at: &Field) -> Self {
        at.field("acceptStatus").require(
            spec.accept_status.len() <= MAX_ACCEPTED,
            format_args!("may list at most {MAX_ACCEPTED} statuses"),
        );
        let accepted: Vec<_> = at
            .items("acceptStatus", &spec.accept_status)
            .filter_map(|(at, status)| StatusCode::from_u16(at.within(Some(*status), 200..=599)?).ok())
            .collect();
        let accepts_redirect = accepted.iter().copied().any(Redirect::is_status);
        Self { follows_redirects: spec.follow_redirects.unwrap_or(!accepts_redirect), accepted }
    }

    pub fn accepts(&self, status: StatusCode) -> bool {
        status.is_success() || self.accepted.contains(&status)
    }
}
