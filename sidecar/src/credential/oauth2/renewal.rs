//! Caches a token, and renews it before it expires, with backoff after failures.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use http::HeaderValue;
use outrigger_catalog::limits::Rate;
use outrigger_spec::Secret;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::outbound::TokenError;

/// The lifetime that is assumed, to schedule renewal, for a token that states none.
pub const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a call waits for a renewal before it uses the old token, if that is still valid.
const PATIENCE: Duration = Duration::from_millis(500);

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// The rate limit on renewals after a 401, since the upstream may give that answer to any forbidden request.
const EARLY_RENEWALS: Rate = Rate::new(3, Duration::from_secs(10));

#[derive(Clone)]
pub struct Token {
    pub header: HeaderValue,
    pub secret: Secret,
    pub lifetime: Option<Duration>,
}

pub type Fetching = BoxFuture<'static, Result<Token, TokenError>>;

pub struct Tokens {
    fetch: Box<dyn Fn() -> Fetching + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: Option<Held>,
    /// The end time and result of the last completed fetch.
    last: Option<(Instant, Result<Token, TokenError>)>,
    /// The start time of the fetch in progress, and a signal that fires when it ends.
    fetching: Option<(Instant, CancellationToken)>,
    backoff: Duration,
    /// The token bucket for [`EARLY_RENEWALS`].
    early_renewals: Option<std::time::Instant>,
}

struct Held {
    token: Token,
    renew_at: Instant,
    expires_at: Instant,
    /// Whether the upstream has answered it with a 401.
    is_refused: bool,
}

impl Tokens {
    pub fn new(fetch: impl Fn() -> Fetching + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { fetch: Box::new(fetch), state: Mutex::default() })
    }

    pub async fn get(self: &Arc<Self>) -> Result<Token, TokenError> {
        let fetching = {
            let (mut state, now) = (self.state.lock(), Instant::now());
            if let Some(held) = state.held.as_ref().filter(|held| now < held.renew_at && !held.is_refused) {
                return Ok(held.token.clone());
            }
            if !matches!(state.last, Some((at, Err(_))) if now < at + state.backoff) {
                state.fetching.get_or_insert_with(|| (now, self.renew(now)));
            }
            state.fetching.clone()
        };
        if let Some((began, over)) = fetching
            && timeout_at(began + PATIENCE, over.cancelled()).await.is_err()
            && self.state.lock().valid().is_none_or(|held| held.is_refused)
        {
            over.cancelled().await;
        }
        // Every call that waited for a fetch shares its result, whether a token or an error.
        let state = self.state.lock();
        let last = || {
            state
                .last
                .clone()
                .map_or_else(|| Err(TokenError::unavailable("the fetch was cut off")), |(_, result)| result)
        };
        state.valid().map_or_else(last, |held| Ok(held.token.clone()))
    }

    /// Records that the upstream refused the token `secret`. Returns whether it is being replaced.
    pub fn refuse(&self, secret: &Secret) -> bool {
        let State { held, early_renewals, .. } = &mut *self.state.lock();
        let Some(held) = held.as_mut().filter(|held| held.token.secret == *secret && !held.is_refused) else {
            return true;
        };
        if let Ok(full_at) = EARLY_RENEWALS.take(*early_renewals, Instant::now().into_std()) {
            (*early_renewals, held.is_refused) = (Some(full_at), true);
        }
        held.is_refused
    }

    /// Why the last fetch failed, if it did.
    pub fn failure(&self) -> Option<TokenError> {
        self.state.lock().last.as_ref()?.1.as_ref().err().cloned()
    }

    /// Spawns the fetch as a task, so that it completes even if every caller gives up first.
    fn renew(self: &Arc<Self>, began: Instant) -> CancellationToken {
        let (this, over) = (self.clone(), CancellationToken::new());
        let until_over = over.clone().drop_guard();
        tokio::spawn(async move {
            let result = (this.fetch)().await;
            this.state.lock().record(began, result);
            drop(until_over);
        });
        over
    }
}

impl State {
    fn valid(&self) -> Option<&Held> {
        self.held.as_ref().filter(|held| Instant::now() < held.expires_at)
    }

    fn record(&mut self, began: Instant, result: Result<Token, TokenError>) {
        match &result {
            Ok(token) => {
                let after = |default| token.lifetime.unwrap_or(default).min(MAX_LIFETIME);
                let (renew_at, expires_at) =
                    (began + after(DEFAULT_LIFETIME).mul_f64(0.9), began + after(MAX_LIFETIME));
                self.held = Some(Held { token: token.clone(), renew_at, expires_at, is_refused: false });
                self.backoff = Duration::ZERO;
            }
            Err(why) => {
                tracing::warn!("cannot get an OAuth2 token: {why}");
                // While the issuer is only down, a token that got a 401 may still serve other requests.
                self.held.take_if(|held| held.is_refused && why.is_refusal);
                self.backoff = (2 * self.backoff).clamp(FIRST_BACKOFF, MAX_BACKOFF);
            }
        }
        (self.last, self.fetching) = (Some((Instant::now(), result)), None);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use futures::{FutureExt, future::join_all};
    use tokio::time::{sleep, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// An endpoint that takes `delay`, and numbers tokens that last 1,000 s. It counts its fetches.
    /// If the third fails, that is a refusal.
    fn endpoint(delay: Duration, works: fn(u64) -> bool) -> (Arc<Tokens>, Arc<AtomicU64>) {
        let fetches = Arc::new(AtomicU64::new(0));
        let count = fetches.clone();
        let tokens = Tokens::new(move || {
            let number = count.fetch_add(1, SeqCst);
            let (secret, lifetime) = (Secret::new(number.to_string()), Some(1000 * SECOND));
            let token = works(number).then(|| Token { header: number.into(), secret, lifetime });
            let error = TokenError { is_refusal: number == 2, ..TokenError::unavailable("down") };
            sleep(delay).map(|()| token.ok_or(error)).boxed()
        });
        (tokens, fetches)
    }

    async fn get(tokens: &Arc<Tokens>) -> String {
        tokens.get().await.map_or_else(|why| why.message, |token| token.header.to_str().unwrap().into())
    }

    #[tokio::test(start_paused = true)]
    async fn the_old_token_serves_until_it_expires_while_renewals_back_off() {
        let (tokens, fetches) = endpoint(Duration::ZERO, |number| number == 0 || number > 9);
        assert_eq!(join_all((0..9).map(|_| get(&tokens))).await, ["0"; 9]);
        sleep(900 * SECOND).await;
        for _ in 0..1000 {
            assert_eq!(get(&tokens).await, "0");
            sleep(SECOND / 10).await;
        }
        assert_eq!(get(&tokens).await, "down");
        assert_eq!(fetches.load(SeqCst), 1 + 9, "at once, then after 0.5, 1, 2, 4, 8, 16, 30 and 30 s");
        sleep(MAX_BACKOFF).await;
        assert_eq!(get(&tokens).await, "10");
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_endpoint_outlasts_its_callers_and_does_not_hold_up_a_valid_token() {
        let (tokens, fetches) = endpoint(5 * SECOND, |_| true);
        assert!(timeout(3 * SECOND, get(&tokens)).await.is_err());
        assert_eq!(timeout(3 * SECOND, get(&tokens)).await.unwrap(), "0");
        sleep(900 * SECOND).await;
        assert_eq!(timeout(SECOND, get(&tokens)).await.unwrap(), "0");
        sleep(5 * SECOND).await;
        assert_eq!((get(&tokens).await, fetches.load(SeqCst)), ("1".into(), 2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_refused_token_serves_while_its_issuer_is_down_but_not_once_that_declines() {
        let (tokens, _) = endpoint(Duration::ZERO, |number| number == 0);
        assert!(tokens.refuse(&tokens.get().await.unwrap().secret));
        assert_eq!(get(&tokens).await, "0");
        sleep(SECOND).await;
        assert_eq!(get(&tokens).await, "down");
    }

    #[tokio::test(start_paused = true)]
    async fn a_stream_of_refusals_renews_a_few_times_and_waits_for_a_slow_issuer() {
        let (tokens, fetches) = endpoint(SECOND, |_| true);
        assert!(tokens.refuse(&tokens.get().await.unwrap().secret));
        assert_eq!(get(&tokens).await, "1");
        for _ in 0..100 {
            tokens.refuse(&tokens.get().await.unwrap().secret);
        }
        assert_eq!(fetches.load(SeqCst), 1 + 3);
        sleep(10 * SECOND).await;
        assert!(tokens.refuse(&tokens.get().await.unwrap().secret));
    }
}
