//! Type coercion: fixes an invalid value whose meaning is unambiguous, such as `"42"` for an integer.
//!
//! Only invalid parts change. The result may still be invalid, and errors then name only what remains.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    MAX_FAULTS,
    budget::{Budget, Metered},
    choice::Fit,
    keyword::{Id, Keyword, ROOT},
    members::members,
    run::{Run, Verdict},
    scalar,
};

/// The new values of the changed members, by index. `None` removes the member.
type Edits = BTreeMap<usize, Option<Value>>;

impl Run<'_> {
    /// The converted value, if anything changed.
    pub fn convert(&mut self, id: Id, value: &Value) -> Metered<Option<Value>> {
        let (nodes, steps_before) = (self.nodes, self.budget.left());
        if self.is_valid(id, value)? || self.recall(id, value) == Some(Verdict::Inconvertible) {
            return Ok(None);
        }
        let converted =
            self.descend(|run| run.in_turn(&nodes[id], value, |run, it, value| run.apply(id, it, value)))?;
        if converted.is_none() {
            self.remember(id, value, Verdict::Inconvertible, steps_before);
        }
        Ok(converted)
    }

    /// Applies `convert` for each of `steps`, feeding each result into the next.
    fn in_turn<T>(
        &mut self,
        steps: &[T],
        value: &Value,
        convert: impl Fn(&mut Self, &T, &Value) -> Metered<Option<Value>>,
    ) -> Metered<Option<Value>> {
        let mut latest = None;
        for step in steps {
            let next = match &latest {
                Some(latest) => self.with_separate_cache(|run| convert(run, step, latest))?,
                None => convert(self, step, value)?,
            };
            latest = next.or(latest);
        }
        Ok(latest)
    }

    fn apply(&mut self, id: Id, keyword: &Keyword, value: &Value) -> Metered<Option<Value>> {
        self.budget.spend(1)?;
        match keyword {
            Keyword::Type(_) | Keyword::Enum(_) | Keyword::Choice { .. }
                if self.holds(id, keyword, value)? =>
            {
                Ok(None)
            }
            Keyword::Type(types) => scalar::retyped(*types, value, self.budget),
            Keyword::Enum(values) => scalar::listed(values, value, self.budget),
            Keyword::Choice { branches, .. } => self.choose(branches, value),
            Keyword::Ref(target) => {
                self.follow(*target, value, |run| run.convert(*target, value)).map(Option::flatten)
            }
            Keyword::AllOf(parts) => self.in_turn(parts, value, |run, part, value| run.convert(*part, value)),
            Keyword::If { .. } | Keyword::Dependent(..) => match self.consequence(keyword, value)? {
                Some(schema) => self.convert(schema, value),
                None => Ok(None),
            },
            _ => self.convert_members(id, keyword, value),
        }
    }

    fn choose(&mut self, branches: &[Id], value: &Value) -> Metered<Option<Value>> {
        let mut nearest = None;
        for (place, (branch, fit)) in self.rank(branches, value)?.into_iter().enumerate() {
            // A value that matches several branches of a `oneOf` is ambiguous.
            if matches!(fit, Fit::RuledOut(..)) || self.is_valid(branch, value)? {
                break;
            }
            let Some(converted) = self.convert(branch, value)? else { continue };
            if self.with_separate_cache(|run| run.is_valid(branch, &converted))? {
                return Ok(Some(converted));
            }
            nearest = nearest.or((place == 0).then_some(converted));
        }
        Ok(nearest)
    }

    fn convert_members(&mut self, id: Id, keyword: &Keyword, value: &Value) -> Metered<Option<Value>> {
        let (mut edits, mut faults) = (Edits::new(), 0);
        self.each_member(id, keyword, value, &mut |run, schema, member, value| {
            if run.is_valid(schema, value)? {
                return Ok(true);
            }
            if scalar::is_blank(value)
                && member.name.map_or(Ok(false), |it| run.is_optional(id, keyword, it))?
            {
                edits.insert(member.index, None);
            } else if let Some(converted) = run.convert(schema, value)? {
                run.budget.spend(8)?;
                edits.insert(member.index, Some(converted));
            } else {
                faults += 1;
            }
            Ok(faults < MAX_FAULTS)
        })?;
        edited(value, edits, self.budget)
    }

    fn is_optional(&mut self, id: Id, keyword: &Keyword, name: &str) -> Metered<bool> {
        self.budget.spend(self.nodes[id].len())?;
        for keyword in &self.nodes[id] {
            if let Keyword::Required { names, given: None } = keyword {
                self.budget.spend(names.len())?;
                if names.iter().any(|required| required == name) {
                    return Ok(false);
                }
            }
        }
        Ok(matches!(keyword, Keyword::Properties(properties) if properties.named.contains_key(name)))
    }

    /// `object` without the top-level properties that the schema forbids, or `None` if it has none of those.
    pub fn without_unknown(&mut self, object: &Value) -> Metered<Option<Value>> {
        let (nodes, mut edits) = (self.nodes, Edits::new());
        for id in super::nodes_for_same_value(nodes, ROOT, false) {
            for keyword in &nodes[id] {
                self.each_member(id, keyword, object, &mut |run, schema, member, _| {
                    if matches!(*nodes[schema], [Keyword::Never]) {
                        edits.insert(member.index, None);
                    }
                    run.budget.spend(4).map(|()| true)
                })?;
            }
        }
        edited(object, edits, self.budget)
    }
}

fn edited(value: &Value, mut edits: Edits, budget: &mut Budget) -> Metered<Option<Value>> {
    if edits.is_empty() {
        return Ok(None);
    }
    let mut kept = Vec::new();
    for (member, value) in members(value) {
        let name = member.name.unwrap_or_default();
        budget.spend(STEPS_PER_COPIED_VALUE + name.len() / BYTES_PER_STEP)?;
        let value = match edits.remove(&member.index) {
            Some(edit) => edit,
            None => budget.spend(copy_cost(value)).map(|()| Some(value.clone()))?,
        };
        kept.extend(value.map(|value| (name, value)));
    }
    let kept = kept.into_iter();
    Ok(Some(if value.is_object() { kept.collect() } else { kept.map(|(_, item)| item).collect() }))
}

/// Copies are charged by their memory use, so that the whole budget allows about 20 MiB.
const STEPS_PER_COPIED_VALUE: usize = 20;
const BYTES_PER_STEP: usize = 5;

fn copy_cost(value: &Value) -> usize {
    let text = value.as_str().or(value.as_number().map(|number| number.as_str())).unwrap_or_default();
    let members = members(value).map(|(member, value)| {
        STEPS_PER_COPIED_VALUE + member.name.map_or(0, str::len) / BYTES_PER_STEP + copy_cost(value)
    });
    text.len() / BYTES_PER_STEP + members.sum::<usize>()
}
