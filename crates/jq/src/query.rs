//! Runs a query: a program with no input and no variables, which gets its data from `call` and `records`.
//!
//! jq evaluates lazily, so a function that waits for its next record needs no more than a blocking call.

mod fields;
mod functions;
mod prepare;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, rc::Rc};

use crate::{
    Step,
    interpreter::{describe, gather},
    print, program,
    value::{Value, lookups},
};

/// The tools that a query reads. Arguments and values are compact JSON, and an error is what `catch` gets.
pub trait Tools {
    fn call(&self, tool: &str, arguments: &str) -> Result<String, String>;

    fn records(self: Rc<Self>, tool: &str, arguments: &str, path: Option<Vec<Step>>) -> Box<dyn Records>;
}

/// The records of one call. Dropping it ends the call.
pub trait Records {
    fn next(&mut self) -> Result<Option<&str>, String>;
}

pub struct Query<'s> {
    source: &'s str,
    program: program::Program,
    fields: BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub struct Evaluated {
    pub json: String,
    /// The fields that the program read as null because they were not there, wherever it looked for them.
    pub missing: Vec<String>,
}

impl<'s> Query<'s> {
    /// The error says where in `source` the fault is.
    pub fn compile(source: &'s str) -> Result<Self, String> {
        let offsets = prepare::offsets(source);
        let compile = || {
            program::check_tokens(source)?;
            let mut term = program::parse(source, false)?;
            let mut fields = BTreeSet::new();
            fields::collect(&mut term, &mut fields);
            prepare::term(&mut term, source, &offsets)?;
            Ok(Self { source, program: program::link(source, term, functions::all(), &[])?, fields })
        };
        compile().map_err(|invalid: program::Invalid| invalid.to_string())
    }

    /// It sets no limits, so run it where a crash does no harm.
    pub fn run(&self, tools: Rc<dyn Tools>) -> Result<Evaluated, String> {
        let _running = functions::Running::with(tools);
        let run =
            || self.program.run(Value::Null, &[]).map(|it| it.map_err(describe)).collect::<Result<_, _>>();
        let (outputs, missing) = lookups::missing(self.fields.iter().map(String::as_str), run);
        let value = gather(outputs.map_err(|message| self.locate(&message))?);
        Ok(Evaluated { json: print::to_json(&value).map_err(|error| error.to_string())?, missing })
    }

    fn locate(&self, message: &str) -> String {
        let Some(rest) = functions::failed_at().and_then(|offset| self.source.get(offset..)) else {
            return message.into();
        };
        let start = outrigger_formats::excerpt(rest.lines().next().unwrap_or_default(), 30);
        format!("{}: {message}", program::located(self.source, rest, &format!("in `{start}`")))
    }
}
