//! Session ids, which encode enough for any replica to take a session over: its owner and its client's
//! capabilities. An id is not a credential, as every request is authenticated separately.

use std::{
    net::{IpAddr, SocketAddr},
    sync::LazyLock,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use outrigger_policy::Caller;
use outrigger_spec::pod_ip;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

static POD_IP: LazyLock<Option<IpAddr>> =
    LazyLock::new(|| std::env::var(pod_ip::VARIABLE).ok()?.parse().ok());

/// This process's id prefix, which tells its ended sessions from foreign ones. It starts with the pod's tag.
static PROCESS: LazyLock<String> = LazyLock::new(|| POD_IP.map(tag).unwrap_or_default() + &unguessable());

const ANONYMOUS: &str = "anonymous";

/// The letter that encodes each client capability in an id.
const CAPABILITIES: [(char, &str, Option<&str>); 4] = [
    ('f', "elicitation", Some("form")),
    ('u', "elicitation", Some("url")),
    ('r', "roots", None),
    ('s', "sampling", None),
];

pub fn new(connection: &str, owner: &Caller, hello: &Value) -> String {
    let has = |name: &str, mode: Option<&str>| match (hello["capabilities"][name].as_object(), mode) {
        // An `elicitation` capability with no modes predates them, and means forms.
        (Some(modes), Some(mode)) => modes.contains_key(mode) || (modes.is_empty() && mode == "form"),
        (capability, _) => capability.is_some(),
    };
    let letters = CAPABILITIES.iter().filter(|(_, name, mode)| has(name, *mode)).map(|(letter, ..)| letter);
    let unique = format!("{}.{}.{}", *PROCESS, unguessable(), String::from_iter(letters));
    format!("{unique}.{}", checksum(&unique, connection, owner.id()))
}

/// Rebuilds the client's `initialize` capabilities, if another process issued `id` to `caller`.
pub fn hello_in(id: &str, connection: &str, caller: &Caller) -> Option<Value> {
    let (unique, sum) = id.rsplit_once('.').filter(|_| id.len() <= 128 && !id.starts_with(&*PROCESS))?;
    [caller.id(), ANONYMOUS].into_iter().find(|owner| checksum(unique, connection, owner) == sum)?;
    let (letters, mut capabilities) = (unique.rsplit_once('.')?.1, json!({}));
    for (_, name, mode) in CAPABILITIES.into_iter().filter(|(letter, ..)| letters.contains(*letter)) {
        *mode.into_iter().fold(&mut capabilities[name], |all, mode| &mut all[mode]) = json!({});
    }
    Some(json!({"capabilities": capabilities}))
}

/// The replica that opened the session or, once that is gone, the one chosen by rendezvous hashing. `None` if
/// that is this replica, or if `replicas` is too old to include this replica.
pub fn other_holder(id: &str, replicas: &[SocketAddr]) -> Option<SocketAddr> {
    let own = POD_IP.filter(|own| replicas.iter().any(|replica| replica.ip() == *own))?;
    let rank =
        |replica: &&SocketAddr| (id.starts_with(&tag(replica.ip())), checksum(id, &replica.to_string(), ""));
    replicas.iter().max_by_key(rank).copied().filter(|holder| holder.ip() != own)
}

fn tag(pod: IpAddr) -> String {
    checksum("", &pod.to_string(), "")[..8].into()
}

fn checksum(unique: &str, connection: &str, owner: &str) -> String {
    let sum = digest(&SHA256, format!("{unique} {connection} {owner}").as_bytes());
    BASE64_URL_SAFE_NO_PAD.encode(&sum.as_ref()[..12])
}

pub fn unguessable() -> String {
    let random = ring::rand::generate::<[u8; 15]>(&ring::rand::SystemRandom::new());
    BASE64_URL_SAFE_NO_PAD.encode(random.expect("the system has randomness").expose())
}
