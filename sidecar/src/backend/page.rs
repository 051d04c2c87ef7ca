//! Paginates a list whose definitions are JSON text.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::Output;

/// Pages are large enough for most lists, since some clients never ask for a second page.
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn of_method(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The field of a result that holds the items.
    pub fn field(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }
}

/// A cursor is the key of its page's first item, so it survives a reload and works on any replica.
pub fn page<'a>(
    list: List,
    items: impl Iterator<Item = (&'a str, &'a Arc<RawValue>)>,
    cursor: Option<&str>,
) -> Output {
    let mut items = items.peekable();
    if let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) {
        while items.next_if(|(key, _)| *key != cursor).is_some() {}
        if items.peek().is_none() {
            return Output::invalid_params("the cursor is not valid; list from the start");
        }
    }
    let (mut definitions, mut size) = (Vec::new(), 0);
    while let Some((_, text)) = items.next_if(|_| size < PAGE_BYTES) {
        size += text.get().len();
        definitions.push(text.clone());
    }
    Output::Page { list, definitions, next_cursor: items.next().map(|(key, _)| key.into()) }
}
