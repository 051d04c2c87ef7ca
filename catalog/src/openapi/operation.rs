//! Finds a document's operations.

use outrigger_crds::Method;

use super::{Error, MAX_OPERATIONS, Skip, description::Description, names};
use crate::{document::Node, excerpt};

const VERBS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// Many paths can refer to one item, so what is read of it is bounded.
const MAX_PATH_FIELDS: usize = 200;
const MAX_TAGS: usize = 100;
const MAX_ID_BYTES: usize = 1000;

pub(super) struct Operation<'d> {
    /// In lower case. `*` stands for all the operations of a path that cannot be read.
    pub verb: &'static str,
    pub path: &'d str,
    /// The name of its tool, whichever operations are selected.
    pub name: String,
    pub node: &'d Node,
    /// What it shares with the other operations of its path.
    pub path_item: Result<&'d Node, Skip>,
}

impl<'d> Operation<'d> {
    pub fn all(description: &'d Description) -> Result<Vec<Self>, Error> {
        let mut operations = Vec::new();
        let paths = description.root.get("paths").members().filter(|(path, _)| !path.starts_with("x-"));
        for (path, item) in paths {
            let path_item = description.resolve(item);
            let found =
                |verb, node| Self { verb, path, name: String::new(), node, path_item: path_item.clone() };
            match path_item {
                Ok(item) => operations.extend(verbs(item).map(|(verb, node)| found(verb, node))),
                Err(_) => operations.push(found("*", &Node::Null)),
            }
            if operations.len() > MAX_OPERATIONS {
                return Err(Error::TooManyOperations);
            }
        }
        let names = names::of_tools(&operations);
        Ok(operations.into_iter().zip(names).map(|(operation, name)| Self { name, ..operation }).collect())
    }

    pub fn method(&self) -> Option<Method> {
        self.verb.parse().ok()
    }

    pub fn id(&self) -> Option<&'d str> {
        self.node.get("operationId").text().filter(|id| id.len() <= MAX_ID_BYTES)
    }

    pub fn tags(&self) -> impl Iterator<Item = &'d str> + use<'d> {
        self.node.get("tags").one_or_many().iter().take(MAX_TAGS).filter_map(Node::text)
    }

    /// Such as `GET /orders/{id}`.
    pub fn label(&self) -> String {
        format!("{} {}", self.verb.to_uppercase(), excerpt(self.path, 300).replace(char::is_control, " "))
    }
}

fn verbs(path_item: &Node) -> impl Iterator<Item = (&'static str, &Node)> {
    path_item.members().take(MAX_PATH_FIELDS).filter_map(|(key, node)| {
        Some((VERBS.into_iter().find(|verb| verb.eq_ignore_ascii_case(key))?, node))
    })
}
