//! The calls that are the same for every backend. Their scripts are in `lua/shared/`.

pub(crate) mod arguments;
mod check;
pub(crate) mod enqueue_options;
mod exchange;
pub(crate) mod keys;
pub(crate) mod keyspace;
mod large_records;
pub(crate) mod records;
