//! Who reads a call's result, which decides how much of a list the call fetches and whether it is cut.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::response::{Notice, Outcome};

#[derive(Clone, Copy, Default)]
pub enum Audience<'a> {
    #[default]
    Model,
    /// A gateway that fits the result to its model itself.
    Gateway,
    /// A query's `call`, which takes the result whole.
    Query,
    /// A query's `records`, which takes every page. A call that sends no part has its result as the only one.
    Records(&'a dyn Sink),
}

/// Takes a long list a part at a time, so that nobody holds all of it.
#[async_trait]
pub trait Sink: Sync {
    /// Returns once the next part is wanted. `Err` is the outcome with which the call must end.
    async fn send(&self, part: Part) -> Result<(), Outcome>;
}

/// A result of the tool's usual shape, with only some of its records: a page, or a slice of one.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Part {
    pub json: String,
    pub slice: Option<Slice>,
    /// They go with the part, since a query may stop before the call ends.
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slice {
    /// The keys that lead to the list that was sliced. All else is the same in each slice of a page.
    pub list: Vec<String>,
    pub index: usize,
}

impl Audience<'_> {
    pub fn is_query(self) -> bool {
        matches!(self, Self::Query | Self::Records(_))
    }
}

impl Part {
    pub fn whole(json: String) -> Self {
        Self { json, ..Self::default() }
    }

    pub fn begins_a_page(&self) -> bool {
        self.slice.as_ref().is_none_or(|slice| slice.index == 0)
    }
}
