//! Chooses how much of a WSDL document's types a tool's JSON Schemas show.
//!
//! Writing the envelope checks names and required fields at every depth. So only optional fields are ever left
//! out, and a field that is shown comes with all that it requires.

mod attempt;

use std::sync::Arc;

use outrigger_rest::soap::types::{Complex, Types};
use serde_json::{Map, Value};

use self::attempt::{Attempt, Detail, MAX_LEVELS, Stop};
use super::usage;

const WHOLE: Detail = Detail { levels: 12, has_prose: true, has_names: true, has_demanding: true };
const MAX_NESTED_BYTES: usize = 32 << 10;
/// The limit for an outline: the required fields, the optional ones that lead to them, and the others' names.
const MAX_OUTLINE_BYTES: usize = 64 << 10;
const MAX_TOOL_BYTES: usize = 1 << 20;
const MAX_KEPT_BYTES: usize = 32 << 20;
/// The budget for all bytes generated, including attempts that did not fit.
const MAX_TRIED_BYTES: usize = 16 * MAX_KEPT_BYTES;

type Schema = Map<String, Value>;

/// The schemas of a tool's arguments, and their size.
type Made = (Vec<Schema>, usize);

pub(super) struct Schemas {
    types: Arc<Types>,
    demanding: Vec<bool>,
    readable: Vec<bool>,
    kept: usize,
    tried: usize,
}

impl Schemas {
    pub fn new<'a>(types: Arc<Types>, answers: impl Iterator<Item = &'a Complex>) -> Self {
        let (demanding, readable) = (usage::demanding(&types), usage::readable(&types, answers));
        Self { types, demanding, readable, kept: 0, tried: 0 }
    }

    pub fn is_exhausted(&self) -> bool {
        self.kept > MAX_KEPT_BYTES || self.tried > MAX_TRIED_BYTES
    }

    /// A schema for each field of `parts`, or the reason to skip their operation.
    pub fn of(&mut self, parts: [&Complex; 2]) -> Result<Vec<Schema>, String> {
        let (schemas, bytes) = match self.attempt(parts, WHOLE, MAX_NESTED_BYTES)? {
            Some(whole) => whole,
            None => self.abridged(parts)?,
        };
        self.kept += bytes;
        Ok(schemas)
    }

    /// Starts from the least that a caller must see, and adds detail for as long as it fits.
    fn abridged(&mut self, parts: [&Complex; 2]) -> Result<Made, String> {
        let mut least = Detail { levels: 0, has_prose: false, has_names: false, has_demanding: true };
        let mut best = self.attempt(parts, least, MAX_OUTLINE_BYTES)?;
        if best.is_none() {
            least.has_demanding = false;
            best = self.attempt(parts, least, MAX_TOOL_BYTES)?;
        }
        let mut best = best.ok_or_else(|| {
            let size = MAX_TOOL_BYTES >> 20;
            format!("its required fields need more than {size} MiB of schema, or {MAX_LEVELS} levels")
        })?;
        for levels in [0, 1, 2, 3, 4, 6, WHOLE.levels] {
            let limit = if levels == 0 { MAX_OUTLINE_BYTES } else { MAX_NESTED_BYTES };
            match self.attempt(parts, Detail { levels, has_names: true, ..least }, limit)? {
                Some(better) => best = better,
                None => break,
            }
        }
        Ok(best)
    }

    /// Returns `None` if the schemas are larger than `limit`.
    fn attempt(
        &mut self,
        parts: [&Complex; 2],
        detail: Detail,
        limit: usize,
    ) -> Result<Option<Made>, String> {
        let mut attempt = Attempt::new(self, detail, limit);
        let fields = parts.iter().flat_map(|part| part.fields.iter().map(move |field| (*part, field)));
        let schemas = fields.map(|(part, field)| attempt.field(part, field)).collect();
        let bytes = attempt.bytes;
        self.tried += bytes;
        match schemas {
            Ok(schemas) => Ok(Some((schemas, bytes))),
            Err(Stop::Missing(why)) => Err(why.to_string()),
            Err(Stop::TooLarge) => Ok(None),
        }
    }
}
