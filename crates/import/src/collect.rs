//! Converts a document's selected operations to tools, and reports why any of them is skipped.

use std::collections::{HashMap, HashSet};

use outrigger_crds::{
    Tool, ToolOverride,
    report::{Import, Skipped},
};
use outrigger_lock::shape::Shape;
use outrigger_rest::binding::Binding;
use outrigger_spec::Problem;

use super::{candidate::Candidate, selection::Selection};

/// The tool names that the connection already uses, and the parts of a request that it supplies itself.
#[derive(Clone, Debug, Default)]
pub struct Reserved {
    pub tool_names: Vec<String>,
    /// Header names, in lower case.
    pub headers: Vec<String>,
    pub query: Vec<String>,
    /// Whether the upstream URL has a path, which replaces the base path of the document's servers.
    pub base_path: bool,
}

#[derive(Debug)]
pub struct Imported {
    pub report: Import,
    /// Problems that did not stop the import, but suggest that the result is not what was intended.
    pub warnings: Vec<Problem>,
}

/// The parts of an imported tool that a manifest cannot express.
#[derive(Default)]
pub(super) struct Extras {
    /// The XML or SOAP serializer for the request body, if the arguments alone do not define the body.
    pub binding: Option<Binding>,
    /// The field names of the response, separated by spaces, for the search index.
    pub answer_fields: Box<str>,
    /// The fields of the response, for a lock. A SOAP binding has its own.
    pub answer: Shape,
}

pub(super) type Converted = (Tool, Extras);

/// A selected operation's tool as the document describes it, and the overrides that are still to be applied.
pub(super) struct Selected {
    pub tool: Tool,
    pub extras: Extras,
    pub settings: ToolOverride,
}

/// Passes each selected operation to `add`, which returns whether it is offered.
///
/// `convert` takes an operation's index and the media type chosen by an override. Its outer error aborts the
/// import. Its inner error, like an error from `add`, is the reason to skip that one operation.
pub(super) fn collect<E>(
    operations: &[Candidate<'_>],
    selection: &Selection,
    reserved: &Reserved,
    mut convert: impl FnMut(usize, Option<&str>) -> Result<Result<Converted, String>, E>,
    mut add: impl FnMut(Selected) -> Result<bool, String>,
) -> Result<Imported, E> {
    let selection = &selection.among(operations);
    let mut review = selection.review(operations);
    let selected: Vec<_> = operations.iter().enumerate().filter(|(_, it)| selection.selects(it)).collect();
    let mut convert = |index: usize| {
        let wanted = selection.settings(&operations[index]).content_type;
        let converted = convert(index, wanted.as_deref())?;
        // A `contentType` from a glob override is ignored for an operation that has no body.
        let is_own = selection.own(&operations[index]).is_some_and(|it| it.content_type.is_some());
        if converted.is_err() && wanted.is_some() && !is_own {
            let plain = convert(index, None)?.ok().filter(|(tool, _)| tool.request.content_type.is_none());
            return Ok(plain.map_or(converted, Ok));
        }
        Ok(converted)
    };

    // Overrides of arguments can only be checked against converted tools, so convert those operations first.
    let mut early = HashMap::new();
    for &(index, _) in selected.iter().filter(|(_, it)| !selection.settings(it).arguments.is_empty()) {
        early.insert(index, convert(index)?);
    }
    let tools = early.iter().filter_map(|(&index, converted)| Some((index, &converted.as_ref().ok()?.0)));
    selection.review_arguments(operations, tools, &mut review);

    // If an override renames a tool to the name of another tool, the other tool keeps the name.
    let mut names: HashSet<&str> = reserved.tool_names.iter().map(String::as_str).collect();
    let kept: HashSet<&str> =
        selected.iter().filter(|(_, it)| selection.name_of(it) == it.name).map(|(_, it)| &*it.name).collect();

    let mut report = Import::default();
    for (index, operation) in selected {
        let name = selection.name_of(operation);
        let outcome = if let Some(field) = &review.withheld[index] {
            Err(format!("it is withheld, since {field} has no effect and may be meant to protect it"))
        } else if (name != operation.name && kept.contains(name)) || !names.insert(name) {
            Err(format!("another tool is named {name}; give this one a name in overrides"))
        } else {
            let converted = early.remove(&index).map_or_else(|| convert(index), Ok)?;
            converted.and_then(|(tool, extras)| {
                add(Selected { tool, extras, settings: selection.settings(operation) })
            })
        };
        match outcome {
            Ok(is_offered) => report.imported += usize::from(is_offered),
            Err(reason) => report.skipped.push(Skipped { operation: operation.label(), reason }),
        }
    }
    Ok(Imported { report, warnings: review.warnings })
}
