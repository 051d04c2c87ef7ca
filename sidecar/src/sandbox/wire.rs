//! What goes through a worker's pipes.
//!
//! The parent sends a [`Setup`] line, then requests: a line with a task and a length, and that much
//! input. Each answer is one line of fields with tabs between them. Compact JSON has no tab or line
//! break, so values need no escaping.

use std::io::{self, BufRead, Write};

use outrigger_formats::json;
use outrigger_jq::{Error, Job, Output, Task};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The size of a pipe, so that one call can fill or drain it.
pub(super) const BUFFER: usize = 64 * 1024;

pub(super) type Answer = Result<Output, Error>;

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub parent: u32,
    pub heap: u64,
}

pub(super) fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages serialize");
    line.push(b'\n');
    line
}

pub(super) fn read_line<T: DeserializeOwned>(pipe: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    pipe.read_line(&mut line)?;
    Ok(json::parse(&line)?)
}

pub(super) fn request(job: &Job<'_>) -> Vec<u8> {
    let mut request = line(&(job.task(), job.input.len()));
    request.extend_from_slice(job.input.as_bytes());
    request
}

pub(super) fn read_request(pipe: &mut impl BufRead) -> io::Result<(Task, String)> {
    let (task, length) = read_line(pipe)?;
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

pub(super) fn parse_answer(line: &str) -> io::Result<Answer> {
    let mut fields = line.strip_suffix('\n').ok_or(io::ErrorKind::UnexpectedEof)?.split('\t');
    match fields.next() {
        Some("values") => Ok(Ok(Output::Values(fields.map(String::from).collect()))),
        Some("caught") => Ok(Ok(Output::Caught(fields.collect()))),
        _ => Ok(Err(serde_json::from_str(fields.next().unwrap_or_default())?)),
    }
}
