use super::*;
use crate::decide::fixtures::{sidecar, spec, workload};

fn build(fields: Value, pod_spec: Value) -> Sidecar {
    let (spec, workload) = (spec(fields), workload(pod_spec));
    sidecar("shop", &spec, &workload, "v1").fitted(&spec, &workload, &Constraints::default())
}

#[test]
fn names_a_user_only_in_a_pod_that_runs_as_root() {
    let user = |pod: Value| {
        build(json!({}), json!({"securityContext": pod})).container["securityContext"]["runAsUser"].clone()
    };
    assert_eq!(user(json!({})), Value::Null);
    assert_eq!(user(json!({"runAsUser": 1000})), Value::Null);
    assert_eq!(user(json!({"runAsUser": 0})), 65532);
}

#[test]
fn a_limit_alone_reserves_little() {
    let built = build(json!({"sidecar": {"resources": {"limits": {"memory": "512Mi"}}}}), json!({}));
    let expected = json!({"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "512Mi"}});
    assert_eq!(built.container["resources"], expected);
}

#[test]
fn is_told_its_memory_limit_only_if_it_has_one() {
    let variables = |fields| build(fields, json!({})).container["env"].take();
    let limit = json!({"resourceFieldRef": {"resource": "limits.memory"}});
    assert_eq!(variables(json!({})), json!([{"name": "OUTRIGGER_MEMORY_LIMIT", "valueFrom": limit}]));
    assert_eq!(variables(json!({"sidecar": {"resources": {"limits": {"cpu": "1"}}}})), json!([]));
}

#[test]
fn has_the_shape_that_the_first_release_gave_it() {
    let first = short_digest(r#"[8765,8766,[[0,"shop-api"]],null,false]"#);
    assert_eq!(build(json!({}), json!({})).mark.shape, first);
}
