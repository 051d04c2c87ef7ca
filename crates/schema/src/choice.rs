//! Guesses which `anyOf` or `oneOf` branch an invalid value was meant for, from its top level alone.

use serde_json::Value;

use super::{
    budget::Metered,
    keyword::{Id, Keyword, lookup},
    run::Run,
    scalar,
};

/// How well a value suits a branch.
#[derive(Clone, Copy)]
pub enum Fit<'a> {
    /// A higher score is a better fit.
    Score(isize),
    /// The node that rejects the value. If a name is given, the node rejects that discriminator property.
    RuledOut(Id, Option<&'a str>),
}

impl<'a> Run<'a> {
    /// Each branch with its fit, the best first.
    pub fn rank(&mut self, branches: &[Id], value: &Value) -> Metered<Vec<(Id, Fit<'a>)>> {
        self.budget.spend(4 * branches.len())?;
        let fits = branches.iter().map(|branch| Ok((*branch, self.fit(*branch, value)?)));
        let mut fits = fits.collect::<Result<Vec<_>, _>>()?;
        fits.sort_by_key(|(_, fit)| match fit {
            Fit::Score(score) => (0, -score),
            Fit::RuledOut(_, tag) => (1 + u8::from(tag.is_none()), 0),
        });
        Ok(fits)
    }

    fn fit(&mut self, id: Id, value: &Value) -> Metered<Fit<'a>> {
        let nodes = self.nodes;
        self.descend(|run| sum(nodes[id].iter().map(|keyword| run.fit_keyword(id, keyword, value))))
    }

    fn fit_keyword(&mut self, id: Id, keyword: &'a Keyword, value: &Value) -> Metered<Fit<'a>> {
        self.budget.spend(1)?;
        let ruled_out = Fit::RuledOut(id, None);
        Ok(match (keyword, value) {
            (Keyword::Never, _) => ruled_out,
            (Keyword::Type(_) | Keyword::Enum(_), _) if self.holds(id, keyword, value)? => Fit::Score(1),
            (Keyword::Type(types), _) if !scalar::may_become(*types, value) => ruled_out,
            (Keyword::Enum(values), _) if scalar::listed(values, value, self.budget)?.is_none() => ruled_out,
            (Keyword::Tag(name, schema), Value::Object(fields)) => {
                self.budget.spend(lookup(name))?;
                // A null or empty discriminator may mean that it was omitted.
                let tag = fields.get(&**name).filter(|tag| !scalar::is_blank(tag));
                match tag.map(|tag| self.fit(*schema, tag)) {
                    Some(Ok(Fit::RuledOut(..))) => Fit::RuledOut(*schema, Some(name)),
                    Some(fit) => fit.map(|_| Fit::Score(100))?,
                    None => Fit::Score(0),
                }
            }
            (Keyword::Required { names, given: None }, Value::Object(fields)) => {
                self.budget.spend(names.iter().map(|name| lookup(name)).sum())?;
                Fit::Score(-2 * names.iter().filter(|name| !fields.contains_key(*name)).count() as isize)
            }
            (Keyword::Properties(properties), Value::Object(fields)) => {
                self.budget.spend(fields.keys().map(|name| lookup(name)).sum())?;
                let known = fields.keys().filter(|name| properties.named.contains_key(*name));
                Fit::Score(3 * known.count() as isize)
            }
            (Keyword::Ref(target), _) => {
                self.follow(*target, value, |run| run.fit(*target, value))?.unwrap_or(Fit::Score(0))
            }
            (Keyword::AllOf(parts), _) => sum(parts.iter().map(|part| self.fit(*part, value)))?,
            (Keyword::Choice { branches, .. }, _) => {
                self.rank(branches, value)?.first().map_or(ruled_out, |it| it.1)
            }
            _ => Fit::Score(0),
        })
    }
}

fn sum<'a>(fits: impl Iterator<Item = Metered<Fit<'a>>>) -> Metered<Fit<'a>> {
    let mut total = 0;
    for fit in fits {
        match fit? {
            Fit::Score(score) => total += score,
            ruled_out => return Ok(ruled_out),
        }
    }
    Ok(Fit::Score(total))
}
