//! Why a document cannot be read.

use super::{MAX_DEPTH, MAX_NAMES};

#[derive(Debug, thiserror::Error)]
#[error("it is not valid XML at byte {position}: {cause}")]
pub struct Error {
    pub(super) position: usize,
    pub(super) cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("{}", detail(.0))]
    Syntax(#[from] quick_xml::Error),
    #[error("the entity &{0}; is not one of XML's own")]
    Entity(String),
    #[error("<{0}> is not closed")]
    Unclosed(String),
    #[error("it must be one root element with nothing around it")]
    Root,
    #[error("elements nest more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("an element has more than {MAX_NAMES} different children")]
    TooWide,
}

/// The error's source, since quick-xml's own message only gives the kind of error.
fn detail(error: &quick_xml::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
