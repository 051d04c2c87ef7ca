//! Compiles `access.rules`, and selects the rules that cover a request.

use std::sync::Arc;

use outrigger_crds as crds;
use outrigger_jq::{Expression, InScope, Predicate, Step};
use outrigger_spec::Field;
use wildmatch::WildMatch;

use super::{
    Caller, FieldNames, Kind, Screen, Subject, approval::Approval, check_tool_pattern, keep::Keep,
    record_path::MAX_DEPTH, uri::Pattern,
};

const MAX_RULES: usize = 200;

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    pub(super) tools: Vec<WildMatch>,
    pub(super) resources: Vec<Pattern>,
    pub(super) require: Option<Predicate>,
    pub(super) message: Option<String>,
    pub(super) keep: Option<Keep>,
    pub(super) only: Vec<String>,
    pub(super) at: Vec<Step>,
    pub(super) has_at: bool,
    pub(super) mask: FieldNames,
    pub(super) approval: Option<Approval>,
    pub(super) except_roles: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub(super) all: Arc<[Rule]>,
    /// The fields that any rule masks. `exceptRoles` is ignored, since it does not apply to the audit log.
    pub(super) masked: Arc<FieldNames>,
}

/// The rules that cover one request.
pub struct ApplicableRules<'a> {
    pub(super) caller: &'a Caller,
    pub(super) rules: Vec<&'a Rule>,
}

impl Rules {
    /// `at` is the spec's `access` field.
    pub(super) fn compile(specs: &[crds::Rule], at: &Field<'_>) -> Self {
        at.field("rules")
            .require(specs.len() <= MAX_RULES, format_args!("must have at most {MAX_RULES} items"));
        let rules = at.items("rules", specs).take(MAX_RULES).enumerate();
        let all: Arc<[Rule]> = rules.map(|(place, (at, spec))| Rule::compile(spec, place, &at)).collect();
        Self { masked: Arc::new(all.iter().flat_map(|rule| rule.mask.iter()).collect()), all }
    }

    pub fn has_approval(&self) -> bool {
        self.all.iter().any(|rule| rule.approval.is_some())
    }

    /// The name of the first rule with `approval` that covers `tool`.
    pub fn approval_rule(&self, tool: &str) -> Option<&str> {
        self.all.iter().find(|rule| rule.approval.is_some() && rule.covers_tool(tool)).map(|rule| &*rule.name)
    }
}

impl Rule {
    fn compile(spec: &crds::Rule, place: usize, at: &Field<'_>) -> Self {
        let predicate = |field, source: &Option<String>| {
            let expression = at.field(field).check(Expression::named(field, source.as_deref()?))?;
            expression.check(InScope::default(), at);
            Some(Predicate::new(expression))
        };
        let has_records = spec.keep.is_some() || !spec.only.is_empty();
        let has_effect =
            spec.require.is_some() || has_records || !spec.mask.is_empty() || spec.approval.is_some();
        at.require(has_effect, "set require, keep, mask, only or approval");
        at.field("approval").require(
            spec.approval.is_none() || (!spec.tools.is_empty() && spec.resources.is_empty()),
            "needs tools, and no resources, since only a tool's call can wait",
        );
        at.field("message").require(spec.message.is_none() || spec.require.is_some(), "needs require");
        at.field("at").require(spec.at.is_none() || has_records, "needs keep or only");
        at.items("tools", &spec.tools).for_each(|(at, pattern)| check_tool_pattern(pattern, &at));
        for (at, field) in at.items("mask", &spec.mask) {
            let is_name = !field.is_empty() && !field.starts_with('.') && !field.contains(['*', '?']);
            at.require(is_name, "must be a field's name, and not a path or a pattern");
        }
        for (at, field) in at.items("only", &spec.only) {
            let is_name = field.split('.').all(|name| !name.is_empty()) && !field.contains(['*', '[']);
            at.require(is_name, "must be a field's name, such as id or address.city, and not a pattern");
        }
        let path = match &spec.at {
            Some(source) => Expression::compile(source).ok().and_then(|it| it.path().map(Vec::from)),
            None => Some(Vec::new()),
        };
        let path = path.filter(|path| path.len() <= MAX_DEPTH);
        let path = at.field("at").check(path.ok_or("must be a path such as .results or .groups[].members"));
        Self {
            name: spec.name.clone().unwrap_or_else(|| format!("rules[{place}]")),
            tools: spec.tools.iter().map(|pattern| WildMatch::new(pattern)).collect(),
            resources: spec.resources.iter().map(|pattern| Pattern::new(pattern)).collect(),
            require: predicate("require", &spec.require),
            message: spec.message.clone(),
            keep: predicate("keep", &spec.keep).map(Keep::new),
            only: spec.only.clone(),
            at: path.unwrap_or_default(),
            has_at: spec.at.is_some(),
            mask: spec.mask.iter().collect(),
            approval: spec.approval.as_ref().map(|it| Approval::compile(it, at)),
            except_roles: spec.except_roles.clone(),
        }
    }

    pub(super) fn covers_everything(&self) -> bool {
        self.tools.is_empty() && self.resources.is_empty()
    }

    pub(super) fn covers_tool(&self, name: &str) -> bool {
        self.covers_everything() || self.tools.iter().any(|glob| glob.matches(name))
    }

    pub(super) fn screens(&self) -> bool {
        self.keep.is_some() || !self.only.is_empty() || !self.mask.is_empty()
    }
}

impl Caller {
    pub fn rules_for(&self, subject: &Subject<'_>) -> ApplicableRules<'_> {
        let readings = subject.uri.as_ref().filter(|_| self.has_rules()).and_then(|uri| uri.readings());
        let covers = |rule: &&Rule| match (subject.kind, &subject.names) {
            _ if rule.covers_everything() => true,
            (Kind::Prompt, _) => false,
            (Kind::Tool, None) => !rule.tools.is_empty(),
            (Kind::Tool, Some(names)) => names.iter().any(|name| rule.covers_tool(name)),
            (Kind::Resource, names) => rule.resources.iter().any(|pattern| {
                readings.as_ref().is_none_or(|readings| pattern.matches(readings))
                    || names.as_ref().is_none_or(|all| all.iter().any(|name| pattern.written.matches(name)))
            }),
        };
        ApplicableRules { caller: self, rules: self.rules().filter(covers).collect() }
    }

    pub fn has_rules_for_tool(&self, name: &str) -> bool {
        self.rules().any(|rule| rule.covers_tool(name))
    }

    /// Whether responses to this caller can contain the `[masked]` placeholder.
    pub fn has_masks(&self) -> bool {
        self.rules().any(|rule| !rule.mask.is_empty() || !rule.only.is_empty())
    }

    /// The fields that any rule masks for this caller.
    pub fn own_masks(&self) -> FieldNames {
        self.rules().flat_map(|rule| rule.mask.iter()).collect()
    }

    pub fn count_rules(&self) -> usize {
        self.rules().count()
    }

    /// All of the caller's rules, for messages that do not belong to one particular call.
    pub fn all_rules(&self) -> ApplicableRules<'_> {
        ApplicableRules { caller: self, rules: self.rules().collect() }
    }
}

impl<'a> ApplicableRules<'a> {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The filter that the response must pass through, or `None` if no rule filters responses.
    pub fn screen(&self) -> Option<Screen<'a>> {
        Screen::of(self.caller, &self.rules)
    }
}
