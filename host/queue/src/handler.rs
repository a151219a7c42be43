//! The record of which component runs a job type.

use std::{str::FromStr, sync::Arc, time::Duration};

use bytesize::ByteSize;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Error, Policy, Result, name::text_form};

/// The SHA-256 of a component, in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Digest(String);
text_form!(Digest);

impl Digest {
    /// Hashes a component.
    pub fn of(component: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(component)))
    }

    /// The digest as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(Error::invalid("digest", text, "use 64 hexadecimal digits"))
        }
    }
}

/// A component with its limits and policy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Handler {
    /// Which component.
    pub digest: Digest,
    /// The time that an attempt may take.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// The memory that an attempt may use, in bytes.
    pub memory_bytes: u64,
    /// How its jobs are retried, and what is kept of them.
    #[serde(flatten)]
    pub policy: Policy,
    /// When this record was made.
    pub deployed_at: Timestamp,
}

impl Handler {
    /// A handler with the default policy.
    pub fn new(digest: Digest, timeout: Duration, memory: ByteSize) -> Self {
        let now = Timestamp::now();
        Self {
            digest,
            timeout,
            memory_bytes: memory.as_u64(),
            policy: Policy::default(),
            deployed_at: now.round(jiff::Unit::Millisecond).unwrap_or(now),
        }
    }
}

/// Tells one deploy from another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision(pub(crate) Arc<str>);

/// A job type's current handler.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Deployment {
    /// The handler.
    pub handler: Handler,
    /// For [`ClaimRequest::for_handler`](crate::ClaimRequest::for_handler).
    pub revision: Revision,
}
