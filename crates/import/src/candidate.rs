//! The view of an OpenAPI or WSDL operation that filters, overrides and tool naming work on.

use outrigger_crds::Method;
use outrigger_formats::excerpt;

#[derive(Debug, Default)]
pub(super) struct Candidate<'d> {
    /// The HTTP method in lower case. `*` stands for all the operations of a path that cannot be read.
    pub verb: String,
    pub path: &'d str,
    pub id: Option<&'d str>,
    pub tags: Vec<&'d str>,
    /// The generated tool name. It does not depend on which operations are selected.
    pub name: String,
}

impl Candidate<'_> {
    pub const UNREADABLE: &'static str = "*";

    pub fn method(&self) -> Option<Method> {
        self.verb.parse().ok()
    }

    /// The method and the untruncated path, in the form of a key of `overrides`.
    pub fn route(&self) -> String {
        format!("{} {}", self.verb.to_uppercase(), self.path)
    }

    /// The method and a truncated path for messages, such as `GET /orders/{id}`.
    pub fn label(&self) -> String {
        format!("{} {}", self.verb.to_uppercase(), excerpt(self.path, 300).replace(char::is_control, " "))
    }
}
