//! A non-blocking writer for log and audit lines. If the reader stalls, whole lines are dropped and counted.

use std::{io, sync::Arc, thread, time::Duration};

use parking_lot::{Condvar, Mutex};
use prometheus::IntCounter;
use serde::Serialize;

const MAX_QUEUED_BYTES: usize = 1 << 20;

/// Lines are batched for this long between writes, so that a busy sidecar makes few system calls.
const GATHER: Duration = Duration::from_millis(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Output(Arc<Shared>);

struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
    dropped: IntCounter,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    is_writing: bool,
}

impl Output {
    pub fn new(writer: impl io::Write + Send + 'static, dropped: IntCounter) -> Self {
        let shared = Arc::new(Shared { queue: Mutex::default(), changed: Condvar::new(), dropped });
        let output = Self(shared.clone());
        thread::spawn(move || shared.drain_into(writer));
        output
    }

    pub fn write_json(&self, value: &impl Serialize) {
        self.add(|lines| {
            serde_json::to_writer(&mut *lines, value).ok();
            lines.push(b'\n');
        });
    }

    fn add(&self, write_line: impl FnOnce(&mut Vec<u8>)) {
        let mut queue = self.0.queue.lock();
        if queue.lines.len() >= MAX_QUEUED_BYTES {
            return self.0.dropped.inc();
        }
        write_line(&mut queue.lines);
        self.0.changed.notify_all();
    }

    pub fn flush(&self) {
        let is_busy = |queue: &mut Queue| queue.is_writing || !queue.lines.is_empty();
        self.0.changed.wait_while_for(&mut self.0.queue.lock(), is_busy, FLUSH_TIMEOUT);
    }
}

impl Shared {
    fn drain_into(&self, mut writer: impl io::Write) {
        let mut batch = Vec::new();
        loop {
            let mut queue = self.queue.lock();
            queue.is_writing = false;
            self.changed.notify_all();
            self.changed.wait_while(&mut queue, |queue| queue.lines.is_empty());
            queue.is_writing = true;
            std::mem::swap(&mut batch, &mut queue.lines);
            drop(queue);

            if writer.write_all(&batch).and_then(|()| writer.flush()).is_err() {
                self.dropped.inc_by(batch.iter().filter(|byte| **byte == b'\n').count() as u64);
            }
            batch.clear();
            thread::sleep(GATHER);
        }
    }
}

/// `tracing` writes each event in a single call, so an event is never partly dropped.
impl io::Write for &Output {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.add(|lines| lines.extend_from_slice(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> tracing_subscriber::fmt::MakeWriter<'a> for Output {
    type Writer = &'a Self;

    fn make_writer(&'a self) -> Self::Writer {
        self
    }
}
