//! The native functions that only a query has.
//!
//! jaq's natives are function pointers, which capture nothing, so they find the running query in its thread.

use std::{
    cell::{Cell, RefCell},
    iter,
    rc::Rc,
};

use jaq_core::{
    Bind, Cv, Exn, Native, ValXs,
    native::{self, Fun, bome, v},
};
use jaq_std::ValT as _;

use super::Tools;
use crate::{
    Step,
    library::Data,
    parse::Reader,
    print,
    value::{Error, Result, Value},
};

/// `!at(offset; f)` is `f`, and notes the offset if `f` fails.
pub(super) const AT: &str = "!at";

thread_local! {
    static TOOLS: RefCell<Option<Rc<dyn Tools>>> = const { RefCell::new(None) };
    /// The innermost place that the error in flight came from.
    static FAILED_AT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Lends this thread's functions their tools until it is dropped.
pub(super) struct Running;

impl Running {
    pub fn with(tools: Rc<dyn Tools>) -> Self {
        TOOLS.set(Some(tools));
        FAILED_AT.set(None);
        Self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        TOOLS.set(None);
    }
}

pub(super) fn failed_at() -> Option<usize> {
    FAILED_AT.get()
}

/// Each function has all of its arguments, since `prepare` fills in those that were left out.
pub(super) fn all() -> Vec<Fun<Data>> {
    let at = Native::<Data>::new(|(mut context, input)| {
        let ((filter, inner), offset) = (context.pop_fun(), context.pop_var());
        Box::new(filter.run((inner, input)).map(noting(&offset)))
    });
    let at = at.with_paths(|(mut context, input)| {
        let ((filter, inner), offset) = (context.pop_fun(), context.pop_var());
        Box::new(filter.paths((inner, input)).map(noting(&offset)))
    });
    vec![
        native::run::<Data>(("call", v(2), |cv| bome(call(cv)))),
        native::run::<Data>(("records", v(3), |cv| records(cv).unwrap_or_else(|error| bome(Err(error))))),
        (AT, [Bind::Var(()), Bind::Fun(())].into(), at),
    ]
}

type Output<'a, T> = std::result::Result<T, Exn<'a, Value>>;

fn noting<'a, T>(offset: &Value) -> impl Fn(Output<'a, T>) -> Output<'a, T> + use<'a, T> {
    let offset = offset.as_isize().map(isize::unsigned_abs);
    move |output| {
        // An output after an error means that the error was caught.
        FAILED_AT.set(if output.is_ok() { None } else { FAILED_AT.get().or(offset) });
        output
    }
}

fn call((mut context, _): Cv<'_, Data>) -> Result {
    let (arguments, tool) = (context.pop_var(), context.pop_var());
    let json = tools()?.call(name(&tool)?, &object(&arguments)?).map_err(Error::str)?;
    read(&mut Reader::default(), &json)
}

fn records<'a>((mut context, _): Cv<'a, Data>) -> Result<ValXs<'a, Value>> {
    let (path, arguments, tool) = (context.pop_var(), context.pop_var(), context.pop_var());
    let mut records = tools()?.records(name(&tool)?, &object(&arguments)?, steps(&path)?);
    let mut reader = Reader::default();
    let next = move || records.next().map_err(Error::str).transpose().map(|json| read(&mut reader, json?));
    Ok(Box::new(iter::from_fn(next).map(|record| record.map_err(Exn::from))))
}

fn tools() -> Result<Rc<dyn Tools>> {
    TOOLS.with_borrow(Clone::clone).ok_or_else(|| Error::str("no query is running"))
}

fn read(reader: &mut Reader, json: &str) -> Result {
    reader.read(json).map_err(|error| Error::str(format_args!("a tool's value is not JSON: {error}")))
}

fn name(tool: &Value) -> Result<&str> {
    tool.text().map_err(|_| tool.not("a tool's name"))
}

fn object(arguments: &Value) -> Result<String> {
    match arguments {
        Value::Null => Ok("{}".into()),
        Value::Object(_) => print::to_json(arguments).map_err(Error::str),
        _ => Err(arguments.not("a tool's arguments, which are an object")),
    }
}

/// Reads `"a.b"` or `["a", "b"]`. `prepare` has made an array of `.a[].b`, with null for `[]`.
fn steps(path: &Value) -> Result<Option<Vec<Step>>> {
    let field = |name: &str| Step::Field(name.into());
    let step = |step: &Value| match step {
        Value::Null => Ok(Step::Any),
        name => name.text().map(field),
    };
    match path {
        Value::Null => Ok(None),
        Value::Array(steps) => steps.iter().map(step).collect::<Result<_>>().map(Some),
        _ => Ok(Some(path.text()?.split('.').filter(|name| !name.is_empty()).map(field).collect())),
    }
}
