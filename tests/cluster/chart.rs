//! The chart's values, short of installing it.

use crate::support::*;

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn lints_clean_with_everything_on_and_off() {
    let on = "networkPolicy.enabled=true,watchNamespaces={a,b},sidecar.env.RATE=0.5,monitoring.podMonitor.enabled=true,\
              monitoring.rules.enabled=true,monitoring.dashboard.enabled=true";
    let off = "crds.install=false,admissionPolicy.enabled=false,rbac.aggregate=false";
    for values in [on, off] {
        on_node(&format!("helm lint --strict --kube-version=1.34 charts/outrigger --set={values}")).succeed();
    }
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn refuses_mistaken_values() {
    for (values, field) in [
        ("operator.replica=1", "replica"),
        ("sidecar.otel.protocol=grpc", "protocol"),
        ("sidecar.otel.endpoint=collector:4318", "endpoint"),
        ("watchNamespaces={Retail}", "watchNamespaces"),
    ] {
        let refusal = on_node(&format!("helm template --kube-version=1.34 charts/outrigger --set={values}"))
            .attempt("");
        assert_mentions(refusal.unwrap_err().split_once("specifications of the schema").unwrap().1, field);
    }
}
