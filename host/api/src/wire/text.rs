//! Bytes and times as JSON text.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

pub(crate) fn text_or_base64(bytes: &[u8]) -> (Option<String>, Option<String>) {
    str::from_utf8(bytes)
        .map_or_else(|_| (None, Some(BASE64_STANDARD.encode(bytes))), |text| (Some(text.into()), None))
}

pub(crate) fn time(time: Timestamp) -> String {
    format!("{time:.3}")
}

pub(crate) fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
