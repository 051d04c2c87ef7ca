use std::{cell::Cell, rc::Rc};

use super::{Query, Records, Tools};
use crate::Step;

/// `call` gives its arguments back, and `records` has no end.
#[derive(Default)]
struct Counter {
    records_read: Cell<usize>,
}

struct Counted(Rc<Counter>, String);

impl Tools for Counter {
    fn call(&self, tool: &str, arguments: &str) -> Result<String, String> {
        if tool == "echo" { Ok(arguments.into()) } else { Err("no such tool".into()) }
    }

    fn records(self: Rc<Self>, _: &str, _: &str, _: Option<Vec<Step>>) -> Box<dyn Records> {
        Box::new(Counted(self, String::new()))
    }
}

impl Records for Counted {
    fn next(&mut self) -> Result<Option<&str>, String> {
        self.0.records_read.update(|count| count + 1);
        self.1 = format!(r#"{{"id":{}}}"#, self.0.records_read.get());
        Ok(Some(&self.1))
    }
}

#[test]
fn reads_only_the_records_that_it_needs() {
    let tools = Rc::new(Counter::default());
    let query = Query::compile(r#"first(records("all") | select(.id > 2) | call("echo"; {id, of: "a"}))"#);
    assert_eq!(query.unwrap().run(tools.clone()).unwrap(), r#"{"id":3,"of":"a"}"#);
    assert_eq!(tools.records_read.get(), 3);
}

#[test]
fn an_error_says_where_it_arose() {
    for (source, expected) in [
        ("[1] | map(.a)", r#"in `(.a)` at line 1, column 10: cannot index 1 with "a""#),
        (r#"{a: call("b")}"#, r#"in `call("b")}` at line 1, column 5: no such tool"#),
    ] {
        assert_eq!(Query::compile(source).unwrap().run(Rc::new(Counter::default())), Err(expected.into()));
    }
}
