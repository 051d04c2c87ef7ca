//! Configuration from `-f` files.

use std::path::PathBuf;

use outrigger_catalog::{
    document,
    manifest::{Bundle, Reference},
    mounts::Mounts,
    problem::Problem,
};
use outrigger_crds::handoff::Handoff;
use serde_json::Value;

use super::{Source, problem_in, read_file};

pub struct Files {
    /// Each file with the documents that it last held. Text that is not YAML is no edit yet.
    files: Vec<(PathBuf, Vec<Value>)>,
    /// Which connection to take, when there are several.
    name: Option<String>,
}

impl Files {
    pub fn new(paths: &[PathBuf], name: Option<String>) -> Self {
        Self { files: paths.iter().map(|path| (path.clone(), Vec::new())).collect(), name }
    }

    /// Reads the files anew.
    pub fn load(&mut self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (path, documents) in &mut self.files {
            match read_file(path).map(|bytes| document::parse(&bytes)) {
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

    /// The connections that the name selects, each with its `namespace/name`.
    pub fn selected(&self) -> Result<Vec<(String, &Value)>, Problem> {
        let mut connections = self.bundle().connections();
        let is_named = |id: &str, name: &str| id == name || id.split_once('/').is_some_and(|id| id.1 == name);
        connections.retain(|(id, _)| self.name.as_deref().is_none_or(|name| is_named(id, name)));
        match (&self.name, connections.is_empty()) {
            (_, false) => Ok(connections),
            (None, true) => Err(self.problem("found no document of kind McpConnection".into())),
            (Some(name), true) => Err(self.problem(format!("found no McpConnection named {name:?}"))),
        }
    }

    fn only(&self) -> Result<Value, Problem> {
        match &self.selected()?[..] {
            [(_, only)] => Ok((*only).clone()),
            several => {
                let ids: Vec<&str> = several.iter().map(|(id, _)| id.as_str()).collect();
                Err(self.problem(format!("choose one of {} with --connection", ids.join(", "))))
            }
        }
    }

    fn problem(&self, message: String) -> Problem {
        let paths: Vec<_> = self.files.iter().map(|(path, _)| path.display().to_string()).collect();
        Problem { path: paths.join(", "), message }
    }
}

impl Source for Files {
    fn read(&mut self) -> (Option<Handoff>, Vec<Problem>) {
        let problems = self.load();
        match self.only() {
            Ok(connection) => (Some(Handoff { connection, ..Handoff::default() }), problems),
            Err(problem) if problems.is_empty() => (None, vec![problem]),
            Err(_) => (None, problems),
        }
    }

    fn mounts(&mut self, namespace: &str, references: &[Reference]) -> (Mounts, Vec<Problem>) {
        self.bundle().mounts(namespace, references)
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
    }
}
