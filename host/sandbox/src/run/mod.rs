//! Running one attempt in an instance.

mod diagnose;
pub(crate) mod entry;
pub(crate) mod guest;
pub(crate) mod host;
mod kind;
pub(crate) mod offline;
mod offline_journal;
pub(crate) mod outcome;
mod output;
pub(crate) mod play;
mod program;
pub(crate) mod ruby;
pub(crate) mod slot_reset;
pub(crate) mod ticker;
mod wasi;
