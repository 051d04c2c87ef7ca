//! A running query's link to the sidecar.

use std::cell::{Cell, RefCell};

use outrigger_formats::json;
use outrigger_rest::Part;

use crate::{Reply, Request, witness::Witness};

pub(crate) struct Session {
    ask: Box<dyn Fn(Request) -> Reply>,
    streams: Cell<u32>,
    pub witness: RefCell<Witness>,
}

impl Session {
    pub fn new(ask: impl Fn(Request) -> Reply + 'static) -> Self {
        Self { ask: Box::new(ask), streams: Cell::new(0), witness: RefCell::default() }
    }

    /// Sends `request`, and checks and compacts the reply.
    pub fn ask(&self, request: Request) -> Reply {
        let Some(part) = (self.ask)(request)? else { return Ok(None) };
        let json =
            json::compact(&part.json).map_err(|why| format!("a result cannot be read, since {why}"))?;
        Ok(Some(Part { json, ..part }))
    }

    pub fn new_stream_id(&self) -> u32 {
        self.streams.replace(self.streams.get() + 1)
    }
}
