//! Finds a caller's IP address in `X-Forwarded-For`, behind trusted proxies.

use std::net::{IpAddr, SocketAddr};

use http::HeaderMap;
use ipnet::IpNet;
use outrigger_spec::Field;

#[derive(Clone, Debug, Default)]
pub struct TrustedProxies(Vec<IpNet>);

impl TrustedProxies {
    /// `at` is the spec's `access` field.
    pub(super) fn compile(specs: &[String], at: &Field<'_>) -> Self {
        let parse = |text: &str| {
            let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            network.map_err(|_| format!("{text:?} is not an address or a network such as 10.42.0.0/16"))
        };
        Self(at.items("trustedProxies", specs).filter_map(|(at, text)| at.check(parse(text))).collect())
    }

    /// Each proxy appends its peer's address, and a caller can forge the entries before those. So the header
    /// is read from right to left, for as long as the entry was written by a trusted proxy.
    pub fn caller_address(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").into_iter().rev();
        let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        let mut address = peer;
        while self.0.iter().any(|network| network.contains(&address.to_canonical()))
            && let Some(before) = hops.next().and_then(parse_hop)
        {
            address = before;
        }
        address
    }
}

/// Parses one `X-Forwarded-For` entry. Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|it: SocketAddr| it.ip())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn believes_only_what_a_trusted_proxy_wrote() {
        let proxies = TrustedProxies(vec!["10.0.0.0/8".parse().unwrap()]);
        for (peer, lines, expected) in [
            ("192.0.2.1", &["198.51.100.7"][..], "192.0.2.1"),
            ("10.0.0.1", &["203.0.113.9, 198.51.100.7"], "198.51.100.7"),
            ("::ffff:10.0.0.1", &["10.9.9.9", "198.51.100.7:4711,10.0.0.2"], "198.51.100.7"),
            ("10.0.0.1", &["[2001:db8::1]:443"], "2001:db8::1"),
            ("10.0.0.1", &["198.51.100.7, unknown"], "10.0.0.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
        ] {
            let name = http::HeaderName::from_static("x-forwarded-for");
            let headers = lines.iter().map(|line| (name.clone(), line.parse().unwrap())).collect();
            assert_eq!(proxies.caller_address(peer.parse().unwrap(), &headers).to_string(), expected);
        }
    }
}
