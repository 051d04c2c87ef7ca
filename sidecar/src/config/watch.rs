//! Follows a source on a thread of its own, so that a slow disk or a large file delays no call.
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

/// How long files must rest before they are read, so that half of a save is not taken for an edit.
const SETTLE: Duration = Duration::from_millis(30);

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64, u64)>)>;

/// Reads `source` now, and again whenever it changes.
pub fn watch(mut source: Box<dyn Source>) -> watch::Receiver<Arc<Config>> {
    let mut seen = stamps(&*source);
    let mut config = Arc::new(Config::default().reread(&mut *source));
    let (sender, receiver) = watch::channel(config.clone());
    thread::spawn(move || {
        while !sender.is_closed() {
            thread::sleep(POLL);
            let mut now = stamps(&*source);
            while now != seen {
                seen = now;
                thread::sleep(SETTLE);
                now = stamps(&*source);
                if now == seen {
                    config = Arc::new(config.reread(&mut *source));
                    sender.send_replace(config.clone());
                }
            }
        }
    });
    receiver
}

fn stamps(source: &dyn Source) -> Stamps {
    use std::os::unix::fs::MetadataExt;

    let stamp = |path: &PathBuf| {
        let file = fs::metadata(path).ok().filter(|file| file.is_file() || file.is_dir())?;
        Some((file.modified().ok()?, file.len(), file.ino()))
    };
    source.paths().into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}
