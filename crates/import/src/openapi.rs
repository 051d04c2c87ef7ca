//! Turns the operations of a Swagger 2.0 or OpenAPI 3 document into tools.
//!
//! Each selected operation becomes the tool that a person would have mapped by hand, and is then compiled
//! the same way. Parsing is lenient: where a document is unclear, a schema accepts more rather than less,
//! since the service validates its own input. An operation whose request cannot be determined is skipped with
//! a reason, and never fails the rest of the import.

mod answer;
mod arguments;
mod body;
pub mod bundle;
mod description;
mod fields;
mod keywords;
mod layout;
mod media;
mod merged;
mod omissions;
mod operation;
mod outline;
mod parameters;
mod path;
mod schema;
mod subtypes;
#[cfg(test)]
mod tests;
mod tool;
mod warnings;

use outrigger_formats::{document, gzip};

pub use self::outline::{Credential, Outline, outline};
use self::{description::Description, tool::Converter};
use super::{
    MAX_ARGUMENTS, MAX_OPERATIONS,
    collect::{Selected, collect},
};
pub use super::{
    collect::{Imported, Reserved},
    selection::Selection,
};

/// Why a whole document cannot be imported.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the document is {0}")]
    Gzip(#[from] gzip::Error),
    #[error("the document cannot be read: {0}")]
    Unreadable(#[from] document::Error),
    #[error("this is a web page; use the address of the JSON or YAML document that it shows")]
    WebPage,
    #[error("this is not an OpenAPI document: it has no `openapi`, `swagger` or `paths` field")]
    NotOpenApi,
    #[error("the document's version is {0:?}, but only Swagger 2.0 and OpenAPI 3 can be read")]
    Version(String),
    #[error("the file holds {0} YAML documents, where one is expected")]
    SeveralDocuments(usize),
    #[error("the document has more than {MAX_OPERATIONS} operations")]
    TooManyOperations,
    #[error("the selected operations are too large together; select fewer")]
    TooComplex,
}

/// Why one operation is skipped instead of becoming a tool.
#[derive(Clone, Debug, thiserror::Error)]
enum SkipReason {
    #[error("it refers to {0:?}, which is in another document; bundle them with `outrigger init --embed`")]
    ExternalReference(String),
    #[error("it refers to {0:?}, which is not in the document")]
    DanglingReference(String),
    #[error("its reference {0:?} leads in a circle")]
    CircularReference(String),
    #[error("its method is not supported")]
    Method,
    #[error("it is not an object")]
    NotAnObject,
    #[error("its path has an unmatched brace")]
    Path,
    #[error("one of its parameters has no usable name")]
    UnnamedParameter,
    #[error("its parameter {0:?} is not in the path, query, header, cookie or body")]
    ParameterLocation(String),
    #[error("it has more than {MAX_ARGUMENTS} arguments")]
    TooManyArguments,
    #[error("its schema is larger than {} MiB", schema::MAX_TOOL_BYTES >> 20)]
    TooLarge,
    #[error("it has several body parameters, {0:?} and {1:?}, and a request has one body")]
    SeveralBodies(String, String),
    #[error("it takes no {0} body, which its override asks for")]
    ContentType(String),
    #[error("its querystring parameter is not a form")]
    QueryString,
}

/// Passes a tool for each selected operation of `document`, which may be gzipped, to `add`. An error
/// from `add` is the reason to skip that operation.
pub(super) fn import(
    document: &[u8],
    selection: &Selection,
    reserved: &Reserved,
    add: impl FnMut(Selected) -> Result<bool, String>,
) -> Result<Imported, Error> {
    let description = Description::read(document)?;
    let (candidates, operations) = operation::all(&description)?;
    let mut converter = Converter::new(&description, reserved);
    let convert = |index: usize, content_type: Option<&str>| {
        let tool = converter.tool(&candidates[index], &operations[index], content_type);
        if converter.inliner.is_exhausted() {
            return Err(Error::TooComplex);
        }
        Ok(tool.map_err(|reason| reason.to_string()))
    };
    let mut imported = collect(&candidates, selection, reserved, convert, add)?;
    let warnings = description.warnings().chain(converter.warnings());
    imported.warnings.extend(warnings.map(|warning| selection.warning(warning)));
    Ok(imported)
}
