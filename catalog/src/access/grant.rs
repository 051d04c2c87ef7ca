use std::{collections::HashSet, sync::Arc};

use wildmatch::WildMatch;

use crate::problem::Field;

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
    pub fn compile(tools: &[String], resources: &[String], prompts: &[String], at: &Field<'_>) -> Arc<Self> {
        at.items("tools", tools).for_each(|(at, pattern)| check_tool_pattern(pattern, &at));
        let patterns = |list: &[String]| list.iter().map(String::as_str).collect();
        Arc::new(Self { tools: patterns(tools), resources: patterns(resources), prompts: patterns(prompts) })
    }

    pub fn of_tools<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Arc<Self> {
        Arc::new(Self { tools: patterns.into_iter().collect(), ..Self::default() })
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

pub(crate) fn check_tool_pattern(pattern: &str, at: &Field<'_>) {
    let is_glob = !pattern.contains(['[', '{', ',']);
    at.require(is_glob, "only * and ? are wildcards; list each name or pattern on its own");
}

/// Plain names are kept apart from globs, so that a long list of them costs one lookup.
#[derive(Debug, Default, PartialEq)]
pub struct Patterns {
    pub everything: bool,
    names: HashSet<String>,
    globs: Vec<WildMatch>,
}

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.everything || self.names.contains(name) || self.globs.iter().any(|glob| glob.matches(name))
    }

    fn is_empty(&self) -> bool {
        !self.everything && self.names.is_empty() && self.globs.is_empty()
    }
}

impl<'a> FromIterator<&'a str> for Patterns {
    fn from_iter<I: IntoIterator<Item = &'a str>>(list: I) -> Self {
        let mut patterns = Self::default();
        for pattern in list {
            match pattern {
                "*" | "**" => patterns.everything = true,
                glob if glob.contains(['*', '?']) => patterns.globs.push(WildMatch::new(glob)),
                name => patterns.names.extend([name.to_owned()]),
            }
        }
        patterns
    }
}
