//! Follows the audit logs of every sidecar, as pods come, go and restart.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{AsyncBufReadExt, StreamExt};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{ResourceExt, api::LogParams};
use outrigger_spec::names::{CONTAINER_PREFIX, Names, SIDECAR_LABEL};
use parking_lot::Mutex;
use tokio::{sync::mpsc, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{Cluster, ask};
use crate::{
    calls::{Call, CallEvent},
    inventory::Notice,
};

/// The limit on log streams, each of which holds a connection to the API server.
const MAX_STREAMS: usize = 200;
const MAX_PAST_LINES: i64 = 5000;
const LOOK_EVERY: Duration = Duration::from_secs(2);

struct Follower {
    cluster: Arc<Cluster>,
    sender: mpsc::Sender<CallEvent>,
    began: Instant,
    past: Duration,
    told: Mutex<HashSet<String>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Container {
    namespace: String,
    pod: String,
    name: String,
}

impl Cluster {
    /// Checks the permissions for following logs, to fail at once instead of retrying forever.
    pub async fn may_follow_calls(&self) -> Result<(), Notice> {
        let pods = self.running_pods(self.namespace.as_deref(), SIDECAR_LABEL).await?;
        let Some(Container { namespace, pod, name }) = pods.iter().flat_map(sidecars).next() else {
            return Ok(());
        };
        let params = LogParams { container: Some(name), tail_lines: Some(0), ..LogParams::default() };
        match ask("get pods/log", Some(&namespace), self.pods(Some(&namespace)).logs(&pod, &params)).await {
            Err(notice) if notice.fix.is_some() && self.namespace.is_some() => Err(notice),
            _ => Ok(()),
        }
    }

    /// Streams the calls of the last `past`, then new calls until the receiver is dropped. `only` limits the
    /// stream to one connection, by namespace and name.
    pub fn follow_calls(
        self: &Arc<Self>,
        only: Option<(Option<String>, String)>,
        past: Duration,
    ) -> mpsc::Receiver<CallEvent> {
        let (sender, receiver) = mpsc::channel(1024);
        let (cluster, began) = (self.clone(), Instant::now());
        let follower = Arc::new(Follower { cluster, sender, began, past, told: Mutex::default() });
        tokio::spawn(async move {
            tokio::select! {
                () = follower.sender.closed() => {}
                () = follower.follow_pods(only) => {}
            }
        });
        receiver
    }
}

impl Follower {
    async fn follow_pods(self: &Arc<Self>, only: Option<(Option<String>, String)>) {
        let (namespace, name) = only.unzip();
        let (namespace, names) =
            (namespace.flatten().or(self.cluster.namespace.clone()), name.as_deref().map(Names));
        let label = names.map_or(SIDECAR_LABEL.into(), Names::connection_key);
        let (mut streams, mut is_first) = (HashMap::new(), true);
        loop {
            match self.cluster.running_pods(namespace.as_deref(), &label).await {
                Ok(pods) => {
                    let mut all = Vec::from_iter(pods.iter().flat_map(sidecars));
                    all.retain(|it| names.is_none_or(|names| it.name == names.container()));
                    if all.is_empty() && is_first {
                        self.tell(Notice::new("no sidecar is running here yet")).await;
                    }
                    if all.len() > MAX_STREAMS {
                        all.truncate(MAX_STREAMS);
                        let crowded =
                            Notice::new(format!("only the first {MAX_STREAMS} sidecars are followed"));
                        self.tell(crowded.with_fix("Choose one connection, or one namespace with -n.")).await;
                    }
                    streams.retain(|known, _| all.contains(known));
                    for container in all {
                        streams.entry(container).or_insert_with_key(|container| {
                            let log = self.clone().follow_log(container.clone(), is_first);
                            AbortOnDropHandle::new(tokio::spawn(log))
                        });
                    }
                    is_first = false;
                }
                Err(notice) => self.tell(notice).await,
            }
            // Poll less often with many pods, since a long list is a load on the API server.
            sleep(LOOK_EVERY * (1 + streams.len() as u32 / 50)).await;
        }
    }

    /// Follows one log, and resumes it when a container restart or a proxy's idle timeout ends the stream.
    async fn follow_log(self: Arc<Self>, container: Container, was_there: bool) {
        let (pods, mut last) = (self.cluster.pods(Some(&container.namespace)), None::<Timestamp>);
        let mut tail_lines = Some(if was_there && self.past.is_zero() { 0 } else { MAX_PAST_LINES });
        loop {
            let since_seconds = last
                .is_none()
                .then(|| i64::try_from((self.past + self.began.elapsed()).as_secs()).unwrap_or(0) + 1);
            let params = LogParams {
                container: Some(container.name.clone()),
                follow: true,
                timestamps: true,
                since_time: last,
                since_seconds,
                tail_lines,
                ..LogParams::default()
            };
            let request = pods.log_stream(&container.pod, &params);
            match ask("get pods/log", Some(&container.namespace), request).await {
                Ok(stream) => {
                    // `sinceTime` has a resolution of one second, so skip the lines that are sent again.
                    let (mut lines, seen) = (std::pin::pin!(stream.lines()), last);
                    while let Some(Ok(line)) = lines.next().await {
                        let Some((time, line)) = line.split_once(' ') else { continue };
                        let Ok(time) = time.parse() else { continue };
                        last = last.max(Some(time));
                        if let Some(call) = container.call(line).filter(|_| Some(time) > seen) {
                            self.sender.send(CallEvent::Call(call.into())).await.ok();
                        }
                    }
                    tail_lines = None;
                }
                Err(notice) => self.tell(notice).await,
            }
            sleep(LOOK_EVERY).await;
        }
    }

    async fn tell(&self, notice: Notice) {
        let is_new = self.told.lock().insert(notice.message.clone());
        if is_new {
            self.sender.send(CallEvent::Notice(notice)).await.ok();
        }
    }
}

impl Container {
    /// Parses an audit line. A pod is trusted to report only calls in its own namespace.
    fn call(&self, line: &str) -> Option<Call> {
        let mut call =
            Call::parse(line).filter(|it| it.connection.split('/').next() == Some(&self.namespace))?;
        call.pod = Some(self.pod.clone());
        Some(call)
    }
}

fn sidecars(pod: &Pod) -> impl Iterator<Item = Container> {
    let lists = pod.status.iter().flat_map(|it| [&it.container_statuses, &it.init_container_statuses]);
    lists.flatten().flatten().filter(|it| it.name.starts_with(CONTAINER_PREFIX)).map(|it| Container {
        namespace: pod.namespace().unwrap_or_default(),
        pod: pod.name_any(),
        name: it.name.clone(),
    })
}
