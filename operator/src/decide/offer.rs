//! Notices when the tools that an upstream offers have changed.

use outrigger_crds::report::Fingerprints;
use outrigger_lock::fingerprints::describe_change;

use super::PodReport;

/// The tools that were last seen. They are not stored, so a change while no operator runs goes unnoticed.
#[derive(Default)]
pub struct LastOffer(Option<Fingerprints>);

impl LastOffer {
    /// Takes in the pods' reports, and returns a message if they name other tools than before.
    pub fn change(&mut self, reports: &[PodReport]) -> Option<String> {
        // During a rollout the pods disagree, and following only the newest reports each change once.
        let staying = reports.iter().filter(|it| !it.pod.terminating);
        let newest = staying.max_by_key(|it| (it.pod.created, &it.pod.name))?;
        let now = newest.report.as_ref().ok()?.fingerprints.as_ref()?;
        describe_change(&self.0.replace(now.clone())?, now)
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;
    use outrigger_crds::report::Report;

    use super::*;
    use crate::decide::SidecarPod;

    fn pod(created: i64, tools: Option<&[(&str, &str)]>) -> PodReport {
        let fingerprints = tools.map(|all| all.iter().map(|&(name, it)| (name.into(), it.into())).collect());
        let pod = SidecarPod { created: Timestamp::from_second(created).unwrap(), ..Default::default() };
        PodReport { pod, report: Ok(Report { fingerprints, ..Report::default() }) }
    }

    #[test]
    fn a_rollout_is_reported_once() {
        let mut last = LastOffer::default();
        let old = || pod(1, Some(&[("get", "1"), ("list", "1")]));
        let new = || pod(2, Some(&[("export", "1"), ("get", "2")]));
        assert_eq!(last.change(&[old()]), None);
        assert_eq!(last.change(&[old(), pod(2, None)]), None);
        assert_eq!(
            last.change(&[new(), old()]).unwrap(),
            "the tools from the upstream have changed; new: export; changed: get; gone: list"
        );
        assert_eq!(last.change(&[old(), new()]), None);
        assert_eq!(last.change(&[new()]), None);
    }
}
