//! The cookie jar of one session.

use cookie_store::{CookieStore, RawCookie};
use http::{HeaderMap, HeaderValue, header};
use outrigger_spec::Secret;
use serde_json::{Map, Value};
use url::Url;

const MAX_COOKIES: usize = 64;
const MAX_COOKIE_BYTES: usize = 4096;

/// A jar serves only one origin. A service that is reached on loopback still sets cookies for its public
/// name, and often for https, so the `Domain` and `Secure` attributes are ignored.
#[derive(Default)]
pub struct Jar(CookieStore);

impl Jar {
    /// Stores the cookies that a response to `target` sets, and returns whether there were any.
    pub fn store(&mut self, target: &str, answer: &HeaderMap) -> bool {
        let Some(url) = url_of(target) else { return false };
        for line in answer.get_all(header::SET_COOKIE).iter().filter(|line| line.len() <= MAX_COOKIE_BYTES) {
            let Ok(mut cookie) = RawCookie::parse(String::from_utf8_lossy(line.as_bytes())) else { continue };
            cookie.unset_domain();
            if self.0.iter_any().count() >= MAX_COOKIES {
                let live = Vec::from_iter(self.0.iter_unexpired().cloned().map(Ok::<_, ()>));
                self.0 = CookieStore::from_cookies(live, false).unwrap_or_default();
            }
            if self.0.iter_any().count() < MAX_COOKIES
                || self.0.iter_any().any(|it| it.name() == cookie.name())
            {
                self.0.insert_raw(&cookie, &url).ok();
            }
        }
        answer.contains_key(header::SET_COOKIE)
    }

    /// Adds the cookies for `target` to a request. A tool argument cannot override a stored cookie.
    pub fn add_to(&self, target: &str, request: &mut HeaderMap) {
        let Some(url) = url_of(target) else { return };
        let own = Vec::from_iter(self.0.get_request_values(&url));
        let given = request.get(header::COOKIE).and_then(|given| given.to_str().ok()).unwrap_or_default();
        let is_other = |pair: &&str| {
            !pair.is_empty() && own.iter().all(|(name, _)| pair.split('=').next() != Some(name))
        };
        let pairs = own.iter().map(|(name, value)| format!("{name}={value}"));
        let line =
            Vec::from_iter(pairs.chain(given.split("; ").filter(is_other).map(String::from))).join("; ");
        if let Some(line) = HeaderValue::try_from(line).ok().filter(|it| !it.is_empty()) {
            request.insert(header::COOKIE, line);
        }
    }

    pub fn values(&self) -> Map<String, Value> {
        self.0.iter_unexpired().map(|cookie| (cookie.name().into(), cookie.value_trimmed().into())).collect()
    }

    /// The cookie values that look like credentials. Redacting others, like `lang=en-US`, would corrupt data.
    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        let is_credential = |cookie: &&cookie_store::Cookie<'_>| {
            let name = cookie.name().to_ascii_lowercase();
            let is_so_named =
                ["auth", "csrf", "key", "sess", "sid", "token", "xsrf"].iter().any(|it| name.contains(it));
            let is_hidden = is_so_named || cookie.http_only() == Some(true);
            cookie.value().len() >= if is_hidden { 6 } else { 20 }
        };
        self.0.iter_unexpired().filter(is_credential).map(|cookie| Secret::new(cookie.value_trimmed()))
    }
}

fn url_of(target: &str) -> Option<Url> {
    Url::parse(&format!("https://upstream.invalid{target}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_cookies_for_the_public_name_and_lets_no_argument_replace_one() {
        let (mut jar, mut request) = (Jar::default(), HeaderMap::new());
        let lines = [
            "sid=0123456789; Domain=shop.example.com; Path=/; Secure",
            "other=1; Path=/elsewhere",
            "lang=en-US-posix; Path=/",
            "lang=; Path=/; Max-Age=0",
            "zone=Europe/Berlin; Path=/nowhere",
        ];
        jar.store("/login", &lines.iter().map(|line| (header::SET_COOKIE, line.parse().unwrap())).collect());
        request.insert(header::COOKIE, "sid=forged; region=eu".parse().unwrap());
        jar.add_to("/api/orders?x=1", &mut request);
        assert_eq!(request[header::COOKIE], "sid=0123456789; region=eu");
        assert_eq!(Vec::from_iter(jar.secrets()), [Secret::new("0123456789")]);
    }
}
