//! Tenants, and their tokens, usage, state and audit log.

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
#[serde(deny_unknown_fields)]
pub struct NewToken {
    #[schema(value_type = Vec<String>)]
    pub scopes: Vec<queue::Scope>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: String,
    /// Only when it is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    pub tenant: String,
    pub scopes: Vec<String>,
    pub created_at: String,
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
    #[param(value_type = Option<String>)]
    pub from: Option<Date>,
    #[param(value_type = Option<String>)]
    pub to: Option<Date>,
    /// All of it as CSV, in place of a page of JSON.
    #[param(required = false)]
    pub csv: bool,
    pub cursor: Option<String>,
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
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StateValue {
    pub key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_base64: Option<String>,
}
