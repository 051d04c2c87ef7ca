//! A worker, from the inside.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter},
    os::{fd::AsFd, unix::process::parent_id},
    process::{self, ExitCode},
    thread,
    time::Duration,
};

use outrigger_jq::Interpreter;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{
    plan::STACK,
    wire::{self, Setup},
};

/// Answers requests on standard input until it closes. Call it before anything else takes memory.
pub fn work() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn serve() -> io::Result<()> {
    let mut requests = BufReader::with_capacity(wire::BUFFER, io::stdin());
    // `Stdout` would search every answer for line breaks.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut answers = BufWriter::with_capacity(wire::BUFFER, stdout);

    let Setup { parent, heap } = wire::read_line(&mut requests)?;
    end_with(parent)?;
    lower(Resource::Core, 0)?;
    // Other systems refuse these or ignore them, and there only the deadline holds.
    if cfg!(target_os = "linux") {
        lower(Resource::Data, heap)?;
        lower(Resource::Stack, STACK)?;
    }

    let mut interpreter = Interpreter::default();
    while !requests.fill_buf()?.is_empty() {
        let (task, input) = wire::read_request(&mut requests)?;
        wire::write_answer(&mut answers, &interpreter.run(&task, &input))?;
    }
    Ok(())
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// A worker in an endless loop would never notice that its pipes have closed.
fn end_with(parent: u32) -> io::Result<()> {
    let watch = move || {
        while parent_id() == parent {
            thread::sleep(Duration::from_secs(1));
        }
        process::exit(1);
    };
    thread::Builder::new().stack_size(64 * 1024).spawn(watch).map(drop)
}
