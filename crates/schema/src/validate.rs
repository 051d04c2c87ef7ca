//! Decides whether a value is valid. It stops at the first failure and builds no error message.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    budget::{Budget, Metered},
    decimal::Decimal,
    format,
    keyword::{Id, Keyword, Measure, identity, lookup},
    run::{Run, Verdict},
};

impl Run<'_> {
    pub fn is_valid(&mut self, id: Id, value: &Value) -> Metered<bool> {
        if let Some(verdict) = self.recall(id, value) {
            return self.budget.spend(1).map(|()| verdict == Verdict::Valid);
        }
        let (nodes, steps_before) = (self.nodes, self.budget.left());
        let is_valid = self.descend(|run| all(&nodes[id], |keyword| run.holds(id, keyword, value)))?;
        self.remember(id, value, if is_valid { Verdict::Valid } else { Verdict::Invalid }, steps_before);
        Ok(is_valid)
    }

    /// Whether `value` meets one keyword of the node `id`.
    pub fn holds(&mut self, id: Id, keyword: &Keyword, value: &Value) -> Metered<bool> {
        self.budget.spend(1)?;
        match keyword {
            Keyword::Ref(target) => {
                self.follow(*target, value, |run| run.is_valid(*target, value)).map(|it| it != Some(false))
            }
            Keyword::AllOf(branches) => all(branches, |branch| self.is_valid(*branch, value)),
            Keyword::Choice { branches, is_exclusive } => {
                let enough = 1 + usize::from(*is_exclusive);
                self.count(branches.iter().map(|branch| (*branch, value)), enough).map(|count| count == 1)
            }
            Keyword::Not(schema) => self.is_valid(*schema, value).map(|is_valid| !is_valid),
            Keyword::If { .. } | Keyword::Dependent(..) => match self.consequence(keyword, value)? {
                Some(schema) => self.is_valid(schema, value),
                None => Ok(true),
            },
            Keyword::Properties(_) | Keyword::Items { .. } | Keyword::Unevaluated(..) => {
                self.each_member(id, keyword, value, &mut |run, schema, _, member| {
                    run.is_valid(schema, member)
                })
            }
            Keyword::Tag(..) | Keyword::PropertyNames(_) | Keyword::Contains { .. } => {
                self.has(keyword, value)
            }
            _ => is_met(keyword, value, self.budget),
        }
    }

    fn has(&mut self, keyword: &Keyword, value: &Value) -> Metered<bool> {
        match (keyword, value) {
            (Keyword::Tag(name, schema), Value::Object(fields)) => {
                self.budget.spend(lookup(name))?;
                fields.get(&**name).map_or(Ok(true), |tag| self.is_valid(*schema, tag))
            }
            (Keyword::PropertyNames(schema), Value::Object(fields)) => {
                all(fields.keys(), |name| self.is_valid_name(*schema, name))
            }
            (Keyword::Contains { schema, min, max }, Value::Array(items)) => {
                let enough = max.checked_add(1).unwrap_or(*min);
                let count = self.count(items.iter().map(|item| (*schema, item)), enough)?;
                Ok((*min..=*max).contains(&count))
            }
            _ => Ok(true),
        }
    }

    pub fn is_valid_name(&mut self, schema: Id, name: &str) -> Metered<bool> {
        self.budget.spend(2 * lookup(name))?;
        self.with_separate_cache(|run| run.is_valid(schema, &name.into()))
    }

    /// Counts the `checks` that pass, and stops at `enough`.
    pub fn count<'v>(
        &mut self,
        checks: impl Iterator<Item = (Id, &'v Value)>,
        enough: usize,
    ) -> Metered<usize> {
        let mut count = 0;
        for (schema, value) in checks {
            if count == enough {
                break;
            }
            count += usize::from(self.is_valid(schema, value)?);
        }
        Ok(count)
    }

    /// The schema that a conditional keyword applies to this value.
    pub fn consequence(&mut self, keyword: &Keyword, value: &Value) -> Metered<Option<Id>> {
        Ok(match keyword {
            Keyword::If { condition, then, otherwise } => {
                if self.is_valid(*condition, value)? {
                    *then
                } else {
                    *otherwise
                }
            }
            Keyword::Dependent(name, schema) => {
                self.budget.spend(lookup(name))?;
                value.get(&**name).map(|_| *schema)
            }
            _ => None,
        })
    }
}

/// Like [`Iterator::all`], for a `test` that can run out of budget.
#[inline]
pub fn all<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Metered<bool>) -> Metered<bool> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Checks a keyword that has no subschema.
fn is_met(keyword: &Keyword, value: &Value, budget: &mut Budget) -> Metered<bool> {
    Ok(match (keyword, value) {
        (Keyword::Never, _) => false,
        (Keyword::Type(types), _) => {
            budget.spend(value.as_number().map_or(0, |number| number.as_str().len() / 4))?;
            types.admits(value)
        }
        (Keyword::Enum(values), _) => values.contains(value, budget)?,
        (Keyword::Bound { limit, refuses, is_exclusive }, Value::Number(number)) => {
            budget.spend(4 + (number.as_str().len() + limit.as_str().len()) / 2)?;
            let order = Decimal::of(number).compare(&Decimal::of(limit));
            order != *refuses && !(*is_exclusive && order.is_eq())
        }
        (Keyword::MultipleOf(divisor), Value::Number(number)) => {
            budget.spend(4 + number.as_str().len() + 4 * divisor.as_str().len())?;
            Decimal::of(number).is_multiple_of(&Decimal::of(divisor))
        }
        (Keyword::Size { of, limit, refuses }, _) => {
            let size = match (of, value) {
                (Measure::Characters, Value::String(text)) => {
                    budget.spend(text.len() / 64)?;
                    text.chars().count()
                }
                (Measure::Items, Value::Array(items)) => items.len(),
                (Measure::Properties, Value::Object(fields)) => fields.len(),
                _ => return Ok(true),
            };
            size.cmp(limit) != *refuses
        }
        (Keyword::Required { names, given }, Value::Object(fields)) => {
            let mut has = |name: &str| budget.spend(lookup(name)).map(|()| fields.contains_key(name));
            !given.as_deref().map_or(Ok(true), &mut has)? || all(names, |name| has(name))?
        }
        (Keyword::Format(name, check), Value::String(text)) => {
            budget.spend(format::cost(name, text))?;
            check.is_valid(value)
        }
        (Keyword::Pattern(pattern), Value::String(text)) => pattern.matches(text, budget)?,
        (Keyword::UniqueItems, Value::Array(items)) if items.len() > 1 => {
            let mut seen = HashSet::new();
            all(items, |item| Ok(seen.insert(identity(item, budget)?)))?
        }
        _ => true,
    })
}
