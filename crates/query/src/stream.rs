//! The records of one call of `records`. It holds one part of the list, and asks for the next when that is used up.

use std::{ops::Range, rc::Rc, vec};

use outrigger_formats::{fields, json::read};
use outrigger_jq::{Step, query::Records};
use outrigger_rest::{Notice, Part};

use crate::{Request, list, session::Session};

const ONE_PAGE: &str =
    "For the whole list, pass neither, and do not loop over pages. For one page, use call.";

pub(crate) struct Stream {
    session: Rc<Session>,
    id: u32,
    tool: String,
    state: State,
    /// Where the records are. If the query does not say, the first page with a list does.
    path: Option<Vec<Step>>,
    /// The member names of the first page.
    members: Option<Vec<String>>,
    part: String,
    unread: vec::IntoIter<Range<usize>>,
    count: usize,
    /// The field in which the first page counts the whole list, and that count.
    total: Option<(String, usize)>,
}

enum State {
    Unopened { arguments: String },
    Open,
    Ended,
}

impl Stream {
    pub fn new(session: Rc<Session>, (tool, arguments): (&str, &str), path: Option<Vec<Step>>) -> Self {
        let (members, part, unread, count, total) = Default::default();
        let state = State::Unopened { arguments: arguments.into() };
        Self {
            id: session.new_stream_id(),
            session,
            tool: tool.into(),
            state,
            path,
            members,
            part,
            unread,
            count,
            total,
        }
    }

    /// Returns false at the end of the list.
    fn advance(&mut self) -> Result<bool, String> {
        let (stream, tool) = (self.id, self.tool.clone());
        let request = match std::mem::replace(&mut self.state, State::Ended) {
            State::Unopened { arguments } => {
                if starts_late(&arguments) {
                    self.warn(format!("records read {tool} from that page or offset to the end. {ONE_PAGE}"));
                }
                Request::Open { stream, tool, arguments }
            }
            State::Open => Request::Next { stream },
            State::Ended => return Ok(false),
        };
        let Some(part) = self.session.ask(request)? else {
            if let Some((field, total)) = self.total.take().filter(|(_, total)| *total > self.count) {
                let (tool, count) = (&self.tool, self.count);
                self.warn(format!(
                    "{tool} gave {count} records, but its {field} is {total}, so more may remain."
                ));
            }
            return Ok(false);
        };
        self.state = State::Open;
        self.read(part).map_err(|why| format!("the answer of {} {why}", self.tool))?;
        Ok(true)
    }

    fn read(&mut self, Part { json, slice, .. }: Part) -> Result<(), String> {
        if self.path.is_none()
            && let Some(found) = list::find(&json)?
        {
            if !found.is_certain {
                let notice =
                    format!("The records of {} were taken from {}.", self.tool, fields::path(&found.keys));
                self.session.witness.borrow_mut().note(notice.into());
            }
            self.path = Some(found.keys.into_iter().map(Step::Field).collect());
        }
        let Some(path) = &self.path else { return Ok(()) };
        // What lies beside the sliced list is the same in every slice, and counts once.
        if slice.is_some_and(|slice| slice.index > 0 && !list::leads_through(path, &slice.list)) {
            return Ok(());
        }
        let names = || read::members(&json).into_iter().flatten().map(|(name, _)| name.to_owned());
        let records = match (list::at(&json, path), &self.members) {
            (Ok(records), _) => records,
            // Many services leave out an empty list. A new member, such as `error`, suggests a failure instead.
            (Err(_), Some(known)) if json.starts_with('{') && names().all(|it| known.contains(&it)) => {
                Vec::new()
            }
            (Err(why), _) => return Err(why),
        };
        if self.members.is_none() {
            (self.members, self.total) = (Some(names().collect()), list::total(&json, path));
        }
        if self.count == 0 && !records.is_empty() {
            let mut witness = self.session.witness.borrow_mut();
            witness.sample_each(format!("Records of {} have", self.tool), &records);
        }
        let place = |record: &&str| {
            let start = record.as_ptr().addr() - json.as_ptr().addr();
            start..start + record.len()
        };
        self.count += records.len();
        (self.unread, self.part) = (Vec::from_iter(records.iter().map(place)).into_iter(), json);
        Ok(())
    }

    /// Says, ahead of the value, that it may rest on a part of the list.
    fn warn(&self, text: String) {
        self.session.witness.borrow_mut().note(Notice { leads: true, ..text.into() });
    }

    fn close(&mut self) {
        if let State::Open = std::mem::replace(&mut self.state, State::Ended) {
            self.session.ask(Request::Close { stream: self.id }).ok();
        }
    }
}

/// Whether `arguments` skip the start of a list. A loop over pages would then count most records several times.
fn starts_late(arguments: &str) -> bool {
    read::members(arguments).into_iter().flatten().any(|(name, value)| {
        let number = value.trim_matches('"').parse::<u64>();
        matches!((name.trim_matches('"'), number), ("page", Ok(2..)) | ("offset", Ok(1..)))
    })
}

impl Records for Stream {
    fn next(&mut self) -> Result<Option<&str>, String> {
        loop {
            if let Some(record) = self.unread.next() {
                return Ok(Some(&self.part[record]));
            }
            match self.advance() {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(why) => {
                    // The model sees this only if the query catches the error, and so has a value.
                    let (tool, count) = (&self.tool, self.count);
                    self.warn(format!(
                        "The list from {tool} is incomplete: it failed after {count} records."
                    ));
                    self.close();
                    return Err(why);
                }
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.close();
    }
}
