//! Watches a configuration source on its own thread, so that a slow disk or a large file delays no call.
//!
//! It polls: inotify instances are a per-node resource that a sidecar in every pod would exhaust.

use std::{
    fs,
    path::PathBuf,
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use tokio::sync::watch;

use super::{Config, Source};

const POLL: Duration = Duration::from_millis(100);

/// The debounce time: files must be unchanged this long, so that a half-written file is not read.
const SETTLE: Duration = Duration::from_millis(30);

/// A read that failed is tried again after this many polls.
const POLLS_PER_RETRY: u64 = 5;

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64, u64)>)>;

/// Reads `source` now, and again whenever it changes.
pub fn watch(mut source: Box<dyn Source>) -> watch::Receiver<Arc<[Config]>> {
    let mut seen = stamps(&*source);
    let (sender, receiver) = watch::channel(Config::read_all(&mut *source, &[]));
    thread::spawn(move || {
        for poll in (0_u64..).take_while(|_| !sender.is_closed()) {
            thread::sleep(POLL);
            let has_changed = settle(&*source, &mut seen);
            if has_changed || (source.should_retry() && poll.is_multiple_of(POLLS_PER_RETRY)) {
                let before = sender.borrow().clone();
                let now = Config::read_all(&mut *source, &before);
                // A retry that finds the same problems does not trigger a reload.
                if has_changed || !now.iter().map(|it| &it.problems).eq(before.iter().map(|it| &it.problems))
                {
                    sender.send_replace(now);
                }
            }
        }
    });
    receiver
}

/// Waits until the files stop changing, and returns whether they differ from `seen`.
fn settle(source: &dyn Source, seen: &mut Stamps) -> bool {
    let mut has_changed = false;
    loop {
        let now = stamps(source);
        if now == *seen {
            return has_changed;
        }
        (*seen, has_changed) = (now, true);
        thread::sleep(SETTLE);
    }
}

fn stamps(source: &dyn Source) -> Stamps {
    use std::os::unix::fs::MetadataExt;

    let stamp = |path: &PathBuf| {
        let file = fs::metadata(path).ok().filter(|file| file.is_file() || file.is_dir())?;
        Some((file.modified().ok()?, file.len(), file.ino()))
    };
    source.paths().into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}
