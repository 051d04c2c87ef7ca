//! Everything that Outrigger decides, with no I/O.

pub mod document;
pub mod expression;
pub mod openapi;
pub mod pagination;
pub mod problem;
pub mod response;
pub mod xml;
