use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use futures::future::join_all;
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};

use super::*;

const MANY: usize = 10_000;

/// Sends `calls` at once to a service with this many `workers`, where call `n` is `work(n)` milliseconds
/// of work. Gives the most that the service held at once, and the milliseconds that all took.
async fn burst(
    limiter: &Arc<Concurrency>,
    calls: u64,
    workers: usize,
    work: impl Fn(u64) -> u64,
) -> (usize, u64) {
    let (workers, held, most) = (Semaphore::new(workers), AtomicUsize::new(0), AtomicUsize::new(0));
    let call = async |number| {
        let slot = limiter.acquire(Signals::default).await;
        most.fetch_max(held.fetch_add(1, SeqCst) + 1, SeqCst);
        let _worker = workers.acquire().await.unwrap();
        sleep(Duration::from_millis(work(number))).await;
        held.fetch_sub(1, SeqCst);
        slot.answered(Signals::default());
    };
    let began = Instant::now();
    join_all((0..calls).map(call)).await;
    (most.into_inner(), began.elapsed().as_millis() as u64)
}

#[tokio::test(start_paused = true)]
async fn a_single_threaded_service_gets_a_few_calls_at_a_time_and_is_never_idle() {
    for work in [2, 20, 200] {
        assert_eq!(burst(&Arc::default(), 200, 1, |_| work).await, (4, 200 * work));
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_single_threaded_service_is_known_after_its_first_burst() {
    let limiter = Arc::default();
    burst(&limiter, 20, 1, |_| 1000).await;
    assert_eq!(burst(&limiter, 200, 1, |_| 1000).await, (4, 200_000));
}

#[tokio::test(start_paused = true)]
async fn a_service_that_can_take_the_load_is_delayed_only_in_its_first_burst() {
    for work in [5, 50, 200, 1000, 60_000] {
        let limiter = Arc::default();
        let (_, first) = burst(&limiter, 200, MANY, |_| work).await;
        assert!(first <= work + 500, "{work}: {first}");
        assert_eq!(burst(&limiter, 200, MANY, |_| work).await, (200, work));
    }
}

#[tokio::test(start_paused = true)]
async fn uneven_calls_are_not_taken_for_a_queue() {
    let mixes: [fn(u64) -> u64; 2] = [|n| 100 + n * 7919 % 900, |n| if n % 2 == 0 { 1 } else { 1000 }];
    for work in mixes {
        let limiter = Arc::default();
        let (_, first) = burst(&limiter, 200, MANY, work).await;
        let (_, second) = burst(&limiter, 200, MANY, work).await;
        assert!(first <= 3000 && second <= 1100, "{first} {second}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_few_workers_are_all_kept_busy() {
    let (_, took) = burst(&Arc::default(), 800, 8, |_| 50).await;
    assert!(took <= 5500, "{took}");
}

#[tokio::test(start_paused = true)]
async fn a_service_that_has_become_slower_is_measured_anew() {
    let (_, took) = burst(&Arc::default(), 2000, MANY, |n| if n < 2 { 5 * n + 5 } else { 100 }).await;
    assert!(took <= 3000, "{took}");
}

#[tokio::test(start_paused = true)]
async fn a_new_limit_counts_the_calls_in_flight_and_a_call_that_gives_up_leaves_the_queue() {
    let limiter = Arc::<Concurrency>::default();
    let mut slots = Vec::from_iter((0..3).map(|_| limiter.occupy()));
    limiter.set_limit(Limit::Fixed(2));
    for has_room in [false, false, true] {
        let slot = timeout(Duration::from_secs(60), limiter.acquire(Signals::default)).await;
        assert_eq!(slot.is_ok(), has_room);
        slots.pop();
    }
}
