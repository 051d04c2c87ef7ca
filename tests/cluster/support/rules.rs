//! What a namespace's administrator may impose on its pods.

use serde_json::{Value, json};

use super::{Namespace, Undo, eventually, merged, object, on_node};

impl Namespace {
    /// Sets the namespace's quota, and waits until it is in force.
    #[track_caller]
    pub fn quota(&self, hard: Value) {
        self.apply([object("v1", "ResourceQuota", "team", json!({"spec": {"hard": hard}}))]);
        self.until("resourcequota/team", |seen| seen["status"]["hard"] == seen["spec"]["hard"]);
    }

    /// Refuses each new pod of which this CEL expression holds, until the result is dropped.
    #[track_caller]
    pub fn forbid_pods(&self, expression: &str, message: &str) -> Undo {
        let rule = json!({"resources": ["pods"], "operations": ["CREATE"]});
        self.forbid(rule, expression, message)
    }

    /// Refuses these operations on ConfigMaps, until the result is dropped.
    #[track_caller]
    pub fn freeze_config_maps(&self, operations: &[&str]) -> Undo {
        let rule = json!({"resources": ["configmaps"], "operations": operations});
        self.forbid(rule, "request.resource.resource == 'configmaps'", "ConfigMaps are frozen")
    }

    #[track_caller]
    fn forbid(&self, rule: Value, expression: &str, message: &str) -> Undo {
        let expression = format!("!(request.name == 'witness' || ({expression}))");
        let check =
            json!({"validations": [{"expression": expression, "message": message, "reason": "Forbidden"}]});
        let undo = self.policy("v1", "Validating", rule, (check, json!({"validationActions": ["Deny"]})));
        eventually(|| self.witness(), |outcome| outcome.as_ref().is_err_and(|error| error.contains(message)))
            .unwrap_err();
        undo
    }

    /// Gives the first container another user if any has a seccomp profile, as OpenShift does when that rules out
    /// `anyuid`.
    #[track_caller]
    pub fn assign_users_by_seccomp(&self) -> Undo {
        let has_profile = "object.spec.?initContainers.orValue([]).exists(c, c.?securityContext.?seccompProfile.hasValue())";
        let patch = "[JSONPatch{op: 'add', path: '/spec/containers/0/securityContext', value: {'runAsUser': 1000680000}}]";
        let mutation = json!({
            "matchConditions": [{"name": "restricted", "expression": format!("has(object.metadata.name) || {has_profile}")}],
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
            "reinvocationPolicy": "Never",
        });
        let rule = json!({"resources": ["pods"], "operations": ["CREATE"]});
        let undo = self.policy("v1beta1", "Mutating", rule, (mutation, json!({})));
        eventually(|| self.witness(), |outcome| outcome.as_ref().is_ok_and(|pod| pod.contains("1000680000")))
            .unwrap();
        undo
    }

    /// Every policy also covers the creation of the pod that shows it to be in force.
    fn policy(&self, version: &str, family: &str, rule: Value, (policy, binding): (Value, Value)) -> Undo {
        let witness = json!({"resources": ["pods"], "operations": ["CREATE"], "resourceNames": ["witness"]});
        let rules =
            [rule, witness].map(|rule| merged(rule, json!({"apiGroups": [""], "apiVersions": ["v1"]})));
        let here = json!({"matchLabels": {"kubernetes.io/metadata.name": self.name}});
        let specs = [
            merged(policy, json!({"matchConstraints": {"resourceRules": rules, "namespaceSelector": here}})),
            merged(binding, json!({"policyName": self.name})),
        ];
        let kinds = ["", "Binding"].map(|end| format!("{family}AdmissionPolicy{end}"));
        let version = format!("admissionregistration.k8s.io/{version}");
        self.apply(
            kinds
                .iter()
                .zip(specs)
                .map(|(kind, spec)| object(&version, kind, &self.name, json!({"spec": spec}))),
        );
        Undo(on_node(&format!("kubectl delete --ignore-not-found {} {}", kinds.join(","), self.name)))
    }

    fn witness(&self) -> Result<String, String> {
        let pod = json!({"spec": {"containers": [{"name": "witness", "image": "none"}]}});
        self.send("create --dry-run=server --output=json", [object("v1", "Pod", "witness", pod)])
    }
}
