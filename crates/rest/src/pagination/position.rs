//! Puts the cursor, page number or offset in a JSON request body, as GraphQL and search APIs require.
//!
//! Pages are identified by their URLs. So the position is kept in the URL, as JSON, and moves to the body
//! just before the request is sent.

use outrigger_formats::json;
use serde_json::Value;
use url::{Position, Url};

use super::{Pagination, query};
use crate::{
    request::Outgoing,
    response::{Cause, Outcome},
};

impl Pagination {
    /// The URL that identifies the first page: `url`, plus any position in the body of `request`.
    pub fn first_page(&self, request: &Outgoing, url: Url) -> Url {
        let given = self.in_body.then(|| json::parse::<Value>(&request.body).ok()).flatten();
        match given.and_then(|mut body| place(&mut body, &self.parameter).map(Value::take)) {
            None | Some(Value::Null) => url,
            Some(position) => query::with(&url, &self.parameter, &position.to_string()),
        }
    }

    /// A copy of `request` that asks for the page that `url` identifies.
    pub fn page_request(&self, request: &Outgoing, url: &Url) -> Result<Outgoing, Box<Outcome>> {
        if !self.in_body {
            let target = url[Position::BeforePath..Position::AfterQuery].to_owned();
            return Ok(Outgoing { target, ..request.clone() });
        }
        let Some(position) = query::get(url, &self.parameter) else { return Ok(request.clone()) };
        let mut request = request.clone();
        let body = if request.body.is_empty() { b"{}" } else { &request.body[..] };
        let body = json::parse(body).ok().and_then(|mut body: Value| {
            *place(&mut body, &self.parameter)? = json::parse(&position).ok()?;
            Some(body)
        });
        let misfit = || {
            let message = format!("The request's body has no place for {}.", self.parameter);
            Outcome::error(Cause::BadRequest, message)
        };
        request.body = body.ok_or_else(misfit)?.to_string().into();
        let json = http::HeaderValue::from_static("application/json");
        request.headers.entry(http::header::CONTENT_TYPE).or_insert(json);
        Ok(request)
    }
}

/// The member at a dotted `path`, created if it is missing. A number indexes an array.
fn place<'a>(body: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    path.split('.').try_fold(body, |value, step| match value {
        Value::Array(_) => value.get_mut(step.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut value[step]),
        _ => None,
    })
}
