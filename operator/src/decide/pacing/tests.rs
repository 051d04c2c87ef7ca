use super::*;

fn id(name: &str) -> Id {
    Id::of_connection("retail", name)
}

#[test]
fn admits_the_next_when_the_rollout_before_it_allows() {
    for (rollout, at_once, later) in
        [(Progress::Done, true, true), (Progress::Running, false, true), (Progress::Failing, false, false)]
    {
        for (wait, expected) in [(Duration::ZERO, at_once), (TURN, later)] {
            let start = Instant::now();
            let mut pacer = Pacer::new(1, start);
            assert!(pacer.admit(&id("a"), start + WARM_UP));
            let now = start + WARM_UP + wait;
            pacer.observe(&id("a"), rollout, now);
            assert_eq!(pacer.admit(&id("b"), now), expected, "{rollout:?} after {wait:?}");
        }
    }
}

#[test]
fn a_new_leader_counts_the_rollouts_that_it_finds() {
    let start = Instant::now();
    let mut pacer = Pacer::new(1, start);
    assert!(!pacer.admit(&id("b"), start));
    pacer.observe(&id("a"), Progress::Running, start);
    assert!(!pacer.admit(&id("b"), start + WARM_UP));
}

#[test]
fn withdraws_from_one_workload_at_a_time() {
    let (now, mut pacer) = (Instant::now(), Pacer::new(0, Instant::now()));
    let [a, b, c] = ["a", "b", "c"].map(|namespace| (namespace.to_owned(), TargetRef::default()));
    assert_eq!([&a, &b, &a].map(|workload| pacer.admit_withdrawal(workload, now)), [true, false, true]);
    pacer.end_withdrawal(&a);
    assert_eq!([&b, &c].map(|workload| pacer.admit_withdrawal(workload, now)), [true, false]);
    assert!(pacer.admit_withdrawal(&c, now + SHORT_TURN));
}

#[test]
fn one_rollout_at_a_time_draws_on_a_namespaces_quota() {
    let (now, mut pacer) = (Instant::now(), Pacer::new(1, Instant::now()));
    let elsewhere = Id { namespace: "people".into(), ..id("a") };
    assert_eq!([id("a"), id("b"), elsewhere].map(|id| pacer.take_quota(&id, now)), [true, false, true]);
    pacer.release_quota(&id("b"));
    assert!(!pacer.is_quota_free(&id("b"), now) && pacer.is_quota_free(&id("b"), now + SHORT_TURN));
}

#[test]
fn only_the_connection_in_which_an_image_failed_may_try_it_again() {
    let mut pacer = Pacer::new(1, Instant::now());
    pacer.note_failure(&id("a"), "v2".into());
    let asked = [("a", "v2"), ("b", "v2"), ("b", "v3")];
    assert_eq!(asked.map(|(name, image)| pacer.failed_elsewhere(&id(name), image)), [false, true, false]);
}

#[test]
fn a_limit_of_zero_holds_every_upgrade() {
    let start = Instant::now();
    assert!(!Pacer::new(0, start).admit(&id("a"), start + TURN));
}

#[test]
fn a_closed_connection_skips_the_queue_but_not_a_hold() {
    let now = Instant::now();
    let mut pacer = Pacer::new(1, now);
    pacer.observe(&id("a"), Progress::Running, now);
    assert!(pacer.admit_at_once(&id("b"), now) && pacer.has_turn(&id("b")));
    assert!(!Pacer::new(0, now).admit_at_once(&id("b"), now));
}
