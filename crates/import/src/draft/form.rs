//! Fills a form's unset fields from its live page, since a form is saved whole and a missing field is cleared.

use std::collections::{HashMap, HashSet};

use outrigger_crds::Location;
use outrigger_formats::html::{Control, ControlKind};
use serde_json::{Value, json};

use super::{
    fields::{Field, Source},
    history::{PageStep, STEP},
    jq,
    page::Form,
    secrets::{Secrets, has_token},
};
use crate::recording::Pair;

/// Adjusts `fields`, which were drafted from `sent`, and adds those that the browser had left out as unset.
pub(super) fn complete(
    fields: &mut Vec<Field>,
    form: &Form,
    sent: &[Pair],
    step: &PageStep,
    secrets: &Secrets,
) {
    let sent: HashMap<&str, &str> = sent.iter().map(|it| (&*it.name, &*it.value)).collect();
    for (name, controls) in
        form.controls.iter().filter(|(name, _)| !sent.contains_key(name.as_str()) && !has_token(name))
    {
        let schema = match controls[0].kind {
            ControlKind::Button => continue,
            ControlKind::File => json!({"type": "string", "format": "binary"}),
            ControlKind::Checkbox | ControlKind::Multiple => json!({"type": "string"}),
            _ if controls.iter().all(|it| it.values.is_empty()) => json!({"type": "string"}),
            // A script removed it.
            _ => continue,
        };
        fields.push(Field::new(Some(name), Location::Body, schema));
    }
    let shared: HashSet<_> = step.shared.iter().map(|(_, key)| key).collect();
    let is_open = |it: &&mut Field| {
        let is_plain = it.location == Location::Body && it.default.is_none() && !it.is_file();
        is_plain && it.expression().is_none() && !shared.contains(&it.key())
    };
    for field in fields.iter_mut().filter(is_open) {
        if let Some(controls) = form.controls.get(field.name()).filter(|it| it[0].kind != ControlKind::Button)
        {
            fill(field, controls, sent.get(field.name()).copied(), secrets);
        }
    }
}

fn fill(field: &mut Field, controls: &[Control], sent: Option<&str>, secrets: &Secrets) {
    let live = jq::member(&format!("$steps.{STEP}"), field.name());
    let is_list = controls.iter().filter(|it| it.kind == ControlKind::Checkbox).count() > 1
        || controls[0].kind == ControlKind::Multiple
        || field.schema.get("type").is_some_and(|it| it == "array");
    // A form has only text, and `//` would take `false` for unset.
    let text = json!({"type": "string"});
    let schema = if is_list { json!({"type": "array", "items": text}) } else { text };
    field.schema = if let Value::Object(schema) = schema { schema } else { return };
    field.source = match controls {
        [Control { kind: ControlKind::Hidden, values, .. }]
            if values.first().map(|it| it.trim()) == sent && !field.name().to_lowercase().ends_with("id") =>
        {
            Source::Expression(live)
        }
        [Control { kind: ControlKind::Checkbox, values, .. }] => {
            let value =
                sent.or(values.first().map(String::as_str)).filter(|it| it.len() < 20 && !secrets.are_in(it));
            field.description =
                Some(format!(r#"A checkbox: "{}" checks it, and "" clears it"#, value.unwrap_or("on")));
            Source::ModelOr(format!(r#"{live} | select(. != "")"#))
        }
        _ => Source::ModelOr(live),
    };
}
