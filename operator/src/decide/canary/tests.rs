use super::*;
use crate::decide::fixtures::{sidecar, spec, workload, workload_with};

fn build(connection: &str, pod_spec: Value, image: &str) -> Value {
    let workload = workload(pod_spec);
    canary(&workload, &sidecar(connection, &spec(json!({})), &workload, image))
}

#[test]
fn is_shared_unless_the_image_or_the_way_to_pull_it_differs() {
    let name = |connection, pod_spec, image| build(connection, pod_spec, image)["metadata"]["name"].take();
    let first = name("a", json!({}), "v1");
    assert_eq!(name("b", json!({"containers": [{"name": "other"}]}), "v1"), first);
    assert_ne!(name("a", json!({}), "v2"), first);
    assert_ne!(name("a", json!({"serviceAccountName": "shop"}), "v1"), first);
    assert_ne!(name("a", json!({"imagePullSecrets": [{"name": "registry"}]}), "v1"), first);
}

#[test]
fn is_not_one_of_the_workloads_pods_and_holds_no_secret() {
    let labels = json!({"spec": {"template": {"metadata": {"labels": {"tier": "web", "team": "retail"}}}}});
    let web = serde_json::from_value(json!({"spec": {"selector": {"tier": "web"}}})).unwrap();
    let labels = canary_labels(&workload_with(labels), &[web]);
    assert_eq!([&labels["app"], &labels["tier"], &labels["team"]], [NOT_SELECTED, NOT_SELECTED, "retail"]);
    assert!(!build("a", json!({}), "v1").to_string().contains("shop-api"));
}

#[test]
fn passes_only_once_the_sidecar_answers() {
    let container = |ready: bool, state: Value| {
        let known = json!({"name": "canary", "ready": ready, "state": state, "image": "", "imageID": "", "restartCount": 0});
        json!({"containerStatuses": [known]})
    };
    let unscheduled = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "full"}]});
    let failed = Some(Err(Reason::SidecarNotStarting));
    for (status, age, expected) in [
        (container(true, json!({"running": {}})), Duration::ZERO, Some(Ok(()))),
        (container(false, json!({"running": {}})), TO_SCHEDULE, None),
        (container(false, json!({"waiting": {"reason": "ContainerCreating"}})), TO_START, failed),
        (container(false, json!({"waiting": {"reason": "ErrImagePull"}})), Duration::ZERO, failed),
        (container(false, json!({"terminated": {"exitCode": 0}})), Duration::ZERO, failed),
        (unscheduled.clone(), Duration::ZERO, None),
        (unscheduled, TO_SCHEDULE, Some(Err(Reason::PodsNotCreated))),
    ] {
        let pod = serde_json::from_value(json!({"status": status})).unwrap();
        let found = verdict(&pod, age).map(|result| result.map_err(|finding| finding.reason));
        assert_eq!(found, expected, "{status}");
    }
}

#[test]
fn runs_once_for_a_success_and_ever_more_rarely_for_a_failure() {
    let failure = Err(Reason::SidecarNotStarting.because("no"));
    for (result, expected) in [(Ok(()), vec![0, 600]), (failure, vec![0, 15, 45, 105, 225, 465, 765])] {
        let (start, key, mut canaries) = (Instant::now(), CanaryKey::default(), Canaries::default());
        let runs = (0..1000).filter(|second| {
            let now = start + Duration::from_secs(*second);
            let is_due = canaries.claim(&key, now);
            assert!(!canaries.claim(&key, now));
            for (key, _) in canaries.running(now) {
                canaries.conclude(&key, result.clone(), now);
                canaries.end(&key);
            }
            is_due
        });
        assert_eq!(runs.collect::<Vec<_>>(), expected);
    }
}
