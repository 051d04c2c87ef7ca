//! The format of a jq worker's requests and answers.
//!
//! A request is a line with a task and a length, followed by that much input. An answer is one line of
//! tab-separated fields. Compact JSON has no tab or line break, so values need no escaping.

use std::io::{self, BufRead, Write};

use outrigger_formats::json;
use outrigger_jq::{Error, Job, Output, Task};

pub(super) type Answer = Result<Output, Error>;

pub(super) fn request(job: &Job<'_>) -> Vec<u8> {
    let mut request = serde_json::to_vec(&(job.task(), job.input.len())).expect("a task serializes");
    request.push(b'\n');
    request.extend_from_slice(job.input.as_bytes());
    request
}

pub(super) fn read_request(pipe: &mut impl BufRead) -> io::Result<(Task, String)> {
    let mut line = String::new();
    pipe.read_line(&mut line)?;
    let (task, length) = json::parse(&line)?;
    let mut input = vec![0; length];
    pipe.read_exact(&mut input)?;
    Ok((task, String::from_utf8(input).map_err(io::Error::other)?))
}

pub(super) fn write_answer(pipe: &mut impl Write, answer: &Answer) -> io::Result<()> {
    match answer {
        Ok(Output::Values(values)) => {
            write!(pipe, "values")?;
            values.iter().try_for_each(|value| write!(pipe, "\t{value}"))?;
        }
        Ok(Output::Caught(value)) => write!(pipe, "caught\t{value}")?,
        Err(error) => write!(pipe, "error\t{}", serde_json::to_string(error)?)?,
    }
    writeln!(pipe)?;
    pipe.flush()
}

pub(super) fn parse_answer(line: &str) -> Answer {
    let mut fields = line.split('\t');
    match fields.next() {
        Some("values") => Ok(Output::Values(fields.map(String::from).collect())),
        Some("caught") => Ok(Output::Caught(fields.collect())),
        _ => Err(serde_json::from_str(fields.next().unwrap_or_default())
            .unwrap_or_else(|error| Error::Unavailable(format!("a worker's answer is unreadable: {error}")))),
    }
}
