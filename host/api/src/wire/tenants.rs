//! Tenants, and their tokens, usage, state and audit log.

use jiff::civil::Date;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
    #[serde(flatten)]
    pub settings: queue::TenantSettings,
    /// Not in listings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<queue::Totals>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub scopes: Vec<queue::Scope>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Token {
    pub id: String,
    /// Only when it is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    pub tenant: String,
    pub scopes: Vec<String>,
    pub created_at: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    pub at: Option<String>,
    pub token: Option<String>,
    pub action: String,
    pub subject: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UsageQuery {
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub csv: bool,
}

/// Flat, so that it is a row of CSV too.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Usage {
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
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StateValue {
    pub key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_base64: Option<String>,
}
