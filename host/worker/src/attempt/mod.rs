//! One claimed job, from its start to its settlement.

mod effects;
mod files;
pub(crate) mod info;
pub(crate) mod lease_guard;
pub(crate) mod migration;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod running_jobs;
mod services;
pub(crate) mod settlement;
mod step_files;
mod steps;
pub(crate) mod threads;
mod transaction;
