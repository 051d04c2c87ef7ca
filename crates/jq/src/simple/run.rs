//! Evaluates a simple expression in process. It returns `None` where jq would fail, where jq's result is not
//! obvious, or when its fuel runs out. The caller then falls back to a worker.

use std::{cell::Cell, cmp::Ordering};

use jaq_core::ops::Cmp;
use outrigger_formats::json;
use serde_json::{Map, Value};

use super::{Item, Operator, Simple, item::Kind};
use crate::{Bindings, Verdict};

/// Fuel is counted in bytes read or written. This much takes a few milliseconds at most.
const MAX_FUEL: usize = 2 << 20;
const BASE_FUEL: usize = 64 << 10;
const FUEL_PER_INPUT_BYTE: usize = 32;
const STEP_COST: usize = 16;

/// A callback that receives each output.
type Emit<'e> = &'e mut dyn FnMut(Item) -> Option<()>;

pub(crate) struct Run<'a> {
    args: &'a Map<String, Value>,
    bindings: Bindings<'a>,
    fuel: Cell<usize>,
    /// Set only for a predicate: whether a comparison has had a missing operand.
    has_missed: Option<Cell<bool>>,
}

impl<'a> Run<'a> {
    pub fn new(args: &'a Map<String, Value>, bindings: Bindings<'a>, input_bytes: usize) -> Self {
        let fuel = (BASE_FUEL + FUEL_PER_INPUT_BYTE * input_bytes).min(MAX_FUEL).into();
        Self { args, bindings, fuel, has_missed: None }
    }

    /// Counts the `wanted` outputs, and joins them into one value: null for none, and an array for several.
    pub fn gather(&self, simple: &Simple, input: Item, wanted: fn(Item) -> bool) -> Option<(usize, String)> {
        let (mut count, mut json) = (0, String::new());
        self.each(simple, input, &mut |item| {
            if wanted(item) {
                self.write(&mut json, if count == 0 { "" } else { "," }, item)?;
                count += 1;
            }
            Some(())
        })?;
        let json = match count {
            0 => "null".into(),
            1 => json,
            _ => format!("[{json}]"),
        };
        Some((count, json))
    }

    /// Runs `simple` as a predicate.
    pub fn verdict(mut self, simple: &Simple, input: Item) -> Option<Verdict> {
        self.has_missed = Some(false.into());
        let verdict = self.only(simple, input, |item| {
            Some(match item.kind() {
                Kind::Null | Kind::False => Verdict::False,
                Kind::True => Verdict::True,
                _ => Verdict::Truthy,
            })
        });
        if self.has_missed.is_some_and(Cell::into_inner) { Some(Verdict::False) } else { verdict }
    }

    /// Stops a predicate if a comparison has a missing operand. Other expressions continue, as in jq.
    fn stop_if(&self, is_missing: bool) -> Option<()> {
        let stopped = self.has_missed.as_ref().filter(|_| is_missing).inspect(|it| it.set(true));
        stopped.is_none().then_some(())
    }

    fn is_true(&self, simple: &Simple, input: Item) -> Option<bool> {
        self.only(simple, input, |item| Some(item.is_true()))
    }

    /// Applies `read` to the single output. Returns `None` unless there is exactly one.
    fn only<T>(&self, simple: &Simple, input: Item, mut read: impl FnMut(Item) -> Option<T>) -> Option<T> {
        let mut result = None;
        self.each(simple, input, &mut |item| {
            result.is_none().then_some(())?;
            self.spend(item.size())?;
            result = Some(read(item)?);
            Some(())
        })?;
        result
    }

    fn each(&self, simple: &Simple, input: Item, emit: Emit) -> Option<()> {
        self.spend(STEP_COST)?;
        let read = || self.spend(input.size()).map(|()| input);
        match simple {
            Simple::Input => emit(input),
            Simple::Caller => emit(Item::Tree(self.bindings.caller?)),
            Simple::Item => emit(Item::Text(self.bindings.item?)),
            Simple::Argument(name) => emit(self.args.get(name).map_or(Item::NULL, Item::Tree)),
            Simple::Step(name) => {
                emit(Item::Text(&self.bindings.steps.iter().rfind(|step| step.0 == name)?.1))
            }
            Simple::Literal(json) => emit(Item::Text(json)),
            Simple::Field(key) => emit(read()?.field(key)?),
            Simple::Index(index) => {
                self.spend(*index)?;
                emit(read()?.items()?.nth(*index).unwrap_or(Item::NULL))
            }
            Simple::Each => {
                read()?.items()?.try_for_each(|item| self.spend(STEP_COST).and_then(|()| emit(item)))
            }
            Simple::Length => emit(Item::Text(&read()?.length()?.to_string())),
            Simple::Not => emit(Item::truth(!input.is_true())),
            Simple::Select(test) if self.is_true(test, input)? => emit(input),
            Simple::Select(_) => Some(()),
            Simple::Among(_) | Simple::StartsWith(_) | Simple::EndsWith(_) => {
                emit(Item::truth(self.matches(simple, read()?)?))
            }
            Simple::Slice(..) | Simple::Array(_) | Simple::Object(_) => {
                emit(Item::Text(&self.build(simple, input)?))
            }
            Simple::Binary(left, operator, right) => self.binary(left, operator, right, input, emit),
        }
    }

    fn binary(&self, left: &Simple, op: &Operator, right: &Simple, input: Item, emit: Emit) -> Option<()> {
        match op {
            Operator::Pipe => self.each(left, input, &mut |item| self.each(right, item, emit)),
            Operator::Comma => self.each(left, input, emit).and_then(|()| self.each(right, input, emit)),
            Operator::Else => {
                let mut is_found = false;
                self.each(left, input, &mut |item| {
                    is_found |= item.is_true();
                    if item.is_true() { emit(item) } else { Some(()) }
                })?;
                if is_found { Some(()) } else { self.each(right, input, emit) }
            }
            Operator::And => emit(Item::truth(self.is_true(left, input)? && self.is_true(right, input)?)),
            Operator::Or => emit(Item::truth(self.is_true(left, input)? || self.is_true(right, input)?)),
            Operator::Add => emit(Item::Text(
                &self.only(left, input, |left| self.only(right, input, |right| add(left, right)))?,
            )),
            Operator::Compare(comparison) => {
                let (order, kinds) = self.only(left, input, |left| {
                    self.only(right, input, |right| Some((left.compare(right)?, [left.kind(), right.kind()])))
                })?;
                // In a predicate, a case such as `"1" != 1` is undecidable, so fall back to jq to detect it.
                let has = |kind| kinds.contains(&kind);
                let may_spell =
                    has(Kind::String) && (has(Kind::Number) || has(Kind::True) || has(Kind::False));
                if may_spell && matches!(comparison, Cmp::Ne) && self.has_missed.is_some() {
                    return None;
                }
                self.stop_if(match (comparison, kinds) {
                    (Cmp::Eq | Cmp::Ne, [Kind::Null, Kind::Null]) => {
                        !left.has_literal_null() && !right.has_literal_null()
                    }
                    (Cmp::Eq | Cmp::Ne, _) | (_, [Kind::False | Kind::True, Kind::False | Kind::True]) => {
                        false
                    }
                    (_, [left, right]) => left != right || left == Kind::Null,
                })?;
                emit(Item::truth(comparison.run(&order, &Ordering::Equal)))
            }
        }
    }

    fn matches(&self, test: &Simple, input: Item) -> Option<bool> {
        match test {
            Simple::StartsWith(start) => {
                self.only(start, input, |it| Some(input.string()?.starts_with(&*it.string()?)))
            }
            Simple::EndsWith(end) => {
                self.only(end, input, |it| Some(input.string()?.ends_with(&*it.string()?)))
            }
            Simple::Among(values) => {
                let mut is_found = false;
                let searched = self.each(values, input, &mut |value| {
                    self.spend(input.size() + value.size())?;
                    is_found = input.compare(value)?.is_eq();
                    // jq stops at the first match too.
                    (!is_found).then_some(())
                });
                (searched.is_some() || is_found).then_some(())?;
                self.stop_if(is_found && input.kind() == Kind::Null && !values.has_literal_null())?;
                Some(is_found)
            }
            _ => None,
        }
    }

    fn build(&self, simple: &Simple, input: Item) -> Option<String> {
        let (open, close) = if matches!(simple, Simple::Object(_)) { ('{', '}') } else { ('[', ']') };
        let mut json = String::from(open);
        let comma = |json: &str| if json.len() == 1 { "" } else { "," };
        let mut push = |item: Item| {
            let comma = comma(&json);
            self.write(&mut json, comma, item)
        };
        match simple {
            Simple::Array(items) => self.each(items, input, &mut push)?,
            Simple::Slice(from, to) => {
                self.spend(input.size() + from)?;
                input.items()?.take(*to).skip(*from).try_for_each(push)?;
            }
            Simple::Object(members) => {
                for (key, value) in members {
                    let comma = comma(&json);
                    self.write(&mut json, comma, Item::Text(&key.quoted))?;
                    self.only(value, input, |item| self.write(&mut json, ":", item))?;
                }
            }
            _ => return None,
        }
        json.push(close);
        Some(json)
    }

    fn write(&self, json: &mut String, before: &str, item: Item) -> Option<()> {
        let text = item.json();
        self.spend(STEP_COST + text.len())?;
        json.extend([before, &text]);
        Some(())
    }

    fn spend(&self, fuel: usize) -> Option<()> {
        self.fuel.get().checked_sub(fuel).map(|left| self.fuel.set(left))
    }
}

fn add(left: Item, right: Item) -> Option<String> {
    match left.kind() {
        Kind::String => Some(json::string(&(left.string()? + right.string()?))),
        _ => Some((left.short_number::<i64>()? + right.short_number::<i64>()?).to_string()),
    }
}
