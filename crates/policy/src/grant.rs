//! Grants: the allowlists of tools, resources and prompts that a client or role may use.

use std::{collections::HashSet, sync::Arc};

use outrigger_spec::Field;
use wildmatch::WildMatch;

use super::uri_glob::UriGlob;

/// The kinds of thing that can be granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Resource,
    Prompt,
}

#[derive(Debug, Default, PartialEq)]
pub struct Grant {
    tools: Patterns,
    resources: Patterns,
    prompts: Patterns,
}

impl Grant {
    pub fn of_everything() -> Arc<Self> {
        let all = ["*".to_owned()];
        outrigger_spec::examine("", |at| Self::compile(&all, &all, &all, at)).0
    }

    pub fn compile(tools: &[String], resources: &[String], prompts: &[String], at: &Field<'_>) -> Arc<Self> {
        at.items("tools", tools).for_each(|(at, pattern)| check_tool_pattern(pattern, &at));
        let patterns = |kind, list: &[String]| Patterns::new(kind, list.iter().map(String::as_str));
        Arc::new(Self {
            tools: patterns(Kind::Tool, tools),
            resources: patterns(Kind::Resource, resources),
            prompts: patterns(Kind::Prompt, prompts),
        })
    }

    pub fn of_tools<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Arc<Self> {
        Arc::new(Self { tools: Patterns::new(Kind::Tool, patterns), ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        [&self.tools, &self.resources, &self.prompts].iter().all(|patterns| patterns.is_empty())
    }

    pub fn patterns(&self, kind: Kind) -> &Patterns {
        match kind {
            Kind::Tool => &self.tools,
            Kind::Resource => &self.resources,
            Kind::Prompt => &self.prompts,
        }
    }
}

pub fn check_tool_pattern(pattern: &str, at: &Field<'_>) {
    let is_glob = !pattern.contains(['[', '{', ',']);
    at.require(is_glob, "only * and ? are wildcards; list each name or pattern on its own");
}

/// Exact names are stored separately from globs, so that a long list of names costs one hash lookup.
#[derive(Debug, Default, PartialEq)]
pub struct Patterns {
    pub everything: bool,
    names: HashSet<String>,
    globs: Vec<Glob>,
}

#[derive(Debug, PartialEq)]
enum Glob {
    Name(WildMatch),
    Uri(UriGlob),
}

impl Patterns {
    fn new<'a>(kind: Kind, list: impl IntoIterator<Item = &'a str>) -> Self {
        let mut patterns = Self::default();
        for pattern in list {
            match pattern {
                "*" | "**" => patterns.everything = true,
                name if !name.contains(['*', '?']) => patterns.names.extend([name.to_owned()]),
                glob if kind == Kind::Resource => patterns.globs.push(Glob::Uri(UriGlob::new(glob))),
                glob => patterns.globs.push(Glob::Name(WildMatch::new(glob))),
            }
        }
        patterns
    }

    pub fn matches(&self, name: &str) -> bool {
        let fits = |glob: &Glob| match glob {
            Glob::Name(glob) => glob.matches(name),
            Glob::Uri(glob) => glob.matches(name),
        };
        self.everything || self.names.contains(name) || self.globs.iter().any(fits)
    }

    pub fn is_empty(&self) -> bool {
        !self.everything && self.names.is_empty() && self.globs.is_empty()
    }
}
