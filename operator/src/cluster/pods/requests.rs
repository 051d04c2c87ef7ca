//! Uncached API requests about pods. They are made only while a workload is changing or unhealthy.

use k8s_openapi::{
    api::core::v1::{Event, Pod},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::{
    Api, Client, Resource,
    api::{DeleteParams, ListParams, PostParams, Preconditions},
    core::{Request, Selector},
};
use outrigger_formats::json;
use serde_json::Value;

use crate::{cluster::Error, metrics::Metrics};

/// The most pods of one workload that are listed. A sample is enough to assess the workload.
const SAMPLE: u32 = 100;

/// The API server's reason for not admitting a pod.
#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    /// The pod failed validation (422), so it would be rejected in any namespace.
    pub is_invalid: bool,
}

pub struct PodRequests<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
    pub metrics: &'a Metrics,
}

impl PodRequests<'_> {
    fn api(&self) -> Api<Pod> {
        Api::namespaced(self.client.clone(), self.namespace)
    }

    /// Runs the pod through admission as a dry run, and returns the pod as it would be stored.
    pub async fn dry_run(&self, pod: &Value) -> Result<Result<Value, Refusal>, Error> {
        self.post(pod, true).await
    }

    pub async fn admits(&self, pod: &Value) -> Result<bool, Error> {
        Ok(self.dry_run(pod).await?.is_ok())
    }

    /// Creates the pod. An existing pod of the same name counts as success.
    pub async fn create(&self, pod: &Value) -> Result<Option<Refusal>, Error> {
        self.metrics.count_write("Pod");
        Ok(self.post(pod, false).await?.err())
    }

    /// The pod stays raw JSON, so that admission also sees fields that this build does not know.
    async fn post(&self, pod: &Value, dry_run: bool) -> Result<Result<Value, Refusal>, Error> {
        let params = PostParams { dry_run, ..PostParams::default() };
        let request =
            Request::new(Pod::url_path(&(), Some(self.namespace))).create(&params, serde_json::to_vec(pod)?);
        let error = match self.client.request_text(request.map_err(kube::Error::BuildRequest)?).await {
            Ok(admitted) => return Ok(Ok(json::parse(&admitted)?)),
            Err(error) => error,
        };
        let is_invalid = match &error {
            kube::Error::Api(status) if status.reason == "AlreadyExists" => return Ok(Ok(pod.clone())),
            kube::Error::Api(status) => status.code == 422,
            _ => false,
        };
        match error.into() {
            Error::Refused(message) => Ok(Err(Refusal { message: without_name(&message, pod), is_invalid })),
            other => Err(other),
        }
    }

    pub async fn get(&self, name: &str) -> Result<Option<Pod>, Error> {
        Ok(self.api().get_opt(name).await?)
    }

    /// Deletes the pod with this uid. Never force-deletes, which can crash a kubelet without pod cgroups.
    pub async fn delete(&self, name: &str, uid: Option<String>) -> Result<(), Error> {
        let params = DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
        self.metrics.count_write("Pod");
        match self.api().delete(name, &params).await.map_err(Error::from) {
            Ok(_) | Err(Error::Stale) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn selected_by(&self, selector: LabelSelector) -> Result<Vec<Pod>, Error> {
        let Ok(selector) = Selector::try_from(selector) else { return Ok(Vec::new()) };
        Ok(self.api().list(&ListParams::default().labels_from(&selector).limit(SAMPLE)).await?.items)
    }

    /// The message of the latest `FailedCreate` Event of the workload with this uid.
    pub async fn last_failure(&self, uid: &str) -> Result<Option<String>, Error> {
        let params = ListParams::default().fields(&format!("involvedObject.uid={uid},reason=FailedCreate"));
        let events = Api::<Event>::namespaced(self.client.clone(), self.namespace).list(&params).await?;
        let latest = events.into_iter().max_by_key(|event| event.last_timestamp.clone());
        Ok(latest.and_then(|event| event.message))
    }
}

/// Strips the random suffix from the pod name in `message`, so that retries do not change the status.
fn without_name(message: &str, pod: &Value) -> String {
    let name = message.split('"').nth(1).unwrap_or_default();
    let stem = name.get(..name.len().saturating_sub(5)).unwrap_or_default();
    match pod["metadata"]["generateName"].as_str() {
        Some(prefix) if !stem.is_empty() && prefix.starts_with(stem) => message.replace(name, prefix),
        _ => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_reads_the_same_every_time() {
        let pod = json!({"metadata": {"generateName": "shop-"}});
        assert_eq!(without_name(r#"pods "shop-x7k2p" is forbidden"#, &pod), r#"pods "shop-" is forbidden"#);
        for other in [r#"admission webhook "images.example.com" denied"#, r#"policy "a" denied"#, "denied"] {
            assert_eq!(without_name(other, &pod), other);
        }
    }
}
