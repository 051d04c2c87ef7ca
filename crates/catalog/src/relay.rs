//! The logic, without I/O, for proxying to an upstream MCP server.
//!
//! Messages stay JSON, so that unknown fields and methods pass through. A [`View`] checks that a caller has the
//! grant that a message needs, and [`listing`] holds what the upstream offers.

pub mod audience;
pub mod events;
mod filter;
pub mod listing;
pub mod locking;
mod notification_filter;
mod screened;
pub mod summary;
pub mod value;
mod view;

pub use self::{
    filter::Filter,
    notification_filter::NotificationFilter,
    screened::{screen_answer, screen_notification, screen_part, screen_question, screen_questions},
    view::View,
};

#[cfg(test)]
mod tests;
