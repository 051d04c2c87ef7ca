//! A worker, from the inside. It answers each line of its standard input with a line that holds a verdict.

use std::{
    io::{self, Write},
    thread,
};

use clap::Args;
use outrigger_jq::COMPILER_STACKS;
use rustix::{
    process::{Resource, Rlimit, getrlimit, setrlimit},
    time::{ClockId, clock_gettime},
};
use serde::{Deserialize, Serialize};

use crate::decide::{CheckedSpec, Validation};

/// What one spec may take. The kernel ends a worker that takes more.
#[derive(Clone, Copy, Args)]
pub struct Limits {
    pub heap_mib: u32,
    pub cpu_seconds: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub validation: Validation,
    pub document: String,
}

pub fn work(limits: Limits) -> io::Result<()> {
    limit(Resource::Core, 0)?;
    // The kernel counts a thread's whole stack as data, touched or not. Mapping each once, for glibc to keep
    // and reuse, leaves exactly the rest to the heap.
    for size in COMPILER_STACKS {
        thread::Builder::new().stack_size(size).spawn(|| {})?.join().ok();
    }
    let stacks: usize = COMPILER_STACKS.iter().sum();
    limit(Resource::Data, (u64::from(limits.heap_mib) << 20) + stacks as u64)?;
    for line in io::stdin().lines() {
        let Request { validation, document } = serde_json::from_str(&line?)?;
        // The kernel counts whole seconds since the process began, so round up what has been used.
        let used = clock_gettime(ClockId::ProcessCPUTime).tv_sec.unsigned_abs() + 1;
        limit(Resource::Cpu, used + u64::from(limits.cpu_seconds))?;
        // A document that cannot be read gets `null`.
        let verdict = serde_json::to_string(&CheckedSpec::examine(&document, validation).ok())?;
        writeln!(io::stdout(), "{verdict}")?;
    }
    Ok(())
}

fn limit(resource: Resource, wanted: u64) -> io::Result<()> {
    let maximum = getrlimit(resource).maximum;
    let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
    Ok(setrlimit(resource, Rlimit { current, maximum })?)
}
