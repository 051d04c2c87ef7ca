//! Serves one HTTP connection, with timeouts that suit slow clients and load balancers.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::FutureExt;
use http::Request;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::Semaphore,
    time::{Instant, sleep_until, timeout},
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{io::InspectReader, sync::CancellationToken};

use super::response::Response;

const MAX_HEAD_BYTES: usize = 32 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

/// Longer than the 600 s keep-alive of Google's load balancers, which keep idle connections the longest.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

const LINGER_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER_SILENCE: Duration = Duration::from_secs(2);

/// Connection slot usage. While most slots are taken, the idle timeout drops to `HEAD_TIMEOUT`.
pub struct Capacity {
    pub slots: Arc<Semaphore>,
    pub limit: usize,
}

/// hyper has one timeout for both idle connections and slow headers, so the phases are tracked here.
#[derive(Clone, Copy)]
enum Phase {
    AwaitingHead(Instant),
    Serving,
    Idle(Instant),
}

/// A guard that marks the connection idle once the response has been written.
struct Serving(Arc<Mutex<Phase>>);

impl Drop for Serving {
    fn drop(&mut self) {
        *self.0.lock() = Phase::Idle(Instant::now());
    }
}

pub async fn serve<F: Future<Output = Response>>(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    draining: &CancellationToken,
    capacity: Capacity,
    handle: impl Fn(Request<Incoming>) -> F,
) {
    let phase = Arc::new(Mutex::new(Phase::AwaitingHead(Instant::now())));
    let service = service_fn(|request| {
        *phase.lock() = Phase::Serving;
        let serving = Serving(phase.clone());
        handle(request).map(|mut response| {
            response.body_mut().guard = Some(Box::new(serving));
            Ok::<_, Infallible>(response)
        })
    });
    let note_first_bytes = |bytes: &[u8]| {
        let mut phase = phase.lock();
        if matches!(*phase, Phase::Idle(_)) && !bytes.is_empty() {
            *phase = Phase::AwaitingHead(Instant::now());
        }
    };
    {
        let mut io = TimeoutWriter::new(InspectReader::new(&mut stream, note_first_bytes));
        io.set_timeout(Some(WRITE_TIMEOUT));
        let (io, mut builder) = (pin!(io), http1::Builder::new());
        builder.header_read_timeout(None).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(io), service));
        tokio::select! {
            biased;
            _ = connection.as_mut() => {}
            () = overdue(&phase, &capacity) => return,
            () = draining.cancelled() => {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
            }
        }
    }
    draining.run_until_cancelled(timeout(LINGER_TIMEOUT, linger(stream))).await;
}

/// Waits until the caller has been silent, or slow, for too long.
async fn overdue(phase: &Mutex<Phase>, capacity: &Capacity) {
    loop {
        let (now, is_crowded) = (Instant::now(), capacity.slots.available_permits() < capacity.limit / 4);
        let deadline = match *phase.lock() {
            Phase::AwaitingHead(since) => since + HEAD_TIMEOUT,
            Phase::Idle(since) => since + if is_crowded { HEAD_TIMEOUT } else { IDLE_TIMEOUT },
            Phase::Serving => now + HEAD_TIMEOUT,
        };
        if deadline <= now {
            return;
        }
        sleep_until(deadline.min(now + HEAD_TIMEOUT)).await;
    }
}

/// A lingering close. Closing with unread bytes resets the connection, so a caller who is still sending would
/// never see the refusal.
async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    stream.shutdown().await.ok();
    let mut discarded = vec![0; 16 << 10];
    while let Ok(Ok(1..)) = timeout(LINGER_SILENCE, stream.read(&mut discarded)).await {}
}

#[cfg(test)]
mod tests {
    use http::StatusCode;
    use tokio::{io::duplex, time::sleep};

    use super::{super::response, *};

    const GET: &str = "GET / HTTP/1.1\r\n\r\n";

    /// How long a connection lasts whose caller sends each text after a pause, and never reads.
    async fn lifetime(free_slots: usize, answer_bytes: usize, script: &[(u64, &str)]) -> u64 {
        let ((ours, mut theirs), began) = (duplex(4096), Instant::now());
        let capacity = Capacity { slots: Semaphore::new(free_slots).into(), limit: 100 };
        let handle = |_| async { response::with_body(StatusCode::OK, "text/plain", vec![0; answer_bytes]) };
        let (never, call) = (CancellationToken::new(), async {
            for (pause, text) in script {
                sleep(Duration::from_secs(*pause)).await;
                theirs.write_all(text.as_bytes()).await.unwrap();
            }
        });
        tokio::join!(serve(ours, &never, capacity, handle), call);
        began.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_connection_outlasts_a_load_balancers_unless_slots_are_short() {
        assert_eq!(lifetime(99, 1, &[(0, GET), (600, GET)]).await, 600 + 620);
        assert_eq!(lifetime(24, 1, &[(0, GET)]).await, 30);
    }

    #[tokio::test(start_paused = true)]
    async fn a_head_must_arrive_within_30_seconds_of_its_first_byte() {
        assert_eq!(lifetime(99, 1, &[]).await, 30);
        assert_eq!(lifetime(99, 1, &[(0, GET), (100, "GE"), (20, "T")]).await, 100 + 30);
    }

    #[tokio::test(start_paused = true)]
    async fn gives_up_on_a_caller_who_stops_reading() {
        assert_eq!(lifetime(99, 100_000, &[(0, GET)]).await, 30 + 2);
    }
}
