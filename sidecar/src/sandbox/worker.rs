//! The main loop of a jq worker process.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter},
    os::fd::AsFd,
};

use outrigger_jq::Interpreter;
use outrigger_worker::limits;

use super::{plan::STACK, wire};

/// The size of a pipe, so that one call can fill or drain it.
const BUFFER: usize = 64 * 1024;

/// Answers requests on standard input until it closes. Call it before anything else takes memory.
pub fn work(parent: u32, heap: u64) -> io::Result<()> {
    let mut requests = BufReader::with_capacity(BUFFER, io::stdin());
    // `Stdout` would search every answer for line breaks.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut answers = BufWriter::with_capacity(BUFFER, stdout);

    limits::exit_with(parent)?;
    limits::heap(heap)?;
    limits::stack(STACK)?;

    let mut interpreter = Interpreter::default();
    while !requests.fill_buf()?.is_empty() {
        let (task, input) = wire::read_request(&mut requests)?;
        wire::write_answer(&mut answers, &interpreter.run(&task, &input))?;
    }
    Ok(())
}
