//! Choosing jobs by what they were enqueued with.

use crate::BatchId;

/// Which jobs. Start from the default, which is all, and change fields. No job of a PHP queue has either field.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only those of this batch.
    pub batch: Option<BatchId>,
    /// Only those with this order key.
    pub order_key: Option<String>,
}

impl Filter {
    /// Whether every job matches.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
