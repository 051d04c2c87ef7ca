//! The limits of a worker that checks specs, in the real program.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "helpers fail the test that calls them")]

use std::{
    io::{Seek, Write},
    os::unix::process::ExitStatusExt,
    process::Command,
};

use rustix::process::Signal;
use serde_json::{Value, json};

/// The problems of a spec with these tools, or the signal that ended the worker.
fn judge(heap_mib: &str, cpu_seconds: &str, tools: Vec<Value>) -> Result<Value, Option<Signal>> {
    let spec = json!({"upstream": {"url": "http://127.0.0.1:8080"}, "tools": tools});
    let document = json!({"metadata": {"name": "shop"}, "spec": spec}).to_string();
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{}", json!({"validation": "Check", "document": document})).unwrap();
    input.rewind().unwrap();
    let mut worker = Command::new(env!("CARGO_BIN_EXE_outrigger-operator"));
    worker.args(["judge-worker", heap_mib, cpu_seconds]).env_clear();
    worker.env("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=134217728");
    let output = worker.stdin(input).output().unwrap();
    match serde_json::from_slice::<Value>(&output.stdout) {
        Ok(mut verdict) => Ok(verdict["problems"].take()),
        Err(_) => Err(output.status.signal().and_then(Signal::from_named_raw)),
    }
}

fn tool(number: usize, field: &str, value: Value) -> Value {
    json!({"name": format!("t{number}"), "description": "Reads.", "request": {"path": "/"}, field: value})
}

#[test]
fn the_stack_that_expressions_compile_on_does_not_count_as_heap() {
    let tools = (0..3).map(|number| tool(number, "response", json!({"transform": "map(.id)"})));
    assert_eq!(judge("32", "60", tools.collect()), Ok(json!([])));
}

#[test]
fn the_kernel_ends_a_worker_that_takes_too_much_memory() {
    let tools = vec![tool(0, "meta", json!({"zeros": vec![0; 100_000]}))];
    assert_eq!(judge("128", "60", tools.clone()), Ok(json!([])));
    assert_eq!(judge("8", "60", tools), Err(Some(Signal::ABORT)));
}

#[test]
fn the_kernel_ends_a_worker_that_takes_too_long() {
    let transform = |number| format!("{}{number}", "map(select(.id > 1)) | ".repeat(20));
    let tools = (0..5000).map(|number| tool(number, "response", json!({"transform": transform(number)})));
    assert_eq!(judge("1024", "0", tools.collect()), Err(Some(Signal::XCPU)));
}
