//! Whether the console shows `-f` files or a cluster.

use std::sync::Arc;

use crate::{cluster::Cluster, files::Files, inventory::Environment};

pub enum Mode {
    Files(Box<Files>),
    Cluster(Arc<Cluster>),
}

impl Mode {
    pub fn environment(&self) -> &dyn Environment {
        match self {
            Self::Files(files) => &**files,
            Self::Cluster(cluster) => &**cluster,
        }
    }
}
