//! Queues.

use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QueueName {
    pub tenant: String,
    #[serde(rename = "type")]
    pub job_type: String,
    /// The wiki or Drupal site that it belongs to, unless it is jobcell's own.
    pub source: Option<String>,
}

impl From<&queue::QueueName> for QueueName {
    fn from(name: &queue::QueueName) -> Self {
        Self {
            tenant: name.tenant.to_string(),
            job_type: name.job_type.to_string(),
            source: name.source.as_deref().map(String::from),
        }
    }
}

impl QueueName {
    /// The type, after its source if it has one.
    pub fn qualified_type(&self) -> String {
        self.source.iter().chain([&self.job_type]).map(String::as_str).collect::<Vec<_>>().join(":")
    }
}

impl std::fmt::Display for QueueName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.tenant, self.qualified_type())
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct SourceQuery {
    /// The wiki or Drupal site whose queue it is, unless it is jobcell's own.
    pub source: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct CausesQuery {
    /// The wiki or Drupal site whose queue it is, unless it is jobcell's own.
    pub source: Option<String>,
    /// Group by message too, whatever ids and numbers it has. Only the 100 largest groups are given.
    #[param(required = false)]
    pub by_message: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QueueStatus {
    #[serde(flatten)]
    pub queue: QueueName,
    pub ready: u64,
    pub delayed: u64,
    pub waiting: u64,
    pub claimed: u64,
    pub abandoned: u64,
    pub done: u64,
    /// For how long the job that has been ready for longest has been.
    pub oldest_ready_ms: Option<u64>,
    /// Whether its type or its tenant is.
    pub paused: bool,
    #[serde(default)]
    pub tenant_paused: bool,
    #[serde(default)]
    pub type_paused: bool,
    /// Whether its tenant is.
    #[serde(default)]
    pub suspended: bool,
    /// Whether every daemon that is up leaves it out, by `--only` or `--except`.
    #[serde(default)]
    pub excluded: bool,
    /// How many attempts have failed since a job of its type was last done.
    #[serde(default)]
    pub failures_in_a_row: u64,
    /// The digest of its handler's component.
    pub handler: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QueueCheck {
    #[serde(flatten)]
    pub queue: QueueName,
    pub findings: Vec<String>,
}
