//! A tenant's secrets, and the key that they are encrypted with.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    pub name: String,
    pub value: String,
}

/// All but its value.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantSecret {
    pub name: String,
    pub key_id: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SecretsSet {
    pub set: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct SecretsQuery {
    /// Only those whose names begin with this.
    pub prefix: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<u64>,
}

/// Counts of secrets and connections.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Rotation {
    /// Those that have been encrypted again.
    pub rotated: u64,
    /// Those that had the current key already.
    pub current: u64,
    /// Those that none of the keys opens.
    pub unreadable: u64,
    /// The first 20 of those.
    pub unreadable_names: Vec<String>,
}
