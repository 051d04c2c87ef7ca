//! Buffers the latest calls in this process's own audit log, and broadcasts new calls to subscribers.

use std::{collections::VecDeque, io, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::calls::{Call, CallEvent};

const MAX_KEPT: usize = 5000;

#[derive(Clone, Default)]
pub struct History(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    kept: VecDeque<CallEvent>,
    followers: Vec<mpsc::Sender<CallEvent>>,
}

struct Writer {
    history: History,
    unended: Vec<u8>,
}

impl History {
    pub fn writer(&self) -> impl io::Write + use<> {
        Writer { history: self.clone(), unended: Vec::new() }
    }

    /// Streams the buffered calls, then new calls. The stream ends if its reader falls far behind.
    pub fn follow(&self) -> mpsc::Receiver<CallEvent> {
        let ((sender, receiver), mut state) = (mpsc::channel(2 * MAX_KEPT), self.0.lock());
        state.kept.iter().for_each(|call| _ = sender.try_send(call.clone()));
        state.followers.retain(|follower| !follower.is_closed());
        state.followers.push(sender);
        receiver
    }

    fn add(&self, call: CallEvent) {
        let State { kept, followers } = &mut *self.0.lock();
        followers.retain(|follower| follower.try_send(call.clone()).is_ok());
        kept.drain(..kept.len().saturating_sub(MAX_KEPT - 1));
        kept.push_back(call);
    }
}

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unended.extend(bytes);
        let ended = self.unended.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let lines = String::from_utf8_lossy(&self.unended[..ended]);
        lines.lines().filter_map(Call::parse).for_each(|call| self.history.add(CallEvent::Call(call.into())));
        self.unended.drain(..ended);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
