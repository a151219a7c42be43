//! What ends an attempt that goes beyond its grants or its limits.

use wasmtime::Result;

use crate::{Access, Read, ReadError};

/// Ends an attempt with the cause `limit` and this message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Refused(pub(crate) String);

/// Ends an attempt that is then not counted.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unavailable(pub(crate) String);

pub(crate) fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Refused(message.into()).into())
}

pub(super) async fn read<T>(reading: Read<T>) -> Result<T> {
    reading.await.map_err(|error| match error {
        ReadError::Unavailable(message) => Unavailable(message).into(),
        ReadError::Refused(message) => Refused(message).into(),
    })
}

pub(crate) fn require(access: Access, capability: &str, flag: &str) -> Result<()> {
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

pub(crate) fn outside_step(what: &str) -> String {
    format!(
        "the handler used {what} outside a step, where it would happen again at every resume; move that into `steps.run`"
    )
}

pub(super) fn check_size(what: &str, size: usize, limit: usize) -> Result<()> {
    if size > limit { refuse(format!("{what} has {size} bytes, and the limit is {limit}")) } else { Ok(()) }
}

/// The guest's result, or what it passed to one call, is over the limit.
#[derive(Debug, thiserror::Error)]
#[error("the result is too large")]
pub(crate) struct TooMuchData;
