//! People at a gateway's two replicas. The scenarios need Chromium and the official client, so they are in
//! `tests/interop`.

use crate::support::*;

fn run_scenario(file: &str) {
    let ns = Namespace::new();
    // The node's /proc lists only the cluster's own processes, and Node and Chromium need to find themselves.
    let mut scenario = on_node(&format!("unshare --mount-proc tests/interop/run --pattern {file}"));
    scenario.env("NAMESPACE", &ns.name).succeed();
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn people_keep_their_sign_ins_and_accounts_when_a_replica_is_killed() {
    run_scenario("cluster_people.py");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_manager_approves_or_rejects_the_refunds_that_a_service_account_asks_for() {
    run_scenario("cluster_approvals.py");
}
