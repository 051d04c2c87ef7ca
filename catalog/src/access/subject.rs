//! What a request asks for, in the same terms for every backend.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{Kind, Uri};

/// It has no default, so a backend cannot leave out a part that some rule depends on.
pub struct Subject<'a> {
    pub kind: Kind,
    /// Its name and, for a resource, the template that it is listed under. Absent if they are not known.
    pub names: Option<Vec<&'a str>>,
    pub uri: Option<Uri<'a>>,
    /// The arguments, or a template's variables, as the upstream will take them. Absent if that is not known.
    pub arguments: Option<Cow<'a, Map<String, Value>>>,
    pub writes: Writes,
}

/// Whether a call changes anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writes {
    No,
    /// An MCP tool with no hints, which MCP says may write.
    Unstated,
    /// It first reads, here, so `keep` can judge the record before the write is sent.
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
