//! Writes a drafted tool in the form that a manifest has.

use std::collections::BTreeMap;

use outrigger_crds::Location;
use serde_json::{Map, Value, json};

use super::ToolDraft;
use crate::{
    draft::{
        fields::{Field, Key, present},
        history::STEP,
        jq,
        words::unaccented,
    },
    names,
};

impl ToolDraft {
    /// The tool as an entry of `spec.tools`.
    pub fn to_value(&self, name: &str) -> Value {
        let description = self.description.as_deref().or(self.title.as_deref());
        let (mut tool, names) =
            (present([("name", name.into()), ("description", description.into())]), self.argument_names());
        let fields = self.fields.iter().zip(&names);
        tool.extend(match self.step {
            None => {
                self.exchange(list(fields.map(|(field, name)| field.to_value(name))), self.outcome.to_value())
            }
            Some(_) => present([
                ("arguments", list(fields.filter_map(|(field, name)| field.to_tool_argument(name)))),
                ("steps", self.steps("send", self.outcome.to_value())),
            ]),
        });
        tool.into()
    }

    /// The request as a step with this `name` and `response`, after the step that it needs.
    pub fn steps(&self, name: &str, response: Value) -> Value {
        let names = self.argument_names();
        let name_of =
            |key: &Key| self.fields.iter().position(|it| it.key() == *key).map(|place| &names[place]);
        let page = self.step.as_ref().map(|step| {
            let shared = Vec::from_iter(step.shared.iter().filter_map(|((location, own), key)| {
                Some(Field::computed(own, *location, jq::member("$args", name_of(key)?)))
            }));
            let arguments =
                shared.iter().zip(argument_names(&shared)).map(|(field, name)| field.to_value(&name));
            Value::from(present([
                ("name", STEP.into()),
                ("request", step.request.clone()),
                ("arguments", list(arguments)),
                ("response", json!({"transform": step.transform})),
            ]))
        });
        let arguments = self.fields.iter().zip(&names).map(|(field, name)| field.to_step_argument(name));
        let own =
            present([("name", name.into())]).into_iter().chain(self.exchange(list(arguments), response));
        page.into_iter().chain([own.collect()]).collect()
    }

    fn exchange(&self, arguments: Value, response: Value) -> Map<String, Value> {
        let headers: Value = self.headers.iter().map(|(name, value)| (&**name, &**value)).collect();
        let request = present([
            ("method", self.method.clone().into()),
            ("path", self.target.clone().into()),
            ("headers", (!self.headers.is_empty()).then_some(headers).into()),
            ("contentType", self.content_type.clone().into()),
            ("body", self.expression.clone().into()),
        ]);
        let effect = self.effect.map(|it| it.as_str());
        present([
            ("request", request.into()),
            ("effect", effect.into()),
            ("arguments", arguments),
            ("response", response),
        ])
    }

    fn argument_names(&self) -> Vec<String> {
        argument_names(&self.fields)
    }
}

fn argument_names(fields: &[Field]) -> Vec<String> {
    // An expression reads an argument that is sent nowhere by its recorded name, so those choose first.
    let mut order = Vec::from_iter(0..fields.len());
    order.sort_by_key(|place| fields[*place].location != Location::None);
    let wanted = Vec::from_iter(
        order.iter().map(|place| (unaccented(fields[*place].name()), fields[*place].location.as_str())),
    );
    let names =
        names::of_arguments(&Vec::from_iter(wanted.iter().map(|(name, location)| (&**name, *location))));
    BTreeMap::from_iter(order.into_iter().zip(names)).into_values().collect()
}

/// An array of `items`, or null if there are none.
fn list(items: impl Iterator<Item = Value>) -> Value {
    Some(Vec::from_iter(items)).filter(|it| !it.is_empty()).into()
}
