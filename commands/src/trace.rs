//! Formats a trace as text for a terminal.

use outrigger_formats::printable;
use outrigger_sidecar::workbench::{Event, Hop, RawAnswer};

/// Request lines start with `>`, response lines with `<`, and a step's value with `=`.
pub fn describe(event: &Event) -> String {
    match event {
        Event::Step { name, value } => marked('=', &format!("step {name}: {value}")),
        Event::Hop(hop) => {
            let Hop { request, is_login, answer } = &**hop;
            let answer = answer.as_ref().map_or_else(|why| format!("failed: {why}"), describe_answer);
            let heading = if *is_login { "# a step of the login, so most of it is withheld\n" } else { "" };
            format!("{heading}{}\n{}", marked('>', &request.to_string()), marked('<', &answer))
        }
    }
}

fn describe_answer(RawAnswer { status, headers, body, took }: &RawAnswer) -> String {
    let headers: String = headers.iter().map(|(name, value)| format!("\n{name}: {value}")).collect();
    let body = body.as_deref().filter(|body| !body.is_empty()).map(|body| format!("\n\n{}", body_text(body)));
    format!("{status} after {:.1} ms{headers}{}", took.as_secs_f64() * 1000.0, body.unwrap_or_default())
}

pub fn body_text(body: &[u8]) -> String {
    match body.contains(&0) {
        true => format!("({} bytes that are not text)", body.len()),
        false => String::from_utf8_lossy(body).into_owned(),
    }
}

fn marked(mark: char, text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| format!("{mark} {}", printable(line)).trim_end().to_owned()))
        .join("\n")
}
