//! The caller's side of `lua/shared/lib/admit.lua`.

use std::{ops::Not, time::Duration};

use serde::Serialize;
use sha1::{Digest, Sha1};

use crate::{NewJob, TraceParent, model::duration::millis};

/// The options that an enqueue has in every backend. Absent ones are left out, because Lua reads a JSON
/// null as true.
#[derive(Default, PartialEq, Serialize)]
pub(crate) struct SharedOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Not::not")]
    awaited: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<TraceParent>,
}

impl SharedOptions {
    pub(crate) fn of(job: &NewJob, idempotency_window: Duration) -> Self {
        let window = job.idempotency_window.map_or(idempotency_window, |own| own.min(idempotency_window));
        let idempotency = job.idempotency_key.as_deref().map(sha1);
        Self {
            idempotency_ms: idempotency.as_ref().map(|_| millis(window).max(1)),
            idempotency,
            awaited: job.awaited,
            trace: job.traceparent.clone(),
        }
    }
}

pub(crate) fn sha1(key: &str) -> String {
    hex::encode(Sha1::digest(key))
}
