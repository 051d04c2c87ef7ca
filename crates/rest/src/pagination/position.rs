//! Decides where the cursor, page number or offset goes, and puts it there.
//!
//! Pages are identified by their URLs. So a position that belongs in the body is kept in the URL, as JSON, and
//! moves to the body just before the request is sent.

use outrigger_crds::Location;
use outrigger_formats::json;
use serde_json::Value;
use url::Url;

use super::{Pagination, query};
use crate::{
    input::{Argument, Arguments},
    request::Outgoing,
    response::{Cause, Outcome},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Place {
    Query,
    /// At the parameter's dotted path in a JSON body.
    Json,
    /// In an argument, or at a path within it. Each page's request is built from it, so any body will do.
    Argument {
        name: String,
        path: Vec<String>,
    },
}

impl Place {
    /// Where `parameter` goes, or `None` if `location` cannot hold it. Without one, it goes where its argument does.
    pub fn of(
        parameter: &str,
        location: Option<Location>,
        arguments: &[Argument],
        has_json_body: bool,
    ) -> Option<Self> {
        let has =
            |location, name| arguments.iter().any(|it| it.location == location && it.wire_name() == name);
        let argument = arguments.iter().find_map(|argument| Self::within(argument, parameter));
        let in_header = || {
            let is_it = |it: &&Argument| it.location == Location::Header && it.wire_name() == parameter;
            arguments.iter().find(is_it).map(|it| Self::Argument { name: it.name.to_string(), path: vec![] })
        };
        let last = parameter.rsplit('.').next().unwrap_or(parameter);
        match location {
            Some(Location::Query) => Some(Self::Query),
            Some(Location::Body) if has_json_body => Some(Self::Json),
            Some(Location::Body) => argument,
            Some(_) => None,
            None if has(Location::Query, parameter) => Some(Self::Query),
            // An expression may put the argument `after` at `variables.after`.
            None if argument.is_none() && has_json_body && has(Location::Body, last) => Some(Self::Json),
            None => argument.or_else(in_header).or(Some(Self::Query)),
        }
    }

    fn within(argument: &Argument, parameter: &str) -> Option<Self> {
        let mut path = Vec::from_iter(parameter.split('.').map(String::from));
        match argument.wire_name() {
            _ if argument.location != Location::Body => return None,
            _ if argument.whole_body => {
                _ = argument.schema.property_names().iter().find(|it| **it == path[0])?
            }
            name if name == parameter => path.clear(),
            name if name == path[0] => _ = path.remove(0),
            _ => return None,
        }
        Some(Self::Argument { name: argument.name.to_string(), path })
    }
}

/// A position to set among the arguments that a page's request is built from.
pub(crate) struct Position<'a> {
    name: &'a str,
    path: &'a [String],
    value: Value,
}

impl Position<'_> {
    pub fn set_in(&self, arguments: &Arguments) -> Result<Arguments, String> {
        let mut argument = arguments.get(self.name).cloned().unwrap_or_default();
        let member = member(&mut argument, self.path.iter().map(String::as_str));
        *member.ok_or_else(|| no_place(&self.path.join(".")))? = self.value.clone();
        Ok(arguments.clone().with(self.name, argument))
    }
}

impl Pagination {
    /// The position that a call starts from, if its `request` has one in the body.
    pub(crate) fn given(&self, request: &Outgoing, arguments: &Arguments) -> Option<Value> {
        let given = match &self.place {
            Place::Query => return None,
            Place::Json => member(&mut json::parse(&request.body).ok()?, self.parameter.split('.'))?.take(),
            Place::Argument { name, path } => {
                member(&mut arguments.get(name)?.clone(), path.iter().map(String::as_str))?.take()
            }
        };
        // An argument without a type is a string.
        let number = given.as_str().filter(|_| self.counts()).and_then(|text| text.parse::<u64>().ok());
        number.map(Value::from).or((!given.is_null()).then_some(given))
    }

    /// The URL that identifies the first page: `url`, with the position that was `given` or else the first.
    pub(crate) fn first_page(&self, url: Url, given: Option<Value>) -> Url {
        let is_unset = || self.counts() && query::get(&url, &self.parameter).is_none();
        match given.or_else(|| is_unset().then(|| self.start.into())) {
            Some(position) => query::with(&url, &self.parameter, &position.to_string()),
            None => url,
        }
    }

    /// The position that `url` identifies, if it belongs in an argument.
    pub(crate) fn position(&self, url: &Url) -> Option<Position<'_>> {
        let Place::Argument { name, path } = &self.place else { return None };
        Some(Position { name, path, value: json::parse(&query::get(url, &self.parameter)?).ok()? })
    }

    /// A copy of `request` that asks for the page that `url` identifies, unless that has a [`Self::position`].
    pub(crate) fn page_request(&self, request: &Outgoing, url: &Url) -> Result<Outgoing, Box<Outcome>> {
        if self.place == Place::Query {
            return Ok(request.for_page(url));
        }
        let Some(position) = query::get(url, &self.parameter) else { return Ok(request.clone()) };
        let mut request = request.clone();
        let body = if request.body.is_empty() { b"{}" } else { &request.body[..] };
        let body = json::parse(body).ok().and_then(|mut body: Value| {
            *member(&mut body, self.parameter.split('.'))? = json::parse(&position).ok()?;
            Some(body)
        });
        let misfit = || Outcome::error(Cause::BadRequest, no_place(&self.parameter));
        request.body = body.ok_or_else(misfit)?.to_string().into();
        let json = http::HeaderValue::from_static("application/json");
        request.headers.entry(http::header::CONTENT_TYPE).or_insert(json);
        Ok(request)
    }
}

impl Outgoing {
    /// The same request, for the path and query of `url`.
    pub(crate) fn for_page(&self, url: &Url) -> Self {
        Self { target: url[url::Position::BeforePath..url::Position::AfterQuery].into(), ..self.clone() }
    }
}

fn no_place(parameter: &str) -> String {
    format!("The request's body has no place for {parameter}.")
}

/// The member at `path`, created if it is missing. A number indexes an array.
fn member<'a, 'p>(body: &'a mut Value, mut path: impl Iterator<Item = &'p str>) -> Option<&'a mut Value> {
    path.try_fold(body, |value, step| match value {
        Value::Array(_) => value.get_mut(step.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut value[step]),
        _ => None,
    })
}
