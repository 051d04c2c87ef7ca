//! SOAP envelopes, written and read by the types of a WSDL document.
//!
//! Values have the form of [`outrigger_formats::xml`]: a key for each child, `@name` for an attribute and `#text` for
//! text beside them. The types add order, namespaces, lists, numbers and nil.

mod answer;
pub(crate) mod attachments;
pub(crate) mod dime;
mod headers;
mod members;
pub(crate) mod parts;
mod reader;
mod request;
pub mod types;
mod writer;

pub use outrigger_formats::xml::references::{ENCODING, ENCODING_1_2};

pub use self::{
    answer::{Answer, Output},
    headers::{Addressing, UsernameToken},
    request::Request,
};

pub const XSD: &str = "http://www.w3.org/2001/XMLSchema";
const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// The key that names a value's type when it is a subtype of the declared type.
pub const TYPE_KEY: &str = "@xsi:type";

/// The result of writing to a text that is being built. An error is the message for the model.
type Written = Result<(), String>;

/// How deep values may nest.
const MAX_DEPTH: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1_1,
    V1_2,
}

impl Version {
    fn envelope(self) -> &'static str {
        match self {
            Self::V1_1 => "http://schemas.xmlsoap.org/soap/envelope/",
            Self::V1_2 => "http://www.w3.org/2003/05/soap-envelope",
        }
    }

    fn encoding(self) -> &'static str {
        match self {
            Self::V1_1 => ENCODING,
            Self::V1_2 => ENCODING_1_2,
        }
    }
}
