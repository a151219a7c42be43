//! jobcell's own keys. `docs/internals/keys.md` describes them, and `lua/native/` changes them.

mod backend;
mod deploy;
pub(crate) mod effects;
mod enqueue;
mod exchange;
pub(crate) mod files;
pub(crate) mod index;
pub(crate) mod keys;
pub(crate) mod queue;
pub(crate) mod store;
