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
    assert_eq!(query.unwrap().run(tools.clone()).unwrap().json, r#"{"id":3,"of":"a"}"#);
    assert_eq!(tools.records_read.get(), 3);
}

#[test]
fn an_error_says_where_it_arose() {
    for (source, expected) in [
        ("[1] | map(.a)", r#"in `map(.a)` at line 1, column 7: cannot index 1 with "a""#),
        (r#"{a: call("b")}"#, r#"in `call("b")}` at line 1, column 5: no such tool"#),
    ] {
        assert_eq!(Query::compile(source).unwrap().run(Rc::new(Counter::default())), Err(expected.into()));
    }
}

#[test]
fn names_the_fields_that_were_never_found() {
    let data = r#"call("echo"; {all: [{user: {login: "a"}, issue: {title: "t"}, due: null}, {late: 1, name: 2}]}).all"#;
    for (rest, missing) in [
        ("map(.user.name)", vec!["name"]),
        ("map({title}) | sort_by(.title)", vec!["title"]),
        ("map([.late, .due.day, .user.login])", vec!["due"]),
        (".[:1] | map(.due.day), (.[0] | .count += 1), (.[0] | to_entries | from_entries)", vec![]),
    ] {
        let source = format!("{data} | {rest}");
        let evaluated = Query::compile(&source).unwrap().run(Rc::new(Counter::default()));
        assert_eq!(evaluated.unwrap().missing, missing, "{rest}");
    }
}

#[test]
fn refuses_to_take_records_for_an_array() {
    for source in [r#"records("a") | length"#, r#"1 | records("a"; {}) | map(.id) | add"#] {
        assert!(Query::compile(source).err().unwrap().contains("write [records(…)] |"), "{source}");
    }
    assert!(Query::compile(r#"[records("a") | .tags | length] | add"#).is_ok());
}
