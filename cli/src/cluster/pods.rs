//! Finds sidecar pods, and sends them HTTP requests through a port-forward.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::ListParams};
use outrigger_crds::report::Offered;
use outrigger_formats::{excerpt, json};
use outrigger_spec::names::Names;

use super::{Cluster, TIMEOUT, ask};
use crate::inventory::{Entry, Notice};

const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A port of a running sidecar.
pub struct Port {
    namespace: String,
    pod: String,
    number: u16,
}

impl Cluster {
    pub(super) fn pods(&self, namespace: Option<&str>) -> Api<Pod> {
        namespace
            .map_or_else(|| Api::all(self.client.clone()), |name| Api::namespaced(self.client.clone(), name))
    }

    pub(super) async fn running_pods(
        &self,
        namespace: Option<&str>,
        label: &str,
    ) -> Result<Vec<Pod>, Notice> {
        let params = ListParams::default().labels(label).fields("status.phase=Running");
        Ok(ask("list pods", namespace, self.pods(namespace).list(&params)).await?.items)
    }

    /// Finds the port called `name` on one of the entry's running pods, preferring a ready pod.
    pub(super) async fn port(&self, entry: &Entry, name: &str) -> Result<Port, Notice> {
        let mut pods =
            self.running_pods(Some(&entry.namespace), &Names(&entry.name).connection_key()).await?;
        pods.sort_by_key(|pod| (pod.metadata.deletion_timestamp.is_some(), !is_ready(pod)));
        let port = pods.iter().find_map(|pod| {
            let spec = pod.spec.as_ref()?;
            let containers = spec.containers.iter().chain(spec.init_containers.iter().flatten());
            let mut ports = containers.flat_map(|it| it.ports.iter().flatten());
            let number = ports.find(|it| it.name.as_deref() == Some(name))?.container_port.try_into().ok()?;
            Some(Port { namespace: entry.namespace.clone(), pod: pod.name_any(), number })
        });
        port.ok_or_else(|| Notice::new("it has no running pod").with_fix("See its status."))
    }

    pub(super) async fn send(
        &self,
        port: &Port,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Bytes>, Notice> {
        let pods = self.pods(Some(&port.namespace));
        let (right, numbers) = ("get and create pods/portforward", [port.number]);
        let mut forwarder = ask(right, Some(&port.namespace), pods.portforward(&port.pod, &numbers)).await?;
        request.headers_mut().insert(http::header::HOST, http::HeaderValue::from_static("localhost"));
        let exchange = async {
            let stream = forwarder.take_stream(port.number).ok_or("the port was not forwarded")?;
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await?.to_bytes();
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(Response::from_parts(head, body))
        };
        exchange.await.map_err(|error| Notice::new(format!("the pod {} did not answer: {error}", port.pod)))
    }

    pub(super) async fn ask_for_tools(&self, entry: &Entry) -> Result<Offered, Notice> {
        let (port, mut request) =
            (self.port(entry, &Names(&entry.name).admin_port()).await?, Request::default());
        *request.uri_mut() = http::Uri::from_static("/tools");
        let answer = tokio::time::timeout(TIMEOUT, self.send(&port, request)).await;
        let answer =
            answer.map_err(|_| Notice::new(format!("its sidecar did not answer within {TIMEOUT:?}")))??;
        match answer.status().as_u16() {
            200 => json::parse(answer.body()).map_err(Notice::new),
            404 => {
                Err(Notice::new("its sidecar is too old to list them").with_fix("Let the sidecar upgrade."))
            }
            _ => Err(Notice::new(excerpt(&String::from_utf8_lossy(answer.body()), 500))),
        }
    }
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}
