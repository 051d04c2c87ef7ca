//! The reasons used in status conditions. docs/operations.md has the fix for each.

use outrigger_crds::Phase;

macro_rules! reasons {
    ($($name:ident => $status:literal, $phase:ident;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            $($name,)+
        }

        impl Reason {
            const ALL: &[Self] = &[$(Self::$name,)+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)+
                }
            }

            /// The status of a condition that has this reason.
            pub fn status(self) -> &'static str {
                match self {
                    $(Self::$name => $status,)+
                }
            }

            /// The phase of a connection whose Ready condition has this reason.
            pub fn phase(self) -> Phase {
                match self {
                    $(Self::$name => Phase::$phase,)+
                }
            }
        }
    };
}

reasons! {
    Valid => "True", Active;
    Resolved => "True", Active;
    Loaded => "True", Active;
    Reachable => "True", Active;
    Serving => "True", Active;

    // True, because Flux keeps waiting until the Ready condition is True.
    Disabled => "True", Inactive;

    NotObserved => "Unknown", Pending;
    StatusUnreachable => "Unknown", Pending;
    Verifying => "False", Pending;
    WaitingForMount => "False", Pending;
    WorkloadUnhealthy => "False", Pending;
    DisruptionNotAllowed => "False", Pending;
    RollingOut => "False", Pending;
    RolloutPaused => "False", Pending;
    OnDeleteStrategy => "False", Pending;
    ScaledToZero => "False", Pending;
    PodsNotReady => "False", Pending;
    Loading => "False", Pending;
    WaitingForUpstream => "False", Pending;
    Deleting => "False", Pending;

    StaleConfig => "False", Error;
    InvalidSpec => "False", Error;
    RejectedBySidecar => "False", Error;
    SidecarOutdated => "False", Error;
    SecretNotFound => "False", Error;
    ConfigMapNotFound => "False", Error;
    ImmutableReplaced => "False", Error;
    KeyNotFound => "False", Error;
    IssuerUnavailable => "False", Error;
    TargetNotFound => "False", Error;
    UnsupportedTarget => "False", Error;
    NameConflict => "False", Error;
    PortConflict => "False", Error;
    WriteRefused => "False", Error;
    SidecarRemoved => "False", Error;
    RolledBack => "False", Error;
    PodsNotCreated => "False", Error;
    SidecarNotStarting => "False", Error;
    ApplicationChanged => "False", Error;
    ApplicationNotReady => "False", Error;
    UpstreamUnreachable => "False", Error;
    NoMembers => "False", Error;
}

/// A reason, and a message that says what to do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub reason: Reason,
    pub message: String,
}

/// An Event's `note` is limited to 1,024 bytes.
const MAX_MESSAGE: usize = 1000;

/// Truncates `text` to fit in a status or an Event.
pub fn brief(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE)];
    if kept.len() == text.len() { text.into() } else { format!("{kept}...") }
}

impl Reason {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reason| reason.as_str() == name)
    }

    pub fn because(self, message: impl AsRef<str>) -> Finding {
        Finding { reason: self, message: brief(message.as_ref()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_explains_every_reason() {
        let manual = include_str!("../../../docs/operations.md");
        for reason in Reason::ALL {
            assert!(manual.contains(&format!("`{}`", reason.as_str())), "{reason:?} is not in the manual");
        }
    }

    #[test]
    fn cuts_a_long_message_between_characters() {
        assert_eq!(brief(&"€".repeat(1000)), format!("{}...", "€".repeat(333)));
    }
}
