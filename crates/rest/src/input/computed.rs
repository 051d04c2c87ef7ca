//! Evaluates computed arguments: those with a `value`, which the model neither sees nor sets.

use std::borrow::Cow;

use outrigger_formats::{json, number};
use outrigger_jq::{self as jq, Evaluate, Expression, Job, Output};
use outrigger_schema::Budget;
use serde_json::Value;

use super::{Argument, Arguments, Input, unset};

#[derive(Debug, thiserror::Error)]
pub enum ComputeError {
    #[error("An argument could not be computed, so nothing was sent: {0}")]
    Expression(#[from] jq::Error),
    #[error("The computed argument {0} {1}, so nothing was sent.")]
    Value(Box<str>, String),
}

impl Input {
    /// The index and the expression of each computed argument.
    pub(crate) fn computations(&self) -> impl Iterator<Item = (usize, &Expression)> {
        self.arguments.iter().enumerate().filter_map(|(place, it)| Some((place, it.value.as_ref()?)))
    }

    /// Returns `given` plus the computed arguments. Each is computed from `given`, never from another.
    pub async fn compute<'a>(
        &self,
        given: &'a Arguments,
        evaluator: &impl Evaluate,
    ) -> Result<Cow<'a, Arguments>, ComputeError> {
        let (places, expressions): (Vec<_>, Vec<_>) = self.computations().unzip();
        if expressions.is_empty() {
            return Ok(Cow::Borrowed(given));
        }
        let input = Value::from(given.0.clone()).to_string();
        let values = match evaluator.evaluate(Job::new(&expressions, &input, given)).await? {
            Output::Values(values) => values,
            Output::Caught(_) => Vec::new(),
        };
        let (mut all, mut budget) = (given.clone(), Budget::default());
        for (argument, json) in places.into_iter().map(|place| &self.arguments[place]).zip(values) {
            let fault = |why| ComputeError::Value(argument.name.clone(), why);
            let mut value = json::parse(&json).map_err(|error| fault(format!("is not usable: {error}")))?;
            if let Some(expression) = argument.value.as_ref().filter(|_| argument.is_for_xml) {
                unset::leave_out(&mut value, expression, given, evaluator).await?;
            }
            match settle(argument, value, &mut budget).map_err(fault)? {
                Some(value) => all.0.insert(argument.name.to_string(), value),
                None => all.0.shift_remove(&*argument.name),
            };
        }
        Ok(Cow::Owned(all))
    }

    /// Returns `all` without the arguments that were computed from a credential.
    pub(crate) fn without_credentials(&self, all: &Arguments) -> Arguments {
        let mut rest = all.clone();
        for (place, _) in self.computations().filter(|(_, expression)| expression.reads_credentials()) {
            rest.0.shift_remove(&*self.arguments[place].name);
        }
        rest
    }
}

/// Validates a computed value, and returns the value to send, or `None` to omit the argument.
fn settle(argument: &Argument, value: Value, budget: &mut Budget) -> Result<Option<Value>, String> {
    if argument.is_left_out(&value, budget) {
        // Leaving out a filter such as `owner` would ask for everyone's records.
        let names_the_caller = argument.value.as_ref().is_some_and(Expression::reads_caller);
        return if argument.required || (names_the_caller && argument.default.is_none()) {
            Err("has no value".into())
        } else {
            Ok(argument.default.as_deref().cloned())
        };
    }
    let converted = argument.schema.accept(&value, budget).map_err(|faults| {
        format!("is invalid ({})", Vec::from_iter(faults.iter().map(|it| it.of(&argument.name))).join("; "))
    })?;
    let mut value = converted.unwrap_or(value);
    number::normalize(&mut value).map_err(|error| format!("is not usable: {error}"))?;
    Ok(Some(value))
}
