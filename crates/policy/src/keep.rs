//! The `keep` filter: tests everything in a response that could be a record, and removes those that fail.

use std::collections::HashSet;

use outrigger_formats::{
    case,
    json::{List, copy, read},
};
use outrigger_jq::{Evaluate, INPUT, Predicate, Step, Verdict};
use serde_json::{Map, Value};

use super::{
    Caller, FieldNames, RecordCounts, Withheld,
    record_path::{self, MAX_DEPTH, MISPLACED, Next, RecordPath},
};

#[derive(Debug)]
pub(super) struct Keep {
    pub test: Predicate,
    /// The fields of a record that the test reads.
    fields: FieldNames,
    /// Whether the test may read any field. If so, records cannot be recognized, so every object must pass.
    pub reads_everything: bool,
}

impl Keep {
    pub fn new(test: Predicate) -> Self {
        let paths = test.reads().under(INPUT);
        let reads_everything = paths.clone().any(|path| path.member().is_none());
        Self { fields: paths.filter_map(|path| path.member()).collect(), reads_everything, test }
    }

    /// Returns the compact `json` without the records that fail the test.
    pub async fn filter(
        &self,
        json: &str,
        at: &RecordPath<'_>,
        (caller, args): (&Caller, &Map<String, Value>),
        evaluator: &impl Evaluate,
    ) -> Result<(String, RecordCounts), Withheld> {
        let lacks_subject = caller.lacks_subject_for(self.test.reads());
        let quick = |record: &str| match lacks_subject {
            true => Some(false),
            false => self.test.quick(record, args, caller.value()).map(|it| it != Verdict::False),
        };
        // Records that need jq pass provisionally, so that one call to a worker can test them all.
        let mut undecided = Vec::new();
        let filtered = self.walk(json, at, &mut |record| {
            quick(record).unwrap_or_else(|| {
                undecided.push(record);
                true
            })
        });
        if undecided.is_empty() {
            return filtered;
        }
        // jq's own error would quote the record.
        let verdicts = self.test.verdicts(&undecided, args, caller.value(), evaluator).await;
        let verdicts = verdicts.map_err(|_| Withheld::Unreadable("its keep expression failed"))?;
        let passed = undecided.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict != Verdict::False);
        let passed = HashSet::<usize>::from_iter(passed.map(|(record, _)| record.as_ptr().addr()));
        self.walk(json, at, &mut |record| {
            passed.contains(&record.as_ptr().addr()) || quick(record) == Some(true)
        })
    }

    fn walk<'j>(
        &self,
        json: &'j str,
        at: &RecordPath<'_>,
        passes: &mut dyn FnMut(&'j str) -> bool,
    ) -> Result<(String, RecordCounts), Withheld> {
        let mut walk = Walk { keep: self, passes, records: RecordCounts::default() };
        let mut kept = String::with_capacity(json.len());
        if walk.along(json, at, &mut kept)? { Ok((kept, walk.records)) } else { Err(Withheld::NotKept) }
    }

    /// Whether the test may read the list at `path`, as a field of an object around it.
    pub fn reads_list(&self, path: &[String]) -> bool {
        let is_on_path = |field: &str| path.iter().any(|key| case::eq(key, field));
        let mut fields = self.test.reads().under(INPUT).map(|read| read.member());
        !path.is_empty() && fields.any(|field| field.is_none_or(is_on_path))
    }

    /// Whether `json` is an object with a field that the test reads, which identifies it as a record.
    fn is_record(&self, json: &str) -> bool {
        !self.reads_everything && self.test.reads().under(INPUT).any(|path| has_field(json, &path.steps))
    }

    fn may_be_record(&self, json: &str) -> bool {
        json.starts_with('{') && (self.reads_everything || self.is_record(json))
    }
}

/// Whether `json` has the field at `path`. An object along the path that lacks the next key, as a list's
/// `metadata` may, does not count.
fn has_field(json: &str, path: &[Step]) -> bool {
    let (Some((Step::Field(name), rest)), Some(mut members)) = (path.split_first(), read::members(json))
    else {
        return false;
    };
    members.any(|(key, value)| {
        read::text(key).is_some_and(|key| case::eq(&key, name))
            && (!value.starts_with('{') || !matches!(rest, [Step::Field(_), ..]) || has_field(value, rest))
    })
}

/// One filtering pass over a response. A method that writes returns false if its whole value must be dropped.
struct Walk<'a, 'j> {
    keep: &'a Keep,
    passes: &'a mut dyn FnMut(&'j str) -> bool,
    records: RecordCounts,
}

impl<'j> Walk<'_, 'j> {
    /// Filters a value that lies on the `at` path to the records.
    fn along(&mut self, json: &'j str, at: &RecordPath<'_>, kept: &mut String) -> Result<bool, Withheld> {
        match at.next(json) {
            Next::Records => self.records(json, kept),
            Next::Items(rest) => self.filter(json, kept, |walk, item, kept| walk.along(item, &rest, kept)),
            Next::Member(name, rest) => {
                let is_record = self.keep.is_record(json);
                if (is_record || self.keep.reads_everything) && !(self.passes)(json) {
                    return Ok(false);
                }
                let mut object = List::object(kept);
                self.records.kept += usize::from(is_record);
                for (key, value) in read::members(json).into_iter().flatten() {
                    let is_kept = object.push(Some(key), |kept| match record_path::is_key(key, name) {
                        true => self.along(value, &rest, kept),
                        false if is_record || at.is_on_other_rules_path(key) => copy(value, kept),
                        false => self.beside(value, 0, kept),
                    })?;
                    if !is_kept {
                        return Ok(false);
                    }
                }
                object.close();
                Ok(true)
            }
        }
    }

    /// Filters a list of records, or a single record.
    fn records(&mut self, json: &'j str, kept: &mut String) -> Result<bool, Withheld> {
        let one = |walk: &mut Self, record: &'j str, kept: &mut String| {
            let is_kept = walk.judge(record, 0);
            walk.records.kept += usize::from(is_kept);
            Ok(is_kept && copy(record, kept)?)
        };
        match json {
            "null" => copy(json, kept),
            _ if json.starts_with('[') => self.filter(json, kept, one),
            _ if !self.keep.is_record(json) && record_path::holds_a_list_of_objects(json) => Err(MISPLACED),
            _ => one(self, json, kept),
        }
    }

    fn filter(
        &mut self,
        list: &'j str,
        kept: &mut String,
        each: impl Fn(&mut Self, &'j str, &mut String) -> Result<bool, Withheld>,
    ) -> Result<bool, Withheld> {
        let mut array = List::array(kept);
        for item in read::items(list).into_iter().flatten() {
            let is_kept = array.push(None, |kept| each(self, item, kept))?;
            self.records.dropped += usize::from(!is_kept);
        }
        array.close();
        Ok(true)
    }

    /// Filters an envelope member outside the `at` path. It may hold more records, such as related ones.
    fn beside(&mut self, json: &'j str, depth: usize, kept: &mut String) -> Result<bool, Withheld> {
        if let Some(items) = read::items(json) {
            let mut array = List::array(kept);
            for item in items {
                let passes = if item.starts_with('{') {
                    self.judge(item, depth)
                } else {
                    self.contents_pass(item, depth)
                };
                self.records.has_gaps |=
                    !array.push(None, |kept| if passes { copy(item, kept) } else { Ok(false) })?;
            }
            array.close();
        } else if let Some(members) =
            read::members(json).filter(|_| depth < MAX_DEPTH && !self.keep.may_be_record(json))
        {
            let mut object = List::object(kept);
            for (key, value) in members {
                object.push(Some(key), |kept| self.beside(value, depth + 1, kept))?;
            }
            object.close();
        } else {
            let passes = self.part_passes(json, depth);
            self.records.has_gaps |= !passes;
            kept.push_str(if passes { json } else { "null" });
        }
        Ok(true)
    }

    /// Tests a record. An object that passes without having any of the tested fields may be a wrapper around
    /// records that fail, so its contents are tested too.
    fn judge(&mut self, record: &'j str, depth: usize) -> bool {
        (self.passes)(record)
            && (record_path::is_flat(record)
                || self.keep.is_record(record)
                || self.contents_pass(record, depth))
    }

    fn part_passes(&mut self, json: &'j str, depth: usize) -> bool {
        if self.keep.may_be_record(json) { self.judge(json, depth) } else { self.contents_pass(json, depth) }
    }

    fn contents_pass(&mut self, json: &'j str, depth: usize) -> bool {
        if let Some(text) = record_path::quoted_document(json) {
            return !self.keep.reads_everything && !self.keep.fields.labels_a_value_in(&text);
        }
        let values = read::members(json).into_iter().flatten().map(|(_, value)| value);
        let mut parts = values.chain(read::items(json).into_iter().flatten());
        parts.all(|part| depth < MAX_DEPTH && self.part_passes(part, depth + 1))
    }
}
