//! Turns the operations of a Swagger 2.0 or OpenAPI 3 document into tools.
//!
//! Each selected operation becomes the [`Tool`] that a person would have mapped by hand, and is then
//! compiled like one. Documents are read forgivingly: where one is unclear, a schema accepts more rather
//! than less, since the service checks its own input. An operation whose request cannot be known is
//! skipped with a reason, and never takes the others with it.

mod arguments;
mod body;
mod description;
mod fields;
mod glob;
mod keywords;
mod markup;
mod media;
mod names;
mod operation;
mod outline;
mod parameters;
mod path;
mod schema;
mod selection;
mod shape;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::HashSet;

use outrigger_crds::{
    Tool,
    report::{Import, Skipped},
};

use self::{description::Description, operation::Operation, tool::Converter};
pub use self::{
    description::is_gzipped,
    outline::{Credential, Outline, outline},
    selection::Selection,
};
use crate::{document, problem::Problem};

const MAX_OPERATIONS: usize = 20_000;

/// What the connection already has or supplies.
#[derive(Clone, Debug, Default)]
pub struct Taken {
    pub tool_names: Vec<String>,
    /// In lower case.
    pub headers: Vec<String>,
    pub query: Vec<String>,
    /// Whether its URL has a path, which replaces that of the document's servers.
    pub base_path: bool,
}

#[derive(Debug)]
pub struct Imported {
    pub report: Import,
    /// What was imported, but probably not as meant.
    pub warnings: Vec<Problem>,
}

/// Why a whole document is of no use.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the document is not valid gzip: {0}")]
    Gzip(std::io::Error),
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

/// Why one operation is no tool.
#[derive(Clone, Debug, thiserror::Error)]
enum Skip {
    #[error("it refers to {0:?}, which is in another document; bundle them into one")]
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
    #[error("it has more than {} arguments", arguments::MAX_ARGUMENTS)]
    TooManyArguments,
    #[error("its schema is larger than {} MiB", schema::MAX_TOOL_BYTES >> 20)]
    TooLarge,
    #[error("another tool is named {0}; give this one a name in overrides")]
    NameTaken(String),
    #[error("{0}")]
    Refused(String),
}

/// Passes a tool for each selected operation of `document`, which may be gzipped, to `add`. An error
/// from `add` is the reason to skip that operation.
pub fn import(
    document: &[u8],
    selection: &Selection,
    taken: &Taken,
    mut add: impl FnMut(Tool) -> Result<(), String>,
) -> Result<Imported, Error> {
    let description = Description::read(document)?;
    let operations = Operation::all(&description)?;
    let selected: Vec<&Operation<'_>> = operations.iter().filter(|it| selection.selects(it)).collect();
    // A name in `overrides` may be that of another tool, which then keeps it.
    let mut names: HashSet<&str> = taken.tool_names.iter().map(String::as_str).collect();
    let kept: HashSet<&str> =
        selected.iter().filter(|it| selection.name_of(it) == it.name).map(|it| &*it.name).collect();

    let mut converter = Converter::new(&description, taken);
    let mut report = Import::default();
    for operation in selected {
        let name = selection.name_of(operation);
        let outcome = if (name != operation.name && kept.contains(name)) || !names.insert(name) {
            Err(Skip::NameTaken(name.into()))
        } else {
            let tool = converter.tool(operation).map(|tool| selection.adjust(operation, tool));
            tool.and_then(|tool| add(tool).map_err(Skip::Refused))
        };
        match outcome {
            _ if converter.inliner.is_exhausted() => return Err(Error::TooComplex),
            Ok(()) => report.imported += 1,
            Err(skip) => {
                report.skipped.push(Skipped { operation: operation.label(), reason: skip.to_string() })
            }
        }
    }

    let mut warnings = selection.unmatched(&operations);
    warnings.extend(
        description.remarks().chain(converter.inliner.remarks()).map(|remark| selection.warning(remark)),
    );
    Ok(Imported { report, warnings })
}
