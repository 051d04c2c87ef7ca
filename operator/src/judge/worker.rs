//! The process that checks specs. It answers each line of its standard input with a line that holds a verdict.

use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use clap::Args;
use outrigger_jq::COMPILER_STACKS;
use outrigger_worker::{Program, limits};
use serde::{Deserialize, Serialize};

use crate::decide::{CheckedSpec, Validation};

const MAX_VERDICT_BYTES: u64 = 128 * 1024;
/// The real limit is on CPU time, so that a busy node makes no spec invalid. The deadline catches a stuck worker.
const WALL_TIME_PER_CPU_SECOND: Duration = Duration::from_secs(20);

/// The memory and CPU time that checking one spec may take.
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

impl Limits {
    /// How to start a worker that has these limits.
    pub fn program(self) -> Program {
        let Self { heap_mib, cpu_seconds } = self;
        let arguments =
            ["outrigger-operator", "judge-worker", &heap_mib.to_string(), &cpu_seconds.to_string()];
        let stack_cache = format!("glibc.pthread.stack_cache_size={}", 2 * COMPILER_STACKS[1]);
        Program {
            arguments: arguments.map(String::from).into(),
            environment: vec![("GLIBC_TUNABLES", stack_cache)],
            deadline: WALL_TIME_PER_CPU_SECOND * cpu_seconds,
            max_answer_bytes: MAX_VERDICT_BYTES,
        }
    }
}

pub fn work(Limits { heap_mib, cpu_seconds }: Limits) -> io::Result<()> {
    // The kernel counts a thread's whole stack as data, touched or not. Mapping each once, for glibc to keep
    // and reuse, leaves exactly the rest to the heap.
    for size in COMPILER_STACKS {
        thread::Builder::new().stack_size(size).spawn(|| {})?.join().ok();
    }
    let stacks: usize = COMPILER_STACKS.iter().sum();
    limits::heap((u64::from(heap_mib) << 20) + stacks as u64)?;
    for line in io::stdin().lines() {
        let Request { validation, document } = serde_json::from_str(&line?)?;
        limits::cpu(cpu_seconds)?;
        // A document that cannot be read gets `null`.
        let verdict = serde_json::to_string(&CheckedSpec::examine(&document, validation).ok())?;
        writeln!(io::stdout(), "{verdict}")?;
    }
    Ok(())
}
