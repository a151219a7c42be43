//! What passes between a worker and the queue.

pub(crate) mod checkpoint;
pub(crate) mod claim;
pub(crate) mod effects;
pub(crate) mod settlement;
