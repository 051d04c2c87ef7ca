//! The fallback after an invalid edit: the last valid spec, plus the edit's removals and restrictions.
//!
//! Nothing new is offered, since the intent of an invalid edit is unknown.

use std::collections::{BTreeMap, HashMap};

use outrigger_crds::{McpConnectionSpec, McpFilter, OpenApi, Wsdl};
use outrigger_spec::Problem;
use serde::Serialize;
use serde_json::json;

use super::Connection;

/// The fields that can change without changing what a tool or resource does.
const HARMLESS: [&str; 3] = ["title", "description", "confirm"];

impl Connection {
    /// This valid connection, narrowed by `edit`, which has these `problems`.
    pub fn narrowed_by(&self, edit: &Self, problems: &[Problem]) -> Self {
        let (mut narrowed, new, mistakes) = (self.clone(), &edit.spec, Mistakes(problems));
        let McpConnectionSpec { tools, resources, openapi, wsdl, mcp, lock_ref, limits, .. } =
            &mut narrowed.spec;

        let edited = by_name(&new.tools, |tool| &tool.name);
        tools.retain_mut(|tool| {
            let Some(&(index, new)) = edited.get(&tool.name) else { return false };
            let at = format!("spec.tools[{index}]");
            tool.confirm |= new.confirm || mistakes.within(&format!("{at}.confirm"));
            mistakes.explain_changes(tool, new, &at)
        });
        let edited = by_name(&new.resources, |resource| &resource.name);
        resources.retain(|resource| {
            edited.get(&resource.name).is_some_and(|&(index, new)| {
                mistakes.explain_changes(resource, new, &format!("spec.resources[{index}]"))
            })
        });

        *openapi = (openapi.take().zip(new.openapi.as_ref()))
            .map(|(old, new)| mistakes.import(old, new, "spec.openapi"));
        *wsdl = wsdl.take().zip(new.wsdl.as_ref()).map(|(old, new)| {
            let OpenApi { include, exclude, overrides, .. } =
                mistakes.import(old.common(), &new.common(), "spec.wsdl");
            Wsdl { include, exclude, overrides, ..old }
        });
        if let Some(new) = new.mcp.as_ref().filter(|_| self.spec.upstream.protocol == new.upstream.protocol) {
            let McpFilter { include, exclude, overrides } = mcp.get_or_insert_default();
            mistakes.filter((include, exclude), (&new.include, &new.exclude), "spec.mcp");
            mistakes.overrides(overrides, &new.overrides, |it| &mut it.confirm, "spec.mcp");
        }
        if new.lock_ref.is_some() && !mistakes.within("spec.lockRef") {
            lock_ref.clone_from(&new.lock_ref);
        }

        for (old, new, at) in [
            (&mut limits.connection, &new.limits.connection, "spec.limits.connection"),
            (&mut limits.per_caller, &new.limits.per_caller, "spec.limits.perCaller"),
        ] {
            if new.is_some() && !mistakes.within(at) {
                old.clone_from(new);
            }
        }
        narrowed
    }
}

fn by_name<T>(items: &[T], name: fn(&T) -> &String) -> HashMap<&String, (usize, &T)> {
    items.iter().enumerate().map(|(index, item)| (name(item), (index, item))).collect()
}

struct Mistakes<'a>(&'a [Problem]);

impl Mistakes<'_> {
    fn within(&self, field: &str) -> bool {
        self.0.iter().any(|problem| problem.is_within(field))
    }

    /// Whether every changed field is harmless or invalid, so that `old` can still be served.
    fn explain_changes<T: PartialEq + Serialize>(&self, old: &T, new: &T, at: &str) -> bool {
        old == new || {
            let (old, new) = (json!(old), json!(new));
            let mut fields = [&old, &new].into_iter().flat_map(|it| it.as_object()).flat_map(|it| it.keys());
            fields.all(|field| {
                old[field] == new[field]
                    || HARMLESS.contains(&&**field)
                    || self.within(&format!("{at}.{field}"))
            })
        }
    }

    fn import(&self, mut old: OpenApi, new: &OpenApi, at: &str) -> OpenApi {
        self.filter((&mut old.include, &mut old.exclude), (&new.include, &new.exclude), at);
        self.overrides(&mut old.overrides, &new.overrides, |it| &mut it.confirm, at);
        old
    }

    /// Includes what both lists include, and excludes what either does.
    fn filter<T: Clone + PartialEq>(
        &self,
        (include, exclude): (&mut Option<Vec<T>>, &mut Vec<T>),
        new: (&Option<Vec<T>>, &Vec<T>),
        at: &str,
    ) {
        let sound = |list: &str, items: &[T]| {
            let is_sound = |(index, _): &(usize, &T)| !self.within(&format!("{at}.{list}[{index}]"));
            Vec::from_iter(items.iter().enumerate().filter(is_sound).map(|(_, item)| item.clone()))
        };
        if let Some(new) = new.0.as_deref().map(|items| sound("include", items)) {
            include.get_or_insert_with(|| new.clone()).retain(|item| new.contains(item));
        }
        let added = sound("exclude", new.1).into_iter().filter(|item| !exclude.contains(item));
        exclude.extend(Vec::from_iter(added));
    }

    /// Applies each valid override in `new`. `confirm` is on if either version sets it or it is invalid.
    fn overrides<T: Clone + Default>(
        &self,
        old: &mut BTreeMap<String, T>,
        new: &BTreeMap<String, T>,
        confirm: fn(&mut T) -> &mut bool,
        at: &str,
    ) {
        for (key, mut edited) in new.clone() {
            let at = format!("{at}.overrides.{}", key.escape_debug());
            let mut standing = old.remove(&key).unwrap_or_default();
            let asks =
                *confirm(&mut standing) || *confirm(&mut edited) || self.within(&format!("{at}.confirm"));
            let mut kept = if self.within(&at) { standing } else { edited };
            *confirm(&mut kept) = asks;
            old.insert(key, kept);
        }
    }
}
