//! Summarizes an OpenAPI document, for generating a starter manifest.

use indexmap::IndexMap;
use outrigger_crds::Method;
use outrigger_formats::{document::Node, excerpt};

use super::{Error, description::Description, operation};

#[derive(Debug)]
pub struct Outline {
    pub title: Option<String>,
    /// The first server's address, which may be a path alone.
    pub server: String,
    pub operations: usize,
    pub gets: usize,
    /// Each tag with its number of operations, the largest first.
    pub tags: Vec<(String, usize)>,
    /// The security scheme that suits a service account best.
    pub credential: Option<Credential>,
}

/// Authentication methods, in order of preference.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Credential {
    Bearer,
    Header(String),
    ClientCredentials {
        token_url: String,
    },
    Basic,
    Query(String),
    /// A token from a flow that needs an interactive login.
    UserToken,
}

pub fn outline(document: &[u8]) -> Result<Outline, Error> {
    let description = Description::read(document)?;
    let (operations, _) = operation::all(&description)?;
    let mut tags = IndexMap::<&str, usize>::new();
    for tag in operations.iter().flat_map(|operation| operation.tags.iter().copied()) {
        *tags.entry(tag).or_default() += 1;
    }
    tags.sort_by(|_, one, _, other| other.cmp(one));

    let root = &description.root;
    let lists = ["#/components/securitySchemes", "#/securityDefinitions"];
    let schemes = lists.into_iter().flat_map(|list| description.members_at(list));
    let credentials = schemes.filter_map(|(_, scheme)| credential(description.resolve(scheme).ok()?));
    Ok(Outline {
        title: root.get("info").get("title").text().map(|title| excerpt(title.trim(), 200).into()),
        server: description.server(),
        operations: operations.len(),
        gets: operations.iter().filter(|operation| operation.method() == Some(Method::Get)).count(),
        tags: tags.into_iter().map(|(tag, count)| (tag.into(), count)).collect(),
        credential: credentials.min(),
    })
}

fn credential(scheme: &Node) -> Option<Credential> {
    let word = |key| scheme.get(key).text().unwrap_or_default().to_ascii_lowercase();
    let name = || scheme.get("name").text().map(String::from);
    let flow =
        if word("flow") == "application" { scheme } else { scheme.get("flows").get("clientCredentials") };
    Some(match (&*word("type"), &*word("scheme"), &*word("in")) {
        ("basic", ..) | ("http", "basic", _) => Credential::Basic,
        ("http", "bearer", _) => Credential::Bearer,
        ("apikey", _, "header") => Credential::Header(name()?),
        ("apikey", _, "query") => Credential::Query(name()?),
        ("oauth2" | "openidconnect", ..) => match flow.get("tokenUrl").text() {
            Some(url) => Credential::ClientCredentials { token_url: url.into() },
            None => Credential::UserToken,
        },
        _ => return None,
    })
}
