//! Tokens.

use std::time::Duration;

use humantime::parse_duration;
use jiff::Timestamp;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, clap::Args, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What it may do: any of enqueue, read, control, deploy, metrics and admin, with commas between
    #[arg(long = "scope", value_name = "SCOPES", value_delimiter = ',', required = true)]
    #[schema(value_type = Vec<String>)]
    pub scopes: Vec<queue::Scope>,
    /// What it is for
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Let it act only on these job types, with commas between
    #[arg(long = "type", value_name = "TYPES", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub types: Option<Vec<queue::JobType>>,
    /// It stops working at this time, such as 2027-06-30T00:00:00Z
    #[arg(long, value_name = "TIME", value_parser = super::parse_time)]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub expires_at: Option<Timestamp>,
    /// It stops working after this long
    #[arg(long, value_name = "DUR", value_parser = parse_duration, conflicts_with = "expires_at")]
    #[serde(default, with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub expires_in: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: String,
    /// Only when it is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    pub tenant: String,
    pub name: Option<String>,
    pub scopes: Vec<String>,
    /// The only job types that it may act on, if it is limited to some.
    pub types: Option<Vec<String>>,
    pub created_at: String,
    pub expires_at: Option<String>,
    /// To within a minute.
    pub last_used_at: Option<String>,
}
