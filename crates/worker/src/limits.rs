//! The limits that a worker puts on itself. The kernel ends a process that passes one.

use std::{io, os::unix::process::parent_id, process, thread, time::Duration};

use rustix::{
    process::{Resource, Rlimit, getrlimit, nice, setrlimit},
    time::{ClockId, clock_gettime},
};

/// Limits the heap, which includes the stacks of all threads but the first, and turns off core dumps.
pub fn heap(bytes: u64) -> io::Result<()> {
    lower(Resource::Core, 0)?;
    lower(Resource::Data, bytes)
}

/// Limits the first thread's stack.
pub fn stack(bytes: u64) -> io::Result<()> {
    lower(Resource::Stack, bytes)
}

/// Allows this much more CPU time from now on. Call it again before each request.
pub fn cpu(seconds: u32) -> io::Result<()> {
    // The kernel counts whole seconds since the process began, so round up what has been used.
    let used = clock_gettime(ClockId::ProcessCPUTime).tv_sec.unsigned_abs() + 1;
    let current = Some(at_most_allowed(Resource::Cpu, used + u64::from(seconds)));
    Ok(setrlimit(Resource::Cpu, Rlimit { current, ..getrlimit(Resource::Cpu) })?)
}

/// Gives way to the parent and its other workers when the CPU is short.
pub fn low_priority() -> io::Result<()> {
    Ok(nice(10).map(drop)?)
}

/// Exits once the process `parent` has ended. A worker in an endless loop would never see its pipes close.
pub fn exit_with(parent: u32) -> io::Result<()> {
    let watch = move || {
        while parent_id() == parent {
            thread::sleep(Duration::from_secs(1));
        }
        process::exit(1);
    };
    thread::Builder::new().stack_size(64 * 1024).spawn(watch).map(drop)
}

/// Lowers a limit for good.
fn lower(resource: Resource, wanted: u64) -> io::Result<()> {
    // Other systems refuse or ignore the memory limits, and there only the parent's deadline holds.
    if resource != Resource::Core && !cfg!(target_os = "linux") {
        return Ok(());
    }
    let limit = Some(at_most_allowed(resource, wanted));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

fn at_most_allowed(resource: Resource, wanted: u64) -> u64 {
    getrlimit(resource).maximum.map_or(wanted, |maximum| maximum.min(wanted))
}
