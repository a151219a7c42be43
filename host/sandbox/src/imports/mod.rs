//! The interfaces of `wit/job.wit` that a guest imports.

mod children;
mod context;
mod http;
mod state;

pub(crate) use state::add;
use wasmtime::Result;

use crate::{Access, host::Job, limits::EFFECT_BYTES};

/// Ends an attempt with the cause `limit` and this message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Refused(pub(crate) String);

/// Ends an attempt that is then not counted.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unavailable(pub(crate) String);

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Refused(message.into()).into())
}

fn require(access: Access, capability: &str, flag: &str) -> Result<()> {
    match access {
        Access::Granted => Ok(()),
        Access::NotGranted => {
            refuse(format!("the handler used {capability} without permission; deploy it with {flag}"))
        }
        Access::NotInPhpQueues => {
            refuse(format!("MediaWiki's and Drupal's queues cannot carry {capability}"))
        }
    }
}

fn check_size(what: &str, size: usize, limit: usize) -> Result<()> {
    if size > limit { refuse(format!("{what} has {size} bytes, and the limit is {limit}")) } else { Ok(()) }
}

impl Job {
    /// Counts bytes that the host keeps for the guest, and that one script will have to take.
    fn keep(&mut self, bytes: usize) -> Result<()> {
        self.effect_bytes += bytes;
        check_size("what the handler read, wrote and enqueued", self.effect_bytes, EFFECT_BYTES)?;
        if self.meter.grow(bytes as u64) { Ok(()) } else { refuse("its state and children did not fit") }
    }
}
