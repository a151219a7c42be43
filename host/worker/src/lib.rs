//! Claims jobs, runs them in the sandbox and settles them, renewing their leases and doing the queues'
//! housekeeping meanwhile.
//!
//! `discovery` finds the queues with ready jobs. `claiming` keeps a `QueueWorker` for each, and hands its jobs to the
//! threads in `attempt`, which are the only ones that guests run on. `docs/architecture.md` follows one job through.
//!
//! This crate is a part of the `jobcell` binary, and its API follows that binary's needs.

mod attempt;
mod claiming;
mod connections;
mod deleted_tenants;
mod discovery;
mod files;
mod handlers;
mod options;
mod scheduling;
mod telemetry;
mod worker;

pub use crate::{
    attempt::{
        info::guest_info,
        migration::{Migration, MigrationError},
        settlement::{stored_cause, stored_failure},
    },
    connections::find::{ConnectionError, find_connection, reach},
    files::{
        error::FileError,
        objects::S3Options,
        store::{FileOptions, FileStore},
    },
    handlers::{
        code::{Code, CodeError},
        grants::{http_access, limits_within},
        instance_pool::KEPT_INSTANCES,
    },
    options::WorkerOptions,
    telemetry::{
        health::Health,
        metrics::{Labels, MAX_LABELLED, count_dropped_log_line, queue_labels},
        printable::printable,
        traces::Traces,
    },
    worker::{Shutdown, Worker, WorkerError},
};
