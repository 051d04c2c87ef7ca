//! Finds the rules that name a field, since they stop working when the upstream drops or renames it.

use outrigger_formats::case;
use outrigger_jq::{Predicate, Step};

use super::{Rule, Rules};

impl Rules {
    /// The paths in the spec at which a rule for `tool` names `argument`.
    pub fn naming_argument(&self, tool: &str, argument: &str) -> Vec<String> {
        self.naming(tool, |rule| {
            let is_named = |test: &Predicate| test.reads().literals.contains(argument);
            let in_keep = rule.keep.as_ref().is_some_and(|keep| is_named(&keep.test));
            [("require", rule.require.as_ref().is_some_and(is_named)), ("keep", in_keep)]
        })
    }

    /// The paths in the spec at which a rule for `tool` names `field` of an answer.
    pub fn naming_field(&self, tool: &str, field: &str) -> Vec<String> {
        self.naming(tool, |rule| {
            let mut in_keep = rule.keep.iter().flat_map(|keep| &keep.test.reads().literals);
            let mut in_only = rule.only.iter().flat_map(|path| path.split('.'));
            [
                ("keep", in_keep.any(|name| case::eq(name, field))),
                ("only", in_only.any(|name| case::eq(name, field))),
                ("at", rule.at.contains(&Step::Field(field.into()))),
                ("mask", rule.mask.names_key(field)),
            ]
        })
    }

    fn naming<const N: usize>(&self, tool: &str, parts: impl Fn(&Rule) -> [(&str, bool); N]) -> Vec<String> {
        let covering = self.all.iter().enumerate().filter(|(_, rule)| rule.covers_tool(tool));
        let paths = covering.flat_map(|(place, rule)| {
            let naming = parts(rule).into_iter().filter(|(_, is_named)| *is_named);
            naming.map(move |(part, _)| format!("spec.access.rules[{place}].{part}"))
        });
        paths.collect()
    }
}
