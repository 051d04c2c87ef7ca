//! Short digests of tools, which show that a tool has changed even when there is no lock.

use outrigger_crds::report::Fingerprints;
use outrigger_formats::{excerpt, printable};
use ring::digest::{SHA256, digest};
use serde_json::json;

use crate::Entry;

/// How many bytes of names one message gives for each kind of change. An Event holds 1,024 bytes in all.
const NAMES_BYTES: usize = 280;
/// The limits that keep a sidecar's report small, whatever its upstream lists.
const MAX_REPORTED: usize = 5000;
const MAX_NAME_BYTES: usize = 128;

/// The digest is the same in every process, so that one pod's can be compared with another's.
pub(crate) fn of(entry: &Entry) -> String {
    let mut all = json!([entry.request, entry.canonical(), entry.answer]);
    all.sort_all_objects();
    let digest = digest(&SHA256, all.to_string().as_bytes());
    digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn for_report(all: &Fingerprints) -> Fingerprints {
    let fitting = all.iter().filter(|(name, _)| name.len() <= MAX_NAME_BYTES).take(MAX_REPORTED);
    fitting.map(|(name, digest)| (name.clone(), digest.clone())).collect()
}

/// A message that names the tools that have changed, if any have.
pub fn describe_change(before: &Fingerprints, now: &Fingerprints) -> Option<String> {
    let changed = now.iter().filter(|(name, digest)| before.get(*name).is_some_and(|old| old != *digest));
    let kinds = [
        ("new", Vec::from_iter(now.keys().filter(|name| !before.contains_key(*name)))),
        ("changed", changed.map(|(name, _)| name).collect()),
        ("gone", before.keys().filter(|name| !now.contains_key(*name)).collect()),
    ];
    let kinds = kinds.iter().filter(|(_, names)| !names.is_empty());
    let parts = Vec::from_iter(kinds.map(|(kind, names)| format!("{kind}: {}", abridged(names))));
    (!parts.is_empty()).then(|| format!("the tools from the upstream have changed; {}", parts.join("; ")))
}

fn abridged(names: &[&String]) -> String {
    let (mut shown, mut bytes) = (Vec::new(), 0);
    for name in names {
        let name = excerpt(&printable(name), 64).into_owned();
        bytes += name.len() + ", ".len();
        if bytes > NAMES_BYTES {
            return format!("{} and {} more", shown.join(", "), names.len() - shown.len());
        }
        shown.push(name);
    }
    shown.join(", ")
}
