//! Tracks mounted immutable Secrets and ConfigMaps, which a kubelet reads once and then stops watching.
//!
//! When such an object is deleted or replaced, pods keep the old contents, and so do new pods on a node that
//! still caches it. There is no way to tell when every node has dropped it, so its name is not trusted again.

use std::collections::BTreeSet;

use outrigger_crds::ImmutableMount;

use super::Mount;

#[derive(Debug, Default)]
pub struct Immutables(pub Vec<ImmutableMount>);

impl Immutables {
    /// Records the uid of an immutable `mount`. Returns whether its volume may hold an earlier object's data.
    pub fn is_stale(&mut self, mount: &Mount, uid: Option<&str>, is_immutable: bool) -> bool {
        let volume = mount.volume();
        if let Some(first) = self.0.iter().find(|known| known.volume == volume) {
            return uid != Some(&first.uid);
        }
        self.0.extend(uid.filter(|_| is_immutable).map(|uid| ImmutableMount { volume, uid: uid.into() }));
        false
    }

    /// Forgets every object but `mounts`. Call it only once no pod mounts any other object.
    pub fn retain(&mut self, mounts: &BTreeSet<Mount>) {
        self.0.retain(|known| mounts.iter().any(|mount| mount.volume() == known.volume));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::MountKind;

    #[test]
    fn only_what_follows_an_immutable_object_is_stale() {
        let (mut known, keys) =
            (Immutables::default(), Mount { kind: MountKind::Secret, name: "keys".into() });
        let history =
            [(Some("a"), false), (None, false), (Some("b"), true), (None, false), (Some("c"), false)];
        let stale = history.map(|(uid, is_immutable)| known.is_stale(&keys, uid, is_immutable));
        assert_eq!(stale, [false, false, false, true, true]);
    }
}
