use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One key of a Secret or ConfigMap in the connection's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KeyRef {
    /// The object's name. It must be in the connection's namespace.
    pub name: String,
    /// The key within its data.
    pub key: String,
}

/// A Secret of type `kubernetes.io/tls` in the connection's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TlsSecretRef {
    /// The Secret's name. It needs the keys `tls.crt` and `tls.key`.
    pub name: String,
}

impl TlsSecretRef {
    pub fn certificate(&self) -> KeyRef {
        KeyRef { name: self.name.clone(), key: "tls.crt".into() }
    }

    pub fn private_key(&self) -> KeyRef {
        KeyRef { name: self.name.clone(), key: "tls.key".into() }
    }
}
