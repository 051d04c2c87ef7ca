//! Immutable Secrets and ConfigMaps, which a kubelet reads once and then no longer watches.
//!
//! When one is deleted or replaced, pods keep its old contents, and so do new pods on a node that still has it.
//! Nothing shows when every node has let go, so that name is not trusted again.

use std::collections::BTreeSet;

use outrigger_crds::ImmutableMount;

use super::Mount;

#[derive(Debug, Default)]
pub struct Immutables(pub Vec<ImmutableMount>);

impl Immutables {
    /// Notes the uid that `mount` has now, if it exists. Returns whether its volume may hold an earlier object.
    pub fn is_stale(&mut self, mount: &Mount, uid: Option<&str>, is_immutable: bool) -> bool {
        let volume = mount.volume();
        if let Some(first) = self.0.iter().find(|known| known.volume == volume) {
            return uid != Some(&first.uid);
        }
        self.0.extend(uid.filter(|_| is_immutable).map(|uid| ImmutableMount { volume, uid: uid.into() }));
        false
    }

    /// Forgets all but these, once no pod mounts any other.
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
