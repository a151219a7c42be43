//! Tenants, and their usage and audit log.

use jiff::civil::Date;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Tenant {
    pub name: String,
    #[serde(flatten)]
    pub settings: queue::TenantSettings,
    /// Not in listings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<queue::Totals>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeletedTenant {
    pub deleted: u64,
    /// All that it had used, by day and type.
    #[serde(default)]
    pub usage: Vec<Usage>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub at: Option<String>,
    pub token: Option<String>,
    pub action: String,
    pub subject: String,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct UsageQuery {
    /// The first day, such as 2026-12-01.
    #[param(value_type = Option<String>)]
    pub from: Option<Date>,
    /// The last day.
    #[param(value_type = Option<String>)]
    pub to: Option<Date>,
    /// All of it as CSV, in place of a page of JSON.
    #[param(required = false)]
    pub csv: bool,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The default, and the most, is 2,000.
    pub limit: Option<usize>,
}

/// Flat, so that it is a row of CSV too.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    #[schema(value_type = String)]
    pub day: Date,
    pub tenant: String,
    #[serde(rename = "type")]
    pub job_type: String,
    pub jobs: u64,
    pub attempts: u64,
    pub cpu_us: u64,
    pub peak_memory_bytes: u64,
    pub http_sent_bytes: u64,
    pub http_received_bytes: u64,
    /// How long its attempts held a slot, computing or waiting.
    #[serde(default)]
    pub slot_us: u64,
    /// The most that its queue was seen to store in Redis.
    #[serde(default)]
    pub peak_stored_bytes: u64,
}

impl Usage {
    pub(crate) fn new(
        tenant: &queue::TenantName,
        queue::DailyUsage { day, job_type, usage, .. }: queue::DailyUsage,
    ) -> Self {
        Self {
            day,
            tenant: tenant.to_string(),
            job_type: job_type.to_string(),
            jobs: usage.jobs,
            attempts: usage.attempts,
            cpu_us: usage.cpu_us,
            peak_memory_bytes: usage.peak_memory_bytes,
            http_sent_bytes: usage.http_sent_bytes,
            http_received_bytes: usage.http_received_bytes,
            slot_us: usage.slot_us,
            peak_stored_bytes: usage.peak_stored_bytes,
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Acl {
    /// For `ACL SETUSER`, with spaces between.
    pub rules: String,
}
