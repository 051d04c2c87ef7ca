//! A drafted tool: which requests are the same operation, how they merge, and what the tool is called.

mod from_request;
mod to_spec;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use outrigger_crds::{Effect, Location};
use serde_json::{Value, json};

use super::{
    fields::{Field, Key, Source},
    history::{History, PageStep, Session},
    outcome::Outcome,
    secrets::Secrets,
    selector::Selector,
    words::{decoded, unaccented},
};
use crate::{MAX_ARGUMENTS, names, openapi::Credential};

/// What is known of the whole recording.
#[derive(Clone, Copy)]
pub(super) struct Context<'c> {
    pub history: &'c History<'c>,
    pub session: Option<&'c Session>,
    pub secrets: &'c Secrets,
}

/// The credentials and notes that are collected while requests are drafted.
#[derive(Default)]
pub(super) struct Findings {
    pub credentials: Vec<Credential>,
    pub notes: IndexSet<String>,
}

#[derive(Default)]
pub(super) struct ToolDraft {
    identity: String,
    title: Option<String>,
    description: Option<String>,
    method: String,
    /// The path, with the query that is always sent.
    target: String,
    headers: IndexMap<String, String>,
    content_type: Option<String>,
    /// The expression that makes the body.
    expression: Option<String>,
    fields: Vec<Field>,
    selectors: Vec<Selector>,
    /// The fields whose mere presence says what to do, as in `?delete=4`.
    commands: BTreeSet<String>,
    /// `None` if the method says it.
    effect: Option<Effect>,
    outcome: Outcome,
    /// The request that comes first, for a fresh token.
    step: Option<PageStep>,
}

impl ToolDraft {
    /// The method that the service acts on, which a header or a field may override.
    fn meant_method(&self) -> String {
        self.selectors.iter().find_map(Selector::method).unwrap_or_else(|| self.method.clone())
    }

    /// `form` is the selector of the form that was sent, since a page may post several to one URL.
    fn identify(&self, form: Option<&str>) -> String {
        let headers =
            BTreeMap::from_iter(self.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value)));
        let computed = Vec::from_iter(self.fields.iter().filter_map(Field::expression));
        let is_whole = self.fields.iter().any(|field| field.wire_name.is_none());
        let path = self.target.split('?').next();
        let body = json!([self.content_type, self.expression, computed, is_whole]);
        json!([
            self.title,
            self.method,
            path,
            BTreeSet::from_iter(&self.selectors),
            self.commands,
            headers,
            body,
            form
        ])
        .to_string()
    }

    /// Requests with the same identity are one operation, and become one tool.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Makes this tool able to send `other` too.
    pub fn merge(&mut self, other: Self) {
        let positions: HashMap<Key, usize> = self.fields.iter().map(Field::key).zip(0..).collect();
        let is_form = matches!(self.content_type.as_deref(), Some("form" | "multipart"));
        let step_of = |draft: &Self| draft.step.as_ref().map(|it| it.transform.clone());
        let has_same_step = step_of(self) == step_of(&other);
        for field in other.fields {
            let is_json = matches!(field.location, Location::Body | Location::None) && !is_form;
            match (positions.get(&field.key()), &field.source) {
                (Some(&position), _) => self.fields[position].merge(field, is_json),
                _ if self.fields.len() > MAX_ARGUMENTS => {}
                (None, Source::Model) => self.fields.push(field),
                // The expressions of the others read a page that this tool may not fetch.
                _ if has_same_step => self.fields.push(field),
                (None, Source::ModelOr(_)) => self.fields.push(Field { source: Source::Model, ..field }),
                (None, Source::Expression(_)) => {}
            }
        }
        self.effect = self.effect.max(other.effect);
        self.outcome.merge(other.outcome);
    }

    /// Gives an expression to each field that would be the model's to set, and drops those that get none.
    pub fn compute_all(&mut self, mut expression: impl FnMut(&Key) -> Option<String>) {
        self.fields.retain_mut(|field| {
            if field.expression().is_none() {
                let fixed = field.default.as_ref().map(Value::to_string);
                field.source =
                    fixed.or_else(|| expression(&field.key())).map_or(Source::Model, Source::Expression);
            }
            field.expression().is_some()
        });
    }

    pub fn wanted_name(&self) -> String {
        let snake = |text: &str| names::words(&unaccented(text), |c| c.is_ascii_alphanumeric());
        let by_title =
            self.title.as_deref().map(|title| snake(title).to_lowercase()).filter(|it| !it.is_empty());
        by_title.unwrap_or_else(|| {
            let labels = self.selectors.iter().filter(|it| it.method().is_none()).map(Selector::label);
            let labels = labels.chain(self.commands.iter().map(String::as_str));
            let labels = IndexSet::<&str>::from_iter(labels.filter(|it| !it.starts_with(char::is_numeric)));
            let path = decoded(self.target.split('?').next().unwrap_or_default());
            snake(&format!(
                "{} {path} {}",
                self.meant_method().to_lowercase(),
                Vec::from_iter(labels).join(" ")
            ))
        })
    }
}
