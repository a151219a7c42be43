//! What the operator sets for a tenant.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Error, JobType, Result, TenantName,
    model::{handlers::operator_limits::OperatorLimits, json::from_json},
};

/// A record with this field can have the ceilings on files.
pub(crate) const KNOWS_FILES: &str = "knows_files";

/// A tenant's share and its ceilings. `None` is no ceiling.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TenantSettings {
    /// Its share of the CPU under contention, from 1 to 1,000.
    pub weight: u32,
    /// Its tokens are refused, and its jobs wait.
    pub suspended: bool,
    /// Jobs running at once, on each daemon.
    pub max_concurrency: Option<u64>,
    /// Memory of one attempt.
    pub max_memory_bytes: Option<u64>,
    /// Time of one attempt.
    pub max_timeout_ms: Option<u64>,
    /// Jobs that are ready, delayed or claimed.
    pub max_queued: Option<u64>,
    /// Payloads, failures and results, those of abandoned jobs too; and its secrets.
    pub max_stored_bytes: Option<u64>,
    /// Keys and values of its state.
    pub max_state_bytes: Option<u64>,
    /// What one attempt may write to `/out` and `/tmp`.
    pub max_disk_bytes: Option<u64>,
    /// Its jobs' files, and those of their results.
    pub max_file_bytes: Option<u64>,
    /// Its handlers' components and assets, compressed.
    pub max_component_bytes: Option<u64>,
    /// Handlers of its own.
    pub max_handlers: Option<u64>,
    /// Job types in use. One that has a handler is never refused.
    pub max_types: Option<u64>,
    /// CPU time in each period. Past it, its jobs wait for the next.
    pub max_cpu_ms: Option<u64>,
    /// The length of that period.
    pub cpu_period_ms: u64,
    /// The origins that its handlers may ask for. With `None`, only the operator's deploys get any.
    pub allow_http: Option<Vec<String>>,
    /// The servers that its connections may go to. With `None`, only the operator can set any.
    pub allow_server: Option<Vec<String>>,
    /// The operator's limits on its job types.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, OperatorLimits>))]
    pub type_limits: BTreeMap<JobType, OperatorLimits>,
}

/// Those of the tenant `default`, until they are changed.
impl Default for TenantSettings {
    fn default() -> Self {
        Self {
            weight: 1,
            suspended: false,
            max_concurrency: None,
            max_memory_bytes: None,
            max_timeout_ms: None,
            max_queued: None,
            max_stored_bytes: None,
            max_state_bytes: None,
            max_disk_bytes: None,
            max_file_bytes: None,
            max_component_bytes: None,
            max_handlers: None,
            max_types: None,
            max_cpu_ms: None,
            cpu_period_ms: 3_600_000,
            allow_http: None,
            allow_server: None,
            type_limits: BTreeMap::new(),
        }
    }
}

impl TenantSettings {
    /// Ceilings that keep a stranger from filling Redis, or from sitting on a daemon's memory.
    pub fn for_new_tenant() -> Self {
        Self {
            max_memory_bytes: Some(512 << 20),
            max_timeout_ms: Some(3_600_000),
            max_queued: Some(1_000_000),
            max_stored_bytes: Some(1 << 30),
            max_state_bytes: Some(64 << 20),
            max_disk_bytes: Some(4 << 30),
            max_file_bytes: Some(10 << 30),
            max_component_bytes: Some(1 << 30),
            max_handlers: Some(100),
            max_types: Some(1000),
            ..Self::default()
        }
    }

    /// A tenant from before there were files gets a new tenant's ceilings on them, and not the whole disk.
    pub(crate) fn from_record(name: &TenantName, json: &str) -> Result<Self> {
        let settings = from_json("a tenant", json.as_bytes())?;
        let fields: serde_json::Map<_, _> = from_json("a tenant", json.as_bytes())?;
        if fields.contains_key(KNOWS_FILES) || name.is_default() || name.is_all() {
            return Ok(settings);
        }
        let Self { max_disk_bytes, max_file_bytes, .. } = Self::for_new_tenant();
        Ok(Self { max_disk_bytes, max_file_bytes, ..settings })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for (name, value, range) in [
            ("weight", Some(self.weight.into()), 1..=1000),
            ("concurrency", self.max_concurrency, 1..=u64::from(u32::MAX)),
            ("time per attempt, in ms,", self.max_timeout_ms, 1..=86_400_000),
            ("CPU period, in ms,", Some(self.cpu_period_ms), 1000..=366 * 86_400_000),
        ] {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                return Err(Error::invalid(
                    name,
                    &value.to_string(),
                    format!("use {} to {}", range.start(), range.end()),
                ));
            }
        }
        Ok(())
    }
}

/// How much of its quotas a tenant uses now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is what the ceiling of its name counts")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    pub queued: u64,
    pub stored_bytes: u64,
    pub state_bytes: u64,
    pub handlers: u64,
    #[serde(default)]
    pub types: u64,
    #[serde(default)]
    pub file_bytes: u64,
    #[serde(default)]
    pub component_bytes: u64,
    /// In this period.
    #[serde(default)]
    pub cpu_ms: u64,
    /// When the next period begins.
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub cpu_resets_at: Option<Timestamp>,
}
