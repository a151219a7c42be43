//! How far a running attempt has got.

use serde::{Deserialize, Serialize};

/// How far a running attempt has got, as its handler says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// From 0 to 100.
    pub percent: u8,
    /// The handler's own text, of up to 256 bytes.
    pub message: String,
}

impl Progress {
    /// Keeps both within their bounds.
    pub fn new(percent: u8, message: &str) -> Self {
        Self { percent: percent.min(100), message: message[..message.floor_char_boundary(256)].into() }
    }
}

/// A step that has begun and has not ended. Only a heartbeat stores it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are those of `jobcell job`")]
pub struct RunningStep {
    pub name: String,
    pub occurrence: u32,
    pub started_ms: i64,
}
