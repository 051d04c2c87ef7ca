//! Deserializes a spec despite its mistakes, by removing each invalid field and retrying.

use outrigger_crds::{Access, McpConnectionSpec, McpGatewaySpec, Protocol, Tool, Upstream, UpstreamTls};
use outrigger_spec::Problem;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::gateway::Gateway;

/// Each mistake costs one more pass over its part of the spec.
const MAX_MISTAKES_PER_PART: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unreadable {
    pub problems: Vec<Problem>,
    /// The paths at which a default stands in for what was written.
    gaps: Vec<String>,
}

impl Unreadable {
    /// Whether `problem` is about a substituted default, and so only repeats a parse error.
    pub fn explains(&self, problem: &Problem) -> bool {
        self.gaps.iter().any(|gap| problem.is_within(gap))
    }

    fn read<T: DeserializeOwned + Default>(&mut self, mut value: Value, at: &str) -> T {
        let mut removed = Vec::new();
        while removed.len() < MAX_MISTAKES_PER_PART {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(read) => return read,
                Err(error) => error,
            };
            let segments: Vec<&Segment> = error.path().iter().collect();
            let path = segments.iter().fold(at.to_owned(), |path, segment| match segment {
                Segment::Seq { index } => format!("{path}[{index}]"),
                other => format!("{path}.{}", other.to_string().escape_debug()),
            });
            let message = error.inner().to_string();
            let follows = removed.iter().any(|key| message == format!("missing field `{key}`"));
            if !follows {
                self.problems
                    .push(Problem { path: path.clone(), message: plain(&value, &segments, message) });
            }
            let Some(key) = remove(&mut value, &segments) else { break };
            removed.push(key);
            self.gaps.push(path);
        }
        self.gaps.push(at.to_owned());
        T::default()
    }

    /// A tool with neither a request nor steps would be read as a GET of the upstream's URL.
    fn read_tool(&mut self, tool: Value, at: &str) -> Tool {
        let has_steps =
            tool.get("steps").is_some_and(|steps| steps.as_array().is_none_or(|it| !it.is_empty()));
        if tool.is_object() && tool.get("request").is_none() && !has_steps {
            self.gaps.push(at.to_owned());
            self.problems
                .push(Problem { path: at.into(), message: "missing field `request`, or `steps`".into() });
        }
        self.read(tool, at)
    }

    fn read_list<T>(
        &mut self,
        list: Option<Value>,
        at: &str,
        read: fn(&mut Self, Value, &str) -> T,
    ) -> Vec<T> {
        let items: Vec<Value> = list.map(|list| self.read(list, at)).unwrap_or_default();
        (0..).zip(items).map(|(index, item)| read(self, item, &format!("{at}[{index}]"))).collect()
    }
}

/// Parses the larger parts of a spec separately, so that an unreadable part does not affect the others.
pub fn read_spec(spec: &Value) -> (McpConnectionSpec, Unreadable) {
    let mut unreadable = Unreadable::default();
    let mut rest = spec.as_object().cloned().unwrap_or_default();
    drop_nulls(&mut rest);
    let mut part = |key: &str| rest.shift_remove(key);
    let empty = || Value::Object(Map::new());
    let upstream: Upstream = unreadable.read(part("upstream").unwrap_or_else(empty), "spec.upstream");
    let tools = unreadable.read_list(part("tools"), "spec.tools", Unreadable::read_tool);
    let resources = unreadable.read_list(part("resources"), "spec.resources", Unreadable::read);
    let access = unreadable.read(part("access").unwrap_or_else(empty), "spec.access");
    let enabled = unreadable.read(part("enabled").unwrap_or_default(), "spec.enabled");
    rest.insert("upstream".into(), serde_json::json!({"url": ""}));
    let rest = unreadable.read(Value::Object(rest), "spec");
    (McpConnectionSpec { enabled, upstream, tools, resources, access, ..rest }, unreadable)
}

/// Parses a gateway as a connection. Its synthesized `upstream` has the settings for reaching members, and
/// the URL is replaced for each member.
pub fn read_gateway(spec: &Value) -> (McpConnectionSpec, Gateway, Unreadable) {
    let mut unreadable = Unreadable::default();
    let mut rest = spec.as_object().cloned().unwrap_or_default();
    drop_nulls(&mut rest);
    let mut part = |key: &str| rest.shift_remove(key);
    let connections = unreadable.read_list(part("connections"), "spec.connections", Unreadable::read);
    let mut access: Access =
        unreadable.read(part("access").unwrap_or_else(|| Map::new().into()), "spec.access");
    // A client signs in only when it is refused, and a public tool would keep it from ever trying.
    access.require_login = access.require_login.or((!spec["signIn"].is_null()).then_some(true));
    let enabled = unreadable.read(part("enabled").unwrap_or_default(), "spec.enabled");
    let McpGatewaySpec {
        discovery,
        query,
        instructions,
        external_url,
        member_ca_ref,
        sign_in,
        store,
        approvals,
        limits,
        audit,
        sidecar,
        ..
    } = unreadable.read(Value::Object(rest), "spec");
    let upstream = Upstream {
        url: "http://localhost".into(),
        protocol: Protocol::Mcp,
        // The member has timeouts and retries of its own.
        timeout: Some("1h".into()),
        retries: Some(0),
        tls: UpstreamTls { ca_ref: member_ca_ref, ..Default::default() },
        ..Default::default()
    };
    let spec = McpConnectionSpec {
        enabled,
        query,
        instructions,
        external_url,
        upstream,
        access,
        limits,
        audit,
        sidecar,
        ..Default::default()
    };
    (spec, Gateway { connections, discovery, sign_in, store, approvals }, unreadable)
}

/// Removes null fields, which count as unset, as they do for the Kubernetes API server.
fn drop_nulls(object: &mut Map<String, Value>) {
    const FREE_FORM: [&str; 6] = ["schema", "outputSchema", "default", "value", "meta", "claims"];
    object.retain(|_, value| !value.is_null());
    for (_, value) in object.iter_mut().filter(|(key, _)| !FREE_FORM.contains(&key.as_str())) {
        match value {
            Value::Object(nested) => drop_nulls(nested),
            Value::Array(items) => items.iter_mut().filter_map(Value::as_object_mut).for_each(drop_nulls),
            _ => {}
        }
    }
}

fn step<'a>(value: &'a mut Value, segment: &Segment) -> Option<&'a mut Value> {
    match segment {
        Segment::Seq { index } => value.get_mut(index),
        Segment::Map { key } => value.get_mut(key),
        Segment::Enum { .. } | Segment::Unknown => None,
    }
}

/// Removes the innermost field on `path`, and returns its key.
fn remove(root: &mut Value, path: &[&Segment]) -> Option<String> {
    let last = path.iter().rposition(|segment| matches!(segment, Segment::Map { .. }))?;
    let parent = path[..last].iter().try_fold(root, |value, segment| step(value, segment))?;
    parent.as_object_mut()?.shift_remove_entry(&path[last].to_string()).map(|(key, _)| key)
}

/// Rewords the serde messages that mention Rust types or say too little.
fn plain(root: &Value, path: &[&Segment], message: String) -> String {
    let found = path.iter().fold(root, |value, segment| match segment {
        Segment::Seq { index } => &value[index],
        other => &value[other.to_string()],
    });
    let (stated, expected) = message.split_once(", expected ").unwrap_or((&message, ""));
    match (expected, found) {
        ("a string", Value::Number(_) | Value::Bool(_)) => format!("must be text: put {found} in quotes"),
        ("a sequence", _) => format!("{stated}, expected a list"),
        ("u8" | "u16" | "u32", _) => format!("{stated}, expected a whole number"),
        _ if expected.starts_with("struct ") => format!("{stated}, expected a map of fields"),
        _ if message == "invalid number" => format!("{found} is out of range, or not a whole number"),
        _ => message,
    }
}
