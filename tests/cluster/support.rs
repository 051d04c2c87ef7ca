mod http;
mod manifests;
mod namespace;
mod node;

pub use self::{http::*, manifests::*, namespace::*, node::*};
