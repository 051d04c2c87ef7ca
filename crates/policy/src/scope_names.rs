//! Translates the two names that a scope has at Entra ID and AD FS. A client asks for it in full, as
//! `api://app/Tools.Read`, and the token for that application lists it short, as `"scp": "Tools.Read"`.

use std::{borrow::Cow, collections::BTreeSet};

use outrigger_crds::Oidc;
use serde_json::Value;

use super::claims::{self, Claims};

const SHORT_CLAIM: &str = "scp";

#[derive(Clone, Debug, Default)]
pub(super) struct ScopeNames {
    /// The URIs of this application. The short name of another application's scope matches nothing.
    own: BTreeSet<String>,
    /// The one among them that `oidc.scopes` uses.
    advertised: Option<String>,
}

impl ScopeNames {
    pub fn new(oidc: &Oidc) -> Self {
        let is_uri = |text: &&str| text.contains("://");
        let audience = Some(oidc.audience.trim_end_matches('/')).filter(is_uri);
        let audience = audience.map_or_else(|| format!("api://{}", oidc.audience), String::from);
        let listed = oidc.scopes.iter().filter_map(|scope| Some(scope.rsplit_once('/')?.0));
        let listed = BTreeSet::from_iter(listed.filter(is_uri));
        // An audience that is a client id or a URL does not say what the application's URI is.
        let only = listed.first().filter(|_| listed.len() == 1 && !oidc.audience.starts_with("api://"));
        let advertised = listed.get(&*audience).or(only).map(|uri| uri.to_string());
        Self { own: advertised.iter().cloned().chain([audience]).collect(), advertised }
    }

    /// The full names of the scopes that `token` lists short. Issuers that write `scp` as a list never do that.
    pub fn in_full(&self, token: &Claims) -> Vec<String> {
        let listed = token.get(SHORT_CLAIM).and_then(Value::as_str).unwrap_or_default();
        let short = listed.split(' ').filter(|scope| is_short(scope));
        short.flat_map(|scope| self.own.iter().map(move |uri| format!("{uri}/{scope}"))).collect()
    }

    /// The name under which a client asks for the `scope` that a grant wants in `claim`.
    pub fn to_ask_for(&self, claim: &str, scope: &str) -> String {
        match &self.advertised {
            Some(uri) if claim == SHORT_CLAIM && is_short(scope) => format!("{uri}/{scope}"),
            _ => scope.into(),
        }
    }
}

/// `token`, with `scopes` added to each claim that lists scopes.
pub(super) fn with_scopes<'a>(token: &'a Claims, scopes: &[String]) -> Cow<'a, Claims> {
    let mut all = Cow::Borrowed(token);
    for name in claims::SCOPES.into_iter().filter(|_| !scopes.is_empty()) {
        let listed = claims::values(token, name).into_iter().chain(scopes.iter().map(Cow::from));
        all.to_mut().insert(name.into(), listed.collect());
    }
    all
}

fn is_short(scope: &str) -> bool {
    !scope.is_empty() && !scope.contains('/')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{Denied, Kind, tests::policy_of};

    #[test]
    fn a_short_name_matches_only_the_full_name_of_this_application() {
        let short = json!({"scp": "Other Tools.Read"});
        for (audience, listed, wanted, token, is_granted) in [
            ("api://app", "", "scp: 'api://app/Tools.Read'", &short, true),
            ("app", "", "scp: 'api://app/Tools.Read'", &short, true),
            ("app", "", "scope: 'api://app/Tools.Read'", &short, true),
            ("app", "'api://app/Tools.Read'", "scp: Tools.Read", &short, true),
            (
                "0-1",
                "openid, 'https://a.example/mcp/.default'",
                "scp: 'https://a.example/mcp/Tools.Read'",
                &short,
                true,
            ),
            ("app", "'api://app/A', 'api://hr/Tools.Read'", "scp: 'api://hr/Tools.Read'", &short, false),
            ("0-1", "'api://app/A', 'api://hr/Tools.Read'", "scp: 'api://hr/Tools.Read'", &short, false),
            ("api://app", "'api://hr/Tools.Read'", "scp: 'api://hr/Tools.Read'", &short, false),
            ("app", "", "scp: 'api://app/Tools.Write'", &short, false),
            ("app", "", "roles: 'api://app/Tools.Read'", &short, false),
            ("app", "", "scp: Tools.Read", &json!({"scp": "api://hr/Tools.Read"}), false),
            ("app", "", "scp: 'api://app/hr/Tools.Read'", &json!({"scp": "hr/Tools.Read"}), false),
            ("app", "", "scp: 'api://app/Tools.Read'", &json!({"scp": ["Tools.Read"]}), false),
            ("app", "", "scope: 'api://app/Tools.Read'", &json!({"scope": "Tools.Read"}), false),
        ] {
            let policy = policy_of(&format!(
                "
                access:
                  clients: [{{name: readers, claims: {{{wanted}}}, tools: [get]}}]
                  oidc: {{issuer: 'https://login.example', audience: '{audience}', scopes: [{listed}]}}"
            ));
            let caller = policy.token_holder(token.as_object().unwrap());
            assert_eq!(caller.may(Kind::Tool, "get"), is_granted, "{audience}, {listed}, {wanted}, {token}");
        }
    }

    #[test]
    fn a_challenge_names_scopes_in_full_however_the_grants_name_them() {
        let policy = policy_of(
            "
            access:
              roles: [{name: Wipe, tools: [wipe]}, {name: 'api://app/Audit', tools: [audit]}]
              clients:
                - {name: readers, claims: {scp: Read}, tools: [get]}
                - {name: writers, claims: {scp: Write}, tools: [put]}
              oidc: {issuer: 'https://login.example', audience: 0-1, rolesClaim: scp, scopes: ['api://app/Read']}",
        );
        let holder = |scopes: &str| policy.token_holder(json!({"scp": scopes}).as_object().unwrap());
        for (tool, scope) in [("put", "Write"), ("wipe", "Wipe"), ("audit", "Audit")] {
            let denied = Denied::NotGranted { caller: &holder("Read"), kind: Kind::Tool, names: &[tool] };
            let challenge = policy.challenge(denied, "M").unwrap();
            let expected = format!(r#"scope="api://app/Read api://app/{scope}""#);
            assert!(challenge.to_str().unwrap().ends_with(&expected), "{challenge:?}");
            assert!(holder(scope).may(Kind::Tool, tool));
        }
    }
}
