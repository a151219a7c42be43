//! The tenant's key-value state, with `allow_state`. Writes take effect when the job is done, or not at all.

use std::time::Duration;

use crate::{
    Output, Payload, Result, bindings::jobcell::job::state as host, convert::read_stored, millis,
    pages::paged,
};
pub use host::{add, delete};

/// Sees this attempt's own writes.
pub fn get<T: Payload>(key: &str) -> Result<Option<T>> {
    host::get(key).map(|bytes| read(key, bytes)).transpose()
}

/// Stores a value.
pub fn set(key: &str, value: impl Output) -> Result<()> {
    value.into_bytes().map(|bytes| host::set(key, &bytes))
}

/// Has the key deleted this long after the job is done. A later [`set`] undoes that, and [`add`] does not.
pub fn expire(key: &str, after: Duration) {
    host::expire(key, millis(after));
}

/// The keys that begin with `prefix`, in order, with their values. Each counts as read.
pub fn scan<T: Payload>(prefix: &str) -> impl Iterator<Item = Result<(String, T)>> + use<T> {
    entries(prefix.into(), None)
}

/// Like [`scan`], for the keys after `after`.
pub fn scan_after<T: Payload>(
    prefix: &str,
    after: &str,
) -> impl Iterator<Item = Result<(String, T)>> + use<T> {
    entries(prefix.into(), Some(after.into()))
}

fn entries<T: Payload>(prefix: String, after: Option<String>) -> impl Iterator<Item = Result<(String, T)>> {
    paged(move |after| host::scan(&prefix, after), |(key, _)| key, after)
        .map(|(key, bytes)| read(&key, bytes).map(|value| (key, value)))
}

fn read<T: Payload>(key: &str, bytes: Vec<u8>) -> Result<T> {
    read_stored(bytes, format_args!("the state {key:?}"))
}
