//! Reconciles the gateway-only state: the members, the replicas' addresses and the signing key.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use outrigger_crds::handoff::Federation;
use ring::{
    rand::{SystemRandom, generate},
    signature::{Ed25519KeyPair, KeyPair},
};
use serde::de::IgnoredAny;

use super::{Reconciler, Stop};
use crate::{
    cluster::{Error, Head, Kind, Write},
    decide::{CheckedSpec, Reason, is_made_for},
    names::PUBLIC_KEY_ANNOTATION,
};

impl Reconciler<'_> {
    /// The gateway and member data for the handoff, or `None` until the directory has synced.
    pub(super) fn federation(&mut self, valid: &CheckedSpec, latest: &CheckedSpec) -> Option<Federation> {
        let directory = self.context.shared.directory.read(self.id)?;
        let Some(entries) = &valid.members else { return Some(directory.for_member(self.id)) };
        let entries = (entries.as_slice(), latest.members.as_deref().unwrap_or_default());
        let (federation, membership) = directory.for_gateway(self.id, entries, &self.membership);
        drop(directory);
        self.membership = membership;
        // Include starting pods, which could become ready before the other replicas learn of them.
        let pods = self.context.pods.of(self.id).into_iter();
        let pods = pods.filter(|pod| !pod.terminating && pod.unready_since.is_none());
        Some(Federation { replicas: pods.filter_map(|pod| pod.mcp).collect(), ..federation })
    }

    /// Creates the signing key's Secret if it is missing, so deleting the Secret rotates the key.
    pub(super) async fn keep_signing_key(&mut self) -> Result<(), Stop> {
        let name = self.id.names().signing_key().name;
        let Some(Head { metadata: found, .. }) = self.objects.head(Kind::Secret, &name).await? else {
            self.membership.public_key = None;
            let (seed, public) =
                new_key().ok_or_else(|| Error::Check("the system gives no random numbers".into()))?;
            let write = Write::Create(self.owner.signing_key(&seed, &public));
            let created = self.objects.write::<IgnoredAny>(Kind::Secret, &name, write).await;
            self.objects.uncache(Kind::Secret, &name);
            // Retry the reconcile, since the watch has not delivered the new Secret yet.
            return Err(created.err().unwrap_or(Error::Stale).into());
        };
        let public = found.annotations.as_ref().and_then(|all| all.get(PUBLIC_KEY_ANNOTATION));
        self.membership.public_key = public.filter(|_| is_made_for(self.id, &found)).cloned();
        if self.membership.public_key.is_none() {
            let message = format!("Secret {name} belongs to someone else; rename it or the gateway");
            return Err(Reason::NameConflict.because(message).into());
        }
        Ok(())
    }
}

/// An Ed25519 seed and its public key, in base64url.
fn new_key() -> Option<(String, String)> {
    let seed: [u8; 32] = generate(&SystemRandom::new()).ok()?.expose();
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed).ok()?;
    Some((BASE64_URL_SAFE_NO_PAD.encode(seed), BASE64_URL_SAFE_NO_PAD.encode(pair.public_key())))
}
