//! A backend-independent description of a request, which is all that access rules see.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{Kind, Uri};

/// It has no `Default`, so that a backend cannot omit a field that a rule depends on.
pub struct Subject<'a> {
    pub kind: Kind,
    /// The name and, for a resource, the URI template that it is listed under. `None` if unknown.
    pub names: Option<Vec<&'a str>>,
    pub uri: Option<Uri<'a>>,
    /// The arguments, or a URI template's variables, as the upstream will read them. `None` if unknown.
    pub arguments: Option<Cow<'a, Map<String, Value>>>,
    pub writes: Writes,
}

/// Whether a call changes anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writes {
    No,
    /// An MCP tool with no hints, which MCP says may write.
    Unstated,
    /// The call makes a read request first, so `keep` can test the record before the write is sent.
    AfterRead,
    Directly,
}

impl<'a> Subject<'a> {
    pub fn tool(name: &'a str, arguments: Cow<'a, Map<String, Value>>, writes: Writes) -> Self {
        Self { kind: Kind::Tool, names: Some(vec![name]), uri: None, arguments: Some(arguments), writes }
    }

    pub fn prompt(name: &'a str, arguments: Cow<'a, Map<String, Value>>) -> Self {
        Self { kind: Kind::Prompt, ..Self::tool(name, arguments, Writes::No) }
    }

    pub fn resource(
        uri: &'a str,
        names: Option<Vec<&'a str>>,
        variables: Option<Cow<'a, Map<String, Value>>>,
    ) -> Self {
        let uri = Uri::new(uri);
        let arguments = variables.filter(|it| it.is_empty() || !uri.is_ambiguous());
        Self { kind: Kind::Resource, names, uri: Some(uri), arguments, writes: Writes::No }
    }
}
