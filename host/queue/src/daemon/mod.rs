//! What the daemon calls.

pub(crate) mod activity;
mod claims;
mod files;
pub(crate) mod history;
mod index;
pub(crate) mod log;
pub(crate) mod presence;
pub(crate) mod runs;
pub(crate) mod usage;
