//! A message for a job with steps.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde_json::json;

use super::new_job::check_key;
use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 200;

/// What a run's `steps.wait` of the same name returns. One that comes early is kept.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Signal {
    name: String,
    payload: Bytes,
    pub(crate) idempotency_key: Option<String>,
}

impl Signal {
    /// The largest payload, in bytes.
    pub const MAX_PAYLOAD_BYTES: usize = 1 << 20;

    /// The handler gets exactly these bytes.
    pub fn new(name: impl Into<String>, payload: impl Into<Bytes>) -> Self {
        Self { name: name.into(), payload: payload.into(), idempotency_key: None }
    }

    /// Drops it if the job has lately had a signal with the same key.
    pub fn idempotency_key(self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if !(1..=MAX_NAME_BYTES).contains(&self.name.len()) {
            return Err(Error::invalid(
                "signal's name",
                &self.name,
                format!("use 1 to {MAX_NAME_BYTES} bytes"),
            ));
        }
        if self.payload.len() > Self::MAX_PAYLOAD_BYTES {
            let rule = "send up to 1 MiB, and put the rest where a step can fetch it";
            return Err(Error::invalid("size for a signal", &self.payload.len().to_string(), rule));
        }
        check_key("idempotency key", self.idempotency_key.as_deref())
    }

    /// Its part of the journal's line: JSON without braces.
    pub(crate) fn fields(&self) -> String {
        let binary = |_| json!({ "base64": BASE64_STANDARD.encode(&self.payload) });
        let payload = str::from_utf8(&self.payload).map_or_else(binary, |text| json!(text));
        format!(r#""name":{},"payload":{payload}"#, json!(self.name))
    }
}
