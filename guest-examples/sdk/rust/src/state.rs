//! The tenant's key-value state, with `allow_state`. Writes take effect when the job is done, or not at all.

use crate::{Output, Payload, Result, bindings::jobcell::job::state as host};
pub use host::{add, delete};

/// Sees this attempt's own writes.
pub fn get<T: Payload>(key: &str) -> Result<Option<T>> {
    host::get(key).map(T::from_bytes).transpose()
}

/// Stores a value.
pub fn set(key: &str, value: impl Output) -> Result<()> {
    value.into_bytes().map(|bytes| host::set(key, &bytes))
}
