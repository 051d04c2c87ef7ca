//! Simulates the rollout state machine with seeded random pod failures, rejected writes and leader changes,
//! and checks that the service is never harmed.

mod cluster;

use std::sync::Arc;

use fastrand::Rng;
use outrigger_crds::RolloutRecord;
use serde_json::json;

use self::cluster::{BAD_IMAGE, Cluster, FORBIDDEN_IMAGE, NAMES};
use super::*;
use crate::decide::{
    CheckedSpec,
    fixtures::{at, facts, plan, spec},
};

const SEEDS: u64 = 150;
const TICK: i64 = 5;
/// Random user actions and faults are injected until this many seconds have passed.
const STORM: i64 = 400;
/// Long enough for a hang to reach its deadline, and for three slow pods to start.
const CALM: i64 = 2400;

/// The simulated operator, with its persisted state and its fault injection.
struct Operator {
    rng: Rng,
    memory: Rollout,
    stored: Option<RolloutRecord>,
    spec: Arc<CheckedSpec>,
    generation: i64,
    image: &'static str,
    /// The chance that a write is refused, or that the leader dies before it.
    fault_rate: f32,
    writes: usize,
    back_outs: usize,
    /// One for each edit, upgrade and `kubectl replace`, and for each rollback forgotten in a leader change.
    allowed_writes: usize,
}

impl Operator {
    /// Whether a write goes through.
    fn survives(&mut self) -> bool {
        let is_refused = self.rng.f32() < self.fault_rate;
        if is_refused && self.rng.bool() {
            self.change_leader();
        }
        !is_refused
    }

    fn change_leader(&mut self) {
        let next = Rollout::resume(self.stored.clone());
        self.allowed_writes += usize::from(self.memory.is_held() && !next.is_held());
        self.memory = next;
    }

    fn save(&mut self) -> bool {
        let is_saved = self.survives();
        if is_saved {
            self.stored = self.memory.record();
        }
        is_saved
    }

    fn reconcile(&mut self, cluster: &mut Cluster) {
        // Sometimes there is no plan, as when the ConfigMap write is rejected.
        let has_plan = self.rng.f32() >= self.fault_rate;
        let shortage = cluster.is_refusing_pods.then(|| Shortage {
            is_admitted_without_sidecar: cluster.workload.ready_pods() == 0,
            ..Shortage::default()
        });
        let (pods, mut event) = (cluster.pod_reports(), Event::Observed);
        loop {
            let plan = plan(&self.spec, &cluster.workload, self.image, &pods);
            let facts = Facts {
                plan: has_plan.then_some(&plan),
                generation: self.generation,
                shortage: shortage.as_ref(),
                ..facts(&cluster.workload, &pods, cluster.now)
            };
            let (was_idle, step);
            (was_idle, (self.memory, step)) =
                (self.memory.is_steady(), self.memory.transition(event, &facts));
            event = match step {
                Step::Rest | Step::Wait(_) => break,
                Step::Prove => {
                    let is_sick = cluster.pods.iter().any(|pod| pod.sick_until > cluster.now);
                    assert!(!(is_sick && was_idle && pods.is_empty()), "it began on an unhealthy workload");
                    Event::Proven(plan.sidecar.into())
                }
                Step::Write(sidecar) if self.save() && self.survives() => {
                    cluster.patch(&cluster.workload.replacement(&sidecar));
                    self.writes += 1;
                    Event::Written
                }
                Step::Restore(fallback) => {
                    let blamed = cluster.workload.installed(NAMES);
                    assert!(blamed.is_none_or(|it| cluster.is_harmful(&it)), "it blamed a harmless sidecar");
                    self.save();
                    if !self.memory.is_held() || !self.survives() {
                        break;
                    }
                    let restored = fallback.map(|it| cluster.workload.replacement(&it));
                    cluster.patch(&restored.or_else(|| cluster.workload.removal(NAMES)).unwrap());
                    self.back_outs += 1;
                    Event::Written
                }
                Step::Write(_) => break,
            };
        }
        self.save();
    }
}

fn unstick(cluster: &mut Cluster) {
    let now = at(cluster.now);
    let is_stuck = |pod: &_| {
        let status = cluster.status(pod);
        !status.mark.connection.is_empty() && is_stuck(&cluster.workload, &status, now)
    };
    if let Some(stuck) = cluster.pods.iter().position(is_stuck) {
        assert!(cluster.is_harmed(&cluster.pods[stuck]), "it deleted a pod that was only slow");
        cluster.pods.remove(stuck);
    }
}

/// Occasionally injects an edit, an upgrade, a `kubectl replace` or a leader change.
fn stir(operator: &mut Operator, cluster: &mut Cluster, ports: &[Arc<CheckedSpec>]) {
    match operator.rng.u32(..100) {
        0 => {
            operator.spec = operator.rng.choice(ports).unwrap().clone();
            operator.generation += 1;
            // An edit keeps the present image, and then lets an upgrade that was on hold try again.
            operator.allowed_writes += usize::from(operator.image != "v1");
        }
        1 => {
            operator.image = operator.rng.choice(["v2", BAD_IMAGE, FORBIDDEN_IMAGE]).unwrap();
            operator.change_leader();
        }
        2 if let Some(replace) = cluster.workload.withdrawal(NAMES) => cluster.patch(&replace),
        3..=6 => return operator.change_leader(),
        _ => return,
    }
    operator.allowed_writes += 1;
}

/// Returns how many changes were backed out.
fn run(seed: u64, ports: &[Arc<CheckedSpec>]) -> usize {
    let mut rng = Rng::with_seed(seed);
    let mut cluster = Cluster::new(&mut rng);
    if let Some(pod) = cluster.pods.first_mut().filter(|_| rng.bool()) {
        pod.sick_until = rng.i64(0..STORM);
    }
    let (scales_at, fault_rate) = (TICK * rng.i64(0..STORM / TICK), rng.choice([0.0, 0.1, 0.5]).unwrap());
    let mut operator = Operator {
        rng,
        memory: Rollout::default(),
        stored: None,
        spec: ports[0].clone(),
        generation: 1,
        image: "v1",
        fault_rate,
        writes: 0,
        back_outs: 0,
        allowed_writes: 1,
    };
    println!("seed {seed}: {:?}", (cluster.strategy, cluster.conflict, cluster.start_up, cluster.has_probe));
    while cluster.now < STORM + CALM {
        if cluster.now == scales_at && cluster.workload.wanted_pods() == 0 {
            cluster.patch(&json!({"spec": {"replicas": 2}}));
        }
        match cluster.now < STORM {
            true => stir(&mut operator, &mut cluster, ports),
            false => operator.fault_rate = 0.0,
        }
        cluster.control();
        operator.reconcile(&mut cluster);
        unstick(&mut cluster);
        cluster.now += TICK;

        let serving = cluster.pods.iter().filter(|pod| cluster.serves(pod)).count();
        let is_whole = serving == cluster.pods.len() && cluster.workload.has_rolled_out();
        let is_over = matches!(operator.memory.state, State::Steady | State::Held { .. });
        if cluster.now > STORM + TICK && is_whole && is_over {
            assert!(
                operator.writes <= operator.allowed_writes,
                "it restarted pods more often than it was asked"
            );
            let wanted = plan(&operator.spec, &cluster.workload, operator.image, &[]);
            let is_due = matches!(wanted.drift, Drift::Absent | Drift::Reshaped)
                && !cluster.is_harmful(&wanted.sidecar);
            assert!(!is_due || operator.memory.is_held(), "a harmless change was never made");
            return operator.back_outs;
        }
    }
    panic!("the service did not recover: {:#?} {:#?}", operator.memory, cluster.pod_reports());
}

#[test]
fn the_service_is_never_harmed() {
    let ports = [8765, 9000, 9100].map(|port| Arc::new(spec(json!({"sidecar": {"port": port}}))));
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let backed_out = (0..seeds).filter(|seed| run(*seed, &ports) > 0).count() as u64;
    assert!((seeds / 4..seeds).contains(&backed_out), "{backed_out} of {seeds} histories had a back-out");
}
