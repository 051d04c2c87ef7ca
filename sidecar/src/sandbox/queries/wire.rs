//! The format of a query worker's messages.
//!
//! Each is a line of JSON. A reply's line has the length of its part, which follows as it is.

use std::io::{self, BufRead, Write};

use outrigger_formats::json;
use outrigger_query::{Reply, Request};
use outrigger_rest::{Part, Slice};
use serde::Serialize;

type Head = Result<Option<(Option<Slice>, usize)>, String>;

pub fn program(program: &str) -> Vec<u8> {
    line(&program)
}

/// `None` once the pipe has closed.
pub fn read_program(pipe: &mut impl BufRead) -> io::Result<Option<String>> {
    pipe.lines().next().map(|line| Ok(json::parse(&line?)?)).transpose()
}

pub fn write_request(pipe: &mut impl Write, request: &Request) -> io::Result<()> {
    pipe.write_all(&line(request))?;
    pipe.flush()
}

pub fn reply(reply: Reply) -> Vec<u8> {
    let mut json = String::new();
    let head: Head = reply.map(|part| {
        let part = part?;
        json = part.json;
        Some((part.slice, json.len()))
    });
    [&line(&head), json.as_bytes()].concat()
}

pub fn read_reply(pipe: &mut impl BufRead) -> io::Result<Reply> {
    let mut line = String::new();
    pipe.read_line(&mut line)?;
    let (slice, length) = match json::parse::<Head>(&line)? {
        Ok(Some(head)) => head,
        other => return Ok(other.map(|_| None)),
    };
    let mut json = vec![0; length];
    pipe.read_exact(&mut json)?;
    Ok(Ok(Some(Part { slice, ..Part::whole(String::from_utf8(json).map_err(io::Error::other)?) })))
}

fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message serializes");
    line.push(b'\n');
    line
}
