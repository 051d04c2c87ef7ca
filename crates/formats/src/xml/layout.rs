//! Writes plain JSON as the XML that an OpenAPI schema's `xml` objects describe.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{MAX_DEPTH, WriteError, write};

/// The first node is the root. Nodes refer to each other by index, since a schema may be recursive.
#[derive(Debug, Default)]
pub struct Layout(pub Vec<Node>);

#[derive(Debug, Default)]
pub struct Node {
    pub name: Option<String>,
    pub prefix: Option<String>,
    pub namespace: Option<String>,
    pub place: NodeKind,
    pub is_wrapped: bool,
    pub items: Option<usize>,
    pub properties: IndexMap<String, usize>,
}

/// How a value is written in XML.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NodeKind {
    #[default]
    Element,
    Attribute,
    Text,
}

type Members = Map<String, Value>;

impl Layout {
    pub fn write(&self, value: &Value) -> Result<String, WriteError> {
        let mut document = Members::new();
        self.add(&mut document, "", self.0.first(), value, 0)?;
        write(&document.into())
    }

    /// Adds `value` to its parent, in the form that [`write`] takes.
    fn add(
        &self,
        parent: &mut Members,
        key: &str,
        node: Option<&Node>,
        value: &Value,
        depth: usize,
    ) -> Result<(), WriteError> {
        if depth == MAX_DEPTH {
            return Err(WriteError::TooDeep);
        }
        let undescribed = Node::default();
        let node = node.unwrap_or(&undescribed);
        let name = node.name.as_deref().unwrap_or(key);
        let (tag, declaration) = match &node.prefix {
            Some(prefix) => (format!("{prefix}:{name}"), format!("@xmlns:{prefix}")),
            None => (name.to_owned(), "@xmlns".into()),
        };
        let mut content = Members::from_iter(node.namespace.as_deref().map(|it| (declaration, it.into())));
        let item = node.items.map(|item| &self.0[item]);
        match (value, node.place) {
            (Value::Null, NodeKind::Attribute | NodeKind::Text) => return Ok(()),
            (Value::Null, _) if item.is_some() && !node.is_wrapped => return Ok(()),
            (_, NodeKind::Attribute) => {
                parent.extend(content.into_iter().filter(|_| node.prefix.is_some()));
                parent.insert(format!("@{tag}"), value.clone());
                return Ok(());
            }
            (_, NodeKind::Text) => {
                parent.insert("#text".into(), value.clone());
                return Ok(());
            }
            (Value::Array(items), _) if !node.is_wrapped && depth > 0 => {
                return items.iter().try_for_each(|it| self.add(parent, key, item, it, depth + 1));
            }
            (Value::Array(items), _) => {
                items.iter().try_for_each(|it| self.add(&mut content, name, item, it, depth + 1))?;
            }
            (Value::Object(members), _) => {
                let listed =
                    node.properties.iter().filter_map(|(key, it)| Some((key, Some(*it), members.get(key)?)));
                let others = members.iter().filter(|(key, _)| !node.properties.contains_key(*key));
                for (key, node, value) in listed.chain(others.map(|(key, value)| (key, None, value))) {
                    self.add(&mut content, key, node.map(|it| &self.0[it]), value, depth + 1)?;
                }
            }
            (scalar, _) => drop(content.insert("#text".into(), scalar.clone())),
        }
        if depth == 0 {
            parent.insert(tag, content.into());
        } else if let Value::Array(siblings) = parent.entry(tag).or_insert_with(|| Value::Array(Vec::new())) {
            siblings.push(content.into());
        }
        Ok(())
    }
}
