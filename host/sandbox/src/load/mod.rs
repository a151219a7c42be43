//! Compiling, checking and caching components.

mod cache;
pub(crate) mod compiler;
mod contract;
pub(crate) mod engine;
pub(crate) mod keyed_locks;
mod merge;
pub(crate) mod sandbox;
pub(crate) mod sources;
mod unsupported;
