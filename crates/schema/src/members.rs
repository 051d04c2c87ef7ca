//! Finds the subschemas that apply to each member of an object or array.

use serde_json::Value;

use super::{
    budget::Metered,
    keyword::{Id, Keyword},
    run::Run,
    validate::all,
};

/// A member's position, and its name if it is a property.
#[derive(Clone, Copy)]
pub struct Member<'v> {
    pub index: usize,
    pub name: Option<&'v str>,
}

/// A callback for a member and its subschema. It returns whether to continue.
type Visit<'f, 'a, 'v> = dyn FnMut(&mut Run<'a>, Id, Member<'v>, &'v Value) -> Metered<bool> + 'f;

pub fn members(value: &Value) -> impl Iterator<Item = (Member<'_>, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(name, value)| (Some(name.as_str()), value));
    let items = value.as_array().into_iter().flatten().map(|item| (None, item));
    fields.chain(items).enumerate().map(|(index, (name, value))| (Member { index, name }, value))
}

impl<'a> Run<'a> {
    /// Visits the members that one keyword of the node `id` covers. Returns false if `visit` stopped early.
    pub fn each_member<'v>(
        &mut self,
        id: Id,
        keyword: &Keyword,
        value: &'v Value,
        visit: &mut Visit<'_, 'a, 'v>,
    ) -> Metered<bool> {
        match (keyword, value) {
            (Keyword::Properties(properties), Value::Object(fields)) => {
                all(fields.iter().enumerate(), |(index, (name, field))| {
                    let member = Member { index, name: Some(name) };
                    all(properties.of(name, self.budget)?, |schema| visit(self, schema, member, field))
                })
            }
            (Keyword::Items { prefix, rest }, Value::Array(items)) => {
                let schemas = prefix.iter().chain(rest.iter().cycle());
                all(items.iter().zip(schemas).enumerate(), |(index, (item, schema))| {
                    visit(self, *schema, Member { index, name: None }, item)
                })
            }
            (Keyword::Unevaluated(types, schema), _) if types.admits(value) => {
                self.each_unevaluated(id, *schema, value, visit)
            }
            _ => Ok(true),
        }
    }

    fn each_unevaluated<'v>(
        &mut self,
        id: Id,
        schema: Id,
        value: &'v Value,
        visit: &mut Visit<'_, 'a, 'v>,
    ) -> Metered<bool> {
        let mut evaluated = vec![false; members(value).count()];
        self.budget.spend(4 + evaluated.len())?;
        let nodes = self.nodes;
        for keyword in nodes[id].iter().filter(|keyword| !matches!(keyword, Keyword::Unevaluated(..))) {
            self.mark(keyword, value, &mut evaluated)?;
        }
        let others = members(value).filter(|(member, _)| !evaluated[member.index]);
        all(others, |(member, value)| visit(self, schema, member, value))
    }

    /// Marks as evaluated the members that `keyword` covers, directly or through its subschemas.
    fn mark(&mut self, keyword: &Keyword, value: &Value, evaluated: &mut [bool]) -> Metered {
        self.budget.spend(1)?;
        match keyword {
            Keyword::Properties(_) | Keyword::Items { .. } => {
                self.each_member(0, keyword, value, &mut |run, _, member, _| {
                    evaluated[member.index] = true;
                    run.budget.spend(1).map(|()| true)
                })?;
            }
            Keyword::Contains { schema, .. } => {
                for (index, item) in value.as_array().into_iter().flatten().enumerate() {
                    evaluated[index] |= self.is_valid(*schema, item)?;
                }
            }
            Keyword::Unevaluated(types, _) if types.admits(value) => {
                self.budget.spend(evaluated.len() / 64)?;
                evaluated.fill(true)
            }
            Keyword::Ref(target) => {
                self.follow(*target, value, |run| run.mark_all(*target, value, evaluated))?;
            }
            Keyword::AllOf(branches) => {
                branches.iter().try_for_each(|it| self.mark_all(*it, value, evaluated))?
            }
            Keyword::Choice { branches, .. } => {
                branches.iter().try_for_each(|it| self.mark_if_valid(*it, value, evaluated))?
            }
            Keyword::If { condition, .. } => self.mark_if_valid(*condition, value, evaluated)?,
            _ => {}
        }
        self.consequence(keyword, value)?.map_or(Ok(()), |schema| self.mark_all(schema, value, evaluated))
    }

    fn mark_if_valid(&mut self, id: Id, value: &Value, evaluated: &mut [bool]) -> Metered {
        if self.is_valid(id, value)? { self.mark_all(id, value, evaluated) } else { Ok(()) }
    }

    fn mark_all(&mut self, id: Id, value: &Value, evaluated: &mut [bool]) -> Metered {
        let nodes = self.nodes;
        self.descend(|run| nodes[id].iter().try_for_each(|keyword| run.mark(keyword, value, evaluated)))
    }
}
