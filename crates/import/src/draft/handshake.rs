//! Drafts a login for a recording that has none, but whose CSRF tokens need the cookies of a session.

use indexmap::IndexMap;
use serde_json::json;

use super::{
    history::{History, STEP, Visit},
    jq,
    login::Login,
    secrets::{Secrets, asks_for_token, is_csrf, is_sensitive},
    tool::Findings,
};
use crate::openapi::Credential;

const BASIC: &str = r#""Basic " + ($secrets.username + ":" + $secrets.password | @base64)"#;

/// Returns `None` if requests carry a credential that the login cannot send too, since a connection has one `auth`.
pub(super) fn draft(history: &History<'_>, secrets: &Secrets, findings: &mut Findings) -> Option<Login> {
    let headers = history.visits.iter().flat_map(|visit| &visit.request.headers);
    let signed = Vec::from_iter(headers.filter(|it| is_sensitive(&it.name) && !is_csrf(&it.name)));
    let is_only_basic = signed.iter().all(|it| it.value.starts_with("Basic "))
        && findings.credentials.iter().all(|it| *it == Credential::Basic);
    let has_tokens = (0..history.visits.len()).any(|place| !history.tokens(place).is_empty());
    let mut login = (is_only_basic && has_tokens)
        .then(|| fetching(history, secrets).or_else(|| opening(history, secrets)))??;
    if !signed.is_empty() || !findings.credentials.is_empty() {
        findings.credentials.clear();
        login.settings["steps"][0]["arguments"] =
            json!([{"name": "Authorization", "in": "header", "value": BASIC}]);
        login.settings["headers"]["Authorization"] = BASIC.into();
        login.secrets = vec!["username".into(), "password".into()];
    }
    Some(login)
}

/// Asks for the token with `X-CSRF-Token: Fetch`, as SAP's services expect.
fn fetching(history: &History<'_>, secrets: &Secrets) -> Option<Login> {
    let (name, step) = history.visits.iter().filter(|it| it.only_reads).find_map(|visit| {
        let header = visit.request.headers.iter().find(|it| asks_for_token(it))?;
        Some((&header.name, visit.step(&IndexMap::new(), secrets)?))
    })?;
    let token = jq::member("$headers", &name.to_ascii_lowercase());
    let response = json!({"transform": format!(r#"{token} // error("no CSRF token came")"#)});
    let settings = json!({
        "steps": [{"name": "token", "request": step.request, "response": response}],
        "headers": {name: "$steps.token"},
        "expiredWhen": format!(r#"$status == 401 or ({token} // "" | ascii_downcase) == "required""#),
    });
    Some(Login { settings, secrets: Vec::new() })
}

/// Opens the first page, if the recording began with no cookies and was given some.
fn opening(history: &History<'_>, secrets: &Secrets) -> Option<Login> {
    let first = history.visits.first().filter(|it| it.only_reads && it.request.cookies().next().is_none())?;
    let sets_cookies =
        |visit: &Visit<'_>| visit.request.answer.as_ref().is_some_and(|it| !it.cookies.is_empty());
    let step = first.step(&IndexMap::new(), secrets).filter(|_| history.visits.iter().any(sets_cookies))?;
    Some(Login { settings: json!({"steps": [{"name": STEP, "request": step.request}]}), secrets: Vec::new() })
}
