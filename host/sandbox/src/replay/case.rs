//! One attempt with all that it gets from outside, and how it is to end. An author writes a case as a test; a
//! recording is a case that wrote itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Duration,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{case_file::CaseFile, expectation::Expectation, mail_reply::MailReply, sql_reply::SqlReply};
use crate::{BatchFailure, BatchResult, JobInfo, model::blob::Blob};

/// The contents of a `.job` file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// A file without it is in format 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<u32>,
    pub payload: Option<Blob>,
    pub payload_file: Option<PathBuf>,
    pub seed: Option<String>,
    pub started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clock_ns: Vec<u64>,
    /// What the handler is given as the ids of its children and its batches, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
    /// The handler read more of its batch than a recording holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub batch_is_cut: bool,
    /// In a recording, a key that is neither here nor in `state` was not recorded.
    pub unset_state: Option<BTreeSet<String>>,
    /// For a run: what it has stored so far, as lines of JSON.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub journal: String,
    pub context: Context,
    pub handler: Option<Settings>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secrets: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, Blob>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<Reply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sql: Vec<SqlReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mail: Vec<MailReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub batch_results: Vec<BatchResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub batch_failures: Vec<BatchFailure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signals: Vec<Signal>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub child_results: Vec<ChildResult>,
    /// What the handler finds in `/in`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, CaseFile>,
    pub expect: Expectation,
    pub component: Option<Blob>,
    /// A tar archive.
    pub assets: Option<Blob>,
}

impl Case {
    /// The format that this version reads and writes.
    pub const FORMAT: u32 = 1;
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    pub id: Option<String>,
    pub tenant: Option<String>,
    #[serde(rename = "type")]
    pub job_type: Option<String>,
    pub attempt: Option<u32>,
    pub max_attempts: Option<u32>,
    pub enqueued_at: Option<Timestamp>,
    #[serde(flatten)]
    pub info: JobInfo,
}

/// What the handler ran under.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub digest: String,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub memory_bytes: u64,
    pub allow_state: bool,
    pub allow_children: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_steps: bool,
    pub allow_http: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_connection: Vec<String>,
    /// Only if it was allowed files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disk_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assets_digest: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
}

/// It is there when the run begins.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub name: String,
    #[serde(default)]
    pub payload: Blob,
}

/// How a child that a run calls ends. The first that fits answers, and the last for a type answers again and again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChildResult {
    #[serde(rename = "type")]
    pub job_type: String,
    /// It is only for a child with this payload.
    pub payload: Option<Blob>,
    pub result: Option<Blob>,
    /// The child is abandoned with this message.
    pub error: Option<String>,
}

/// The answer to one request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub method: Option<String>,
    pub url: String,
    pub request_body: Option<Blob>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub request_headers: BTreeMap<String, String>,
    pub status: Option<u16>,
    /// A header that comes more than once has a line for each value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    pub body: Option<Blob>,
    /// In place of the response or, with a status, after the body.
    pub error: Option<String>,
    /// Why the host refused the request.
    pub refusal: Option<String>,
}

/// The `error` of a reply that never comes, or never ends.
pub(super) const NO_ANSWER: &str = "no answer";

/// The `error` of a reply that was too large to keep.
pub(crate) const NOT_RECORDED: &str = "not recorded";
