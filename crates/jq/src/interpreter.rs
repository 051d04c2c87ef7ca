//! Compiles and runs jq tasks with jaq, on the calling thread.

use std::{collections::HashMap, sync::Arc};

use jaq_core::{Exn, ValT};
use serde::de::IgnoredAny;

use super::{
    Error, Expression, Output, Task, print,
    program::{self, Program},
    value::Value,
};

/// The size of the program cache. Each program has its own copy of the library functions that it calls.
const MAX_PROGRAMS: usize = 64;

/// The longest string that an error message quotes, which is enough for the name of a key.
const MAX_QUOTED: usize = 40;

/// Runs tasks and caches their compiled programs. It sets no limits, so run it where a crash does no harm.
#[derive(Default)]
pub struct Interpreter {
    programs: HashMap<(Arc<str>, bool), Program>,
}

impl Interpreter {
    pub fn run(&mut self, task: &Task, input: &str) -> Result<Output, Error> {
        let input = parse(input)?;
        let variables = task.variables.iter().map(|json| parse(json)).collect::<Result<Vec<_>, _>>()?;
        if let Some(guard) = &task.guard {
            let mut found = self.outputs(guard, &input, &variables)?;
            found.retain(Value::as_bool);
            if !found.is_empty() {
                return to_json(guard, found).map(Output::Caught);
            }
        }
        let values =
            task.expressions.iter().map(|each| to_json(each, self.outputs(each, &input, &variables)?));
        values.collect::<Result<_, _>>().map(Output::Values)
    }

    fn outputs(
        &mut self,
        expression: &Expression,
        input: &Value,
        vars: &[Value],
    ) -> Result<Vec<Value>, Error> {
        let outputs = self.program(expression)?.run(input.clone(), vars);
        outputs.map(|output| output.map_err(|it| expression.failed(describe(it)))).collect()
    }

    fn program(&mut self, expression: &Expression) -> Result<&Program, Error> {
        let key = (expression.source.clone(), expression.is_predicate);
        if !self.programs.contains_key(&key) {
            if self.programs.len() == MAX_PROGRAMS {
                self.programs.clear();
            }
            let program = program::compile(&expression.source, expression.is_predicate)
                .map_err(|error| expression.failed(error))?;
            self.programs.insert(key.clone(), program);
        }
        Ok(&self.programs[&key])
    }
}

fn parse(json: &str) -> Result<Value, Error> {
    super::parse::value(json).map_err(|error| Error::Unavailable(format!("their input is not JSON: {error}")))
}

fn to_json(expression: &Expression, outputs: Vec<Value>) -> Result<String, Error> {
    print::to_json(&gather(outputs)).map_err(|error| expression.failed(error))
}

/// One value for all of a program's outputs: null for none, and an array for several.
pub(super) fn gather(mut outputs: Vec<Value>) -> Value {
    if outputs.len() > 1 { outputs.into() } else { outputs.pop().unwrap_or_default() }
}

pub(super) fn describe(exception: Exn<Value>) -> String {
    let Ok(error) = exception.get_err() else { return "it stopped early".into() };
    match error.into_val() {
        Value::String(message) => match message.as_str() {
            jaq if jaq.starts_with("cannot ") || jaq.starts_with("invalid path") => without_data(jaq),
            message => message.into(),
        },
        other => print::to_json(&other).unwrap_or_else(|error| error.to_string()),
    }
}

/// Removes the values that jaq's errors quote, since they would leak the fields that a transform drops.
fn without_data(mut message: &str) -> String {
    let mut short = String::new();
    while let Some(start) = message.find(['[', '{', '"']) {
        let (words, rest) = message.split_at(start);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = if let Some(Ok(_)) = values.next() { values.byte_offset() } else { rest.len() };
        short.push_str(words);
        short.push_str(match rest.as_bytes()[0] {
            b'[' => "an array",
            b'{' => "an object",
            _ if length > MAX_QUOTED => "a string",
            _ => &rest[..length],
        });
        message = &rest[length..];
    }
    short + message
}
