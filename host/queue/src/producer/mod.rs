//! What an application calls.

mod batch_members;
mod batches;
pub(crate) mod client;
pub(crate) mod drupal;
pub(crate) mod queue;
pub(crate) mod source;
pub(crate) mod tenant;
