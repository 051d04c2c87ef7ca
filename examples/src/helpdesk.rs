//! An example helpdesk API: Markdown articles, paginated tickets, and staff records with private fields.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::rest::{Api, Call, Response, error, ok, respond};

const PAGE_SIZE: usize = 10;
const MAX_TICKETS: usize = 10_000;

const ARTICLES: [(&str, &str); 3] = [
    ("reset-password", "# Reset a password\n\nChoose **Forgot password**. The link lasts an hour.\n"),
    ("vpn", "# Connect to the VPN\n\nInstall the client, then sign in with your work account.\n"),
    ("refunds", "# Refunds\n\nA refund reaches the original card within five working days.\n"),
];

/// Each support agent's id, name, and whether they are active.
const AGENTS: [(&str, &str, bool); 3] =
    [("A1", "First line", true), ("A2", "Billing desk", true), ("A3", "Night shift", false)];

const SUBJECTS: [&str; 5] = [
    "Cannot sign in",
    "VPN drops every hour",
    "Refund not received",
    "Printer is offline",
    "Invoice is wrong",
];

pub struct Helpdesk {
    /// Oldest first.
    tickets: Vec<Ticket>,
}

#[derive(Serialize)]
struct Ticket {
    id: usize,
    subject: String,
    status: &'static str,
    assignee: Option<&'static str>,
}

#[derive(Deserialize)]
struct NewTicket {
    subject: String,
}

impl Default for Helpdesk {
    fn default() -> Self {
        let ticket = |id: usize| Ticket {
            id,
            subject: SUBJECTS[id % SUBJECTS.len()].into(),
            status: if id.is_multiple_of(4) { "closed" } else { "open" },
            assignee: Some(AGENTS[id % AGENTS.len()].0),
        };
        Self { tickets: (1..=32).map(ticket).collect() }
    }
}

impl Api for Helpdesk {
    fn answer(&mut self, call: &Call<'_>) -> Response {
        let number = |name, default| call.query(name).map_or(Ok(default), str::parse::<usize>);
        match (call.method, call.path.as_slice()) {
            ("GET", ["kb"]) => ok(json!(ARTICLES.map(|(id, _)| id))),
            ("GET", ["kb", wanted]) => match ARTICLES.iter().find(|(id, _)| id == wanted) {
                Some((_, text)) => respond(StatusCode::OK, "text/markdown; charset=utf-8", (*text).into()),
                None => error(StatusCode::NOT_FOUND, format!("there is no article {wanted}")),
            },
            ("GET", ["tickets"]) => match number("limit", PAGE_SIZE) {
                Ok(limit) => ok(json!(self.tickets.iter().rev().take(limit).collect::<Vec<_>>())),
                Err(_) => error(StatusCode::BAD_REQUEST, "limit must be a number"),
            },
            ("GET", ["tickets", "search"]) => match number("page", 1) {
                Ok(page @ 1..) => ok(self.search(call, page)),
                _ => error(StatusCode::BAD_REQUEST, "page must be a number from 1"),
            },
            ("POST", ["tickets"]) => match call.json() {
                Ok(ticket) => self.open(ticket),
                Err(cause) => error(StatusCode::BAD_REQUEST, cause),
            },
            ("GET", ["agents"]) => ok(json!(AGENTS.map(|agent| self.staff_record(agent)))),
            _ => error(StatusCode::NOT_FOUND, "no such route"),
        }
    }
}

impl Helpdesk {
    fn search(&self, call: &Call<'_>, page: usize) -> Value {
        let words = call.query("q").unwrap_or_default().to_lowercase();
        let found: Vec<_> = (self.tickets.iter().rev())
            .filter(|ticket| ticket.subject.to_lowercase().contains(&words))
            .filter(|ticket| call.query("status").is_none_or(|status| status == ticket.status))
            .collect();
        let mut pages = found.chunks(PAGE_SIZE).skip(page - 1);
        json!({"results": pages.next().unwrap_or_default(), "hasMore": pages.next().is_some()})
    }

    fn open(&mut self, NewTicket { subject }: NewTicket) -> Response {
        if self.tickets.len() == MAX_TICKETS {
            return error(StatusCode::INSUFFICIENT_STORAGE, "the helpdesk is full");
        }
        let id = self.tickets.len() + 1;
        self.tickets.push(Ticket { id, subject, status: "open", assignee: None });
        respond(StatusCode::CREATED, "application/json", json!({"id": id}).to_string())
    }

    fn staff_record(&self, (id, name, active): (&str, &str, bool)) -> Value {
        let open =
            self.tickets.iter().filter(|ticket| ticket.assignee == Some(id) && ticket.status == "open");
        json!({
            "id": id,
            "name": name,
            "active": active,
            "email": format!("{}@example.com", id.to_lowercase()),
            "queue": open.map(|ticket| ticket.id).collect::<Vec<_>>(),
        })
    }
}
