//! Links each tool that needs an id to its finders: the tools of the same service that return such ids.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{entry::Entry, things};

/// How many finders are kept for each entity, highest confidence first.
const MAX_FINDERS: usize = 200;
/// `GET /orders` is the natural finder for `/orders/{id}`.
const COLLECTION_BONUS: f32 = 1.5;
/// The factor applied for each additional id that a finder itself needs.
const DETOUR_PENALTY: f32 = 0.5;

pub(super) struct Links {
    pub tools: Vec<Node>,
    /// For each entity, the tools that find it.
    pub finders: Vec<Box<[Finder]>>,
    /// The free-text search tools, ordered by how much other tools need the entities that they find.
    pub searchers: Vec<usize>,
}

pub(super) struct Node {
    pub needs: Box<[Need]>,
    pub reads: bool,
    pub searches: bool,
    path: u64,
}

pub(super) struct Need {
    pub argument: Box<str>,
    pub thing: usize,
    collection: Option<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Finder {
    pub tool: usize,
    /// The confidence that the tool returns the id.
    pub fit: f32,
}

#[derive(Default)]
pub(super) struct LinksBuilder {
    /// The index assigned to each pair of group and entity.
    things: HashMap<(usize, String), usize>,
    finders: Vec<Vec<Finder>>,
    /// Each tool, and for each of its id arguments a candidate need per entity that the id may belong to.
    tools: Vec<(Node, Vec<Vec<Need>>)>,
}

impl LinksBuilder {
    pub fn add(&mut self, group: usize, entry: &Entry, reads: bool) {
        let (tool, searches) = (self.tools.len(), reads && things::searches(entry));
        for (thing, fit) in if reads { things::found(entry, searches) } else { Vec::new() } {
            let thing = self.number(group, thing);
            match self.finders[thing].last_mut().filter(|last| last.tool == tool) {
                Some(same) => same.fit = same.fit.max(fit),
                None => self.finders[thing].push(Finder { tool, fit }),
            }
        }
        let guesses = things::needed(entry).map(|id| {
            let collection = id.collection.map(fingerprint);
            let need =
                |thing| Need { argument: id.argument.into(), thing: self.number(group, thing), collection };
            id.things.into_iter().map(need).collect()
        });
        let guesses = guesses.collect();
        let path = fingerprint(entry.method_and_path().1);
        self.tools.push((Node { needs: Box::default(), reads, searches, path }, guesses));
    }

    fn number(&mut self, group: usize, thing: String) -> usize {
        *self.things.entry((group, thing)).or_insert_with(|| {
            self.finders.push(Vec::new());
            self.finders.len() - 1
        })
    }

    pub fn finish(mut self) -> Links {
        // A tool that must be given an order's id does not find orders.
        for (thing, finders) in self.finders.iter_mut().enumerate() {
            finders
                .retain(|finder| self.tools[finder.tool].1.iter().flatten().all(|need| need.thing != thing));
        }
        let is_found = |need: &Need| !self.finders[need.thing].is_empty();
        let settle = |(node, guesses): (Node, Vec<Vec<Need>>)| Node {
            needs: guesses.into_iter().filter_map(|needs| needs.into_iter().find(is_found)).collect(),
            ..node
        };
        let tools = Vec::from_iter(self.tools.into_iter().map(settle));

        let mut demand = vec![0.0_f32; self.finders.len()];
        tools.iter().flat_map(|tool| &tool.needs).for_each(|need| demand[need.thing] += 1.0);
        let mut served = vec![0.0_f32; tools.len()];
        for (finders, demand) in self.finders.iter_mut().zip(demand) {
            finders.sort_by(|one, other| other.fit.total_cmp(&one.fit));
            finders.truncate(if demand > 0.0 { MAX_FINDERS } else { 0 });
            finders.iter().for_each(|finder| served[finder.tool] += finder.fit * demand);
        }
        let mut searchers = Vec::from_iter((0..tools.len()).filter(|&tool| tools[tool].searches));
        searchers.sort_by(|&one, &other| served[other].total_cmp(&served[one]));
        Links { tools, finders: self.finders.into_iter().map(Vec::into_boxed_slice).collect(), searchers }
    }
}

impl Links {
    /// The finders for `need` of `tool` that are granted, ordered by their fit times their `appeal`.
    pub fn finders_for(
        &self,
        tool: usize,
        need: &Need,
        is_granted: impl Fn(usize) -> bool,
        appeal: impl Fn(usize) -> f32,
    ) -> Vec<Finder> {
        let is_shared = |other: &Need| self.tools[tool].needs.iter().any(|own| own.thing == other.thing);
        let weigh = |finder: &Finder| {
            let node = &self.tools[finder.tool];
            let detours = node.needs.iter().filter(|other| !is_shared(other)).count() as i32;
            let bonus = if need.collection == Some(node.path) { COLLECTION_BONUS } else { 1.0 };
            Finder { fit: finder.fit * bonus * DETOUR_PENALTY.powi(detours), ..*finder }
        };
        let granted = self.finders[need.thing].iter().filter(|finder| is_granted(finder.tool));
        let mut finders = Vec::from_iter(granted.map(weigh));
        finders
            .sort_by(|one, other| (other.fit * appeal(other.tool)).total_cmp(&(one.fit * appeal(one.tool))));
        finders
    }
}

/// A hash of `path` that ignores the names of its placeholders.
fn fingerprint(path: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        segment.split('{').next().hash(&mut hasher);
    }
    hasher.finish()
}
