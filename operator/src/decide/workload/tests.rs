use super::*;
use crate::decide::fixtures::{sidecar, spec, workload_json};

fn read(object: &Value) -> Workload {
    serde_json::from_value(object.clone()).unwrap()
}

fn original() -> Value {
    let pod_spec =
        json!({"initContainers": [{"name": "migrate", "fromTheFuture": 1}], "volumes": [{"name": "data"}]});
    let mut object = workload_json(pod_spec);
    object["metadata"]["labels"] = json!({"team": "retail"});
    object["spec"]["template"]["metadata"]["annotations"] = json!({"team": "retail"});
    object
}

fn wanted(name: &str, object: &Value) -> Sidecar {
    sidecar(name, &spec(json!({})), &read(object), "v1")
}

fn with(name: &str, mut object: Value) -> Value {
    let patch = read(&object).replacement(&wanted(name, &object));
    json_patch::merge(&mut object, &patch);
    object
}

fn without(name: &str, mut object: Value) -> Value {
    let patch = read(&object).withdrawal(Names(name)).unwrap();
    json_patch::merge(&mut object, &patch);
    object
}

#[test]
fn withdrawal_restores_the_template() {
    assert_eq!(without("a", with("a", original())), original());
    assert_eq!(read(&original()).withdrawal(Names("a")), None);
}

#[test]
fn withdrawal_leaves_other_connections() {
    let one = with("a", original());
    assert_eq!(without("b", with("b", one.clone())), one);
}

#[test]
fn replacing_a_sidecar_with_itself_changes_nothing() {
    let both = with("b", with("a", original()));
    assert_eq!(with("a", both.clone()), both);
}

#[test]
fn leaves_an_application_container_that_has_the_sidecars_name() {
    let namesake = read(&workload_json(json!({"initContainers": [{"name": "outrigger-a"}]})));
    assert!(namesake.has_namesake(Names("a")));
    assert_eq!(namesake.withdrawal(Names("a")), None);
    assert!(!read(&with("a", original())).has_namesake(Names("a")));
}

#[test]
fn tells_one_drift_from_another() {
    let injected = with("a", original());
    let drift = |fields, image| read(&injected).drift(&sidecar("a", &spec(fields), &read(&injected), image));
    assert_eq!(read(&original()).drift(&wanted("a", &original())), Drift::Absent);
    assert_eq!(drift(json!({}), "v1"), Drift::None);
    assert_eq!(drift(json!({}), "v2"), Drift::Outdated);
    assert_eq!(drift(json!({"sidecar": {"port": 9000}}), "v2"), Drift::Reshaped);

    for (pointer, value, expected) in [
        ("/spec/initContainers/1/image", json!("other"), Drift::Altered),
        ("/spec/volumes", json!([]), Drift::Altered),
        ("/metadata/labels", json!({}), Drift::Altered),
        ("/spec/initContainers/1/resources", json!({"limits": {"cpu": "1"}}), Drift::None),
    ] {
        let mut edited = injected.clone();
        *edited["spec"]["template"].pointer_mut(pointer).unwrap() = value;
        assert_eq!(read(&edited).drift(&wanted("a", &edited)), expected, "{pointer}");
    }
}
