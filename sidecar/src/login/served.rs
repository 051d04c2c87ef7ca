//! Remembers a few reads that succeeded. Sending one again tells an ended session from a forbidden request.

use std::collections::VecDeque;

use outrigger_rest::Outgoing;

const MAX_READS: usize = 8;
const MAX_READ_BYTES: usize = 2048;

#[derive(Default)]
pub struct Served {
    /// Oldest first. They outlast their session, since the next may end before it serves anything.
    reads: VecDeque<Outgoing>,
    /// Whether any call has succeeded since the last login.
    pub in_this_session: bool,
}

impl Served {
    pub fn add(&mut self, read: Option<&Outgoing>) {
        self.in_this_session = true;
        let Some(read) = read.filter(|read| size(read) <= MAX_READ_BYTES) else { return };
        if !self.reads.iter().any(|known| known.target == read.target && known.body == read.body) {
            if self.reads.len() == MAX_READS {
                self.reads.pop_front();
            }
            self.reads.push_back(read.clone());
        }
    }

    /// The read whose URL begins most like that of `request`, and so is least likely to be a public page.
    pub fn most_like(&self, request: &Outgoing) -> Option<Outgoing> {
        let shared = |read: &&Outgoing| {
            read.target.bytes().zip(request.target.bytes()).take_while(|(one, other)| one == other).count()
        };
        self.reads.iter().max_by_key(shared).cloned()
    }

    pub fn forget_reads(&mut self) {
        self.reads.clear();
    }
}

fn size(request: &Outgoing) -> usize {
    request.target.len() + request.body.len() + request.headers.values().map(|it| it.len()).sum::<usize>()
}
