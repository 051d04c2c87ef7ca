//! Configuration from `-f` files.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use outrigger_catalog::manifest::Bundle;
use outrigger_crds::handoff::Handoff;
use outrigger_formats::document;
use outrigger_spec::{Mounts, Problem, references::Reference};
use serde_json::Value;

use super::{
    federation::Federator,
    source::{Source, problem_in, read_watched},
};

pub struct Files {
    /// Each file with its last parsed documents, which are kept while the file is not valid YAML.
    files: Vec<(PathBuf, Vec<Value>)>,
    /// The connection to select, or `None` for all.
    name: Option<String>,
    should_retry: bool,
    federator: Federator,
}

impl Files {
    pub fn new(paths: &[PathBuf], name: Option<String>) -> Self {
        let files = paths.iter().map(|path| (path.clone(), Vec::new())).collect();
        Self { files, name, should_retry: false, federator: Federator::default() }
    }

    /// Reads the files anew.
    pub fn load(&mut self) -> Vec<Problem> {
        self.load_and(|_, _| ())
    }

    /// Like `load`, but also passes each file's bytes to `inspect`, since a pipe cannot be read twice.
    pub fn load_and(&mut self, mut inspect: impl FnMut(&Path, &[u8])) -> Vec<Problem> {
        let mut problems = Vec::new();
        self.should_retry = false;
        for (path, documents) in &mut self.files {
            let bytes = read_watched(path, &mut self.should_retry).inspect(|bytes| inspect(path, bytes));
            match bytes.map(|bytes| document::parse(&bytes)) {
                Ok(Ok(read)) => *documents = read,
                Ok(Err(error)) => problems.push(problem_in(path, error)),
                Err(error) => {
                    documents.clear();
                    problems.push(problem_in(path, error));
                }
            }
        }
        problems
    }

    pub fn bundle(&self) -> Bundle<'_> {
        Bundle::new(self.files.iter().flat_map(|(_, documents)| documents))
    }

    /// The connections and gateways that the name selects, with their members.
    pub fn selected(&mut self) -> Result<Vec<(String, Handoff)>, Problem> {
        let mut connections =
            Bundle::new(self.files.iter().flat_map(|(_, documents)| documents)).connections();
        let mut ids = HashSet::new();
        if let Some((id, _)) = connections.iter().find(|(id, _)| !ids.insert(id)) {
            return Err(self.problem(format!("a McpGateway and a McpConnection are both named {id}")));
        }
        let is_named = |id: &str, name: &str| id == name || id.split_once('/').is_some_and(|id| id.1 == name);
        let is_chosen = |id: &str| self.name.as_deref().is_none_or(|name| is_named(id, name));
        let mut joined = self.federator.join(&connections);
        let serves_a_gateway =
            |id: &str| joined.get(id).is_some_and(|it| it.gateway_keys.keys().any(|id| is_chosen(id)));
        connections.retain(|(id, _)| is_chosen(id) || serves_a_gateway(id));
        let handoff = |(id, object): (String, &Value)| {
            let federation = joined.remove(&id).unwrap_or_default();
            (id, Handoff { connection: object.clone(), federation, ..Handoff::default() })
        };
        match (&self.name, connections.is_empty()) {
            (_, false) => Ok(connections.into_iter().map(handoff).collect()),
            (None, true) => Err(self.problem("found no document of kind McpConnection".into())),
            (Some(name), true) => Err(self.problem(format!("found no McpConnection named {name:?}"))),
        }
    }

    fn problem(&self, message: String) -> Problem {
        let paths: Vec<_> = self.files.iter().map(|(path, _)| path.display().to_string()).collect();
        Problem { path: paths.join(", "), message }
    }
}

impl Source for Files {
    fn read(&mut self) -> (Vec<Handoff>, Vec<Problem>) {
        let problems = self.load();
        match self.selected() {
            Ok(connections) => (connections.into_iter().map(|(_, handoff)| handoff).collect(), problems),
            Err(problem) if problems.is_empty() => (Vec::new(), vec![problem]),
            Err(_) => (Vec::new(), problems),
        }
    }

    fn mounts(&mut self, namespace: &str, references: &[Reference]) -> (Mounts, Vec<Problem>) {
        self.bundle().mounts(namespace, references)
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
    }

    fn should_retry(&self) -> bool {
        self.should_retry
    }
}
