//! The names of a connection's Kubernetes objects, labels, annotations and ports.

use std::fmt::Write;

use outrigger_crds::{KeyRef, TargetRef, WorkloadKind};

pub const FINALIZER: &str = "mcp.outrigger.dev/sidecar";
/// A label on every pod that has a sidecar, so that the operator and Prometheus can watch only those pods.
pub const SIDECAR_LABEL: &str = "mcp.outrigger.dev/sidecar";
/// Plus a connection's name, the key of the pod label that its Service selects, and of the `Mark` annotation.
pub const CONNECTION_PREFIX: &str = "connection.mcp.outrigger.dev/";
/// The prefix of the names of every sidecar container and its volumes.
pub const CONTAINER_PREFIX: &str = "outrigger-";
/// A label on a canary pod, which only tests the sidecar's image.
pub const CANARY_LABEL: &str = "mcp.outrigger.dev/canary";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
pub const MANAGER: &str = "outrigger";
/// An annotation on each object that the operator creates, with the name of the owning connection.
pub const OWNER_ANNOTATION: &str = "mcp.outrigger.dev/connection";
/// The same annotation for an object that a gateway owns.
pub const GATEWAY_ANNOTATION: &str = "mcp.outrigger.dev/gateway";
/// An annotation on a gateway's signing key Secret, so that the operator need not read the private key.
pub const PUBLIC_KEY_ANNOTATION: &str = "mcp.outrigger.dev/public-key";

/// The message for a name that fails [`is_object_name`].
pub const OBJECT_NAME: &str = "must be a Kubernetes name: lower-case letters, digits, '-' and '.'";

const MAX_LABEL: usize = 63;
const SHORT_DIGEST: usize = 8;

/// The SHA-256 of `text`, in hex.
pub fn digest(text: &str) -> String {
    let sum = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    sum.as_ref().iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// A prefix of the digest, long enough to distinguish a few names.
pub fn short_digest(text: &str) -> String {
    digest(text)[..SHORT_DIGEST].into()
}

/// Whether `name` is a valid Kubernetes name. Any other is unsafe in a URL, and in a volume blocks the pod.
pub fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let allowed = label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        allowed && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// Joins `prefix`, `name` and `suffix` into a DNS label that starts with a letter. A name that must be
/// changed to fit gets a digest, so that two names never share a label.
fn label(prefix: &str, name: &str, suffix: &str) -> String {
    let plain = format!("{prefix}{name}{suffix}");
    let starts_with_letter = plain.starts_with(|first: char| first.is_ascii_lowercase());
    if starts_with_letter && plain.len() <= MAX_LABEL && !plain.contains('.') {
        return plain;
    }
    let prefix = if starts_with_letter { prefix } else { "x" };
    let room = MAX_LABEL - prefix.len() - suffix.len() - SHORT_DIGEST - 1;
    let stem: String = name.replace('.', "-").chars().take(room).collect();
    format!("{prefix}{stem}-{}{suffix}", short_digest(name))
}

/// The value of a pod's connection label. It keeps the pods of a former target out of the Service.
pub fn target_label(target: &TargetRef) -> String {
    label(&format!("{}-", target.kind.as_str().to_lowercase()), &target.name, "")
}

/// Derives Kubernetes names from the name of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Names<'a>(pub &'a str);

impl Names<'_> {
    /// The name of the Service, the ConfigMap and, for a connection with no target, the Deployment.
    pub fn object(self) -> String {
        label("", self.0, "-mcp")
    }

    /// A gateway's signing key.
    pub fn signing_key(self) -> KeyRef {
        KeyRef { name: label("", self.0, "-mcp-signing-key"), key: "seed".into() }
    }

    /// The in-cluster URL of a connection or gateway.
    pub fn endpoint(self, namespace: &str, has_tls: bool) -> String {
        format!("{}://{}.{namespace}.svc/mcp", if has_tls { "https" } else { "http" }, self.object())
    }

    pub fn own_deployment(self) -> TargetRef {
        TargetRef { kind: WorkloadKind::Deployment, name: self.object() }
    }

    /// The name of the sidecar container, and of the field manager that applies it.
    pub fn container(self) -> String {
        label(CONTAINER_PREFIX, self.0, "")
    }

    pub fn volume_prefix(self) -> String {
        format!("{CONTAINER_PREFIX}{}-", short_digest(self.0))
    }

    pub fn mcp_port(self) -> String {
        format!("mcp-{}", short_digest(self.0))
    }

    /// The chart's PodMonitor matches this prefix.
    pub fn admin_port(self) -> String {
        format!("mcpadm-{}", short_digest(self.0))
    }

    pub fn connection_key(self) -> String {
        format!("{CONNECTION_PREFIX}{}", label("", self.0, ""))
    }

    pub fn refresh_key(self) -> String {
        format!("refresh.mcp.outrigger.dev/{}", label("", self.0, ""))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn keeps_a_plain_name() {
        assert_eq!(Names("shop").object(), "shop-mcp");
        assert_eq!(Names("shop").container(), "outrigger-shop");
        assert_eq!(Names(&"a".repeat(59)).object(), format!("{}-mcp", "a".repeat(59)));
    }

    #[test]
    fn makes_distinct_dns_labels_of_any_name() {
        let long = "a".repeat(252);
        let names = ["a.b", "a-b", "3d", "x3d", &"a".repeat(60), &format!("{long}x"), &format!("{long}y")];
        let labels: HashSet<_> =
            names.iter().flat_map(|name| [Names(name).object(), Names(name).container()]).collect();
        assert_eq!(labels.len(), 2 * names.len());
        for label in labels {
            assert!(label.len() <= 63 && label.starts_with(char::is_alphabetic), "{label}");
            assert!(label.chars().all(|c| c == '-' || c.is_ascii_alphanumeric()), "{label}");
        }
    }
}
