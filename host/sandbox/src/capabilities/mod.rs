//! What a guest can call. Each interface of `wit/job.wit` has a file or a folder.

mod batches;
pub(crate) mod checks;
pub(crate) mod children;
mod config;
pub(crate) mod connections;
mod context;
pub(crate) mod deadline;
pub(crate) mod disk;
pub(crate) mod failure;
pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod job;
mod mail;
pub(crate) mod memory;
pub(crate) mod runs;
mod sql;
mod state;
mod steps;
