//! JSON, XML, HTML, CSV and YAML: from bytes to values and back, within limits on size and depth.
//!
//! Values mostly stay compact JSON text, which is much cheaper to pass on than a tree.

pub mod case;
pub mod csv;
pub mod document;
pub mod escapes;
pub mod fields;
pub mod gzip;
pub mod html;
pub mod json;
pub mod number;
pub mod slices;
mod text;
pub mod xml;

pub use self::text::{excerpt, printable};
