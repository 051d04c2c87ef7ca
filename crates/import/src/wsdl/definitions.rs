//! Finds a WSDL document's operations by following services to ports, bindings and port types.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use indexmap::IndexMap;
use outrigger_formats::{
    excerpt,
    xml::tree::{Element, Name},
};
use outrigger_rest::soap::Version;

use super::{Error, MAX_OPERATIONS, bundle::Files};

pub(super) struct Definitions<'d> {
    files: &'d Files,
    /// Definitions by kind and qualified name. Each is also stored with no namespace, for sloppy references.
    named: HashMap<(&'d str, Name), Defined<'d>>,
    /// The ids of the policies that ask for WS-Addressing.
    addressing: HashSet<&'d str>,
}

/// A definition and its target namespace.
type Defined<'d> = (&'d Element, &'d str);

pub(super) struct Port<'d> {
    name: &'d str,
    binding: &'d Element,
    pub namespace: &'d str,
    pub version: Version,
    pub address: &'d str,
    pub is_rpc: bool,
    pub uses_addressing: bool,
    /// The names of its port type and its service.
    pub tags: Vec<&'d str>,
}

pub(super) struct Operation<'d> {
    pub name: &'d str,
    /// A synthetic path such as `/OrderPort/getOrder`, for filters and reports.
    pub path: String,
    pub port: Rc<Port<'d>>,
    pub bound: &'d Element,
    /// The operation's element in the port type. `bound` is its element in the binding.
    pub declared: Option<&'d Element>,
}

impl<'d> Definitions<'d> {
    pub fn new(files: &'d Files) -> Self {
        let (mut named, mut addressing) = (HashMap::new(), HashSet::new());
        for (_, root) in files.roots().filter(|(_, root)| root.is("definitions")) {
            let target = root.get("targetNamespace").unwrap_or_default();
            let namespaces = [target.into(), Default::default()];
            for child in &root.children {
                for (namespace, local) in namespaces.iter().filter_map(|it| Some((it, child.get("name")?))) {
                    let name = Name { namespace: std::sync::Arc::clone(namespace), local: local.into() };
                    named.entry((&*child.name.local, name)).or_insert((child, target));
                }
            }
            let policies = root.all("Policy").filter(|policy| policy.holds(&asks_for_addressing));
            addressing.extend(policies.filter_map(|policy| policy.attribute("Id", |_| true)));
        }
        Self { files, named, addressing }
    }

    pub fn find(&self, kind: &'d str, name: &Name) -> Option<Defined<'d>> {
        let exact = self.named.get(&(kind, name.clone()));
        exact.or_else(|| self.named.get(&(kind, Name::new("", &name.local)))).copied()
    }

    /// Lists each port type's operations, via the port `wanted` or else its first port (SOAP 1.1 preferred).
    pub fn operations(&self, wanted: Option<&str>) -> Result<Vec<Operation<'d>>, Error> {
        let mut ports = self.ports();
        if let Some(wanted) = wanted {
            let names = excerpt(&Vec::from_iter(ports.iter().map(|port| port.name)).join(", "), 500).into();
            ports.retain(|port| port.name == wanted);
            ports.first().ok_or_else(|| Error::Port(wanted.into(), names))?;
        }
        ports.sort_by_key(|port| (port.address.is_empty(), port.version));
        let mut chosen = IndexMap::new();
        for port in ports {
            chosen.entry(port.binding.reference("type").unwrap_or_default()).or_insert(port);
        }
        let mut operations = Vec::new();
        for (port_type, port) in chosen {
            let all = self.find("portType", &port_type).into_iter().flat_map(|(it, _)| it.all("operation"));
            let mut declared = HashMap::<_, Vec<_>>::new();
            all.take(MAX_OPERATIONS).for_each(|it| declared.entry(it.get("name")).or_default().push(it));
            let port = Rc::new(port);
            for bound in port.binding.all("operation") {
                // Overloaded operations share a name, and differ in the name of their input.
                let (name, overloads) = (bound.get("name"), declared.get(&bound.get("name")));
                let overloads = overloads.map_or(&[][..], Vec::as_slice);
                let input = |operation: &'d Element| operation.child("input")?.get("name");
                let declared = overloads.iter().take(100).find(|it| input(it) == input(bound));
                let declared = declared.or(overloads.first()).copied();
                let suffix = input(bound).filter(|_| overloads.len() > 1).map(|it| format!("/{it}"));
                let name = name.unwrap_or_default();
                let path =
                    format!("/{}/{name}{}", excerpt(&port_type.local, 200), suffix.unwrap_or_default());
                operations.push(Operation { name, path, port: port.clone(), bound, declared });
            }
            if operations.len() > MAX_OPERATIONS {
                return Err(Error::TooManyOperations);
            }
        }
        if operations.is_empty() {
            let hint = self.files.unread().next().map(|it| format!("; its import {it:?} could not be read"));
            return Err(Error::NoOperations(hint.unwrap_or_default()));
        }
        Ok(operations)
    }

    /// The ports of all services, followed by each binding as a port with no address.
    fn ports(&self) -> Vec<Port<'d>> {
        let all =
            |kind| self.files.roots().flat_map(move |(_, root)| root.all(kind).map(move |it| (root, it)));
        let bindings = all("binding").filter_map(|(root, binding)| {
            let port = self.port(binding, root.get("targetNamespace").unwrap_or_default())?;
            Some((std::ptr::from_ref(binding), port))
        });
        let bindings: IndexMap<_, _> = bindings.collect();
        let served =
            all("service").flat_map(|(_, service)| service.all("port").map(move |port| (service, port)));
        let served = served.filter_map(|(service, port)| {
            let (binding, _) = self.find("binding", &port.reference("binding")?)?;
            let binding = bindings.get(&std::ptr::from_ref(binding))?;
            Some(Port {
                name: port.get("name").unwrap_or_default(),
                address: port.child("address").and_then(|it| it.get("location")).unwrap_or_default(),
                tags: binding.tags.iter().copied().chain(service.get("name")).collect(),
                ..*binding
            })
        });
        let served: Vec<_> = served.collect();
        served.into_iter().chain(bindings.into_values()).collect()
    }

    fn port(&self, binding: &'d Element, namespace: &'d str) -> Option<Port<'d>> {
        let soap = binding.child("binding")?;
        let version = match soap.name.namespace.trim_end_matches('/') {
            "http://schemas.xmlsoap.org/wsdl/soap" => Version::V1_1,
            "http://schemas.xmlsoap.org/wsdl/soap12" => Version::V1_2,
            _ => return None,
        };
        let is_http =
            |transport: &str| transport.trim_end_matches('/').to_ascii_lowercase().ends_with("http");
        let mut policies = binding.all("PolicyReference").filter_map(|it| it.get("URI")?.strip_prefix('#'));
        soap.get("transport").is_none_or(is_http).then(|| Port {
            name: binding.get("name").unwrap_or_default(),
            binding,
            namespace,
            version,
            address: "",
            is_rpc: soap.get("style") == Some("rpc"),
            uses_addressing: binding.holds(&asks_for_addressing)
                || policies.any(|it| self.addressing.contains(it)),
            tags: Vec::from_iter(binding.get("type").and_then(|name| name.rsplit(':').next())),
        })
    }
}

fn asks_for_addressing(element: &Element) -> bool {
    (element.is("UsingAddressing") || element.is("Addressing")) && element.name.namespace.contains("w3.org")
}
