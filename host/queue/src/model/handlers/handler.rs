//! The record of which component runs a job type.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use bytesize::ByteSize;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Error, JobType, Policy, Result, model::text::text_form};

/// The SHA-256 of a component or a file, in hexadecimal.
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
    /// For a handler that was deployed as source: the runtime that runs it. `digest` is then the source's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Digest>,
    /// The time that an attempt may take.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// The memory that an attempt may use, in bytes.
    pub memory_bytes: u64,
    /// How its jobs are retried, and what is kept of them.
    #[serde(flatten)]
    pub policy: Policy,
    /// Whether an instance may be kept for the next job.
    #[serde(default)]
    pub reuse: bool,
    /// Whether its failed attempts are recorded, so that they can be replayed.
    #[serde(default)]
    pub record: bool,
    /// Whether its tenant's log gets every attempt, and not only those that print or fail.
    #[serde(default)]
    pub log_all: bool,
    /// Whether it may use its tenant's state.
    #[serde(default)]
    pub allow_state: bool,
    /// Whether it may enqueue child jobs.
    #[serde(default)]
    pub allow_children: bool,
    /// Whether its jobs are runs, which have steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_steps: bool,
    /// It may read those of its tenant's secrets whose names begin with one of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_secrets: Vec<String>,
    /// The origins that it may send HTTP requests to.
    #[serde(default)]
    pub allow_http: Vec<String>,
    /// Whether the operator named those origins, and not the tenant.
    #[serde(default)]
    pub origins_by_operator: bool,
    /// The names of the tenant's connections that it may use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_connection: Vec<String>,
    /// The connection in whose database each attempt is one transaction. It may use that one too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transactional: Option<String>,
    /// Whether it has `/in`, `/out` and `/tmp`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_files: bool,
    /// What it may write there, in bytes, unless it is the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disk_bytes: Option<u64>,
    /// The tar archive that it has as `/assets`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assets: Option<Digest>,
    /// Its command line, after the program's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Its environment, as `NAME=VALUE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// A job of this type is enqueued for each of its jobs that is abandoned.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "as_in_keys")]
    pub on_abandoned: Option<JobType>,
    /// A job of this type is enqueued when a canary beside it rolls itself back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_rollback: Option<JobType>,
    /// When this record was made.
    pub deployed_at: Timestamp,
}

impl Handler {
    /// A handler with the default policy.
    pub fn new(digest: Digest, timeout: Duration, memory: ByteSize) -> Self {
        let now = Timestamp::now();
        Self {
            digest,
            runtime: None,
            timeout,
            memory_bytes: memory.as_u64(),
            policy: Policy::default(),
            reuse: false,
            record: false,
            log_all: false,
            allow_state: false,
            allow_children: false,
            allow_steps: false,
            allow_secrets: Vec::new(),
            allow_http: Vec::new(),
            origins_by_operator: false,
            allow_connection: Vec::new(),
            transactional: None,
            allow_files: false,
            disk_bytes: None,
            assets: None,
            args: Vec::new(),
            env: Vec::new(),
            on_abandoned: None,
            on_rollback: None,
            deployed_at: now.round(jiff::Unit::Millisecond).unwrap_or(now),
        }
    }

    /// The names of all the connections that it may use, in order.
    pub fn connections(&self) -> BTreeSet<&str> {
        self.allow_connection.iter().chain(&self.transactional).map(String::as_str).collect()
    }

    pub(crate) fn needs_format_2(&self) -> bool {
        !self.connections().is_empty()
            || !self.allow_secrets.is_empty()
            || self.policy.key_concurrency > Some(1)
            || self.policy.key_rate.is_some()
            || self.policy.keep_payloads
            || self.on_abandoned.is_some()
            || self.on_rollback.is_some()
            || self.allow_files
            || self.allow_steps
            || self.assets.is_some()
            || !self.args.is_empty()
            || !self.env.is_empty()
    }
}

/// A script makes a queue's name of it.
mod as_in_keys {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use crate::{
        JobType,
        model::text::{decode, encode},
    };

    pub(super) fn serialize<S: Serializer>(
        job_type: &Option<JobType>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        job_type.as_ref().map(|job_type| encode(job_type.as_str())).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<JobType>, D::Error> {
        decode(&String::deserialize(deserializer)?).parse().map(Some).map_err(D::Error::custom)
    }
}
