//! The main loops of the worker processes. Each answers on standard input and output until they close, and must
//! be called before anything else takes memory.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Stdin},
    os::fd::AsFd,
    process,
    rc::Rc,
};

use outrigger_jq::Interpreter;
use outrigger_query::Request;
use outrigger_worker::limits;

use super::{plan::STACK, queries, wire};

/// The size of a pipe, so that one call can fill or drain it.
const BUFFER: usize = 64 * 1024;

pub fn run_expressions(parent: u32, heap: u64) -> io::Result<()> {
    let (mut requests, mut answers) = start(parent, heap)?;
    let mut interpreter = Interpreter::default();
    while !requests.fill_buf()?.is_empty() {
        let (task, input) = wire::read_request(&mut requests)?;
        wire::write_answer(&mut answers, &interpreter.run(&task, &input))?;
    }
    Ok(())
}

pub fn run_queries(parent: u32, heap: u64) -> io::Result<()> {
    limits::low_priority()?;
    let pipes = Rc::new(RefCell::new(start(parent, heap)?));
    loop {
        let Some(program) = queries::wire::read_program(&mut pipes.borrow_mut().0)? else { return Ok(()) };
        let lent = pipes.clone();
        let finished = outrigger_query::run(&program, move |request| {
            let (input, output) = &mut *lent.borrow_mut();
            let reply = queries::wire::write_request(output, &request)
                .and_then(|()| queries::wire::read_reply(input));
            // The sidecar has gone, and the program must not catch that.
            reply.unwrap_or_else(|_| process::exit(1))
        });
        queries::wire::write_request(&mut pipes.borrow_mut().1, &Request::Finish(finished))?;
    }
}

/// Opens the pipes, and sets the limits.
fn start(parent: u32, heap: u64) -> io::Result<(BufReader<Stdin>, BufWriter<File>)> {
    // `Stdout` would search every answer for line breaks.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let pipes = (BufReader::with_capacity(BUFFER, io::stdin()), BufWriter::with_capacity(BUFFER, stdout));
    limits::exit_with(parent)?;
    limits::heap(heap)?;
    limits::stack(STACK)?;
    Ok(pipes)
}
