//! Writes the schema of a value with alternatives: `oneOf`, `anyOf`, or the subtypes of a discriminator.

use std::ptr;

use indexmap::IndexSet;
use outrigger_formats::document::Node;
use serde_json::{Value, json};

use super::{Attempt, Schema};
use crate::openapi::{keywords, merged::MergedSchema, subtypes, subtypes::Discriminator};

impl<'d> Attempt<'_, 'd> {
    pub(super) fn add_branches(
        &mut self,
        schema: &mut Schema,
        merged: &MergedSchema<'d>,
        level: usize,
        chosen: &[&'d Node],
    ) -> Option<()> {
        // A subtype may repeat its parent's discriminator, which must not be expanded again.
        let is_new =
            |it: &Discriminator<'_>| !chosen.iter().any(|made| subtypes::property(made) == Some(it.property));
        let Some(discriminator) = self.inliner.discriminator(merged).filter(is_new) else {
            return self.add_choice(schema, merged, level, chosen);
        };
        self.has_subtypes = true;
        let shows_fields = level < self.detail.levels;
        if shows_fields && self.detail.subtypes {
            self.add_subtypes(schema, merged, &discriminator, level, chosen)?;
        } else {
            self.add_choice(schema, merged, level, chosen)?;
        }
        if shows_fields && (schema.contains_key("properties") || !schema.contains_key("anyOf")) {
            self.tag(schema, &discriminator, &discriminator.values(), level)?;
        }
        Some(())
    }

    /// Adds a branch for each subtype, with only the parts that the subtype adds to `merged`.
    fn add_subtypes(
        &mut self,
        schema: &mut Schema,
        merged: &MergedSchema<'d>,
        discriminator: &Discriminator<'d>,
        level: usize,
        chosen: &[&'d Node],
    ) -> Option<()> {
        let chosen: Vec<&Node> = chosen.iter().copied().chain(merged.part_with("discriminator")).collect();
        let mut branches = Vec::new();
        for subtype in &discriminator.subtypes {
            let addition = self.inliner.field(&[subtype.schema]).without(merged);
            let mut branch = self.schema(&addition, level, &chosen)?;
            self.tag(&mut branch, discriminator, &subtype.values, level)?;
            branches.push(branch);
        }
        if !matches!(&discriminator.subtypes[..], [only] if merged.parts().any(|it| ptr::eq(it, only.schema)))
        {
            set_branches(schema, merged, branches);
        }
        Some(())
    }

    /// Lists the discriminator property's values in an object's schema.
    fn tag(
        &mut self,
        schema: &mut Schema,
        discriminator: &Discriminator<'d>,
        values: &[&str],
        level: usize,
    ) -> Option<()> {
        let is_object = |kind: &Value| kind == "object" || kind.get(0).is_some_and(|it| it == "object");
        let is_choice = schema.contains_key("anyOf") && !schema.contains_key("properties");
        if values.is_empty() || is_choice || !is_object(schema.entry("type").or_insert(json!("object"))) {
            return Some(());
        }
        let properties = schema.entry("properties").or_insert(json!({})).as_object_mut()?;
        let property = properties.entry(discriminator.property).or_insert(json!({})).as_object_mut()?;
        keywords::show_values(property, values, discriminator.is_complete);
        self.spend(64 + values.iter().map(|value| value.len() + 3).sum::<usize>(), level)
    }

    fn add_choice(
        &mut self,
        schema: &mut Schema,
        merged: &MergedSchema<'d>,
        level: usize,
        chosen: &[&'d Node],
    ) -> Option<()> {
        let is_open = |choice: &Node| !chosen.iter().any(|made| ptr::eq(*made, choice));
        if let Some((choice, sources)) = merged.choices().find(|(choice, _)| is_open(choice)) {
            let branches = self.branches(sources, level, &[chosen, &[choice]].concat())?;
            set_branches(schema, merged, branches);
        }
        Some(())
    }

    /// A schema for a value that matches any of `sources`.
    pub(super) fn any_of(&mut self, sources: &'d [Node], level: usize) -> Option<Schema> {
        let mut schema = Schema::new();
        self.choices += 1;
        set_branches(&mut schema, &MergedSchema::default(), self.branches(sources, level, &[])?);
        self.choices -= 1;
        Some(match schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice) {
            Some([Value::Object(only)]) => only.clone(),
            _ => schema,
        })
    }

    fn branches(
        &mut self,
        sources: impl IntoIterator<Item = &'d Node>,
        level: usize,
        chosen: &[&'d Node],
    ) -> Option<Vec<Schema>> {
        let mut branches = Vec::new();
        for source in sources {
            let branch = self.inliner.field(&[source]);
            branches.push(self.schema(&branch, level, chosen)?);
            if branches.last().is_some_and(accepts_anything) {
                break;
            }
        }
        Some(branches)
    }
}

fn accepts_anything(branch: &Schema) -> bool {
    !["type", "enum", "anyOf"].iter().any(|keyword| branch.contains_key(*keyword))
}

/// Writes the branches as `anyOf`, unless one accepts almost anything, which makes the choice pointless.
fn set_branches(schema: &mut Schema, merged: &MergedSchema<'_>, branches: Vec<Schema>) {
    if branches.is_empty() || branches.iter().any(accepts_anything) {
        return;
    }
    let mut distinct = IndexSet::new();
    for branch in branches {
        let inner = branch.get("anyOf").and_then(Value::as_array).filter(|_| branch.len() == 1).cloned();
        distinct.extend(inner.unwrap_or_else(|| vec![branch.into()]));
    }
    // Leave the type to the branches, since generators write `type: object` even above string branches.
    if merged.is("object") && !schema.contains_key("properties") {
        schema.shift_remove("type");
    }
    schema.insert("anyOf".into(), distinct.into_iter().collect());
}
