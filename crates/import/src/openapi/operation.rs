//! Finds a document's operations.

use outrigger_formats::{document::Node, excerpt};

use super::{Error, MAX_OPERATIONS, SkipReason, description::Description};
use crate::{candidate::Candidate, names};

const VERBS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// Limits on how much of a path item is read, since many paths can refer to the same item.
const MAX_PATH_FIELDS: usize = 200;
const MAX_TAGS: usize = 100;
const MAX_ID_BYTES: usize = 1000;

pub(super) struct Operation<'d> {
    pub node: &'d Node,
    /// The path item, which is shared with the other operations of the same path.
    pub path_item: Result<PathItem<'d>, SkipReason>,
}

/// A path's own fields, and those that its `$ref` adds.
#[derive(Clone, Copy)]
pub(super) struct PathItem<'d> {
    pub own: &'d Node,
    pub referred: &'d Node,
}

/// Lists every operation, in two parallel lists: the candidates for selection, and their definitions.
pub(super) fn all(description: &Description) -> Result<(Vec<Candidate<'_>>, Vec<Operation<'_>>), Error> {
    let (mut candidates, mut operations) = (Vec::new(), Vec::new());
    let paths = description.root.get("paths");
    let paths = description.resolve(paths).unwrap_or(paths);
    for (path, own) in paths.members().filter(|(path, _)| !path.starts_with("x-")) {
        let mut found = |verb: &str, node, path_item| {
            candidates.push(candidate(verb, path, description.resolve(node).unwrap_or(node)));
            operations.push(Operation { node, path_item });
        };
        let referred = match own {
            Node::Text(reference) if path == "$ref" => description.target(reference),
            Node::Map(_) if own.has("$ref") => description.resolve(own),
            Node::Map(_) | Node::Null => Ok(&Node::Null),
            // PHP writes an empty object as an empty list.
            Node::List(items) if items.is_empty() => Ok(&Node::Null),
            _ => Err(SkipReason::NotAnObject),
        };
        let path_item = referred.map(|referred| PathItem { own, referred });
        match &path_item {
            Ok(item) => {
                let added = verbs(item.referred).filter(|(verb, _)| !own.has(verb));
                verbs(own).chain(added).for_each(|(verb, node)| found(verb, node, path_item.clone()));
            }
            Err(_) => found(Candidate::UNREADABLE, &Node::Null, path_item),
        }
        if operations.len() > MAX_OPERATIONS {
            return Err(Error::TooManyOperations);
        }
    }
    // Name non-standard methods separately, so that they cannot change the name of a standard operation.
    let (usual, others): (Vec<_>, Vec<_>) = candidates.iter_mut().partition(|it| VERBS.contains(&&*it.verb));
    [usual, others].into_iter().for_each(names::name_tools);
    Ok((candidates, operations))
}

fn candidate<'d>(verb: &str, path: &'d str, node: &'d Node) -> Candidate<'d> {
    Candidate {
        verb: excerpt(verb, 40).replace(char::is_control, " ").to_lowercase(),
        path,
        id: node.get("operationId").text().filter(|id| id.len() <= MAX_ID_BYTES),
        tags: node.get("tags").one_or_many().iter().take(MAX_TAGS).filter_map(Node::text).collect(),
        name: String::new(),
    }
}

/// A path item's operations, including non-standard methods from generators and AWS's any-method extension.
fn verbs(path_item: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let is_operation = |(key, node): &(&str, &Node)| {
        VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(key))
            || *key == "x-amazon-apigateway-any-method"
            || (!key.starts_with("x-") && (node.has("responses") || node.has("operationId")))
    };
    let additional = path_item.get("additionalOperations").members().take(MAX_PATH_FIELDS);
    path_item.members().take(MAX_PATH_FIELDS).filter(is_operation).chain(additional)
}
