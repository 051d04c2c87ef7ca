//! Compiles `spec.mcp`: which tools of an MCP upstream are offered, and their overrides.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use outrigger_crds as crds;
use outrigger_rest::Once;
use outrigger_spec::Field;
use wildmatch::WildMatch;

use super::listing::Tools;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    include: Option<Vec<WildMatch>>,
    exclude: Vec<WildMatch>,
    overrides: BTreeMap<String, Override>,
    /// The tools that are excluded by name, or need confirmation.
    guarded: Vec<String>,
    /// The tools that are included by name, or have an override.
    named: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Override {
    confirm: bool,
    once: Option<Once>,
    timeout: Option<Duration>,
}

impl Filter {
    pub(crate) fn compile(spec: &crds::McpFilter, at: &Field<'_>) -> Self {
        let globs = |name, patterns: &[String]| {
            let globs = at.items(name, patterns).map(|(at, pattern)| {
                outrigger_policy::check_tool_pattern(pattern, &at);
                WildMatch::new(pattern)
            });
            globs.collect()
        };
        let overrides = spec.overrides.iter().map(|(name, spec)| {
            let at = at.field("overrides").field(name);
            at.require(!name.contains(['*', '?']), "must be one tool's name, not a pattern");
            let timeout = at.field("timeout").duration(spec.timeout.as_deref());
            let once = spec.once.as_ref().and_then(|once| Once::compile(once, &at));
            (name.clone(), Override { confirm: spec.confirm, once, timeout })
        });
        let is_name = |pattern: &&String| !pattern.contains(['*', '?']);
        let confirmed = spec.overrides.iter().filter(|(_, it)| it.confirm).map(|(name, _)| name);
        let included = spec.include.iter().flatten().filter(is_name);
        Self {
            guarded: spec.exclude.iter().filter(is_name).chain(confirmed).cloned().collect(),
            named: included.chain(spec.overrides.keys()).cloned().collect(),
            include: spec.include.as_deref().map(|patterns| globs("include", patterns)),
            exclude: globs("exclude", &spec.exclude),
            overrides: overrides.collect(),
        }
    }

    pub fn shows(&self, tool: &str) -> bool {
        let any = |globs: &[WildMatch]| globs.iter().any(|glob| glob.matches(tool));
        self.include.as_deref().is_none_or(any) && !any(&self.exclude)
    }

    /// A guarded tool that the upstream does not list. It may have been renamed, so until the manifest is
    /// corrected, only the tools that the filter [`names`](Self::names) explicitly are offered.
    pub fn lost_tool(&self, is_listed: impl Fn(&str) -> bool) -> Option<&str> {
        self.guarded.iter().map(String::as_str).find(|name| !is_listed(name))
    }

    pub fn names(&self, tool: &str) -> bool {
        self.named.contains(tool)
    }

    /// The settings that decide which tools are shown, for detecting a change to the tool list.
    pub fn patterns(&self) -> impl Iterator<Item = String> {
        let included = self.include.iter().flatten().map(|glob| format!("+{glob}"));
        let excluded = self.exclude.iter().map(|glob| format!("-{glob}"));
        // A gateway reads each tool's window from the list.
        let windows = self
            .overrides
            .iter()
            .filter_map(|(name, it)| Some(format!("{name} {:?}", it.once.as_ref()?.window)));
        included.chain(excluded).chain(self.guarded.iter().cloned()).chain(windows)
    }

    pub fn confirms(&self, tool: &str) -> bool {
        self.overrides.get(tool).is_some_and(|it| it.confirm)
    }

    pub fn once(&self, tool: &str) -> Option<&Once> {
        self.overrides.get(tool)?.once.as_ref()
    }

    pub fn timeout(&self, tool: &str) -> Option<Duration> {
        self.overrides.get(tool)?.timeout
    }

    /// Warnings for entries that match no tool, as after a typo or a rename.
    pub fn warnings(&self, tools: &Tools) -> Vec<String> {
        let lists = [("include", self.include.as_deref().unwrap_or_default()), ("exclude", &self.exclude)];
        let globs = lists.into_iter().flat_map(|(field, globs)| {
            let idle = globs.iter().enumerate().filter(|(_, glob)| !tools.keys().any(|it| glob.matches(it)));
            idle.map(move |(index, _)| format!("spec.mcp.{field}[{index}]: matches no tool of the upstream"))
        });
        let names = self.overrides.keys().filter(|name| !tools.contains_key(*name) || !self.shows(name));
        let names =
            names.map(|name| format!("spec.mcp.overrides.{}: no such tool is offered", name.escape_debug()));
        let lost = self.lost_tool(|name| tools.contains_key(name)).map(|name| {
            format!(
                "spec.mcp: the upstream may have renamed {name:?}, which is excluded or needs confirmation, so \
                 only the tools that include or overrides name in full are offered; correct or remove that entry"
            )
        });
        globs.chain(names).chain(lost).collect()
    }
}
