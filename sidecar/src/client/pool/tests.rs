use tokio::time::sleep;

use super::*;

const MOMENT: Duration = Duration::from_millis(10);
const LIFETIME: Duration = Duration::from_secs(30);

/// A connection that its server closes at this time.
struct ClosesAt(Instant);

impl Open for ClosesAt {
    fn is_open(&self) -> bool {
        Instant::now() < self.0
    }
}

/// Makes one exchange with a server that closes idle connections after `patience`, and says whether
/// the connection came from the pool.
fn exchange(pool: &Arc<Pool<ClosesAt>>, purpose: Use, patience: Duration) -> bool {
    let pooled = pool.take(purpose);
    let was_pooled = pooled.is_some();
    let mut connection = pooled.unwrap_or_else(|| Connection::new(ClosesAt(Instant::now())));
    connection.sender.0 = Instant::now() + patience;
    pool.answered(&mut connection, true);
    pool.put(connection, purpose, LIFETIME);
    was_pooled
}

#[tokio::test(start_paused = true)]
async fn no_write_meets_a_server_that_closes_soon_after_each_answer() {
    for patience in [1, 25, 400, 1400].map(Duration::from_millis) {
        let pool = Arc::default();
        for _ in 0..500 {
            assert!(!exchange(&pool, Use::Write, patience), "{patience:?}");
            sleep(MOMENT).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn writes_share_a_connection_once_the_server_has_kept_one() {
    let pool = Arc::default();
    let began = Instant::now();
    while !exchange(&pool, Use::Write, 2 * LIFETIME) {
        assert!(began.elapsed() <= PROOF && pool.state.lock().idle.len() <= 2);
        sleep(MOMENT).await;
    }
    assert_eq!(began.elapsed(), PROOF);

    pool.distrust();
    assert!(!exchange(&pool, Use::Write, LIFETIME) && exchange(&pool, Use::Read, LIFETIME));
}

#[tokio::test(start_paused = true)]
async fn a_write_keeps_well_clear_of_an_unannounced_idle_timeout() {
    let (pool, patience) = (Arc::default(), Duration::from_secs(5));
    for (idle, expected) in [(0, false), (4900, false), (2400, true), (4900, false)] {
        sleep(Duration::from_millis(idle)).await;
        assert_eq!(exchange(&pool, Use::Write, patience), expected, "{idle}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_holds_after_a_read_is_not_assumed_after_a_write() {
    let pool = Arc::default();
    exchange(&pool, Use::Read, LIFETIME);
    sleep(MARGIN).await;
    let uses = [Use::Read, Use::Write, Use::Write];
    assert_eq!(uses.map(|purpose| exchange(&pool, purpose, LIFETIME)), [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn an_idle_connection_is_closed_at_the_end_of_its_lifetime() {
    let pool = Arc::default();
    exchange(&pool, Use::Read, 2 * LIFETIME);
    sleep(LIFETIME - MOMENT).await;
    assert_eq!(pool.state.lock().idle.len(), 1);
    sleep(SWEEP_EVERY).await;
    assert_eq!(pool.state.lock().idle.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn makes_way_only_until_the_server_has_kept_two_connections() {
    let pool = Arc::default();
    exchange(&pool, Use::Read, LIFETIME);
    sleep(MAKE_WAY_AFTER).await;
    assert!(pool.make_way(MAKE_WAY_AFTER) && !exchange(&pool, Use::Read, LIFETIME));

    pool.answered(&mut Connection::new(ClosesAt(Instant::now())), true);
    sleep(MAKE_WAY_AFTER).await;
    assert!(!pool.make_way(MAKE_WAY_AFTER) && exchange(&pool, Use::Read, LIFETIME));
}
