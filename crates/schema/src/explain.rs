//! Builds the error messages for an invalid value. It visits only the failing parts, and stops after a few.

use std::cmp::Ordering;

use outrigger_formats::excerpt;
use serde_json::Value;

use super::{
    Fault, MAX_FAULTS,
    budget::Metered,
    choice::Fit,
    keyword::{Id, Keyword, Measure, Node, lookup},
    members::{Member, members},
    run::Run,
};

const MAX_NAME_CHARS: usize = 80;
const MAX_TEXT_CHARS: usize = 400;
const MAX_ALTERNATIVES: usize = 12;

#[derive(Default)]
pub struct Report {
    pub faults: Vec<Fault>,
    /// The JSON pointer of the value that is being explained.
    place: String,
}

impl Report {
    fn add(&mut self, text: impl AsRef<str>) {
        let fault = Fault { place: self.place.clone(), text: excerpt(text.as_ref(), MAX_TEXT_CHARS).into() };
        if !self.is_full() && !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    fn is_full(&self) -> bool {
        self.faults.len() >= MAX_FAULTS
    }

    fn within<T>(&mut self, member: Member<'_>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.place.len();
        self.place.push('/');
        self.place += &match member.name {
            Some(name) => excerpt(name, MAX_NAME_CHARS).replace('~', "~0").replace('/', "~1"),
            None => member.index.to_string(),
        };
        let result = work(self);
        self.place.truncate(outer);
        result
    }
}

impl Run<'_> {
    /// Explains a value that is known to be invalid.
    pub fn explain(&mut self, id: Id, value: &Value, report: &mut Report) -> Metered {
        let nodes = self.nodes;
        self.descend(|run| {
            for keyword in &nodes[id] {
                let faults_before = report.faults.len();
                run.explain_keyword(id, keyword, value, report)?;
                // After such an error, other keywords would add nothing or scan an overlong string.
                let is_basic = matches!(
                    keyword,
                    Keyword::Type(_) | Keyword::Enum(_) | Keyword::Size { of: Measure::Characters, .. }
                );
                if report.is_full() || (is_basic && report.faults.len() > faults_before) {
                    break;
                }
            }
            Ok(())
        })
    }

    fn explain_if_invalid(&mut self, id: Id, value: &Value, report: &mut Report) -> Metered {
        if report.is_full() || self.is_valid(id, value)? { Ok(()) } else { self.explain(id, value, report) }
    }

    fn explain_keyword(&mut self, id: Id, keyword: &Keyword, value: &Value, report: &mut Report) -> Metered {
        match keyword {
            Keyword::Tag(..) => self.budget.spend(1),
            Keyword::Properties(_) | Keyword::Items { .. } | Keyword::Unevaluated(..) => {
                self.explain_members(id, keyword, value, report)
            }
            Keyword::Ref(target) => {
                self.follow(*target, value, |run| run.explain_if_invalid(*target, value, report)).map(drop)
            }
            Keyword::AllOf(parts) => {
                parts.iter().try_for_each(|part| self.explain_if_invalid(*part, value, report))
            }
            Keyword::If { .. } | Keyword::Dependent(..) => match self.consequence(keyword, value)? {
                Some(schema) => self.explain_if_invalid(schema, value, report),
                None => Ok(()),
            },
            _ if self.holds(id, keyword, value)? => Ok(()),
            Keyword::Choice { branches, .. } => self.explain_choice(branches, value, report),
            _ => self.describe(id, keyword, value, report),
        }
    }

    fn explain_members(&mut self, id: Id, keyword: &Keyword, value: &Value, report: &mut Report) -> Metered {
        let explained = self.each_member(id, keyword, value, &mut |run, schema, member, value| {
            if !run.is_valid(schema, value)? {
                report.within(member, |report| match (&*run.nodes[schema], keyword) {
                    ([Keyword::Never], Keyword::Properties(it)) if !it.named.is_empty() => {
                        let known = quoted(it.named.keys().map(String::as_str), 30);
                        report.add(format!("is not a property of this object, which takes {known}"));
                        run.budget.spend(500)
                    }
                    _ => run.explain(schema, value, report),
                })?;
            }
            Ok(!report.is_full())
        });
        explained.map(drop)
    }

    fn explain_choice(&mut self, branches: &[Id], value: &Value, report: &mut Report) -> Metered {
        if self.count(branches.iter().map(|branch| (*branch, value)), 1)? > 0 {
            report.add("the value fits more than one of the alternatives in oneOf");
            return Ok(());
        }
        match self.rank(branches, value)?[..] {
            [(best, Fit::Score(score)), (_, Fit::Score(next)), ..]
                if score == next && members(value).next().is_none() =>
            {
                let count = branches.len();
                report.add(format!("the value fits none of {count} alternatives; one of them says:"));
                self.explain(best, value, report)
            }
            [(best, Fit::Score(_)), ..] => self.explain(best, value, report),
            ref ruled_out => self.explain_ruled_out(ruled_out, value, report),
        }
    }

    fn explain_ruled_out(&mut self, fits: &[(Id, Fit<'_>)], value: &Value, report: &mut Report) -> Metered {
        let mut reasons = Vec::new();
        for (_, fit) in fits.iter().take(MAX_ALTERNATIVES) {
            let Fit::RuledOut(id, tag) = *fit else { continue };
            let mut own = Report::default();
            self.explain(id, tag.map_or(value, |tag| &value[tag]), &mut own)?;
            let subject = tag.map_or("it".into(), |tag| quoted([tag], 1));
            let reason = own.faults.first().map(|fault| fault.text.replacen("the value", &subject, 1));
            reasons.extend(reason.filter(|reason| !reasons.contains(reason)));
        }
        report.add(format!("the value fits none of the alternatives: {}", reasons.join("; ")));
        Ok(())
    }

    fn describe(&mut self, id: Id, keyword: &Keyword, value: &Value, report: &mut Report) -> Metered {
        self.budget.spend(200)?;
        let names = || value.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str);
        match keyword {
            Keyword::Required { names: required, .. } => {
                self.budget.spend(required.iter().map(String::as_str).chain(names()).map(lookup).sum())?;
                let missing = required.iter().map(String::as_str).filter(|name| value.get(name).is_none());
                let is_plural = missing.clone().count() > 1;
                let verb = if is_plural { "are required properties" } else { "is a required property" };
                // An unknown property is often a misspelling of the required one.
                let stray = match declared(&self.nodes[id]) {
                    Some(is_declared) => quoted(names().filter(|name| !is_declared(name)), 5),
                    None => String::new(),
                };
                let hint =
                    if stray.is_empty() { stray } else { format!(", and the schema does not know {stray}") };
                report.add(format!("{} {verb}{hint}", quoted(missing, 10)));
            }
            Keyword::PropertyNames(schema) => {
                for name in names() {
                    if !report.is_full() && !self.is_valid_name(*schema, name)? {
                        report.add(format!("{} is not an allowed property name", quoted([name], 1)));
                    }
                }
            }
            _ => report.add(format!("the value {}", complaint(keyword))),
        }
        Ok(())
    }
}

/// A test for whether the node's `properties` declares a name, or `None` if it declares none.
fn declared(node: &Node) -> Option<impl Fn(&str) -> bool> {
    node.iter().find_map(|keyword| match keyword {
        Keyword::Properties(it) if !it.named.is_empty() => Some(|name: &str| it.named.contains_key(name)),
        _ => None,
    })
}

fn quoted<'n>(names: impl IntoIterator<Item = &'n str>, most: usize) -> String {
    let names = names.into_iter().take(most).map(|name| format!("{:?}", excerpt(name, MAX_NAME_CHARS)));
    names.collect::<Vec<_>>().join(", ")
}

fn complaint(keyword: &Keyword) -> String {
    match keyword {
        Keyword::Type(types) => format!("is not of type {}", quoted(types.names(), 7).replace(", ", " or ")),
        Keyword::Enum(values) => format!("is not one of {}", values.shown),
        Keyword::Bound { limit, refuses, is_exclusive } => {
            let (side, bound) = if refuses.is_lt() { ("less", "minimum") } else { ("greater", "maximum") };
            let or_equal = if *is_exclusive { "or equal to " } else { "" };
            format!("is {side} than {or_equal}the {bound} of {limit}")
        }
        Keyword::MultipleOf(divisor) => format!("is not a multiple of {divisor}"),
        Keyword::Size { of, limit, refuses } => match (of, refuses) {
            (Measure::Characters, Ordering::Less) => format!("is shorter than {limit} characters"),
            (Measure::Characters, _) => format!("is longer than {limit} characters"),
            (Measure::Items, Ordering::Less) => format!("has fewer than {limit} items"),
            (Measure::Items, _) => format!("has more than {limit} items"),
            (Measure::Properties, Ordering::Less) => format!("has fewer than {limit} properties"),
            (Measure::Properties, _) => format!("has more than {limit} properties"),
        },
        Keyword::Format(name, _) => format!("is not a {name:?}"),
        Keyword::Pattern(pattern) => {
            format!("does not match \"{}\"", excerpt(pattern.as_str(), MAX_TEXT_CHARS))
        }
        Keyword::UniqueItems => "has non-unique elements".into(),
        Keyword::Contains { .. } => "has too few or too many items that match `contains`".into(),
        Keyword::Not(_) => "matches the schema in `not`".into(),
        _ => "is not allowed".into(),
    }
}
